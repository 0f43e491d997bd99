/* boolean, smallint, integer and bigint. */
#include "storage/types/cursor.h"
#include "storage/types/operations.h"

static int parse_bool(struct span text, const struct zone *zone, struct arena *arena, datum *value,
		      struct error *err)
{
	/* False and true alternate. */
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
	struct cursor cursor = cursor_trimmed(text);
	size_t size = cursor_left(&cursor);

	(void)zone, (void)arena;
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		size_t shortest = words[i][0] == 'o' ? 2 : 1;

		*value = (datum)(i % 2);
		if (size >= shortest && size <= strlen(words[i]) &&
		    !strncasecmp(cursor.at, words[i], size))
			return 0;
	}
	return syntax_error(err, "boolean", text);
}

static void format_bool(datum value, const struct zone *zone, struct buffer *text)
{
	(void)zone;
	put_char(text, value ? 't' : 'f');
}

static bool bool_is_valid(datum value)
{
	return value == 0 || value == 1;
}

static int receive_bool(struct span bytes, struct arena *arena, datum *value, struct error *err)
{
	(void)arena, (void)err;
	*value = *(const uint8_t *)bytes.data != 0;
	return 0;
}

static int parse_any_integer(enum type type, uint64_t max, struct span text, datum *value,
			     struct error *err)
{
	struct cursor cursor = cursor_trimmed(text);
	bool negative = cursor_sign(&cursor);
	uint64_t magnitude;
	size_t digits = cursor_number(&cursor, &magnitude);
	char problem[64];

	if (digits && !cursor_left(&cursor) && magnitude <= max + negative) {
		*value = (datum)(negative ? -magnitude : magnitude);
		return 0;
	}
	if (magnitude > max + negative && !cursor_left(&cursor))
		return error_sql(err, "22003", "value \"%.*s\" is out of range for type %s",
				 (int)MIN(text.size, 200), (const char *)text.data,
				 type_name(type));
	stpcpy(stpcpy(problem, "invalid input syntax for type "), type_name(type));
	return input_error(err, magnitude > max + 1 ? "22003" : "22P02", problem, text);
}

WEIR_INLINE int parse_integer(enum type type, uint64_t max, struct span text, datum *value,
			      struct error *err)
{
	const uint8_t *digits = text.data;
	uint64_t number = 0;
	bool plain = text.size - 1 < 18;

	for (size_t i = 0; plain && i < text.size; i++) {
		unsigned digit = digits[i] - (unsigned)'0';

		plain = digit < 10;
		number = number * 10 + digit;
	}
	if (!plain || number > max)
		return parse_any_integer(type, max, text, value, err);
	*value = (datum)number;
	return 0;
}

static void format_integer(datum value, const struct zone *zone, struct buffer *text)
{
	(void)zone;
	if (value < 0)
		put_char(text, '-');
	put_digits(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

const struct type_operations bool_operations = {
	.name = "boolean",
	.short_name = "bool",
	.oid = 16,
	.length = 1,
	.parse = parse_bool,
	.format = format_bool,
	.is_valid = bool_is_valid,
	.receive = receive_bool,
};

#define INTEGER_TYPE(bytes, bits, sql_name, sql_oid)                                               \
	static int parse_int##bytes(struct span text, const struct zone *zone,                     \
				    struct arena *arena, datum *value, struct error *err)          \
	{                                                                                          \
		(void)zone, (void)arena;                                                           \
		return parse_integer(TYPE_INT##bytes, INT##bits##_MAX, text, value, err);          \
	}                                                                                          \
	static bool int##bytes##_is_valid(datum value)                                             \
	{                                                                                          \
		return value == (int##bits##_t)value;                                              \
	}                                                                                          \
	const struct type_operations int##bytes##_operations = {                                   \
		.name = (sql_name),                                                                \
		.short_name = "int" #bytes,                                                        \
		.oid = (sql_oid),                                                                  \
		.length = (bytes),                                                                 \
		.parse = parse_int##bytes,                                                         \
		.format = format_integer,                                                          \
		.is_valid = int##bytes##_is_valid,                                                 \
	}

INTEGER_TYPE(2, 16, "smallint", 21);
INTEGER_TYPE(4, 32, "integer", 23);
INTEGER_TYPE(8, 64, "bigint", 20);
