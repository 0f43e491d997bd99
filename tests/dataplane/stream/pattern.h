/* Streams whose every byte follows from its place, and a consumer that checks them. */
#pragma once

#include <stdatomic.h>

#include "weir/dataplane/stream/endpoint.h"

#define PATTERN_STREAMS_MAX 32

void pattern_fill(unsigned stream, uint64_t offset, uint8_t *bytes, size_t size);
/* Writes the first `size` bytes of a stream, in pieces of many sizes. */
WEIR_MUST_CHECK int pattern_write(struct stream_writer *writer, unsigned stream, uint64_t size,
				  struct error *err);

/* It fails on a wrong byte, and is done when every stream has ended. */
struct pattern_consumer {
	struct stream_consumer consumer;
	unsigned stream_count;
	_Atomic uint64_t limit; /* a stream has room up to this offset */
	_Atomic uint64_t fed[PATTERN_STREAMS_MAX];
	atomic_uint ended;
};

void pattern_consumer_init(struct pattern_consumer *pattern, unsigned stream_count);
