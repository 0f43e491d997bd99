/* Adds steps to flows, and closes flows into stages. A projection stays pending in a branch's
 * outputs for as long as it can, so that picking and reordering columns costs no step. */
#include "control/plan/flow.h"

struct flow flow_open(struct planner *planner, struct flow_branch branch, const enum type *types,
		      size_t width)
{
	branch.width = width;
	branch.outputs = EXPRS_NEW(planner->arena, width);
	for (size_t i = 0; i < width; i++)
		branch.outputs[i] = expr_column(planner->arena, types[i], i);
	return (struct flow){width, 1, arena_copy(planner->arena, &branch, sizeof(branch))};
}

struct flow flow_of_stage(struct planner *planner, uint32_t stage)
{
	size_t width = planner->stages[stage].column_count;
	enum type *types = ARENA_NEW(planner->arena, enum type, width);

	for (size_t i = 0; i < width; i++)
		types[i] = planner->stages[stage].columns[i].type;
	return flow_open(planner, (struct flow_branch){.source = {SOURCE_STAGE, stage}}, types,
			 width);
}

void flow_keep(struct flow *flow, const bool *columns)
{
	for (size_t at = 0; at < flow->branch_count; at++)
		for (size_t i = 0; i < flow->width; i++)
			if (!columns[i])
				flow->branches[at].outputs[i] = NULL;
}

static int append_step(struct planner *planner, struct flow_branch *branch, struct plan_step step,
		       size_t width)
{
	if (branch->step_count == PLAN_STEPS_MAX)
		return plan_too_complex(planner, "steps in a stage", PLAN_STEPS_MAX);
	if (width > PLAN_WIDTH_MAX)
		return plan_too_complex(planner, "columns", PLAN_WIDTH_MAX);
	LIST_PUSH(planner->arena, branch->steps, branch->step_count, step);
	branch->width = width;
	return query_check_memory(planner->arena, planner->err);
}

/* Makes the wanted outputs the branch's only columns, in order. */
static int apply_outputs(struct planner *planner, struct flow_branch *branch, size_t flow_width)
{
	const struct expr **exprs = EXPRS_NEW(planner->arena, flow_width);
	size_t count = 0;

	for (size_t i = 0; i < flow_width; i++) {
		if (!branch->outputs[i])
			continue;
		exprs[count] = branch->outputs[i];
		branch->outputs[i] = expr_column(planner->arena, exprs[count]->type, count);
		count++;
	}
	if (exprs_are_columns(exprs, count, branch->width))
		return 0;
	return append_step(planner, branch, (struct plan_step){STEP_PROJECT, count, exprs}, count);
}

static bool any_computed(const struct expr *const *exprs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (exprs[i] && exprs[i]->argument_count)
			return true;
	return false;
}

/* Computes the outputs that are more than a column or a constant, so that none is done twice. */
static int settle_outputs(struct planner *planner, struct flow_branch *branch, size_t flow_width)
{
	return any_computed(branch->outputs, flow_width)
		       ? apply_outputs(planner, branch, flow_width)
		       : 0;
}

/* Rewrites an expression over a flow's columns as one over a branch's own. */
struct lowering {
	struct planner *planner;
	struct flow_branch *branch;
	int rc;
};

static int lower_list(struct planner *planner, struct flow_branch *branch,
		      const struct expr *const *exprs, size_t count, const struct expr ***lowered);

static int lower_subquery(struct planner *planner, struct flow_branch *branch,
			  const struct expr *expr, const struct expr **result)
{
	struct plan_step step = {STEP_MEMBER, expr->argument_count};
	const struct expr **probes;

	TRY(plan_subquery(planner, expr->index - SUBQUERY_FIRST, !expr->argument_count,
			  &step.side));
	if (!expr->argument_count) {
		*result = expr_parameter(planner->arena, expr->type, step.side);
		return 0;
	}
	TRY(lower_list(planner, branch, expr->arguments, expr->argument_count, &probes));
	step.exprs = probes;
	*result = expr_column(planner->arena, TYPE_BOOL, branch->width);
	return append_step(planner, branch, step, branch->width + 1);
}

static const struct expr *lower_node(void *context, const struct expr *expr)
{
	struct lowering *lowering = context;
	const struct expr *result = expr;

	if (expr->kind == EXPR_COLUMN)
		return lowering->branch->outputs[expr->index];
	if (expr->kind != EXPR_PARAMETER)
		return NULL;
	if (lowering->rc == 0)
		lowering->rc = lower_subquery(lowering->planner, lowering->branch, expr, &result);
	return result;
}

/* The expression may be absent. */
static int lower(struct planner *planner, struct flow_branch *branch, const struct expr **expr)
{
	struct lowering lowering = {planner, branch};

	if (*expr)
		*expr = expr_rewrite(planner->arena, *expr, lower_node, &lowering);
	TRY(lowering.rc);
	return query_check_memory(planner->arena, planner->err);
}

static int lower_list(struct planner *planner, struct flow_branch *branch,
		      const struct expr *const *exprs, size_t count, const struct expr ***lowered)
{
	*lowered = arena_copy(planner->arena, exprs, count * sizeof(*exprs));
	for (size_t i = 0; i < count; i++)
		TRY(lower(planner, branch, &(*lowered)[i]));
	return 0;
}

int flow_project(struct planner *planner, struct flow *flow, const struct expr *const *exprs,
		 size_t count)
{
	for (size_t at = 0; at < flow->branch_count; at++) {
		struct flow_branch *branch = &flow->branches[at];
		const struct expr **outputs;

		if (any_computed(exprs, count))
			TRY(settle_outputs(planner, branch, flow->width));
		TRY(lower_list(planner, branch, exprs, count, &outputs));
		branch->outputs = outputs;
	}
	flow->width = count;
	return 0;
}

static int add_branch_step(struct planner *planner, struct flow_branch *branch,
			   struct plan_step step, const struct expr *const *side_columns,
			   size_t side_width)
{
	const struct expr **exprs;

	TRY(lower_list(planner, branch, step.exprs, step.expr_count, &exprs));
	TRY(lower(planner, branch, &step.address));
	step.exprs = exprs;
	for (size_t i = 0; i < side_width; i++)
		if (side_columns[i])
			branch->outputs[side_columns[i]->index] = expr_column(
				planner->arena, side_columns[i]->type, branch->width + i);
	TRY(lower(planner, branch, &step.condition));
	return append_step(planner, branch, step, branch->width + side_width);
}

int flow_add_step(struct planner *planner, struct flow *flow, const struct plan_step *step,
		  const struct expr *const *side_columns, size_t side_width)
{
	for (size_t at = 0; at < flow->branch_count; at++) {
		TRY(settle_outputs(planner, &flow->branches[at], flow->width));
		TRY(add_branch_step(planner, &flow->branches[at], *step, side_columns, side_width));
	}
	return 0;
}

static int filter_all(struct planner *planner, struct flow *flow, struct expr_list conditions)
{
	struct plan_step step = {STEP_FILTER};

	if (!conditions.count)
		return 0;
	TRY(build_form(&planner->build, EXPR_AND, conditions.items, conditions.count,
		       &step.condition));
	return flow_add_step(planner, flow, &step, NULL, 0);
}

/* Tests of membership come last: they cost most, and cannot prune segments. */
int flow_filter(struct planner *planner, struct flow *flow, struct expr_list conditions)
{
	struct expr_list plain = {0}, membership = {0};

	for (size_t i = 0; i < conditions.count; i++)
		conditions_add(planner,
			       expr_tests_membership(conditions.items[i]) ? &membership : &plain,
			       conditions.items[i]);
	TRY(filter_all(planner, flow, plain));
	return filter_all(planner, flow, membership);
}

static bool reads_table(const struct flow_branch *branch)
{
	return !branch->grouped && branch->source.kind == SOURCE_TABLE;
}

/* Closes some branches into a stage, and appends a branch that reads it to `flow`. */
static int close_early(struct planner *planner, struct flow part, struct flow *flow)
{
	uint32_t stage;

	TRY(flow_close(planner, &part, (struct plan_stage){0}, 0, &stage));
	LIST_PUSH(planner->arena, flow->branches, flow->branch_count,
		  {.source = {SOURCE_STAGE, stage},
		   .width = part.branches[0].width,
		   .outputs = part.branches[0].outputs});
	return 0;
}

/* A stage's inputs hold no grouping, and either all read tables or none does. */
static int make_uniform(struct planner *planner, struct flow *flow)
{
	struct flow_branch *none = ARENA_NEW(planner->arena, struct flow_branch, 0);
	struct flow tables = {flow->width, 0, none}, others = tables;

	for (size_t at = 0; at < flow->branch_count; at++) {
		struct flow_branch *branch = &flow->branches[at];

		if (branch->grouped)
			TRY(close_early(planner, (struct flow){flow->width, 1, branch}, &others));
		else if (reads_table(branch))
			LIST_PUSH(planner->arena, tables.branches, tables.branch_count, *branch);
		else
			LIST_PUSH(planner->arena, others.branches, others.branch_count, *branch);
	}
	if (tables.branch_count && others.branch_count)
		TRY(close_early(planner, tables, &others));
	*flow = others.branch_count ? others : tables;
	return 0;
}

int flow_to_inputs(struct planner *planner, struct flow *flow, struct plan_stage *stage)
{
	TRY(make_uniform(planner, flow));
	if (flow->branch_count > PLAN_INPUTS_MAX)
		return plan_too_complex(planner, "inputs to a stage", PLAN_INPUTS_MAX);
	struct plan_input *inputs =
		ARENA_NEW(planner->arena, struct plan_input, flow->branch_count);

	for (size_t at = 0; at < flow->branch_count; at++) {
		struct flow_branch *branch = &flow->branches[at];

		TRY(apply_outputs(planner, branch, flow->width));
		inputs[at] =
			(struct plan_input){branch->source, {branch->step_count, branch->steps}};
	}
	stage->inputs = inputs;
	stage->input_count = flow->branch_count;
	return 0;
}

int flow_close(struct planner *planner, struct flow *flow, struct plan_stage stage, size_t hidden,
	       uint32_t *index)
{
	struct column *columns = ARENA_NEW(planner->arena, struct column, flow->width);
	struct flow_branch *first = &flow->branches[0];

	if (flow->branch_count == 1 && first->grouped) {
		TRY(apply_outputs(planner, first, flow->width));
		stage.inputs = first->grouped->inputs;
		stage.input_count = first->grouped->input_count;
		stage.grouping = first->grouped->grouping;
		stage.groups_on_nodes = first->grouped->groups_on_nodes;
		stage.steps = (struct plan_steps){first->step_count, first->steps};
	} else {
		TRY(flow_to_inputs(planner, flow, &stage));
	}
	for (size_t i = 0; i < flow->width - hidden; i++)
		if (flow->branches[0].outputs[i])
			columns[stage.column_count++].type = flow->branches[0].outputs[i]->type;
	stage.columns = columns;
	if (planner->stage_count == PLAN_STAGES_MAX)
		return plan_too_complex(planner, "stages", PLAN_STAGES_MAX);
	*index = planner->stage_count;
	LIST_PUSH(planner->arena, planner->stages, planner->stage_count, stage);
	return 0;
}
