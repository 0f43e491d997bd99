/* A field's values as bytes, for tails. */
#pragma once

#include "dataplane/group/field.h"
#include "dataplane/group/together.h"

/* The first byte of the bytes form, in a field that can escape. The tags between the last two are
 * those of blobs of 1 byte and more. */
enum field_tag {
	FIELD_TAG_CODE,
	FIELD_TAG_NULL,
	FIELD_TAG_EMPTY_BLOB,
	FIELD_TAG_LONG_BLOB = UINT8_MAX, /* its size follows */
};

static inline size_t field_code_size(const struct field *field)
{
	return (field->bits + 7) / 8;
}

/* Returns the end of the copy. Blobs of one to four words all take the same path. */
WEIR_INLINE uint8_t *copy_blob(const struct blob *blob, uint8_t *to)
{
	size_t last = (size_t)blob->size - sizeof(uint64_t);

	if (last > 3 * sizeof(uint64_t))
		return mempcpy(to, blob->bytes, blob->size);

	size_t offsets[] = {0, MIN(last, sizeof(uint64_t)), MIN(last, 2 * sizeof(uint64_t)), last};

	UNROLLED
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		PIN(offsets[i]);
		memcpy(to + offsets[i], blob->bytes + offsets[i], sizeof(uint64_t));
	}
	return to + last + sizeof(uint64_t);
}

/* The bytes form holds any value within the bounds, and is the same for equal values.
 * field_write() returns the end of what it wrote, and may touch FIELD_WRITE_MAX bytes more than
 * the value's blob holds. */
#define FIELD_WRITE_MAX 9
WEIR_INLINE uint8_t *field_write(const struct field *field, const struct vector *vector, size_t row,
				 uint8_t *bytes)
{
	datum value = vector->values[row];

	if (field->allows_boxed && value < 0) {
		const struct blob *blob = datum_blob(value);

		*bytes = (uint8_t)MIN(FIELD_TAG_EMPTY_BLOB + blob->size, FIELD_TAG_LONG_BLOB);
		return *bytes == FIELD_TAG_LONG_BLOB
			       ? mempcpy(bytes + 1, blob, blob_footprint(blob))
			       : copy_blob(blob, bytes + 1);
	}

	bool null = vector_is_null(vector, row);

	if (null && field->null_escapes) {
		*bytes = FIELD_TAG_NULL;
		return bytes + 1;
	}
	if (field_escapes(field))
		*bytes++ = FIELD_TAG_CODE;

	uint64_t code = null ? field->null_code : field_code(field, value, field->step > 1);

	memcpy(bytes, &code, sizeof(code));
	return bytes + field_code_size(field);
}

/* Takes one value off the front of untrusted bytes. */
WEIR_MUST_CHECK bool field_read(const struct field *field, struct span *bytes, struct arena *arena,
				datum *value, uint8_t *null);
/* Takes a blob, which need not be aligned, off the front of untrusted bytes. */
WEIR_MUST_CHECK bool field_read_blob(enum type type, struct span *bytes, struct arena *arena,
				     datum *value);
