/* The servers always get the portable conditions, and send only the columns that are read. If that
 * is all of the filter, they also get a limit with its order, or a grouping that leaves few rows.
 * Weir then groups, sorts and limits again, so no answer rests on how rows are spread. */
#include "control/shard/split.h"

#include "control/plan/planner.h"
#include "control/shard/deparse.h"
#include "control/shard/portable.h"
#include "control/sql/query.h"
#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"

/* PostgreSQL groups rows faster than it sends them only while its hash table stays small. Where it
 * knows little of several keys it expects a tenth of the rows, which must not pass. */
#define REMOTE_GROUPS_MAX 50000
#define ROWS_PER_REMOTE_GROUP_MIN 20

struct exprs {
	size_t count;
	const struct expr **items;
};

struct splitter {
	struct shard_access *access;
	struct arena *arena;
	struct expr_builder build;
	const struct catalog_table *table;
	const struct expr *condition; /* that the servers get */
	bool takes_whole_filter;
	struct plan_steps rest; /* the steps that stay */
	struct definitions sources;
};

static void exprs_add(struct arena *arena, struct exprs *exprs, const struct expr *expr)
{
	LIST_PUSH(arena, exprs->items, exprs->count, expr);
}

static bool is_portable(const struct splitter *splitter, const struct expr *expr)
{
	return expr_is_portable(expr, splitter->access->context.zone);
}

static const struct expr *table_column(const struct splitter *splitter, size_t index)
{
	return expr_column(splitter->arena, splitter->table->columns[index].type, (uint32_t)index);
}

static int prepend_step(const struct splitter *splitter, struct plan_step step,
			struct plan_steps *steps)
{
	struct plan_step *items = ARENA_NEW(splitter->arena, struct plan_step, steps->count + 1);

	if (steps->count == PLAN_STEPS_MAX)
		return error_sql(splitter->build.err, "54001", "the statement is too complex");
	items[0] = step;
	for (size_t i = 0; i < steps->count; i++)
		items[i + 1] = steps->items[i];
	*steps = (struct plan_steps){steps->count + 1, items};
	return 0;
}

static struct splitter splitter_for(struct shard_access *access, const struct catalog_table *table,
				    struct error *err)
{
	return (struct splitter){access,
				 access->arena,
				 {access->arena, access->context, err},
				 table,
				 expr_constant(access->arena, TYPE_BOOL, true),
				 true};
}

static int split_filter(struct splitter *splitter)
{
	const struct plan_step *step = splitter->rest.items;
	struct exprs pushed = {0}, kept = {0};
	struct plan_step filter = {STEP_FILTER};

	if (!splitter->rest.count || step->kind != STEP_FILTER)
		return 0;

	bool is_list = step->condition->kind == EXPR_AND;

	for (size_t i = 0; i < (is_list ? step->condition->argument_count : 1); i++) {
		const struct expr *part = is_list ? step->condition->arguments[i] : step->condition;

		exprs_add(splitter->arena, is_portable(splitter, part) ? &pushed : &kept, part);
	}
	splitter->rest = (struct plan_steps){splitter->rest.count - 1, step + 1};
	if (pushed.count)
		TRY(build_form(&splitter->build, EXPR_AND, pushed.items, pushed.count,
			       &splitter->condition));
	if (!kept.count)
		return 0;
	splitter->takes_whole_filter = false;
	TRY(build_form(&splitter->build, EXPR_AND, kept.items, kept.count, &filter.condition));
	return prepend_step(splitter, filter, &splitter->rest);
}

/* Gives what the input's columns are, unless its steps do more than project the remote rows. */
static bool find_outputs(const struct splitter *splitter, struct exprs *outputs)
{
	const struct plan_step *step = splitter->rest.items;

	*outputs = (struct exprs){0};
	if (!splitter->takes_whole_filter || splitter->rest.count > 1 ||
	    (splitter->rest.count && step->kind != STEP_PROJECT))
		return false;
	for (size_t i = 0; !splitter->rest.count && i < splitter->table->column_count; i++)
		exprs_add(splitter->arena, outputs, table_column(splitter, i));
	for (size_t i = 0; splitter->rest.count && i < step->expr_count; i++)
		exprs_add(splitter->arena, outputs, step->exprs[i]);
	return true;
}

static const char *name_of(const struct splitter *splitter, const struct expr *expr)
{
	const char **names =
		ARENA_NEW(splitter->arena, const char *, splitter->table->column_count);
	struct buffer text = {0};

	for (size_t i = 0; i < splitter->table->column_count; i++)
		names[i] = splitter->table->columns[i].name;
	expr_format(expr, names, &text);
	return keep_sql(splitter->arena, &text);
}

static struct column column_of(const struct splitter *splitter, const struct expr *expr)
{
	return (struct column){expr->kind == EXPR_COLUMN
				       ? splitter->table->columns[expr->index].name
				       : name_of(splitter, expr),
			       expr->type};
}

/* `stage` has all but its input. */
static const struct plan *make_remote(const struct splitter *splitter, struct exprs projected,
				      struct plan_stage stage)
{
	struct arena *arena = splitter->arena;
	struct plan_table table = plan_describe_table(arena, splitter->table);
	struct plan_step steps[] = {{STEP_FILTER, .condition = splitter->condition},
				    {STEP_PROJECT, projected.count, projected.items}};
	struct plan_input input = {{SOURCE_TABLE}, {2, arena_copy(arena, steps, sizeof(steps))}};

	stage.input_count = 1;
	stage.inputs = arena_copy(arena, &input, sizeof(input));

	struct plan plan = {1, arena_copy(arena, &table, sizeof(table)), 1,
			    arena_copy(arena, &stage, sizeof(stage))};

	return arena_copy(arena, &plan, sizeof(plan));
}

static double estimate(const struct splitter *splitter, const struct plan *remote)
{
	return splitter->sources.count ? access_estimate(splitter->access, splitter->table,
							 splitter->sources.items, remote)
				       : 0;
}

static double estimate_rows(const struct splitter *splitter)
{
	return estimate(splitter, make_remote(splitter, (struct exprs){0}, (struct plan_stage){0}));
}

static int find_sources(struct splitter *splitter)
{
	return partitions_find(splitter->access->snapshot, &splitter->build, splitter->table,
			       splitter->condition, &splitter->sources);
}

int split_estimate_table(struct shard_access *access, const struct catalog_table *table,
			 double *rows, struct error *err)
{
	struct splitter splitter = splitter_for(access, table, err);

	TRY(find_sources(&splitter));
	*rows = estimate_rows(&splitter) * (double)splitter.sources.count;
	return 0;
}

/* Steps keep the table's columns in their places up to the first projection. */
static const bool *find_read_columns(const struct splitter *splitter)
{
	bool *is_read = ARENA_NEW(splitter->arena, bool, PLAN_WIDTH_MAX);

	for (size_t at = 0; at < splitter->rest.count; at++) {
		const struct plan_step *step = &splitter->rest.items[at];

		for (size_t i = 0; i < step->expr_count; i++)
			expr_mark_columns(step->exprs[i], is_read);
		if (step->condition)
			expr_mark_columns(step->condition, is_read);
		if (step->address)
			expr_mark_columns(step->address, is_read);
		if (step->kind == STEP_PROJECT)
			return is_read;
	}
	return memset(is_read, true, PLAN_WIDTH_MAX);
}

/* Each table may hold all the rows that the offset skips. */
static void push_limit(const struct splitter *splitter, const struct plan_stage *stage,
		       struct exprs *projected, struct plan_stage *remote)
{
	struct order_key *order = ARENA_NEW(splitter->arena, struct order_key, stage->order_count);
	struct exprs outputs;
	int64_t limit;

	if (stage->grouping || !stage->has_limit || !find_outputs(splitter, &outputs) ||
	    __builtin_add_overflow(stage->offset, stage->limit, &limit) ||
	    projected->count + stage->order_count > COLUMNS_MAX)
		return;
	for (size_t i = 0; i < stage->order_count; i++)
		if (!is_portable(splitter, outputs.items[stage->order[i].column]))
			return;
	for (size_t i = 0; i < stage->order_count; i++) {
		order[i] = stage->order[i];
		order[i].column = (uint32_t)projected->count;
		exprs_add(splitter->arena, projected, outputs.items[stage->order[i].column]);
	}
	remote->order_count = stage->order_count;
	remote->order = order;
	remote->has_limit = true;
	remote->limit = (uint64_t)limit;
}

/* A first projection puts the columns that were sent back in their places. */
static int split_rows(const struct splitter *splitter, const struct plan_stage *stage,
		      struct plan_input *input, const struct plan **remote)
{
	size_t width = splitter->table->column_count;
	const bool *is_read = find_read_columns(splitter);
	const struct expr **places = EXPRS_NEW(splitter->arena, width);
	struct column *columns = ARENA_NEW(splitter->arena, struct column, width);
	struct exprs projected = {0};

	for (size_t i = 0; i < width; i++) {
		const struct expr *column = table_column(splitter, i);

		places[i] = is_read[i] ? expr_column(splitter->arena, column->type,
						     (uint32_t)projected.count)
				       : expr_null(splitter->arena, column->type);
		if (is_read[i]) {
			columns[projected.count] = column_of(splitter, column);
			exprs_add(splitter->arena, &projected, column);
		}
	}

	struct plan_stage rows = {.column_count = projected.count, .columns = columns};

	push_limit(splitter, stage, &projected, &rows);
	*remote = make_remote(splitter, projected, rows);
	input->steps = splitter->rest;
	return prepend_step(splitter, (struct plan_step){STEP_PROJECT, width, places},
			    &input->steps);
}

/* A grouping in two parts. The servers group by its keys and its distinct arguments, and work out
 * its plain aggregates; Weir groups their rows by the keys alone. */
struct regrouping {
	struct exprs projected; /* the servers' keys, then their aggregates' arguments */
	struct grouping remote;
	struct aggregate *remote_aggregates;
	size_t column_count;
	struct column *columns; /* of the servers' answer */
	struct aggregate *local_aggregates;
};

/* Floats add up differently in another order. PostgreSQL has no least boolean or bytea. */
static bool has_partial(const struct aggregate *aggregate, const struct exprs *inputs)
{
	if (aggregate->distinct || aggregate->kind <= AGGREGATE_COUNT)
		return true;

	enum type type = inputs->items[aggregate->columns[0]]->type;

	if (aggregate->kind == AGGREGATE_SUM)
		return type_is_integer(type) || type == TYPE_NUMERIC;
	return type_is_integer(type) || type_is_datetime(type) || type == TYPE_INET;
}

static bool can_regroup(const struct splitter *splitter, const struct grouping *grouping,
			const struct exprs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (!is_portable(splitter, inputs->items[i]))
			return false;
	for (size_t i = 0; i < grouping->aggregate_count; i++)
		if (!has_partial(&grouping->aggregates[i], inputs))
			return false;
	return inputs->count + grouping->aggregate_count <= COLUMNS_MAX;
}

static uint32_t add_key(const struct splitter *splitter, struct regrouping *parts, size_t first,
			const struct expr *key)
{
	size_t place = first;

	if (place < parts->projected.count)
		place += exprs_find(parts->projected.items + first, parts->projected.count - first,
				    key);
	if (place == parts->projected.count) {
		exprs_add(splitter->arena, &parts->projected, key);
		LIST_PUSH(splitter->arena, parts->columns, parts->column_count,
			  column_of(splitter, key));
	}
	return (uint32_t)place;
}

static const uint32_t *one_column(struct arena *arena, size_t column)
{
	return arena_copy(arena, &(uint32_t){(uint32_t)column}, sizeof(uint32_t));
}

/* Returns the aggregate that combines the servers' results: counts add up. */
static struct aggregate add_partial(const struct splitter *splitter, struct regrouping *parts,
				    struct aggregate aggregate, const struct exprs *inputs)
{
	struct arena *arena = splitter->arena;
	struct column argument = {"*", TYPE_INT8}, result;

	if (aggregate.column_count) {
		argument = column_of(splitter, inputs->items[aggregate.columns[0]]);
		exprs_add(arena, &parts->projected, inputs->items[aggregate.columns[0]]);
		aggregate.columns = one_column(arena, parts->projected.count - 1);
	}
	result.name =
		arena_printf(arena, "%s(%s)", aggregate_kind_name(aggregate.kind), argument.name);
	aggregate_result_type(aggregate.kind, argument.type, &result.type);
	LIST_PUSH(arena, parts->remote_aggregates, parts->remote.aggregate_count, aggregate);
	LIST_PUSH(arena, parts->columns, parts->column_count, result);
	return (struct aggregate){MAX(aggregate.kind, AGGREGATE_SUM), false, 1,
				  one_column(arena, parts->column_count - 1)};
}

static struct regrouping regroup(const struct splitter *splitter, const struct grouping *grouping,
				 const struct exprs *inputs)
{
	struct aggregate *local =
		ARENA_NEW(splitter->arena, struct aggregate, grouping->aggregate_count);
	struct regrouping parts = {.local_aggregates = local};

	for (size_t i = 0; i < grouping->key_count; i++)
		add_key(splitter, &parts, i, inputs->items[i]);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &grouping->aggregates[i];
		uint32_t *columns = ARENA_NEW(splitter->arena, uint32_t, aggregate->column_count);

		for (size_t k = 0; aggregate->distinct && k < aggregate->column_count; k++)
			columns[k] = add_key(splitter, &parts, grouping->key_count,
					     inputs->items[aggregate->columns[k]]);
		local[i] = *aggregate;
		local[i].columns = columns;
	}
	parts.remote.key_count = parts.projected.count;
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
	if (whole->aggregates[index].kind > AGGREGATE_COUNT)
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
	return prepend_step(splitter, (struct plan_step){STEP_PROJECT, width, exprs},
			    &stage->steps);
}

static bool leaves_few_rows(const struct splitter *splitter, const struct plan *remote)
{
	if (!remote->stages->grouping->key_count)
		return true;

	double groups = estimate(splitter, remote);

	return groups >= 0 && groups <= REMOTE_GROUPS_MAX &&
	       groups * ROWS_PER_REMOTE_GROUP_MIN <= estimate_rows(splitter);
}

/* Leaves `remote` alone if the grouping stays. */
static int split_grouping(const struct splitter *splitter, struct plan_stage *stage,
			  struct plan_input *input, const struct plan **remote)
{
	struct exprs inputs;

	if (!stage->grouping || stage->input_count > 1 || !find_outputs(splitter, &inputs) ||
	    !can_regroup(splitter, stage->grouping, &inputs))
		return 0;

	struct regrouping parts = regroup(splitter, stage->grouping, &inputs);
	const struct plan *grouped = make_remote(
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

int split_input(struct shard_access *access, const struct catalog_table *table,
		struct plan_stage *stage, struct plan_input *input, struct split *split,
		struct error *err)
{
	struct splitter splitter = splitter_for(access, table, err);

	splitter.rest = input->steps;
	TRY(split_filter(&splitter));
	TRY(find_sources(&splitter));
	*split = (struct split){.sources = splitter.sources};
	TRY(split_grouping(&splitter, stage, input, &split->remote));
	return split->remote ? 0 : split_rows(&splitter, stage, input, &split->remote);
}
