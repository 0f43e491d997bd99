#include "tests/dataplane/exec/rows.h"

#include "weir/storage/base/random.h"

struct scalar *rows_add(struct rows *rows, struct arena *arena)
{
	if (rows->count == rows->capacity) {
		struct scalar **items = ARENA_NEW(arena, struct scalar *, 2 * rows->count + 8);

		for (size_t i = 0; i < rows->count; i++)
			items[i] = rows->items[i];
		rows->items = items;
		rows->capacity = 2 * rows->count + 8;
	}
	return rows->items[rows->count++] = ARENA_NEW(arena, struct scalar, rows->shape.width);
}

void rows_add_batch(struct rows *rows, const struct batch *batch, struct arena *arena)
{
	assert_int_equal(batch->column_count, rows->shape.width);
	for (size_t row = 0; row < batch->rows; row++) {
		struct scalar *cells = rows_add(rows, arena);

		for (size_t i = 0; i < batch->column_count; i++) {
			const struct vector *column = &batch->columns[i];

			cells[i].value = datum_keep(arena, column->type, column->values[row]);
			cells[i].is_null = vector_is_null(column, row);
		}
	}
}

GPtrArray *rows_format(const struct rows *rows)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	struct buffer line = {0};

	for (size_t row = 0; row < rows->count; row++) {
		line.size = 0;
		buffer_append(&line, "|", 1);
		for (size_t i = 0; i < rows->shape.width; i++) {
			struct scalar cell = rows->items[row][i];

			if (cell.is_null)
				buffer_append(&line, "NULL", 4);
			else
				value_format(rows->shape.types[i], cell.value, NULL, &line);
			buffer_append(&line, "|", 1);
		}
		g_ptr_array_add(lines, g_strndup((const char *)line.data, line.size));
	}
	buffer_free(&line);
	return lines;
}

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
	return choices[random_below(seed, count)];
}

#define PICK(seed, ...)                                                                            \
	pick(seed, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static const char *seeded_text(uint64_t *seed, size_t column, struct arena *arena)
{
	static const char long_text[] = "a long stretch of text that many of the values have in "
					"common, longer than the radix sort goes";
	int number = (int)random_below(seed, 1 << random_below(seed, 12));

	switch (column) {
	case COLUMN_SMALL:
		return arena_printf(arena, "%d", number % 44 - 3);
	case COLUMN_WIDE:
		if (number == 7)
			return PICK(seed, "-9223372036854775808", "9223372036854775807");
		return arena_printf(arena, "%s%d",
				    PICK(seed, "", "-", "77000000000000", "-5000000000"), number);
	case COLUMN_FLOAT:
		if (number == 0)
			return PICK(seed, "0", "-0", "NaN", "Infinity", "-Infinity");
		return arena_printf(arena, "%s%d.25", PICK(seed, "", "-"), number);
	case COLUMN_TEXT:
		return arena_printf(arena, "%.*s%.*d", (int)random_below(seed, 100),
				    PICK(seed, "", "ab", "abcdef", "zzzzzzzzzzzz", long_text),
				    number ? 1 : 0, number);
	case COLUMN_ADDRESS:
		if (random_below(seed, 4) == 0)
			return arena_printf(arena, "2001:db8:%x::%x%s", number % 3, number,
					    PICK(seed, "", "", "", "/0", "/32", "/48", "/120"));
		return arena_printf(arena, "10.%d.%d.%d%s", number % 2, number / 256, number % 256,
				    PICK(seed, "", "", "", "", "", "/0", "/8", "/24", "/30"));
	default:
		return arena_printf(arena, "%s%d%s", PICK(seed, "", "", "-"), number,
				    PICK(seed, "", "", ".0", ".5", "00000000000000000000"));
	}
}

struct rows rows_seeded(uint64_t seed, size_t count, struct arena *arena)
{
	static const enum type types[COLUMN_COUNT] = {
		TYPE_INT8, TYPE_INT4, TYPE_INT8, TYPE_FLOAT8, TYPE_TEXT, TYPE_INET, TYPE_NUMERIC};
	struct rows rows = {{COLUMN_COUNT, types}};
	struct error err;

	for (size_t row = 0; row < count; row++) {
		struct scalar *cells = rows_add(&rows, arena);

		cells[COLUMN_ID].value = (datum)row;
		for (size_t i = COLUMN_SMALL; i < COLUMN_COUNT; i++) {
			const char *text = seeded_text(&seed, i, arena);

			cells[i].is_null = random_below(&seed, 16) == 0;
			if (!cells[i].is_null)
				assert_ok(value_parse(types[i], (struct span){text, strlen(text)},
						      NULL, arena, &cells[i].value, &err),
					  &err);
		}
	}
	return rows;
}
