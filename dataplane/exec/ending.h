/* What comes after a stage's inputs and grouping: its steps, order, offset and limit. */
#pragma once

#include "dataplane/exec/pipeline.h"
#include "dataplane/exec/sorter.h"

#define NO_LIMIT UINT64_MAX

/* The rows to give, counted from 0, and how many of their columns. */
struct window {
	uint64_t first;
	uint64_t end;
	size_t width;
};

/* It must not move. */
struct ending {
	struct row_sink sink;
	struct job *job;
	struct pipeline pipeline;
	struct chain *chains; /* one for each worker */
	struct sorter *sorter;
	struct row_sink limiter;
	struct window window;
	_Atomic uint64_t rows_seen;
	struct row_sink *output;
	struct arena arena;
};

/* An order with no keys sorts nothing. The ending must be freed even if this fails. */
WEIR_MUST_CHECK int ending_init(struct ending *ending, struct environment *environment,
				struct shape input, const struct plan_steps *steps,
				struct order order, struct window window, struct row_sink *output,
				struct error *err);
void ending_free(struct ending *ending);

/* After the last push to the ending's sink. */
WEIR_MUST_CHECK int ending_finish(struct ending *ending, struct error *err);
