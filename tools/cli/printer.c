#include "tools/cli/printer.h"

#include <glib.h>
#include <unistd.h>

#include "tools/cli/display.h"
#include "tools/cli/layout.h"
#include "weir/control/server/server.h"

#define FLUSH_SIZE (64 * KIB)

static const struct layout *const layouts[] = {
	[FORMAT_TABLE] = &table_layout,
	[FORMAT_CSV] = &csv_layout,
	[FORMAT_JSON] = &json_layout,
};

struct printer {
	const struct layout *layout;
	FILE *file;
	bool is_terminal;
	bool is_running;
	bool has_begun;
	struct sheet sheet;
	struct span *values; /* one row; NULL between results */
	struct buffer text;  /* what `values` points into */
};

int format_parse(const char *name, enum format *format, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (strcmp(name, layouts[i]->name) == 0) {
			*format = (enum format)i;
			return 0;
		}
	return error_set(err, -EINVAL, "the format is table, csv or json, not \"%s\"", name);
}

enum format option_format(const struct argp_state *state, const char *text)
{
	enum format format = FORMAT_TABLE;
	struct error err;

	if (format_parse(text, &format, &err) < 0)
		argp_error(state, "%s", err.message);
	return format;
}

struct printer *printer_create(enum format format, FILE *file)
{
	struct printer *printer = g_new0(struct printer, 1);

	printer->layout = layouts[format];
	printer->file = file;
	printer->is_terminal = isatty(fileno(file));
	return printer;
}

void printer_free(struct printer *printer)
{
	arena_free(&printer->sheet.arena);
	buffer_free(&printer->sheet.out);
	buffer_free(&printer->sheet.held);
	buffer_free(&printer->text);
	g_free(printer);
}

void printer_make_running(struct printer *printer)
{
	printer->is_running = true;
}

void printer_begin(struct printer *printer, const struct column *columns, size_t count)
{
	struct sheet *sheet = &printer->sheet;

	arena_reset(&sheet->arena);

	struct column *copies = ARENA_NEW(&sheet->arena, struct column, count);

	for (size_t i = 0; i < count; i++)
		copies[i] = (struct column){arena_printf(&sheet->arena, "%s", columns[i].name),
					    columns[i].type};
	sheet->columns = copies;
	sheet->column_count = count;
	sheet->row_count = sheet->out.size = sheet->held.size = 0;
	printer->values = ARENA_NEW(&sheet->arena, struct span, count);
	printer->layout->begin(sheet);
	if (printer->is_running && printer->has_begun && printer->layout == &csv_layout)
		sheet->out.size = 0;
	printer->has_begun = true;
}

static int flush(struct printer *printer, struct error *err)
{
	struct buffer *out = &printer->sheet.out;

	/* CSV and the text of a COPY have no escapes of their own. */
	if (printer->is_terminal) {
		struct buffer safe = {0};

		display_append_lines(&safe, (struct span){out->data, out->size});
		buffer_free(out);
		*out = safe;
	}

	size_t size = out->size;

	out->size = 0;
	if (size && (fwrite(out->data, size, 1, printer->file) != 1 || fflush(printer->file) != 0))
		return error_set(err, -errno, "cannot write the result: %m");
	return 0;
}

int printer_add_row(struct printer *printer, const struct span *values, struct error *err)
{
	printer->layout->add_row(&printer->sheet, values);
	printer->sheet.row_count++;
	return printer->sheet.out.size < FLUSH_SIZE ? 0 : flush(printer, err);
}

static int format_row(struct printer *printer, const struct batch *batch, size_t row,
		      const struct zone *zone, struct error *err)
{
	struct buffer *text = &printer->text;

	text->size = 0;
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct vector *column = &batch->columns[i];
		size_t start = text->size;

		if (!vector_is_null(column, row))
			value_format(column->type, column->values[row], zone, text);
		printer->values[i].size = text->size - start;
		TRY(result_row_check(text->size, err));
	}

	/* Only now has the text stopped moving. */
	const uint8_t *next = (uint8_t *)buffer_reserve(text, 0) - text->size;

	for (size_t i = 0; i < batch->column_count; i++) {
		printer->values[i].data = vector_is_null(&batch->columns[i], row) ? NULL : next;
		next += printer->values[i].size;
	}
	return 0;
}

int printer_add_batch(struct printer *printer, const struct batch *batch, const struct zone *zone,
		      struct error *err)
{
	for (size_t row = 0; row < batch->rows; row++) {
		TRY(format_row(printer, batch, row, zone, err));
		TRY(printer_add_row(printer, printer->values, err));
	}
	return 0;
}

int printer_add_text(struct printer *printer, struct span text, struct error *err)
{
	buffer_append(&printer->sheet.out, text.data, text.size);
	return printer->sheet.out.size < FLUSH_SIZE ? 0 : flush(printer, err);
}

int printer_end(struct printer *printer, int rc, struct error *err)
{
	struct sheet *sheet = &printer->sheet;
	struct error later;
	bool hides_empty = rc < 0 || (printer->is_running && printer->layout == &table_layout);

	if (printer->values && hides_empty && sheet->row_count == 0)
		sheet->out.size = 0;
	else if (printer->values && printer->layout->end)
		printer->layout->end(sheet, rc >= 0);
	printer->values = NULL;
	if (rc >= 0)
		return flush(printer, err);
	flush(printer, &later);
	return rc;
}
