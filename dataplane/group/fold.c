/* The table of aggregates, and the calls that go through it. */
#include "dataplane/group/fold.h"

#include "dataplane/group/fold_method.h"

static const struct {
	const char *name;
	fold_chooser *choose;
	enum aggregate_kind combiner;
	bool ignores_repeats;
} kinds[] = {
#define AGGREGATE(kind, name, chooser, combiner, ignores_repeats)                                  \
	{name, chooser, AGGREGATE_##combiner, ignores_repeats},
#include "weir/dataplane/group/aggregates.def"
#undef AGGREGATE
};

const char *aggregate_kind_name(enum aggregate_kind kind)
{
	return kinds[kind].name;
}

enum aggregate_kind aggregate_combiner(enum aggregate_kind kind)
{
	return kinds[kind].combiner;
}

bool aggregate_ignores_repeats(enum aggregate_kind kind)
{
	return kinds[kind].ignores_repeats;
}

bool fold_init(struct fold *fold, enum aggregate_kind kind, enum type input)
{
	*fold = (struct fold){.input = input, .result = input};
	fold->method = kinds[kind].choose(input, &fold->result);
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
	return fold->method->words > VALUE && type_is_boxable(fold->input);
}

int fold_update(const struct fold *fold, const struct states *states, const uint32_t *groups,
		const struct vector *input, size_t rows, struct error *err)
{
	return fold->method->update((struct fold_context){fold, states, groups, rows, err}, input);
}

int fold_combine(const struct fold *fold, const struct states *states, const uint32_t *groups,
		 const datum *others, size_t stride, size_t rows, struct error *err)
{
	return fold->method->combine((struct fold_context){fold, states, groups, rows, err}, others,
				     stride);
}

int finish_values(struct fold_context context, datum *values, uint8_t *nulls)
{
	const datum *words = state_at(&context, 0);
	size_t stride = context.states->stride;

	for (size_t row = 0; row < context.rows; row++) {
		nulls[row] = !words[row * stride + SEEN];
		values[row] = words[row * stride + VALUE];
	}
	return 0;
}

int fold_finish(const struct fold *fold, const struct states *states, size_t rows, datum *values,
		uint8_t *nulls, struct error *err)
{
	return fold->method->finish((struct fold_context){fold, states, NULL, rows, err}, values,
				    nulls);
}
