/* Rows that wait, column after column, to be encoded as blocks. One thread at a time uses them. */
#pragma once

#include "storage/segment/draft.h"

struct pending;

/* Enough blocks that a bucket's rows are worth encoding apart. */
#define SPAN_BLOCKS_MAX 4
/* About the most that the rows of one block take. */
#define PENDING_BLOCK_SIZE (4 * MIB)

/* Has room for some blocks, up to SPAN_BLOCKS_MAX. The columns outlive it. */
struct pending *pending_create(struct budget *budget, const struct stored_column *columns,
			       size_t column_count, struct column_positions blooms, size_t blocks);
/* Takes NULL. */
void pending_destroy(struct pending *pending);

/* Copies rows from `first` on: at least one, unless there is no room. Returns how many. */
size_t pending_gather(struct pending *pending, const struct batch *batch, size_t first);
bool pending_is_full(const struct pending *pending);
/* Orders the rows by bucket. Those of one bucket keep their order. Blocks then have slices. */
void pending_sort(struct pending *pending, struct distribution distribution);
/* Encodes the next block, which lives until the next call. Returns NULL after the last. */
const struct block *pending_take(struct pending *pending, bool splits);
/* Forgets the rows. */
void pending_clear(struct pending *pending);
