/* A sample of heads, from which cuts are chosen. */
#pragma once

#include "dataplane/group/cuts.h"

struct sample {
	struct tuple_sink sink;
	struct buffer heads;
	size_t wanted;
	uint64_t stride; /* one head in this many is kept */
	uint64_t seen;
	uint64_t seen_with_more;  /* with a rest or a tail */
	struct interval occupied; /* of all that were seen */
};

/* It keeps from `wanted` heads to twice as many, spread evenly over those that it is given. */
void sample_init(struct sample *sample, struct budget *budget, size_t wanted);
void sample_free(struct sample *sample);

/* Samples tuples from pieces spread over the source. */
WEIR_MUST_CHECK int sample_source(struct sample *sample, struct job *job,
				  const struct layout *layout, struct row_source *source,
				  struct error *err);

/* Sorts the sample, and puts it in the request. */
void sample_finish(struct sample *sample, struct cuts_request *request);
