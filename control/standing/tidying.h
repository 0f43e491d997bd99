/* Which segments of a ledger's tables to drop or to write again. Their first column is a time. */
#pragma once

#include "weir/control/catalog/catalog.h"

struct tidying {
	size_t rewritten_count; /* the first ones, whose live rows are to be written again */
	size_t removed_count;
	struct segment_info *removed;
};

/* Rows from before `first` are no longer needed, and `kept_us` is about how long a row is. Each row
 * is written again a few times at most, and what stays is at most about twice what is needed. */
struct tidying tidying_plan(const struct catalog_table *table, datum first, int64_t kept_us,
			    struct arena *arena);
