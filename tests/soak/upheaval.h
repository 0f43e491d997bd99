/* Kills, starts and adds members, on the main thread. A kill would hide a leak, so node1 is spared
 * throughout, and the appliance for the middle of the run. */
#pragma once

#include "tests/e2e/members.h"

/* `progress` is the fraction of the run that is over. */
bool appliance_is_spared(double progress);

struct upheaval {
	const struct target *target;
	uint64_t random;
	int64_t next_kill_us;
};

/* Does what is due, and leaves the cluster whole. */
void upheaval_step(struct upheaval *upheaval, double progress);
/* Kills every member at once, and starts them again. */
void upheaval_kill_all(struct upheaval *upheaval);
