/* Which batches a table must have, and which it may have, while loads and deletions run. A batch is
 * loaded until it is in, and is in once: so a load that failed and still left rows doubles them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* No batch is begun until all that are this far before it are known to be in. */
#define BATCHES_AHEAD_MAX 8
#define BATCHES_LIVE_MIN 64
#define BATCHES_DELETED_AT_ONCE 16

/* All batches before `end` have been loaded, as has `end` + n if bit n of `ahead` is set. Those
 * before `first` have been deleted. */
struct contents {
	uint32_t first;
	uint32_t end;
	uint64_t ahead;
};

bool contents_loaded(struct contents contents, uint32_t batch);
/* Takes any batch that is less than 64 past the end. */
void contents_add(struct contents *contents, uint32_t batch);

/* Starts as zeros. Any thread may call these. */
struct history {
	GMutex lock;
	struct contents known; /* by an acknowledgement, or because an answer showed it */
	struct contents tried;
};

struct contents history_known(struct history *history);
struct contents history_tried(struct history *history);

/* Both return false if it is too early for another. */
bool history_begin_load(struct history *history, uint32_t *batch);
bool history_begin_deletion(struct history *history, uint32_t *first);
void history_end_load(struct history *history, uint32_t batch);
void history_end_deletion(struct history *history, uint32_t first);

/* Judges the batches, in rising order, that a statement saw. `before` was known when it was sent.
 * Returns what is wrong, for g_free(), or else NULL, and then all that was `seen` is known. */
char *history_witness(struct history *history, struct contents before, const uint32_t *batches,
		      size_t count, struct contents *seen);
