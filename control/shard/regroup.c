/* Splits a grouping in two. The servers group by its keys and its distinct arguments, and work out
 * its plain aggregates; Weir groups their rows by the keys alone. */
#include "control/shard/splitter.h"
#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"

/* PostgreSQL groups rows faster than it sends them only while its hash table stays small. Where it
 * knows little of several keys it expects a tenth of the rows, which must not pass. */
#define REMOTE_GROUPS_MAX 50000
#define ROWS_PER_REMOTE_GROUP_MIN 20

struct regrouping {
	struct expr_list projected; /* the servers' keys, then their aggregates' arguments */
	struct grouping remote;
	struct aggregate *remote_aggregates;
	size_t column_count;
	struct column *columns; /* of the servers' answer */
	struct aggregate *local_aggregates;
};

/* Floats add up differently in another order. PostgreSQL has no least boolean or bytea. */
static bool has_partial(const struct aggregate *aggregate, const struct expr_list *inputs)
{
	if (aggregate->distinct || aggregate_is_count(aggregate->kind))
		return true;

	enum type type = inputs->items[aggregate->columns[0]]->type;

	if (aggregate->kind == AGGREGATE_SUM)
		return type_is_integer(type) || type == TYPE_NUMERIC;
	return (aggregate->kind == AGGREGATE_MIN || aggregate->kind == AGGREGATE_MAX) &&
	       (type_is_integer(type) || type_is_datetime(type) || type == TYPE_INET);
}

static bool can_regroup(const struct splitter *splitter, const struct grouping *grouping,
			const struct expr_list *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (!is_portable(splitter, inputs->items[i]))
			return false;
	for (size_t i = 0; i < grouping->aggregate_count; i++)
		if (!has_partial(&grouping->aggregates[i], inputs))
			return false;
	return inputs->count + grouping->aggregate_count <= COLUMNS_MAX;
}

static const uint32_t *one_column(struct arena *arena, size_t column)
{
	return arena_copy(arena, &(uint32_t){(uint32_t)column}, sizeof(uint32_t));
}

/* Returns the aggregate that combines the servers' results: counts add up. */
static struct aggregate add_partial(const struct splitter *splitter, struct regrouping *parts,
				    struct aggregate aggregate, const struct expr_list *inputs)
{
	struct arena *arena = splitter->arena;
	struct column argument = {"*", TYPE_INT8}, result;

	if (aggregate.column_count) {
		argument = splitter_name_column(splitter, inputs->items[aggregate.columns[0]]);
		expr_list_add(arena, &parts->projected, inputs->items[aggregate.columns[0]]);
		aggregate.columns = one_column(arena, parts->projected.count - 1);
	}
	result.name =
		arena_printf(arena, "%s(%s)", aggregate_kind_name(aggregate.kind), argument.name);
	aggregate_result_type(aggregate.kind, argument.type, &result.type);
	LIST_PUSH(arena, parts->remote_aggregates, parts->remote.aggregate_count, aggregate);
	parts->columns[parts->column_count++] = result;
	return (struct aggregate){aggregate_combiner(aggregate.kind), false, 1,
				  one_column(arena, parts->column_count - 1)};
}

static struct regrouping regroup(const struct splitter *splitter, const struct grouping *grouping,
				 const struct expr_list *inputs)
{
	struct aggregate *local =
		ARENA_NEW(splitter->arena, struct aggregate, grouping->aggregate_count);
	struct regrouping parts = {.local_aggregates = local};

	for (size_t i = 0; i < grouping->key_count; i++)
		expr_list_add(splitter->arena, &parts.projected, inputs->items[i]);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &grouping->aggregates[i];
		uint32_t *columns = ARENA_NEW(splitter->arena, uint32_t, aggregate->column_count);

		for (size_t k = 0; aggregate->distinct && k < aggregate->column_count; k++)
			columns[k] = expr_list_place(splitter->arena, &parts.projected,
						     grouping->key_count,
						     inputs->items[aggregate->columns[k]]);
		local[i] = *aggregate;
		local[i].columns = columns;
	}
	parts.column_count = parts.remote.key_count = parts.projected.count;
	parts.columns = ARENA_NEW(splitter->arena, struct column,
				  parts.column_count + grouping->aggregate_count);
	for (size_t i = 0; i < parts.column_count; i++)
		parts.columns[i] = splitter_name_column(splitter, parts.projected.items[i]);
	for (size_t i = 0; i < grouping->aggregate_count; i++)
		if (!grouping->aggregates[i].distinct)
			local[i] = add_partial(splitter, &parts, grouping->aggregates[i], inputs);
	parts.remote.aggregates = parts.remote_aggregates;
	return parts;
}

/* A sum of counts or sums has a wider type, and that of no counts is NULL. */
static int restore_aggregate(const struct splitter *splitter, const struct regrouping *parts,
			     const struct grouping *whole, size_t index, const struct expr **result)
{
	const struct aggregate *local = &parts->local_aggregates[index];
	enum type partial = parts->columns[local->columns[0]].type, type;

	aggregate_result_type(local->kind, partial, &type);
	*result = expr_column(splitter->arena, type, (uint32_t)(whole->key_count + index));
	if (local->distinct)
		return 0;
	TRY(build_cast(&splitter->build, *result, partial, TYPE_NO_MODIFIER, CAST_EXPLICIT,
		       result));
	if (!aggregate_is_count(whole->aggregates[index].kind))
		return 0;
	return build_form(
		&splitter->build, EXPR_COALESCE,
		(const struct expr *[]){*result, expr_constant(splitter->arena, TYPE_INT8, 0)}, 2,
		result);
}

static int combine(const struct splitter *splitter, const struct regrouping *parts,
		   struct plan_stage *stage)
{
	const struct grouping *whole = stage->grouping;
	struct grouping *local = arena_copy(splitter->arena, whole, sizeof(*whole));
	size_t width = whole->key_count + whole->aggregate_count;
	const struct expr **exprs = EXPRS_NEW(splitter->arena, width);

	for (uint32_t i = 0; i < whole->key_count; i++)
		exprs[i] = expr_column(splitter->arena, parts->columns[i].type, i);
	for (size_t i = 0; i < whole->aggregate_count; i++)
		TRY(restore_aggregate(splitter, parts, whole, i, &exprs[whole->key_count + i]));
	local->aggregates = parts->local_aggregates;
	stage->grouping = local;
	return splitter_prepend_step(splitter, (struct plan_step){STEP_PROJECT, width, exprs},
				     &stage->steps);
}

static bool leaves_few_rows(const struct splitter *splitter, const struct plan *remote)
{
	if (!remote->stages->grouping->key_count)
		return true;

	double groups = splitter_estimate(splitter, remote);

	return groups >= 0 && groups <= REMOTE_GROUPS_MAX &&
	       groups * ROWS_PER_REMOTE_GROUP_MIN <= splitter_estimate_rows(splitter);
}

int split_grouping(const struct splitter *splitter, struct plan_stage *stage,
		   struct plan_input *input, const struct plan **remote)
{
	struct expr_list inputs;

	if (!stage->grouping || stage->input_count > 1 ||
	    !splitter_find_outputs(splitter, &inputs) ||
	    !can_regroup(splitter, stage->grouping, &inputs))
		return 0;

	struct regrouping parts = regroup(splitter, stage->grouping, &inputs);
	const struct plan *grouped = splitter_make_remote(
		splitter, parts.projected,
		(struct plan_stage){.grouping = arena_copy(splitter->arena, &parts.remote,
							   sizeof(parts.remote)),
				    .column_count = parts.column_count,
				    .columns = parts.columns});

	if (!leaves_few_rows(splitter, grouped))
		return 0;
	*remote = grouped;
	input->steps = (struct plan_steps){0};
	return combine(splitter, &parts, stage);
}
