/* The node's control loop. It only reads and starts tasks, so that a cancel is heard however busy
 * the tasks are. Heartbeats have a thread of their own, since one message can take long to arrive.
 */
#include "control/node/service.h"

#include <poll.h>

#include "control/coordinator/admission.h"
#include "control/rpc/convert.h"

#define PROGRESS_NS (100 * NS_PER_MS)

struct service {
	const struct workplace *workplace;
	GThreadPool *threads;
	pthread_mutex_t lock; /* a task may be used while it is in `tasks` and this is held */
	GHashTable *tasks;    /* by call */
	GMutex pulse_lock;
	GCond pulse_changed;
	int64_t heartbeat_us; /* when the next is due, on GLib's clock */
	bool stopping;
};

static Rpc__Figures figures_of(const struct task *task)
{
	const struct job_counters *counters = &task->job.counters;
	Rpc__Figures figures = RPC__FIGURES__INIT;

	figures.call = task->call;
	figures.pieces_done = task->progress.pieces_done;
	figures.piece_count = task->progress.piece_count;
	figures.rows_scanned = counters->rows_scanned;
	figures.segments_read = counters->segments_read;
	figures.segments_skipped = counters->segments_skipped;
	figures.blocks_read = counters->blocks_read;
	figures.blocks_skipped = counters->blocks_skipped;
	figures.disk_bytes = counters->disk_bytes;
	figures.cache_bytes = counters->cache_bytes;
	figures.wire_bytes = counters->wire_bytes;
	figures.spill_bytes = counters->spill_bytes;
	figures.peak_memory_bytes = task->job.budget.peak;
	figures.elapsed_ns = clock_now_ns() - task->start_ns;
	return figures;
}

static void send_outcome(const struct task *task, int rc, const struct error *err)
{
	Rpc__Outcome outcome = RPC__OUTCOME__INIT;
	Rpc__Figures figures = figures_of(task);
	Rpc__Failure failure = failure_encode(rc, err);
	struct error unsent;

	outcome.figures = &figures;
	outcome.failure = rc < 0 ? &failure : NULL;
	/* The appliance must not be left waiting, and takes the end of the connection as an answer.
	 */
	if (channel_send(task->workplace->channel,
			 RPC_MESSAGE(task->call, OUTCOME, outcome, &outcome),
			 buffer_to_span(&task->answer), &unsent) < 0)
		channel_shutdown(task->workplace->channel);
}

static void run_task(void *pointer, void *context)
{
	struct service *service = context;
	struct task *task = pointer;
	struct error err;
	int rc = task->work(task, &err);

	pthread_mutex_lock(&service->lock);
	g_hash_table_remove(service->tasks, &task->call);
	pthread_mutex_unlock(&service->lock);
	delivery_free(&task->request);
	g_async_queue_unref(task->inbox);
	arena_free(&task->arena);
	send_outcome(task, rc, &err);
	buffer_free(&task->answer);
	job_finish(&task->job);
	g_free(task);
}

/* Moves a delivery out, leaving an empty one. */
static struct delivery take(struct delivery *delivery)
{
	struct delivery taken = *delivery;

	*delivery = (struct delivery){0};
	return taken;
}

static size_t memory_grant(const struct resources *resources, const Rpc__Message *message)
{
	double share = message->body_case == RPC__MESSAGE__BODY_RUN_STAGE
			       ? message->run_stage->memory_share
			       : 1;

	return admission_node_grant(resources->budget.limit, share);
}

static void start_task(struct service *service, task_work *work, struct delivery *delivery)
{
	struct resources *resources = service->workplace->resources;
	size_t grant = memory_grant(resources, delivery->message);
	struct task *task = g_new0(struct task, 1);

	task->workplace = service->workplace;
	task->call = delivery->message->call;
	task->work = work;
	task->request = take(delivery);
	task->inbox = g_async_queue_new_full(inbox_entry_free);
	task->arena.budget = task->answer.budget = &task->job.budget;
	task->start_ns = clock_now_ns();
	job_init(&task->job, &resources->budget, grant, resources_workers(resources, grant),
		 resources->spill);
	g_hash_table_insert(service->tasks, &task->call, task);
	g_thread_pool_push(service->threads, task, NULL);
}

static void cancel_task(void *key, void *pointer, void *context)
{
	struct task *task = pointer;
	struct error err;

	(void)key, (void)context;
	job_fail(&task->job, error_set(&err, -ECANCELED, "the appliance cancelled the call"), &err);
	task_close_inbox(task);
}

static task_work *work_for(const Rpc__Message *message)
{
	switch (message->body_case) {
	case RPC__MESSAGE__BODY_RUN_STAGE:
		return task_run_stage;
	case RPC__MESSAGE__BODY_BEGIN_WRITE:
		return task_write_segments;
	case RPC__MESSAGE__BODY_LIST_SEGMENTS:
		return task_list_segments;
	case RPC__MESSAGE__BODY_REMOVE_SEGMENTS:
		return task_remove_segments;
	case RPC__MESSAGE__BODY_EXPORT_BLOCKS:
		return task_export_blocks;
	case RPC__MESSAGE__BODY_BEGIN_IMPORT:
		return task_import_segment;
	case RPC__MESSAGE__BODY_VERIFY_SEGMENT:
		return task_verify_segment;
	case RPC__MESSAGE__BODY_FETCH:
		return task_fetch;
	case RPC__MESSAGE__BODY_FIND_KEY:
		return task_find_key;
	default:
		return NULL;
	}
}

/* A message for a task that has ended crossed its outcome, and is dropped. */
static int dispatch(struct service *service, struct delivery *delivery, struct error *err)
{
	Rpc__Message__BodyCase kind = delivery->message->body_case;
	struct task *task = g_hash_table_lookup(service->tasks, &delivery->message->call);
	task_work *work = work_for(delivery->message);

	if (work && !task) {
		start_task(service, work, delivery);
	} else if (kind == RPC__MESSAGE__BODY_ROWS) {
		if (task)
			g_async_queue_push(
				task->inbox,
				g_memdup2(&(struct delivery[]){take(delivery)}, sizeof(*delivery)));
	} else if (kind == RPC__MESSAGE__BODY_FINISH_WRITE) {
		if (task)
			task_close_inbox(task);
	} else if (kind == RPC__MESSAGE__BODY_CANCEL) {
		if (task)
			cancel_task(NULL, task, NULL);
	} else if (kind == RPC__MESSAGE__BODY_CATALOG_VERSION) {
		identity_note(service->workplace->identity, 0, delivery->message->catalog_version);
	} else {
		return error_set(err, -EPROTO, "the appliance sent a message out of turn");
	}
	return 0;
}

static void beat_within(struct service *service, uint64_t delay_ns)
{
	int64_t due_us = g_get_monotonic_time() + (int64_t)(delay_ns / NS_PER_US);

	g_mutex_lock(&service->pulse_lock);
	if (due_us < service->heartbeat_us) {
		service->heartbeat_us = due_us;
		g_cond_signal(&service->pulse_changed);
	}
	g_mutex_unlock(&service->pulse_lock);
}

static int receive(struct service *service, struct error *err)
{
	const struct workplace *workplace = service->workplace;
	struct delivery delivery;

	TRY(channel_receive(workplace->channel, &workplace->resources->budget, &delivery, err));
	pthread_mutex_lock(&service->lock);

	int rc = dispatch(service, &delivery, err);

	pthread_mutex_unlock(&service->lock);
	delivery_free(&delivery);
	beat_within(service, PROGRESS_NS);
	return rc;
}

static int send_heartbeat(struct service *service, struct error *err)
{
	Rpc__Heartbeat heartbeat = RPC__HEARTBEAT__INIT;
	struct arena arena = {0};
	GHashTableIter tasks;
	void *task;
	struct link_counters link = uplink_counters(service->workplace->uplink);

	heartbeat.frames_sent = link.frames_sent;
	heartbeat.frames_resent = link.frames_resent;
	heartbeat.frames_received = link.frames_received;
	heartbeat.frames_damaged = link.frames_damaged;
	pthread_mutex_lock(&service->lock);
	heartbeat.calls = ARENA_NEW(&arena, Rpc__Figures *, g_hash_table_size(service->tasks));
	g_hash_table_iter_init(&tasks, service->tasks);
	while (g_hash_table_iter_next(&tasks, NULL, &task)) {
		Rpc__Figures figures = figures_of(task);

		heartbeat.calls[heartbeat.n_calls++] =
			arena_copy(&arena, &figures, sizeof(figures));
	}
	pthread_mutex_unlock(&service->lock);

	int rc = channel_send(service->workplace->channel,
			      RPC_MESSAGE(0, HEARTBEAT, heartbeat, &heartbeat), NO_PAYLOAD, err);

	arena_free(&arena);
	beat_within(service, heartbeat.n_calls ? PROGRESS_NS : RPC_HEARTBEAT_NS);
	return rc;
}

/* Returns false once the service is stopping. */
static bool await_beat(struct service *service)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->pulse_lock);

	while (!service->stopping && g_cond_wait_until(&service->pulse_changed,
						       &service->pulse_lock, service->heartbeat_us))
		continue;
	service->heartbeat_us = INT64_MAX;
	return !service->stopping;
}

/* A send that fails ends the connection, which the control loop then reports. */
static void *pulse(void *service)
{
	struct error err;

	while (await_beat(service) && send_heartbeat(service, &err) >= 0)
		continue;
	return NULL;
}

static void stop_pulse(struct service *service, GThread *thread)
{
	g_mutex_lock(&service->pulse_lock);
	service->stopping = true;
	g_cond_signal(&service->pulse_changed);
	g_mutex_unlock(&service->pulse_lock);
	g_thread_join(thread);
	g_cond_clear(&service->pulse_changed);
	g_mutex_clear(&service->pulse_lock);
}

static int serve(struct service *service, int stop, struct error *err)
{
	while (poll(&(struct pollfd){stop, POLLIN}, 1, 0) <= 0)
		if (channel_readable(service->workplace->channel, stop, RPC_SILENCE_NS))
			TRY(receive(service, err));
	return 0;
}

int service_run(const struct workplace *workplace, int stop, struct error *err)
{
	struct service service = {workplace, .lock = PTHREAD_MUTEX_INITIALIZER,
				  .tasks = g_hash_table_new(g_int64_hash, g_int64_equal)};

	service.threads = g_thread_pool_new(run_task, &service, -1, false, NULL);
	g_mutex_init(&service.pulse_lock);
	g_cond_init(&service.pulse_changed);

	GThread *heartbeats = g_thread_new("heartbeat", pulse, &service);
	int rc = serve(&service, stop, err);

	channel_shutdown(workplace->channel);
	stop_pulse(&service, heartbeats);
	pthread_mutex_lock(&service.lock);
	g_hash_table_foreach(service.tasks, cancel_task, NULL);
	pthread_mutex_unlock(&service.lock);
	g_thread_pool_free(service.threads, false, true);
	g_hash_table_unref(service.tasks);
	return rc;
}
