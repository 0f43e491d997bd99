/* Between the program's structs and the messages that carry them. Decoding checks its input. */
#pragma once

#include "control/rpc/rpc.pb-c.h"
#include "weir/storage/segment/segment.h"

/* How many `rows` messages of one write may await their `rows_taken`. */
#define RPC_WRITE_WINDOW 4

/* The message borrows from `err`. */
Rpc__Failure failure_encode(int rc, const struct error *err);
/* Returns the negative errno. */
WEIR_MUST_CHECK int failure_decode(const Rpc__Failure *failure, struct error *err);

/* Only types and ids travel. */
Rpc__Columns *columns_encode(const struct table_column *columns, size_t count, struct arena *arena);
WEIR_MUST_CHECK int columns_decode(const Rpc__Columns *message, struct arena *arena,
				   const struct table_column **columns, struct error *err);

/* All of the set but its folder. */
Rpc__Table *table_encode(const struct segment_set *set, struct arena *arena);
WEIR_MUST_CHECK int table_decode(const Rpc__Table *message, struct arena *arena,
				 struct segment_set *set, struct error *err);

static inline ProtobufCBinaryData bytes_from_span(struct span span)
{
	return (ProtobufCBinaryData){span.size, (uint8_t *)span.data};
}

static inline struct span bytes_to_span(ProtobufCBinaryData bytes)
{
	return (struct span){bytes.data, bytes.len};
}

static inline struct span buffer_to_span(const struct buffer *buffer)
{
	return (struct span){buffer->data, buffer->size};
}
