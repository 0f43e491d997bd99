/* Compares Weir over three unlike PostgreSQL shards with PostgreSQL over the same rows, and Weir's
 * declarations with postgres_fdw's. Usage: sql_shards_test [COUNT [FIRST_SEED]] */
#include <stdlib.h>

#include "tests/e2e/sql/generator.h"
#include "tests/e2e/sql/subject.h"
#include "tests/support/postgres.h"

#define DIFFERENCES_MAX 10

static uint64_t query_count = 60;
static uint64_t first_seed;
static struct postgres *server;
/* `whole` sees plain tables, and `fdw` foreign ones. */
static struct subject *whole, *fdw, *embedded, *cluster;

/* For g_free(). */
static char *read_script(const char *name)
{
	g_autofree char *path = g_strdup_printf("tests/e2e/sql/%s.sql", name);
	g_autofree char *port = g_strdup_printf("%u", server->port);
	g_autofree char *text = NULL;

	assert_true(g_file_get_contents(path, &text, NULL, NULL));

	GString *script = g_string_new(text);

	g_string_replace(script, "@PORT@", port, 0);
	g_string_replace(script, "@PASSWORD@", POSTGRES_PASSWORD, 0);
	return g_string_free(script, false);
}

static void run_script(struct subject *subject, const char *name)
{
	g_autofree char *script = read_script(name);

	subject_run(subject, script);
}

/* Tables that seem large, with few values, have their groupings pushed down. */
static void make_shard(const char *name)
{
	g_autofree char *file = g_strconcat("shards/", name, NULL);
	g_autofree char *tables = read_script(file);
	g_autofree char *script =
		g_strconcat("SET client_encoding = 'UTF8'; SET ROLE english;", tables,
			    "RESET ROLE;"
			    "UPDATE pg_class SET reltuples = 1e6, relpages = 1 WHERE relname IN "
			    "('flows', 'words')",
			    NULL);

	postgres_run(server, name, script);
}

static void open_all(void)
{
	g_free(postgres_make_database(server, "english"));
	postgres_run(server, "postgres",
		     "CREATE DATABASE windows OWNER english TEMPLATE template0 ENCODING 'WIN1252'");
	postgres_run(server, "postgres", "CREATE DATABASE loose OWNER english");
	make_shard("english");
	make_shard("windows");
	make_shard("loose");
	fdw = subject_connect(server->url);
	run_script(fdw, "shards/declare");
	run_script(fdw, "fill");
	run_script(fdw, "shards/copy");
	whole = subject_connect(server->url);
	subject_run(whole, "SET search_path = whole");
	embedded = subject_open_embedded();
	cluster = subject_open_cluster(2);
	run_script(embedded, "shards/declare");
	run_script(cluster, "shards/declare");
}

static bool agrees(struct subject *weir, const char *sql, const struct answer *theirs)
{
	struct answer ours = subject_ask(weir, sql);
	bool agreed = answers_agree(sql, &ours, theirs);

	answer_free(&ours);
	return agreed;
}

/* Whether any query that Weir would send to a shard has these words. */
static bool pushes(const char *sql, const char *words)
{
	g_autofree char *explain = g_strconcat("EXPLAIN ", sql, NULL);
	struct answer plan = subject_ask(embedded, explain);
	bool found = false;

	for (unsigned i = 0; i < plan.rows->len; i++) {
		const char *line = plan.rows->pdata[i];

		found |= g_str_has_prefix(line, "      SELECT") && strstr(line, words);
	}
	answer_free(&plan);
	return found;
}

static void random_queries_match_plain_tables(void **state)
{
	uint64_t compared = 0, with_rows = 0, differences = 0;

	(void)state;
	if (!server)
		skip();
	for (uint64_t seed = first_seed; compared < query_count && differences < DIFFERENCES_MAX;
	     seed++) {
		g_autofree char *sql = generate_query(seed);
		struct answer theirs = subject_ask(whole, sql);

		if (!answer_is_refusal(&theirs)) {
			compared++;
			with_rows += theirs.rows->len > 0;
			if (!agrees(seed % 4 ? embedded : cluster, sql, &theirs)) {
				print_error("\tseed %" PRIu64 "\n", seed);
				differences++;
			}
		}
		answer_free(&theirs);
	}
	assert_int_equal(differences, 0);
	assert_true(2 * with_rows >= compared);
}

static void compare_script(const char *name, struct subject *judge, struct subject *weir)
{
	g_autofree char *script = read_script(name);
	g_auto(GStrv) statements = script_statements(script);
	unsigned differences = 0;

	for (char **sql = statements; *sql; sql++) {
		struct answer theirs = subject_ask(judge, *sql);

		differences += !agrees(weir, *sql, &theirs);
		answer_free(&theirs);
	}
	assert_int_equal(differences, 0);
}

static void written_queries_match_plain_tables(void **state)
{
	(void)state;
	if (!server)
		skip();
	compare_script("shards/queries", whole, cluster);
}

static void changes_match_postgres_fdw(void **state)
{
	(void)state;
	if (!server)
		skip();
	/* postgres_fdw imports a domain by its name. */
	subject_run(fdw, "CREATE DOMAIN low_port AS int");
	compare_script("shards/changes", fdw, embedded);
}

static const struct pushdown_case {
	const char *name;
	const char *sql;
	const char *words;
	bool is_pushed;
} pushdown_cases[] = {
	{"only the columns that are read are sent", "SELECT i FROM flows WHERE t = 'a'",
	 "SELECT \"i\" FROM \"flows\" WHERE (\"t\" = 'a'::text)|", true},
	{"a condition that can fail stays", "SELECT i FROM flows WHERE 10 / j > 1", "WHERE", false},
	{"a limit goes with its order", "SELECT t FROM words ORDER BY t DESC LIMIT 2 OFFSET 1",
	 "ORDER BY \"t\" COLLATE \"C\" DESC NULLS FIRST LIMIT 3", true},
	{"a limit stays with a condition", "SELECT i FROM flows WHERE i + j > 1 LIMIT 1", "LIMIT",
	 false},
	{"a grouping with few groups goes", "SELECT t, count(*) FROM words GROUP BY t", "GROUP BY",
	 true},
	{"a grouping with many stays",
	 "SELECT i, j, b, count(DISTINCT a) FROM flows GROUP BY 1, 2, 3", "GROUP BY", false},
	{"aggregates with no key go", "SELECT avg(b) FROM few", "sum(\"b\")", true},
};

static void check_pushdown(void **state)
{
	const struct pushdown_case *row = *state;

	if (!server)
		skip();
	assert_true(pushes(row->sql, "SELECT"));
	assert_int_equal(pushes(row->sql, row->words), row->is_pushed);
}

int main(int argc, char **argv)
{
	/* The changes come last, since they drop the tables. */
	const struct CMUnitTest tests[] = {cmocka_unit_test(random_queries_match_plain_tables),
					   cmocka_unit_test(written_queries_match_plain_tables),
					   cmocka_unit_test(changes_match_postgres_fdw)};

	if (argc > 1)
		query_count = strtoull(argv[1], NULL, 10);
	if (argc > 2)
		first_seed = strtoull(argv[2], NULL, 10);
	server = postgres_start_on_loopback();
	if (server)
		open_all();

	int failures = run_cases(pushdown_cases, check_pushdown);

	failures += cmocka_run_group_tests(tests, NULL, NULL);
	subject_close(cluster);
	subject_close(embedded);
	subject_close(whole);
	subject_close(fdw);
	postgres_stop(server);
	return failures != 0;
}
