/* Tables with buckets, and rebalancing, on one cluster. Each test builds on those before it. */
#include "tests/e2e/members.h"

#define RELATED "Finish locally"
#define BY_DEVICE "SELECT dev_id, count(DISTINCT src_ip) FROM @ GROUP BY 1"
#define TOTALS                                                                                     \
	"SELECT count(*), sum(bytes), count(DISTINCT src_ip), count(DISTINCT dst_ip), max(note) "  \
	"FROM @"

static struct target *target;

/* @ stands for the table. */
static const struct query_case {
	const char *name;
	const char *sql;
	bool is_related;
} query_cases[] = {
	{"the distinct value is the key", BY_DEVICE " ORDER BY 1", true},
	{"beside other aggregates", TOTALS, true},
	{"with HAVING and a limit above the sum",
	 "SELECT dst_port, count(DISTINCT src_ip) AS n, count(DISTINCT dst_ip), avg(bytes), "
	 "min(ts), "
	 "sum(DISTINCT dev_id) FROM @ GROUP BY 1 HAVING count(DISTINCT src_ip) > 4 ORDER BY n "
	 "DESC, 1 LIMIT 50",
	 true},
	{"with a filter", "SELECT count(DISTINCT src_ip) FILTER (WHERE proto = 6) FROM @", true},
	{"of no rows", "SELECT count(DISTINCT src_ip), sum(bytes) FROM @ WHERE proto < 0", true},
	{"within a tuple", "SELECT count(DISTINCT (dev_id, src_ip)) FROM @", true},
	{"a group column is the key",
	 "SELECT src_ip, count(DISTINCT dst_ip) FROM @ GROUP BY 1 HAVING count(*) IN (SELECT 2 "
	 "UNION "
	 "SELECT count(*) FROM @ WHERE src_ip IS NULL) ORDER BY sum(bytes) DESC, 1 LIMIT 20 OFFSET "
	 "3",
	 true},
	{"NULL is one group",
	 "SELECT src_ip, count(*) FROM @ GROUP BY 1 ORDER BY 1 NULLS FIRST LIMIT 2", true},
	{"DISTINCT beneath a count",
	 "SELECT count(*) FROM (SELECT DISTINCT src_ip, proto FROM @) AS d", true},
	{"each grouping set for itself",
	 "SELECT proto, count(DISTINCT src_ip) FROM @ GROUP BY ROLLUP (proto) ORDER BY 1, 2", true},
	{"a function of the key is not the key",
	 "SELECT count(DISTINCT network(set_masklen(src_ip, 16))) FROM @", false},
	{"nor is the key or NULL, as a group",
	 "SELECT CASE WHEN proto = 6 THEN src_ip END, count(*) FROM @ GROUP BY 1 ORDER BY 2 DESC, "
	 "1 LIMIT 3",
	 false},
	{"nor is a union with another column",
	 "SELECT count(DISTINCT a) FROM (SELECT src_ip AS a FROM @ UNION ALL SELECT dst_ip FROM @) "
	 "AS u",
	 false},
	{"nor with another table",
	 "SELECT count(DISTINCT src_ip) FROM (SELECT src_ip FROM @ UNION ALL SELECT src_ip FROM "
	 "event_base) AS u",
	 false},
};

static char *rows_of(const char *prefix, const char *sql, const char *table)
{
	g_autoptr(GString) text = g_string_new(sql);

	g_string_replace(text, "@", table, 0);
	return target_rows(target, g_string_prepend(text, prefix)->str);
}

static int64_t number_of(const char *sql, const char *table)
{
	g_autofree char *rows = rows_of("", sql, table);

	return g_ascii_strtoll(rows, NULL, 10);
}

static void assert_tables_agree(const char *sql)
{
	g_autofree char *expected = rows_of("", sql, "event_base");
	g_autofree char *rows = rows_of("", sql, "hashed");

	assert_string_equal(rows, expected);
}

static void answers_are_those_of_a_round_robin_table(void **state)
{
	const struct query_case *test = *state;
	g_autofree char *plan = rows_of("EXPLAIN ", test->sql, "hashed");

	assert_int_equal(strstr(plan, RELATED) != NULL, test->is_related);
	assert_tables_agree(test->sql);
}

static int64_t wire_bytes(const char *table)
{
	g_free(rows_of("", BY_DEVICE, table));
	return number_of("SELECT wire_bytes FROM weir.queries WHERE query LIKE 'SELECT dev_id%FROM "
			 "@ %' ORDER BY id DESC LIMIT 1",
			 table);
}

static void a_related_count_sends_under_a_hundredth_of_the_bytes(void **state)
{
	(void)state;
	assert_in_range(wire_bytes("hashed"), 1, wire_bytes("event_base") / 100);
}

static void assert_balanced(const char *table)
{
	assert_in_range(number_of("SELECT (1000 * max(of_mean))::int FROM weir.placement WHERE "
				  "table_name = '@'",
				  table),
			1000, 1030);
}

static void the_first_load_is_balanced_and_counted(void **state)
{
	(void)state;
	assert_balanced("hashed");
	assert_rows(target,
		    "SELECT count(*), sum(row_count) = (SELECT count(*) FROM hashed) FROM "
		    "weir.buckets WHERE table_name = 'hashed'",
		    "1024,t\n");
	/* Three loads on four nodes. */
	assert_in_range(
		target_number(target, "SELECT segments FROM weir.tables WHERE name = 'hashed'"), 4,
		12);
}

static void assert_ctl_prints(struct outcome outcome, const char *fragment)
{
	if (!strstr(outcome.output, fragment))
		fail_msg("it did not print \"%s\":\n%s%s", fragment, outcome.output,
			 outcome.errors);
	assert_ends(outcome, 0, "");
}

#define ctl(...) weir_run(NULL, "ctl", target->argument, __VA_ARGS__)

static void a_fifth_node_takes_a_fifth(void **state)
{
	static const char *const tables[] = {"hashed", "event_base"};
	g_autofree char *totals = rows_of("", TOTALS, "event_base");

	(void)state;
	cluster_run(target, "add-node", NULL);
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		int64_t rows = number_of("SELECT count(*) FROM @", tables[i]);
		int64_t planned = number_of(
			"SELECT sum(row_count) FROM weir.moves WHERE table_name = '@'", tables[i]);
		g_autofree char *copied = g_strdup_printf("\"rows_copied\":%" PRId64 ",", planned);

		assert_in_range(planned, rows * 17 / 100, rows * 22 / 100);
		assert_ctl_prints(ctl("rebalance", tables[i], "--dry-run"), "node5");
		assert_ctl_prints(ctl("--json", "rebalance", tables[i]), copied);
		assert_balanced(tables[i]);
		assert_ctl_prints(ctl("--json", "rebalance", tables[i]), "\"rows_copied\":0,");
		assert_ctl_prints(ctl("placement", tables[i]), "########");

		g_autofree char *after = rows_of("", TOTALS, tables[i]);

		assert_string_equal(after, totals);
	}
}

static void a_drained_node_holds_nothing_and_may_stop(void **state)
{
	g_autofree char *totals = rows_of("", TOTALS, "event_base");

	(void)state;
	assert_ctl_prints(ctl("drain", "node2"), "done");
	assert_ctl_prints(ctl("--json", "status"), "\"name\":\"node2\",\"state\":\"draining\"");
	await(member_segment_files(target, "node2") == 0);
	assert_balanced("hashed");
	assert_balanced("event_base");
	member_signal(target, "node2", SIGKILL);
	await_rows(target, "SELECT name FROM weir.nodes WHERE state = 'down'", "node2\n");

	g_autofree char *after = rows_of("", TOTALS, "hashed");

	assert_string_equal(after, totals);
	assert_tables_agree(TOTALS);
	cluster_run(target, "up", NULL);
}

#define SOME_FOR_EVERY_NODE                                                                        \
	"WITH d (n) AS (VALUES (NULL), (0), (1), (2), (3), (4), (5))"                              \
	" SELECT inet '::' + (a.n * 36 + b.n * 6 + c.n) FROM d a, d b, d c;"

static void rows_that_miss_their_home_count_once_and_then_go_there(void **state)
{
	(void)state;
	member_signal(target, "node1", SIGKILL);
	await_rows(target, "SELECT name FROM weir.nodes WHERE state = 'down'", "node1\n");
	assert_rows(target,
		    "INSERT INTO hashed (src_ip) " SOME_FOR_EVERY_NODE
		    "INSERT INTO event_base (src_ip) " SOME_FOR_EVERY_NODE
		    "SELECT count(*) > 0 FROM weir.buckets WHERE node <> home",
		    "t\n");

	g_autofree char *plan = rows_of("EXPLAIN ", BY_DEVICE, "hashed");

	assert_null(strstr(plan, RELATED));
	cluster_run(target, "up", NULL);
	assert_tables_agree(TOTALS);
	await_rows(target, "SELECT count(*) FROM weir.buckets WHERE node <> home", "0\n");
	assert_tables_agree(TOTALS);
}

static void skew_is_mended_unasked_and_a_hot_key_is_named(void **state)
{
	(void)state;
	/* One that is cut short would be resumed, and listed. */
	await_rows(target, "SELECT id FROM weir.migrations WHERE state NOT IN ('done', 'failed')",
		   "");
	cluster_reconfigure(target, "rebalance", "delay", "1");
	assert_rows(target,
		    "INSERT INTO hashed (src_ip) SELECT '10.9.8.7' FROM event_base LIMIT 40000",
		    "");
	await_rows(target, "SELECT reason, state, note FROM weir.migrations", "skew,done,\n");
	assert_balanced("hashed");
	assert_rows(target,
		    "INSERT INTO hashed (src_ip) SELECT '10.9.8.7' FROM event_base LIMIT 200000",
		    "");
	assert_ends(ctl("rebalance", "hashed"), 0,
		    "src_ip = 10.9.8.7 is too hot to balance: it has 240000 rows");
}

/* The table of that name has been skewed for good. So few rows all go to one node. */
static void a_new_table_of_an_old_name_is_given_the_whole_delay(void **state)
{
	(void)state;
	assert_rows(target, "DROP TABLE hashed", "");
	g_usleep(G_USEC_PER_SEC);

	int64_t start_us = g_get_monotonic_time();

	assert_rows(target, "CREATE TABLE hashed AS SELECT bytes FROM event_base LIMIT 16000", "");
	await_rows(
		target,
		"SELECT count(*) FROM weir.placement WHERE table_name = 'hashed' AND row_count > 0",
		"4\n");
	assert_true(g_get_monotonic_time() - start_us >= G_USEC_PER_SEC);
}

static void a_wide_table_loads_in_little_memory(void **state)
{
	const char *sql = "CREATE TABLE wide WITH (distribute_by = a, buckets = 16384) AS "
			  "SELECT *, src_ip || ' is the source' AS a, "
			  "ts AS b, ts AS c, ts AS d, ts AS e, ts AS f, ts AS g FROM "
			  "event_base, (VALUES (1), (2)) AS twice";
	struct target *embedded = target_open_embedded();

	(void)state;
	load_events(embedded, 300000);
	assert_ends(weir_run(NULL, "sql", embedded->argument, "--threads=16", "--memory-limit=64M",
			     "-c", sql),
		    0, "");
	assert_rows(embedded, "SELECT count(*), sum(row_count) FROM weir.buckets",
		    "16384,600000\n");
	target_close(embedded);
}

static const struct refusal_case {
	const char *name;
	const char *sql;
	const char *fragment;
} refusal_cases[] = {
	{"a missing key", "CREATE TABLE t (a int) WITH (distribute_by = 'b')",
	 "\"b\" does not exist"},
	{"no key", "CREATE TABLE t (a int) WITH (distribute_by)", "needs a value"},
	{"two keys", "CREATE TABLE t (a int) WITH (distribute_by = a, distribute_by = a)",
	 "more than once"},
	{"buckets alone", "CREATE TABLE t (a int) WITH (buckets = 8)", "needs distribute_by"},
	{"no buckets", "CREATE TABLE t (a int) WITH (distribute_by = a, buckets = 0)", "from 1 to"},
	{"a missing table", "CALL rebalance('nothing')", "does not exist"},
	{"no table", "CALL rebalance()", "lacks its argument \"table_name\""},
	{"an unknown argument", "CALL rebalance('hashed', fast => true)", "no parameter"},
	{"a missing node", "CALL drain_node('node9')", "does not exist"},
	{"a read-only transaction", "BEGIN READ ONLY; CALL rebalance('hashed')", "read-only"},
};

static void bad_requests_are_refused(void **state)
{
	const struct refusal_case *test = *state;

	assert_refused(target, test->sql, test->fragment);
}

/* The tables have split blocks, unsplit ones, a column that old segments lack, NULL and IPv6. */
static void make_tables(void)
{
	target = cluster_open_steady(4, ARGUMENTS("--link=udp"));
	load_events(target, 400000);
	assert_rows(
		target,
		"CREATE TABLE hashed WITH (distribute_by = 'src_ip') AS SELECT * FROM event_base;"
		"ALTER TABLE hashed ADD note text; ALTER TABLE event_base ADD note text;"
		"INSERT INTO event_base (src_ip, note) SELECT src_ip, 'seen again: ' || src_ip "
		"FROM hashed LIMIT 2000;"
		"INSERT INTO hashed SELECT * FROM event_base WHERE note IS NOT NULL;"
		"INSERT INTO event_base (src_ip) VALUES (NULL), (NULL), ('::1'), ('::1');"
		"INSERT INTO hashed (src_ip) VALUES (NULL), (NULL), ('::1'), ('::1')",
		"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_load_is_balanced_and_counted),
		cmocka_unit_test(a_related_count_sends_under_a_hundredth_of_the_bytes),
		cmocka_unit_test(a_fifth_node_takes_a_fifth),
		cmocka_unit_test(a_drained_node_holds_nothing_and_may_stop),
	};
	const struct CMUnitTest later_tests[] = {
		cmocka_unit_test(a_wide_table_loads_in_little_memory),
		cmocka_unit_test(rows_that_miss_their_home_count_once_and_then_go_there),
		cmocka_unit_test(skew_is_mended_unasked_and_a_hot_key_is_named),
		cmocka_unit_test(a_new_table_of_an_old_name_is_given_the_whole_delay),
	};

	make_tables();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	failures += run_cases(query_cases, answers_are_those_of_a_round_robin_table);
	failures += run_cases(refusal_cases, bad_requests_are_refused);
	failures += cmocka_run_group_tests(later_tests, NULL, NULL);
	cluster_close(target);
	return failures;
}
