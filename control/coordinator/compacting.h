/* One step of a compaction, for the tender. CALL optimize takes all of them. */
#pragma once

#include "control/coordinator/run.h"
#include "control/maintain/compaction.h"

/* The caller has the table's turn. `rate` is as in struct chore. Returns 1, or 0 if the step left
 * no fewer segments than it merged, so that another would do no good. */
WEIR_MUST_CHECK int compact_once(struct run *run, const struct catalog_table *table,
				 const struct compaction *compaction, uint64_t rate,
				 struct error *err);
