#include "tests/soak/history.h"

bool contents_loaded(struct contents contents, uint32_t batch)
{
	return batch < contents.end ||
	       (batch - contents.end < 64 && contents.ahead >> (batch - contents.end) & 1);
}

void contents_add(struct contents *contents, uint32_t batch)
{
	if (batch >= contents->end)
		contents->ahead |= UINT64_C(1) << (batch - contents->end);
	for (; contents->ahead & 1; contents->ahead >>= 1)
		contents->end++;
}

struct contents history_known(struct history *history)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);

	return history->known;
}

struct contents history_tried(struct history *history)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);

	return history->tried;
}

/* Loads wait for deletions, so that the table's size is steady. */
bool history_begin_load(struct history *history, uint32_t *batch)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);

	*batch = history->tried.end;
	if (*batch >= history->known.end + BATCHES_AHEAD_MAX ||
	    *batch >= history->known.first + BATCHES_LIVE_MIN + 2 * BATCHES_DELETED_AT_ONCE)
		return false;
	history->tried.end++;
	return true;
}

bool history_begin_deletion(struct history *history, uint32_t *first)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);

	*first = history->known.first + BATCHES_DELETED_AT_ONCE;
	if (*first + BATCHES_LIVE_MIN > history->known.end)
		return false;
	history->tried.first = *first;
	return true;
}

void history_end_load(struct history *history, uint32_t batch)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);

	contents_add(&history->known, batch);
}

void history_end_deletion(struct history *history, uint32_t first)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&history->lock);

	history->known.first = MAX(history->known.first, first);
}

char *history_witness(struct history *history, struct contents before, const uint32_t *batches,
		      size_t count, struct contents *seen)
{
	struct contents tried = history_tried(history);
	uint32_t first = count ? MIN(batches[0], tried.first) : 0;

	first -= first % BATCHES_DELETED_AT_ONCE;
	if (first < before.first)
		return count ? g_strdup_printf("batch %u was deleted, and is back", batches[0])
			     : g_strdup("the table is empty");
	*seen = (struct contents){first, first};
	for (size_t i = 0; i < count; i++) {
		if (batches[i] >= tried.end)
			return g_strdup_printf("batch %u was never sent", batches[i]);
		if (batches[i] >= seen->end + BATCHES_AHEAD_MAX)
			return g_strdup_printf("batch %u is lost", seen->end);
		contents_add(seen, batches[i]);
	}
	for (uint32_t batch = first; batch < tried.end; batch++)
		if (contents_loaded(before, batch) && !contents_loaded(*seen, batch))
			return g_strdup_printf("batch %u is lost", batch);
	for (size_t i = 0; i < count; i++)
		history_end_load(history, batches[i]);
	history_end_deletion(history, first);
	return NULL;
}
