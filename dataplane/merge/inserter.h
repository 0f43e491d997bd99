/* Decodes blocks into a range's maps, in the order and the batches that suit those best.
 * One thread at a time uses an inserter. */
#pragma once

#include "dataplane/group/range.h"
#include "dataplane/merge/backlog.h"

#define BATCH_BLOCKS 512

struct inserter {
	struct block_reader reader;
	const struct held_block *ordered[BATCH_BLOCKS];
	/* Bare heads of one track, from several blocks. */
	size_t count;
	uint64_t heads[BATCH_ROWS];
};

void inserter_init(struct inserter *inserter, const struct layout *layout, struct budget *budget);
void inserter_free(struct inserter *inserter);

/* Adds what lies in the open range, of at most BATCH_BLOCKS untrusted blocks that reach it. */
WEIR_MUST_CHECK int inserter_add(struct inserter *inserter, struct range *range,
				 const struct held_block *const *blocks, size_t count,
				 struct error *err);
