#include "control/standing/backoff.h"

#include "control/standing/workshop.h"

#define WAIT_US_MIN (10 * G_TIME_SPAN_SECOND)
#define WAIT_US_MAX (10 * G_TIME_SPAN_MINUTE)

struct delay {
	uint64_t ledger; /* first, as its key */
	int64_t wait_us;
	int64_t due_us;
};

void backoff_clear(struct backoff *backoff)
{
	g_clear_pointer(&backoff->delays, g_hash_table_unref);
}

bool backoff_is_due(const struct backoff *backoff, uint64_t ledger, int64_t now_us)
{
	const struct delay *delay =
		backoff->delays ? g_hash_table_lookup(backoff->delays, &ledger) : NULL;

	return !delay || delay->due_us <= now_us;
}

void backoff_note(struct backoff *backoff, uint64_t ledger, const struct error *failure,
		  int64_t now_us)
{
	if (!backoff->delays)
		backoff->delays = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

	struct delay *delay = g_hash_table_lookup(backoff->delays, &ledger);

	if (!failure || !error_is_of_size(failure)) {
		g_hash_table_remove(backoff->delays, &ledger);
	} else if (delay) {
		delay->wait_us = CLAMP(2 * delay->wait_us, WAIT_US_MIN, WAIT_US_MAX);
		delay->due_us = now_us + delay->wait_us;
	} else {
		g_hash_table_add(backoff->delays,
				 g_memdup2(&(struct delay){ledger}, sizeof(*delay)));
	}
}
