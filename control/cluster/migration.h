/* Moves a table's rows to where a survey says that they are meant to be: copy, verify, switch.
 * With an object store there is only the switch. */
#pragma once

#include "control/cluster/cluster.h"
#include "control/placement/survey.h"

/* How a migration tells of its progress. */
struct migration_report {
	GMutex *lock; /* held to change the status */
	struct migration_status *status;
};

void migration_enter(struct migration_report report, enum migration_state state);

/* Until its one commit, nothing that a query can see has changed, and what a failure leaves behind
 * is garbage. The survey's snapshot stays open throughout, which keeps the sources' files.
 * `members` has every node that rows leave or reach. Fails with -EAGAIN if the segments changed
 * meanwhile. */
WEIR_MUST_CHECK int migration_run(struct cluster *cluster, struct job *job,
				  const GPtrArray *members, const struct survey *survey,
				  struct migration_report report, struct error *err);
