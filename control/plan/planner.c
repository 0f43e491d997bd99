/* Plans a query's nodes, other than groupings and joins. flow.h tells how the planner works. */
#include "control/plan/flow.h"
#include "control/sql/window.h"

/* Bounds the planner's own recursion, which chains of WITH queries drive past the syntax's. */
#define PLAN_DEPTH_MAX (2 * SQL_DEPTH_MAX)
/* A shared query of up to this many nodes is run again for each use, if it streams. */
#define REPEATED_NODES_MAX 64
/* How many nodes a condition may grow by when it moves below a projection. */
#define PUSHED_GROWTH_MAX 64

void conditions_add(struct planner *planner, struct expr_list *conditions, const struct expr *expr)
{
	if (!expr || (expr->kind == EXPR_CONSTANT && expr->value))
		return;
	if (expr->kind != EXPR_AND)
		expr_list_add(planner->arena, conditions, expr);
	for (size_t i = 0; expr->kind == EXPR_AND && i < expr->argument_count; i++)
		conditions_add(planner, conditions, expr->arguments[i]);
}

bool *demand_all_columns(struct planner *planner, struct demand demand, size_t width)
{
	bool *columns = arena_copy(planner->arena, demand.columns, width);

	for (size_t i = 0; i < demand.conditions.count; i++)
		expr_mark_columns(demand.conditions.items[i], columns);
	return columns;
}

struct substitution {
	const struct expr *const *exprs;
	size_t count;
	size_t growth;
	bool fails;
};

static const struct expr *substitute(void *context, const struct expr *expr)
{
	struct substitution *substitution = context;

	if (expr->kind != EXPR_COLUMN)
		return NULL;
	if (expr->index < substitution->count && substitution->exprs[expr->index]) {
		substitution->growth += substitution->exprs[expr->index]->nodes - 1;
		if (substitution->growth <= PUSHED_GROWTH_MAX)
			return substitution->exprs[expr->index];
	}
	substitution->fails = true;
	return expr;
}

void conditions_push(struct planner *planner, struct expr_list conditions,
		     const struct expr *const *exprs, size_t count, struct expr_list *pushed,
		     struct expr_list *kept)
{
	*pushed = *kept = (struct expr_list){0};
	for (size_t i = 0; i < conditions.count; i++) {
		struct substitution substitution = {exprs, count};
		const struct expr *moved = expr_rewrite(planner->arena, conditions.items[i],
							substitute, &substitution);

		if (substitution.fails || moved->depth > EXPR_DEPTH_MAX / 2)
			conditions_add(planner, kept, conditions.items[i]);
		else
			conditions_add(planner, pushed, moved);
	}
}

static void plan_table(struct planner *planner, const struct query *query, struct flow *flow)
{
	size_t at = 0;

	while (at < planner->table_count && planner->tables[at] != query->table)
		at++;
	if (at == planner->table_count)
		LIST_PUSH(planner->arena, planner->tables, planner->table_count, query->table);
	*flow = flow_open(planner, (struct flow_branch){.source = {SOURCE_TABLE, at}}, query->types,
			  query->width);
}

static void plan_rows(struct planner *planner, const struct query *query, struct flow *flow)
{
	struct plan_source source = {SOURCE_ROWS,  0,		query->row_count, query->width,
				     query->types, query->cells};

	*flow = flow_open(planner, (struct flow_branch){.source = source}, query->types,
			  query->width);
}

/* The node's own condition comes first, since it may guard those from above. */
static int plan_filter(struct planner *planner, const struct query *query, struct demand demand,
		       struct flow *flow)
{
	struct demand below = {demand.columns};

	conditions_add(planner, &below.conditions, query->condition);
	for (size_t i = 0; i < demand.conditions.count; i++)
		conditions_add(planner, &below.conditions, demand.conditions.items[i]);
	return plan_node(planner, query->inputs[0], below, flow);
}

static int plan_projection(struct planner *planner, const struct query *query, struct demand demand,
			   struct flow *flow)
{
	bool *read = ARENA_NEW(planner->arena, bool, query->inputs[0]->width);
	const struct expr **exprs = EXPRS_NEW(planner->arena, query->width);
	struct demand below = {read}, above = {demand.columns};

	conditions_push(planner, demand.conditions, query->exprs, query->width, &below.conditions,
			&above.conditions);
	const bool *wanted = demand_all_columns(planner, above, query->width);

	for (size_t i = 0; i < query->width; i++) {
		if (wanted[i]) {
			exprs[i] = query->exprs[i];
			expr_mark_columns(exprs[i], read);
		}
	}
	TRY(plan_node(planner, query->inputs[0], below, flow));
	TRY(flow_project(planner, flow, exprs, query->width));
	return flow_filter(planner, flow, above.conditions);
}

static int plan_union(struct planner *planner, const struct query *query, struct demand demand,
		      struct flow *flow)
{
	*flow = (struct flow){query->width};
	for (size_t i = 0; i < query->input_count; i++) {
		struct flow part;

		TRY(plan_node(planner, query->inputs[i], demand, &part));
		for (size_t at = 0; at < part.branch_count; at++)
			LIST_PUSH(planner->arena, flow->branches, flow->branch_count,
				  part.branches[at]);
	}
	return 0;
}

static int plan_repeat(struct planner *planner, const struct query *query, struct demand demand,
		       struct flow *flow)
{
	bool *read = arena_copy(planner->arena, demand.columns, query->width);

	expr_mark_columns(query->exprs[0], read);
	TRY(plan_node(planner, query->inputs[0], (struct demand){read, demand.conditions}, flow));
	return flow_add_step(planner, flow, &(struct plan_step){STEP_REPEAT, 1, query->exprs}, NULL,
			     0);
}

/* Closes a stage that gives the wanted ones of a query's first `width` columns. The keys of the
 * ordering are columns. */
static int close_ordered(struct planner *planner, const struct query *query, const bool *wanted,
			 size_t width, const struct ordering *ordering, uint32_t *index)
{
	struct arena *arena = planner->arena;
	const struct expr **exprs = EXPRS_NEW(arena, width + ordering->key_count);
	struct order_key *keys = ARENA_NEW(arena, struct order_key, ordering->key_count);
	bool *read = ARENA_NEW(arena, bool, query->width);
	size_t count = 0;
	struct flow flow;

	for (size_t i = 0; i < width; i++)
		if (!wanted || wanted[i])
			exprs[count++] = query_column(arena, query, i);
	size_t visible = count;

	for (size_t i = 0; i < ordering->key_count; i++) {
		const struct sort_key *key = &ordering->keys[i];

		keys[i] = (struct order_key){exprs_find(exprs, count, key->expr), key->descending,
					     key->nulls_first};
		if (keys[i].column == count)
			exprs[count++] = key->expr;
	}
	for (size_t i = 0; i < count; i++)
		expr_mark_columns(exprs[i], read);
	TRY(plan_node(planner, query, (struct demand){read}, &flow));
	TRY(flow_project(planner, &flow, exprs, count));
	struct plan_stage stage = {.order_count = ordering->key_count,
				   .order = keys,
				   .offset = ordering->offset,
				   .has_limit = ordering->has_limit,
				   .limit = ordering->limit};

	return flow_close(planner, &flow, stage, count - visible, index);
}

/* Closes a stage that gives a query's wanted columns, or with NULL for `wanted`, all of them. */
static int close_query(struct planner *planner, const struct query *query, const bool *wanted,
		       uint32_t *index)
{
	query = defer_select_list(planner->arena, query);
	if (query->kind == QUERY_ORDER)
		return close_ordered(planner, query->inputs[0], wanted, query->width,
				     &query->ordering, index);
	return close_ordered(planner, query, wanted, query->width, &(struct ordering){0}, index);
}

static int plan_order(struct planner *planner, const struct query *query, const bool *wanted,
		      struct flow *flow)
{
	const struct expr **exprs = EXPRS_NEW(planner->arena, query->width);
	uint32_t stage;

	TRY(close_query(planner, query, wanted, &stage));
	for (size_t i = 0, count = 0; i < query->width; i++)
		if (wanted[i])
			exprs[i] = expr_column(planner->arena, query->types[i], count++);
	*flow = flow_of_stage(planner, stage);
	return flow_project(planner, flow, exprs, query->width);
}

static bool find_shared(const struct planner *planner, const void *key, uint32_t *stage)
{
	for (size_t i = 0; i < planner->shared_count; i++) {
		*stage = planner->shared[i].stage;
		if (planner->shared[i].key == key)
			return true;
	}
	return false;
}

/* Reads a stage that has all the query's columns, and is the same for every reader. */
static int plan_once(struct planner *planner, const struct query *query, struct demand demand,
		     struct flow *flow)
{
	uint32_t stage;

	if (!find_shared(planner, query, &stage)) {
		planner->closing = query;
		TRY(close_query(planner, query, NULL, &stage));
		planner->closing = NULL;
		LIST_PUSH(planner->arena, planner->shared, planner->shared_count, {query, stage});
	}
	*flow = flow_of_stage(planner, stage);
	return flow_filter(planner, flow, demand.conditions);
}

int plan_repeated(struct planner *planner, const struct query *query, struct demand demand,
		  struct flow *flow)
{
	bool repeats = planner->repeats;

	planner->repeats = true;
	TRY(plan_node(planner, query, demand, flow));
	planner->repeats = repeats;
	return 0;
}

static int plan_shared(struct planner *planner, const struct query *query, struct demand demand,
		       struct flow *flow)
{
	if (query->uses == 1)
		return plan_node(planner, query->inputs[0], demand, flow);
	/* Scanning a table again costs less than keeping its rows. */
	if (query->streams && query->nodes <= REPEATED_NODES_MAX)
		return plan_repeated(planner, query->inputs[0], demand, flow);
	return plan_once(planner, query->inputs[0], demand, flow);
}

int plan_subquery(struct planner *planner, size_t number, bool is_parameter, uint32_t *stage)
{
	const struct query *query = planner->query->subqueries[number];
	/* The slot, unlike the query in it, is this subquery's alone. */
	const void *key = &planner->query->subqueries[number];

	if (find_shared(planner, key, stage))
		return 0;
	/* A large table may have few enough distinct values to be a side. */
	if (!is_parameter && query->streams)
		query = query_distinct(planner->arena, query);
	TRY(close_query(planner, query, NULL, stage));
	planner->stages[*stage].is_parameter = is_parameter;
	LIST_PUSH(planner->arena, planner->shared, planner->shared_count, {key, *stage});
	return 0;
}

/* The nodes that no condition can pass. */
static int plan_barrier(struct planner *planner, const struct query *query, struct demand demand,
			struct flow *flow)
{
	if (query->kind == QUERY_TABLE)
		plan_table(planner, query, flow);
	else if (query->kind == QUERY_ROWS)
		plan_rows(planner, query, flow);
	else
		TRY(plan_order(planner, query, demand_all_columns(planner, demand, query->width),
			       flow));
	return flow_filter(planner, flow, demand.conditions);
}

static int plan_by_kind(struct planner *planner, const struct query *query, struct demand demand,
			struct flow *flow)
{
	/* These could give other rows a second time: LIMIT may take any, and floats add up in any
	 * order. */
	if (planner->repeats && query != planner->closing &&
	    (query->kind == QUERY_ORDER || query->kind == QUERY_GROUP))
		return plan_once(planner, query, demand, flow);
	switch (query->kind) {
	case QUERY_SHARED:
		return plan_shared(planner, query, demand, flow);
	case QUERY_FILTER:
		return plan_filter(planner, query, demand, flow);
	case QUERY_PROJECT:
		return plan_projection(planner, query, demand, flow);
	case QUERY_JOIN:
		return plan_join(planner, query, demand, flow);
	case QUERY_GROUP:
		return plan_group(planner, query, demand, flow);
	case QUERY_UNION:
		return plan_union(planner, query, demand, flow);
	case QUERY_REPEAT:
		return plan_repeat(planner, query, demand, flow);
	case QUERY_HOP:
		TRY(window_expand_hop(&planner->build, query, &query));
		return plan_node(planner, query, demand, flow);
	default:
		return plan_barrier(planner, query, demand, flow);
	}
}

int plan_node(struct planner *planner, const struct query *query, struct demand demand,
	      struct flow *flow)
{
	if (++planner->depth > PLAN_DEPTH_MAX)
		return plan_too_complex(planner, "levels", PLAN_DEPTH_MAX);
	TRY(query_check_memory(planner->arena, planner->err));
	TRY(plan_by_kind(planner, query, demand, flow));
	flow_keep(flow, demand.columns);
	planner->depth--;
	return 0;
}

struct plan_table plan_describe_table(struct arena *arena, const struct catalog_table *table)
{
	return (struct plan_table){table->name, table->column_count,
				   query_table(arena, table)->types, table->bounds, table->rows};
}

int plan_query(const struct sql_query *query, struct arena *arena, struct planned_query *planned,
	       struct error *err)
{
	struct planner planner = {arena, err, {arena, {query->zone, query->now}, err}, query};
	uint32_t result;

	TRY(close_query(&planner, query->root, NULL, &result));
	planner.stages[result].columns = query->columns;
	struct plan_table *tables = ARENA_NEW(arena, struct plan_table, planner.table_count);

	for (size_t i = 0; i < planner.table_count; i++)
		tables[i] = plan_describe_table(arena, planner.tables[i]);
	*planned = (struct planned_query){
		{planner.table_count, tables, planner.stage_count, planner.stages, query->zone,
		 query->now},
		planner.tables,
	};
	return 0;
}
