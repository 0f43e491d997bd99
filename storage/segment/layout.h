/* A segment file: chunks and Bloom filters, then sections, then a directory of the sections, then a
 * trailer. Each part is checksummed by the one that points to it. A reader passes over sections
 * that it does not know, so an index can be added without a new version. */
#pragma once

#include "weir/storage/segment/segment.h"

#define SEGMENT_MAGIC "WEIRSEG"
#define SEGMENT_VERSION 1

/* Where a chunk or a section is. */
struct stored_extent {
	uint64_t offset;
	uint32_t size;
	uint32_t checksum;
};

/* These numbers are stored: add new kinds at the end. */
enum section_kind {
	SECTION_COLUMNS, /* a stored_column for each column */
	SECTION_BLOCKS,	 /* a uint32_t for each block: its rows */
	SECTION_CHUNKS,	 /* a stored_extent for each column of each block, block after block */
	SECTION_SLICES,	 /* the stored_slices of each block; empty in a table without buckets */
	SECTION_KIND_COUNT,
	SECTION_INDEX_FIRST = 16, /* index.h has the kinds from here on */
};

struct stored_column {
	uint32_t id;
	uint32_t type;
};

/* A block's rows of one bucket, which lie together. In a split block each slice is encoded apart,
 * and a column's extent is its slices' chunks, end to end. */
struct stored_slice {
	uint16_t bucket;
	uint16_t rows : 15;
	uint16_t is_split : 1; /* the same throughout a block */
};

struct slices {
	size_t count;
	const struct stored_slice *items;
};

static inline bool slices_are_split(struct slices slices)
{
	return slices.count > 0 && slices.items->is_split;
}

/* How many chunks a block has of each column. */
static inline size_t slices_chunk_count(struct slices slices)
{
	return slices_are_split(slices) ? slices.count : 1;
}

static inline size_t slices_chunk_rows(struct slices slices, size_t chunk, size_t block_rows)
{
	return slices_are_split(slices) ? slices.items[chunk].rows : block_rows;
}

struct stored_section {
	uint64_t kind;
	struct stored_extent extent;
};

/* Every version ends in the last three fields. */
struct stored_trailer {
	struct segment_id id;
	struct stored_extent directory;
	uint32_t checksum; /* of the fields before it */
	uint32_t version;
	char magic[8];
};

_Static_assert(sizeof(struct stored_extent) == 16 && sizeof(struct stored_column) == 8 &&
		       sizeof(struct stored_slice) == 4 && sizeof(struct portion) == 12 &&
		       sizeof(struct stored_section) == 24 && sizeof(struct stored_trailer) == 48,
	       "these are stored as they are");

/* Appends the slices that a block without buckets is taken to have, each a portion of its own. A
 * segment's first blocks have several, so that even a small table can be balanced. */
void slices_imply(size_t block, size_t rows, struct buffer *slices);
