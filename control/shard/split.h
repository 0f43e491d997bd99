/* Divides the work on a foreign table between its servers and Weir. */
#pragma once

#include "control/shard/access.h"

struct split {
	const struct plan *remote;  /* as deparse.h describes it */
	struct definitions sources; /* the foreign tables that it is run on */
};

/* Takes what the servers can do out of one of a stage's inputs, which reads `table`, and out of the
 * stage. Leaves the input to read the remote query's answer. */
WEIR_MUST_CHECK int split_input(struct shard_access *access, const struct catalog_table *table,
				struct plan_stage *stage, struct plan_input *input,
				struct split *split, struct error *err);

/* Judges all the partitions by the first. Negative if its server cannot say. */
WEIR_MUST_CHECK int split_estimate_table(struct shard_access *access,
					 const struct catalog_table *table, double *rows,
					 struct error *err);
