/* A migration in an object store. Every node can read every file, so one commit lists each file
 * anew, once for each node that is to have some of its rows. No node is asked, and no byte moves.
 */
#pragma once

#include "control/placement/survey.h"

/* Fails with -EAGAIN if the segments have changed since the survey. */
WEIR_MUST_CHECK int handover_run(struct catalog *catalog, const struct survey *survey,
				 struct error *err);
