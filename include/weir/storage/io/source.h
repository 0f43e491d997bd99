/* Streams of bytes. */
#pragma once

#include "weir/storage/base/memory.h"

struct byte_source {
	/* Waits for at least one byte. Returns how many it gave, 0 at the end, or a negative errno.
	 * Calls never overlap, but may come from any of the job's workers. */
	int (*read)(struct byte_source *source, void *bytes, size_t capacity, struct error *err);
};

/* Reads until the buffer holds `size` bytes, or the source ends. Returns 1 if it has ended. */
WEIR_MUST_CHECK int source_fill(struct byte_source *source, struct buffer *bytes, size_t size,
				struct error *err);

/* Another source's bytes, the first of which can be looked at before they are read. */
struct lookahead {
	struct byte_source source;
	struct byte_source *from;
	struct buffer start;
	size_t given;
	bool ended;
};

void lookahead_init(struct lookahead *lookahead, struct byte_source *from);
/* Before the first read, makes `start` hold `size` bytes, or all that there are. */
WEIR_MUST_CHECK int lookahead_fill(struct lookahead *lookahead, size_t size, struct error *err);
void lookahead_free(struct lookahead *lookahead);
