/* A list of steps, made ready to run. */
#pragma once

#include "dataplane/exec/environment.h"
#include "dataplane/exec/stepper.h"

/* Lives in an arena. Once it is ready, any thread may read it. */
struct pipeline {
	size_t count;
	struct step_setup *setups;
	struct shape input;
	struct shape output;
	const bool *is_read; /* the input's columns that must hold their values */
};

void pipeline_init(struct pipeline *pipeline, struct environment *environment,
		   const struct plan_steps *steps, struct shape input, struct arena *arena);
/* Needed before the pipeline runs, but not for its shapes and bounds. */
WEIR_MUST_CHECK int pipeline_load_sides(struct pipeline *pipeline, struct environment *environment,
					struct error *err);
/* The output's bounds, given the input's. */
const struct bounds *pipeline_bounds(const struct pipeline *pipeline,
				     const struct environment *environment,
				     const struct bounds *input, struct arena *arena);

/* One worker's steppers for a pipeline. Start with `{0}`. */
struct chain {
	const struct pipeline *pipeline;
	struct stepper **steppers;
};

/* Returns the sink for the pipeline's input, whose output then goes to `sink`. The steppers are
 * kept from call to call while the pipeline is the same. */
struct row_sink *chain_connect(struct chain *chain, const struct pipeline *pipeline,
			       struct row_sink *sink);
void chain_free(struct chain *chain);
