/* The merges that the benchmarks hold Weir's against. */
#pragma once

#include "weir/dataplane/merge/merge.h"

/* Weir's own merge, which it takes over, on another schedule. In two phases, nothing is merged
 * until every stream has ended. Otherwise the streams advance in step, as in a synchronous
 * pipeline. */
struct stream_consumer *paced_merge_create(struct stream_consumer *merge, unsigned stream_count,
					   bool is_two_phase);

/* Like merge_create(), for distinct counts of bare heads: by a heap over the streams, or else by
 * one hash set behind one lock. Both decode with Weir's own kernels. */
WEIR_MUST_CHECK int plain_merge_create(struct job *job, const struct grouping *grouping,
				       const struct row_source *input, unsigned stream_count,
				       struct row_sink *sink, bool uses_heap,
				       struct stream_consumer **consumer, struct error *err);
