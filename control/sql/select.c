/* Binds SELECT, clause by clause, in PostgreSQL's order. */
#include "control/sql/binder.h"
#include "weir/dataplane/expr/evaluator.h"

static int add_target(struct binder *binder, struct selection *selection, const struct expr *expr,
		      const char *name)
{
	size_t count = selection->count;

	LIST_PUSH(binder->arena, selection->names, count, name);
	LIST_PUSH(binder->arena, selection->exprs, selection->count, expr);
	return bind_check_width(binder, selection->count, TARGETS_MAX);
}

static int bind_target(struct binder *binder, const struct scope *scope,
		       const PgQuery__ResTarget *target, struct selection *selection)
{
	const struct column_list *columns;
	const struct expr *expr;

	if (!is_star(target->val)) {
		TRY(bind_expr(binder, scope, target->val, &expr));
		return add_target(binder, selection, expr,
				  *target->name ? target->name
						: default_column_name(binder, target->val));
	}
	TRY(bind_star(binder, scope, target->val->column_ref, &columns));
	for (size_t i = 0; i < columns->count; i++) {
		expr = bind_named_column(binder, scope, &columns->items[i], target->location);
		TRY(add_target(binder, selection, expr, columns->items[i].name));
	}
	return 0;
}

static int find_target_by_name(struct binder *binder, const char *clause,
			       const PgQuery__ColumnRef *reference,
			       const struct selection *selection, size_t *found)
{
	const char *name = reference->fields[0]->string->sval;

	for (size_t i = 0; i < selection->count; i++) {
		if (strcmp(selection->names[i], name) != 0)
			continue;
		if (*found == selection->count)
			*found = i;
		else if (!expr_equal(selection->exprs[*found], selection->exprs[i]))
			return bind_fail(binder, reference->location, "42702",
					 "%s \"%s\" is ambiguous", clause, name);
	}
	return 0;
}

static int find_target_by_position(struct binder *binder, const char *clause,
				   const PgQuery__AConst *constant, size_t count, size_t *found)
{
	if (constant->val_case != PG_QUERY__A__CONST__VAL_IVAL)
		return bind_fail(binder, constant->location, "42601", "non-integer constant in %s",
				 clause);
	*found = (size_t)constant->ival->ival - 1;
	if (*found >= count)
		return bind_fail(binder, constant->location, "42P10",
				 "%s position %d is not in select list", clause,
				 constant->ival->ival);
	return 0;
}

int bind_target_reference(struct binder *binder, const char *clause, const PgQuery__Node *node,
			  struct selection *selection, const struct expr **target)
{
	size_t found = selection->count;

	*target = NULL;
	if (bare_column_name(node))
		TRY(find_target_by_name(binder, clause, node->column_ref, selection, &found));
	else if (NODE_IS(node, A_CONST))
		TRY(find_target_by_position(binder, clause, node->a_const, selection->count,
					    &found));
	if (found == selection->count)
		return 0;
	TRY(bind_default_type(binder, &selection->exprs[found]));
	*target = selection->exprs[found];
	return 0;
}

static int bind_sort_key(struct binder *binder, const struct scope *scope,
			 const PgQuery__SortBy *by, struct selection *selection,
			 struct sort_key *key)
{
	if (by->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING)
		return bind_refuse(binder, by->location, "ORDER BY ... USING");
	key->descending = by->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
	key->nulls_first =
		by->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
			? key->descending
			: by->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
	TRY(bind_target_reference(binder, "ORDER BY", by->node, selection, &key->expr));
	if (key->expr)
		return 0;
	TRY(bind_expr(binder, scope, by->node, &key->expr));
	return bind_default_type(binder, &key->expr);
}

/* Fails if a key is no output column, and the statement allows no other. */
static int check_sort_key(struct binder *binder, const PgQuery__SelectStmt *select,
			  const struct selection *selection, const struct sort_key *key,
			  const PgQuery__Node *node)
{
	bool combined = select->op != PG_QUERY__SET_OPERATION__SETOP_NONE;

	if ((!combined && !select->n_distinct_clause) ||
	    exprs_find(selection->exprs, selection->count, key->expr) < selection->count)
		return 0;
	if (combined)
		return bind_fail(binder, node_location(node), SQLSTATE_UNSUPPORTED,
				 "invalid UNION/INTERSECT/EXCEPT ORDER BY clause");
	return bind_fail(binder, node_location(node), "42P10",
			 "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
}

static int bind_order(struct binder *binder, const struct scope *scope,
		      const PgQuery__SelectStmt *select, struct selection *selection)
{
	struct sort_key *keys = ARENA_NEW(binder->arena, struct sort_key, select->n_sort_clause);

	TRY(bind_check_width(binder, select->n_sort_clause, TARGETS_MAX));
	for (size_t i = 0; i < select->n_sort_clause; i++) {
		const PgQuery__SortBy *by = select->sort_clause[i]->sort_by;

		TRY(bind_sort_key(binder, scope, by, selection, &keys[i]));
		TRY(check_sort_key(binder, select, selection, &keys[i], by->node));
	}
	selection->ordering = (struct ordering){select->n_sort_clause, keys};
	return 0;
}

static bool is_computable(const struct expr *expr)
{
	for (size_t i = 0; i < expr->argument_count; i++)
		if (!is_computable(expr->arguments[i]))
			return false;
	return expr->kind != EXPR_PARAMETER;
}

/* Leaves the number NULL if there is no clause, or its value is not known yet. */
static int bind_row_number(struct binder *binder, const struct scope *scope, const char *clause,
			   const PgQuery__Node *node, struct scalar *number)
{
	struct scope narrowed = scope_for(scope, clause);
	const struct expr *expr;

	*number = (struct scalar){.is_null = true};
	if (!node)
		return 0;
	TRY(bind_expr(binder, &narrowed, node, &expr));
	if (!expr->untyped && !cast_exists(expr->type, TYPE_INT8, CAST_ASSIGNMENT))
		return bind_fail(binder, node_location(node), "42804",
				 "argument of %s must be type bigint, not type %s", clause,
				 type_name(expr->type));
	TRY_AT(binder, node_location(node),
	       build_cast(&binder->build, expr, TYPE_INT8, TYPE_NO_MODIFIER, CAST_ASSIGNMENT,
			  &expr));
	if (expr_reads(expr, 0, SIZE_MAX))
		return bind_fail(binder, node_location(node), "42P10",
				 "argument of %s must not contain variables", clause);
	if (bind_awaits_parameter(expr))
		return 0;
	if (!is_computable(expr))
		return bind_refuse(binder, node_location(node), "a subquery in %s", clause);
	return expr_evaluate(expr, &binder->build.context, binder->arena, number, binder->err);
}

static int bind_limit(struct binder *binder, const struct scope *scope,
		      const PgQuery__SelectStmt *select, struct ordering *ordering)
{
	struct scalar offset, limit;

	if (select->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES)
		return bind_refuse(binder, NO_LOCATION, "WITH TIES");
	TRY(bind_row_number(binder, scope, "OFFSET", select->limit_offset, &offset));
	TRY(bind_row_number(binder, scope, "LIMIT", select->limit_count, &limit));
	if (offset.value < 0)
		return bind_fail(binder, NO_LOCATION, "2201X", "OFFSET must not be negative");
	if (limit.value < 0)
		return bind_fail(binder, NO_LOCATION, "2201W", "LIMIT must not be negative");
	ordering->offset = offset.value;
	ordering->has_limit = !limit.is_null;
	ordering->limit = limit.value;
	return 0;
}

/* Groups by all the output columns. */
static void apply_distinct(struct binder *binder, struct selection *selection)
{
	struct arena *arena = binder->arena;
	struct ordering *ordering = &selection->ordering;
	struct sort_key *keys = ordering_copy_keys(arena, ordering);

	selection->source =
		query_group(arena, selection->source, selection->exprs, selection->count, NULL, 0);
	for (size_t i = 0; i < ordering->key_count; i++)
		keys[i].expr =
			query_column(arena, selection->source,
				     exprs_find(selection->exprs, selection->count, keys[i].expr));
	selection->exprs = query_columns(arena, selection->source, 0);
}

static void apply_hop(struct binder *binder, const struct hop_call *hop,
		      struct selection *selection)
{
	struct sort_key *keys = ordering_copy_keys(binder->arena, &selection->ordering);

	for (size_t i = 0; i < selection->ordering.key_count; i++)
		hop_lift(binder, hop, selection->source, &keys[i].expr, 1);
	selection->source =
		hop_lift(binder, hop, selection->source, selection->exprs, selection->count);
}

static int simplify_selection(struct binder *binder, struct selection *selection)
{
	struct sort_key *keys = ordering_copy_keys(binder->arena, &selection->ordering);

	for (size_t i = 0; i < selection->count; i++)
		TRY(build_simplified(&binder->build, selection->exprs[i], &selection->exprs[i]));
	for (size_t i = 0; i < selection->ordering.key_count; i++)
		TRY(build_simplified(&binder->build, keys[i].expr, &keys[i].expr));
	return 0;
}

/* The clauses that a grouping is checked against keep their form until it has been. */
static int bind_plain(struct binder *binder, const struct scope *outer,
		      const PgQuery__SelectStmt *select, struct selection *selection)
{
	struct from_item from;
	struct slots slots = {0};
	struct hop_call hop = {0};
	struct scope scope = *outer;
	const struct expr *where, *having;
	bool kept_form = binder->build.keeps_form;

	binder->build.keeps_form = false;
	TRY(bind_from(binder, outer, select->from_clause, select->n_from_clause, &from));
	scope.from = &from;
	scope.slots = &slots;
	scope.hop = &hop;
	struct scope rows = scope_for(&scope, "WHERE");

	*selection = (struct selection){0};
	binder->build.keeps_form = true;
	for (size_t i = 0; i < select->n_target_list; i++)
		TRY(bind_target(binder, &scope, select->target_list[i]->res_target, selection));
	binder->build.keeps_form = false;
	TRY(bind_condition(binder, &rows, "WHERE", select->where_clause, &where));
	binder->build.keeps_form = true;
	TRY(bind_condition(binder, &scope, "HAVING", select->having_clause, &having));
	if (select->n_distinct_clause)
		TRY(selection_type(binder, selection));
	TRY(bind_order(binder, &scope, select, selection));
	selection->source = query_filter(binder->arena, from.query, where);
	if (select->n_group_clause || having || slots.count)
		TRY(bind_group_by(binder, &scope, select, having, selection));
	else if (hop.start)
		apply_hop(binder, &hop, selection);
	else if (!select->n_sort_clause && !select->n_distinct_clause)
		selection->ordering = from.ordering;
	binder->build.keeps_form = false;
	TRY(simplify_selection(binder, selection));
	if (select->n_distinct_clause)
		apply_distinct(binder, selection);
	TRY(bind_limit(binder, &scope, select, &selection->ordering));
	binder->build.keeps_form = kept_form;
	return 0;
}

/* VALUES and set operations: their ORDER BY sees only the output columns. */
static int bind_combined(struct binder *binder, const struct scope *outer,
			 const PgQuery__SelectStmt *select, struct selection *selection)
{
	struct scope scope = scope_for(outer, "ORDER BY");
	struct from_item output;

	if (select->n_values_lists)
		TRY(bind_values(binder, outer, select, selection));
	else
		TRY(bind_set_operation(binder, outer, select, selection));
	if (!select->n_sort_clause && !select->limit_count && !select->limit_offset)
		return 0;
	TRY(selection_item(binder, selection, &output));
	scope.from = &output;
	TRY(bind_order(binder, &scope, select, selection));
	return bind_limit(binder, &scope, select, &selection->ordering);
}

int bind_select(struct binder *binder, const struct scope *outer, const PgQuery__SelectStmt *select,
		struct selection *selection)
{
	struct scope scope = scope_within(outer);

	if (select->into_clause)
		return bind_fail(binder, select->into_clause->rel->location, SQLSTATE_UNSUPPORTED,
				 "SELECT INTO is not supported; use CREATE TABLE AS");
	if (select->n_window_clause)
		return bind_refuse(binder, NO_LOCATION, "WINDOW");
	if (select->n_locking_clause)
		return bind_refuse(binder, NO_LOCATION, "locking rows");
	if (select->n_distinct_clause && !NODE_IS(select->distinct_clause[0], _NOT_SET))
		return bind_refuse(binder, node_location(select->distinct_clause[0]),
				   "DISTINCT ON");
	TRY(bind_with(binder, &scope, select->with_clause));
	if (select->n_values_lists || select->op != PG_QUERY__SET_OPERATION__SETOP_NONE)
		return bind_combined(binder, &scope, select, selection);
	return bind_plain(binder, &scope, select, selection);
}

int bind_select_node(struct binder *binder, const struct scope *outer, const PgQuery__Node *node,
		     struct selection *selection)
{
	if (!NODE_IS(node, SELECT_STMT))
		return bind_refuse(binder, NO_LOCATION,
				   "in this place, a statement other than SELECT");
	return bind_select(binder, outer, node->select_stmt, selection);
}
