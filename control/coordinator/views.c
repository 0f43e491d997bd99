#include "control/coordinator/views.h"

static const struct system_view *const lists[] = {weir_views,	 placement_views, total_views,
						  foreign_views, standing_views,  definition_views,
						  pg_views};

static void add_cell(struct view_rows *rows, struct scalar cell)
{
	buffer_append(&rows->cells, &cell, sizeof(cell));
}

void view_add_datum(struct view_rows *rows, datum value)
{
	add_cell(rows, (struct scalar){.value = value});
}

void view_add_null(struct view_rows *rows)
{
	add_cell(rows, (struct scalar){.is_null = true});
}

void view_add_text(struct view_rows *rows, const char *text)
{
	if (text)
		view_add_datum(rows, datum_from_text(rows->arena, text, strlen(text)));
	else
		view_add_null(rows);
}

const struct system_view *system_view_at(size_t index)
{
	for (size_t list = 0; list < COUNT_OF(lists); list++)
		for (const struct system_view *view = lists[list]; view->name; view++)
			if (index-- == 0)
				return view;
	return NULL;
}

const struct system_view *system_view_find(const char *schema, const char *name)
{
	const struct system_view *view;

	for (size_t index = 0; (view = system_view_at(index)); index++)
		if (strcmp(view->schema, schema) == 0 && strcmp(view->name, name) == 0)
			break;
	return view;
}

int system_view_read(const struct system_view *view, struct view_rows *rows,
		     struct sql_relation *relation, struct error *err)
{
	int rc = view->fill ? view->fill(rows, err) : 0;

	*relation = (struct sql_relation){
		.column_count = view->column_count,
		.columns = view->columns,
		.row_count = rows->cells.size / sizeof(struct scalar) / view->column_count,
		.cells = arena_copy(rows->arena, rows->cells.data, rows->cells.size),
	};
	buffer_free(&rows->cells);
	return rc;
}
