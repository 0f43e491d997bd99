/* Plans the reading of foreign tables. */
#pragma once

#include "control/plan/planner.h"
#include "control/shard/access.h"
#include "control/shard/read.h"

/* The table as the planner should see it: any value may be in any column. Its size is asked of a
 * server if there is an `access`, and is otherwise taken to be large. */
WEIR_MUST_CHECK int shard_size_table(struct shard_access *access, const struct catalog_table *table,
				     struct arena *arena, const struct catalog_table **sized,
				     struct error *err);

/* Gives each scan of a foreign table to its servers, with what they can do of the steps after it,
 * and has the plan read their answer as a table of its own. Sets `read` to NULL if there is nothing
 * to fetch. */
WEIR_MUST_CHECK int shard_push_down(struct shard_access *access, struct planned_query *planned,
				    struct shard_read **read, struct error *err);
