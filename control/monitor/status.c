/* The data of the status page: a JSON object with an array of rows for each of some views. */
#include "control/monitor/reports.h"

#include <glib.h>

#include "weir/storage/base/json.h"

static const struct shown_view {
	const char *name;
	size_t last_rows; /* 0 for all */
} shown_views[] = {
	{"totals"},    {"link"},	   {"nodes"},	     {"tables"},
	{"placement"}, {"migrations", 10}, {"queries", 100},
};

static void append_value(struct buffer *body, struct sample_cell cell, struct buffer *text)
{
	bool is_number =
		cell.type == TYPE_INT4 || cell.type == TYPE_INT8 || cell.type == TYPE_FLOAT8;

	if (cell.scalar.is_null) {
		buffer_printf(body, "null");
		return;
	}
	text->size = 0;
	sample_cell_format(cell, text);
	if (is_number && g_ascii_isdigit(text->data[text->size - 1]))
		buffer_append(body, text->data, text->size);
	else
		json_append_string(body, (struct span){text->data, text->size});
}

static void append_rows(struct buffer *body, const struct sql_relation *rows, size_t first)
{
	struct buffer text = {0};

	for (size_t row = first; row < rows->row_count; row++) {
		buffer_printf(body, "%s{", row > first ? "," : "");
		for (size_t i = 0; i < rows->column_count; i++) {
			const char *column = rows->columns[i].name;

			buffer_printf(body, "%s\"%s\":", i ? "," : "", column);
			append_value(body, sample_cell(rows, row, column), &text);
		}
		buffer_printf(body, "}");
	}
	buffer_free(&text);
}

int report_status(struct sample *sample, struct buffer *body, struct error *err)
{
	buffer_printf(body, "{\"version\":\"" WEIR_VERSION "\"");
	for (size_t i = 0; i < COUNT_OF(shown_views); i++) {
		const struct shown_view *view = &shown_views[i];
		const struct sql_relation *rows;

		TRY(sample_read(sample, view->name, &rows, err));
		buffer_printf(body, ",\"%s\":[", view->name);
		append_rows(body, rows,
			    rows->row_count - MIN(rows->row_count, view->last_rows ?: SIZE_MAX));
		buffer_printf(body, "]");
	}
	buffer_printf(body, "}\n");
	return 0;
}
