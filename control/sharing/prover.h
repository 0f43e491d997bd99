/* Proves what normal forms cannot. The answer is true only for a claim that holds on every row;
 * false may also mean that the terms are too large, or too hard. */
#pragma once

#include "control/sharing/solver.h"
#include "control/sharing/term.h"

enum claim {
	CLAIM_SAME,    /* the same value, or both NULL, or both an error */
	CLAIM_IMPLIES, /* of filters that cannot fail: where the left is true, so is the right */
};

/* The terms have one domain. */
bool prove(struct solver *solver, struct arena *scratch, enum claim claim, const struct term *left,
	   const struct term *right);
