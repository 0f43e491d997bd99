/* How tuples lie on shelves. The shelves of all workers share one filing, and only this process
 * reads them back.
 *
 * A coded tuple is its head, its rest and its arguments, as far as its track has them. A bare head
 * takes 4 bytes if its partition tells the others. A record is a header, its rest, its states, its
 * tail, and the blobs of its boxed states, each padded to 4 bytes. */
#pragma once

#include "dataplane/group/cuts.h"

#define SHORT_SIZE_BITS 10
#define SHORT_SIZE_MAX ((1U << SHORT_SIZE_BITS) - 1)

struct record_header {
	uint64_t head;
	/* The sizes of the record, its tail and its group, in SHORT_SIZE_BITS each; or 0 if the
	 * record is too long for that, and they follow. */
	uint32_t sizes;
} __attribute__((packed));

struct long_sizes {
	uint32_t whole;
	uint32_t tail;
	uint32_t group;
};

struct filing {
	const struct layout *layout;
	struct cuts cuts;
	uint8_t tuple_sizes[TRACKS_MAX]; /* 0 for records */
};

void filing_init(struct filing *filing, const struct layout *layout,
		 const struct cuts_request *request);

static inline size_t filing_bin(const struct filing *filing, size_t partition, unsigned track)
{
	return track * filing->cuts.count + partition;
}

/* The most tuples that `size` bytes of a track's bins can hold. */
uint64_t filing_tuples(const struct filing *filing, unsigned track, uint64_t size);
