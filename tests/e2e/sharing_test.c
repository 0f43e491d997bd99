/* Views that share their work, through the weir program: that they merge, that they still give
 * their own answers, and that what they share is really done once. */
#include <glib.h>

#include "tests/e2e/harness.h"

#define ROWS 300000
#define VIEWS_MAX 8

static struct target *targets[2];

/* Each statement runs in a process of its own, so the plan is stored and restored between them. */
static void the_papers_example_is_one_plan(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		const struct target *target = targets[i];

		assert_rows(target,
			    "CREATE TABLE cars (ts timestamptz, colour text, speed smallint)", "");
		assert_rows(target,
			    "CREATE MATERIALIZED VIEW one AS "
			    "SELECT tumble(ts, interval '5 minutes') AS w, colour, max(mph) "
			    "FROM (SELECT ts, colour, speed * 5 / 8 AS mph FROM cars) c "
			    "WHERE mph > 100 AND colour = 'red' GROUP BY 1, 2",
			    "");
		assert_rows(
			target,
			"CREATE MATERIALIZED VIEW other AS SELECT * FROM ("
			"SELECT hop(ts, interval '5 minutes', interval '5 minutes') AS w, colour, "
			"max(speed * 5 / 8) FROM cars WHERE speed >= 162 GROUP BY 1, 2) c "
			"WHERE colour = 'red'",
			"");
		assert_rows(target,
			    "SELECT count(*), count(DISTINCT shared_plan) FROM weir.standing",
			    "2,1\n");
		g_autofree char *text = target_rows(target, "EXPLAIN SELECT * FROM other");

		assert_non_null(strstr(text, "Fully merged with: one"));
		assert_rows(target,
			    "DROP MATERIALIZED VIEW one; INSERT INTO cars VALUES "
			    "('2024-01-01 00:01', 'red', 161), ('2024-01-01 00:06', 'red', 162), "
			    "('2024-01-01 00:07', 'blue', 250), ('2024-01-01 00:08', NULL, 250)",
			    "");
		assert_rows(target, "TABLE other", "2024-01-01 00:05:00+00,red,101\n");
		assert_rows(target, "DROP TABLE cars CASCADE", "");
	}
}

#define BY(window, rest) "SELECT tumble(ts, '" window "') w, " rest
#define WHERE(filter, key)                                                                         \
	BY("1 minute", key " k, count(DISTINCT n) FROM t WHERE " filter " GROUP BY 1, 2")

/* Without sharing, each view would read every new row once at least. */
static const struct sharing_case {
	const char *name;
	const char *claim; /* in the last view's EXPLAIN */
	const char *views[VIEWS_MAX];
} cases[] = {
	{"views that differ in HAVING keep one state",
	 "Shares this state with",
	 {BY("1 minute", "a, b, min(n), count(DISTINCT n) FROM t GROUP BY 1, 2, 3"),
	  BY("1 minute", "b, a, count(DISTINCT n) FROM t GROUP BY 1, 2, 3 HAVING min(n) < 3"),
	  BY("1 minute", "b, a, min(n) FROM t GROUP BY 3, 2, 1 HAVING min(n) < 4"),
	  BY("1 minute", "a, min(n) FROM t GROUP BY b, a, w HAVING count(DISTINCT n) > 9"),
	  BY("1 minute", "a + b k FROM t GROUP BY a, b, w HAVING count(DISTINCT n) >= 9"),
	  BY("1 minute", "b FROM t GROUP BY a, b, w HAVING min(n) = 0")}},
	{"views with one filter run it once",
	 "Shares these rows with",
	 {WHERE("x < 20", "a"), WHERE("x <= 19", "b"), WHERE("20 > x", "a + b"),
	  WHERE("x * 2 < 40", "a - b"), WHERE("NOT x >= 20", "a * b"), WHERE("x + 1 < 21", "x")}},
	{"narrower filters read a wider one's rows",
	 "Reads the rows of feed",
	 {WHERE("x < 20 AND a = 1", "b"), WHERE("x < 20", "a"), WHERE("x < 10", "a"),
	  WHERE("x IN (3, 15)", "a"), WHERE("x * 3 < 10", "a"), WHERE("x < 20 AND b > a", "a")}},
	{"coarser windows read a finer one's sets",
	 "Reads the sets of state",
	 {BY("10 minutes", "a, b, count(DISTINCT n) FROM t GROUP BY 1, 2, 3"),
	  BY("1 minute", "a, b, sum(x), count(DISTINCT n), max(x) FROM t GROUP BY 1, 2, 3"),
	  BY("2 minutes", "b, a, max(x), count(DISTINCT n) FROM t GROUP BY 1, 2, 3"),
	  BY("3 minutes", "b, a, count(DISTINCT n), sum(x) FROM t GROUP BY 1, 2, 3"),
	  BY("1 hour", "a, b, max(x) FROM t GROUP BY 1, 3, 2"),
	  "SELECT hop(ts, '7 minutes', '2 minutes') w, b, a, count(DISTINCT n) FROM t "
	  "GROUP BY 1, 2, 3"}},
	{"sets of tuples are read only with their members in order",
	 "Reads the sets of state",
	 {BY("1 minute", "count(DISTINCT (a, b, n)) FROM t GROUP BY 1"),
	  BY("1 hour", "count(DISTINCT (b, a, n)) FROM t GROUP BY 1"),
	  BY("2 minutes", "count(DISTINCT (a, b, n)) FROM t GROUP BY 1")}},
};

static void test_sharing(void **state)
{
	const struct sharing_case *row = *state;
	const struct target *target = targets[0];
	g_autoptr(GString) sql = g_string_new(
		"DROP TABLE IF EXISTS t CASCADE;"
		"CREATE TABLE t (ts timestamptz, a smallint, b smallint, x smallint, n int);");
	size_t count = 0;

	for (; row->views[count]; count++)
		g_string_append_printf(sql, "CREATE MATERIALIZED VIEW v%zu AS %s;", count,
				       row->views[count]);
	g_string_append_printf(sql, "EXPLAIN SELECT * FROM v%zu", count - 1);
	g_autofree char *text = target_rows(target, sql->str);

	assert_non_null(strstr(text, row->claim));
	assert_in_range(
		target_number(
			target,
			"INSERT INTO t SELECT timestamptz '2024-01-01' + i % 1801 * interval "
			"'1 second', i % 3, i % 7 / 4, i % 997, i % 11 FROM numbers;"
			"SELECT sum(rows_scanned) FROM weir.queries WHERE query LIKE 'upkeep%'"),
		ROWS, 4 * ROWS);
	/* A load this small takes no short cut, and its sets must fit those that did. */
	assert_rows(target, "INSERT INTO t VALUES ('2024-01-01 00:30', 2, 0, 1, 5)", "");
	for (size_t i = 0; i < count; i++) {
		g_string_printf(
			sql,
			"SELECT count(*), (SELECT count(*) > 0 FROM v%zu) FROM ((TABLE v%zu "
			"EXCEPT ALL (%s)) UNION ALL ((%s) EXCEPT ALL TABLE v%zu)) differing",
			i, i, row->views[i], row->views[i], i);
		assert_rows(target, sql->str, "0,t\n");
	}
}

static void load_numbers(const struct target *target)
{
	g_autoptr(GString) csv = g_string_new("i\n");

	for (int i = 0; i < ROWS; i++)
		g_string_append_printf(csv, "%d\n", i);
	struct outcome loaded = weir_run(csv->str, "load", target->argument, "numbers", "-");

	assert_status(&loaded, 0);
	outcome_free(&loaded);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_papers_example_is_one_plan)};

	targets[0] = target_open_embedded();
	targets[1] = target_open_cluster(1, NULL);
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	target_close(targets[1]);
	load_numbers(targets[0]);
	failures += run_cases(cases, test_sharing);
	target_close(targets[0]);
	return failures;
}
