#include "control/standing/tables.h"

int describe_table_by_id(struct catalog_snapshot *snapshot, uint64_t id,
			 const struct catalog_table **table, struct error *err)
{
	TRY(catalog_describe_table(snapshot, NULL, id, CATALOG_NEWEST, table, err));
	return *table ? 0 : error_set(err, -EBADMSG, "the catalog lacks a table of a view");
}

int find_table_by_id(struct catalog_snapshot *snapshot, uint64_t id,
		     const struct catalog_table **table, struct error *err)
{
	TRY(describe_table_by_id(snapshot, id, table, err));
	return catalog_find_table(snapshot, (*table)->name, table, err);
}

struct catalog_table table_shaped_as(struct arena *arena, const struct query *query)
{
	struct table_column *columns = ARENA_NEW(arena, struct table_column, query->width);

	for (size_t i = 0; i < query->width; i++)
		columns[i] = (struct table_column){arena_printf(arena, "c%zu", i), query->types[i],
						   TYPE_NO_MODIFIER};
	catalog_number_columns(columns, query->width);
	return (struct catalog_table){
		.name = "a view's rows", .column_count = query->width, .columns = columns};
}

const struct sql_query *statement_of(const struct expr_builder *build, const struct query *rows)
{
	struct column *columns = ARENA_NEW(build->arena, struct column, rows->width);
	struct sql_query statement = {rows, rows->width, columns, .zone = build->context.zone};

	for (size_t i = 0; i < rows->width; i++)
		columns[i] = (struct column){"", rows->types[i]};
	return arena_copy(build->arena, &statement, sizeof(statement));
}
