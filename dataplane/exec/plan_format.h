/* What the writers and readers of plans and requests agree on. */
#pragma once

#include "weir/storage/base/fields.h"

#define PLAN_VERSION 2

enum cell_form {
	CELL_NULL,
	CELL_INLINE,
	CELL_BOXED,
	CELL_FORM_COUNT,
};

/* What is appended between these two calls is one block: its size, under 4 GiB, and its bytes. */
static inline size_t block_begin(struct buffer *bytes)
{
	field_put(bytes, 0, sizeof(uint32_t));
	return bytes->size;
}

static inline void block_end(struct buffer *bytes, size_t start)
{
	uint32_t size = (uint32_t)(bytes->size - start);

	memcpy(bytes->data + start - sizeof(size), &size, sizeof(size));
}

/* Empty if the reader has failed. */
static inline struct span block_get(struct field_reader *reader)
{
	size_t size = field_get(reader, sizeof(uint32_t));
	const uint8_t *start = field_skip(reader, size);

	return reader->failed ? (struct span){"", 0} : (struct span){start, size};
}
