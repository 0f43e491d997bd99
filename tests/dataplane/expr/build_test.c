/* What the builder makes of expressions: their shape, their bounds, and what it refuses. */
#include "weir/dataplane/expr/build.h"

#include <glib.h>

#include "tests/support/test.h"
#include "weir/dataplane/expr/evaluator.h"
#include "weir/storage/types/calendar.h"

static const char *const names[] = {"port", "bytes", "ts", "ip", "state", "price"};
static const enum type types[] = {TYPE_INT2, TYPE_INT8,	   TYPE_TIMESTAMPTZ,
				  TYPE_INET, TYPE_VARCHAR, TYPE_NUMERIC};
static const struct bounds bounds[] = {
	{0, 1023, 1},
	{40, 1000000, 1, true},
	{US_PER_DAY + US_PER_SECOND, 2 * US_PER_DAY - US_PER_SECOND, US_PER_SECOND},
	{0x0a000000, 0x0affffff, 1},
	{0, INT64_MAX, 1, true, true},
	{0, INT64_MAX, 1, true, true},
};

static struct arena arena;
static struct error err;
static enum type parameter_types[1];
static const struct expr_builder builder = {&arena, {.now = US_PER_HOUR}, &err, parameter_types};

static int build_leaf(const char *word, const struct expr **result)
{
	for (uint32_t i = 0; i < COUNT_OF(names); i++) {
		*result = expr_column(&arena, types[i], i);
		if (!strcmp(word, names[i]))
			return 0;
	}
	if (g_ascii_isdigit(*word))
		return build_number(&builder, word, result);
	*result = *word == '$' ? expr_untyped_parameter(&arena, 0)
			       : expr_literal(&arena, *word == '\'' ? word + 1 : NULL);
	return 0;
}

static int build_inner(const char *name, const struct expr **arguments, size_t count,
		       const struct expr **result)
{
	static const char *const forms[] = {"case", "and", "or", "coalesce", "in"};

	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (!strcmp(name, forms[i]))
			return build_form(&builder, EXPR_CASE + i, arguments, count, result);
	if (!strcmp(name, "key")) {
		*result = expr_canonical(&arena, arguments[0]);
		return 0;
	}
	if (g_ascii_isalpha(*name))
		return build_function(&builder, name, arguments, count, result);
	return build_operator(&builder, name, arguments[0], arguments[1], result);
}

/* Reads postfix: a column, a number, 'literal, null, $, or NAME:N for a call of N arguments. */
static int build(const char *postfix, const struct expr **result)
{
	g_auto(GStrv) words = g_strsplit(postfix, " ", -1);
	const struct expr **stack = ARENA_NEW(&arena, const struct expr *, g_strv_length(words));
	size_t height = 0;

	for (char **word = words; *word; word++, height++) {
		char *colon = **word == '\'' ? NULL : strchr(*word, ':');

		if (!colon) {
			TRY(build_leaf(*word, &stack[height]));
			continue;
		}

		size_t count = strtoul(colon + 1, NULL, 10);

		*colon = '\0';
		height -= count;
		TRY(build_inner(*word, stack + height, count, &stack[height]));
	}
	*result = stack[0];
	return 0;
}

static const struct shape_case {
	const char *name;
	const char *postfix;
	const char *printed; /* or the SQLSTATE */
} shape_cases[] = {
	{"a literal takes the other side's type", "ip '10/8 <<=:2", "(ip <<= '10.0.0.0/8'::inet)"},
	{"constants fold", "port 1 2 +:2 *:2", "(port * 3)"},
	{"now() folds", "ts now:0 '1h interval:1 -:2 >:2",
	 "(ts > '2000-01-01 00:00:00+00'::timestamptz)"},
	{"'now' is now()", "now:0 'now =:2", "true"},
	{"a constant that fails waits for a row", "1 0 /:2", "(1 / 0)"},
	{"NULL absorbs a strict call", "port null +:2", "NULL"},
	{"AND drops true", "'t port 1 =:2 and:2", "(port = 1)"},
	{"OR stops at true", "port 1 =:2 't or:2", "true"},
	{"OR keeps NULL", "port 1 =:2 null or:2", "((port = 1) OR NULL)"},
	{"CASE drops arms that cannot be taken", "'f 1 0 /:2 port 1 =:2 2 't 3 4 case:7",
	 "CASE WHEN (port = 1) THEN 2 ELSE 3 END"},
	{"COALESCE ends at a constant", "null bytes 0 port coalesce:4", "COALESCE(bytes, 0)"},
	{"IN sets its constants apart", "port 1 bytes 2.5 in:4",
	 "((port::numeric IN ('1'::numeric, '2.5'::numeric)) OR (port = bytes))"},
	{"a quote in text is doubled", "state 'it's =:2", "(state = 'it''s')"},
	{"|| takes any type beside text", "port 'x ||:2", "(port::text || 'x')"},
	{"a key of unknown scale is made canonical", "price key:1", "canonical form(price)"},
	{"a key of one scale is left alone", "price 2 round:2 key:1", "round(price, 2)"},
	{"a bad literal is refused at once", "port 'x =:2", "22P02"},
	{"types must match", "port ip coalesce:2", "42804"},
	{"a condition must be boolean", "port port and:2", "42804"},
	{"a cast must exist", "ip int4:1", "42846"},
	{"an operator must exist", "ip 1 =:2", "42883"},
	{"a call must not be ambiguous", "'1 '2 +:2", "42725"},
	{"an unknown function is not supported", "ts 'YYYY to_char:2", "0A000"},
	{"a missing overload is not replaced by another", "state '2 substring:2", "0A000"},
	{"Weir's own entries cannot be named", "port cast:1", "42883"},
};

static void builds(void **state)
{
	const struct shape_case *test = *state;
	struct buffer text = {0};
	const struct expr *expr;

	if (build(test->postfix, &expr) < 0) {
		assert_string_equal(err.sqlstate, test->printed);
		return;
	}
	expr_format(expr, names, &text);
	buffer_append(&text, "", 1);
	assert_string_equal((const char *)text.data, test->printed);
	buffer_free(&text);
}

static const struct bounds_case {
	const char *name;
	const char *postfix;
	struct bounds bounds;
} bounds_cases[] = {
	{"a day has 24 hours",
	 "'hour ts date_trunc:2",
	 {US_PER_DAY, US_PER_DAY + 23 * US_PER_HOUR, US_PER_HOUR}},
	{"bins step by their stride",
	 "'12h ts '2000-01-01 date_bin:3",
	 {US_PER_DAY, US_PER_DAY + 12 * US_PER_HOUR, 12 * US_PER_HOUR}},
	{"a dashboard's buckets stay inline",
	 "'epoch ts extract:2 300 /:2 floor:1 300 *:2",
	 {946771200, 946857300, 300}},
	{"arithmetic carries a step", "port 100 /:2 100 *:2 5 +:2", {5, 1005, 100}},
	{"a mask limits", "bytes 18 &:2", {0, 18, 1, true}},
	{"CASE unites its arms", "port 1 =:2 10 port 2 =:2 30 case:4", {10, 30, 20, true}},
	{"COALESCE removes NULL", "bytes 0 coalesce:2", {0, 1000000, 1}},
	{"a range that misses is never true", "port 1024 >=:2 bytes 50 =:2 and:2", {0, 0, 1, true}},
	{"a list that misses is never true", "port 2000 3000 in:3", {0, 0, 1}},
	{"a prefix that misses is never true", "ip '11/8 <<=:2", {0, 0, 1}},
	{"nor are several", "ip '11/8 <<=:2 ip 'fc00::/7 <<=:2 or:2", {0, 0, 1}},
	{"an IPv6 address is not among IPv4 ones", "ip '::1 =:2", {0, 0, 1}},
};

static void bounds_are_tight(void **state)
{
	const struct bounds_case *test = *state;
	const struct expr *expr;

	assert_ok(build(test->postfix, &expr), &err);

	struct bounds found = expr_bounds(expr, bounds, &builder.context);

	assert_int_equal(found.min, test->bounds.min);
	assert_int_equal(found.max, test->bounds.max);
	assert_int_equal(found.step, test->bounds.step);
	assert_int_equal(found.has_null, test->bounds.has_null);
	assert_false(found.has_boxed);
}

static void a_parameter_takes_a_type_and_a_value(void **state)
{
	struct expr_context context = {.parameters = &(struct scalar){41}};
	const struct expr *expr;
	struct scalar result;

	(void)state;
	assert_ok(build("$ 1 +:2", &expr), &err);
	assert_int_equal(parameter_types[0], TYPE_INT4);
	assert_ok(expr_evaluate(expr, &context, &arena, &result, &err), &err);
	assert_int_equal(result.value, 42);
}

static void a_failed_job_stops_a_function_that_goes_row_by_row(void **state)
{
	struct job job;
	struct expr_context context = {.parameters = &(struct scalar){0}, .job = &job};
	const struct expr *expr;
	struct scalar result;

	(void)state;
	job_init(&job, NULL, SIZE_MAX, 1, NULL);
	assert_ok(build("$ '%a ~~:2", &expr), &err);
	assert_ok(expr_evaluate(expr, &context, &arena, &result, &err), &err);
	job_fail(&job, error_set(&err, -ECANCELED, "cancelled"), &err);
	assert_int_equal(expr_evaluate(expr, &context, &arena, &result, &err), -ECANCELED);
	job_finish(&job);
}

static const struct expr *replace_port(void *context, const struct expr *expr)
{
	return expr->kind == EXPR_COLUMN && expr->index == 0 ? context : NULL;
}

static void rewriting_shares_what_it_leaves(void **state)
{
	bool used[COUNT_OF(names)] = {0};
	const struct expr *expr;

	(void)state;
	assert_ok(build("port 1 =:2 bytes 2 =:2 and:2", &expr), &err);

	const struct expr *rewritten =
		expr_rewrite(&arena, expr, replace_port, (void *)expr_column(&arena, TYPE_INT2, 5));

	assert_false(expr_equal(rewritten, expr));
	assert_ptr_equal(rewritten->arguments[1], expr->arguments[1]);
	expr_mark_columns(rewritten, used);
	assert_memory_equal(used, ((bool[]){false, true, false, false, false, true}), sizeof(used));
}

/* Runs over a batch whose `bytes` are 0, 1, 2 and so on. Returns the sum of the results. */
static int64_t run_within(const struct expr *expr, size_t memory_limit)
{
	datum values[BATCH_ROWS];
	struct vector columns[] = {{0}, {TYPE_INT8, values}};
	struct batch batch = {BATCH_ROWS, COUNT_OF(columns), columns};
	struct budget budget;

	budget_init(&budget, NULL, memory_limit);
	for (size_t row = 0; row < BATCH_ROWS; row++)
		values[row] = (datum)row;

	struct evaluator *evaluator = evaluator_create(&budget, &expr, 1, &builder.context);
	int rc = evaluator_run(evaluator, &batch, &batch, &err);
	int64_t sum = rc;

	for (size_t row = 0; rc == 0 && row < BATCH_ROWS; row++)
		sum += batch.columns->values[row];
	evaluator_destroy(evaluator);
	assert_true(budget.peak < memory_limit + 4 * MIB);
	assert_int_equal(budget.used, 0);
	return sum;
}

static void long_lists_take_little_memory(void **state)
{
	g_autoptr(GString) list = g_string_new("bytes");
	g_autoptr(GString) chain = g_string_new("'f");
	const struct expr *expr;

	(void)state;
	for (int i = 0; i < 10000; i++) {
		g_string_append_printf(list, " %d", 4 * i);
		g_string_append_printf(chain, " bytes %d =:2", 4 * i);
	}
	assert_ok(build(g_string_append(list, " in:10001")->str, &expr), &err);
	assert_int_equal(run_within(expr, MIB), BATCH_ROWS / 4);
	assert_ok(build(g_string_append(chain, " or:10001")->str, &expr), &err);
	assert_int_equal(run_within(expr, MIB), BATCH_ROWS / 4);
}

static void large_trees_are_refused(void **state)
{
	const struct expr *column = expr_column(&arena, TYPE_INT8, 1);
	const struct expr *deep = column;
	const struct expr *wide = column;

	(void)state;
	for (int depth = 1; depth < EXPR_DEPTH_MAX; depth++)
		assert_ok(build_operator(&builder, "|", column, deep, &deep), &err);
	assert_int_equal(run_within(deep, 16 * MIB), BATCH_ROWS * (BATCH_ROWS - 1) / 2);
	assert_true(build_operator(&builder, "|", column, deep, &deep) < 0);
	assert_string_equal(err.sqlstate, "54001");
	while (build_operator(&builder, "|", wide, wide, &wide) == 0)
		assert_true(wide->depth < 30);
	assert_string_equal(err.sqlstate, "54001");
}

static const struct limit_case {
	const char *name;
	const char *postfix;
	int64_t outcome;
} limit_cases[] = {
	{"long results stop at the budget", "bytes text:1 200000 repeat:2", -ENOMEM},
	{"a result past the longest text is refused", "bytes text:1 2000000000 repeat:2", -E2BIG},
	{"padding past the longest text is refused", "bytes text:1 2000000000 lpad:2", -E2BIG},
	{"many % do not take exponential time", "'a 200 repeat:2 '%a 50 repeat:2 '%b ||:2 ~~:2", 0},
	{"a match that would take too long is refused",
	 "'a 100000 repeat:2 '% 'a 50000 repeat:2 ||:2 'b ||:2 ~~:2", -E2BIG},
};

static void stays_within_limits(void **state)
{
	const struct limit_case *test = *state;
	const struct expr *expr;

	assert_ok(build(test->postfix, &expr), &err);
	assert_int_equal(run_within(expr, 8 * MIB), test->outcome);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_parameter_takes_a_type_and_a_value),
		cmocka_unit_test(a_failed_job_stops_a_function_that_goes_row_by_row),
		cmocka_unit_test(rewriting_shares_what_it_leaves),
		cmocka_unit_test(long_lists_take_little_memory),
		cmocka_unit_test(large_trees_are_refused),
	};
	int failures = run_cases(shape_cases, builds) + run_cases(bounds_cases, bounds_are_tight) +
		       run_cases(limit_cases, stays_within_limits) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	arena_free(&arena);
	return failures != 0;
}
