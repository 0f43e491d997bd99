/* Comparisons, tests for NULL and truth, and the functions that choose among their arguments. */
#include "dataplane/expr/function.h"
#include "weir/storage/types/float.h"

/* A comparison's variant is the set of outcomes for which it holds. */
enum outcome {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
};

/* So is a test's, for the values of its argument. */
enum truth {
	WHEN_FALSE = 1,
	WHEN_TRUE = 2,
	WHEN_NULL = 4,
	WHEN_VALUE = WHEN_FALSE | WHEN_TRUE,
};

static int order_of(const struct call *call, datum left, datum right)
{
	int order = value_compare(call_argument_type(call, 0), left, right);

	return order < 0 ? LESS : order > 0 ? GREATER : EQUAL;
}

ROW_KERNEL(compare)
{
	return give(out, (call->variant & order_of(call, in[0], in[1])) != 0);
}

static bool has_boxed_constant(const struct call *call)
{
	for (size_t i = 0; i < 2; i++)
		if (call->operands[i].is_constant &&
		    datum_is_boxed(call_argument_type(call, i), *call->operands[i].values))
			return true;
	return false;
}

/* Each comparison is one of three, or the opposite of one. */
#define COMPARE_RANKS(rank)                                                                        \
	do {                                                                                       \
		datum opposite = __builtin_popcount(call->variant) == 2;                           \
		int outcome = opposite ? call->variant ^ (LESS | EQUAL | GREATER) : call->variant; \
                                                                                                   \
		if (outcome == EQUAL)                                                              \
			FOR_EACH_PAIR(out[row] = (datum)(rank(left) == rank(right)) ^ opposite);   \
		else if (outcome == LESS)                                                          \
			FOR_EACH_PAIR(out[row] = (datum)(rank(left) < rank(right)) ^ opposite);    \
		else                                                                               \
			FOR_EACH_PAIR(out[row] = (datum)(rank(left) > rank(right)) ^ opposite);    \
	} while (0)

static bool tests_equality(const struct call *call)
{
	return call->variant == EQUAL || call->variant == (LESS | GREATER);
}

/* Inline datums order as their values do, except for text. Where a type is canonical, none of them
 * equals a boxed one. */
BATCH_KERNEL(compare_datums)
{
	enum type type = call_argument_type(call, 0);
	bool has_boxed = has_boxed_constant(call);

	if (tests_equality(call)
		    ? has_boxed && (!type_is_canonical(type) || (call->operands[0].is_constant &&
								 call->operands[1].is_constant))
		    : has_boxed || type == TYPE_TEXT)
		return false;
	COMPARE_RANKS((datum));
	return true;
}

static bool equates_with_inline(const struct call *call)
{
	return tests_equality(call) && type_is_canonical(call_argument_type(call, 0)) &&
	       (call->operands[0].is_constant || call->operands[1].is_constant) &&
	       !has_boxed_constant(call);
}

BATCH_KERNEL(compare_floats)
{
	COMPARE_RANKS(float_rank);
	return true;
}

BOUNDS_RULE(comparison_bounds)
{
	enum type type = call_argument_type(call, 0);
	bool overlap = in[0].min <= in[1].max && in[1].min <= in[0].max && in[0].min <= in[0].max &&
		       in[1].min <= in[1].max;
	int possible = LESS | EQUAL | GREATER;

	if (!in[0].has_boxed && !in[1].has_boxed && type != TYPE_TEXT)
		possible = (in[0].min < in[1].max ? LESS : 0) | (overlap ? EQUAL : 0) |
			   (in[0].max > in[1].min ? GREATER : 0);
	else if (type_is_canonical(type) && !overlap && !(in[0].has_boxed && in[1].has_boxed))
		possible = LESS | GREATER;
	bounds_narrow(out, !(possible & ~call->variant), (possible & call->variant) != 0, 1);
}

ROW_KERNEL(compare_with_nulls)
{
	if (call->is_null[0] || call->is_null[1])
		return give(out,
			    (call->is_null[0] == call->is_null[1]) == (call->variant == EQUAL));
	return compare(call, in, out);
}

ROW_KERNEL(test)
{
	int truth = call->is_null[0] ? WHEN_NULL : in[0] ? WHEN_TRUE : WHEN_FALSE;

	return give(out, (call->variant & truth) != 0);
}

BATCH_KERNEL(test_all)
{
	const uint8_t *nulls = call->operands[0].nulls;
	datum if_false = (call->variant & WHEN_FALSE) != 0;
	datum flip_if_true = if_false ^ ((call->variant & WHEN_TRUE) != 0);
	datum flip_if_null = if_false ^ ((call->variant & WHEN_NULL) != 0);

	FOR_EACH_VALUE(out[row] = if_false ^ (value & flip_if_true));
	for (size_t row = 0, rows = call->rows; nulls && row < rows; row++)
		out[row] ^= nulls[row] & flip_if_null;
	return true;
}

BOUNDS_RULE(test_bounds)
{
	int possible = in->has_null ? WHEN_NULL : 0;

	if (in->min <= in->max || in->has_boxed)
		possible |=
			call_argument_type(call, 0) != TYPE_BOOL
				? WHEN_VALUE
				: (in->min < 1 ? WHEN_FALSE : 0) | (in->max > 0 ? WHEN_TRUE : 0);
	if (possible)
		bounds_narrow(out, !(possible & ~call->variant), (possible & call->variant) != 0,
			      1);
}

ROW_KERNEL(negate)
{
	return give(out, !in[0]);
}

BATCH_KERNEL(negate_all)
{
	FOR_EACH_VALUE(out[row] = value ^ 1);
	return true;
}

ROW_KERNEL(null_if_equal)
{
	if (call->is_null[0] || (!call->is_null[1] && order_of(call, in[0], in[1]) == EQUAL))
		return RESULT_NULL;
	return give(out, in[0]);
}

ROW_KERNEL(extreme)
{
	int rc = RESULT_NULL;

	for (size_t i = 0; i < call->expr->argument_count; i++)
		if (!call->is_null[i] && (rc || order_of(call, in[i], *out) == call->variant))
			rc = give(out, in[i]);
	return rc;
}

BOUNDS_RULE(extreme_bounds)
{
	bool all_may_be_null = true;

	*out = BOUNDS_EMPTY;
	for (size_t i = 0; i < call->expr->argument_count; i++) {
		bounds_add_bounds(out, &in[i]);
		all_may_be_null &= in[i].has_null;
	}
	out->has_null = all_may_be_null;
}

ROW_KERNEL(canonical)
{
	return give(out, value_canonical(call->expr->type, in[0], call->arena));
}

/* A numeric that is inline is canonical already. */
BOUNDS_RULE(canonical_bounds)
{
	if (call->expr->type == TYPE_NUMERIC && !in->has_boxed)
		bounds_of_first(call, in, out);
}

// clang-format off
#define COMPARISON(name, outcomes, left, right, kernel, rule)                                      \
	{FUNCTION(name, compare, TYPE_BOOL, left, right), .variant = (outcomes),                   \
	 .batch = (kernel), .covers_boxed = equates_with_inline, .bounds = (rule)}

#define COMPARISONS(...)                                                                           \
	COMPARISON("=", EQUAL, __VA_ARGS__),                                                       \
	COMPARISON("<>", LESS | GREATER, __VA_ARGS__),                                             \
	COMPARISON("<", LESS, __VA_ARGS__),                                                        \
	COMPARISON("<=", LESS | EQUAL, __VA_ARGS__),                                               \
	COMPARISON(">", GREATER, __VA_ARGS__),                                                     \
	COMPARISON(">=", GREATER | EQUAL, __VA_ARGS__)

#define DATUM_COMPARISONS(type) COMPARISONS(type, type, compare_datums, comparison_bounds)

#define TEST(name, truths, type)                                                                   \
	{FUNCTION(name, test, TYPE_BOOL, type), .variant = (truths), .batch = test_all,            \
	 .covers_boxed = covers_always, .bounds = test_bounds, .takes_nulls = true}

#define EXTREME(name, outcome)                                                                     \
	{FUNCTION(name, extreme, TYPE_SAME, TYPE_SAME), .variant = (outcome),                      \
	 .bounds = extreme_bounds, .is_variadic = true, .takes_nulls = true}
// clang-format on

const struct function comparison_functions[] = {
	DATUM_COMPARISONS(TYPE_BOOL),
	DATUM_COMPARISONS(TYPE_INT2),
	DATUM_COMPARISONS(TYPE_INT4),
	DATUM_COMPARISONS(TYPE_INT8),
	DATUM_COMPARISONS(TYPE_NUMERIC),
	DATUM_COMPARISONS(TYPE_DATE),
	DATUM_COMPARISONS(TYPE_TIMESTAMP),
	DATUM_COMPARISONS(TYPE_TIMESTAMPTZ),
	DATUM_COMPARISONS(TYPE_INTERVAL),
	DATUM_COMPARISONS(TYPE_TEXT),
	DATUM_COMPARISONS(TYPE_INET),
	COMPARISONS(TYPE_FLOAT4, TYPE_FLOAT4, compare_floats, NULL),
	COMPARISONS(TYPE_FLOAT4, TYPE_FLOAT8, compare_floats, NULL),
	COMPARISONS(TYPE_FLOAT8, TYPE_FLOAT4, compare_floats, NULL),
	COMPARISONS(TYPE_FLOAT8, TYPE_FLOAT8, compare_floats, NULL),
	{FUNCTION("is distinct from", compare_with_nulls, TYPE_BOOL, TYPE_ANY, TYPE_SAME),
	 .variant = LESS | GREATER, .takes_nulls = true},
	{FUNCTION("is not distinct from", compare_with_nulls, TYPE_BOOL, TYPE_ANY, TYPE_SAME),
	 .variant = EQUAL, .takes_nulls = true},
	TEST("is null", WHEN_NULL, TYPE_ANY),
	TEST("is not null", WHEN_VALUE, TYPE_ANY),
	TEST("is true", WHEN_TRUE, TYPE_BOOL),
	TEST("is not true", WHEN_FALSE | WHEN_NULL, TYPE_BOOL),
	TEST("is false", WHEN_FALSE, TYPE_BOOL),
	TEST("is not false", WHEN_TRUE | WHEN_NULL, TYPE_BOOL),
	{FUNCTION("not", negate, TYPE_BOOL, TYPE_BOOL), .batch = negate_all,
	 .bounds = bounds_at_corners},
	{FUNCTION("nullif", null_if_equal, TYPE_SAME, TYPE_ANY, TYPE_SAME),
	 .bounds = bounds_of_first, .takes_nulls = true, .gives_nulls = true},
	EXTREME("greatest", GREATER),
	EXTREME("least", LESS),
	{FUNCTION("canonical form", canonical, TYPE_SAME, TYPE_ANY), .bounds = canonical_bounds},
	{0},
};
