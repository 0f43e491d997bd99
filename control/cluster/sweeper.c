#include "control/cluster/sweeper.h"

#include <glib.h>

#include "weir/storage/base/log.h"

#define RETRY_FIRST_US (1 * G_TIME_SPAN_SECOND)
/* A request that a failed write left on its way can still make an object. */
#define ROUTINE_US (10 * G_TIME_SPAN_MINUTE)
#define RETRY_MAX_US (1 * G_TIME_SPAN_MINUTE)
/* Listings cost money and grow with the store, so the thread rests this much longer than it works.
 */
#define REST_FACTOR 4

struct sweeper {
	struct depot *depot;
	GThread *thread;

	GMutex lock; /* guards the rest. Times are on GLib's clock */
	GCond changed;
	bool is_asked;
	int64_t rest_until_us;
	int64_t due_us;	  /* even if no one asks; never, until someone has */
	int64_t retry_us; /* 0 unless the last collection failed */
	bool is_stopping;
};

/* Lets go of the lock meanwhile. */
static void sweep(struct sweeper *sweeper)
{
	int64_t start_us = g_get_monotonic_time();
	struct error err;

	sweeper->is_asked = false;
	g_mutex_unlock(&sweeper->lock);

	int rc = depot_collect(sweeper->depot, &err);
	int64_t now_us = g_get_monotonic_time();

	if (rc < 0 && rc != -ECANCELED)
		log_warning("cannot remove unused objects: %s", err.message);
	g_mutex_lock(&sweeper->lock);
	sweeper->retry_us = rc < 0 ? CLAMP(2 * sweeper->retry_us, RETRY_FIRST_US, RETRY_MAX_US) : 0;
	sweeper->rest_until_us =
		now_us + (rc < 0 ? RETRY_FIRST_US : REST_FACTOR * (now_us - start_us));
	sweeper->due_us = now_us + (sweeper->retry_us ?: ROUTINE_US);
}

static void *keep_sweeping(void *context)
{
	struct sweeper *sweeper = context;

	g_mutex_lock(&sweeper->lock);
	while (!sweeper->is_stopping) {
		int64_t next_us = sweeper->is_asked ? sweeper->rest_until_us : sweeper->due_us;

		if (g_get_monotonic_time() >= next_us)
			sweep(sweeper);
		else
			g_cond_wait_until(&sweeper->changed, &sweeper->lock, next_us);
	}
	g_mutex_unlock(&sweeper->lock);
	return NULL;
}

struct sweeper *sweeper_create(struct depot *depot)
{
	struct sweeper *sweeper = g_new(struct sweeper, 1);

	*sweeper = (struct sweeper){depot, .due_us = INT64_MAX};
	g_mutex_init(&sweeper->lock);
	g_cond_init(&sweeper->changed);
	sweeper->thread = g_thread_new("sweeper", keep_sweeping, sweeper);
	return sweeper;
}

void sweeper_destroy(struct sweeper *sweeper)
{
	g_mutex_lock(&sweeper->lock);
	sweeper->is_stopping = true;
	g_cond_broadcast(&sweeper->changed);
	g_mutex_unlock(&sweeper->lock);
	g_thread_join(sweeper->thread);
	g_mutex_clear(&sweeper->lock);
	g_cond_clear(&sweeper->changed);
	g_free(sweeper);
}

void sweeper_wake(struct sweeper *sweeper)
{
	g_mutex_lock(&sweeper->lock);
	sweeper->is_asked = true;
	g_cond_broadcast(&sweeper->changed);
	g_mutex_unlock(&sweeper->lock);
}
