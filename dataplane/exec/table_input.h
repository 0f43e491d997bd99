/* A stored table's rows through an input's steps, with a piece for each block that may matter. */
#pragma once

#include "dataplane/exec/pipeline.h"
#include "weir/storage/segment/cursor.h"

/* Once it is open, any thread may read it. It must not move. */
struct table_input {
	struct job *job;
	const struct segment_set *set;
	struct progress *progress;
	struct block_list blocks;
	struct cache_pass pass;
	/* The first steps drop rows. The columns that they read are early, and the others are late:
	 * those are read only for batches that have rows left. */
	struct pipeline front;
	struct pipeline back;
	struct column_positions early;
	struct column_positions late;
	const bool *is_late;
	/* Values that one early column must have, if there are any ranges. */
	struct rank_set gate;
	uint32_t gate_column;
	struct tally *tallies;	   /* one for each block */
	atomic_bool *segments_met; /* one for each of the set's */
};

/* Chooses the blocks. The pipeline has its sides. What the input holds lives in `arena`. Its rows
 * are counted, in the job and in `progress`, only the first time that they are read. */
WEIR_MUST_CHECK int table_input_open(struct table_input *input, struct environment *environment,
				     uint32_t table, const struct pipeline *pipeline,
				     struct progress *progress, struct arena *arena,
				     struct error *err);

/* What one worker needs to read an input. */
struct table_reader;

struct table_reader *table_reader_create(struct table_input *input);
/* Takes NULL. */
void table_reader_destroy(struct table_reader *reader);
/* As a row source's read(). */
WEIR_MUST_CHECK int table_reader_read(struct table_reader *reader, unsigned worker, size_t piece,
				      struct row_sink *sink, struct error *err);
