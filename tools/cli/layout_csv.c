/* CSV, byte for byte as `psql --csv` prints it. Like psql, it prints NULL and '' alike. */
#include "tools/cli/layout.h"

static bool needs_quotes(struct span value)
{
	static const bool special[256] = {[','] = true, ['"'] = true, ['\r'] = true, ['\n'] = true};
	const uint8_t *bytes = value.data;
	bool found = false;

	for (size_t i = 0; i < value.size; i++)
		found |= special[bytes[i]];
	/* Bare, this would end the input of a COPY. */
	return found || (value.size == 2 && memcmp(bytes, "\\.", 2) == 0);
}

/* No other type's values hold a character that needs quotes. */
static void put_field(struct sheet *sheet, size_t column, struct span value, bool is_text)
{
	const char *text = value.data;

	if (is_text && needs_quotes(value)) {
		sheet_put(sheet, '"');
		for (size_t i = 0; i < value.size; i++) {
			if (text[i] == '"')
				sheet_put(sheet, '"');
			sheet_put(sheet, text[i]);
		}
		sheet_put(sheet, '"');
	} else {
		buffer_append(&sheet->out, text, value.size);
	}
	sheet_put(sheet, column + 1 < sheet->column_count ? ',' : '\n');
}

static void begin(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->column_count; i++)
		put_field(sheet, i, column_title(&sheet->columns[i]), true);
	if (sheet->column_count == 0)
		sheet_put(sheet, '\n');
}

static void add_row(struct sheet *sheet, const struct span *values)
{
	for (size_t i = 0; i < sheet->column_count; i++)
		put_field(sheet, i, values[i],
			  sheet->columns[i].type == TYPE_TEXT ||
				  sheet->columns[i].type == TYPE_VARCHAR);
}

const struct layout csv_layout = {"csv", begin, add_row};
