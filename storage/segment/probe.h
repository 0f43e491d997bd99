/* Asks one column's indexes which of a segment's blocks may hold some values. */
#pragma once

#include "storage/segment/index.h"
#include "storage/segment/reader.h"
#include "weir/storage/segment/rank_set.h"

/* It reads each section when that is first needed. */
struct probe {
	enum type type;
	struct summary whole;		     /* of the segment */
	const struct segment_reader *reader; /* absent if only that is known */
	size_t stored_at;
	struct arena *arena;
	struct span sections[INDEX_KIND_COUNT]; /* with no data until they are read */
};

/* Starts with only the bounds that the catalog has. */
void probe_init(struct probe *probe, enum type type, struct bounds bounds, struct arena *arena);
/* From now on it uses the open segment's indexes of the column, if there are any. */
WEIR_MUST_CHECK int probe_open(struct probe *probe, const struct segment_reader *reader,
			       const struct table_column *column, struct error *err);

struct summary probe_summary(const struct probe *probe, size_t block);
/* Takes out of `blocks` those that cannot have any of the values. */
WEIR_MUST_CHECK int probe_values(struct probe *probe, const struct rank_set *values,
				 struct block_mask *blocks, struct error *err);

/* Checks every page of a column's Bloom filters. */
WEIR_MUST_CHECK int probe_verify(const struct segment_reader *reader, size_t stored_at,
				 struct error *err);
