/* What a plan reads from foreign servers. All of it is fetched before the plan starts, so each
 * server is read at one snapshot, however often the plan scans it, and the rows' bounds are exact.
 */
#pragma once

#include "control/shard/shard.pb-c.h"
#include "weir/dataplane/exec/plan.h"

struct shard_read {
	Shard__Request request;	   /* holds passwords */
	struct plan_table *tables; /* the plan's own */
	struct arena *arena;
};

/* Deals the servers into parts, and appends one part's request for shard_fetch(). */
void shard_read_encode(const struct shard_read *read, size_t part, size_t part_count,
		       struct buffer *bytes);
/* Adds the rows and bounds of one part's answer to the plan's tables. */
WEIR_MUST_CHECK int shard_read_measure(struct shard_read *read, struct span bytes,
				       struct error *err);
