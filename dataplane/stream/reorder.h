/* Holds the bytes of a stream that arrived past a gap, until the gap is filled. */
#pragma once

#include "dataplane/stream/frame.h"

struct reorder {
	uint8_t *ring;
	size_t capacity;
	size_t held; /* bytes in all ranges */
	size_t range_count;
	/* In order, and with gaps between them. */
	struct byte_range {
		uint64_t start;
		uint64_t end;
	} ranges[GRANT_RANGES_MAX];
};

/* Keeps bytes from `offset`, which is no less than `next`, the first offset that the reader lacks.
 * Returns false if they are too far ahead, overlap what is held, or make too many ranges. */
bool reorder_put(struct reorder *reorder, uint64_t next, uint64_t offset, struct span bytes);
/* Removes and returns held bytes that start at `next`; none if there is a gap. */
struct span reorder_take(struct reorder *reorder, uint64_t next);
