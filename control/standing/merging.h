/* A view that joins a running state must equal its own SELECT, which the state's ledger does not if
 * rows came too late for it or have been deleted since. Such a view starts with a ledger of its
 * own, and moves to the state's oldest, its leader, once their open windows are the same. */
#pragma once

#include "control/standing/ledger.h"
#include "control/standing/workshop.h"

/* Sets `ledger` to the state's leader if that has just what a new one would, and otherwise to 0. */
WEIR_MUST_CHECK int merging_find_equal(struct catalog_snapshot *snapshot, uint64_t state,
				       const struct aggregation *aggregation, struct arena *arena,
				       uint64_t *ledger, struct error *err);
/* Merges those of a state's ledgers that are ready. One that has changed meanwhile is left. */
WEIR_MUST_CHECK int merging_run(struct workshop *workshop, uint64_t state, struct error *err);
