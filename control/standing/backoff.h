/* When to try again the ledgers whose steps do not fit in memory. Such a step is long, and every
 * load waits for it. It touches no real clock. */
#pragma once

#include <glib.h>

#include "weir/storage/base/error.h"

/* Starts as zeros. */
struct backoff {
	GHashTable *delays; /* by ledger */
};

void backoff_clear(struct backoff *backoff);
bool backoff_is_due(const struct backoff *backoff, uint64_t ledger, int64_t now_us);
/* Takes note of a step's end; `failure` is NULL if it succeeded. The first retry is due at once,
 * since other statements may have held the memory. Each later one waits twice as long. */
void backoff_note(struct backoff *backoff, uint64_t ledger, const struct error *failure,
		  int64_t now_us);
