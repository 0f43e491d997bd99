/* A view that joins a running state must equal its own SELECT, which the state's ledger does not if
 * rows came too late for it or have been deleted since, or if it has kept only the groups that
 * other views show. Such a view starts with a ledger of its own, and moves to the state's oldest,
 * its leader, once their open windows are the same. */
#pragma once

#include "control/sharing/global_plan.h"
#include "control/standing/ledger.h"
#include "control/standing/workshop.h"

/* Gives a new view the state's leader if that has all that a new ledger would, and otherwise 0. */
WEIR_MUST_CHECK int merging_choose_ledger(struct catalog *catalog,
					  struct catalog_snapshot *snapshot,
					  const struct state *state, struct arena *arena,
					  struct catalog_view *view, struct error *err);
/* Merges those of a state's ledgers that are ready. One that has changed meanwhile is left. */
WEIR_MUST_CHECK int merging_run(struct workshop *workshop, uint64_t state, struct error *err);
