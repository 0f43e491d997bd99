/* Mistakes that other engines have shipped, each tried embedded and on a four-node cluster. */
#include "tests/e2e/members.h"

#define NODES 4

static struct target *embedded;
static struct target *cluster;

/* On a cluster, each INSERT goes to the next node. */
#define ON_EVERY_NODE(statement) statement statement statement statement

static const struct fault {
	const char *name;
	const char *setup;
	const char *query;
	const char *rows;
} faults[] = {
	{"a top-N winner leads on no single node",
	 "CREATE TABLE t (g text, v int);"
	 "INSERT INTO t VALUES ('a', 1), ('a', 2), ('a', 3), ('winner', 1);"
	 "INSERT INTO t VALUES ('b', 1), ('b', 2), ('b', 3), ('winner', 2);"
	 "INSERT INTO t VALUES ('c', 1), ('c', 2), ('c', 3), ('winner', 3);"
	 "INSERT INTO t VALUES ('d', 1), ('d', 2), ('d', 3), ('winner', 4);",
	 "SELECT g, count(DISTINCT v) AS n FROM t GROUP BY g ORDER BY n DESC LIMIT 1",
	 "winner,4\n"},
	{"a group that matches no filter appears with zeros",
	 "CREATE TABLE t (g int, k int, v int);" ON_EVERY_NODE(
		 "INSERT INTO t VALUES (1, 1, 5), (1, 2, 5), (1, 2, 6), (2, 1, 7), (3, 9, 8);"),
	 "SELECT g, count(DISTINCT v) FILTER (WHERE k = 1), count(DISTINCT v) FILTER (WHERE k = 2)"
	 " FROM t GROUP BY g ORDER BY g",
	 "1,1,2\n2,1,0\n3,0,0\n"},
	{"strings whose usual hashes collide count apart",
	 "CREATE TABLE t (s text);" ON_EVERY_NODE(
		 /* Pairs for Java's hash, djb2, CRC-32 and FNV-1a, and one for sums of words. */
		 "INSERT INTO t VALUES ('Aa'), ('BB'), ('hetairas'), ('mentioner'), ('plumless'),"
		 " ('buckeroo'), ('costarring'), ('liquid'), ('aaaaaaaabbbbbbbb'),"
		 " ('bbbbbbbbaaaaaaaa');"),
	 "SELECT count(DISTINCT s) FROM t", "10\n"},
	{"IPv6 addresses with swapped halves count apart",
	 "CREATE TABLE t (ip inet);" ON_EVERY_NODE(
		 "INSERT INTO t VALUES ('1:2:3:4:5:6:7:8'), ('5:6:7:8:1:2:3:4'), ('::1'),"
		 " ('0:0:0:1::'), ('0.0.0.1'), ('1:1:1:1:1:1:1:1'), ('2:2:2:2:2:2:2:2');"),
	 "SELECT count(DISTINCT ip) FROM t", "7\n"},
	{"a late row corrects its window, or is counted where users see it",
	 "CREATE TABLE t (ts timestamp, k int);"
	 "CREATE MATERIALIZED VIEW v WITH (lateness = '5 minutes') AS"
	 " SELECT tumble(ts, '1 minute') w, count(DISTINCT k) n FROM t GROUP BY 1;"
	 "INSERT INTO t VALUES ('2024-01-01 00:00', 1), ('2024-01-01 00:05:59', 1);"
	 "INSERT INTO t VALUES ('2024-01-01 00:00', 2), ('2024-01-01 00:06', 1);"
	 "INSERT INTO t VALUES ('2024-01-01 00:00', 3), ('2024-01-01 00:01', 3);",
	 "SELECT extract(minute FROM w), n, late_rows FROM v, weir.standing ORDER BY w",
	 "0,2,1\n1,1,1\n5,1,1\n6,1,1\n"},
	{"every spelling of an address counts once",
	 "CREATE TABLE t (ip inet);"
	 "INSERT INTO t VALUES ('2001:db8::1'), ('1.2.3.4');"
	 "INSERT INTO t VALUES ('2001:0DB8:0:0:0:0:0:0001'), ('1.2.3.4/32');"
	 "INSERT INTO t VALUES ('2001:db8::0.0.0.1/128'), ('::ffff:1.2.3.4');"
	 "INSERT INTO t VALUES ('::FFFF:102:304');",
	 "SELECT ip, count(*) FROM t GROUP BY ip ORDER BY ip",
	 "1.2.3.4,2\n::ffff:1.2.3.4,2\n2001:db8::1,3\n"},
	{"every spelling of a number counts once",
	 "CREATE TABLE t (f float8, n numeric);"
	 "INSERT INTO t VALUES ('0', 1), ('NaN', 10);"
	 "INSERT INTO t VALUES ('-0', 1.00), ('-NaN', 10.0);",
	 "SELECT count(DISTINCT f), count(DISTINCT n) FROM t", "2,2\n"},
	{"skipping segments loses no IPv6 row",
	 "CREATE TABLE t (ip inet);"
	 "INSERT INTO t VALUES ('10.0.0.1'), ('10.0.0.2');"
	 "INSERT INTO t VALUES ('10.0.0.3'), ('2001:db8::1'), ('10.0.0.0/8');"
	 "INSERT INTO t VALUES ('2001:db8::1'), (NULL);",
	 "SELECT (SELECT count(*) FROM t WHERE ip = '2001:db8::1'),"
	 " (SELECT count(*) FROM t WHERE ip > '200.0.0.0'),"
	 " (SELECT count(*) FROM t WHERE ip < '10.0.0.1'),"
	 " (SELECT count(*) FROM t WHERE ip IS NULL)",
	 "2,2,1,1\n"},
	{"distinct counts under ROLLUP do not add up",
	 "CREATE TABLE t (a int, b int, v int);" ON_EVERY_NODE(
		 "INSERT INTO t VALUES (1, 1, 7), (1, 2, 7), (1, NULL, 8), (NULL, 1, 7);"),
	 "SELECT a, b, grouping(a, b), count(DISTINCT v) FROM t GROUP BY ROLLUP (a, b)"
	 " ORDER BY 3, 1, 2",
	 "1,1,0,1\n1,2,0,1\n1,,0,1\n,1,0,1\n1,,1,2\n,,1,1\n,,3,2\n"},
};

static void prepare(const struct target *target, const char *setup)
{
	g_autofree char *script = g_strconcat("DROP TABLE IF EXISTS t CASCADE;", setup, NULL);

	assert_rows(target, script, "");
}

static void test_fault(void **state)
{
	const struct fault *fault = *state;

	prepare(embedded, fault->setup);
	assert_rows(embedded, fault->query, fault->rows);
	prepare(cluster, fault->setup);
	assert_rows(cluster, fault->query, fault->rows);
}

static const struct placement {
	const char *name;
	const char *options;
} placements[] = {
	{"round-robin", ""},
	{"by the group", "WITH (distribute_by = g)"},
	{"by the address", "WITH (distribute_by = ip)"},
	{"by another column", "WITH (distribute_by = n)"},
};

/* Each of 16 loads has both addresses in each of 64 groups. */
static void an_address_on_every_node_and_segment_counts_once(void **state)
{
	const struct placement *placement = *state;
	const struct target *targets[] = {embedded, cluster};
	g_autoptr(GString) setup = g_string_new(NULL);

	g_string_printf(setup, "CREATE TABLE t (g int, ip inet, n int) %s", placement->options);
	for (unsigned n = 0; n < 16 * 128; n++)
		g_string_append_printf(setup, "%s (%u, '%s', %u)",
				       n % 128 ? "," : "; INSERT INTO t VALUES", n % 64,
				       n & 64 ? "10.0.0.1" : "::1", n);
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		prepare(targets[i], setup->str);
		assert_rows(
			targets[i],
			"SELECT count(DISTINCT ip), count(*),"
			" (SELECT count(*) FROM (SELECT DISTINCT ip FROM t) d),"
			" (SELECT sum(n) FROM (SELECT count(DISTINCT ip) n FROM t GROUP BY g) s)"
			" FROM t",
			"2,2048,2,128\n");
	}
	assert_int_equal(
		target_number(cluster, "SELECT count(*) FROM weir.nodes WHERE row_count > 0"),
		strstr(placement->options, "ip") ? 2 : NODES);
}

static void rare_values_come_last_from_the_slowest_node(void **state)
{
	(void)state;
	prepare(cluster, "CREATE TABLE t (v int);"
			 "INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (1), (2);"
			 "INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (1), (0), (3);");
	assert_rows(cluster, "SELECT row_count FROM weir.nodes ORDER BY 1", "2\n2\n2\n3\n");

	g_autofree char *slowest =
		g_strchomp(target_rows(cluster, "SELECT name FROM weir.nodes WHERE row_count = 3"));

	member_signal(cluster, slowest, SIGSTOP);

	struct process query = start_sql(
		cluster, "SELECT count(*), min(v) FROM (SELECT DISTINCT v FROM t LIMIT 4) d");

	await_rows(cluster, "SELECT rows_scanned FROM weir.queries WHERE query LIKE '%LIMIT 4) d'",
		   "6\n");
	member_signal(cluster, slowest, SIGCONT);

	struct outcome outcome = process_wait(&query);

	assert_status(&outcome, 0);
	assert_string_equal(outcome.output, "count,min\n4,0\n");
	outcome_free(&outcome);
}

/* Makes t (n bigint) with 0 to count - 1. */
static void prepare_numbers(const struct target *target, unsigned count)
{
	g_autoptr(GString) script = g_string_new("CREATE TABLE t (n bigint); COPY t FROM STDIN;\n");

	for (unsigned n = 0; n < count; n++)
		g_string_append_printf(script, "%u\n", n);
	prepare(target, script->str);
}

/* A wide group leaves a value 24 bits of hash, in which some fifty pairs of each kind collide. */
static void values_whose_hashes_in_weir_collide_count_apart(void **state)
{
	const struct target *targets[] = {embedded, cluster};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		prepare_numbers(targets[i], 40002);
		assert_rows(targets[i],
			    "SELECT count(DISTINCT md5(n::text)), count(DISTINCT inet '2001:db8::' "
			    "+ n) FROM t"
			    " GROUP BY CASE WHEN n > 1 THEN 1000000000000000 ELSE n END ORDER BY 1",
			    "1,1\n1,1\n40000,40000\n");
	}
}

static void every_spelling_of_an_address_in_a_file_counts_once(void **state)
{
	(void)state;
	prepare(embedded, "");
	assert_ends(weir_run("ts,te,sa,da\n"
			     "1767225600,,1.2.3.4,2001:db8::1\n"
			     "1767225600,,   1.2.3.4,2001:0DB8:0:0:0:0:0:0001\n"
			     "1767225600,,1.2.3.4/32,\"2001:db8::0.0.0.1\"\n",
			     "load", embedded->argument, "t", "-"),
		    0, "");
	assert_rows(embedded, "SELECT src_ip, dst_ip, count(*) FROM t GROUP BY 1, 2",
		    "1.2.3.4,2001:db8::1,3\n");
}

static int64_t cost_of(const char *aggregates, const char *measure)
{
	g_autofree char *query = g_strdup_printf("SELECT %s FROM t GROUP BY n %% 8", aggregates);
	g_autofree char *lookup = g_strdup_printf(
		"SELECT max(%s) FROM weir.queries WHERE query = '%s'", measure, query);

	g_free(target_rows(cluster, query));
	return target_number(cluster, lookup);
}

static void two_distincts_cost_no_more_together_than_apart(void **state)
{
	static const char *const measures[] = {"tuples_merged", "rows_scanned"};

	(void)state;
	prepare_numbers(cluster, 100000);
	for (size_t i = 0; i < COUNT_OF(measures); i++)
		assert_in_range(
			cost_of("count(DISTINCT n % 1009), count(DISTINCT n % 997)", measures[i]),
			1,
			cost_of("count(DISTINCT n % 1009)", measures[i]) +
				cost_of("count(DISTINCT n % 997)", measures[i]));
}

static void assert_rows_within_64m(const char *sql, const char *expected)
{
#ifdef __SANITIZE_ADDRESS__
	print_message("skipping: the sanitizer's own memory would count\n");
	skip();
#endif
	struct outcome outcome = weir_run(NULL, "sql", embedded->argument, "--memory-limit=64M",
					  "--format=csv", "-c", sql);

	assert_status(&outcome, 0);
	assert_string_equal(outcome.output, expected);
	assert_in_range(outcome.peak_memory_bytes, 1, 64 * MIB);
	outcome_free(&outcome);
}

/* 9,216 squared bigints take 648 MiB. A product spreads them widely, so that they pack badly. */
static void one_group_of_ten_times_the_memory_limit_is_exact(void **state)
{
	(void)state;
	prepare_numbers(embedded, 9216);
	assert_rows_within_64m(
		"SELECT count(DISTINCT (a.n * 9216 + b.n) * 100000000003) FROM t a, t b;"
		"SELECT max(spill_bytes) > 64000000 AS spilled FROM weir.queries",
		"count\n84934656\nspilled\nt\n");
}

static void a_long_value_that_a_join_repeats_is_sorted_within_the_limit(void **state)
{
	(void)state;
	prepare_numbers(embedded, 1024);
	assert_rows_within_64m("CREATE TABLE note AS SELECT repeat('x', 100000) AS x;"
			       "SELECT length(x) FROM (SELECT x, n FROM t, note"
			       " ORDER BY n DESC OFFSET 1023) AS last",
			       "length\n100000\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rare_values_come_last_from_the_slowest_node),
		cmocka_unit_test(values_whose_hashes_in_weir_collide_count_apart),
		cmocka_unit_test(every_spelling_of_an_address_in_a_file_counts_once),
		cmocka_unit_test(two_distincts_cost_no_more_together_than_apart),
		cmocka_unit_test(one_group_of_ten_times_the_memory_limit_is_exact),
		cmocka_unit_test(a_long_value_that_a_join_repeats_is_sorted_within_the_limit),
	};

	embedded = target_open_embedded();
	cluster = target_open_cluster(NODES, NULL);
	return run_cases(faults, test_fault) +
	       run_cases(placements, an_address_on_every_node_and_segment_counts_once) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
