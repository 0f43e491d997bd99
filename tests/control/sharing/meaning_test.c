/* Checks every claim about random filters against what the evaluator gives, row by row, on rows
 * that owe nothing to the probes. Filters come in families that differ in one choice each, so most
 * pairs are near misses. The normal forms and the solver are also asked directly, since in a plan
 * the probes would hide most of their mistakes. An argument gives the number of families. */
#include <stdlib.h>

#include "control/sharing/graph.h"
#include "tests/control/sharing/fixture.h"
#include "tests/support/process.h"

#define ROWS 400
#define FAMILY_SIZE 8
#define OUTCOME_ERROR 'e'
#define WIDTH 9

static size_t family_count = 150;

/* For each column of t after ts. */
static const char *const *const samples[WIDTH - 1] = {
	ARGUMENTS("-32768", "-5", "-4", "-3", "-2", "-1", "0", "1", "2", "3", "4", "5", "32767"),
	ARGUMENTS("-2147483648", "-4", "-3", "-2", "-1", "0", "1", "2", "3", "4", "6", "1073741824",
		  "2147483647"),
	ARGUMENTS("-9223372036854775808", "-3", "-1", "0", "1", "2", "3", "4", "2147483648",
		  "9223372036854775807"),
	ARGUMENTS("", "a", "A", "ab", "b", "a long piece of text"),
	ARGUMENTS("0.0.0.0/0", "9.255.255.255", "10.0.0.0/7", "10.0.0.0/8", "10.0.0.1/8",
		  "10.0.0.0/9", "10.0.0.0", "10.128.0.0/9", "10.255.255.255", "11.0.0.0/8",
		  "255.255.255.255", "::/0", "::", "::ffff:10.0.0.0", "2001:db8::1", "ffff::/16"),
	ARGUMENTS("-0", "0", "1", "1.5", "2", "1e308", "NaN"),
	ARGUMENTS("-1", "0", "1", "1.0", "1.5", "2", "NaN"),
	ARGUMENTS("true", "false"),
};

struct writer {
	struct arena *arena;
	uint64_t random;
	size_t choices; /* so far */
	size_t twisted; /* the one that is made otherwise */
	size_t twist;
};

#define TEXT(...) arena_printf(writer->arena, __VA_ARGS__)
#define PICK(...) pick(writer, ARGUMENTS(__VA_ARGS__))

static size_t length_of(const char *const *list)
{
	return g_strv_length((char **)list);
}

static const char *pick(struct writer *writer, const char *const *list)
{
	size_t at = random_below(&writer->random, length_of(list));

	return list[(at + (writer->choices++ == writer->twisted) * writer->twist) %
		    length_of(list)];
}

static const char *write_filter(struct writer *writer, int depth);

static const char *write_number(struct writer *writer, int depth)
{
	size_t shape = depth ? random_below(&writer->random, 10) : 0;

	if (shape < 3)
		return PICK("a", "a", "b", "b", "c", "a::bigint", "b::bigint");
	const char *left = write_number(writer, depth - 1);
	const char *right = random_below(&writer->random, 4)
				    ? PICK("1", "2", "3", "0", "(-1)", "(-2)")
				    : write_number(writer, 0);

	if (shape < 7)
		return TEXT("(%s %s %s)", left, PICK("+", "-", "*", "/", "%", "&"), right);
	if (shape == 7)
		return TEXT("%s(%s, %s)", PICK("coalesce", "nullif", "greatest", "least"), left,
			    right);
	if (shape == 8)
		return TEXT("%s(%s)", PICK("-", "+", "abs", "int2", "int4", "int8"), left);
	return TEXT("CASE WHEN %s THEN %s ELSE %s END", write_filter(writer, 0), left, right);
}

static const char *write_atom(struct writer *writer, int depth)
{
	const char *test = PICK("<", "<=", "=", ">=", ">", "<>", "IS DISTINCT FROM");
	size_t shape = random_below(&writer->random, 12);
	const char *left = shape < 7 ? write_number(writer, depth) : NULL;

	if (shape < 4)
		return TEXT("%s %s %s", left, test, PICK("-1", "0", "1", "2", "3", "2.0", "2.5"));
	if (shape < 6)
		return TEXT("%s %s %s", left, test, write_number(writer, depth / 2));
	if (shape == 6)
		return TEXT("%s %s", left,
			    PICK("IS NULL", "IS NOT NULL", "IN (1, 2)", "NOT IN (1, 2)",
				 "BETWEEN 1 AND 2", "IN (1, NULL)", "NOT IN (1, NULL)"));
	if (shape == 7) {
		left = PICK("s", "lower(s)", "coalesce(s, 'a')", "f::text", "n::text");
		return TEXT("%s %s '%s'", left, test, PICK("", "a", "ab", "0", "1"));
	}
	if (shape == 8) {
		left = PICK("f", "n", "f * 2", "greatest(f, 0)", "coalesce(n, 1.0)");
		return TEXT("%s %s %s", left, test, PICK("0", "1", "1.0", "1.5", "2", "n"));
	}
	if (shape == 9)
		return PICK("ok", "NOT ok", "ok IS NULL", "family(ip) = 4", "family(ip) > 4",
			    "s LIKE 'a%'", "NULL");
	test = shape == 10 ? test : PICK("<<", "<<=", ">>=", "&&");
	return TEXT("ip %s '%s'", test, pick(writer, samples[4]));
}

static const char *write_filter(struct writer *writer, int depth)
{
	size_t shape = depth ? random_below(&writer->random, 6) : 0;

	if (shape < 2)
		return TEXT("(%s)", write_atom(writer, depth));
	const char *left = write_filter(writer, depth - 1);

	if (shape == 2)
		return TEXT("(%s %s)", left,
			    PICK("", "IS TRUE", "IS NOT TRUE", "IS FALSE", "IS NOT FALSE",
				 "IS NULL", "= false"));
	const char *joint = PICK("AND", "OR", "AND NOT", "OR NOT");
	const char *right = write_filter(writer, depth - 1);

	return *PICK("in order", "reversed") == 'r' ? TEXT("(%s %s %s)", right, joint, left)
						    : TEXT("(%s %s %s)", left, joint, right);
}

struct specimen {
	const char *sql;
	const struct expr *filter;
	const struct term *term;
	char outcomes[ROWS];
};

static struct {
	struct arena arena;
	datum values[WIDTH][ROWS];
	uint8_t nulls[WIDTH][ROWS];
	struct specimen *specimens;
} world;

static void make_rows(void)
{
	uint64_t random = 1;
	struct error err;

	for (size_t column = 1; column < WIDTH; column++) {
		for (size_t row = 0; row < ROWS; row++) {
			const char *const *list = samples[column - 1];
			const char *text = list[random_below(&random, length_of(list) + 1)];

			world.nulls[column][row] = !text;
			if (text)
				assert_ok(value_parse(fixture_tables->columns[column].type,
						      (struct span){text, strlen(text)}, NULL,
						      &world.arena, &world.values[column][row],
						      &err),
					  &err);
		}
	}
}

static void evaluate(struct specimen *specimen)
{
	struct evaluator *evaluator =
		evaluator_create(NULL, &specimen->filter, 1, &(struct expr_context){0});
	struct vector columns[WIDTH];
	struct error err;

	for (size_t row = 0; row < ROWS; row++) {
		struct batch batch = {1, WIDTH, columns};

		for (size_t i = 0; i < WIDTH; i++)
			columns[i] = (struct vector){fixture_tables->columns[i].type,
						     &world.values[i][row], &world.nulls[i][row]};
		if (evaluator_run(evaluator, &batch, &batch, &err) < 0)
			specimen->outcomes[row] = OUTCOME_ERROR;
		else
			specimen->outcomes[row] = (char)batch.columns->values[0];
	}
	evaluator_destroy(evaluator);
}

static void make_specimen(struct specimen *specimen, struct writer *writer)
{
	struct arena arena = {0};
	struct view_form form;
	struct buffer bytes = {0};
	struct error err;

	specimen->sql = TEXT("SELECT tumble(ts, interval '1 hour') FROM t WHERE %s GROUP BY 1",
			     write_filter(writer, 2));
	assert_ok(fixture_form(specimen->sql, &arena, &form, &err), &err);
	/* The parser's trees are too large to keep. */
	aggregation_encode(&form.aggregation, &bytes);
	arena_free(&arena);
	assert_ok(aggregation_decode((struct span){bytes.data, bytes.size}, &world.arena,
				     &form.aggregation, &err),
		  &err);
	buffer_free(&bytes);
	struct meaning filter =
		meaning_of_filter(&world.arena, form.aggregation.sides->branches->filter);

	specimen->filter = filter.expr;
	specimen->term = filter.term;
	evaluate(specimen);
}

static int set_up(void **state)
{
	uint64_t random = 2;

	(void)state;
	make_rows();
	world.specimens = ARENA_NEW(&world.arena, struct specimen, family_count * FAMILY_SIZE);
	for (size_t family = 0; family < family_count; family++) {
		size_t choices = 0;

		for (size_t i = 0; i < FAMILY_SIZE; i++) {
			struct writer writer = {&world.arena, random_mix(family),
						.twisted = random_below(&random, choices),
						.twist = i ? 1 + random_below(&random, 3) : 0};

			make_specimen(&world.specimens[family * FAMILY_SIZE + i], &writer);
			choices = writer.choices;
		}
	}
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	arena_free(&world.arena);
	return 0;
}

static bool holds(enum claim claim, const struct specimen *left, const struct specimen *right)
{
	for (size_t row = 0; row < ROWS; row++) {
		char one = left->outcomes[row], other = right->outcomes[row];

		if (claim == CLAIM_SAME ? one != other : other == OUTCOME_ERROR || one > other)
			return false;
	}
	return true;
}

static size_t check(bool is_claimed, enum claim claim, const struct specimen *left,
		    const struct specimen *right)
{
	if (is_claimed && !holds(claim, left, right))
		fail_msg("\n%s\n%s\n%s", left->sql,
			 claim == CLAIM_SAME ? "is not the same as" : "does not imply", right->sql);
	return is_claimed;
}

static bool neither_fails(const struct specimen *left, const struct specimen *right)
{
	return !left->term->may_fail && !right->term->may_fail;
}

static void test_normal_forms(void **state)
{
	size_t count = family_count * FAMILY_SIZE, equal = 0, implied = 0;

	(void)state;
	for (size_t i = 0; i < count; i++) {
		const struct specimen *left = &world.specimens[i];

		if (!left->term->may_fail && memchr(left->outcomes, OUTCOME_ERROR, ROWS))
			fail_msg("%s can fail", left->sql);
		for (size_t at = 0; at < MIN(count, 1000); at++) {
			const struct specimen *right = &world.specimens[(i + 1 + at) % count];

			equal +=
				check(term_equal(left->term, right->term), CLAIM_SAME, left, right);
			implied += check(neither_fails(left, right) &&
						 term_implies(left->term, right->term),
					 CLAIM_IMPLIES, left, right);
		}
	}
	assert_true(equal > family_count && implied > equal);
}

static void test_solver(void **state)
{
	size_t proved = 0, implied = 0, near_misses = 0;
	struct arena scratch = {0};
	struct solver *solver;
	struct error err;

	(void)state;
	assert_ok(solver_create(NULL, &solver, &err), &err);
	for (size_t i = 0; i < family_count * FAMILY_SIZE; i++) {
		const struct specimen *left = &world.specimens[i], *right = left - i % FAMILY_SIZE;

		if (term_equal(left->term, right->term))
			continue;
		near_misses += !holds(CLAIM_SAME, left, right);
		proved += check(prove(solver, &scratch, CLAIM_SAME, left->term, right->term),
				CLAIM_SAME, left, right);
		if (neither_fails(left, right))
			implied += check(
				prove(solver, &scratch, CLAIM_IMPLIES, left->term, right->term),
				CLAIM_IMPLIES, left, right);
		arena_reset(&scratch);
	}
	print_message("%zu near misses, %zu proved the same, %zu contained\n", near_misses, proved,
		      implied);
	assert_true(near_misses > 2 * family_count && proved > family_count / 10 &&
		    implied > family_count / 4);
	arena_free(&scratch);
	solver_destroy(solver);
}

static void test_global_plan(void **state)
{
	g_autoptr(GHashTable) founders = g_hash_table_new(NULL, NULL);
	struct global_plan *plan = global_plan_create(NULL);
	size_t merged = 0, contained = 0;

	(void)state;
	for (size_t i = 0; i < family_count * FAMILY_SIZE; i++) {
		struct specimen *specimen = &world.specimens[i];
		const char *name = arena_printf(&world.arena, "%zu", i);

		fixture_add(plan, name, specimen->sql);
		const struct feed *feed = global_plan_find(plan, name)->state->feeds[0][0];
		const struct specimen *founder = g_hash_table_lookup(founders, feed);

		merged += check(founder, CLAIM_SAME, specimen, founder);
		g_hash_table_insert(founders, (void *)feed, specimen);
	}
	g_autoptr(GList) feeds = g_hash_table_get_keys(founders);

	for (GList *item = feeds; item; item = item->next) {
		const struct feed *feed = item->data;

		contained += check(feed->wider, CLAIM_IMPLIES, g_hash_table_lookup(founders, feed),
				   g_hash_table_lookup(founders, feed->wider));
	}
	assert_true(merged > family_count && contained > family_count);
	global_plan_destroy(plan);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_normal_forms),
		cmocka_unit_test(test_solver),
		cmocka_unit_test(test_global_plan),
	};

	if (count > 1)
		family_count = strtoul(arguments[1], NULL, 10);
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
