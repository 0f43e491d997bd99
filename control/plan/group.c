/* Plans groupings. Only the aggregates that are read are computed, and those with one argument
 * share a column, and so a lane. */
#include "control/plan/flow.h"
#include "weir/dataplane/expr/key.h"

struct grouper {
	struct planner *planner;
	/* The grouping's input: its keys, then its aggregates' arguments. */
	struct expr_list inputs;
	size_t key_count;
	size_t aggregate_count;
	struct aggregate *aggregates;
	size_t width; /* of the grouping's output */
	enum type *types;
	bool keys_read;
};

static const struct expr *add_aggregate(struct grouper *grouper,
					const struct query_aggregate *aggregate)
{
	struct arena *arena = grouper->planner->arena;
	uint32_t *columns = ARENA_NEW(arena, uint32_t, aggregate->argument_count);

	for (size_t i = 0; i < aggregate->argument_count; i++)
		columns[i] = expr_list_place(arena, &grouper->inputs, grouper->key_count,
					     aggregate->arguments[i]);
	LIST_PUSH(arena, grouper->aggregates, grouper->aggregate_count,
		  {aggregate->kind, aggregate->distinct, aggregate->argument_count, columns});
	LIST_PUSH(arena, grouper->types, grouper->width, aggregate->type);
	return expr_column(arena, aggregate->type, grouper->width - 1);
}

/* Where a key's parts are in the grouping's input and output. */
struct key_places {
	size_t count;
	uint32_t columns[KEY_PARTS_MAX];
};

static struct key_places place_key(struct grouper *grouper, const struct expr *key)
{
	const struct expr *parts[KEY_PARTS_MAX];
	struct key_places places = {key_split(grouper->planner->arena, key, parts)};

	for (size_t i = 0; i < places.count; i++)
		places.columns[i] =
			expr_list_place(grouper->planner->arena, &grouper->inputs, 0, parts[i]);
	return places;
}

/* A key, in terms of the grouping's output. */
static const struct expr *show_key(struct grouper *grouper, const struct expr *const *key,
				   struct key_places places)
{
	struct arena *arena = grouper->planner->arena;
	const struct expr *parts[KEY_PARTS_MAX];

	/* The canonical 1.5 must still print as the 1.50 that was stored. */
	if (expr_canonical(arena, *key) != *key)
		return add_aggregate(grouper, &(struct query_aggregate){AGGREGATE_MIN, false,
									(*key)->type, 1, key});
	grouper->keys_read = true;
	for (size_t i = 0; i < places.count; i++)
		parts[i] = expr_column(arena, grouper->types[places.columns[i]], places.columns[i]);
	return key_join(arena, *key, parts);
}

/* Fills in what each wanted column of the query is, in terms of the grouping's output. */
static void lay_out(struct grouper *grouper, const struct query *query, const bool *wanted,
		    const struct expr **outputs)
{
	struct arena *arena = grouper->planner->arena;
	struct key_places *places = ARENA_NEW(arena, struct key_places, query->expr_count);

	for (size_t i = 0; i < query->expr_count; i++)
		places[i] = place_key(grouper, query->exprs[i]);
	grouper->key_count = grouper->inputs.count;
	for (size_t i = 0; i < grouper->key_count; i++)
		LIST_PUSH(arena, grouper->types, grouper->width, grouper->inputs.items[i]->type);
	for (size_t i = 0; i < query->width; i++)
		if (wanted[i])
			outputs[i] =
				i < query->expr_count
					? show_key(grouper, &query->exprs[i], places[i])
					: add_aggregate(grouper,
							&query->aggregates[i - query->expr_count]);
}

/* A condition on keys alone holds of a group just when it holds of the group's rows. */
static void push_key_conditions(struct planner *planner, const struct query *query,
				struct expr_list conditions, struct expr_list *pushed,
				struct expr_list *kept)
{
	const struct expr **keys = EXPRS_NEW(planner->arena, query->expr_count);

	if (!query->expr_count) {
		*kept = conditions;
		return;
	}
	for (size_t i = 0; i < query->expr_count; i++)
		if (expr_canonical(planner->arena, query->exprs[i]) == query->exprs[i])
			keys[i] = query->exprs[i];
	conditions_push(planner, conditions, keys, query->expr_count, pushed, kept);
}

static int open_grouping(const struct grouper *grouper, const struct query *input,
			 struct expr_list conditions, struct flow *flow)
{
	struct planner *planner = grouper->planner;
	struct plan_stage *stage = ARENA_NEW(planner->arena, struct plan_stage, 1);
	struct grouping *grouping = ARENA_NEW(planner->arena, struct grouping, 1);
	bool *read = ARENA_NEW(planner->arena, bool, input->width);

	for (size_t i = 0; i < grouper->inputs.count; i++)
		expr_mark_columns(grouper->inputs.items[i], read);
	TRY(plan_node(planner, input, (struct demand){read, conditions}, flow));
	TRY(flow_project(planner, flow, grouper->inputs.items, grouper->inputs.count));
	TRY(flow_to_inputs(planner, flow, stage));
	*grouping =
		(struct grouping){grouper->key_count, grouper->aggregate_count, grouper->aggregates,
				  .keys_unused = grouper->key_count && !grouper->keys_read};
	stage->grouping = grouping;
	return plan_related(planner, stage, grouper->types, flow);
}

int plan_group(struct planner *planner, const struct query *query, struct demand demand,
	       struct flow *flow)
{
	const struct expr **outputs = EXPRS_NEW(planner->arena, query->width);
	struct grouper grouper = {planner};
	struct demand above = {demand.columns};
	struct expr_list pushed = {0};

	push_key_conditions(planner, query, demand.conditions, &pushed, &above.conditions);
	lay_out(&grouper, query, demand_all_columns(planner, above, query->width), outputs);
	if (grouper.width)
		TRY(open_grouping(&grouper, query->inputs[0], pushed, flow));
	else
		TRY(plan_node(planner, query_unit(planner->arena), (struct demand){demand.columns},
			      flow));
	TRY(flow_project(planner, flow, outputs, query->width));
	return flow_filter(planner, flow, above.conditions);
}
