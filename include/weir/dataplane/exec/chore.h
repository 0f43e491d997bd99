/* A chore makes a stage work on its table's files, where they are, and give outcomes in place of
 * rows. It only writes new files: whoever reads the outcomes commits them. */
#pragma once

#include "weir/storage/segment/arrangement.h"
#include "weir/storage/segment/segment.h"

enum chore_kind {
	/* Writes each node's segments again, together. */
	CHORE_MERGE,
	/* The stage has two inputs, both of all the table's columns: the rows to delete, and the
	 * rest. A segment that has some of the first is replaced by its part of the second. */
	CHORE_DELETE,
	CHORE_COPY,  /* each segment, as stored bytes */
	CHORE_CHECK, /* reads every byte */
	CHORE_KIND_COUNT,
};

struct chore {
	enum chore_kind kind;
	uint64_t write; /* catalog_write_id() */
	uint64_t rate;	/* of a merge's reading on a node, in bytes a second; 0 for no limit */
	struct arrangement arrangement;
	bool splits; /* as table_writer_create() has it */
};

/* Tells a table's segments apart, even those that share a file. */
struct segment_key {
	struct segment_id id;
	uint64_t portion;
};

struct segment_key segment_key_of(const struct segment_info *segment);

/* A segment that is replaced, copied or damaged has at least one outcome; any other has none. */
struct chore_outcome {
	struct segment_key source;
	struct segment_info *made; /* may be absent */
	const char *damage;	   /* from a check */
};

#define CHORE_COLUMN_COUNT 4
extern const struct column chore_columns[CHORE_COLUMN_COUNT];

/* Reads a row of the stage's output. */
WEIR_MUST_CHECK int chore_read_outcome(enum chore_kind kind, const struct batch *batch, size_t row,
				       struct arena *arena, struct chore_outcome *outcome,
				       struct error *err);
