/* An aligned table. Rows are held back until a page is full, so that the columns can be measured.
 * Columns only ever widen; a later page that widens one repeats the heading. */
#include "tools/cli/display.h"
#include "tools/cli/layout.h"

#define PAGE_SIZE_MAX (2 * MIB)
/* A wider value juts out, so that one of them cannot bloat every row. */
#define COLUMN_WIDTH_MAX 256

/* A page is a series of these, each followed by its text. */
struct cell {
	uint32_t size;
	uint32_t width;
};

struct table {
	bool needs_heading;
	size_t page_rows;
	size_t widths[];
};

static void put_repeated(struct sheet *sheet, char character, size_t count)
{
	memset(buffer_extend(&sheet->out, count), character, count);
}

static void hold_cell(struct sheet *sheet, size_t column, struct span value)
{
	struct table *table = sheet->state;
	size_t start = sheet->held.size;
	struct cell cell;

	buffer_extend(&sheet->held, sizeof(cell));
	cell.width = (uint32_t)display_append(&sheet->held, value);
	cell.size = (uint32_t)(sheet->held.size - start - sizeof(cell));
	memcpy(sheet->held.data + start, &cell, sizeof(cell));
	if (table->widths[column] < MIN(cell.width, COLUMN_WIDTH_MAX)) {
		table->widths[column] = MIN(cell.width, COLUMN_WIDTH_MAX);
		table->needs_heading = true;
	}
}

/* Returns where the next row starts. */
static size_t put_row(struct sheet *sheet, size_t offset, bool is_heading)
{
	const struct table *table = sheet->state;
	size_t line_end = sheet->out.size;

	for (size_t i = 0; i < sheet->column_count; i++) {
		struct cell cell;

		memcpy(&cell, sheet->held.data + offset, sizeof(cell));
		offset += sizeof(cell);

		size_t padding = table->widths[i] - MIN(cell.width, table->widths[i]);
		size_t before = is_heading			       ? padding / 2
				: column_is_number(&sheet->columns[i]) ? padding
								       : 0;

		buffer_append(&sheet->out, "|", i > 0);
		line_end = sheet->out.size;
		put_repeated(sheet, ' ', 1 + before);
		buffer_append(&sheet->out, sheet->held.data + offset, cell.size);
		if (cell.size)
			line_end = sheet->out.size;
		put_repeated(sheet, ' ', 1 + padding - before);
		offset += cell.size;
	}
	sheet->out.size = line_end;
	sheet_put(sheet, '\n');
	return offset;
}

static void put_rule(struct sheet *sheet)
{
	const struct table *table = sheet->state;

	for (size_t i = 0; i < sheet->column_count; i++) {
		buffer_append(&sheet->out, "+", i > 0);
		put_repeated(sheet, '-', table->widths[i] + 2);
	}
	sheet_put(sheet, '\n');
}

/* The titles are the first row of every page. */
static void put_page(struct sheet *sheet)
{
	struct table *table = sheet->state;
	size_t start = sheet->out.size;
	size_t titles_size = put_row(sheet, 0, true);

	if (table->needs_heading)
		put_rule(sheet);
	else
		sheet->out.size = start;
	table->needs_heading = false;
	for (size_t offset = titles_size; offset < sheet->held.size;)
		offset = put_row(sheet, offset, false);
	sheet->held.size = titles_size;
	table->page_rows = 0;
}

static void begin(struct sheet *sheet)
{
	struct table *table = arena_zalloc(
		&sheet->arena, sizeof(*table) + sheet->column_count * sizeof(*table->widths));

	table->needs_heading = true;
	sheet->state = table;
	for (size_t i = 0; i < sheet->column_count; i++)
		hold_cell(sheet, i, column_title(&sheet->columns[i]));
}

static void add_row(struct sheet *sheet, const struct span *values)
{
	struct table *table = sheet->state;
	size_t line_width = 0;

	for (size_t i = 0; i < sheet->column_count; i++) {
		hold_cell(sheet, i, values[i]);
		line_width += table->widths[i];
	}
	if (sheet->held.size + ++table->page_rows * line_width >= PAGE_SIZE_MAX)
		put_page(sheet);
}

static void end(struct sheet *sheet, bool complete)
{
	put_page(sheet);
	if (complete)
		buffer_printf(&sheet->out, "(%" PRIu64 " row%s)\n\n", sheet->row_count,
			      sheet->row_count == 1 ? "" : "s");
}

const struct layout table_layout = {"table", begin, add_row, end};
