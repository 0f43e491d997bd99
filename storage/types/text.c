/* text and varchar, in the C collation. */
#include "weir/storage/types/text.h"

#include <glib.h>

#include "storage/types/operations.h"

size_t text_length(struct span text)
{
	const uint8_t *bytes = text.data;
	size_t length = 0;

	for (size_t i = 0; i < text.size; i++)
		length += !utf8_is_continuation(bytes[i]);
	return length;
}

size_t text_prefix_size(struct span text, uint64_t count)
{
	const uint8_t *bytes = text.data;

	for (size_t i = 0; i < text.size; i++)
		if (!utf8_is_continuation(bytes[i]) && count-- == 0)
			return i;
	return text.size;
}

int text_check_size(uint64_t size, struct error *err)
{
	if (size <= BLOB_SIZE_MAX)
		return 0;
	return error_set(err, -E2BIG, "text of %" PRIu64 " bytes is past the limit of %zu", size,
			 BLOB_SIZE_MAX);
}

/* The first byte that is NUL or breaks UTF-8, if there is one. */
static const char *find_bad_byte(struct span text)
{
	const char *bytes = text.data;
	bool ascii = true;

	for (size_t i = 0; i < text.size; i++)
		ascii &= (signed char)bytes[i] > 0;
	return ascii || g_utf8_validate_len(bytes, text.size, &bytes) ? NULL : bytes;
}

static int receive_text(struct span bytes, struct arena *arena, datum *value, struct error *err)
{
	TRY(text_check_size(bytes.size, err));

	const char *bad = find_bad_byte(bytes);

	if (bad)
		return error_sql(err, "22021",
				 "invalid byte sequence for encoding \"UTF8\": 0x%02x",
				 (uint8_t)*bad);
	*value = datum_from_text(arena, bytes.data, bytes.size);
	return 0;
}

static int parse_text(struct span text, const struct zone *zone, struct arena *arena, datum *value,
		      struct error *err)
{
	(void)zone;
	return receive_text(text, arena, value, err);
}

static void send_text(datum value, struct buffer *bytes)
{
	struct span text = datum_to_text(&value);

	buffer_append(bytes, text.data, text.size);
}

static void format_text(datum value, const struct zone *zone, struct buffer *text)
{
	(void)zone;
	send_text(value, text);
}

static bool text_is_valid(datum value)
{
	struct span text = datum_to_text(&value);

	if (value < 0 && (text.size <= TEXT_INLINE_MAX || text.size > BLOB_SIZE_MAX))
		return false;
	if (value >= 0 &&
	    (text.size > TEXT_INLINE_MAX || (uint64_t)value << 8 >> 8 >> (8 * text.size) != 0))
		return false;
	return !find_bad_byte(text);
}

static int compare_text(datum left, datum right)
{
	if ((left | right) >= 0)
		return THREE_WAY(__builtin_bswap64((uint64_t)left),
				 __builtin_bswap64((uint64_t)right));

	struct span one = datum_to_text(&left);
	struct span other = datum_to_text(&right);
	int order = memcmp(one.data, other.data, MIN(one.size, other.size));

	return order ? order : THREE_WAY(one.size, other.size);
}

static void text_sort_key(datum value, struct buffer *key)
{
	send_text(value, key);
	put_char(key, '\0');
}

#define TEXT_OPERATIONS                                                                            \
	.length = -1, .parse = parse_text, .format = format_text, .is_valid = text_is_valid,       \
	.send = send_text, .receive = receive_text, .compare = compare_text,                       \
	.sort_key = text_sort_key

const struct type_operations text_operations = {
	.name = "text", .short_name = "text", .oid = 25, TEXT_OPERATIONS};

const struct type_operations varchar_operations = {
	.name = "character varying", .short_name = "varchar", .oid = 1043, TEXT_OPERATIONS};
