/* Each method is one inline step, "take this state into that one", from which the loops over rows
 * and over partial states are both made: a row is the state of a group of one. */
#include "dataplane/group/fold.h"

#include <math.h>

#include "dataplane/group/together.h"
#include "weir/storage/types/value.h"

/* Counts use the first word. For the others it says whether there is a value. An integer sum is
 * VALUE + CARRY * 2^64. */
enum {
	SEEN,
	VALUE = FOLD_VALUE_WORD,
	CARRY,
	WORDS_MAX
};

struct context {
	const struct fold *fold;
	const struct states *states;
	const uint32_t *groups;
	size_t rows;
	struct error *err;
};

struct fold_method {
	size_t words;
	int (*update)(struct context context, const struct vector *input);
	int (*combine)(struct context context, const datum *others, size_t stride);
};

/* `other` has seen a value. */
typedef int fold_step(const struct context *context, datum *state, const datum *other);

WEIR_INLINE int step_count(const struct context *context, datum *state, const datum *other)
{
	(void)context;
	state[SEEN] = (datum)((uint64_t)state[SEEN] + (uint64_t)other[SEEN]);
	return 0;
}

WEIR_INLINE int step_sum_integer(const struct context *context, datum *state, const datum *other)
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

WEIR_INLINE int step_sum_float(const struct context *context, datum *state, const datum *other)
{
	double left = state[SEEN] ? datum_to_double(state[VALUE]) : -0.0;
	double right = datum_to_double(other[VALUE]);

	if (isinf(left + right) && !isinf(left) && !isinf(right))
		return overflow_error(context->err);
	state[SEEN] = 1;
	state[VALUE] = datum_from_double(left + right);
	return 0;
}

WEIR_INLINE int keep(const struct context *context, datum *state, const datum *other)
{
	state[SEEN] = 1;
	state[VALUE] = datum_keep(context->states->arena, context->fold->input, other[VALUE]);
	return 0;
}

WEIR_INLINE int step_sum_boxable(const struct context *context, datum *state, const datum *other)
{
	datum sum;

	if (!state[SEEN])
		return keep(context, state, other);
	TRY(value_add(context->fold->input, state[VALUE], other[VALUE], context->states->arena,
		      &sum, context->err));
	/* Adding zero may hand back the other operand, which is only borrowed. */
	if (sum == other[VALUE])
		return keep(context, state, other);
	state[VALUE] = sum;
	return 0;
}

/* With no branch, since a group's first row comes at no set time. */
WEIR_INLINE datum value_or(const datum *state, datum unseen)
{
	return state[VALUE] | (unseen & -(datum)(state[SEEN] == 0));
}

WEIR_INLINE int step_min_integer(const struct context *context, datum *state, const datum *other)
{
	(void)context;
	state[VALUE] = MIN(value_or(state, INT64_MAX), other[VALUE]);
	state[SEEN] = 1;
	return 0;
}

WEIR_INLINE int step_max_integer(const struct context *context, datum *state, const datum *other)
{
	(void)context;
	state[VALUE] = MAX(value_or(state, INT64_MIN), other[VALUE]);
	state[SEEN] = 1;
	return 0;
}

WEIR_INLINE int compare(enum type type, datum left, datum right)
{
	bool inline_numbers = (left | right) >= 0 && type != TYPE_TEXT && type != TYPE_VARCHAR;

	return inline_numbers && type_is_boxable(type) ? (left > right) - (left < right)
						       : value_compare(type, left, right);
}

WEIR_INLINE int step_min(const struct context *context, datum *state, const datum *other)
{
	if (state[SEEN] && compare(context->fold->input, other[VALUE], state[VALUE]) >= 0)
		return 0;
	return keep(context, state, other);
}

WEIR_INLINE int step_max(const struct context *context, datum *state, const datum *other)
{
	if (state[SEEN] && compare(context->fold->input, other[VALUE], state[VALUE]) <= 0)
		return 0;
	return keep(context, state, other);
}

/* Where the states of some rows lie. */
WEIR_INLINE void find_states(datum *words, size_t stride, const uint32_t *groups, size_t some,
			     datum **states)
{
	UNROLLED
	for (size_t i = 0; i < some; i++) {
		states[i] = words + groups[i] * stride;
		PIN(states[i]);
	}
}

WEIR_INLINE int update_row(const struct context *context, const datum *values, const uint8_t *nulls,
			   size_t row, datum *state, fold_step *step)
{
	datum one[WORDS_MAX] = {
		[SEEN] = nulls ? !nulls[row] : 1, [VALUE] = step == step_count ? 0 : values[row]};

	return step == step_count || one[SEEN] ? step(context, state, one) : 0;
}

WEIR_INLINE int update_some(const struct context *context, const datum *values,
			    const uint8_t *nulls, datum *words, size_t stride, size_t at,
			    size_t some, fold_step *step)
{
	datum *states[TOGETHER];

	find_states(words, stride, context->groups + at, some, states);
	UNROLLED
	for (size_t i = 0; i < some; i++)
		TRY(update_row(context, values, nulls, at + i, states[i], step));
	return 0;
}

WEIR_INLINE int update_rows(const struct context *context, const datum *values,
			    const uint8_t *nulls, datum *words, bool grouped, fold_step *step)
{
	size_t stride = context->states->stride;

	if (grouped)
		FOR_EACH_RUN(
			at, some, context->rows,
			TRY(update_some(context, values, nulls, words, stride, at, some, step)));
	for (size_t row = 0; !grouped && row < context->rows; row++)
		TRY(update_row(context, values, nulls, row, words, step));
	return 0;
}

WEIR_INLINE int update(const struct context *context, const struct vector *input, fold_step *step)
{
	const datum *values = step == step_count ? NULL : input->values;
	const uint8_t *nulls = input ? input->nulls : NULL;
	datum *words = context->states->words + context->fold->word;
	datum local[WORDS_MAX] = {0};

	if (context->groups)
		return nulls ? update_rows(context, values, nulls, words, true, step)
			     : update_rows(context, values, NULL, words, true, step);
	if (step == step_count && !nulls)
		return step(context, words, (const datum[WORDS_MAX]){(datum)context->rows});
	/* One group's state stays in registers. */
	TRY(nulls ? update_rows(context, values, nulls, local, false, step)
		  : update_rows(context, values, NULL, local, false, step));
	return local[SEEN] ? step(context, words, local) : 0;
}

WEIR_INLINE int combine(const struct context *context, const datum *others, size_t stride,
			fold_step *step)
{
	datum *words = context->states->words + context->fold->word;

	for (size_t row = 0; row < context->rows; row++) {
		const datum *other = others + row * stride + context->fold->word;
		size_t group = context->groups ? context->groups[row] : 0;

		if (step == step_count || other[SEEN])
			TRY(step(context, words + group * context->states->stride, other));
	}
	return 0;
}

#define METHOD(name, words)                                                                        \
	static int update_##name(struct context context, const struct vector *input)               \
	{                                                                                          \
		return update(&context, input, step_##name);                                       \
	}                                                                                          \
	static int combine_##name(struct context context, const datum *others, size_t stride)      \
	{                                                                                          \
		return combine(&context, others, stride, step_##name);                             \
	}                                                                                          \
	static const struct fold_method method_##name = {words, update_##name, combine_##name};

METHOD(count, 1)
METHOD(sum_integer, 3)
METHOD(sum_float, 2)
METHOD(sum_boxable, 2)
METHOD(min_integer, 2)
METHOD(max_integer, 2)
METHOD(min, 2)
METHOD(max, 2)

static const struct fold_method *choose_sum(enum type input, enum type *result)
{
	if (input == TYPE_INT2 || input == TYPE_INT4 || input == TYPE_INT8) {
		*result = input == TYPE_INT8 ? TYPE_NUMERIC : TYPE_INT8;
		return &method_sum_integer;
	}
	if (type_is_float(input))
		return &method_sum_float;
	return input == TYPE_NUMERIC || input == TYPE_INTERVAL ? &method_sum_boxable : NULL;
}

bool fold_init(struct fold *fold, enum aggregate_kind kind, enum type input)
{
	bool ordered_as_integer = !type_is_float(input) && !type_is_boxable(input);

	*fold = (struct fold){.input = input, .result = input};
	switch (kind) {
	case AGGREGATE_COUNT_ROWS:
	case AGGREGATE_COUNT:
		fold->result = TYPE_INT8;
		fold->method = &method_count;
		break;
	case AGGREGATE_SUM:
		fold->method = choose_sum(input, &fold->result);
		break;
	case AGGREGATE_MIN:
		fold->method = ordered_as_integer ? &method_min_integer : &method_min;
		break;
	case AGGREGATE_MAX:
		fold->method = ordered_as_integer ? &method_max_integer : &method_max;
		break;
	default:
		break;
	}
	return fold->method != NULL;
}

bool aggregate_result_type(enum aggregate_kind kind, enum type input, enum type *result)
{
	struct fold fold;
	bool takes = fold_init(&fold, kind, input);

	*result = fold.result;
	return takes;
}

size_t fold_words(const struct fold *fold)
{
	return fold->method->words;
}

bool fold_boxes(const struct fold *fold)
{
	return fold->method != &method_count && type_is_boxable(fold->input);
}

int fold_update(const struct fold *fold, const struct states *states, const uint32_t *groups,
		const struct vector *input, size_t rows, struct error *err)
{
	return fold->method->update((struct context){fold, states, groups, rows, err}, input);
}

int fold_combine(const struct fold *fold, const struct states *states, const uint32_t *groups,
		 const datum *others, size_t stride, size_t rows, struct error *err)
{
	return fold->method->combine((struct context){fold, states, groups, rows, err}, others,
				     stride);
}

static int finish_value(const struct fold *fold, const datum *state, struct arena *arena,
			datum *value, struct error *err)
{
	*value = state[VALUE];
	if (fold->method == &method_sum_integer && fold->result == TYPE_NUMERIC) {
		*value = numeric_from_int128(state[CARRY] * ((__int128)1 << 64) + state[VALUE],
					     arena);
	} else if (fold->method == &method_sum_integer && state[CARRY]) {
		return error_sql(err, "22003", "bigint out of range");
	} else if (fold->result == TYPE_FLOAT4) {
		double sum = datum_to_double(*value);

		if (isinf((float)sum) && !isinf(sum))
			return overflow_error(err);
		*value = datum_from_double((float)sum);
	}
	return 0;
}

int fold_finish(const struct fold *fold, const struct states *states, size_t rows, datum *values,
		uint8_t *nulls, struct error *err)
{
	const datum *words = states->words + fold->word;
	size_t stride = states->stride;

	if (fold->method == &method_count) {
		memset(nulls, 0, rows);
		for (size_t row = 0; row < rows; row++)
			values[row] = words[row * stride];
		return 0;
	}

	bool is_sum = fold->method == &method_sum_integer;
	datum unusual =
		fold->result == TYPE_FLOAT4 ? -1 : 0; /* negative if some value needs care */

	for (size_t row = 0; row < rows; row++) {
		const datum *state = words + row * stride;

		nulls[row] = !state[SEEN];
		values[row] = state[VALUE];
		unusual |= is_sum ? state[VALUE] | -(datum)(state[CARRY] != 0) : 0;
	}
	for (size_t row = 0; unusual < 0 && row < rows; row++)
		TRY(finish_value(fold, words + row * stride, states->arena, &values[row], err));
	return 0;
}
