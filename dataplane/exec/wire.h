/* Little-endian numbers and sized blocks, as plans and requests hold them. */
#pragma once

#include "weir/storage/base/memory.h"

static inline void wire_put(struct buffer *bytes, uint64_t number, size_t size)
{
	buffer_append(bytes, &number, size);
}

/* What is appended between these two calls is one block, of under 4 GiB. */
static inline size_t wire_begin_block(struct buffer *bytes)
{
	wire_put(bytes, 0, sizeof(uint32_t));
	return bytes->size;
}

static inline void wire_end_block(struct buffer *bytes, size_t start)
{
	uint32_t size = (uint32_t)(bytes->size - start);

	memcpy(bytes->data + start - sizeof(size), &size, sizeof(size));
}

/* Reads untrusted bytes. Once they run out it stays damaged, and gives zeros and empty blocks. */
struct wire_reader {
	struct span rest;
	bool damaged;
};

static inline struct span wire_take(struct wire_reader *reader, size_t size)
{
	reader->damaged |= size > reader->rest.size;
	if (reader->damaged || size == 0)
		return (struct span){"", 0};
	return (struct span){span_take(&reader->rest, size), size};
}

static inline uint64_t wire_get(struct wire_reader *reader, size_t size)
{
	struct span bytes = wire_take(reader, size);
	uint64_t number = 0;

	if (bytes.size)
		memcpy(&number, bytes.data, size);
	return number;
}

static inline struct span wire_get_block(struct wire_reader *reader)
{
	return wire_take(reader, wire_get(reader, sizeof(uint32_t)));
}
