/* Runs one stage, on the calling thread and the job's workers. */
#pragma once

#include "dataplane/exec/environment.h"

/* Fewer rows than this are read in less time than it takes to wake another thread for them. */
#define PARALLEL_ROWS_MIN 32768

struct stage_run {
	struct environment *environment;
	uint32_t index;
	struct progress *progress;
	struct remote *remote; /* if the stage's inputs run on nodes */
	struct node_figures *nodes;
	struct inputs *opened; /* its inputs, if they are open already; the run frees them */
};

WEIR_MUST_CHECK int stage_run(const struct stage_run *run, struct row_sink *output,
			      struct error *err);
/* A node's part of the stage. */
WEIR_MUST_CHECK int stage_send(const struct stage_run *run, struct stream_writer *writer,
			       struct error *err);
