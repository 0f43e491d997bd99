#include "dataplane/group/field_bytes.h"

#include "weir/storage/types/value.h"

struct written field_write_any_blob(const struct blob *blob, struct written so_far)
{
	uint8_t tag = (uint8_t)MIN(FIELD_TAG_EMPTY_BLOB + blob->size, FIELD_TAG_LONG_BLOB);
	uint8_t *bytes = mempcpy(so_far.end, &tag, sizeof(tag));

	if (tag == FIELD_TAG_LONG_BLOB)
		bytes = mempcpy(bytes, &blob->size, sizeof(blob->size));

	struct tail copy = {memcpy(bytes, blob->bytes, blob->size), blob->size};

	return (struct written){bytes + copy.size, tail_hash(&copy, so_far.hash) + copy.size};
}

static bool take(struct span *bytes, void *into, size_t size)
{
	const void *start = span_take(bytes, size);

	return start && memcpy(into, start, size);
}

static bool box(enum type type, struct span *bytes, size_t size, struct arena *arena, datum *value)
{
	const void *start = span_take(bytes, size);

	if (start)
		*value = datum_box(arena, start, size);
	return start && value_is_valid(type, *value);
}

bool field_read_blob(enum type type, struct span *bytes, struct arena *arena, datum *value)
{
	uint32_t size;

	return take(bytes, &size, sizeof(size)) && box(type, bytes, size, arena, value);
}

bool field_read(const struct field *field, struct span *bytes, struct arena *arena, datum *value,
		uint8_t *null)
{
	uint8_t tag = FIELD_TAG_CODE;
	uint64_t code = 0;

	if (field_escapes(field) && !take(bytes, &tag, sizeof(tag)))
		return false;
	*value = 0;
	*null = tag == FIELD_TAG_NULL;
	if (tag == FIELD_TAG_NULL)
		return true;
	if (tag == FIELD_TAG_LONG_BLOB)
		return field->allows_boxed && field_read_blob(field->type, bytes, arena, value);
	if (tag != FIELD_TAG_CODE)
		return field->allows_boxed &&
		       box(field->type, bytes, tag - FIELD_TAG_EMPTY_BLOB, arena, value);
	if (!take(bytes, &code, field_code_size(field)) || code > MAX(field->top, field->null_code))
		return false;
	*null = code > field->top;
	*value = field_value(field, code);
	return true;
}
