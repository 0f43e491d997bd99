/* A stage's inputs as one row source: each source's pieces, through that input's steps. */
#pragma once

#include "dataplane/exec/pipeline.h"

struct inputs {
	struct row_source source;
	struct environment *environment;
	struct arena arena;
	size_t count;
	struct input *items;
	struct seat *seats; /* one for each worker */
};

/* Gives the source its types, and for a grouping its bounds: all that the appliance needs. */
void inputs_init(struct inputs *inputs, struct environment *environment,
		 const struct plan_stage *stage);
void inputs_free(struct inputs *inputs);

/* Makes the source readable. A table's rows are counted, in the job and in `progress`, only the
 * first time that they are read. */
WEIR_MUST_CHECK int inputs_open(struct inputs *inputs, struct progress *progress,
				struct error *err);
/* Gives back the memory and files that reading took. */
void inputs_close(struct inputs *inputs);

static inline struct shape inputs_shape(const struct inputs *inputs)
{
	return (struct shape){inputs->source.column_count, inputs->source.types};
}
