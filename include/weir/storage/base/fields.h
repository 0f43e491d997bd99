/* Little-endian fields, written to a buffer and read from untrusted bytes. */
#pragma once

#include "weir/storage/base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are copied as they are");

/* Once a read has passed the end, `failed` stays set and numbers read as 0. */
struct field_reader {
	const uint8_t *next;
	size_t left;
	bool failed;
};

static inline void field_put(struct buffer *bytes, uint64_t number, size_t size)
{
	memcpy(buffer_extend(bytes, size), &number, size);
}

/* Returns where the bytes start. They may be used only if the reader has not failed. */
static inline const uint8_t *field_skip(struct field_reader *reader, size_t size)
{
	const uint8_t *start = reader->next;

	reader->failed |= size > reader->left;
	if (!reader->failed) {
		reader->next += size;
		reader->left -= size;
	}
	return start;
}

static inline uint64_t field_get(struct field_reader *reader, size_t size)
{
	const uint8_t *start = field_skip(reader, size);
	uint64_t number = 0;

	if (!reader->failed)
		memcpy(&number, start, size);
	return number;
}
