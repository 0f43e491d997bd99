/* A field's values as bytes, for tails. */
#pragma once

#include "dataplane/group/field.h"
#include "dataplane/group/tail.h"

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

/* Where some bytes end, and a hash of the values that they hold. It is made while they are written,
 * since bytes that were only just written in pieces are slow to read. */
struct written {
	uint8_t *end;
	uint64_t hash;
};

struct written field_write_any_blob(const struct blob *blob, struct written so_far);

/* Blobs of one to four words all take the same path. */
WEIR_INLINE struct written field_write_blob(const struct blob *blob, struct written so_far)
{
	size_t size = blob->size;
	size_t last = size - sizeof(uint64_t);

	if (__builtin_expect(last > 3 * sizeof(uint64_t), 0))
		return field_write_any_blob(blob, so_far);

	size_t offsets[] = {0, MIN(last, sizeof(uint64_t)), MIN(last, 2 * sizeof(uint64_t)), last};
	uint64_t words[COUNT_OF(offsets)];

	*so_far.end++ = (uint8_t)(FIELD_TAG_EMPTY_BLOB + size);
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		PIN(offsets[i]);
		memcpy(&words[i], blob->bytes + offsets[i], sizeof(uint64_t));
		memcpy(so_far.end + offsets[i], &words[i], sizeof(uint64_t));
	}
	return (struct written){so_far.end + size, hash_add_words(so_far.hash, words) + size};
}

/* The bytes form holds any value within the bounds, and is the same for equal values. This may
 * write FIELD_WRITE_MAX bytes more than the value's blob holds, and read TAIL_SLACK more. */
#define FIELD_WRITE_MAX 9
WEIR_INLINE struct written field_write(const struct field *field, const struct vector *vector,
				       size_t row, struct written so_far)
{
	datum value = vector->values[row];
	uint8_t *bytes = so_far.end;

	if (field->allows_boxed && value < 0)
		return field_write_blob(datum_blob(value), so_far);

	bool null = vector_is_null(vector, row);

	if (null && field->null_escapes) {
		*bytes = FIELD_TAG_NULL;
		return (struct written){bytes + 1, hash_stir(~so_far.hash)};
	}
	if (field_escapes(field))
		*bytes++ = FIELD_TAG_CODE;

	uint64_t code = null ? field->null_code : field_code(field, value, field->step > 1);

	memcpy(bytes, &code, sizeof(code));
	return (struct written){bytes + field_code_size(field), hash_stir(so_far.hash ^ code)};
}

/* Takes one value off the front of untrusted bytes. */
WEIR_MUST_CHECK bool field_read(const struct field *field, struct span *bytes, struct arena *arena,
				datum *value, uint8_t *null);
/* Takes a blob, which need not be aligned, off the front of untrusted bytes. */
WEIR_MUST_CHECK bool field_read_blob(enum type type, struct span *bytes, struct arena *arena,
				     datum *value);
