/* Arithmetic and mathematics for real and double precision. A finite result that would become
 * infinite or zero is an error. */
#include <math.h>

#include "dataplane/expr/function.h"
#include "weir/storage/types/numeric.h"

int give_float(const struct call *call, double number, bool may_be_infinite, bool may_be_zero,
	       datum *out)
{
	if (call->expr->type == TYPE_FLOAT4)
		number = (float)number;
	if (isinf(number) && !may_be_infinite)
		return error_sql(call->err, "22003", "value out of range: overflow");
	if (number == 0 && !may_be_zero)
		return error_sql(call->err, "22003", "value out of range: underflow");
	return give(out, datum_from_double(number));
}

ROW_KERNEL(calculate)
{
	double left = datum_to_double(in[0]);
	double right = datum_to_double(in[1]);
	bool any_infinite = isinf(left) || isinf(right);

	switch (call->variant) {
	case '+':
		return give_float(call, left + right, any_infinite, true, out);
	case '-':
		return give_float(call, left - right, any_infinite, true, out);
	case '*':
		return give_float(call, left * right, any_infinite, left == 0 || right == 0, out);
	default:
		if (right == 0 && !isnan(left))
			return division_by_zero(call->err);
		return give_float(call, left / right, isinf(left), left == 0 || isinf(right), out);
	}
}

#define CALCULATE_ALL(operator, lost)                                                              \
	FOR_EACH_PAIR(double one = datum_to_double(left); double other = datum_to_double(right);   \
		      double result = one operator other;                                          \
		      unusual |= ((datum) !(fabs(result) < INFINITY) | ((result == 0) & (lost)));  \
		      out[row] = datum_from_double(result))

BATCH_KERNEL(calculate_all)
{
	datum unusual = 0;

	if (call->variant == '+')
		CALCULATE_ALL(+, false);
	else if (call->variant == '-')
		CALCULATE_ALL(-, false);
	else if (call->variant == '*')
		CALCULATE_ALL(*, (one != 0) & (other != 0));
	else
		CALCULATE_ALL(/, one != 0);
	return !unusual;
}

static double negative(double number)
{
	return -number;
}

static double sign(double number)
{
	return THREE_WAY(number, 0);
}

/* A function that cannot fail. */
#define TOTAL_KERNEL(function)                                                                     \
	ROW_KERNEL(apply_##function)                                                               \
	{                                                                                          \
		return give(out, datum_from_double(function(datum_to_double(in[0]))));             \
	}

TOTAL_KERNEL(negative)
TOTAL_KERNEL(sign)
TOTAL_KERNEL(fabs)
TOTAL_KERNEL(rint)
TOTAL_KERNEL(trunc)
TOTAL_KERNEL(floor)
TOTAL_KERNEL(ceil)
TOTAL_KERNEL(cbrt)

ROW_KERNEL(square_root)
{
	double number = datum_to_double(in[0]);

	if (number < 0)
		return negative_root_error(call->err);
	return give(out, datum_from_double(sqrt(number)));
}

ROW_KERNEL(exponential)
{
	double number = datum_to_double(in[0]);

	return give_float(call, exp(number), isinf(number), isinf(number), out);
}

/* The variant is the base, or 0 for e. */
ROW_KERNEL(logarithm)
{
	double number = datum_to_double(in[0]);

	if (number <= 0)
		return logarithm_error(call->err, number == 0);
	return give(out, datum_from_double(call->variant ? log10(number) : log(number)));
}

ROW_KERNEL(power)
{
	double base = datum_to_double(in[0]);
	double exponent = datum_to_double(in[1]);
	bool any_infinite = isinf(base) || isinf(exponent);

	if ((base == 0 && exponent < 0) || (base < 0 && floor(exponent) < exponent))
		return power_error(call->err, base == 0);
	return give_float(call, pow(base, exponent), any_infinite, any_infinite || base == 0, out);
}

ROW_KERNEL(pi)
{
	return give(out, datum_from_double(M_PI));
}

// clang-format off
#define OPERATOR(name, operation)                                                                  \
	{FUNCTION(name, calculate, TYPE_FLOAT4, TYPE_FLOAT4, TYPE_FLOAT4),                         \
	 .variant = (operation)},                                                                  \
	WIDE_OPERATOR(name, operation, TYPE_FLOAT4, TYPE_FLOAT8),                                  \
	WIDE_OPERATOR(name, operation, TYPE_FLOAT8, TYPE_FLOAT4),                                  \
	WIDE_OPERATOR(name, operation, TYPE_FLOAT8, TYPE_FLOAT8)

#define WIDE_OPERATOR(name, operation, left, right)                                                \
	{FUNCTION(name, calculate, TYPE_FLOAT8, left, right), .variant = (operation),              \
	 .batch = calculate_all}

#define UNARY(name, kernel) FUNCTION(name, kernel, TYPE_FLOAT8, TYPE_FLOAT8)
#define BOTH_WIDTHS(name, kernel)                                                                  \
	{UNARY(name, kernel)},                                                                     \
	{FUNCTION(name, kernel, TYPE_FLOAT4, TYPE_FLOAT4)}
// clang-format on

const struct function float_functions[] = {
	OPERATOR("+", '+'),
	OPERATOR("-", '-'),
	OPERATOR("*", '*'),
	OPERATOR("/", '/'),
	BOTH_WIDTHS("+", give_first),
	BOTH_WIDTHS("-", apply_negative),
	BOTH_WIDTHS("@", apply_fabs),
	BOTH_WIDTHS("abs", apply_fabs),
	{UNARY("sign", apply_sign)},
	{UNARY("round", apply_rint)},
	{UNARY("trunc", apply_trunc)},
	{UNARY("floor", apply_floor)},
	{UNARY("ceil", apply_ceil)},
	{UNARY("ceiling", apply_ceil)},
	{UNARY("sqrt", square_root)},
	{UNARY("|/", square_root)},
	{UNARY("cbrt", apply_cbrt)},
	{UNARY("||/", apply_cbrt)},
	{UNARY("exp", exponential)},
	{UNARY("ln", logarithm)},
	{UNARY("log", logarithm), .variant = 10},
	{UNARY("log10", logarithm), .variant = 10},
	{FUNCTION("^", power, TYPE_FLOAT8, TYPE_FLOAT8, TYPE_FLOAT8)},
	{FUNCTION("pow", power, TYPE_FLOAT8, TYPE_FLOAT8, TYPE_FLOAT8)},
	{FUNCTION("power", power, TYPE_FLOAT8, TYPE_FLOAT8, TYPE_FLOAT8)},
	{FUNCTION("pi", pi, TYPE_FLOAT8)},
	{0},
};
