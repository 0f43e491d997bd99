/* COPY FROM STDIN beside a real PostgreSQL, on seeded data made of the characters that matter. */
#include <glib.h>
#include <libpq-fe.h>

#include "tests/e2e/harness.h"
#include "tests/support/postgres.h"
#include "weir/storage/base/random.h"

#define ROUNDS 250

static PGconn *connections[2];

/* Lines end with a line feed alone, since PostgreSQL refuses a mixture and Weir does not. */
static const struct format_case {
	const char *name;
	const char *options;
	const char *pieces[12];
} format_cases[] = {
	{"text",
	 "FORMAT text",
	 {"\t", "\t", "\n", "a", "\\N", "\\\\", "\\\n", "\\\t", "\\x4", "\\10", "é", "\\n"}},
	{"csv",
	 "FORMAT csv",
	 {",", ",", "\n", "a", "\"", "\"\"", "\"\n\"", "\",\"", " ", "\\", "é", "\"\r\""}},
	{"csv with its own characters",
	 "FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '/', NULL 'a', FORCE_NULL (b)",
	 {";", ";", "\n", "a", "'", "''", "'a'", "/", "'/''", "'//'", "'/a'", "\""}},
};

static void run(PGconn *connection, const char *sql, ExecStatusType status)
{
	PGresult *result = PQexec(connection, sql);

	if (PQresultStatus(result) != status)
		fail_msg("%s: %s", sql, PQerrorMessage(connection));
	PQclear(result);
}

/* Returns the rows that the data gave, or the word "refused". */
static char *copy_in(PGconn *connection, const char *options, const char *data, int round)
{
	g_autofree char *copy = g_strdup_printf("COPY t FROM STDIN (%s)", options);
	g_autofree char *query =
		g_strdup_printf("SELECT a, b FROM t WHERE round = %d ORDER BY a, b", round);
	g_autofree char *numbered = g_strdup_printf("%d%s", round, data);

	run(connection, copy, PGRES_COPY_IN);
	PQputCopyData(connection, numbered, (int)strlen(numbered));
	PQputCopyEnd(connection, NULL);

	PGresult *result = PQgetResult(connection);
	GString *rows = g_string_new(PQresultStatus(result) == PGRES_COMMAND_OK ? "" : "refused");

	PQclear(result);
	assert_null(PQgetResult(connection));
	result = rows->len ? NULL : PQexec(connection, query);
	for (int i = 0; i < 2 * PQntuples(result); i++)
		g_string_append_printf(rows, PQgetisnull(result, i / 2, i % 2) ? "NULL%s" : "<%s>",
				       PQgetvalue(result, i / 2, i % 2));
	PQclear(result);
	return g_string_free(rows, false);
}

static void both_read_the_same_rows(void **state)
{
	const struct format_case *test = *state;
	g_autoptr(GString) data = g_string_new("");
	uint64_t seed = 3;
	int accepted = 0;

	if (!connections[1])
		skip();
	for (size_t i = 0; i < 2; i++)
		run(connections[i], "CREATE TABLE t (round int, a text, b text)", PGRES_COMMAND_OK);
	for (int round = 0; round < ROUNDS; round++) {
		g_string_truncate(data, 0);
		for (int field = 0; field < 2; field++) {
			g_string_append(data, test->pieces[0]);
			for (uint64_t count = random_below(&seed, 4); count > 0; count--)
				g_string_append(data, test->pieces[1 + random_below(&seed, 11)]);
		}

		g_autofree char *ours = copy_in(connections[0], test->options, data->str, round);
		g_autofree char *theirs = copy_in(connections[1], test->options, data->str, round);

		if (strcmp(ours, theirs) != 0)
			fail_msg("[%s] gives %s, not %s", data->str, ours, theirs);
		accepted += strcmp(ours, "refused") != 0;
	}
	assert_in_range(accepted, ROUNDS / 4, ROUNDS - 10);
	for (size_t i = 0; i < 2; i++)
		run(connections[i], "DROP TABLE t", PGRES_COMMAND_OK);
}

int main(void)
{
	struct postgres *postgres = postgres_start();
	struct target *target = target_open_cluster(1, NULL);

	connections[0] = PQconnectdb(target->url);
	connections[1] = postgres ? PQconnectdb(postgres->url) : NULL;

	int failures = run_cases(format_cases, both_read_the_same_rows);

	PQfinish(connections[0]);
	PQfinish(connections[1]);
	target_close(target);
	postgres_stop(postgres);
	return failures;
}
