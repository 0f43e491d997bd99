/* The segments that upkeep has found damaged, and so works around. They are forgotten after a
 * while, since a file may be put back. One thread uses a quarantine. */
#pragma once

#include "control/coordinator/run.h"

/* Starts as all zeros. */
struct quarantine {
	GHashTable *names; /* of the files */
	int64_t until_us;  /* on GLib's monotonic clock */
};

void quarantine_clear(struct quarantine *quarantine);

/* Whether work on some segments may have failed so because of one of their files. */
bool quarantine_suspects(const struct error *failure);
/* Reads every byte of the table's segments, and takes in and logs those that are damaged. Returns
 * how many there are. */
WEIR_MUST_CHECK int quarantine_examine(struct quarantine *quarantine, struct run *run,
				       const struct catalog_table *suspects, struct error *err);
/* The table without those segments. */
const struct catalog_table *quarantine_omit(struct quarantine *quarantine,
					    const struct catalog_table *table, struct arena *arena);
