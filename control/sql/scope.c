/* Finds the columns that names refer to. */
#include "control/sql/binder.h"

struct scope scope_for(const struct scope *scope, const char *clause)
{
	struct scope narrowed = *scope;

	narrowed.slots = NULL;
	narrowed.hop = NULL;
	narrowed.clause = clause;
	return narrowed;
}

struct scope scope_within(const struct scope *outer)
{
	return (struct scope){.outer = outer, .common_tables = outer ? outer->common_tables : NULL};
}

size_t columns_find(const struct column_list *columns, const char *name,
		    const struct named_column **column)
{
	size_t found = 0;

	for (size_t i = 0; i < columns->count; i++) {
		if (strcmp(columns->items[i].name, name) == 0) {
			*column = &columns->items[i];
			found++;
		}
	}
	return found;
}

const struct range *ranges_find(const struct from_item *from, const char *name)
{
	for (size_t i = 0; from && i < from->range_count; i++)
		if (strcmp(from->ranges[i].name, name) == 0)
			return &from->ranges[i];
	return NULL;
}

bool is_star(const PgQuery__Node *node)
{
	return NODE_IS(node, COLUMN_REF) &&
	       NODE_IS(node->column_ref->fields[node->column_ref->n_fields - 1], A_STAR);
}

static int refuse_correlation(struct binder *binder, const PgQuery__ColumnRef *reference)
{
	return bind_refuse(binder, reference->location, "a correlated subquery");
}

/* The columns of the range that a qualified reference names. */
static int find_qualifier(struct binder *binder, const struct scope *scope,
			  const PgQuery__ColumnRef *reference, const struct column_list **columns)
{
	const char *name = reference->fields[reference->n_fields - 2]->string->sval;

	if (reference->n_fields > 3)
		return bind_refuse(binder, reference->location, "a name of more than three parts");
	for (const struct scope *level = scope; level; level = level->outer) {
		const struct range *range = ranges_find(level->from, name);

		if (!range)
			continue;
		if (reference->n_fields == 3 &&
		    (!range->schema ||
		     strcmp(range->schema, reference->fields[0]->string->sval) != 0))
			break;
		if (level != scope)
			return refuse_correlation(binder, reference);
		*columns = &range->columns;
		return 0;
	}
	return bind_fail(binder, reference->location, "42P01",
			 "missing FROM-clause entry for table \"%s\"", name);
}

int bind_star(struct binder *binder, const struct scope *scope, const PgQuery__ColumnRef *reference,
	      const struct column_list **columns)
{
	if (reference->n_fields > 1)
		return find_qualifier(binder, scope, reference, columns);
	if (!scope->from->range_count)
		return bind_fail(binder, reference->location, "42601",
				 "SELECT * with no tables specified is not valid");
	*columns = &scope->from->columns;
	return 0;
}

const struct expr *bind_named_column(struct binder *binder, const struct scope *scope,
				     const struct named_column *column, int location)
{
	const struct expr *expr = query_column(binder->arena, scope->from->query, column->index);

	if (scope->slots)
		origin_add(binder, (struct origin){expr,
						   arena_printf(binder->arena, "%s.%s",
								column->range, column->name),
						   location});
	return expr;
}

static int fail_missing_column(struct binder *binder, const struct scope *scope,
			       const PgQuery__ColumnRef *reference, const char *name)
{
	const struct named_column *column;

	if (reference->n_fields > 1)
		return bind_fail(binder, reference->location, "42703",
				 "column %s.%s does not exist",
				 reference->fields[reference->n_fields - 2]->string->sval, name);
	for (const struct scope *level = scope; level; level = level->outer) {
		if (level->from && columns_find(&level->from->columns, name, &column))
			return refuse_correlation(binder, reference);
		if (ranges_find(level->from, name))
			return bind_refuse(binder, reference->location, "a whole row as a value");
	}
	return bind_fail(binder, reference->location, "42703", "column \"%s\" does not exist",
			 name);
}

int bind_column(struct binder *binder, const struct scope *scope,
		const PgQuery__ColumnRef *reference, const struct expr **result)
{
	const PgQuery__Node *last = reference->fields[reference->n_fields - 1];
	const struct column_list *columns = scope->from ? &scope->from->columns : NULL;
	const struct named_column *column;

	if (NODE_IS(last, A_STAR))
		return bind_refuse(binder, reference->location, "a whole row as a value");
	if (reference->n_fields > 1)
		TRY(find_qualifier(binder, scope, reference, &columns));
	size_t found = scope->from ? columns_find(columns, last->string->sval, &column) : 0;

	if (!found)
		return fail_missing_column(binder, scope, reference, last->string->sval);
	if (found > 1)
		return bind_fail(binder, reference->location, "42702",
				 "column reference \"%s\" is ambiguous", last->string->sval);
	*result = bind_named_column(binder, scope, column, reference->location);
	return 0;
}
