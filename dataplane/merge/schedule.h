/* Cuts the key space into ranges for the merge's shards, lowest first, by the blocks that have
 * arrived. No cut waits for every stream: one that has yet to get there is taken to be like those
 * that have, and a range for which that proves wrong is given back and cut again.
 * The caller serialises calls, with those on the backlogs. */
#pragma once

#include "dataplane/merge/backlog.h"

/* An interval of heads that is not yet merged, and where its blocks start in each stream. */
struct stretch {
	struct stretch *next;
	struct interval interval;
	bool claimed;
	size_t load; /* what its blocks were expected to weigh when it was claimed */
	struct backlog_cursor starts[];
};

struct schedule {
	struct backlog *backlogs;
	unsigned stream_count;
	size_t range_load;
	struct stretch *stretches; /* in order; none is left when the merge is done */
	struct walker *walkers;
};

/* Roughly how many bare tuples take the same cache as the block's. */
static inline size_t block_load(const struct layout *layout, const struct block_header *block)
{
	return layout->tracks[block->track].bare ? block->count
						 : 2 * block->count + block->size / 8;
}

void schedule_init(struct schedule *schedule, struct backlog *backlogs, unsigned stream_count,
		   size_t range_load);
void schedule_free(struct schedule *schedule);

/* Claims the next range, or gives NULL if too little has arrived to cut one, or if memory is short
 * and a lower one is still open. `expected` gets a guess at each track's number of tuples. */
WEIR_MUST_CHECK int schedule_claim(struct schedule *schedule, struct stretch **claimed,
				   size_t *expected, struct error *err);
/* Forgets a claimed range that has been merged, and the blocks that only it needed. */
void schedule_retire(struct schedule *schedule, struct stretch *stretch);

/* Whether the merge cannot go on without more of this stream. */
bool schedule_awaits(const struct schedule *schedule, unsigned stream);
