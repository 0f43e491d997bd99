/* Cuts a source's tuples into partitions that fit in cache, or at least in memory, and visits them
 * in key order. A sample chooses the cuts; a partition that is too large all the same is cut again.
 */
#pragma once

#include "dataplane/group/layout.h"

struct partition {
	struct interval interval;
	/* Visits start in the order of this number, and those with the same one do not overlap. */
	size_t turn;

	const struct scatter *scatters;
	unsigned scatter_count;
	size_t index;
	struct shelf_reader *reader;
};

struct partition_visitor {
	/* Called for empty partitions too: together they cover every head. */
	int (*visit)(struct partition_visitor *visitor, unsigned worker,
		     const struct partition *partition, struct error *err);
	/* Follows the last visit of a turn. May be absent. */
	int (*end_turn)(struct partition_visitor *visitor, unsigned worker, size_t turn,
			struct error *err);
};

WEIR_MUST_CHECK int partition_source(struct job *job, const struct layout *layout,
				     struct row_source *source, struct partition_visitor *visitor,
				     struct error *err);

/* How many tuples a bare track has in the partition. For records it is an upper bound, which is 0
 * only if there are none. */
size_t partition_tuples(const struct partition *partition, unsigned track);
/* The tuples come in no order, and may repeat. */
WEIR_MUST_CHECK int partition_read(const struct partition *partition, unsigned track,
				   struct tuple_sink *sink, struct error *err);
