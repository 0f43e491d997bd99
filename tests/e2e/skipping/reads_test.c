/* What a selective query reads, as users see it in weir.queries and EXPLAIN ANALYZE. */
#include <stdlib.h>

#include "tests/e2e/members.h"
#include "tests/support/test.h"

#define BLOCK_COUNT 12

/* Row n is in block n / 16384, since the rows have few long values. */
static const char make_flows[] =
	"CREATE TABLE flows WITH (order_by = 'n', bloom = 'scattered, token') AS"
	" WITH digits (d) AS (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11),"
	"  (12), (13), (14), (15)),"
	" numbers AS (SELECT (((a.d * 16 + b.d) * 16 + c.d) * 16 + e.d) * 3 + f.d AS n"
	"  FROM digits a, digits b, digits c, digits e, digits f WHERE f.d < 3)"
	" SELECT n, timestamp '2026-01-01' + n * interval '1 s' AS ts,"
	"  CASE n WHEN 5 THEN 'NaN' ELSE n::float8 - 100000 END AS ratio,"
	"  CASE n % 4 WHEN 1 THEN n + 0.5 ELSE n END AS amount,"
	"  (n - 100) * interval '1 s' AS span, 'host' || 100000 + n AS name,"
	"  CASE n % 2 WHEN 0 THEN inet '10.0.0.0' ELSE inet '2001:db8::' END + n AS address,"
	"  CASE n % 2 WHEN 0 THEN inet '0.0.0.0' ELSE inet '2001:db8::' END"
	"   + n * 2654435761 % 4294967296 AS scattered,"
	"  't' || n * 2654435761 % 4294967296 AS token,"
	"  CASE WHEN n = 70000 THEN 47 WHEN n % 2 = 0 THEN 6 ELSE 132 END AS proto,"
	"  CASE WHEN n = 90000 THEN 'half open' WHEN n % 2 = 0 THEN 'open' ELSE 'reset' END"
	"   AS state, nullif(n, 150000) AS gapped"
	" FROM numbers;"
	"CREATE TABLE watched (ip inet, net cidr);"
	"INSERT INTO watched SELECT scattered, address FROM flows WHERE n IN (2, 100001)";

static const struct read_case {
	const char *clauses;
	int rows;
	int blocks_read;
} read_cases[] = {
	{"WHERE n = 16384", 1, 1},
	{"WHERE n < 16384", 16384, 1},
	{"WHERE NOT (n > 10 AND n < 196600)", 19, 2},
	{"WHERE n < 0", 0, 0},
	{"WHERE n IN (1, 40000, NULL)", 2, 2},
	{"WHERE n = ANY ('{1, 40000}')", 2, 2},
	{"WHERE n = (SELECT count(*) FROM watched)", 1, 1},
	{"WHERE ts >= timestamptz '2026-01-03 06:00Z'", 2208, 1},
	{"WHERE date_trunc('hour', ts) = '2026-01-01 01:00'", 3600, 1},
	{"WHERE ratio BETWEEN -1 AND 1", 3, 2},
	{"WHERE ratio = 'NaN'", 1, 1},
	{"WHERE amount = 40001.50", 1, 1},
	{"WHERE span < '-1 minute'", 40, 1},
	{"WHERE name = 'host150000'", 1, 1},
	{"WHERE name LIKE 'host1500%'", 100, 1},
	{"WHERE address = '2001:db8::1:1'", 1, 1},
	{"WHERE address <<= '10.1.0.0/24'", 128, 1},
	{"WHERE address <<= (SELECT cidr '2001:db8::2:0/120')", 128, 1},
	{"WHERE gapped IS NULL", 1, 1},
	{"WHERE proto = 47", 1, 1},
	{"WHERE proto NOT IN (6, 132)", 1, 1},
	{"WHERE proto BETWEEN 7 AND 100", 1, 1},
	{"WHERE state = 'half open'", 1, 1},
	{"WHERE scattered = '60.110.243.98'", 1, 1},
	{"WHERE scattered = '2001:db8::9e37:79b1'", 1, 1},
	{"WHERE token = 't2654435761'", 1, 1},
	{"WHERE scattered IN (SELECT ip FROM watched)", 2, 2},
	{"WHERE scattered IN (SELECT ip FROM watched WHERE ip IS NULL)", 0, 0},
	{"JOIN watched ON scattered = ip", 2, 2},
	{"JOIN watched ON address <<= net", 2, 2},
	{"LEFT JOIN watched ON scattered = ip", 196608, BLOCK_COUNT},
	{"WHERE scattered NOT IN (SELECT ip FROM watched)", 196606, BLOCK_COUNT},
};

static struct target *embedded;
static struct target *cluster;

static int64_t last_figure(const char *text, const char *name)
{
	const char *found = g_strrstr(text, name);

	assert_non_null(found);
	return strtoll(found + strlen(name), NULL, 10);
}

static void only_the_blocks_that_matter_are_read(void **state)
{
	const struct read_case *test = *state;
	g_autofree char *sql = g_strdup_printf(
		"SELECT count(n) FROM flows %s; EXPLAIN ANALYZE SELECT count(n) FROM flows %s",
		test->clauses, test->clauses);

	for (size_t i = 0; i < 2; i++) {
		g_autofree char *text = target_rows(i ? cluster : embedded, sql);

		assert_int_equal(strtol(text, NULL, 10), test->rows);
		assert_int_equal(last_figure(text, "blocks_read="), test->blocks_read);
		assert_int_equal(last_figure(text, "blocks_skipped="),
				 BLOCK_COUNT - test->blocks_read);
		assert_int_equal(last_figure(text, "segments_skipped="), test->blocks_read == 0);
	}
}

/* Runs a query so many times, and gives an expression over the last run's row of weir.queries. */
static int64_t figure_after(const struct target *target, const char *query, unsigned runs,
			    const char *figure)
{
	g_autoptr(GString) script = g_string_new("");

	while (runs-- > 0)
		g_string_append_printf(script, "%s;\n", query);
	g_string_append_printf(script,
			       "SELECT 'figure=' || %s FROM weir.queries WHERE state = 'done'"
			       " AND rows_scanned > 0 ORDER BY id DESC LIMIT 1",
			       figure);

	g_autofree char *text = target_rows(target, script->str);

	return last_figure(text, "figure=");
}

static void other_columns_are_read_only_where_rows_are_left(void **state)
{
	const char *few = "SELECT max(token) FROM flows WHERE n % 1000003 = gapped / 2";
	const char *all = "SELECT max(token) FROM flows WHERE n % 1000003 >= gapped / 2";

	(void)state;
	assert_true(figure_after(embedded, few, 1, "disk_bytes") * 4 <
		    figure_after(embedded, all, 1, "disk_bytes"));
}

static void blocks_that_are_read_again_come_from_memory(void **state)
{
	const char *query = "SELECT sum(amount) FROM flows WHERE n > 150000";

	(void)state;
	assert_int_equal(figure_after(embedded, query, 1, "cache_bytes"), 0);
	assert_true(figure_after(embedded, query, 3, "cache_bytes") > 10000);
	assert_true(figure_after(cluster, query, 3, "cache_bytes") > 10000);
}

/* The rows take several times the memory limit. */
static void a_zorder_serves_both_columns_and_is_sorted_within_the_limit(void **state)
{
	struct target *target = target_open_embedded();

	(void)state;
	load_events(target, 2000000);

	struct outcome outcome = weir_run(
		NULL, "sql", target->argument, "--memory-limit=64M", "-c",
		"CREATE TABLE z WITH (zorder_by = 'src_ip, src_port') AS SELECT * FROM event_base");

#ifndef __SANITIZE_ADDRESS__
	assert_in_range(outcome.peak_memory_bytes, 1, 64 * MIB);
#endif
	assert_ends(outcome, 0, "SELECT 2000000");
	assert_in_range(figure_after(target, "SELECT count(*) FROM z WHERE src_ip <<= '80.0.0.0/7'",
				     1, "100 * blocks_read / (blocks_read + blocks_skipped)"),
			1, 20);
	assert_in_range(
		figure_after(target,
			     "SELECT count(*) FROM z WHERE src_port BETWEEN 20000 AND 20645", 1,
			     "100 * blocks_read / (blocks_read + blocks_skipped)"),
		1, 20);
	assert_rows(target,
		    "SELECT (SELECT sum(bytes * src_port) FROM z) ="
		    " (SELECT sum(bytes * src_port) FROM event_base)",
		    "t\n");
	target_close(target);
}

static const struct option_case {
	const char *options;
	const char *refusal;
} option_cases[] = {
	{"order_by = 'c'", "order_by takes a list of columns, and column \"c\" does not exist"},
	{"bloom = 'a,'", "column \"\" does not exist"},
	{"bloom = ''", "bloom needs at least one column"},
	{"zorder_by = 'a, \"a\"'", "zorder_by names column \"a\" twice"},
	{"zorder_by = 'a,a,a,a,a,a,a,a,a'", "at most 8 columns"},
	{"order_by = 'a', zorder_by = 'a, b'", "but not both"},
};

static void a_bad_option_is_refused(void **state)
{
	const struct option_case *test = *state;
	g_autofree char *sql =
		g_strdup_printf("CREATE TABLE t (a int, b int) WITH (%s)", test->options);

	assert_refused(embedded, sql, test->refusal);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_columns_are_read_only_where_rows_are_left),
		cmocka_unit_test(blocks_that_are_read_again_come_from_memory),
		cmocka_unit_test(a_zorder_serves_both_columns_and_is_sorted_within_the_limit),
	};

	embedded = target_open_embedded();
	cluster = target_open_cluster(1, NULL);
	g_free(target_rows(embedded, make_flows));
	g_free(target_rows(cluster, make_flows));
	return run_cases(read_cases, only_the_blocks_that_matter_are_read) +
	       run_cases(option_cases, a_bad_option_is_refused) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
