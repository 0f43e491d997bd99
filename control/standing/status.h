/* How the views are doing, for weir.standing and for the warnings that loads get. */
#pragma once

#include "control/catalog/ledgers.h"
#include "control/standing/workshop.h"

struct view_status {
	const struct catalog_view *view;
	const struct catalog_ledger *ledger;
	uint64_t late_rows;
	datum event_time; /* TIME_START if there is none yet */
	uint64_t state_bytes;
	uint64_t closed_bytes;
};

/* Of every view, oldest first. */
WEIR_MUST_CHECK int view_list_statuses(struct catalog_snapshot *snapshot, struct arena *arena,
				       struct view_status **statuses, size_t *count,
				       struct error *err);
/* Warns of the views that have stopped or fallen behind since a version, whoever's upkeep that was
 * in. */
WEIR_MUST_CHECK int view_warn_of_troubles(struct workshop *workshop, int64_t after_version,
					  struct error *err);
