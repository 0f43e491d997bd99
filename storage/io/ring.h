/* File transfers that run behind the caller's work, through io_uring. One thread at a time uses a
 * ring, though not always the same one. */
#pragma once

#include "weir/storage/base/error.h"

struct ring;

/* The caller fills in the first five fields. The transfer and its bytes stay put while it is
 * pending. */
struct transfer {
	int fd;
	bool is_write;
	void *bytes;
	uint32_t size;
	uint64_t offset;

	bool pending; /* from ring_start() to ring_wait() */
	bool answered;
	int answer;
};

/* At most `depth` transfers may be pending at once, and none when the ring is destroyed. */
WEIR_MUST_CHECK int ring_create(unsigned depth, struct ring **ring, struct error *err);
void ring_destroy(struct ring *ring);

void ring_start(struct ring *ring, struct transfer *transfer);
/* Waits until all of the bytes have moved. Returns 0 (at once if the transfer is not pending), a
 * negative errno, or -ENODATA if the file ends too soon. */
WEIR_MUST_CHECK int ring_wait(struct ring *ring, struct transfer *transfer);
