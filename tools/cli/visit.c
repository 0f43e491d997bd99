#include "tools/cli/visit.h"

#include "tools/cli/command.h"
#include "tools/cli/interrupt.h"
#include "weir/control/catalog/catalog.h"

const struct argp_child visit_children[] = {{&target_argp}, {&resources_argp}, {0}};

error_t visit_parse_option(struct visit *visit, int key, struct argp_state *state)
{
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &visit->target;
		state->child_inputs[1] = &visit->resources;
		return 0;
	case ARGP_KEY_ARGS:
		visit->arguments = state->argv + state->next;
		visit->argument_count = (size_t)(state->argc - state->next);
		return 0;
	case ARGP_KEY_END:
		if (!visit->target.folder && !visit->target.url)
			argp_error(state, "give --db or --connect");
		option_check_resources(state, &visit->target, &visit->resources);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int open_target(struct visit *visit, bool creates, struct error *err)
{
	const char *folder = visit->target.folder;

	if (folder && !creates && !catalog_exists(folder))
		return error_set(err, -ENOENT, "there is no database in %s", folder);
	return runner_open(&visit->target, &visit->resources, &visit->runner, err);
}

int visit_run(struct visit *visit, bool creates, visit_work *work)
{
	struct error err;
	int rc = open_target(visit, creates, &err);

	if (rc == 0) {
		interrupt_watch(runner_cancel, visit->runner);
		rc = work(visit, &err);
		interrupt_unwatch();
		visit->runner->close(visit->runner);
	}
	arena_free(&visit->arena);
	return command_exit_code(rc, &err);
}

int visit_execute(struct visit *visit, struct console *console, struct error *err,
		  const char *format, ...)
{
	va_list arguments;

	if (interrupt_pending())
		return error_set(err, -ECANCELED, "interrupted");
	va_start(arguments, format);

	g_autofree char *sql = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return visit->runner->run(visit->runner, sql, console ?: &(struct console){0}, err);
}

struct selection {
	struct console console;
	GPtrArray *rows;
};

/* COPY's text format escapes as C does. */
static int take_row(struct console *console, struct span line, struct error *err)
{
	g_autofree char *text = g_strndup(line.data, line.size - 1);
	char **fields = g_strsplit(text, "\t", 0);

	(void)err;
	for (char **field = fields; *field; field++) {
		g_autofree char *escaped = *field;

		*field = g_strcompress(escaped);
	}
	g_ptr_array_add(CONTAINER_OF(console, struct selection, console)->rows, fields);
	return 0;
}

int visit_select(struct visit *visit, const char *query, GPtrArray *rows, struct error *err)
{
	struct selection selection = {{.write_copy = take_row}, rows};

	return visit_execute(visit, &selection.console, err, "COPY (%s) TO STDOUT", query);
}
