/* `weir sql`: runs statements up to the first error, or opens a prompt. */
#include <glib.h>
#include <unistd.h>

#include "tools/cli/command.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/options.h"
#include "tools/cli/shell.h"

enum {
	KEY_FORMAT = 256,
	KEY_TIMING,
};

struct sql_options {
	struct target target;
	struct resource_options resources;
	struct shell shell;
	GPtrArray *texts;
	GPtrArray *files;
};

static void check_options(const struct argp_state *state, const struct sql_options *options)
{
	if (options->texts->len && options->files->len)
		argp_error(state, "give -c or -f, not both");
	option_check_resources(state, &options->target, &options->resources);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct sql_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->target;
		state->child_inputs[1] = &options->resources;
		return 0;
	case 'c':
	case 'f':
		g_ptr_array_add(key == 'c' ? options->texts : options->files, argument);
		return 0;
	case KEY_FORMAT:
		options->shell.settings.format = option_format(state, argument);
		return 0;
	case KEY_TIMING:
		options->shell.settings.timing = true;
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp sql_argp = {
	(const struct argp_option[]){
		{"command", 'c', "SQL", 0, "Run these statements; may be repeated"},
		{"file", 'f', "FILE", 0, "Run the statements in FILE; may be repeated"},
		{"format", KEY_FORMAT, "table|csv|json", 0,
		 "Print rows as table (the default), csv or json"},
		{"timing", KEY_TIMING, NULL, 0, "Print each statement's time on standard error"},
		{0},
	},
	parse_option,
	.doc = "Runs statements up to the first error, or opens a prompt.\v"
	       "With neither --db nor --connect the database is temporary. With neither -c nor -f "
	       "statements come from standard input.",
	.children = (const struct argp_child[]){{&target_argp}, {&resources_argp}, {0}},
};

static bool run_inputs(struct sql_options *options)
{
	struct shell *shell = &options->shell;
	GPtrArray *inputs = options->texts->len ? options->texts : options->files;

	if (inputs->len == 0)
		return isatty(STDIN_FILENO) ? shell_run_prompt(shell) : shell_run_file(shell, "-");
	for (unsigned i = 0; i < inputs->len && !shell->settings.quit; i++)
		if (!(options->texts->len ? shell_run_text : shell_run_file)(shell,
									     inputs->pdata[i]))
			return false;
	return true;
}

int command_sql(int argc, char **argv)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	struct sql_options options = {.texts = texts, .files = files};
	struct runner *runner;
	struct error err;

	argp_parse(&sql_argp, argc, argv, 0, NULL, &options);

	int rc = runner_open(&options.target, &options.resources, &runner, &err);

	if (rc < 0)
		return command_exit_code(rc, &err);
	options.shell.runner = runner;
	interrupt_watch(runner_cancel, runner);

	bool succeeded = run_inputs(&options);

	interrupt_unwatch();
	runner->close(runner);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
