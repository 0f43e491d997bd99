/* `weir check`: reads every stored byte, where it is stored, and names the files that are damaged.
 */
#include "tools/cli/command.h"
#include "tools/cli/visit.h"
#include "weir/storage/types/spelling.h"

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct visit *visit = state->input;

	(void)argument;
	if (key == ARGP_KEY_END && visit->argument_count > 1)
		argp_error(state, "give one table, or none for all");
	if (key == ARGP_KEY_END && visit->argument_count)
		visit->arguments[0] = (char *)option_table(state, visit->arguments[0]);
	return visit_parse_option(visit, key, state);
}

static const struct argp check_argp = {
	.parser = parse_option,
	.args_doc = "[TABLE]",
	.doc = "Checks every segment of a table, or of all tables, against its checksums.\v"
	       "Each file that is damaged or missing is named, and the exit code is then 1.",
	.children = visit_children,
};

static int check(struct visit *visit, struct error *err)
{
	return visit_execute(visit, NULL, err, "CALL check_table(%s)",
			     visit->argument_count ? quote_text(&visit->arena, visit->arguments[0])
						   : "");
}

int command_check(int argc, char **argv)
{
	struct visit visit = {0};

	argp_parse(&check_argp, argc, argv, 0, NULL, &visit);
	return visit_run(&visit, false, check);
}
