/* A fetch is a call that lasts for as long as its rows are wanted, so they go when the appliance
 * cancels it or is lost. */
#include "control/node/fetch.h"

#include "control/rpc/convert.h"
#include "control/shard/fetch.h"

struct fetched {
	uint64_t id;
	struct holding *holding;
	GRWLock in_use; /* each stage that reads the rows is a reader */
};

static GMutex list_lock;
static GList *list;

int fetched_use(uint64_t id, struct segment_set *tables, size_t table_count,
		struct fetched **fetched, struct error *err)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list_lock);
	GList *entry = list;

	while (entry && ((struct fetched *)entry->data)->id != id)
		entry = entry->next;
	if (!entry)
		return error_set(err, -EIO, "the rows of the foreign tables are no longer held");
	*fetched = entry->data;
	g_rw_lock_reader_lock(&(*fetched)->in_use);
	for (size_t i = 0; i < table_count; i++)
		tables[i].held = holding_find((*fetched)->holding, i);
	return 0;
}

void fetched_release(struct fetched *fetched)
{
	if (fetched)
		g_rw_lock_reader_unlock(&fetched->in_use);
}

static int hold(struct task *task, struct fetched *fetched, struct span measures, struct error *err)
{
	Rpc__Empty held = RPC__EMPTY__INIT;

	g_rw_lock_init(&fetched->in_use);
	g_mutex_lock(&list_lock);
	list = g_list_prepend(list, fetched);
	g_mutex_unlock(&list_lock);

	int rc = channel_send(task->workplace->channel, RPC_MESSAGE(task->call, HELD, held, &held),
			      measures, err);

	if (rc >= 0)
		inbox_entry_free(g_async_queue_pop(task->inbox));
	g_mutex_lock(&list_lock);
	list = g_list_remove(list, fetched);
	g_mutex_unlock(&list_lock);
	g_rw_lock_writer_lock(&fetched->in_use);
	g_rw_lock_writer_unlock(&fetched->in_use);
	g_rw_lock_clear(&fetched->in_use);
	return rc;
}

int task_fetch(struct task *task, struct error *err)
{
	struct fetched fetched = {task->request.message->fetch->id};
	struct buffer measures = {&task->job.budget};
	int rc = shard_fetch(&task->job, buffer_to_span(&task->request.payload), &fetched.holding,
			     &measures, err);

	if (rc >= 0)
		rc = hold(task, &fetched, buffer_to_span(&measures), err);
	holding_destroy(fetched.holding);
	buffer_free(&measures);
	return rc;
}
