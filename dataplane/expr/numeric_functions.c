/* Operators and functions for numeric. */
#include <glib.h>
#include <math.h>

#include "dataplane/expr/arithmetic.h"
#include "weir/storage/types/numeric.h"

#define BINARY_KERNEL(operation)                                                                   \
	ROW_KERNEL(apply_##operation)                                                              \
	{                                                                                          \
		return numeric_##operation(in[0], in[1], call->arena, out, call->err);             \
	}

BINARY_KERNEL(add)
BINARY_KERNEL(subtract)
BINARY_KERNEL(multiply)
BINARY_KERNEL(divide)
BINARY_KERNEL(quotient)
BINARY_KERNEL(remainder)
BINARY_KERNEL(power)
BINARY_KERNEL(logarithm)

#define UNARY_KERNEL(operation)                                                                    \
	ROW_KERNEL(apply_##operation)                                                              \
	{                                                                                          \
		return numeric_##operation(in[0], call->arena, out, call->err);                    \
	}

UNARY_KERNEL(square_root)
UNARY_KERNEL(exponential)
UNARY_KERNEL(natural_logarithm)

ROW_KERNEL(decimal_logarithm)
{
	return numeric_logarithm(10, in[0], call->arena, out, call->err);
}

ROW_KERNEL(negate)
{
	return give(out, numeric_negate(in[0], call->arena));
}

ROW_KERNEL(absolute)
{
	return numeric_classify(in[0]) < NUMERIC_ZERO ? negate(call, in, out) : give(out, in[0]);
}

ROW_KERNEL(sign)
{
	enum numeric_class class = numeric_classify(in[0]);

	if (class == NUMERIC_NAN)
		return give(out, in[0]);
	return give(out, numeric_from_int128(THREE_WAY(class, NUMERIC_ZERO), call->arena));
}

/* The variant is an enum rounding. */
ROW_KERNEL(round_to_scale)
{
	int scale = call->expr->argument_count > 1 ? (int)in[1] : 0;

	return numeric_round(in[0], scale, call->variant, call->arena, out, call->err);
}

ROW_KERNEL(scale)
{
	return numeric_is_finite(in[0]) ? give(out, numeric_scale(in[0])) : RESULT_NULL;
}

ROW_KERNEL(trim_scale)
{
	return give(out, value_canonical(TYPE_NUMERIC, in[0], call->arena));
}

/* -1, 0 or 1, as the first argument over the second is less than, equal to or above the third. */
ROW_KERNEL(order_quotient)
{
	datum quotient;

	TRY(numeric_divide(in[0], in[1], call->arena, &quotient, call->err));
	return give(out, THREE_WAY(value_compare(TYPE_NUMERIC, quotient, in[2]), 0));
}

/* A quotient has at least 16 significant digits, and so has a double. */
#define QUOTIENT_DOUBT 1e-13

BATCH_KERNEL(order_quotients)
{
	const uint8_t *nulls = call->operands[1].nulls;
	datum limit = *call->operands[2].values;
	bool doubtful = false;

	if (!call->operands[2].is_constant || call->operands[0].is_constant ||
	    (call->operands[1].is_constant && *call->operands[1].values <= 0))
		return false;
	call->scratch->size = 0;
	value_format(TYPE_NUMERIC, limit, NULL, call->scratch);
	buffer_append(call->scratch, "", 1);

	double rough = g_ascii_strtod((const char *)call->scratch->data, NULL);

	FOR_EACH_PAIR({
		double excess = (double)left - rough * (double)right;
		datum product;

		out[row] = THREE_WAY(excess, 0);
		if (__builtin_expect(right > 0 && fabs(excess) > QUOTIENT_DOUBT * (double)left, 1))
			continue;
		out[row] = 0;
		doubtful |= (left | right) >= 0 && !(nulls && nulls[row]) &&
			    (right == 0 || limit < 0 ||
			     __builtin_mul_overflow(limit, right, &product) || product != left);
	});
	return !doubtful && isnormal(limit == 0 ? 1 : rough);
}

#define UNARY(name, kernel) FUNCTION(name, kernel, TYPE_NUMERIC, TYPE_NUMERIC)
#define BINARY(name, kernel) FUNCTION(name, kernel, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_NUMERIC)
#define LIKE_INTEGERS(operation)                                                                   \
	.variant = (operation), .batch = arithmetic_batch, .bounds = arithmetic_bounds
#define TO_WHOLE(name, rounding)                                                                   \
	UNARY(name, round_to_scale), .variant = (rounding), .bounds = bounds_if_in_range
#define TO_SCALE(name, rounding)                                                                   \
	FUNCTION(name, round_to_scale, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_INT4), .variant = (rounding)

const struct function numeric_functions[] = {
	{BINARY("+", apply_add), LIKE_INTEGERS('+')},
	{BINARY("-", apply_subtract), LIKE_INTEGERS('-')},
	{BINARY("*", apply_multiply), LIKE_INTEGERS('*')},
	{BINARY("/", apply_divide)},
	{FUNCTION("quotient order", order_quotient, TYPE_INT4, TYPE_NUMERIC, TYPE_NUMERIC,
		  TYPE_NUMERIC),
	 .batch = order_quotients},
	{BINARY("div", apply_quotient)},
	{BINARY("%", apply_remainder)},
	{BINARY("mod", apply_remainder)},
	{BINARY("^", apply_power)},
	{BINARY("pow", apply_power)},
	{BINARY("power", apply_power)},
	{BINARY("log", apply_logarithm)},
	{UNARY("log", decimal_logarithm)},
	{UNARY("log10", decimal_logarithm)},
	{UNARY("ln", apply_natural_logarithm)},
	{UNARY("exp", apply_exponential)},
	{UNARY("sqrt", apply_square_root)},
	{UNARY("+", give_first)},
	{UNARY("-", negate)},
	{UNARY("@", absolute)},
	{UNARY("abs", absolute)},
	{UNARY("sign", sign)},
	{UNARY("trim_scale", trim_scale)},
	{FUNCTION("scale", scale, TYPE_INT4, TYPE_NUMERIC), .gives_nulls = true},
	{TO_WHOLE("round", ROUND_NEAREST)},
	{TO_WHOLE("trunc", ROUND_TO_ZERO)},
	{TO_WHOLE("floor", ROUND_DOWN)},
	{TO_WHOLE("ceil", ROUND_UP)},
	{TO_WHOLE("ceiling", ROUND_UP)},
	{TO_SCALE("round", ROUND_NEAREST)},
	{TO_SCALE("trunc", ROUND_TO_ZERO)},
	{0},
};
