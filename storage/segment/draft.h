/* A segment file that is being written. One thread at a time uses a draft. */
#pragma once

#include "storage/segment/digest.h"

/* Encoded rows, ready for any segment. */
struct block {
	uint32_t rows;
	struct buffer bytes;
	/* One of each for each column. The offsets count from the start of the block. */
	struct stored_extent *chunks;
	struct bounds *bounds;
	struct digest *digests;
	struct slices slices;
};

/* The extent of the bytes from `start` to the end. */
struct stored_extent block_extent_from(const struct buffer *bytes, size_t start);

struct draft;

/* Draws the id of a write's next segment. */
struct segment_id draft_id(uint64_t write);

WEIR_MUST_CHECK int draft_create(struct job *job, struct store *store, struct segment_id id,
				 const struct stored_column *columns, size_t column_count,
				 struct draft **draft, struct error *err);
/* Leaves the file, finished or not. Takes NULL. */
void draft_destroy(struct draft *draft);

WEIR_MUST_CHECK int draft_add(struct draft *draft, const struct block *block, struct error *err);
bool draft_is_full(const struct draft *draft);
/* Ends the file and syncs it, though not its store. The bounds and portions live in `arena`. */
WEIR_MUST_CHECK int draft_finish(struct draft *draft, struct arena *arena,
				 struct segment_info *info, struct error *err);
