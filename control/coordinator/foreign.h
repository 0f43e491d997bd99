/* A statement's dealings with foreign tables. */
#pragma once

#include "control/coordinator/run.h"

/* Replaces a foreign table with what the planner should see of it: always the same pointer. */
WEIR_MUST_CHECK int foreign_size_table(struct binding *binding, const struct catalog_table **table,
				       struct error *err);
/* Has the run's plan fetch the foreign tables that it reads, if there are any. */
WEIR_MUST_CHECK int foreign_push_down(struct run *run, struct error *err);
/* For DROP TABLE, which takes a partitioned table and then drops its partitions too. */
WEIR_MUST_CHECK int foreign_add_dropped(struct run *run, const struct catalog_table *table,
					GPtrArray *tables, struct error *err);
/* Call it before the binding lets go of its snapshot. */
void foreign_finish(struct binding *binding);
