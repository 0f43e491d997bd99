/* count(*) and count(x). */
#include "dataplane/group/fold_method.h"

WEIR_INLINE int step_count(const struct fold_context *context, datum *state, const datum *other)
{
	(void)context;
	state[SEEN] = (datum)((uint64_t)state[SEEN] + (uint64_t)other[SEEN]);
	return 0;
}

static int finish_counts(struct fold_context context, datum *values, uint8_t *nulls)
{
	const datum *words = state_at(&context, 0);
	size_t stride = context.states->stride;

	memset(nulls, 0, context.rows);
	for (size_t row = 0; row < context.rows; row++)
		values[row] = words[row * stride];
	return 0;
}

FOLD_METHOD(count, 1, finish_counts);

const struct fold_method *choose_count(enum type input, enum type *result)
{
	(void)input;
	*result = TYPE_INT8;
	return &method_count;
}
