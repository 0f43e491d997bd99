/* JSON: an object on each line. Numbers, booleans and NULL keep their types; every other value,
 * and NaN and the infinities, are strings. */
#include <glib.h>

#include "tools/cli/layout.h"
#include "weir/storage/base/json.h"
#include "weir/storage/types/family.h"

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
		json_append_string(prefix, (struct span){key, strlen(key)});
		buffer_append(prefix, ":", 1);
		prefixes[i] = (struct span){arena_copy(&sheet->arena, prefix->data, prefix->size),
					    prefix->size};
	}
	sheet->state = prefixes;
}

/* Only text can hold a character that needs an escape. */
static void append_unescaped(struct buffer *out, struct span value)
{
	char *quoted = buffer_extend(out, value.size + 2);

	quoted[0] = quoted[value.size + 1] = '"';
	memcpy(quoted + 1, value.data, value.size);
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
	else if (type_is_text(column->type))
		json_append_string(out, value);
	else
		append_unescaped(out, value);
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
