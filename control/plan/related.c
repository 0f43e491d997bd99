/* Plans groupings that involve a table's distribution key, where each of its values is on one node.
 *
 * If the key is a group column, groups are final on their nodes. If it is an aggregate's distinct
 * value, the nodes' counts add up: one stage gives those, with the plain aggregates; another merges
 * any other distinct aggregates as usual; and a third combines the two. */
#include "control/placement/survey.h"
#include "control/plan/flow.h"

enum kinship {
	UNRELATED,
	KEY_OR_NULL, /* as a FILTER makes it */
	KEY,
};

static enum kinship kinship_of(const struct expr *expr, const enum kinship *columns)
{
	if (expr->kind == EXPR_COLUMN)
		return columns[expr->index];
	if (expr->kind == EXPR_CASE && expr->argument_count == 3 &&
	    expr->arguments[2]->kind == EXPR_CONSTANT && expr->arguments[2]->is_null)
		return MIN(kinship_of(expr->arguments[1], columns), KEY_OR_NULL);
	return UNRELATED;
}

/* Follows the key through an input's steps. Only a projection moves a column. */
static void follow_key(const struct plan_input *input, uint32_t key, enum kinship *columns)
{
	enum kinship projected[PLAN_WIDTH_MAX];

	memset(columns, 0, sizeof(projected));
	columns[key] = KEY;
	for (size_t at = 0; at < input->steps.count; at++) {
		const struct plan_step *step = &input->steps.items[at];

		if (step->kind != STEP_PROJECT)
			continue;
		memset(projected, 0, sizeof(projected));
		for (size_t i = 0; i < step->expr_count; i++)
			projected[i] = kinship_of(step->exprs[i], columns);
		memcpy(columns, projected, sizeof(projected));
	}
}

/* For each of the grouping's input columns. NULL unless the stage reads one table, whose buckets
 * are whole in this snapshot. */
static const enum kinship *find_kinships(struct planner *planner, const struct plan_stage *stage)
{
	uint32_t index = stage->inputs->source.index;

	if (!stage_reads_tables(stage) || !table_buckets_are_whole(planner->tables[index]))
		return NULL;

	uint32_t key = catalog_distribution(planner->tables[index]).column;
	enum kinship *all = ARENA_NEW(planner->arena, enum kinship, PLAN_WIDTH_MAX);
	enum kinship one[PLAN_WIDTH_MAX];

	for (size_t at = 0; at < stage->input_count; at++) {
		if (stage->inputs[at].source.index != index)
			return NULL;
		follow_key(&stage->inputs[at], key, one);
		for (size_t i = 0; i < PLAN_WIDTH_MAX; i++)
			all[i] = at == 0 ? one[i] : MIN(all[i], one[i]);
	}
	return all;
}

static bool tells_values_apart(const struct aggregate *aggregate)
{
	return aggregate->distinct && !aggregate_ignores_repeats(aggregate->kind);
}

/* Only a first column's NULL is skipped: in the others it is a value, which any node could have. */
static bool counts_key(const struct aggregate *aggregate, const enum kinship *columns)
{
	for (size_t i = 0; tells_values_apart(aggregate) && i < aggregate->column_count; i++)
		if (columns[aggregate->columns[i]] >= (i == 0 ? KEY_OR_NULL : KEY))
			return true;
	return false;
}

/* Adds a branch to `parts` that gives the aggregates of one side, and NULL for the others. */
static int add_part(struct planner *planner, const struct plan_stage *whole, const enum type *types,
		    const enum kinship *columns, bool on_nodes, struct flow *parts)
{
	struct arena *arena = planner->arena;
	size_t keys = whole->grouping->key_count, width = 0;
	struct aggregate *aggregates = ARENA_NEW(arena, struct aggregate, parts->width - keys);
	enum type *part_types = ARENA_NEW(arena, enum type, parts->width);
	const struct expr **outputs = EXPRS_NEW(arena, parts->width);

	for (size_t i = 0; i < parts->width; i++) {
		outputs[i] = expr_null(arena, types[i]);
		if (i >= keys) {
			const struct aggregate *aggregate = &whole->grouping->aggregates[i - keys];

			if (on_nodes !=
			    (!tells_values_apart(aggregate) || counts_key(aggregate, columns)))
				continue;
			aggregates[width - keys] = *aggregate;
		}
		outputs[i] = expr_column(arena, types[i], width);
		part_types[width++] = types[i];
	}
	if (width == keys)
		return 0;

	struct plan_stage *stage = arena_copy(arena, whole, sizeof(*whole));
	struct flow part =
		flow_open(planner, (struct flow_branch){.grouped = stage}, part_types, width);

	stage->groups_on_nodes = on_nodes;
	stage->grouping = arena_copy(arena, &(struct grouping){keys, width - keys, aggregates},
				     sizeof(struct grouping));
	TRY(flow_project(planner, &part, outputs, parts->width));
	LIST_PUSH(arena, parts->branches, parts->branch_count, part.branches[0]);
	return 0;
}

/* A sum of counts or sums has a wider type, and is cast back. */
static int combine(struct planner *planner, const struct grouping *whole, const enum type *types,
		   struct flow *flow)
{
	struct arena *arena = planner->arena;
	size_t keys = whole->key_count, width = flow->width;
	struct plan_stage *stage = ARENA_NEW(arena, struct plan_stage, 1);
	struct grouping *grouping = arena_copy(arena, whole, sizeof(*whole));
	struct aggregate *aggregates = ARENA_NEW(arena, struct aggregate, width - keys);
	enum type *wide_types = arena_copy(arena, types, width * sizeof(*types));
	const struct expr **outputs = EXPRS_NEW(arena, width);

	for (uint32_t i = 0; i < width; i++) {
		if (i >= keys) {
			enum aggregate_kind kind =
				aggregate_combiner(whole->aggregates[i - keys].kind);

			aggregates[i - keys] = (struct aggregate){kind, false, 1,
								  arena_copy(arena, &i, sizeof(i))};
			aggregate_result_type(kind, types[i], &wide_types[i]);
		}
		TRY(build_cast(&planner->build, expr_column(arena, wide_types[i], i), types[i],
			       TYPE_NO_MODIFIER, CAST_EXPLICIT, &outputs[i]));
	}
	grouping->aggregates = aggregates;
	stage->grouping = grouping;
	TRY(flow_to_inputs(planner, flow, stage));
	*flow = flow_open(planner, (struct flow_branch){.grouped = stage}, wide_types, width);
	return flow_project(planner, flow, outputs, width);
}

int plan_related(struct planner *planner, struct plan_stage *stage, const enum type *types,
		 struct flow *flow)
{
	const struct grouping *grouping = stage->grouping;
	const enum kinship *columns = find_kinships(planner, stage);
	size_t width = grouping->key_count + grouping->aggregate_count;
	bool adds_counts = false;

	for (size_t i = 0; columns && i < grouping->key_count; i++)
		stage->groups_on_nodes |= columns[i] == KEY;
	for (size_t i = 0; columns && i < grouping->aggregate_count; i++)
		adds_counts |= counts_key(&grouping->aggregates[i], columns);
	if (stage->groups_on_nodes || !adds_counts) {
		*flow = flow_open(planner, (struct flow_branch){.grouped = stage}, types, width);
		return 0;
	}
	*flow = (struct flow){width};
	TRY(add_part(planner, stage, types, columns, true, flow));
	TRY(add_part(planner, stage, types, columns, false, flow));
	return combine(planner, grouping, types, flow);
}
