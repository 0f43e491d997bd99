/* Binds FROM and WITH: tables, views, subqueries and functions. */
#include "control/catalog/foreign.h"
#include "control/sql/binder.h"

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

int bind_from_item(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
		   struct from_item *item)
{
	switch (node->node_case) {
	case NODE(RANGE_VAR):
		return bind_named(binder, scope, node->range_var, item);
	case NODE(RANGE_SUBSELECT):
		return bind_subselect(binder, scope, node->range_subselect, item);
	case NODE(JOIN_EXPR):
		TRY(bind_join(binder, scope, node->join_expr, item));
		return apply_alias(binder, item, node->join_expr->alias);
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
	TRY(bind_from_item(binder, scope, nodes[0], from));
	for (size_t i = 1; i < count; i++) {
		struct from_item next;

		TRY(bind_from_item(binder, scope, nodes[i], &next));
		TRY(cross_join(binder, from, &next, from));
	}
	return 0;
}
