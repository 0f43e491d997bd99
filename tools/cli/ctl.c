/* `weir ctl`: looks at and steers a running cluster. Each command is SQL over a client's
 * connection, with that user's rights. */
#include <glib.h>
#include <unistd.h>

#include "tools/cli/command.h"
#include "tools/cli/options.h"
#include "tools/cli/remote.h"

struct arguments {
	const char *url;
	enum format format;
	const char *sql;
	const struct action *action;
	const char *operand;
	uint64_t query_id;
};

static int print_query(PGconn *connection, const struct arguments *arguments, const char *sql,
		       struct error *err)
{
	struct printer *printer = printer_create(arguments->format, stdout);
	int rc = remote_print(connection, sql, 0, NULL, printer, err);

	printer_free(printer);
	return rc;
}

static int show_status(PGconn *connection, const struct arguments *arguments, struct error *err)
{
	return print_query(connection, arguments, "SELECT * FROM weir.nodes ORDER BY name", err);
}

static int show_link(PGconn *connection, const struct arguments *arguments, struct error *err)
{
	return print_query(connection, arguments, "SELECT * FROM weir.link", err);
}

static int show_queries(PGconn *connection, const struct arguments *arguments, struct error *err)
{
	return print_query(connection, arguments,
			   arguments->format == FORMAT_JSON
				   ? "SELECT * FROM weir.queries ORDER BY id"
				   : "SELECT id, state, elapsed_ms, rows_scanned, wire_bytes, "
				     "spill_bytes, query FROM weir.queries ORDER BY id",
			   err);
}

static int cancel_query(PGconn *connection, const struct arguments *arguments, struct error *err)
{
	g_autofree char *sql =
		g_strdup_printf("CALL cancel_query(%" PRIu64 ")", arguments->query_id);
	PGresult *result;

	TRY(remote_query(connection, sql, 0, NULL, &result, err));
	PQclear(result);
	if (arguments->format == FORMAT_JSON)
		printf("{\"cancelled\":%" PRIu64 "}\n", arguments->query_id);
	else
		command_note("Cancelled query %" PRIu64 ".", arguments->query_id);
	return 0;
}

static int write_chunks(const PGresult *result, FILE *file, uint64_t *size, struct error *err)
{
	for (int row = 0; row < PQntuples(result); row++) {
		size_t length;
		g_autofree uint8_t *bytes = g_base64_decode(PQgetvalue(result, row, 0), &length);

		if (fwrite(bytes, 1, length, file) < length)
			return error_set(err, -errno, "cannot write the capture: %m");
		*size += length;
	}
	return 0;
}

static int receive_capture(PGconn *connection, const char *query, FILE *file, uint64_t *size,
			   struct error *err)
{
	g_autofree char *sql = g_strconcat("EXPLAIN (CAPTURE) ", query, NULL);

	if (!PQsendQueryParams(connection, sql, 0, NULL, NULL, NULL, NULL, 0))
		return remote_error(connection, NULL, err);
	PQsetSingleRowMode(connection);
	for (PGresult *result; (result = PQgetResult(connection));) {
		ExecStatusType status = PQresultStatus(result);
		int rc = status == PGRES_SINGLE_TUPLE || status == PGRES_TUPLES_OK
				 ? write_chunks(result, file, size, err)
				 : remote_error(connection, result, err);

		PQclear(result);
		TRY(rc);
	}
	if (!*size)
		return error_set(
			err, -ENODATA,
			"the query reads no stored table, so it has no traffic to capture");
	return 0;
}

/* A file gets its name only once it is whole. `draft` stays NULL for a pipe or a device. */
static FILE *open_capture(const char *path, char **draft)
{
	if (strcmp(path, "-") == 0)
		return fdopen(dup(STDOUT_FILENO), "w");
	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
	    (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
		return fopen(path, "we");
	*draft = g_strconcat(path, ".XXXXXX", NULL);

	int fd = mkstemp(*draft);

	return fd < 0 ? NULL : fdopen(fd, "w");
}

static int capture_query(PGconn *connection, const struct arguments *arguments, struct error *err)
{
	const char *path = arguments->operand;
	g_autofree char *draft = NULL;
	FILE *file = open_capture(path, &draft);
	uint64_t size = 0;

	if (!file)
		return error_set(err, -errno, "cannot write to %s: %m", path);

	int rc = receive_capture(connection, arguments->sql, file, &size, err);
	bool closed = fclose(file) == 0;

	if (rc == 0 && (!closed || (draft && rename(draft, path) < 0)))
		rc = error_set(err, -errno, "cannot write to %s: %m", path);
	if (rc < 0 && draft)
		unlink(draft);
	TRY(rc);
	if (arguments->format == FORMAT_JSON && strcmp(path, "-") != 0)
		printf("{\"bytes\":%" PRIu64 "}\n", size);
	else
		command_note("Captured %" PRIu64 " bytes.", size);
	return 0;
}

static const struct action {
	const char *name;
	const char *operand; /* what it takes after its name, if anything */
	int (*run)(PGconn *connection, const struct arguments *arguments, struct error *err);
} actions[] = {
	{"status", NULL, show_status},	    {"link", NULL, show_link},
	{"queries", NULL, show_queries},    {"cancel", "ID", cancel_query},
	{"capture", "FILE", capture_query},
};

static void take_argument(struct argp_state *state, const char *text)
{
	struct arguments *arguments = state->input;

	if (!arguments->action) {
		for (size_t i = 0; i < COUNT_OF(actions); i++)
			if (strcmp(actions[i].name, text) == 0)
				arguments->action = &actions[i];
		if (!arguments->action)
			argp_error(state,
				   "write status, link, queries, cancel or capture, not \"%s\"",
				   text);
	} else if (!arguments->action->operand || arguments->operand) {
		argp_error(state, "\"%s\" is one argument too many", text);
	} else {
		arguments->operand = text;
	}
}

static void check_arguments(struct argp_state *state)
{
	struct arguments *arguments = state->input;
	const struct action *action = arguments->action;

	if (!action)
		argp_error(state, "write status, link, queries, cancel or capture");
	else if (!arguments->url)
		argp_error(state, "--connect is needed");
	else if (action->operand && !arguments->operand)
		argp_error(state, "%s needs its %s", action->name, action->operand);
	else if ((action->run == capture_query) != (arguments->sql != NULL))
		argp_error(state, "capture needs -c SQL, and no other command takes it");
	else if (action->run == cancel_query)
		arguments->query_id = option_number(state, "ID", arguments->operand, 0, INT64_MAX);
}

enum {
	OPTION_CONNECT = 256,
	OPTION_JSON
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_CONNECT:
		arguments->url = option_url(state, text);
		return 0;
	case OPTION_JSON:
		arguments->format = FORMAT_JSON;
		return 0;
	case 'c':
		arguments->sql = text;
		return 0;
	case ARGP_KEY_ARG:
		take_argument(state, text);
		return 0;
	case ARGP_KEY_END:
		check_arguments(state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_ctl(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"connect", OPTION_CONNECT, "URL", 0, "The appliance, as a postgresql:// URL"},
		{"json", OPTION_JSON, 0, 0, "Print a JSON object a line"},
		{"command", 'c', "SQL", 0, "The query to capture"},
		{0},
	};
	static const struct argp argp = {
		options, parse_option, "status\nlink\nqueries\ncancel ID\ncapture -c SQL FILE",
		"Looks at and steers a running cluster.\v"
		"status lists the nodes, link the appliance's frame counters, and queries the "
		"running and recent queries. cancel stops "
		"one "
		"of those. capture runs a query and writes its tuple traffic, in clear, to a pcap "
		"file for `weir replay`."};
	struct arguments arguments = {0};
	PGconn *connection = NULL;
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);

	int rc = remote_connect(arguments.url, &connection, &err);

	if (rc == 0) {
		rc = arguments.action->run(connection, &arguments, &err);
		PQfinish(connection);
	}
	return command_exit_code(rc, &err);
}
