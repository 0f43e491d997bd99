/* Data skipping. A screen is a condition on a table's rows, in the terms that its indexes can
 * answer. It passes every block that has a row for which the condition holds. */
#pragma once

#include "weir/storage/segment/rank_set.h"
#include "weir/storage/segment/segment.h"

enum screen_kind {
	SCREEN_ALL,    /* each of the parts */
	SCREEN_ANY,    /* one of the parts; with none, nothing passes */
	SCREEN_VALUES, /* the one column has one of the values */
	SCREEN_BOUNDS, /* admits() says so */
};

struct screen {
	enum screen_kind kind;
	size_t part_count;
	const struct screen *const *parts;
	struct column_positions columns;
	struct rank_set values;
	/* Is given the bounds of each of the columns, from any thread. */
	bool (*admits)(const struct screen *screen, const struct bounds *bounds);
};

struct block_place {
	uint32_t segment; /* in the set */
	uint32_t block;
};

struct block_list {
	size_t count;
	const struct block_place *places; /* in the table's order */
	uint64_t rows;			  /* about */
};

/* Lists all the blocks, in `arena`, and opens no file. */
struct block_list segment_set_blocks(const struct segment_set *set, struct arena *arena);
/* Lists those that pass, and adds the rest to the job's segments_skipped and blocks_skipped. A
 * segment that its bounds rule out is not opened. With many segments it uses the job's workers. */
WEIR_MUST_CHECK int segment_set_screen(struct job *job, const struct segment_set *set,
				       const struct screen *screen, struct arena *arena,
				       struct block_list *list, struct error *err);
