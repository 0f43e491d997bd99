/* What an aggregate's file is made of. A method is one inline step, "take this state into that
 * one", from which the loops over rows and over partial states are both made: a row is the state of
 * a group of one. */
#pragma once

#include "dataplane/group/fold.h"
#include "dataplane/group/together.h"

/* A count is its first word. For the others that word says whether there is a value. */
enum {
	SEEN,
	VALUE = FOLD_VALUE_WORD,
	WORDS_MAX = 3,
};

struct fold_context {
	const struct fold *fold;
	const struct states *states;
	const uint32_t *groups;
	size_t rows;
	struct error *err;
};

struct fold_method {
	size_t words;
	int (*update)(struct fold_context context, const struct vector *input);
	int (*combine)(struct fold_context context, const datum *others, size_t stride);
	int (*finish)(struct fold_context context, datum *values, uint8_t *nulls);
};

/* Returns NULL if the aggregate does not take `input`. */
typedef const struct fold_method *fold_chooser(enum type input, enum type *result);

#define AGGREGATE(kind, name, chooser, ...) fold_chooser chooser;
#include "weir/dataplane/group/aggregates.def"
#undef AGGREGATE

/* `other` has seen a value. */
typedef int fold_step(const struct fold_context *context, datum *state, const datum *other);

/* The step that takes the other's value as it is. */
WEIR_INLINE int step_keep(const struct fold_context *context, datum *state, const datum *other)
{
	state[SEEN] = 1;
	state[VALUE] = datum_keep(context->states->arena, context->fold->input, other[VALUE]);
	return 0;
}

WEIR_INLINE const datum *state_at(const struct fold_context *context, size_t row)
{
	return context->states->words + context->fold->word + row * context->states->stride;
}

/* The finish that gives each state's value as it is. */
int finish_values(struct fold_context context, datum *values, uint8_t *nulls);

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

WEIR_INLINE int update_row(const struct fold_context *context, const datum *values,
			   const uint8_t *nulls, size_t row, datum *state, bool counts,
			   fold_step *step)
{
	datum one[WORDS_MAX] = {
		[SEEN] = nulls ? !nulls[row] : 1, [VALUE] = counts ? 0 : values[row]};

	return counts || one[SEEN] ? step(context, state, one) : 0;
}

WEIR_INLINE int update_some(const struct fold_context *context, const datum *values,
			    const uint8_t *nulls, datum *words, size_t stride, size_t at,
			    size_t some, bool counts, fold_step *step)
{
	datum *states[TOGETHER];

	find_states(words, stride, context->groups + at, some, states);
	UNROLLED
	for (size_t i = 0; i < some; i++)
		TRY(update_row(context, values, nulls, at + i, states[i], counts, step));
	return 0;
}

WEIR_INLINE int update_rows(const struct fold_context *context, const datum *values,
			    const uint8_t *nulls, datum *words, bool grouped, bool counts,
			    fold_step *step)
{
	size_t stride = context->states->stride;

	if (grouped)
		FOR_EACH_RUN(at, some, context->rows,
			     TRY(update_some(context, values, nulls, words, stride, at, some,
					     counts, step)));
	for (size_t row = 0; !grouped && row < context->rows; row++)
		TRY(update_row(context, values, nulls, row, words, counts, step));
	return 0;
}

WEIR_INLINE int update_all(const struct fold_context *context, const struct vector *input,
			   bool counts, fold_step *step)
{
	const datum *values = counts ? NULL : input->values;
	const uint8_t *nulls = input ? input->nulls : NULL;
	datum *words = context->states->words + context->fold->word;
	datum local[WORDS_MAX] = {0};

	if (context->groups)
		return nulls ? update_rows(context, values, nulls, words, true, counts, step)
			     : update_rows(context, values, NULL, words, true, counts, step);
	if (counts && !nulls)
		return step(context, words, (const datum[WORDS_MAX]){(datum)context->rows});
	/* One group's state stays in registers. */
	TRY(nulls ? update_rows(context, values, nulls, local, false, counts, step)
		  : update_rows(context, values, NULL, local, false, counts, step));
	return local[SEEN] ? step(context, words, local) : 0;
}

WEIR_INLINE int combine_all(const struct fold_context *context, const datum *others, size_t stride,
			    bool counts, fold_step *step)
{
	datum *words = context->states->words + context->fold->word;

	for (size_t row = 0; row < context->rows; row++) {
		const datum *other = others + row * stride + context->fold->word;
		size_t group = context->groups ? context->groups[row] : 0;

		if (counts || other[SEEN])
			TRY(step(context, words + group * context->states->stride, other));
	}
	return 0;
}

/* Defines method_NAME from step_NAME. A state of one word is a count. */
#define FOLD_METHOD(name, words, finish)                                                           \
	static int update_##name(struct fold_context context, const struct vector *input)          \
	{                                                                                          \
		return update_all(&context, input, (words) == 1, step_##name);                     \
	}                                                                                          \
	static int combine_##name(struct fold_context context, const datum *others, size_t stride) \
	{                                                                                          \
		return combine_all(&context, others, stride, (words) == 1, step_##name);           \
	}                                                                                          \
	static const struct fold_method method_##name = {words, update_##name, combine_##name,     \
							 finish}
