/* Decides whether two expressions mean the same, by the cheapest means that can: their normal
 * forms, then probes, then the solver. A false answer is always safe, since it only leaves work
 * unshared; so the effort spent on one view is bounded. */
#pragma once

#include "control/sharing/probe.h"
#include "control/sharing/prover.h"

/* Start with the first field. */
struct judge {
	struct arena *scratch;
	struct solver *solver; /* made on first use */
	size_t probings_left;
	size_t proofs_left;
	uint64_t proofs; /* in all */
	/* Set if the solver could not be loaded. */
	int rc;
	struct error err;
};

/* Allows the effort for one decision: this many pairs probed, and a few of them proved. With none,
 * only normal forms are compared. */
void judge_allow(struct judge *judge, size_t probings);
void judge_free(struct judge *judge);

/* Both are filters, or neither is. */
bool judge_same(struct judge *judge, struct meaning left, struct meaning right);
/* Whether neither filter can fail, and every row that passes `narrow` passes `wide`. */
bool judge_implies(struct judge *judge, struct meaning narrow, struct meaning wide);
/* Whether the lists hold the same values, in any order and however often. If so, places[n] is
 * where wanted[n] is among those that are held. */
bool judge_same_sets(struct judge *judge, const struct meaning *wanted, size_t wanted_count,
		     const struct meaning *held, size_t held_count, uint32_t *places);
