/* The `weir` program: picks a subcommand and runs it. */
#include <argp.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/cli/command.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
#define COMMAND(name, summary) {#name, command_##name, summary},
#include "tools/cli/commands.def"
#undef COMMAND
	{0},
};

struct choice {
	const struct command *command;
	int index; /* of its name in argv */
};

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (strcmp(command->name, name) == 0)
			return command;
	return NULL;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct choice *choice = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
		*choice = (struct choice){find_command(argument), state->next - 1};
		if (!choice->command)
			argp_error(state, "there is no command \"%s\"", argument);
		state->next = state->argc;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct choice choose_command(int argc, char **argv)
{
	g_autoptr(GString) help =
		g_string_new("Exact distinct counts over billions of flow events.\vCommands:\n");
	struct choice choice = {0};

	for (const struct command *command = commands; command->name; command++)
		g_string_append_printf(help, "  %-11s%s\n", command->name, command->summary);
	g_string_append(help, "\n`weir COMMAND --help` describes one.");

	struct argp argp = {NULL, parse_option, "COMMAND [ARGUMENT...]", help->str};

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice);
	return choice;
}

/* A closed one would be reused for a file or a socket, which results would then be written into.
 * Its stand-in is open the wrong way, so that using it still fails. */
static void occupy_standard_streams(void)
{
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
	argp_program_version = "weir " WEIR_VERSION;
	argp_err_exit_status = EXIT_USAGE;
	occupy_standard_streams();
	signal(SIGPIPE, SIG_IGN);

	struct choice choice = choose_command(argc, argv);
	g_autofree char *name = g_strconcat("weir ", choice.command->name, NULL);

	argv[choice.index] = name;

	int code = choice.command->run(argc - choice.index, argv + choice.index);

	if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_SUCCESS) {
		command_note("weir: error: cannot write to standard output");
		return EXIT_FAILURE;
	}
	return code;
}
