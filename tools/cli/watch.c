/* `weir watch`: prints a view's windows as they close. It asks where the closed windows end, prints
 * those up to there, and waits on the database for more. */
#include <glib.h>

#include "tools/cli/command.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/options.h"
#include "tools/cli/runner.h"
#include "weir/storage/types/spelling.h"

enum {
	KEY_FORMAT = 256,
	KEY_FROM,
};

struct watch {
	struct target target;
	struct resource_options resources;
	enum format format;
	const char *view;
	const char *from;
	struct runner *runner;
	struct printer *printer;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct watch *watch = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &watch->target;
		state->child_inputs[1] = &watch->resources;
		return 0;
	case KEY_FORMAT:
		watch->format = option_format(state, argument);
		return 0;
	case KEY_FROM:
		watch->from = argument;
		return 0;
	case ARGP_KEY_ARG:
		if (watch->view)
			argp_error(state, "give one view");
		watch->view = option_table(state, argument);
		return 0;
	case ARGP_KEY_END:
		if (!watch->view)
			argp_error(state, "give the view to watch");
		if (!watch->target.folder && !watch->target.url)
			argp_error(state, "give --db or --connect");
		option_check_resources(state, &watch->target, &watch->resources);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp watch_argp = {
	(const struct argp_option[]){
		{"format", KEY_FORMAT, "FORMAT", 0,
		 "Print rows as table (the default), csv or json"},
		{"from", KEY_FROM, "TIME", 0,
		 "Begin with the windows that start at TIME or later, even if they are closed "
		 "already; -infinity gives them all"},
		{0},
	},
	parse_option,
	"VIEW",
	"Prints the rows of each window of a materialized view as it closes, until it is "
	"interrupted.",
	(const struct argp_child[]){{&target_argp}, {&resources_argp}, {0}},
};

static int run(const struct watch *watch, const char *sql, struct printer *printer,
	       struct error *err)
{
	struct console console = {printer};

	return printer_end(printer, watch->runner->run(watch->runner, sql, &console, err), err);
}

/* Runs a query of one time, and gives it in quotes. */
static int ask_time(const struct watch *watch, const char *expression, struct arena *arena,
		    const char **time, struct error *err)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		return error_set(err, -errno, "cannot hold an answer: %m");

	struct printer *printer = printer_create(FORMAT_CSV, file);
	int rc = run(watch, arena_printf(arena, "COPY (SELECT %s) TO STDOUT", expression), printer,
		     err);

	printer_free(printer);
	(void)fclose(file);
	*time = quote_text(arena, g_strchomp(text));
	return rc;
}

/* Prints the windows from `from` on that are closed, moves it past them, and waits for more. With
 * no `from` it prints none. */
static int print_and_wait(const struct watch *watch, char **from, struct arena *arena,
			  struct error *err)
{
	const char *view = quote_text(arena, watch->view), *until = NULL;

	TRY(ask_time(
		watch,
		arena_printf(arena,
			     "greatest((SELECT closed_until FROM weir.standing WHERE name = %s),"
			     " timestamptz %s)",
			     view, *from ?: "'-infinity'"),
		arena, &until, err));
	TRY(run(watch,
		arena_printf(arena, "SELECT * FROM closed_windows(%s, %s, %s)", view,
			     *from ?: until, until),
		watch->printer, err));
	g_free(*from);
	*from = g_strdup(until);
	return run(watch, arena_printf(arena, "CALL await_windows(%s, %s)", view, until),
		   watch->printer, err);
}

static int follow(const struct watch *watch, struct error *err)
{
	struct arena arena = {0};
	g_autofree char *from = watch->from ? g_strdup(quote_text(&arena, watch->from)) : NULL;
	int rc = run(watch, "SET statement_timeout = 0", watch->printer, err);

	while (rc >= 0 && !interrupt_pending()) {
		rc = print_and_wait(watch, &from, &arena, err);
		arena_reset(&arena);
	}
	arena_free(&arena);
	return interrupt_pending() ? 0 : rc;
}

int command_watch(int argc, char **argv)
{
	struct watch watch = {0};
	struct error err;

	argp_parse(&watch_argp, argc, argv, 0, NULL, &watch);

	int rc = runner_open(&watch.target, &watch.resources, &watch.runner, &err);

	if (rc < 0)
		return command_exit_code(rc, &err);
	watch.printer = printer_create(watch.format, stdout);
	printer_make_running(watch.printer);
	interrupt_watch(runner_cancel, watch.runner);
	rc = follow(&watch, &err);
	interrupt_unwatch();
	printer_free(watch.printer);
	watch.runner->close(watch.runner);
	return command_exit_code(rc, &err);
}
