/* The work of a process that fronts foreign servers: a node, or an embedded database. */
#pragma once

#include "weir/dataplane/exec/holding.h"

/* Reads all the servers of a request from shard_read_encode(), side by side, and appends the answer
 * for shard_read_measure(). The holding is the caller's to destroy, even after a failure. */
WEIR_MUST_CHECK int shard_fetch(struct job *job, struct span request, struct holding **holding,
				struct buffer *answer, struct error *err);
