/* Rounds of upkeep, each of which brings ledgers up to one snapshot. */
#pragma once

#include "control/sharing/global_plan.h"
#include "control/standing/backoff.h"
#include "control/standing/workshop.h"

/* Advances every ledger that is behind and due, except those that someone is filling. One that
 * cannot be advanced keeps the reason, and holds up no other. */
WEIR_MUST_CHECK int upkeep_run(struct workshop *workshop, const struct global_plan *plan,
			       struct backoff *backoff, struct error *err);
/* Gives a new ledger the stored rows. The caller has the turn of its first table. */
WEIR_MUST_CHECK int upkeep_fill(struct workshop *workshop, uint64_t ledger, struct error *err);
