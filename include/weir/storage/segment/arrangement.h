/* How a table's options have its rows laid out and indexed. */
#pragma once

#include "weir/storage/segment/bucket.h"

#define ZORDER_COLUMNS_MAX 8

/* Some of a table's columns, by position. */
struct column_positions {
	size_t count;
	const uint32_t *positions;
};

/* All zeros is a table with no options. */
struct arrangement {
	struct distribution distribution;
	struct column_positions order;
	bool is_zorder; /* the order's columns count alike, and not one after another */
	struct column_positions bloom;
};

void arrangement_encode(const struct arrangement *arrangement, struct buffer *bytes);
/* Reads untrusted bytes, for a table of `column_count` columns. */
WEIR_MUST_CHECK int arrangement_decode(struct span bytes, size_t column_count, struct arena *arena,
				       struct arrangement *arrangement, struct error *err);
