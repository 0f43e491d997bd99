/* min(x) and max(x), of any type. */
#include "dataplane/group/fold_method.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/value.h"

/* With no branch, since a group's first row comes at no set time. */
WEIR_INLINE datum value_or(const datum *state, datum unseen)
{
	return state[VALUE] | (unseen & -(datum)(state[SEEN] == 0));
}

WEIR_INLINE int step_min_integer(const struct fold_context *context, datum *state,
				 const datum *other)
{
	(void)context;
	state[VALUE] = MIN(value_or(state, INT64_MAX), other[VALUE]);
	state[SEEN] = 1;
	return 0;
}

WEIR_INLINE int step_max_integer(const struct fold_context *context, datum *state,
				 const datum *other)
{
	(void)context;
	state[VALUE] = MAX(value_or(state, INT64_MIN), other[VALUE]);
	state[SEEN] = 1;
	return 0;
}

WEIR_INLINE int compare(enum type type, datum left, datum right)
{
	bool inline_numbers = (left | right) >= 0 && !type_is_text(type);

	return inline_numbers && type_is_boxable(type) ? (left > right) - (left < right)
						       : value_compare(type, left, right);
}

WEIR_INLINE int step_min(const struct fold_context *context, datum *state, const datum *other)
{
	if (state[SEEN] && compare(context->fold->input, other[VALUE], state[VALUE]) >= 0)
		return 0;
	return step_keep(context, state, other);
}

WEIR_INLINE int step_max(const struct fold_context *context, datum *state, const datum *other)
{
	if (state[SEEN] && compare(context->fold->input, other[VALUE], state[VALUE]) <= 0)
		return 0;
	return step_keep(context, state, other);
}

FOLD_METHOD(min_integer, 2, finish_values);
FOLD_METHOD(max_integer, 2, finish_values);
FOLD_METHOD(min, 2, finish_values);
FOLD_METHOD(max, 2, finish_values);

static bool is_ordered_as_integer(enum type type)
{
	return !type_is_float(type) && !type_is_boxable(type);
}

const struct fold_method *choose_min(enum type input, enum type *result)
{
	*result = input;
	return is_ordered_as_integer(input) ? &method_min_integer : &method_min;
}

const struct fold_method *choose_max(enum type input, enum type *result)
{
	*result = input;
	return is_ordered_as_integer(input) ? &method_max_integer : &method_max;
}
