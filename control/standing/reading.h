/* What a view holds in one snapshot. Reading changes nothing and waits for no one. */
#pragma once

#include "control/catalog/ledgers.h"
#include "control/standing/workshop.h"

struct view_contents {
	struct sql_query query; /* in the view's own time zone */
	bool reads_zone;	/* so it must be run in that one */
};

/* Gives all the view's rows, as of every load that the snapshot has, or with `closed` only those of
 * the closed windows that start in that range. They live in `arena`, and no longer than the
 * snapshot. A view whose rows depend on several windows has none that are closed, and refuses.
 * `job` is as for definition_bind(). */
WEIR_MUST_CHECK int view_read(struct catalog_snapshot *snapshot, const struct catalog_table *table,
			      const struct time_range *closed, struct job *job, struct arena *arena,
			      struct view_contents *contents, struct error *err);
/* Runs a view's query into files of `write`, and makes it a query of those. */
WEIR_MUST_CHECK int view_set_aside(struct workshop *workshop, uint64_t write, struct arena *arena,
				   struct sql_query *query, struct error *err);
/* Sets `until` to the start of the first open window. Fails if the view has stopped. */
WEIR_MUST_CHECK int view_closed_until(struct catalog_snapshot *snapshot,
				      const struct catalog_table *table, struct arena *arena,
				      datum *until, struct error *err);
