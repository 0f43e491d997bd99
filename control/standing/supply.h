/* The new rows that one round of upkeep gives to its ledgers. What the global plan says that
 * several of them need, the rows that pass a filter or the sets of a window, is worked out once,
 * and stored in files that last for the round. */
#pragma once

#include "control/sharing/global_plan.h"
#include "control/standing/ledger.h"
#include "control/standing/workshop.h"

struct supply;

/* The arguments outlive the supply, as does every state that it is given. */
WEIR_MUST_CHECK int supply_open(struct workshop *workshop, struct catalog_snapshot *snapshot,
				struct supply **supply, struct error *err);
void supply_close(struct supply *supply);
/* Announces a ledger of the round. Call it for all of them first. */
WEIR_MUST_CHECK int supply_expect(struct supply *supply, const struct catalog_ledger *entry,
				  const struct state *state, struct error *err);

/* What a ledger is to take. */
struct delivery {
	uint64_t source_rows;
	const struct query *rows[LEDGER_SIDES_MAX]; /* of each side */
	struct side_input inputs[LEDGER_SIDES_MAX]; /* the same, as cheapest to read */
	struct sighting *sightings;		    /* for each of its clocks */
};

/* Without a state, the ledger shares nothing. The delivery lives as long as the ledger. */
WEIR_MUST_CHECK int supply_deliver(struct supply *supply, const struct ledger *ledger,
				   const struct state *state, struct delivery *delivery);

/* Stores rows as the segments of `table`, which live in the builder's arena. Their files are safe
 * from collection until the supply is closed. */
WEIR_MUST_CHECK int supply_store(struct supply *supply, const struct expr_builder *build,
				 const struct query *rows, struct catalog_table *table);
