/* The appliance's part of a grouping: it merges the nodes' tuples and emits the groups. */
#pragma once

#include "weir/dataplane/group/grouping.h"

/* `input` gives the types and bounds that the nodes' sources have; it is never read from. Each of
 * the job's workers is a shard, and each shard must be stepped. Groups go to `sink` as soon as
 * every stream has passed them. The job, the grouping and the sink outlive the consumer. */
WEIR_MUST_CHECK int merge_create(struct job *job, const struct grouping *grouping,
				 const struct row_source *input, unsigned stream_count,
				 struct row_sink *sink, struct stream_consumer **consumer,
				 struct error *err);
