#include "tests/dataplane/exec/draft.h"

#include "weir/dataplane/expr/build.h"

static void set_shape(struct draft *draft, struct shape shape)
{
	struct column *columns = ARENA_NEW(&draft->arena, struct column, shape.width);

	for (size_t i = 0; i < shape.width; i++)
		columns[i].type = shape.types[i];
	draft->shape = shape;
	draft->stage->columns = columns;
	draft->stage->column_count = shape.width;
}

static void start_steps(struct draft *draft, struct plan_steps *steps)
{
	steps->items = ARENA_NEW(&draft->arena, struct plan_step, DRAFT_ITEMS_MAX);
	draft->steps = steps;
}

void draft_stage(struct draft *draft, struct plan_source source)
{
	draft->plan.stages = draft->stages;
	draft->stage = &draft->stages[draft->plan.stage_count++];
	draft->stage->inputs = ARENA_NEW(&draft->arena, struct plan_input, DRAFT_ITEMS_MAX);
	draft->stage->order = ARENA_NEW(&draft->arena, struct order_key, DRAFT_ITEMS_MAX);
	draft_union(draft, source);
}

void draft_union(struct draft *draft, struct plan_source source)
{
	struct plan_input *input = (void *)&draft->stage->inputs[draft->stage->input_count++];

	input->source = source;
	start_steps(draft, &input->steps);
	set_shape(draft, shape_of_source(&draft->plan, &source, &draft->arena));
}

struct plan_step *draft_step(struct draft *draft, struct plan_step step)
{
	struct plan_step *added = (void *)&draft->steps->items[draft->steps->count++];

	*added = step;
	set_shape(draft, shape_after_step(&draft->plan, added, draft->shape, &draft->arena));
	return added;
}

void draft_group(struct draft *draft)
{
	static const struct aggregate count = {AGGREGATE_COUNT_ROWS};
	struct grouping grouping = {draft->shape.width, 1, &count};

	draft->stage->grouping = arena_copy(&draft->arena, &grouping, sizeof(grouping));
	start_steps(draft, &draft->stage->steps);
	set_shape(draft, shape_after_grouping(&grouping, draft->shape, &draft->arena));
}

void draft_order(struct draft *draft, struct order_key key)
{
	((struct order_key *)draft->stage->order)[draft->stage->order_count++] = key;
}

void draft_limit(struct draft *draft, uint64_t offset, uint64_t limit)
{
	draft->stage->offset = offset;
	draft->stage->has_limit = true;
	draft->stage->limit = limit;
}

const struct expr *draft_column(struct draft *draft, uint32_t index)
{
	return expr_column(&draft->arena, draft->shape.types[index], index);
}

const struct expr *draft_number(struct draft *draft, int64_t number)
{
	return expr_constant(&draft->arena, TYPE_INT8, number);
}

const struct expr *draft_operator(struct draft *draft, const struct expr *left, const char *name,
				  const struct expr *right)
{
	struct error err;
	struct expr_builder builder = {&draft->arena, .err = &err};

	assert_ok(build_operator(&builder, name, left, right, &left), &err);
	return left;
}

void draft_where(struct draft *draft, uint32_t column, const char *name, int64_t number)
{
	const struct expr *condition = draft_operator(draft, draft_column(draft, column), name,
						      draft_number(draft, number));

	draft_step(draft, (struct plan_step){STEP_FILTER, .condition = condition});
}

struct plan_step draft_on_columns(struct draft *draft, enum step_kind kind, const int *columns)
{
	const struct expr **exprs = ARENA_NEW(&draft->arena, const struct expr *, DRAFT_ITEMS_MAX);
	struct plan_step step = {kind, 0, exprs};

	for (; *columns >= 0; columns++)
		exprs[step.expr_count++] = draft_column(draft, (uint32_t)*columns);
	return step;
}
