/* A collection lists a node's files, asks the catalog which are garbage, and removes those. */
#include "control/cluster/collector.h"

#include "weir/storage/base/log.h"

#define SETTLE_US (1 * G_TIME_SPAN_SECOND)

struct collector {
	struct catalog *catalog;
	GThreadPool *threads;
	GMutex lock;
	GCond changed;
	unsigned under_way;
};

static int collect(struct catalog *catalog, struct call *list, struct call *remove,
		   struct error *err)
{
	Rpc__Empty body = RPC__EMPTY__INIT;

	TRY(call_send(list, RPC_MESSAGE(list->id, LIST_SEGMENTS, list_segments, &body), NO_PAYLOAD,
		      err));
	TRY(call_wait(list, err));

	struct segment_id *ids = (struct segment_id *)list->answer.data;
	size_t count = list->answer.size / sizeof(*ids);

	if (count)
		TRY(catalog_keep_garbage(catalog, ids, &count, err));
	if (!count)
		return 0;
	call_open(remove, list->member, list->job, NULL);
	TRY(call_send(remove, RPC_MESSAGE(remove->id, REMOVE_SEGMENTS, remove_segments, &body),
		      (struct span){ids, count * sizeof(*ids)}, err));
	return call_wait(remove, err);
}

static void visit(void *member, void *context)
{
	struct collector *collector = context;
	struct call calls[2] = {0};
	struct error err;
	struct job job;

	job_init(&job, NULL, SIZE_MAX, 1, NULL);
	call_open(&calls[0], member, &job, NULL);
	if (collect(collector->catalog, &calls[0], &calls[1], &err) < 0)
		log_warning("cannot remove unused files: %s", err.message);
	calls_close(calls, COUNT_OF(calls));
	job_finish(&job);
	member_release(member);

	g_mutex_lock(&collector->lock);
	collector->under_way--;
	g_cond_broadcast(&collector->changed);
	g_mutex_unlock(&collector->lock);
}

struct collector *collector_create(struct catalog *catalog)
{
	struct collector *collector = g_new0(struct collector, 1);

	collector->catalog = catalog;
	collector->threads = g_thread_pool_new(visit, collector, -1, false, NULL);
	g_mutex_init(&collector->lock);
	g_cond_init(&collector->changed);
	return collector;
}

void collector_destroy(struct collector *collector)
{
	g_thread_pool_free(collector->threads, false, true);
	g_mutex_clear(&collector->lock);
	g_cond_clear(&collector->changed);
	g_free(collector);
}

void collector_visit(struct collector *collector, struct member *member)
{
	g_mutex_lock(&collector->lock);
	collector->under_way++;
	g_mutex_unlock(&collector->lock);
	g_thread_pool_push(collector->threads, member_hold(member), NULL);
}

void collector_settle(struct collector *collector)
{
	int64_t deadline_us = g_get_monotonic_time() + SETTLE_US;

	g_mutex_lock(&collector->lock);
	while (collector->under_way &&
	       g_cond_wait_until(&collector->changed, &collector->lock, deadline_us))
		continue;
	g_mutex_unlock(&collector->lock);
}
