/* Every entry of the function table, and the choice among overloads, against PostgreSQL. */
#include <glib.h>

#include "tests/dataplane/expr/entries.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"

static bool has_postgres;

/* The call as SQL, or NULL if it has no spelling. */
static char *spell(const char *name, enum type result, char **arguments, size_t count)
{
	g_autofree char *list = g_strjoinv(", ", arguments);

	if (!strcmp(name, "cast"))
		return g_strdup_printf("(%s)::%s", list, type_short_name(result));
	if (!strcmp(name, "epoch bucket"))
		return g_strdup_printf("floor(extract(epoch from %s) / %s)", arguments[0],
				       arguments[1]);
	if (!strcmp(name, "network address"))
		return g_strdup_printf("set_masklen(network(set_masklen(%s))::%s, -1)", list,
				       type_short_name(result));
	if (!strcmp(name, "network length"))
		return g_strdup_printf("masklen(set_masklen(%s))", list);
	if (!strcmp(name, "within any"))
		return g_strdup_printf(
			"CASE WHEN num_nulls(%s) = 0 THEN %s <<= ANY ((ARRAY[%s])[2:]) END", list,
			arguments[0], list);
	if (!strcmp(name, "quotient order"))
		return g_strdup_printf("numeric_cmp(%s / %s, %s)", arguments[0], arguments[1],
				       arguments[2]);
	if (g_str_has_prefix(name, "is "))
		return g_strdup_printf("(%s %s %s)", arguments[0], name,
				       count > 1 ? arguments[1] : "");
	if (!count ? strcmp(name, "pi") != 0 : strchr(name, ' ') != NULL)
		return NULL;
	if (!g_ascii_isalpha(*name))
		return g_strdup_printf("(%s %s %s)", count > 1 ? arguments[0] : "", name,
				       arguments[count - 1]);
	if (!strcmp(name, "position") || !strcmp(name, "extract"))
		return g_strdup_printf("pg_catalog.%s(%s)", name, list);
	return g_strdup_printf("%s(%s)", name, list);
}

static char *answer_of(const struct expr *expr, const struct expr_builder *builder)
{
	struct scalar result;

	if (expr_evaluate(expr, &builder->context, builder->arena, &result, builder->err) < 0)
		return answer_of_error(builder->err);
	assert_true(value_is_valid(expr->type, result.value));
	return answer_of_value(expr->type, result.value, result.is_null, builder->context.zone);
}

static void expect_call(const struct expr_builder *builder, uint32_t index, uint64_t *seed)
{
	struct shape shape = entry_shape(index, seed);
	g_auto(GStrv) literals = g_new0(char *, shape.count + 1);
	const struct expr *arguments[COUNT_OF(shape.types)];

	for (size_t i = 0; i < shape.count; i++) {
		const char *text = entry_sample(&shape, i, seed, builder->arena);

		literals[i] = oracle_literal(text, shape.types[i]);
		assert_ok(build_cast(builder, expr_literal(builder->arena, text), shape.types[i],
				     TYPE_NO_MODIFIER, CAST_EXPLICIT, &arguments[i]),
			  builder->err);
	}

	char *sql = spell(function_at(index)->name, shape.result, literals, shape.count);

	if (sql)
		oracle_expect(sql,
			      answer_of(entry_call(&shape, arguments, builder->arena), builder));
}

/* PostgreSQL 15 lets these overflow unseen. */
static bool wraps_in_postgres(const char *expression, const char *ours, const char *theirs)
{
	if (g_regex_match_simple("::(inet|cidr) - .q.-9223372036854775808", expression, 0, 0))
		return true;
	return !strcmp(ours, "error 22008") && !g_str_has_prefix(theirs, "error") &&
	       strstr(expression, "294276-") && g_str_has_prefix(theirs, "interval");
}

static const struct zone_case {
	const char *name;
	size_t samples;
	bool only_timestamptz;
} zone_cases[] = {
	{"UTC", 30},
	{"America/New_York", 60, true},
};

static bool involves(const struct function *function, enum type type)
{
	return function->result == type ||
	       memchr(function->arguments, (int)type, function->argument_count);
}

static void entries_give_its_results(void **state)
{
	const struct zone_case *test = *state;
	struct arena arena = {0};
	struct error err;
	struct expr_builder builder = {&arena, .err = &err};
	uint64_t seed = 1;

	if (!has_postgres)
		skip();
	assert_ok(zone_find(test->name, &builder.context.zone, &err), &err);
	for (uint32_t index = 0; index < entry_count(); index++) {
		const struct function *function = function_at(index);

		if (!function->row ||
		    (test->only_timestamptz && !involves(function, TYPE_TIMESTAMPTZ)))
			continue;
		for (size_t i = 0; i < sample_count(test->samples); i++)
			expect_call(&builder, index, &seed);
		arena_reset(&arena);
	}
	arena_free(&arena);
	oracle_set_zone(test->name);
	assert_int_equal(oracle_check(wraps_in_postgres), 0);
}

struct mixture {
	size_t count;
	char *literals[SIGNATURE_MAX + 1];
	const struct expr *arguments[SIGNATURE_MAX];
};

/* Arguments near to a shape: some untyped, and some of other types. Texts live in the arena. */
static struct mixture mix_arguments(const struct expr_builder *builder, struct shape shape,
				    uint64_t *seed)
{
	struct mixture mixture = {shape.count};

	for (size_t i = 0; i < shape.count; i++) {
		if (!random_below(seed, 3))
			shape.types[i] = random_below(seed, TYPE_COUNT);

		const char *text = entry_sample(&shape, i, seed, builder->arena);
		g_autofree char *literal = oracle_literal(text, shape.types[i]);

		mixture.arguments[i] = expr_literal(builder->arena, text);
		if (random_below(seed, 4))
			assert_ok(build_cast(builder, mixture.arguments[i], shape.types[i],
					     TYPE_NO_MODIFIER, CAST_EXPLICIT,
					     &mixture.arguments[i]),
				  builder->err);
		else
			*g_strrstr(literal, "::") = '\0';
		mixture.literals[i] = arena_printf(builder->arena, "%s", literal);
	}
	return mixture;
}

static void expect_resolution(const struct expr_builder *builder, const char *name,
			      struct mixture mixture)
{
	const struct expr **arguments = mixture.arguments;
	size_t count = mixture.count;
	const struct expr *call;
	int rc;

	if (g_ascii_isalpha(*name) && !g_str_has_prefix(name, "is ") && strcmp(name, "not") != 0)
		rc = build_function(builder, name, arguments, count, &call);
	else
		rc = build_operator(builder, name, count > 1 ? arguments[0] : NULL,
				    arguments[count > 1], &call);
	oracle_expect(spell(name, 0, mixture.literals, count),
		      rc < 0 ? answer_of_error(builder->err) : answer_of(call, builder));
}

static bool is_excused(const char *expression, const char *ours, const char *theirs)
{
	bool has_untyped = g_regex_match_simple("(NULL|\\$q\\$)([,)]| [^$]*( |\\))(\\$q|NULL|$))",
						expression, 0, 0);

	/* PostgreSQL's other types make some untyped calls ambiguous, or give them a meaning. */
	if (has_untyped && (!strcmp(theirs, "error 42725") || !strcmp(ours, "error 42883")))
		return true;
	/* Weir compares a date with a timestamp by casting it, which the last dates fail. */
	if (!strcmp(ours, "error 22008") && strstr(expression, "5874897-"))
		return true;
	/* A literal made for one type may be an odd spelling of another, which Weir refuses. */
	if (has_untyped &&
	    (!strcmp(ours, "error 22007") || !strcmp(ours, "error 22023") ||
	     (g_str_has_prefix(ours, "error 22") && g_str_has_prefix(theirs, "error 22"))))
		return true;
	return !strcmp(ours, "error 0A000") || wraps_in_postgres(expression, ours, theirs);
}

static void overloads_resolve_alike(void **state)
{
	struct arena arena = {0};
	struct error err;
	struct expr_builder builder = {&arena, .err = &err};
	uint64_t seed = 1;

	(void)state;
	if (!has_postgres)
		skip();
	oracle_set_zone("UTC");
	for (uint32_t index = 0; index < entry_count(); index++) {
		const char *name = function_at(index)->name;

		if (!function_at(index)->argument_count || !strcmp(name, "cast") ||
		    (strchr(name, ' ') && !g_str_has_prefix(name, "is ")))
			continue;
		for (size_t i = 0; i < sample_count(20); i++)
			expect_resolution(
				&builder, name,
				mix_arguments(&builder, entry_shape(index, &seed), &seed));
	}
	arena_free(&arena);
	assert_int_equal(oracle_check(is_excused), 0);
}

static void forms_choose_types_alike(void **state)
{
	struct arena arena = {0};
	struct error err;
	struct expr_builder builder = {&arena, .err = &err};
	uint64_t seed = 1;

	(void)state;
	if (!has_postgres)
		skip();
	oracle_set_zone("UTC");
	for (size_t i = 0; i < sample_count(3000); i++) {
		enum type type = random_below(&seed, TYPE_COUNT);
		enum expr_kind kind = (enum expr_kind[]){EXPR_CASE, EXPR_COALESCE, EXPR_IN}[i % 3];
		struct shape shape = {.count = 3,
				      .types = {kind == EXPR_CASE ? TYPE_BOOL : type, type, type}};
		struct mixture mixture = mix_arguments(&builder, shape, &seed);
		const struct expr *form;
		int rc = build_form(&builder, kind, mixture.arguments, 3, &form);

		oracle_expect(g_strdup_printf(kind == EXPR_CASE
						      ? "CASE WHEN (%s) THEN (%s) ELSE (%s) END"
					      : kind == EXPR_IN ? "((%s) IN (%s, %s))"
								: "coalesce(%s, %s, %s)",
					      mixture.literals[0], mixture.literals[1],
					      mixture.literals[2]),
			      rc < 0 ? answer_of_error(&err) : answer_of(form, &builder));
	}
	arena_free(&arena);
	assert_int_equal(oracle_check(is_excused), 0);
}

static void casts_exist_alike(void **state)
{
	(void)state;
	if (!has_postgres)
		skip();
	for (enum type from = 0; from < TYPE_COUNT; from++) {
		for (enum type to = 0; to < TYPE_COUNT; to++) {
			const char *mode = cast_exists(from, to, CAST_IMPLICIT)	    ? "i"
					   : cast_exists(from, to, CAST_ASSIGNMENT) ? "a"
					   : cast_exists(from, to, CAST_EXPLICIT)   ? "e"
										    : "-";

			/* Any type casts to and from text through its text form. */
			oracle_expect(
				g_strdup_printf("coalesce((SELECT castcontext::text FROM pg_cast "
						"WHERE castsource = %u AND casttarget = %u), '%s')",
						type_oid(from), type_oid(to),
						from == to	     ? "i"
						: type_is_text(to)   ? "a"
						: type_is_text(from) ? "e"
								     : "-"),
				g_strconcat("text ", mode, NULL));
		}
	}
	assert_int_equal(oracle_check(NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overloads_resolve_alike),
		cmocka_unit_test(forms_choose_types_alike),
		cmocka_unit_test(casts_exist_alike),
	};

	has_postgres = oracle_start();

	int failures = run_cases(zone_cases, entries_give_its_results) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	oracle_stop();
	return failures != 0;
}
