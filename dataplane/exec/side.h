/* The small side of a join or a membership test, held in memory and indexed. */
#pragma once

#include "dataplane/exec/key_index.h"
#include "dataplane/exec/prefix.h"
#include "dataplane/exec/spool.h"

/* Any thread may read a side. */
struct side {
	struct arena arena;
	struct rowset *rowset;
	struct key_index index; /* on the step's keys, and then the prefix keys if there are any */
	/* For a join by prefix. */
	struct rowset *prefix_keys;
	bool has_class[PREFIX_CLASS_COUNT];
	/* The rows that have a NULL among the step's keys. */
	size_t null_row_count;
	const uint32_t *null_rows;
};

/* Reads a sealed spool as the step's side. Fails with -E2BIG if it is too large. */
WEIR_MUST_CHECK int side_create(struct job *job, const struct spool *spool,
				const struct plan_step *step, struct side **side,
				struct error *err);
void side_destroy(struct side *side);

/* Words the refusal of a side that needs more than `limit` bytes, and yields -E2BIG. */
int side_refuse(const struct spool *spool, size_t limit, struct error *err);
