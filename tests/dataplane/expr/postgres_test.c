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
	if (strstr(expression, "::inet - $q$-9223372036854775808"))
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
	size_t differences = 0;
	uint64_t seed = 1;

	if (!has_postgres)
		skip();
	assert_ok(zone_find(test->name, &builder.context.zone, &err), &err);
	oracle_set_zone(test->name);
	for (uint32_t index = 0; index < entry_count(); index++) {
		const struct function *function = function_at(index);

		if (!function->row ||
		    (test->only_timestamptz && !involves(function, TYPE_TIMESTAMPTZ)))
			continue;
		for (size_t i = 0; i < sample_count(test->samples); i++)
			expect_call(&builder, index, &seed);
		arena_reset(&arena);
	}
	differences += oracle_check(wraps_in_postgres);
	arena_free(&arena);
	assert_int_equal(differences, 0);
}

/* Picks TYPE_COUNT for an untyped NULL. */
static void expect_resolution(const struct expr_builder *builder, const char *name,
			      const unsigned *types, size_t count)
{
	g_auto(GStrv) literals = g_new0(char *, count + 1);
	const struct expr *arguments[SIGNATURE_MAX] = {0};
	const struct expr *call;
	int rc;

	for (size_t i = 0; i < count; i++) {
		bool is_typed = types[i] < TYPE_COUNT;

		literals[i] = is_typed ? oracle_literal(NULL, types[i]) : g_strdup("NULL");
		arguments[i] = is_typed ? expr_null(builder->arena, types[i])
					: expr_literal(builder->arena, NULL);
	}
	if (g_ascii_isalpha(*name) && !g_str_has_prefix(name, "is ") && strcmp(name, "not") != 0)
		rc = build_function(builder, name, arguments, count, &call);
	else
		rc = build_operator(builder, name, count > 1 ? arguments[0] : NULL,
				    arguments[count > 1], &call);
	oracle_expect(spell(name, 0, literals, count),
		      rc < 0 ? answer_of_error(builder->err) : answer_of(call, builder));
}

/* PostgreSQL has more types. They make some calls with untyped arguments ambiguous, and give others
 * a meaning that Weir lacks. */
static bool is_about_other_types(const char *expression, const char *ours, const char *theirs)
{
	bool is_untyped = g_regex_match_simple("NULL[^:]", expression, 0, 0);

	return !strcmp(ours, "error 0A000") || (is_untyped && (!strcmp(theirs, "error 42725") ||
							       g_str_has_prefix(theirs, "jsonb")));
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
	for (uint32_t index = 0; index < entry_count(); index++) {
		const char *name = function_at(index)->name;

		if (!function_at(index)->argument_count || !strcmp(name, "cast") ||
		    (strchr(name, ' ') && !g_str_has_prefix(name, "is ")))
			continue;
		for (size_t i = 0; i < sample_count(20); i++) {
			struct shape shape = entry_shape(index, &seed);
			unsigned types[SIGNATURE_MAX];

			for (size_t at = 0; at < shape.count; at++)
				types[at] =
					random_below(&seed, 2)
						? shape.types[at]
						: (unsigned)MIN(random_below(&seed, TYPE_COUNT + 3),
								TYPE_COUNT);
			expect_resolution(&builder, name, types, shape.count);
		}
	}
	arena_free(&arena);
	assert_int_equal(oracle_check(is_about_other_types), 0);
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
		cmocka_unit_test(casts_exist_alike),
	};

	has_postgres = oracle_start();

	int failures = run_cases(zone_cases, entries_give_its_results) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	oracle_stop();
	return failures != 0;
}
