/* sum(x), of integers, floats, numerics and intervals. */
#include <math.h>

#include "dataplane/group/fold_method.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/value.h"

/* An integer sum is VALUE + CARRY * 2^64. */
#define CARRY (VALUE + 1)

WEIR_INLINE int step_sum_integer(const struct fold_context *context, datum *state,
				 const datum *other)
{
	datum carry = other[CARRY];

	(void)context;
	state[SEEN] = 1;
	if (__builtin_expect(__builtin_add_overflow(state[VALUE], other[VALUE], &state[VALUE]), 0))
		carry += other[VALUE] < 0 ? -1 : 1;
	if (carry)
		state[CARRY] += carry;
	return 0;
}

static int overflow_error(struct error *err)
{
	return error_sql(err, "22003", "value out of range: overflow");
}

WEIR_INLINE int step_sum_float(const struct fold_context *context, datum *state, const datum *other)
{
	double left = state[SEEN] ? datum_to_double(state[VALUE]) : -0.0;
	double right = datum_to_double(other[VALUE]);

	if (isinf(left + right) && !isinf(left) && !isinf(right))
		return overflow_error(context->err);
	state[SEEN] = 1;
	state[VALUE] = datum_from_double(left + right);
	return 0;
}

WEIR_INLINE int step_sum_boxable(const struct fold_context *context, datum *state,
				 const datum *other)
{
	datum sum;

	if (!state[SEEN])
		return step_keep(context, state, other);
	TRY(value_add(context->fold->input, state[VALUE], other[VALUE], context->states->arena,
		      &sum, context->err));
	/* Adding zero may hand back the other operand, which is only borrowed. */
	if (sum == other[VALUE])
		return step_keep(context, state, other);
	state[VALUE] = sum;
	return 0;
}

/* For a sum that is negative or has carried. */
static int finish_integer(const struct fold_context *context, const datum *state, datum *value)
{
	if (context->fold->result == TYPE_NUMERIC)
		*value = numeric_from_int128(state[CARRY] * ((__int128)1 << 64) + state[VALUE],
					     context->states->arena);
	else if (state[CARRY])
		return error_sql(context->err, "22003", "bigint out of range");
	return 0;
}

static int finish_integers(struct fold_context context, datum *values, uint8_t *nulls)
{
	const datum *words = state_at(&context, 0);
	size_t stride = context.states->stride;

	for (size_t row = 0; row < context.rows; row++) {
		const datum *state = words + row * stride;

		nulls[row] = !state[SEEN];
		values[row] = state[VALUE];
		if (state[VALUE] < 0 || state[CARRY])
			TRY(finish_integer(&context, state, &values[row]));
	}
	return 0;
}

static int finish_floats(struct fold_context context, datum *values, uint8_t *nulls)
{
	TRY(finish_values(context, values, nulls));
	for (size_t row = 0; context.fold->result == TYPE_FLOAT4 && row < context.rows; row++) {
		double sum = datum_to_double(values[row]);

		if (isinf((float)sum) && !isinf(sum))
			return overflow_error(context.err);
		values[row] = datum_from_double((float)sum);
	}
	return 0;
}

FOLD_METHOD(sum_integer, 3, finish_integers);
FOLD_METHOD(sum_float, 2, finish_floats);
FOLD_METHOD(sum_boxable, 2, finish_values);

const struct fold_method *choose_sum(enum type input, enum type *result)
{
	if (type_is_integer(input)) {
		*result = input == TYPE_INT8 ? TYPE_NUMERIC : TYPE_INT8;
		return &method_sum_integer;
	}
	if (type_is_float(input))
		return &method_sum_float;
	return input == TYPE_NUMERIC || input == TYPE_INTERVAL ? &method_sum_boxable : NULL;
}
