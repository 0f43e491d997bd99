/* Chooses which of a table's segments to merge, from the catalog's facts alone. */
#pragma once

#include "weir/control/catalog/catalog.h"

#define OPTION_AUTO_COMPACT "auto_compact"

struct compaction_policy {
	/* Merges whatever fits one segment. Otherwise only when that pays for writing it again. */
	bool is_thorough;
	bool reclaims; /* rewrites the files that have lost rows */
};

/* One step of a compaction: on each node, the chosen segments become one. They are neighbours
 * there, so that rows that were loaded together stay together. */
struct compaction {
	size_t segment_count; /* 0 if there is nothing to do */
	const struct segment_info *segments;
	bool merges;	/* if not, each node has one file to rid of the rows that it has lost */
	bool has_waste; /* with none chosen: a policy that reclaims would choose some */
};

struct compaction compaction_choose(const struct catalog_table *table,
				    struct compaction_policy policy, struct arena *arena);
/* All the table's segments, however large, as one step. */
struct compaction compaction_of_all(const struct catalog_table *table, struct arena *arena);
/* Whether the table's options let it be compacted unasked. */
bool compaction_is_automatic(const struct catalog_table *table);
