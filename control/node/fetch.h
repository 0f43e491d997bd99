/* The rows that this node has fetched from foreign servers, as its stages find them. */
#pragma once

#include "control/node/task.h"

struct fetched;

/* Gives the tables their rows, which stay until fetched_release(), on the same thread. */
WEIR_MUST_CHECK int fetched_use(uint64_t id, struct segment_set *tables, size_t table_count,
				struct fetched **fetched, struct error *err);
/* Takes NULL. */
void fetched_release(struct fetched *fetched);
