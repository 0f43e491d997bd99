/* A segment file: chunks, then sections, then a directory of the sections, then a trailer. Each
 * part is checksummed by the one that points to it. A reader passes over sections that it does not
 * know, so an index can be added without a new version. */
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
	SECTION_KIND_COUNT,
};

struct stored_column {
	uint32_t id;
	uint32_t type;
};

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
		       sizeof(struct stored_section) == 24 && sizeof(struct stored_trailer) == 48,
	       "these are stored as they are");

/* To be freed with g_free(). */
char *segment_path(const char *folder, struct segment_id id);
