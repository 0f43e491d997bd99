/* A ledger as one snapshot has it, ready to build queries on. */
#pragma once

#include "control/catalog/ledgers.h"
#include "control/standing/clock.h"
#include "control/standing/grouping.h"
#include "control/standing/tables.h"

/* It points into itself, so it is not copied. */
struct ledger {
	struct catalog_ledger entry;
	struct expr_builder build; /* in the ledger's time zone */
	struct aggregation aggregation;
	struct panes panes;
	size_t clock_count;
	struct event_clock *clocks; /* for each branch of each side */
};

/* The ledger lives in `arena`, and later calls on it word their errors in `err`. */
WEIR_MUST_CHECK int ledger_open(const struct catalog_ledger *entry, struct arena *arena,
				struct ledger **ledger, struct error *err);
/* The time of the slowest clock. */
datum ledger_event_time(struct span clocks);

/* A source, with only the rows that a ledger has yet to take. */
WEIR_MUST_CHECK int find_untaken_rows(struct catalog_snapshot *snapshot,
				      const struct ledger_progress *progress, uint64_t source,
				      const struct catalog_table **rows, struct error *err);
/* The ids of the tables that an aggregation reads, each once. Returns how many. */
size_t list_sources(const struct aggregation *aggregation, struct arena *arena, uint64_t **ids);
