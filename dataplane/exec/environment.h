/* What a stage can see of the plan's run so far. Only the thread that drives the run changes it. */
#pragma once

#include "dataplane/exec/side.h"
#include "weir/dataplane/exec/execution.h"

struct environment {
	struct job *job;
	const struct plan *plan;
	const struct segment_set *tables;
	struct arena arena;
	struct page_store store;
	struct spool **outputs; /* for each stage, from its start until nothing more reads it */
	struct scalar *parameters;
	struct expr_context context;
	struct loaded_side *sides; /* those of the running stage */
};

void environment_init(struct environment *environment, struct job *job, const struct plan *plan,
		      const struct segment_set *tables);
void environment_free(struct environment *environment);

/* Gives the stage an empty output. */
struct spool *environment_add_output(struct environment *environment, size_t stage,
				     enum spool_kind kind);
/* Seals the stage's output, and takes its value if it is a parameter. */
WEIR_MUST_CHECK int environment_seal_output(struct environment *environment, size_t stage,
					    struct error *err);

/* Steps that read a stage by the same keys share a side, which lasts until the sides are dropped.
 */
WEIR_MUST_CHECK int environment_find_side(struct environment *environment,
					  const struct plan_step *step, const struct side **side,
					  struct error *err);
void environment_drop_sides(struct environment *environment);
