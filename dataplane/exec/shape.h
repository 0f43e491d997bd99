/* The columns that rows have at each point of a plan. Results live in `arena` or in the plan. */
#pragma once

#include "weir/dataplane/exec/plan.h"

struct shape {
	size_t width;
	const enum type *types;
};

struct shape shape_of_output(const struct plan_stage *stage, struct arena *arena);
struct shape shape_of_source(const struct plan *plan, const struct plan_source *source,
			     struct arena *arena);
struct shape shape_after_step(const struct plan *plan, const struct plan_step *step,
			      struct shape input, struct arena *arena);
struct shape shape_after_grouping(const struct grouping *grouping, struct shape input,
				  struct arena *arena);

static inline bool step_has_side(const struct plan_step *step)
{
	return step->kind == STEP_JOIN || step->kind == STEP_MEMBER;
}

static inline bool step_drops_rows(const struct plan_step *step)
{
	return step->kind == STEP_FILTER || (step->kind == STEP_JOIN && !step->keeps_unmatched);
}
