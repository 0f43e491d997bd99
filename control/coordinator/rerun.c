/* Where other nodes can stand in for one that is lost, a query that has given out no row starts
 * again, on the same snapshot. A small result is held back until it is whole, so that this is
 * nearly always so. */
#include "control/coordinator/run.h"
#include "weir/storage/base/log.h"

#define ROWS_HELD_BACK 65536
#define RERUNS_MAX 8

/* Returns 0 once the rows may go out. */
static int hold_back(struct run *run, uint64_t deadline_ns, struct error *err)
{
	for (;; run->reruns++) {
		int rc = execution_await(run->execution, ROWS_HELD_BACK, deadline_ns, err);

		if (rc == EXECUTION_PENDING)
			return rc;
		if (rc >= 0 || run->reruns == RERUNS_MAX ||
		    !run->read.has_lost_node(&run->read, err)) {
			run->has_given_rows = true;
			return 0;
		}
		run_stop_query(run);
		if (!query_revive(run->query))
			return rc;
		log_warning("query %" PRId64 " runs again: %s", run->query->id, err->message);
		TRY(run_start_planned(run, err));
	}
}

int run_next(struct run *run, uint64_t deadline_ns, struct batch *batch, struct error *err)
{
	/* A write has lost the node too, and a capture has the first run's frames. */
	bool may_rerun = run->read.has_lost_node && !run->has_given_rows && !run->writing.write &&
			 !run->capture;
	int rc = may_rerun ? hold_back(run, deadline_ns, err) : 0;

	return rc ?: execution_next(run->execution, deadline_ns, batch, err);
}
