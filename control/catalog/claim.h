/* Claims on ranges of numbers, which other threads and processes can see, and which end with the
 * process that holds them. They are locks on the bytes of an empty file. */
#pragma once

#include "weir/storage/base/error.h"

/* The numbers that are claimed: versions of the catalog from 0, then these. */
#define CLAIM_OPENING (INT64_C(1) << 61)
#define CLAIM_FIRST_TURN (CLAIM_OPENING + 1)
#define CLAIM_FIRST_WRITE (INT64_C(1) << 62)

/* Returns a holder with no claim yet. Closing it with close() ends its claims. */
WEIR_MUST_CHECK int claim_open(const char *path, struct error *err);

enum claim_kind {
	CLAIM_SHARED,
	CLAIM_SOLE, /* waits for other holders to go */
	CLAIM_NONE,
};

/* Sets the holder's claim on the numbers from `first` up to, but not including, `end`. */
WEIR_MUST_CHECK int claim_set(int holder, enum claim_kind kind, int64_t first, int64_t end,
			      struct error *err);
/* Returns 1 with the sole claim on a number, or 0 if another holder claims it. */
WEIR_MUST_CHECK int claim_try(int holder, int64_t number, struct error *err);
/* Finds the lowest number in the range that another holder claims, or else `end`. */
WEIR_MUST_CHECK int claim_lowest(int holder, int64_t first, int64_t end, int64_t *lowest,
				 struct error *err);
