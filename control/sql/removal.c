/* Binds DELETE and TRUNCATE, and makes the queries of chores that no statement spells out. */
#include "control/sql/binder.h"

/* What a DELETE's chore reads: the rows that meet the condition, and then the rest. */
static int query_sifting(const struct expr_builder *builder, const struct catalog_table *table,
			 const struct expr *condition, const struct query **result)
{
	const struct query *rows = query_table(builder->arena, table);
	const struct query **parts = ARENA_NEW(builder->arena, const struct query *, 2);
	const struct expr *opposite;

	TRY(build_operator(builder, "is not true", NULL, condition, &opposite));
	parts[0] = query_filter(builder->arena, rows, condition);
	parts[1] = query_filter(builder->arena, rows, opposite);
	*result = query_union(builder->arena, parts, 2);
	return 0;
}

struct sql_query sql_all_rows(const struct catalog_table *table, struct arena *arena)
{
	return (struct sql_query){query_table(arena, table)};
}

int sql_sift_earlier(const struct catalog_table *table, uint32_t column, datum time,
		     struct arena *arena, struct sql_query *query, struct error *err)
{
	struct expr_builder builder = {arena, .err = err};
	enum type type = table->columns[column].type;
	const struct expr *is_earlier;

	*query = (struct sql_query){0};
	TRY(build_operator(&builder, "<", expr_column(arena, type, column),
			   expr_constant(arena, type, time), &is_earlier));
	return query_sifting(&builder, table, is_earlier, &query->root);
}

int bind_delete(struct binder *binder, const PgQuery__DeleteStmt *delete,
		struct sql_command *command)
{
	PgQuery__Node target = {.node_case = NODE(RANGE_VAR), .range_var = delete->relation};
	struct scope scope = scope_within(NULL);
	const struct expr *condition;
	struct from_item from;

	if (delete->n_using_clause)
		return bind_fail(binder, NO_LOCATION, SQLSTATE_UNSUPPORTED,
				 "DELETE ... USING is not supported; use IN with a subquery");
	if (delete->n_returning_list)
		return bind_refuse(binder, NO_LOCATION, "RETURNING");
	*command = (struct sql_command){SQL_DELETE, "DELETE"};
	TRY(bind_table(binder, delete->relation, &command->table));
	/* Before WITH, whose names do not hide the target. */
	TRY(bind_from(binder, &scope, &(PgQuery__Node *){&target}, 1, &from));
	TRY(bind_with(binder, &scope, delete->with_clause));
	if (!delete->where_clause)
		return 0;
	scope.from = &from;

	struct scope rows = scope_for(&scope, "WHERE");
	struct selection all = selection_of_table(binder, command->table);

	TRY(bind_condition(binder, &rows, "WHERE", delete->where_clause, &condition));
	TRY(query_sifting(&binder->build, command->table, condition, &all.source));
	return selection_finish(binder, &all, &command->query);
}

/* No table has an identity or is referred to, so RESTART IDENTITY and CASCADE change nothing. */
int bind_truncate(struct binder *binder, const PgQuery__TruncateStmt *truncate,
		  struct sql_command *command)
{
	const char **names = ARENA_NEW(binder->arena, const char *, truncate->n_relations);

	for (size_t i = 0; i < truncate->n_relations; i++) {
		const struct catalog_table *table;

		TRY(bind_table(binder, truncate->relations[i]->range_var, &table));
		names[i] = table->name;
	}
	*command = (struct sql_command){SQL_TRUNCATE, "TRUNCATE TABLE",
					.name_count = truncate->n_relations, .names = names};
	return 0;
}
