/* Follows the table's columns through the steps. Each filter and inner join adds a condition on
 * them, and a membership test adds one for the filter that reads its verdict. */
#include "dataplane/exec/pruning.h"

#include "dataplane/exec/condition_screen.h"

/* For the rows that match some row of the step's side. */
static const struct screen *screen_of_side(const struct screen_maker *maker,
					   const struct step_setup *setup)
{
	const struct plan_step *step = setup->step;
	const struct rowset *side = setup->side->rowset;
	size_t count = step->expr_count + (step->address != NULL);
	const struct screen **parts = ARENA_NEW(maker->arena, const struct screen *, count);

	for (size_t i = 0; i < count; i++) {
		bool is_key = i < step->expr_count;
		struct origin origin = origin_of(maker, is_key ? step->exprs[i] : step->address);

		if (origin.is_stored)
			parts[i] = screen_of_values(
				maker->arena, origin.position,
				(is_key ? rank_set_of_values : rank_set_within)(
					&side->columns[i], side->rows, maker->arena));
	}
	return screen_of_parts(maker->arena, SCREEN_ALL, parts, count);
}

static const struct screen *screen_of_step(const struct screen_maker *maker,
					   const struct step_setup *setup)
{
	if (setup->step->kind == STEP_FILTER)
		return screen_of_condition(maker, setup->step->condition);
	return step_drops_rows(setup->step) ? screen_of_side(maker, setup) : NULL;
}

static const struct origin *origins_after(const struct screen_maker *maker,
					  const struct step_setup *setup, size_t input_width)
{
	const struct plan_step *step = setup->step;
	struct origin *origins = ARENA_NEW(maker->arena, struct origin, setup->output.width);

	if (step->kind != STEP_PROJECT)
		memcpy(origins, maker->origins, input_width * sizeof(*origins));
	if (step->kind == STEP_MEMBER)
		origins[input_width].if_true = screen_of_side(maker, setup);
	for (size_t i = 0; step->kind == STEP_PROJECT && i < step->expr_count; i++)
		if (step->exprs[i]->kind == EXPR_COLUMN)
			origins[i] = maker->origins[step->exprs[i]->index];
	return origins;
}

const struct screen *pruning_screen(const struct pipeline *pipeline, struct arena *arena)
{
	size_t width = pipeline->input.width;
	size_t count = pipeline->count;

	while (count > 0 && !step_drops_rows(pipeline->setups[count - 1].step))
		count--;
	if (!count)
		return NULL;

	const struct screen **parts = ARENA_NEW(arena, const struct screen *, count);
	struct origin *origins = ARENA_NEW(arena, struct origin, width);
	struct screen_maker maker = {arena, pipeline->setups->context, origins};

	for (uint32_t i = 0; i < width; i++)
		origins[i] = (struct origin){true, i};
	for (size_t i = 0; i < count; i++) {
		parts[i] = screen_of_step(&maker, &pipeline->setups[i]);
		maker.origins = origins_after(&maker, &pipeline->setups[i], width);
		width = pipeline->setups[i].output.width;
	}
	return screen_of_parts(arena, SCREEN_ALL, parts, count);
}
