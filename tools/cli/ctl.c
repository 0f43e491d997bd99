/* `weir ctl`: looks at and steers a running cluster. Each command is SQL over a client's
 * connection, with that user's rights. */
#include "tools/cli/action.h"
#include "tools/cli/command.h"
#include "tools/cli/ctl_capture.h"
#include "tools/cli/ctl_placement.h"
#include "tools/cli/options.h"

struct arguments {
	struct control control;
	bool is_dry_run;
	const char *sql;
	struct action_choice choice;
	uint64_t query_id;
};

static int show_status(const struct arguments *arguments, struct error *err)
{
	return control_print(&arguments->control, "SELECT * FROM weir.nodes ORDER BY name", NULL,
			     err);
}

static int show_appliances(const struct arguments *arguments, struct error *err)
{
	return control_print(&arguments->control, "SELECT * FROM weir.appliances", NULL, err);
}

static int show_link(const struct arguments *arguments, struct error *err)
{
	return control_print(&arguments->control, "SELECT * FROM weir.link", NULL, err);
}

static int show_placement(const struct arguments *arguments, struct error *err)
{
	return control_show_placement(&arguments->control, arguments->choice.operand, err);
}

static int rebalance_table(const struct arguments *arguments, struct error *err)
{
	return arguments->is_dry_run
		       ? control_show_moves(&arguments->control, arguments->choice.operand, err)
		       : control_migrate(&arguments->control, "rebalance",
					 arguments->choice.operand, err);
}

static int drain_node(const struct arguments *arguments, struct error *err)
{
	return control_migrate(&arguments->control, "drain_node", arguments->choice.operand, err);
}

static int resume_node(const struct arguments *arguments, struct error *err)
{
	TRY(control_call(&arguments->control, "resume_node", arguments->choice.operand, err));
	return control_print(&arguments->control,
			     "SELECT name, state FROM weir.nodes WHERE name = $1",
			     arguments->choice.operand, err);
}

static int show_migrations(const struct arguments *arguments, struct error *err)
{
	return control_print(&arguments->control, "SELECT * FROM weir.migrations ORDER BY id", NULL,
			     err);
}

static int show_queries(const struct arguments *arguments, struct error *err)
{
	return control_print(&arguments->control,
			     arguments->control.format == FORMAT_JSON
				     ? "SELECT * FROM weir.queries ORDER BY id"
				     : "SELECT id, state, elapsed_ms, rows_scanned, wire_bytes, "
				       "spill_bytes, query FROM weir.queries ORDER BY id",
			     NULL, err);
}

static int cancel_query(const struct arguments *arguments, struct error *err)
{
	TRY(control_call(&arguments->control, "cancel_query", arguments->choice.operand, err));
	if (arguments->control.format == FORMAT_JSON)
		printf("{\"cancelled\":%" PRIu64 "}\n", arguments->query_id);
	else
		command_note("Cancelled query %" PRIu64 ".", arguments->query_id);
	return 0;
}

static int capture_query(const struct arguments *arguments, struct error *err)
{
	return control_capture(&arguments->control, arguments->sql, arguments->choice.operand, err);
}

static const struct action {
	struct action_syntax syntax;
	int (*run)(const struct arguments *arguments, struct error *err);
} actions[] = {
	{{"status"}, show_status},
	{{"link"}, show_link},
	{{"queries"}, show_queries},
	{{"cancel", "ID"}, cancel_query},
	{{"capture", "FILE"}, capture_query},
	{{"placement", "TABLE"}, show_placement},
	{{"rebalance", "TABLE"}, rebalance_table},
	{{"drain", "NODE"}, drain_node},
	{{"resume", "NODE"}, resume_node},
	{{"migrations"}, show_migrations},
	{{"appliances"}, show_appliances},
};

static void check_arguments(struct argp_state *state)
{
	struct arguments *arguments = state->input;
	const struct action *action = arguments->choice.action;

	if (!arguments->control.url)
		argp_error(state, "--connect is needed");
	else if ((action->run == capture_query) != (arguments->sql != NULL))
		argp_error(state, "capture needs -c SQL, and no other command takes it");
	else if (arguments->is_dry_run && action->run != rebalance_table)
		argp_error(state, "only rebalance takes --dry-run");
	else if (action->run == cancel_query)
		arguments->query_id =
			option_number(state, "ID", arguments->choice.operand, 0, INT64_MAX);
}

enum {
	OPTION_CONNECT = 256,
	OPTION_DRY_RUN,
	OPTION_JSON
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_CONNECT:
		arguments->control.url = option_url(state, "--connect", text);
		return 0;
	case OPTION_JSON:
		arguments->control.format = FORMAT_JSON;
		return 0;
	case OPTION_DRY_RUN:
		arguments->is_dry_run = true;
		return 0;
	case 'c':
		arguments->sql = text;
		return 0;
	default:
		return action_parse(&arguments->choice, key, text, state);
	}
}

int command_ctl(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"connect", OPTION_CONNECT, "URL", 0, "The appliance, as a postgresql:// URL"},
		{"json", OPTION_JSON, 0, 0, "Print a JSON object a line"},
		{"dry-run", OPTION_DRY_RUN, 0, 0,
		 "Show what rebalance would move, and move nothing"},
		{"command", 'c', "SQL", 0, "The query to capture"},
		{0},
	};
	static const struct argp argp = {
		options, parse_option,
		"status\nappliances\nlink\nplacement TABLE\nrebalance TABLE [--dry-run]\ndrain "
		"NODE\nresume "
		"NODE\nmigrations\nqueries\ncancel ID\ncapture -c SQL FILE",
		"Looks at and steers a running cluster.\v"
		"status lists the nodes, appliances the leader and its standbys, and link the "
		"appliance's frame counters. placement charts "
		"a table's rows on each node, and rebalance evens them out. drain moves all rows "
		"off a node, and resume lets it take rows again. migrations lists what has moved. "
		"queries lists the running and recent queries, and cancel stops one. capture runs "
		"a query and writes its tuple traffic, in clear, to a pcap file for `weir "
		"replay`."};
	struct arguments arguments = {.choice = ACTION_CHOICE(actions, check_arguments)};
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);

	int rc = remote_connect(arguments.control.url, &arguments.control.connection, &err);

	if (rc == 0) {
		const struct action *action = arguments.choice.action;

		rc = action->run(&arguments, &err);
		PQfinish(arguments.control.connection);
	}
	return command_exit_code(rc, &err);
}
