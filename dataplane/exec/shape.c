#include "dataplane/exec/shape.h"

/* The first `kept` of the input's types, with room for `added` more. */
static enum type *extend(struct shape input, size_t kept, size_t added, struct arena *arena)
{
	enum type *types = ARENA_NEW(arena, enum type, kept + added);

	for (size_t i = 0; i < kept; i++)
		types[i] = input.types[i];
	return types;
}

static struct shape append_output(struct shape input, const struct plan_stage *stage,
				  struct arena *arena)
{
	enum type *types = extend(input, input.width, stage->column_count, arena);

	for (size_t i = 0; i < stage->column_count; i++)
		types[input.width + i] = stage->columns[i].type;
	return (struct shape){input.width + stage->column_count, types};
}

struct shape shape_of_output(const struct plan_stage *stage, struct arena *arena)
{
	return append_output((struct shape){0}, stage, arena);
}

struct shape shape_of_source(const struct plan *plan, const struct plan_source *source,
			     struct arena *arena)
{
	if (source->kind == SOURCE_STAGE)
		return shape_of_output(&plan->stages[source->index], arena);
	if (source->kind == SOURCE_ROWS)
		return (struct shape){source->column_count, source->types};

	const struct plan_table *table = &plan->tables[source->index];

	return (struct shape){table->column_count, table->types};
}

struct shape shape_after_step(const struct plan *plan, const struct plan_step *step,
			      struct shape input, struct arena *arena)
{
	enum type *types;

	switch (step->kind) {
	case STEP_PROJECT:
		types = ARENA_NEW(arena, enum type, step->expr_count);
		for (size_t i = 0; i < step->expr_count; i++)
			types[i] = step->exprs[i]->type;
		return (struct shape){step->expr_count, types};
	case STEP_JOIN:
		return append_output(input, &plan->stages[step->side], arena);
	case STEP_MEMBER:
		types = extend(input, input.width, 1, arena);
		types[input.width] = TYPE_BOOL;
		return (struct shape){input.width + 1, types};
	default:
		return input;
	}
}

struct shape shape_after_grouping(const struct grouping *grouping, struct shape input,
				  struct arena *arena)
{
	enum type *types = extend(input, grouping->key_count, grouping->aggregate_count, arena);

	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &grouping->aggregates[i];
		enum type argument =
			aggregate->column_count ? input.types[aggregate->columns[0]] : TYPE_INT8;

		aggregate_result_type(aggregate->kind, argument, &types[grouping->key_count + i]);
	}
	return (struct shape){grouping->key_count + grouping->aggregate_count, types};
}
