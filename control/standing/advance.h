/* One ledger's step: it takes its new rows, closes the windows that event time has passed, and
 * commits all of that at once. */
#pragma once

#include "control/standing/supply.h"

/* What the ledgers of one round share. */
struct round {
	struct workshop *workshop;
	struct catalog_snapshot *snapshot;
	struct supply *supply;
};

/* `state` is as for supply_deliver(). Fails with -EAGAIN if the ledger has changed since the
 * round's snapshot. */
WEIR_MUST_CHECK int ledger_advance(const struct round *round, const struct catalog_ledger *entry,
				   const struct state *state, struct error *err);
