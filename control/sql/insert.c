/* Binds INSERT, as a query that gives all the columns of its table. */
#include "control/sql/binder.h"

/* The columns that an INSERT fills. */
struct targets {
	const struct catalog_table *table;
	size_t count;
	uint32_t *columns;
};

static int bind_targets(struct binder *binder, const PgQuery__InsertStmt *insert, size_t given,
			struct targets *targets)
{
	const struct catalog_table *table = targets->table;
	bool *listed = ARENA_NEW(binder->arena, bool, table->column_count);

	targets->count = given;
	targets->columns = ARENA_NEW(binder->arena, uint32_t, MAX(given, insert->n_cols));
	for (size_t i = 0; i < given; i++)
		targets->columns[i] = i;
	for (size_t i = 0; i < insert->n_cols; i++) {
		const PgQuery__ResTarget *target = insert->cols[i]->res_target;

		if (target->n_indirection)
			return bind_refuse(binder, target->location,
					   "a subscript or field selection");
		TRY(bind_table_column(binder, table, target->name, target->location, listed,
				      &targets->columns[i]));
	}
	if (given > (insert->n_cols ? insert->n_cols : table->column_count))
		return bind_fail(binder, NO_LOCATION, "42601",
				 "INSERT has more expressions than target columns");
	if (given < insert->n_cols)
		return bind_fail(binder, node_location(insert->cols[given]), "42601",
				 "INSERT has more target columns than expressions");
	return 0;
}

static int assign(struct binder *binder, const struct table_column *column,
		  const struct expr *value, const struct expr **cell)
{
	if (!value->untyped && !cast_exists(value->type, column->type, CAST_ASSIGNMENT))
		return bind_fail(binder, NO_LOCATION, "42804",
				 "column \"%s\" is of type %s but expression is of type %s",
				 column->name, type_name(column->type), type_name(value->type));
	return build_cast(&binder->build, value, column->type, column->modifier, CAST_ASSIGNMENT,
			  cell);
}

/* Each value takes its column's type, whatever the other rows hold. */
static int insert_values(struct binder *binder, const struct scope *outer,
			 const PgQuery__SelectStmt *select, const struct targets *targets,
			 const struct query **rows)
{
	struct scope scope = scope_for(outer, "VALUES");
	size_t width = targets->count;
	const struct expr **cells = EXPRS_NEW(binder->arena, width * select->n_values_lists);

	for (size_t at = 0; at < width * select->n_values_lists; at++) {
		const PgQuery__Node *node =
			select->values_lists[at / width]->list->items[at % width];
		const struct table_column *column =
			&targets->table->columns[targets->columns[at % width]];

		if (NODE_IS(node, SET_TO_DEFAULT)) {
			cells[at] = expr_null(binder->arena, column->type);
			continue;
		}
		TRY(bind_expr(binder, &scope, node, &cells[at]));
		TRY_AT(binder, node_location(node), assign(binder, column, cells[at], &cells[at]));
	}
	*rows = rows_of_exprs(binder, cells, width, select->n_values_lists);
	return 0;
}

static bool is_bare_values(const PgQuery__SelectStmt *select)
{
	return select->n_values_lists && !select->n_sort_clause && !select->limit_count &&
	       !select->limit_offset && !select->n_locking_clause && !select->with_clause;
}

/* Gives a column for each target, already of its type. */
static int bind_inserted(struct binder *binder, const PgQuery__InsertStmt *insert,
			 struct targets *targets, struct selection *selection)
{
	struct scope scope = scope_within(NULL);
	const struct query *rows = query_unit(binder->arena);
	size_t width;

	TRY(bind_with(binder, &scope, insert->with_clause));
	if (insert->select_stmt && !is_bare_values(insert->select_stmt->select_stmt)) {
		TRY(bind_select_node(binder, &scope, insert->select_stmt, selection));
		TRY(bind_targets(binder, insert, selection->count, targets));
		selection_cut(binder, selection);
		for (size_t i = 0; i < targets->count; i++)
			TRY(assign(binder, &targets->table->columns[targets->columns[i]],
				   selection->exprs[i], &selection->exprs[i]));
		return 0;
	}
	if (insert->select_stmt) {
		TRY(bind_values_width(binder, insert->select_stmt->select_stmt, &width));
		TRY(bind_targets(binder, insert, width, targets));
		TRY(insert_values(binder, &scope, insert->select_stmt->select_stmt, targets,
				  &rows));
	}
	*selection = selection_of(binder, rows, NULL);
	return 0;
}

int bind_insert(struct binder *binder, const PgQuery__InsertStmt *insert,
		struct sql_command *command)
{
	struct targets targets = {0};
	struct selection given;

	if (insert->on_conflict_clause || insert->n_returning_list ||
	    insert->override != PG_QUERY__OVERRIDING_KIND__OVERRIDING_NOT_SET)
		return bind_refuse(binder, NO_LOCATION, "ON CONFLICT, RETURNING or OVERRIDING");
	TRY(bind_table(binder, insert->relation, &targets.table));
	TRY(bind_inserted(binder, insert, &targets, &given));
	struct selection all = selection_of_table(binder, targets.table);

	all.source = given.source;
	all.ordering = given.ordering;
	for (size_t i = 0; i < all.count; i++)
		all.exprs[i] = expr_null(binder->arena, all.exprs[i]->type);
	for (size_t i = 0; i < targets.count; i++)
		all.exprs[targets.columns[i]] = given.exprs[i];
	*command = (struct sql_command){SQL_INSERT, "INSERT", .table = targets.table};
	return selection_finish(binder, &all, &command->query);
}
