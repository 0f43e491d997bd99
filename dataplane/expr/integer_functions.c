/* Checked arithmetic and bit operators for smallint, integer and bigint. */
#include "dataplane/expr/arithmetic.h"

WEIR_VECTORISED
static bool all_in_range(enum type type, const datum *values, size_t rows)
{
	/* Each range is a power of two wide. */
	struct bounds range = bounds_of_type(type);
	uint64_t all = 0;

	if (range.min == INT64_MIN)
		return true;
	for (size_t row = 0; row < rows; row++)
		all |= (uint64_t)values[row] - (uint64_t)range.min;
	return all <= (uint64_t)range.max - (uint64_t)range.min;
}

static __int128 apply(int operation, __int128 left, __int128 right)
{
	return operation == '+' ? left + right : operation == '-' ? left - right : left * right;
}

ROW_KERNEL(calculate)
{
	return give_integer(call, apply(call->variant, in[0], in[1]), out);
}

BATCH_KERNEL(calculate_all)
{
	datum overflow = 0; /* in its sign */

	if (call->variant == '+')
		FOR_EACH_PAIR(datum sum = (datum)((uint64_t)left + (uint64_t)right);
			      overflow |= (left ^ sum) & (right ^ sum); out[row] = sum);
	else if (call->variant == '-')
		FOR_EACH_PAIR(datum rest = (datum)((uint64_t)left - (uint64_t)right);
			      overflow |= (left ^ right) & (left ^ rest); out[row] = rest);
	else
		FOR_EACH_PAIR(overflow |= -(datum)__builtin_mul_overflow(left, right, &out[row]));
	return overflow >= 0;
}

bool arithmetic_batch(const struct call *call, datum *restrict out)
{
	for (size_t i = 0; i < 2; i++)
		if (call->operands[i].is_constant &&
		    datum_is_boxed(call->expr->type, *call->operands[i].values))
			return false;
	return calculate_all(call, out) && all_in_range(call->expr->type, out, call->rows);
}

/* Cuts to the result's inline range. A numeric that falls outside it is boxed. */
static void narrow_result(__int128 min, __int128 max, unsigned __int128 step, struct bounds *out)
{
	if (min >= out->min && max <= out->max)
		out->has_boxed = false;
	else if (out->has_boxed)
		return;
	bounds_narrow(out, min, max, step);
}

void arithmetic_bounds(struct call *call, const struct bounds *in, struct bounds *out)
{
	if (in[0].has_boxed || in[1].has_boxed)
		return;

	__int128 min = apply(call->variant, in[0].min, in[1].min);
	__int128 max = min;
	unsigned __int128 step = 1;

	for (int corner = 1; corner < 4; corner++) {
		__int128 result = apply(call->variant, corner & 1 ? in[0].max : in[0].min,
					corner & 2 ? in[1].max : in[1].min);

		min = MIN(min, result);
		max = MAX(max, result);
	}
	/* With a constant, the other side's step carries over, if its max is one of its steps. */
	for (int i = 0; i < 2; i++) {
		__int128 factor = call->variant == '*' ? in[!i].min : 1;

		if (bounds_is_constant(&in[!i]) &&
		    ((uint64_t)in[i].max - (uint64_t)in[i].min) % in[i].step == 0)
			step = (unsigned __int128)(factor < 0 ? -factor : factor) * in[i].step;
	}
	narrow_result(min, max, step, out);
}

bool copy_if_in_range(const struct call *call, datum *restrict out)
{
	memcpy(out, call_vector(call, 0), call->rows * sizeof(*out));
	return !call->operands[0].is_constant && all_in_range(call->expr->type, out, call->rows);
}

void bounds_if_in_range(struct call *call, const struct bounds *in, struct bounds *out)
{
	(void)call;
	if (!in->has_boxed)
		narrow_result(in->min, in->max, in->step, out);
}

ROW_KERNEL(divide)
{
	if (!in[1])
		return division_by_zero(call->err);
	if (in[1] == -1)
		return give_integer(call, call->variant == '/' ? -(__int128)in[0] : 0, out);
	return give(out, call->variant == '/' ? in[0] / in[1] : in[0] % in[1]);
}

BATCH_KERNEL(divide_all)
{
	datum divisor = *call->operands[1].values;
	datum signs = 0;

	if (call->operands[1].is_constant &&
	    floor_to_stride(call_vector(call, 0), call->rows, 0, divisor, out)) {
		/* The division rounds to zero, so a negative number's multiple is the one above. */
		FOR_EACH_VALUE(out[row] += value < 0 && out[row] != value ? divisor : 0);
		if (call->variant == '/')
			divide_multiples(out, call->rows, divisor);
		else
			FOR_EACH_VALUE(out[row] = value - out[row]);
		return true;
	}
	FOR_EACH_PAIR((void)left; signs |= right | (datum)((uint64_t)right - 1));
	if (signs < 0)
		return false;
	FOR_EACH_PAIR(out[row] = call->variant == '/' ? left / right : left % right);
	return true;
}

BOUNDS_RULE(division_bounds)
{
	__int128 largest = MAX(-(__int128)in[1].min, in[1].max) - 1;

	if (call->variant == '%' && largest >= 0)
		bounds_narrow(out, MAX(MIN(in[0].min, 0), -largest),
			      MIN(MAX(in[0].max, 0), largest), 1);
	else if (in[1].min > 0 || in[1].max < 0)
		bounds_at_corners(call, in, out);
}

ROW_KERNEL(negate)
{
	return give_integer(call, -(__int128)in[0], out);
}

ROW_KERNEL(absolute)
{
	return in[0] < 0 ? negate(call, in, out) : give(out, in[0]);
}

BOUNDS_RULE(absolute_bounds)
{
	bounds_narrow(out, 0, MAX(-(__int128)in->min, in->max), 1);
}

ROW_KERNEL(invert)
{
	return give(out, ~in[0]);
}

static inline datum combine(int operation, datum left, datum right)
{
	return operation == '&' ? left & right : operation == '|' ? left | right : left ^ right;
}

ROW_KERNEL(combine_bits)
{
	return give(out, combine(call->variant, in[0], in[1]));
}

BATCH_KERNEL(combine_all_bits)
{
	if (call->variant == '&')
		FOR_EACH_PAIR(out[row] = left & right);
	else if (call->variant == '|')
		FOR_EACH_PAIR(out[row] = left | right);
	else
		FOR_EACH_PAIR(out[row] = left ^ right);
	return true;
}

BOUNDS_RULE(bit_bounds)
{
	for (size_t i = 0; call->variant == '&' && i < 2; i++)
		if (in[i].min >= 0)
			bounds_narrow(out, 0, in[i].max, 1);
	if (in[0].min >= 0 && in[1].min >= 0)
		bounds_narrow(out, 0,
			      ((__int128)1 << bit_width((uint64_t)(in[0].max | in[1].max))) - 1, 1);
}

/* As in PostgreSQL on x86, the count wraps at the width, and bits that leave are lost. */
static inline datum shift_count(enum type type, datum count)
{
	return count & (type == TYPE_INT8 ? 63 : 31);
}

ROW_KERNEL(shift_left)
{
	enum type type = call->expr->type;
	uint64_t bits = (uint64_t)in[0] << shift_count(type, in[1]);

	return give(out, type == TYPE_INT2   ? (int16_t)bits
			 : type == TYPE_INT4 ? (int32_t)bits
					     : (datum)bits);
}

ROW_KERNEL(shift_right)
{
	return give(out, in[0] >> shift_count(call->expr->type, in[1]));
}

BATCH_KERNEL(shift_all_right)
{
	enum type type = call->expr->type;

	FOR_EACH_PAIR(out[row] = left >> shift_count(type, right));
	return true;
}

BOUNDS_RULE(shift_right_bounds)
{
	if (bounds_is_constant(&in[1]))
		bounds_at_corners(call, in, out);
}

// clang-format off
#define BINARY(name, operation, kernel, batch_function, rule, type)                                \
	{FUNCTION(name, kernel, type, type, type), .variant = (operation),                         \
	 .batch = (batch_function), .bounds = (rule)}

#define INTEGER_FUNCTIONS(type)                                                                    \
	BINARY("+", '+', calculate, arithmetic_batch, arithmetic_bounds, type),                    \
	BINARY("-", '-', calculate, arithmetic_batch, arithmetic_bounds, type),                    \
	BINARY("*", '*', calculate, arithmetic_batch, arithmetic_bounds, type),                    \
	BINARY("/", '/', divide, divide_all, division_bounds, type),                               \
	BINARY("%", '%', divide, divide_all, division_bounds, type),                               \
	BINARY("mod", '%', divide, divide_all, division_bounds, type),                             \
	BINARY("&", '&', combine_bits, combine_all_bits, bit_bounds, type),                        \
	BINARY("|", '|', combine_bits, combine_all_bits, bit_bounds, type),                        \
	BINARY("#", '#', combine_bits, combine_all_bits, bit_bounds, type),                        \
	{FUNCTION("<<", shift_left, type, type, TYPE_INT4)},                                       \
	{FUNCTION(">>", shift_right, type, type, TYPE_INT4), .batch = shift_all_right,             \
	 .bounds = shift_right_bounds},                                                            \
	{FUNCTION("~", invert, type, type), .bounds = bounds_at_corners},                          \
	{FUNCTION("+", give_first, type, type), .bounds = bounds_of_first},                        \
	{FUNCTION("-", negate, type, type), .bounds = bounds_at_corners},                          \
	{FUNCTION("@", absolute, type, type), .bounds = absolute_bounds},                          \
	{FUNCTION("abs", absolute, type, type), .bounds = absolute_bounds}
// clang-format on

const struct function integer_functions[] = {
	INTEGER_FUNCTIONS(TYPE_INT2),
	INTEGER_FUNCTIONS(TYPE_INT4),
	INTEGER_FUNCTIONS(TYPE_INT8),
	{0},
};
