/* Splitting scripts, and statements that are very large or very deep. */
#include <glib.h>

#include "control/plan/planner.h"
#include "tests/control/sql/fixture.h"

static const struct split_case {
	const char *name;
	const char *script;
	const char *statements; /* each followed by a bar; NULL if the script is refused */
} split_cases[] = {
	{"nothing", "", ""},
	{"only blanks and comments", " ;; -- a;\n/* b; /* c */ ; */;", ""},
	{"the last needs no semicolon", "SELECT 1;SELECT 2", "SELECT 1|SELECT 2|"},
	{"quotes hide semicolons", "SELECT ';', \";\", $x$;$x$; END",
	 "SELECT ';', \";\", $x$;$x$|END|"},
	{"text with no key word is not lost", "nonsense; SELECT 1; 2", "nonsense; SELECT 1|2|"},
	{"an open bracket is not lost", "SELECT 1; SELECT (2; END", "SELECT 1|SELECT (2; END|"},
	{"an open quote is refused", "SELECT 1; SELECT 'a", NULL},
	{"bytes that are not UTF-8 are refused", "SELECT '\xff'", NULL},
};

static void script_is_split(void **state)
{
	const struct split_case *test = *state;
	g_autoptr(GString) found = g_string_new("");
	g_autofree struct span *spans = NULL;
	struct error err;
	size_t count;

	assert_int_equal(sql_split(test->script, &spans, &count, &err) < 0, !test->statements);
	for (size_t i = 0; test->statements && i < count; i++)
		g_string_append_printf(found, "%.*s|", (int)spans[i].size,
				       (const char *)spans[i].data);
	assert_string_equal(found->str, test->statements ? test->statements : "");
}

/* The statement is the opening, `count` of `before`, the middle, and `count` of `after`. In
 * `before`, # counts from 1 and @ from 0. */
static const struct size_case {
	const char *name;
	const char *opening, *before, *middle, *after;
	unsigned count;
	const char *sqlstate; /* "" if it is planned */
} size_cases[] = {
	{"a sum within the limit", "SELECT port", "+1", " FROM flows", "", 990, ""},
	{"a sum past it", "SELECT 1", "+1", "", "", 100000, "54001"},
	{"brackets within the limit", "SELECT ", "(", "1", ")", 990, ""},
	{"brackets past it", "SELECT ", "(", "1", ")", 100000, "54001"},
	{"calls within the limit", "SELECT ", "abs(", "1", ")", 990, ""},
	{"sums nested on the left", "SELECT ", "(", "1", "+1+1+1+1+1+1+1+1)", 900, "54001"},
	{"scalar subqueries within the limit", "SELECT ", "(SELECT ", "1", ")", 490, ""},
	{"IN subqueries within the limit", "SELECT ", "true IN (SELECT ", "true", ")", 240, ""},
	{"subqueries in FROM within the limit", "", "SELECT x + x AS x FROM (", "SELECT 1 x", ") t",
	 190, ""},
	{"subqueries past the limit", "SELECT ", "(SELECT ", "1", ")", 10000, "54001"},
	{"casts", "SELECT 1", "::int", "", "", 100000, "54001"},
	{"NOTs", "SELECT ", "NOT ", "true", "", 100000, "54001"},
	{"CASEs", "SELECT ", "CASE WHEN true THEN ", "1", " END", 10000, "54001"},
	{"the ANDs of BETWEEN", "SELECT 1", " BETWEEN 1 AND 1 ISNULL", "", "", 50000, "54001"},
	{"key words as names", "SELECT 1", "+t.and+t.or", "", "", 50000, "54001"},
	{"comments between operators", "SELECT 1", "+t./**/or", "", "", 50000, "54001"},
	{"unions within the limit", "SELECT 1, 2", " UNION SELECT #, 2", "", "", 990, ""},
	{"unions past it", "SELECT 1, 2", " UNION SELECT 1, 2", "", "", 50000, "54001"},
	{"differences within the limit", "SELECT 1", " EXCEPT SELECT #", "", "", 300, ""},
	{"joins within the limit", "SELECT 1 FROM nets t0", " JOIN nets t# ON t#.port = t@.port",
	 "", "", 300, ""},
	{"joins past it", "SELECT 1 FROM t", " JOIN t ON a AND b", "", "", 50000, "54001"},
	{"full joins, which double the plan", "SELECT 1 FROM nets t0",
	 " FULL JOIN nets t# ON t#.port = t@.port", "", "", 100, "54001"},
	{"a long FROM", "SELECT 1 FROM nets", ", nets t#", "", "", 50000, "54001"},
	{"a chain of WITH queries", "WITH c0 AS (SELECT 1 x)", ", c# AS (SELECT x + 1 x FROM c@)",
	 " TABLE c4000", "", 4000, "54001"},
	{"WITH queries that each read the last twice", "WITH c0 AS (TABLE flows)",
	 ", c# AS (TABLE c@ UNION ALL TABLE c@)", " TABLE c200", "", 200, ""},
	{"WITH queries that each double in width", "WITH c0 AS (SELECT 1)",
	 ", c# AS (SELECT *, * FROM c@)", " TABLE c99", "", 99, "54011"},
	{"BETWEENs, which double their operand", "SELECT 1 FROM flows WHERE ", "(", "(port = 1)",
	 " BETWEEN false AND true)", 100, "54001"},
	{"a long list", "SELECT 1 WHERE 1 IN (0", ",#", ")", "", 200000, ""},
	{"too many tokens", "SELECT 1 WHERE 1 IN (0", ",1", ")", "", 250000, "54000"},
	{"too many bytes", "SELECT 1", "                ", "", "", 300000, "54000"},
	{"too many columns", "SELECT 1", ",1", "", "", 1664, "54011"},
	{"too many parameters", "SELECT $65536", "", "", "", 0, "54000"},
	{"several statements", "SELECT 1; SELECT 2", "", "", "", 0, "42601"},
};

static void append_numbered(GString *sql, const char *pattern, unsigned number)
{
	for (; *pattern; pattern++) {
		if (*pattern == '#' || *pattern == '@')
			g_string_append_printf(sql, "%u", number + (*pattern == '#'));
		else
			g_string_append_c(sql, *pattern);
	}
}

static void size_is_handled(void **state)
{
	const struct size_case *test = *state;
	g_autoptr(GString) sql = g_string_new(test->opening);
	struct planned_query planned;
	struct bound bound;

	for (unsigned i = 0; i < test->count; i++)
		append_numbered(sql, test->before, i);
	g_string_append(sql, test->middle);
	for (unsigned i = 0; i < test->count; i++)
		g_string_append(sql, test->after);
	int rc = fixture_bind(sql->str, &bound);

	if (rc == 0)
		rc = plan_query(bound.command.query, &bound.arena, &planned, &bound.err);
	arena_free(&bound.arena);
	if (strcmp(rc < 0 ? bound.err.sqlstate : "", test->sqlstate) != 0)
		fail_msg("%s", rc < 0 ? bound.err.message : "it was accepted");
}

static void positions_count_bytes(void **state)
{
	struct bound bound;

	(void)state;
	assert_true(fixture_bind("SELECT 'ééé' FROM FROM", &bound) < 0);
	arena_free(&bound.arena);
	assert_int_equal(bound.err.position, 22);
	assert_true(fixture_bind("SELECT 'ééé', missing", &bound) < 0);
	arena_free(&bound.arena);
	assert_int_equal(bound.err.position, 18);
}

static void parsing_needs_room_in_the_budget(void **state)
{
	g_autoptr(GString) sql = g_string_new("SELECT 1 IN (0");
	struct budget budget;
	struct arena arena = {.budget = &budget};
	const struct syntax *syntax;
	struct error err;

	(void)state;
	budget_init(&budget, NULL, 4 * MIB);
	for (size_t i = 0; i < 100000; i++)
		g_string_append(sql, ",1");
	g_string_append(sql, ")");
	assert_int_equal(sql_parse((struct span){sql->str, sql->len}, &arena, &syntax, &err),
			 -ENOMEM);
	assert_true(arena.held < MIB);
	arena_free(&arena);
	assert_int_equal(budget.used, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(positions_count_bytes),
					   cmocka_unit_test(parsing_needs_room_in_the_budget)};

	return run_cases(split_cases, script_is_split) + run_cases(size_cases, size_is_handled) +
		       cmocka_run_group_tests(tests, NULL, NULL) !=
	       0;
}
