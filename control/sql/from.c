/* Binds FROM and WITH: tables, views, subqueries and joins. */
#include "control/catalog/foreign.h"
#include "control/sql/binder.h"

#define JOIN_TYPE(name) PG_QUERY__JOIN_TYPE__JOIN_##name

static int bind_item(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
		     struct from_item *item);

/* Makes the item one range, and renames its first columns. */
static int name_item(struct binder *binder, struct from_item *item, const char *name,
		     PgQuery__Node *const *column_names, size_t count)
{
	struct column_list *columns = &item->columns;

	if (count > columns->count)
		return bind_fail(binder, NO_LOCATION, "42P10",
				 "table \"%s\" has %zu columns available but %zu columns specified",
				 name, columns->count, count);
	columns->items =
		arena_copy(binder->arena, columns->items, columns->count * sizeof(*columns->items));
	for (size_t i = 0; i < columns->count; i++) {
		columns->items[i].range = name;
		if (i < count)
			columns->items[i].name = column_names[i]->string->sval;
	}
	item->range_count = 1;
	item->ranges = ARENA_NEW(binder->arena, struct range, 1);
	*item->ranges = (struct range){.name = name, .columns = *columns};
	return 0;
}

static int apply_alias(struct binder *binder, struct from_item *item, const PgQuery__Alias *alias)
{
	return alias ? name_item(binder, item, alias->aliasname, alias->colnames, alias->n_colnames)
		     : 0;
}

static const struct common_table *find_common_table(const struct common_table *table,
						    const struct common_table *end,
						    const char *name)
{
	for (; table != end; table = table->earlier)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

int bind_with(struct binder *binder, struct scope *scope, const PgQuery__WithClause *with)
{
	const struct common_table *outer = scope->common_tables;

	if (!with)
		return 0;
	if (with->recursive)
		return bind_refuse(binder, with->location, "WITH RECURSIVE");
	if (with->n_ctes > PLAN_STAGES_MAX)
		return bind_fail(binder, with->location, "54001",
				 "WITH may name at most %d queries", PLAN_STAGES_MAX);
	for (size_t i = 0; i < with->n_ctes; i++) {
		const PgQuery__CommonTableExpr *node = with->ctes[i]->common_table_expr;
		struct common_table *table = ARENA_NEW(binder->arena, struct common_table, 1);
		struct selection selection;

		if (node->search_clause || node->cycle_clause)
			return bind_refuse(binder, node->location, "SEARCH or CYCLE");
		if (find_common_table(scope->common_tables, outer, node->ctename))
			return bind_fail(binder, node->location, "42712",
					 "WITH query name \"%s\" specified more than once",
					 node->ctename);
		TRY(bind_select_node(binder, scope, node->ctequery, &selection));
		TRY(selection_item(binder, &selection, &table->item));
		TRY_AT(binder, node->location,
		       name_item(binder, &table->item, node->ctename, node->aliascolnames,
				 node->n_aliascolnames));
		table->name = node->ctename;
		table->item.query = table->shared =
			query_shared(binder->arena, table->item.query, 0);
		table->earlier = scope->common_tables;
		scope->common_tables = table;
	}
	return 0;
}

static int select_view(struct binder *binder, const char *text, struct selection *selection)
{
	const struct syntax *syntax;

	TRY(sql_parse((struct span){text, strlen(text)}, binder->arena, &syntax, binder->err));
	return bind_select_node(binder, NULL, syntax->statement, selection);
}

struct selection selection_of_table(struct binder *binder, const struct catalog_table *table)
{
	const char **names = ARENA_NEW(binder->arena, const char *, table->column_count);

	for (size_t i = 0; i < table->column_count; i++)
		names[i] = table->columns[i].name;
	return selection_of(binder, query_table(binder->arena, table), names);
}

static struct selection select_rows(struct binder *binder, const struct sql_relation *relation)
{
	size_t width = relation->column_count;
	const char **names = ARENA_NEW(binder->arena, const char *, width);
	enum type *types = ARENA_NEW(binder->arena, enum type, width);

	for (size_t i = 0; i < width; i++) {
		names[i] = relation->columns[i].name;
		types[i] = relation->columns[i].type;
	}
	return selection_of(
		binder,
		query_rows(binder->arena, types, width, relation->cells, relation->row_count),
		names);
}

static int bind_named(struct binder *binder, const struct scope *scope,
		      const PgQuery__RangeVar *name, struct from_item *item)
{
	const struct common_table *common =
		*name->schemaname ? NULL
				  : find_common_table(scope->common_tables, NULL, name->relname);
	struct sql_relation relation;
	struct selection selection;

	if (common) {
		common->shared->uses++;
		*item = common->item;
		return apply_alias(binder, item, name->alias);
	}
	TRY(bind_relation(binder, name, &relation));
	if (!name->inh && relation.table && table_is_partitioned(relation.table))
		return bind_refuse(binder, name->location, "ONLY on a partitioned table");
	if (relation.view)
		TRY(select_view(binder, relation.view, &selection));
	else if (relation.query)
		selection = selection_of_view(binder, relation.query);
	else
		selection = relation.table ? selection_of_table(binder, relation.table)
					   : select_rows(binder, &relation);
	TRY(selection_item(binder, &selection, item));
	TRY(name_item(binder, item, name->relname, NULL, 0));
	item->ranges->schema = *name->schemaname ? name->schemaname : "public";
	return apply_alias(binder, item, name->alias);
}

static int bind_subselect(struct binder *binder, const struct scope *scope,
			  const PgQuery__RangeSubselect *node, struct from_item *item)
{
	struct selection selection;

	if (node->lateral)
		return bind_refuse(binder, NO_LOCATION, "LATERAL");
	TRY(bind_select_node(binder, scope, node->subquery, &selection));
	TRY(selection_item(binder, &selection, item));
	return apply_alias(binder, item, node->alias);
}

static void append_columns(struct binder *binder, struct column_list *list,
			   const struct column_list *more, size_t shift)
{
	for (size_t i = 0; i < more->count; i++) {
		struct named_column column = more->items[i];

		column.index += shift;
		LIST_PUSH(binder->arena, list->items, list->count, column);
	}
}

static int add_range(struct binder *binder, struct from_item *item, struct range range)
{
	if (ranges_find(item, range.name))
		return bind_fail(binder, NO_LOCATION, "42712",
				 "table name \"%s\" specified more than once", range.name);
	LIST_PUSH(binder->arena, item->ranges, item->range_count, range);
	return 0;
}

/* The cross join of two items. */
static int combine(struct binder *binder, const struct from_item *left,
		   const struct from_item *right, struct from_item *result)
{
	size_t shift = left->query->width;
	struct from_item both = {query_join(binder->arena, left->query, right->query, NULL)};

	TRY(bind_check_width(binder, both.query->width, PLAN_WIDTH_MAX));
	append_columns(binder, &both.columns, &left->columns, 0);
	append_columns(binder, &both.columns, &right->columns, shift);
	for (size_t i = 0; i < left->range_count; i++)
		LIST_PUSH(binder->arena, both.ranges, both.range_count, left->ranges[i]);
	for (size_t i = 0; i < right->range_count; i++) {
		struct range range = {right->ranges[i].name, right->ranges[i].schema};

		append_columns(binder, &range.columns, &right->ranges[i].columns, shift);
		TRY(add_range(binder, &both, range));
	}
	*result = both;
	return 0;
}

/* A join by USING or NATURAL, whose sides' columns of one name become one. */
struct merger {
	struct binder *binder;
	const PgQuery__JoinExpr *join;
	const struct from_item *sides[2];
	const struct query *pairs;
	bool *merged;		   /* for each column of `pairs` */
	const struct expr **exprs; /* the columns of `pairs`, then the merged ones */
	const struct expr **tests;
	struct column_list columns;
};

static int find_merged(struct merger *merger, size_t side, const char *name,
		       const struct expr **expr)
{
	const char *side_name = side ? "right" : "left";
	const struct named_column *column;
	size_t found = columns_find(&merger->sides[side]->columns, name, &column);

	if (!found)
		return bind_fail(
			merger->binder, NO_LOCATION, "42703",
			"column \"%s\" specified in USING clause does not exist in %s table", name,
			side_name);
	if (found > 1)
		return bind_fail(merger->binder, NO_LOCATION, "42702",
				 "common column name \"%s\" appears more than once in %s table",
				 name, side_name);
	size_t index = column->index + (side ? merger->sides[0]->query->width : 0);

	if (merger->merged[index])
		return bind_fail(merger->binder, NO_LOCATION, "42701",
				 "column name \"%s\" appears more than once in USING clause", name);
	merger->merged[index] = true;
	*expr = merger->exprs[index];
	return 0;
}

static int merge_column(struct merger *merger, const char *name)
{
	struct binder *binder = merger->binder;
	PgQuery__JoinType type = merger->join->jointype;
	size_t at = merger->columns.count, index = merger->pairs->width + at;
	const struct expr *pair[2];

	TRY(find_merged(merger, 0, name, &pair[0]));
	TRY(find_merged(merger, 1, name, &pair[1]));
	const struct expr *left = pair[0], *right = pair[1];

	TRY(build_common_type(&binder->build, "JOIN/USING", pair, 2));
	TRY(build_operator(&binder->build, "=", left, right, &merger->tests[at]));
	const struct expr *value = pair[type == JOIN_TYPE(RIGHT) ||
					(type == JOIN_TYPE(INNER) && pair[0]->kind != EXPR_COLUMN)];

	if (type == JOIN_TYPE(FULL))
		TRY(build_form(&binder->build, EXPR_COALESCE, pair, 2, &value));
	merger->exprs[index] = value;
	/* Where it is simply one side's column, GROUP BY may name it either way. */
	LIST_PUSH(binder->arena, merger->columns.items, merger->columns.count,
		  {name, "unnamed_join", value->kind == EXPR_COLUMN ? value->index : index});
	return 0;
}

static struct query *join_on(struct binder *binder, const PgQuery__JoinExpr *join,
			     const struct query *pairs, const struct expr *condition)
{
	struct query *query =
		query_join(binder->arena, pairs->inputs[0], pairs->inputs[1], condition);
	bool is_full = join->jointype == JOIN_TYPE(FULL);

	query->keeps_unmatched[0] = is_full || join->jointype == JOIN_TYPE(LEFT);
	query->keeps_unmatched[1] = is_full || join->jointype == JOIN_TYPE(RIGHT);
	return query;
}

static int bind_merged_join(struct binder *binder, const PgQuery__JoinExpr *join,
			    const struct from_item sides[2], struct from_item *item)
{
	struct arena *arena = binder->arena;
	size_t width = item->query->width;
	struct merger merger = {binder,
				join,
				{&sides[0], &sides[1]},
				item->query,
				ARENA_NEW(arena, bool, width),
				query_columns(arena, item->query, width),
				EXPRS_NEW(arena, width)};
	const struct named_column *other;
	const struct expr *condition = NULL;

	for (size_t i = 0; i < join->n_using_clause; i++)
		TRY(merge_column(&merger, join->using_clause[i]->string->sval));
	for (size_t i = 0; join->is_natural && i < sides[0].columns.count; i++)
		if (columns_find(&sides[1].columns, sides[0].columns.items[i].name, &other))
			TRY(merge_column(&merger, other->name));
	if (merger.columns.count)
		TRY(build_form(&binder->build, EXPR_AND, merger.tests, merger.columns.count,
			       &condition));
	if (join->join_using_alias)
		TRY(add_range(
			binder, item,
			(struct range){join->join_using_alias->aliasname, NULL, merger.columns}));
	item->query = query_project(arena, join_on(binder, join, item->query, condition),
				    merger.exprs, width + merger.columns.count);
	for (size_t i = 0; i < item->columns.count; i++)
		if (!merger.merged[item->columns.items[i].index])
			LIST_PUSH(arena, merger.columns.items, merger.columns.count,
				  item->columns.items[i]);
	item->columns = merger.columns;
	return bind_check_width(binder, item->query->width, PLAN_WIDTH_MAX);
}

static int bind_join(struct binder *binder, const struct scope *scope,
		     const PgQuery__JoinExpr *join, struct from_item *item)
{
	struct scope joined = scope_for(scope, "JOIN conditions");
	struct from_item sides[2];
	const struct expr *condition;

	TRY(bind_item(binder, scope, join->larg, &sides[0]));
	TRY(bind_item(binder, scope, join->rarg, &sides[1]));
	TRY(combine(binder, &sides[0], &sides[1], item));
	if (join->is_natural || join->n_using_clause) {
		TRY(bind_merged_join(binder, join, sides, item));
	} else {
		joined.from = item;
		TRY(bind_condition(binder, &joined, "JOIN/ON", join->quals, &condition));
		item->query = join_on(binder, join, item->query, condition);
	}
	return apply_alias(binder, item, join->alias);
}

static int bind_read_flows(struct binder *binder, const PgQuery__FuncCall *call,
			   struct selection *selection)
{
	const char *pattern = call->n_args == 1 ? node_literal(call->args[0]) : NULL;
	const struct catalog_table *table;

	if (!pattern)
		return bind_fail(binder, call->location, "42883",
				 "read_flows() takes one constant in quotes: a path or a pattern");
	TRY_AT(binder, call->location,
	       binder->environment->read_flows(binder->environment, pattern, &table, binder->err));
	*selection = selection_of_table(binder, table);
	return 0;
}

static int bind_function(struct binder *binder, const PgQuery__Node *node, struct from_item *item)
{
	const PgQuery__RangeFunction *range = node->range_function;
	const PgQuery__Node *first = range->functions[0]->list->items[0];
	const PgQuery__FuncCall *call = NODE_IS(first, FUNC_CALL) ? first->func_call : NULL;
	const char *name = call ? builtin_name(call->funcname, call->n_funcname) : NULL;
	bool reads_flows = name && strcmp(name, "read_flows") == 0;
	struct selection selection;

	if (!name || (!reads_flows && strcmp(name, "closed_windows") != 0))
		return bind_refuse(binder, node_location(node), "a function in FROM");
	if (range->is_rowsfrom || range->ordinality || range->n_coldeflist)
		return bind_refuse(binder, call->location,
				   "%s() with ROWS FROM, ORDINALITY or column types", name);
	TRY(bind_check_steady(binder, name, call->location));
	TRY((reads_flows ? bind_read_flows : bind_closed_windows)(binder, call, &selection));
	TRY(selection_item(binder, &selection, item));
	TRY(name_item(binder, item, name, NULL, 0));
	return apply_alias(binder, item, range->alias);
}

static int bind_item(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
		     struct from_item *item)
{
	switch (node->node_case) {
	case NODE(RANGE_VAR):
		return bind_named(binder, scope, node->range_var, item);
	case NODE(RANGE_SUBSELECT):
		return bind_subselect(binder, scope, node->range_subselect, item);
	case NODE(JOIN_EXPR):
		return bind_join(binder, scope, node->join_expr, item);
	case NODE(RANGE_FUNCTION):
		return bind_function(binder, node, item);
	case NODE(RANGE_TABLE_SAMPLE):
		return bind_refuse(binder, node_location(node), "TABLESAMPLE");
	default:
		return bind_refuse(binder, node_location(node), "a function in FROM");
	}
}

int bind_from(struct binder *binder, const struct scope *scope, PgQuery__Node *const *nodes,
	      size_t count, struct from_item *from)
{
	if (!count) {
		*from = (struct from_item){query_unit(binder->arena)};
		return 0;
	}
	if (count > SQL_DEPTH_MAX)
		return bind_fail(binder, NO_LOCATION, "54001", "FROM may have at most %d items",
				 SQL_DEPTH_MAX);
	TRY(bind_item(binder, scope, nodes[0], from));
	for (size_t i = 1; i < count; i++) {
		struct from_item next;

		TRY(bind_item(binder, scope, nodes[i], &next));
		TRY(combine(binder, from, &next, from));
	}
	return 0;
}
