/* JSON: an object on each line. Numbers, booleans and NULL keep their types; every other value,
 * and NaN and the infinities, are strings. */
#include <glib.h>

#include "tools/cli/layout.h"

/* The size of the character at `next` if it is escaped, or 0. JSON allows DEL and the C1 controls
 * in a string, but a terminal would obey them. */
static size_t escaped_size(const uint8_t *next, const uint8_t *end)
{
	if (*next == 0xc2)
		return next + 1 < end && next[1] < 0xa0 ? 2 : 0;
	return *next < ' ' || *next == '"' || *next == '\\' || *next == 0x7f;
}

static void append_escape(struct buffer *out, uint8_t character)
{
	static const char letters[256] = {
		['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};

	if (letters[character])
		buffer_append(out, (char[]){'\\', letters[character]}, 2);
	else
		buffer_printf(out, "\\u%04x", character);
}

static void append_string(struct buffer *out, struct span text)
{
	const uint8_t *plain = text.data;
	const uint8_t *end = plain + text.size;

	buffer_append(out, "\"", 1);
	for (const uint8_t *next = plain; next < end; next++) {
		size_t size = escaped_size(next, end);

		if (size) {
			buffer_append(out, plain, (size_t)(next - plain));
			next += size - 1;
			append_escape(out, *next);
			plain = next + 1;
		}
	}
	buffer_append(out, plain, (size_t)(end - plain));
	buffer_append(out, "\"", 1);
}

/* Most readers keep only the last of two equal keys, so a repeated name gets a number. */
static const char *unique_key(struct sheet *sheet, GHashTable *taken, GHashTable *names,
			      const char *name)
{
	const char *key = name;

	for (unsigned number = 2; g_hash_table_contains(taken, key) ||
				  (key != name && g_hash_table_contains(names, key));
	     number++)
		key = arena_printf(&sheet->arena, "%s_%u", name, number);
	g_hash_table_add(taken, (void *)key);
	return key;
}

/* The state is the text that goes before each column's value. */
static void begin(struct sheet *sheet)
{
	struct span *prefixes = ARENA_NEW(&sheet->arena, struct span, sheet->column_count);
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	struct buffer *prefix = &sheet->held;

	for (size_t i = 0; i < sheet->column_count; i++)
		g_hash_table_add(names, (void *)sheet->columns[i].name);
	for (size_t i = 0; i < sheet->column_count; i++) {
		const char *key = unique_key(sheet, taken, names, sheet->columns[i].name);

		prefix->size = 0;
		buffer_append(prefix, ",", i > 0);
		append_string(prefix, (struct span){key, strlen(key)});
		buffer_append(prefix, ":", 1);
		prefixes[i] = (struct span){arena_copy(&sheet->arena, prefix->data, prefix->size),
					    prefix->size};
	}
	sheet->state = prefixes;
}

static void append_value(struct buffer *out, const struct column *column, struct span value)
{
	const char *text = value.data;

	if (!text)
		buffer_append(out, "null", 4);
	else if (column->type == TYPE_BOOL && value.size)
		buffer_append(out, *text == 't' ? "true" : "false", *text == 't' ? 4 : 5);
	else if (column_is_number(column) && value.size && g_ascii_isdigit(text[value.size - 1]))
		buffer_append(out, text, value.size);
	else
		append_string(out, value);
}

static void add_row(struct sheet *sheet, const struct span *values)
{
	const struct span *prefixes = sheet->state;

	sheet_put(sheet, '{');
	for (size_t i = 0; i < sheet->column_count; i++) {
		buffer_append(&sheet->out, prefixes[i].data, prefixes[i].size);
		append_value(&sheet->out, &sheet->columns[i], values[i]);
	}
	buffer_append(&sheet->out, "}\n", 2);
}

const struct layout json_layout = {"json", begin, add_row};
