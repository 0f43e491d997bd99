/* The policy that shares memory among queries. Each gets a grant before it starts, out of what the
 * others hold or may yet take, so that one query does not make another run out. */
#pragma once

#include "weir/storage/base/common.h"

#define ADMISSION_SLOTS 8
#define GRANT_MIN (32 * MIB)

struct admission_state {
	size_t pool_bytes;
	size_t held_bytes;
	unsigned running;
	unsigned waiting; /* the query that asks is the first of these */
};

/* The bytes to grant to the query that has waited longest, or 0 if it must wait on. */
size_t admission_grant(const struct admission_state *state);

/* A node's grant to a stage whose query has this share of the appliance's memory. The appliance
 * admits queries, so their stages fit side by side as they do there. */
size_t admission_node_grant(size_t pool_bytes, double share);
