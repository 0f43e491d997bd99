/* Real clients against a real cluster: psql, psycopg 3 and JDBC. Grafana itself is not run; its
 * kinds of statement are sent through psql. */
#include <glib.h>

#include "tests/e2e/harness.h"

#define SETUP                                                                                      \
	"CREATE TABLE flows (ts timestamptz NOT NULL, dev_id int, src_ip inet, note varchar(9));"  \
	"INSERT INTO flows VALUES ('2024-04-19 00:01Z', 1, '10.0.0.1'), "                          \
	"('2024-04-19 00:02Z', 1, '10.0.0.1'), ('2024-04-19 00:03Z', 1, '::1'), "                  \
	"('2024-04-19 00:06Z', 2, '10.0.0.1'), ('2024-04-19 02:00Z', 2, '10.0.0.2');"              \
	"CREATE TABLE \"it's a.b\\ pg_catalog.pg_table_size(c.oid)\" (\"Odd %\" bigint);"

#define JDBC_DRIVER "/usr/share/java/postgresql.jar"
#define ODD_NAME "it's a.b\\ pg_catalog.pg_table_size(c.oid)"

/* How Grafana tests that a table's schema is on the search path. */
#define SCHEMAS "string_to_array(current_setting('search_path'),',')"
#define ON_PATH                                                                                    \
	"quote_ident(table_schema) IN (\n SELECT CASE WHEN trim(s[i]) = '\"$user\"' THEN user "    \
	"ELSE trim(s[i]) END FROM generate_series(array_lower(" SCHEMAS                            \
	",1), array_upper(" SCHEMAS ",1)) as i, " SCHEMAS " s\n )"
#define COLUMNS_OF(name)                                                                           \
	"SELECT quote_ident(column_name), data_type FROM information_schema.columns WHERE CASE "   \
	"WHEN array_length(parse_ident('" name "'),1) = 2 THEN quote_ident(table_schema) = "       \
	"(parse_ident('" name "'))[1] AND quote_ident(table_name) = (parse_ident('" name           \
	"'))[2] ELSE quote_ident(table_name) = '" name "' AND " ON_PATH " END"
#define FLOW_COLUMNS                                                                               \
	"ts|timestamp with time zone\ndev_id|integer\nsrc_ip|inet\nnote|character varying\n"

static const struct psql_case {
	const char *name;
	const char *script;
	const char *output; /* unaligned and without headings; * matches anything */
	const char *error;
} psql_cases[] = {
	{"psql lists tables", "\\dt", "public|flows|table|\npublic|" ODD_NAME "|table|\n"},
	{"psql lists relations", "\\d", "public|flows|table|\npublic|it*|table|\n"},
	{"psql lists sizes", "\\dt+ fl?w*", "public|flows|table||permanent|*|* bytes|\n"},
	{"psql lists a schema's views", "\\dv weir.n*", "weir|nodes|view|\n"},
	{"psql finds no indexes", "\\di", ""},
	{"psql describes a table", "\\d flows",
	 "ts|timestamp with time zone||not null|\ndev_id|integer|||\nsrc_ip|inet|||\n"
	 "note|character varying(9)|||\n"},
	{"and in full", "\\d+ public.flows", "ts|timestamp with time zone||not null||plain|||\n*"},
	{"and a system view", "\\d+ weir.nodes", "name|text|*"},
	{"a name is only data", "\\d \"" ODD_NAME "\"", "Odd %|bigint|||\n"},
	{"an underscore is no wildcard", "\\set QUIET off\n\\d flow_", "",
	 "Did not find any relation"},
	{"other patterns are refused", "\\dt f|g", "", "wildcards * and ? only"},
	{"psql lists the database", "\\l\n\\l+", "weir||UTF8|C|C|*\nweir||UTF8|C|C|*"},
	{"psql lists users", "\\du\n\\du+ w*", "weir|Superuser*|{}\nweir|Superuser*|{}|\n"},
	{"psql lists schemas", "\\dn", "public|\nweir|\n"},
	{"psql points at an error", "SELECT 'é', nothing;", "", "\n                    ^"},
	{"psql copies",
	 "CREATE TABLE c (a inet, b text);\n\\copy c FROM stdin CSV\n::1,\"x,y\"\n\\.\n"
	 "\\copy c TO stdout\nDROP TABLE c;",
	 "::1\tx,y\n"},
	{"the server knows itself", "SELECT version(), current_schema(), current_database(), user;",
	 "PostgreSQL 15*Weir*|public|weir|weir\n"},
	{"the standard views describe columns",
	 "SELECT ordinal_position, is_nullable, udt_name, character_maximum_length FROM "
	 "information_schema.columns WHERE table_name = 'flows' AND column_name LIKE '%t%' ORDER "
	 "BY 1",
	 "1|NO|timestamptz|\n4|YES|varchar|9\n"},

	{"Grafana reads the version", "SELECT current_setting('server_version_num')::int/100;",
	 "1500\n"},
	{"Grafana finds no TimescaleDB",
	 "SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';", ""},
	{"Grafana lists tables",
	 "SELECT CASE WHEN " ON_PATH " THEN quote_ident(table_name) ELSE table_schema || '.' || "
	 "table_name END FROM information_schema.tables WHERE table_name IN ('flows', 'nodes') "
	 "ORDER BY CASE WHEN " ON_PATH " THEN 0 ELSE 1 END, 1",
	 "flows\nweir.nodes\n"},
	{"Grafana lists columns", COLUMNS_OF("flows") ";" COLUMNS_OF("public.flows"),
	 FLOW_COLUMNS FLOW_COLUMNS},
	{"Grafana's time series",
	 "SELECT floor(extract(epoch from ts)/300)*300 AS \"time\", dev_id::text AS metric, "
	 "count(DISTINCT src_ip) AS value FROM flows WHERE ts BETWEEN '2024-04-19T00:00:00Z' AND "
	 "'2024-04-19T01:00:00.123Z' GROUP BY 1, 2 ORDER BY 1, 2",
	 "1713484800|1|2\n1713485100|2|1\n"},
};

static struct target *cluster;

static void test_psql(void **state)
{
	need_program("psql");

	const struct psql_case *row = *state;
	struct outcome outcome = process_run(ARGUMENTS("env", "LC_ALL=C.UTF-8", "psql", "-XAtq",
						       "-v", "ON_ERROR_STOP=1", cluster->url),
					     row->script);

	if (!g_pattern_match_simple(row->output, outcome.output) ||
	    (row->error ? !strstr(outcome.errors, row->error) : *outcome.errors != '\0'))
		fail_msg("psql printed:\n%s%s", outcome.output, outcome.errors);
	outcome_free(&outcome);
}

static void assert_succeeds(const char *const *arguments)
{
	struct outcome outcome = process_run(arguments, NULL);

	assert_status(&outcome, 0);
	outcome_free(&outcome);
}

static void need_driver(const char *path)
{
	if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
		print_message("skipped: %s is not installed\n", path);
		skip();
	}
}

static void psycopg_works(void **state)
{
	(void)state;
	need_driver("/usr/lib/python3/dist-packages/psycopg");
	assert_succeeds(
		ARGUMENTS("/usr/bin/python3", "tests/e2e/clients/psycopg_client.py", cluster->url));
}

static void jdbc_works(void **state)
{
	(void)state;
	need_program("javac");
	need_driver(JDBC_DRIVER);
	assert_succeeds(ARGUMENTS("java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp",
				  JDBC_DRIVER, "tests/e2e/clients/JdbcClient.java", cluster->url));
}

int main(void)
{
	const struct CMUnitTest drivers[] = {
		cmocka_unit_test(psycopg_works),
		cmocka_unit_test(jdbc_works),
	};

	cluster = target_open_cluster(2, NULL);
	assert_rows(cluster, SETUP, "");

	int failures = run_cases(psql_cases, test_psql);

	failures += cmocka_run_group_tests(drivers, NULL, NULL);
	target_close(cluster);
	return failures;
}
