/* Pairs of views, and how much they must share: no more, and no less, whichever comes first. */
#include <glib.h>

#include "control/sharing/graph.h"
#include "tests/control/sharing/fixture.h"

enum sharing {
	NOTHING,
	ROWS,  /* the second's feed reads the first's */
	FEED,  /* and no more */
	SETS,  /* the second's state reads the first's */
	STATE, /* but not the plan */
	PLAN,
	PROVED, /* the plan, by the solver */
};

struct pair_case {
	const char *name;
	const char *first;
	const char *second;
	enum sharing sharing;
	bool is_one_way; /* the second must be added last */
};

#define MINUTE "tumble(ts, interval '1 minute')"
#define WHERE(filter) "SELECT " MINUTE ", count(*) FROM t WHERE " filter " GROUP BY 1"
#define BY(key) "SELECT " MINUTE ", " key ", count(*) FROM t GROUP BY 1, 2"
#define OF(aggregates) "SELECT " MINUTE ", " aggregates " FROM t GROUP BY 1"
#define IN(window) "SELECT " window ", s, count(DISTINCT ip) FROM t GROUP BY 1, 2"
#define HAVING(test) "SELECT " MINUTE ", s, count(*) FROM t GROUP BY 1, 2 HAVING " test
#define UNION(one, other)                                                                          \
	"SELECT " MINUTE ", count(DISTINCT x) FROM (SELECT ts, " one                               \
	" UNION ALL SELECT ts, " other ") e (ts, x) GROUP BY 1"
#define JOIN(tables, test)                                                                         \
	"SELECT tumble(t.ts, interval '1 minute'), count(DISTINCT u.s) FROM " tables               \
	" ON tumble(t.ts, interval '1 minute') = tumble(u.ts, interval '1 minute') AND " test      \
	" GROUP BY 1"
#define FILTERS(name, first, second, sharing)                                                      \
	{                                                                                          \
		name, WHERE(first), WHERE(second), sharing                                         \
	}

static const struct pair_case pairs[] = {
	{"the paper's example",
	 "SELECT tumble(ts, interval '5 minutes') AS w, colour, max(mph) "
	 "FROM (SELECT ts, colour, speed * 5 / 8 AS mph FROM cars) c "
	 "WHERE mph > 100 AND colour = 'red' GROUP BY 1, 2",
	 "SELECT * FROM (SELECT hop(ts, interval '5 minutes', interval '5 minutes') AS w, colour, "
	 "max(speed * 5 / 8) FROM cars WHERE speed >= 162 GROUP BY 1, 2) c WHERE colour = 'red'",
	 PROVED},

	FILTERS("order and direction", "b > 5 AND s = 'x'", "'x' = s AND 6 <= b", PLAN),
	FILTERS("lists and ranges", "b IN (3, 1, 2)", "b BETWEEN 1 AND 3", PLAN),
	FILTERS("De Morgan", "NOT (b < 5 OR ok)", "b >= 5 AND NOT ok", PLAN),
	FILTERS("a numeric constant", "c > 1e6", "c >= 1000001", PLAN),
	FILTERS("halves of a network", "ip <<= '10.0.0.0/9' OR ip <<= '10.128.0.0/9'",
		"ip << '10.0.0.0/8'", PLAN),
	FILTERS("a family", "family(ip) = 6", "'::/0' >>= ip", PLAN),
	FILTERS("widths that cannot overflow", "a * 10 > b", "b < 10 * a::bigint", PLAN),
	FILTERS("NULL spelled out", "b IS DISTINCT FROM 5", "b <> 5 OR b IS NULL", PLAN),
	FILTERS("distribution", "ok AND (b = 1 OR s = 'x')", "ok AND b = 1 OR s = 'x' AND ok",
		PROVED),
	FILTERS("division truncates", "b / 4 = 0", "b BETWEEN -3 AND 3", PROVED),
	FILTERS("a remainder's sign", "b % 2 = -1", "b < 0 AND b & 1 = 1", PROVED),
	FILTERS("a flag", "a & 2 <> 0", "a & 2 = 2", PROVED),
	FILTERS("one value by division", "a * 5 / 8 = 1000", "a IN (1600, 1601)", PROVED),
	FILTERS("the same overflow", "c * 2 > 10", "c + c >= 12", PROVED),
	FILTERS("CASE", "CASE WHEN ok THEN ip <<= '::/1' END", "ok AND ip <<= '::/1'", PROVED),
	FILTERS("COALESCE", "coalesce(s, 'x') = 'x'", "s = 'x' OR s IS NULL", PROVED),
	FILTERS("GREATEST", "greatest(a, b) > 5", "a > 5 OR b > 5", PROVED),
	FILTERS("around an unknown function", "lower(s) = 'x' AND (ok OR b = 1)",
		"lower(s) = 'x' AND ok OR b = 1 AND 'x' = lower(s)", PROVED),

	FILTERS("> is not >=", "b >= 5", "b > 5", ROWS),
	FILTERS("nor for numerics", "n >= 6", "n > 6", ROWS),
	FILTERS("floats have no next value", "f > 5", "f >= 6", ROWS),
	FILTERS("NULL fails both halves", "true", "b = 5 OR b <> 5", NOTHING),
	FILTERS("NOT keeps NULL out", "(b = 5) IS NOT TRUE", "NOT b = 5", ROWS),
	FILTERS("NULL in a list", "b NOT IN (1, 2)", "b NOT IN (1, 2, NULL)", NOTHING),
	FILTERS("overflow", "b > c", "b * 10 > c * 10", NOTHING),
	FILTERS("overflow at one end", "b > 4", "b + 1 > 5", NOTHING),
	FILTERS("overflow of another type", "b::bigint * 2 > 4", "b * 2 > 4", NOTHING),
	FILTERS("a guard must come first", "b <> 0 AND 10 / b > 1", "10 / b > 1 AND b <> 0",
		NOTHING),
	FILTERS("division does not floor", "b / 4 = 0", "b BETWEEN 0 AND 3", ROWS),
	FILTERS("a network holds itself", "ip <<= '10.0.0.0/8'", "ip << '10.0.0.0/8'", ROWS),
	FILTERS("IPv4 is not all", "ip IS NOT NULL", "ip <<= '0.0.0.0/0'", ROWS),
	FILTERS("a mapped address", "ip = '1.2.3.4'", "ip = '::ffff:1.2.3.4'", NOTHING),
	FILTERS("floats are not rearranged", "f + 1 + 2 > 5", "f + 3 > 5", NOTHING),
	FILTERS("equal is not identical", "f = 0", "f = 0 AND f::text = '0'", NOTHING),

	FILTERS("one more conjunct", "a = 6", "a = 6 AND s LIKE 'x%'", ROWS),
	FILTERS("one arm of an OR", "a = 6 OR ok", "ok AND b > 0", ROWS),
	FILTERS("contained by a proof", "a * 5 / 8 > 100", "a > 200", ROWS),
	FILTERS("rows that may fail are not read", "c * 8 > 0", "c * 8 > 100", NOTHING),

	{"commuted keys", BY("a + b::bigint"), BY("b::bigint + a"), PLAN},
	{"proved keys", BY("a * 2"), BY("a::int + a"), PROVED},
	{"keys that differ in NULL", BY("a * 0"), BY("0"), FEED},
	{"keys that differ in type", BY("a"), BY("a::int"), FEED},
	{"proved aggregates", OF("count(DISTINCT ip) FILTER (WHERE a * 2 > 10)"),
	 OF("count(DISTINCT ip) FILTER (WHERE a > 5)"), PROVED},
	{"aggregates in any order", OF("min(b), count(DISTINCT (a, s))"),
	 OF("count(DISTINCT (s, a)), min(DISTINCT b)"), PLAN},
	{"fewer aggregates", OF("sum(b), count(DISTINCT ip)"), OF("count(DISTINCT ip)"), STATE,
	 true},
	{"another's aggregate may fail", OF("sum(b * 10), count(*)"), OF("count(*)"), FEED},
	{"DISTINCT matters", OF("count(b)"), OF("count(DISTINCT b)"), FEED},
	{"an average is a sum and a count", OF("avg(b)"), OF("count(b), sum(b)"), STATE},

	{"thresholds alike", HAVING("count(*) > 20"), HAVING("21 <= count(*)"), PLAN},
	{"thresholds proved", HAVING("count(*) / 2 > 9"), HAVING("count(*) >= 20"), PROVED},
	{"thresholds apart", HAVING("count(*) > 20"), HAVING("count(*) >= 20"), STATE},
	{"a limit", HAVING("true ORDER BY 3 LIMIT 5"), HAVING("true ORDER BY 3 LIMIT 6"), STATE},
	{"a filter on a count stays above", HAVING("s = 'x' OR count(*) > 1"), HAVING("true"),
	 STATE},
	{"a filter that shows a key's scale stays above",
	 "SELECT " MINUTE ", n FROM t GROUP BY 1, 2 HAVING scale(n) = 1",
	 "SELECT " MINUTE ", n FROM t WHERE scale(n) = 1 GROUP BY 1, 2", NOTHING},

	{"a day in hours", IN("tumble(ts, interval '1 day')"),
	 IN("tumble(ts, interval '24 hours')"), PLAN},
	{"a coarser window", IN(MINUTE), IN("tumble(ts, interval '1 hour')"), SETS},
	{"a sliding window", IN(MINUTE), IN("hop(ts, interval '10 minutes', interval '4 minutes')"),
	 SETS},
	{"windows that do not tile", IN("tumble(ts, interval '2 minutes')"),
	 IN("tumble(ts, interval '3 minutes')"), FEED},
	{"another time", IN(MINUTE), IN("tumble(ts + interval '1 second', interval '1 minute')"),
	 FEED},

	{"a union either way round", UNION("a FROM t WHERE ok", "b FROM u"),
	 UNION("b FROM u", "a FROM t WHERE ok"), PLAN},
	{"a union of one table", UNION("b FROM t", "c FROM t"), UNION("c FROM t", "b FROM t"),
	 PLAN},
	{"a union with columns swapped", UNION("b FROM t", "c FROM u"),
	 UNION("c FROM t", "b FROM u"), FEED},
	{"a join either way round", JOIN("t JOIN u", "t.ip = u.ip AND t.ok"),
	 JOIN("u JOIN (SELECT * FROM t WHERE ok) t", "u.ip = t.ip"), PLAN},
	{"a join's sides are told apart", JOIN("t JOIN u", "t.b < u.b"),
	 JOIN("t JOIN u", "u.b < t.b"), FEED},
};

static enum sharing sharing_of(const struct global_plan *plan)
{
	const struct shared_view *first = global_plan_find(plan, "first");
	const struct shared_view *second = global_plan_find(plan, "second");
	const struct feed *feeds[] = {first->state->feeds[0][0], second->state->feeds[0][0]};

	assert_null(feeds[0]->wider);
	assert_null(first->state->finer);
	if (first->shared_plan == second->shared_plan)
		return plan->judge.proofs ? PROVED : PLAN;
	if (first->state == second->state)
		return STATE;
	if (second->state->finer == first->state)
		return SETS;
	return feeds[0] == feeds[1] ? FEED : feeds[1]->wider == feeds[0] ? ROWS : NOTHING;
}

static void test_pair(void **state)
{
	const struct pair_case *pair = *state;

	for (int is_reversed = 0; is_reversed <= !pair->is_one_way; is_reversed++) {
		struct global_plan *plan = global_plan_create(NULL);
		const char *names[] = {"first", "second"}, *texts[] = {pair->first, pair->second};

		assert_int_equal(fixture_add(plan, names[is_reversed], texts[is_reversed]), 1);
		int is_new = fixture_add(plan, names[!is_reversed], texts[!is_reversed]);

		assert_int_equal(sharing_of(plan), pair->sharing);
		assert_int_equal(is_new, pair->sharing < STATE);
		global_plan_destroy(plan);
	}
}

static const struct settings_case {
	const char *name;
	struct view_settings settings;
	bool shares_feed;
} settings_cases[] = {
	{"another zone shares nothing", {"Europe/Paris"}, false},
	{"another lateness has its own state", {"UTC", 1}, true},
};

static void test_settings(void **state)
{
	const struct settings_case *row = *state;
	struct global_plan *plan = global_plan_create(NULL);
	const char *sql = WHERE("extract(hour FROM ts) > 8");

	fixture_add(plan, "first", sql);
	assert_int_equal(fixture_add_with(plan, "second", sql, &row->settings), 1);
	assert_int_equal(global_plan_find(plan, "first")->state->feeds[0][0] ==
				 global_plan_find(plan, "second")->state->feeds[0][0],
			 row->shares_feed);
	global_plan_destroy(plan);
}

static const struct refusal_case {
	const char *name;
	const char *sql;
	const char *fragment;
} refusals[] = {
	{"no window", "SELECT a, count(*) FROM t GROUP BY 1", "must group by one window"},
	{"no table", "SELECT 1", "only tables"},
	{"a subquery", WHERE("a IN (SELECT a FROM u)"), "subqueries only in FROM"},
	{"grouping sets", "SELECT " MINUTE ", count(*) FROM t GROUP BY ROLLUP (1)",
	 "grouping sets"},
	{"a limit below", "SELECT " MINUTE " FROM (SELECT * FROM t LIMIT 1) e GROUP BY 1", "LIMIT"},
	{"an outer join", JOIN("t LEFT JOIN u", "true"), "outer join"},
	{"a join across windows",
	 "SELECT tumble(t.ts, interval '1 minute') FROM t JOIN u USING (ip) GROUP BY 1",
	 "only within a window"},
	{"three tables", JOIN("t CROSS JOIN cars JOIN u", "true"), "one join"},
	{"a union of different windows",
	 "SELECT w FROM (SELECT " MINUTE " w FROM t UNION ALL "
	 "SELECT tumble(ts, interval '1 hour') FROM u) e GROUP BY 1",
	 "must group by one window"},
	{"rows repeated by a hop that is not the window",
	 "SELECT " MINUTE ", count(*) FROM "
	 "(SELECT ts, hop(ts, interval '2 hours', interval '1 hour') FROM t) e GROUP BY 1",
	 "must group by one window"},
	{"a filter on a hop",
	 "SELECT w FROM (SELECT hop(ts, interval '2 hours', interval '1 hour') w FROM t) e "
	 "WHERE w > '2020-01-01' GROUP BY 1",
	 "after grouping"},
};

static void test_refusal(void **state)
{
	const struct refusal_case *row = *state;
	struct arena arena = {0};
	struct view_form form;
	struct error err;

	assert_true(fixture_form(row->sql, &arena, &form, &err) < 0);
	assert_string_equal(err.sqlstate, SQLSTATE_UNSUPPORTED);
	if (!strstr(err.message, row->fragment))
		fail_msg("%s", err.message);
	arena_free(&arena);
}

static void test_doubling_subqueries_are_refused(void **state)
{
	struct arena arena = {0};
	const char *sql = "t";
	struct view_form form;
	struct error err;

	(void)state;
	for (int i = 0; i < 60; i++)
		sql = arena_printf(&arena, "(SELECT ts, c + c AS c FROM %s) e", sql);
	sql = arena_printf(&arena, "SELECT " MINUTE ", sum(c) FROM %s GROUP BY 1", sql);
	assert_true(fixture_form(sql, &arena, &form, &err) < 0);
	assert_string_equal(err.sqlstate, "54001");
	arena_free(&arena);
}

static void test_deep_and_wide_conditions_are_refused(void **state)
{
	g_autoptr(GString) filter = g_string_new(NULL);
	struct arena arena = {0};
	struct view_form form;
	struct error err;

	(void)state;
	for (int i = 0; i < 400; i++)
		g_string_append(filter, "NOT ");
	g_string_append(filter, "(ok");
	for (int i = 0; i < 2000; i++)
		g_string_append_printf(filter, " AND a + %d > b", i);
	assert_true(fixture_form(arena_printf(&arena, WHERE("%s)"), filter->str), &arena, &form,
				 &err) < 0);
	assert_string_equal(err.sqlstate, "54001");
	arena_free(&arena);
}

/* The two are the same, since no cubes add up to a cube, but the solver cannot show it. */
static void test_unknown_does_not_merge(void **state)
{
	struct global_plan *plan = global_plan_create(NULL);

	(void)state;
	fixture_add(plan, "first", WHERE("false"));
	assert_int_equal(
		fixture_add(plan, "second",
			    WHERE("a > 0 AND b % 30000 > 0 AND c % 30000 > 0 AND a::int8 * a * a + "
				  "b::int8 % 30000 * (b % 30000) * (b % 30000) = "
				  "c % 30000 * (c % 30000) * (c % 30000)")),
		1);
	assert_true(plan->judge.proofs > 0);
	global_plan_destroy(plan);
}

static void test_long_lists_do_not_stop_proofs(void **state)
{
	g_autoptr(GString) list = g_string_new("0");
	struct global_plan *plan = global_plan_create(NULL);

	(void)state;
	for (int i = 1; i < 5000; i++)
		g_string_append_printf(list, ", %d", 7 * i);
	g_autofree char *first = g_strdup_printf(WHERE("c IN (%s) AND a > 5"), list->str);
	g_autofree char *second = g_strdup_printf(WHERE("a * 2 > 10 AND c IN (%s)"), list->str);

	fixture_add(plan, "first", first);
	fixture_add(plan, "second", second);
	assert_int_equal(sharing_of(plan), PROVED);
	global_plan_destroy(plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_doubling_subqueries_are_refused),
		cmocka_unit_test(test_deep_and_wide_conditions_are_refused),
		cmocka_unit_test(test_unknown_does_not_merge),
		cmocka_unit_test(test_long_lists_do_not_stop_proofs),
	};

	return run_cases(pairs, test_pair) + run_cases(settings_cases, test_settings) +
	       run_cases(refusals, test_refusal) + cmocka_run_group_tests(tests, NULL, NULL);
}
