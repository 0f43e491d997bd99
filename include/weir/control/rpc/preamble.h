/* Stream 0 of each stage begins with a preamble, so that any capture of the tuple traffic says
 * which query it belongs to and can be replayed with nothing else. */
#pragma once

#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/memory.h"

struct preamble {
	struct stage_id query; /* the same for each stage of one execution */
	uint32_t stage_index;
	uint32_t stream_count;
	struct span plan; /* from plan_encode() */
};

void preamble_encode(const struct preamble *preamble, struct buffer *bytes);
/* Reads the untrusted start of a stream, which `preamble` then borrows. Returns the preamble's
 * size, 0 if more bytes are needed, or a negative errno. */
WEIR_MUST_CHECK int preamble_decode(struct span bytes, struct preamble *preamble,
				    struct error *err);

/* A consumer that drops the preamble, and refuses streams that the stage does not have. It owns
 * nothing, and is not destroyed. */
struct preamble_filter {
	struct stream_consumer consumer;
	struct stream_consumer *inner;
	unsigned stream_count;
	size_t left;
};

struct preamble_filter preamble_filter(const struct preamble *preamble,
				       struct stream_consumer *inner);
