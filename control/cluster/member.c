/* Matches a node's messages to the calls that wait for them. */
#include "control/cluster/member.h"

#include "control/rpc/convert.h"

/* A job that fails wakes no one, so waiters look this often. */
#define JOB_CHECK_US 10000
#define CANCEL_GRACE_US 250000

struct member *member_create(struct channel *channel)
{
	struct member *member = g_atomic_rc_box_new0(struct member);

	member->channel = channel;
	member->heartbeat_ns = clock_now_ns();
	member->calls = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_mutex_init(&member->lock);
	g_cond_init(&member->changed);
	return member;
}

struct member *member_hold(struct member *member)
{
	return g_atomic_rc_box_acquire(member);
}

static void member_clear(void *pointer)
{
	struct member *member = pointer;

	channel_free(member->channel);
	g_hash_table_unref(member->calls);
	g_mutex_clear(&member->lock);
	g_cond_clear(&member->changed);
}

void member_release(void *member)
{
	g_atomic_rc_box_release_full(member, member_clear);
}

/* The appliance counts wire_bytes itself. */
static void add_figures(struct call *call, const Rpc__Figures *now)
{
	struct job_counters *counters = &call->job->counters;
	const Rpc__Figures *before = &call->figures;

	counters->rows_scanned += now->rows_scanned - before->rows_scanned;
	counters->segments_read += now->segments_read - before->segments_read;
	counters->segments_skipped += now->segments_skipped - before->segments_skipped;
	counters->blocks_read += now->blocks_read - before->blocks_read;
	counters->blocks_skipped += now->blocks_skipped - before->blocks_skipped;
	counters->disk_bytes += now->disk_bytes - before->disk_bytes;
	counters->cache_bytes += now->cache_bytes - before->cache_bytes;
	counters->spill_bytes += now->spill_bytes - before->spill_bytes;
	if (call->progress) {
		call->progress->piece_count += now->piece_count - before->piece_count;
		call->progress->pieces_done += now->pieces_done - before->pieces_done;
	}
	call->figures = *now;
}

/* NULL for a call that has been closed or has ended: a heartbeat can trail an outcome. */
static struct call *running_call(struct member *member, uint64_t id)
{
	struct call *call = g_hash_table_lookup(member->calls, &id);

	return call && !call->has_ended ? call : NULL;
}

static void on_heartbeat(struct member *member, const Rpc__Heartbeat *heartbeat)
{
	member->heartbeat_ns = clock_now_ns();
	member->link_counters =
		(struct link_counters){heartbeat->frames_received, heartbeat->frames_sent,
				       heartbeat->frames_resent, heartbeat->frames_damaged};
	for (size_t i = 0; i < heartbeat->n_calls; i++) {
		struct call *call = running_call(member, heartbeat->calls[i]->call);

		if (call)
			add_figures(call, heartbeat->calls[i]);
	}
}

static void on_outcome(struct call *call, const Rpc__Outcome *outcome, struct buffer *payload)
{
	if (outcome->figures)
		add_figures(call, outcome->figures);
	if (outcome->failure) {
		struct error err;
		int rc = failure_decode(outcome->failure, &err);

		/* Class 2 is the data's fault, such as a division by zero, and not the node's. */
		if (err.sqlstate[0] != '2')
			error_prefix(&err, "node %s", call->member->name);
		job_fail(call->job, rc, &err);
	}
	call->answer = *payload;
	*payload = (struct buffer){0};
	call->has_ended = true;
}

static int dispatch(struct member *member, struct delivery *delivery, struct error *err)
{
	const Rpc__Message *message = delivery->message;
	struct call *call = running_call(member, message->call);

	switch (message->body_case) {
	case RPC__MESSAGE__BODY_HEARTBEAT:
		on_heartbeat(member, message->heartbeat);
		return 0;
	case RPC__MESSAGE__BODY_ROWS_TAKEN:
		if (call && call->runs_in_flight)
			call->runs_in_flight--;
		break;
	case RPC__MESSAGE__BODY_HELD:
		if (call && !call->is_held) {
			call->is_held = true;
			call->measures = delivery->payload;
			delivery->payload = (struct buffer){0};
		}
		break;
	case RPC__MESSAGE__BODY_OUTCOME:
		if (call)
			on_outcome(call, message->outcome, &delivery->payload);
		break;
	default:
		return error_set(err, -EPROTO, "it sent a message out of turn");
	}
	g_cond_broadcast(&member->changed);
	return 0;
}

static int receive(struct member *member, struct error *err)
{
	struct delivery delivery;

	TRY(channel_receive(member->channel, NULL, &delivery, err));
	g_mutex_lock(&member->lock);

	int rc = dispatch(member, &delivery, err);

	g_mutex_unlock(&member->lock);
	delivery_free(&delivery);
	return rc;
}

static void abandon(void *key, void *pointer, void *context)
{
	struct call *call = pointer;

	(void)key, (void)context;
	if (!call->has_ended)
		job_fail(call->job, -EIO, &call->member->departure);
	call->has_ended = true;
}

/* The cause's own SQLSTATE, 08006, would tell a client that it had lost the appliance. */
static int word_departure(const struct member *member, const struct error *cause, struct error *err)
{
	return error_set(err, -EIO, "node %s went down: %s", member->name, cause->message);
}

void member_serve(struct member *member)
{
	struct error err;

	while (receive(member, &err) == 0)
		continue;
	channel_shutdown(member->channel);
	g_mutex_lock(&member->lock);
	word_departure(member, &err, &member->departure);
	member->is_gone = true;
	g_hash_table_foreach(member->calls, abandon, NULL);
	g_cond_broadcast(&member->changed);
	g_mutex_unlock(&member->lock);
}

bool member_is_gone(struct member *member)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->lock);

	return member->is_gone;
}

void call_open(struct call *call, struct member *member, struct job *job, struct progress *progress)
{
	g_mutex_lock(&member->lock);
	*call = (struct call){member, job, progress, ++member->last_call};
	g_hash_table_insert(member->calls, &call->id, call);
	if (member->is_gone)
		abandon(NULL, call, NULL);
	g_mutex_unlock(&member->lock);
}

int call_send(struct call *call, const Rpc__Message *message, struct span payload,
	      struct error *err)
{
	TRY(job_check(call->job, err));

	int rc = channel_send(call->member->channel, message, payload, err);

	if (rc == -E2BIG)
		error_prefix(err, "node %s", call->member->name);
	else if (rc < 0)
		return word_departure(call->member, err, err);
	return rc;
}

/* The caller holds the member's lock. */
static int wait_until(struct call *call, bool (*is_ready)(const struct call *), struct error *err)
{
	struct member *member = call->member;

	for (;;) {
		TRY(job_check(call->job, err));
		if (is_ready(call))
			return 0;
		g_cond_wait_until(&member->changed, &member->lock,
				  g_get_monotonic_time() + JOB_CHECK_US);
	}
}

static bool has_room(const struct call *call)
{
	return call->runs_in_flight < RPC_WRITE_WINDOW || call->has_ended;
}

int call_send_rows(struct call *call, struct span run, struct error *err)
{
	Rpc__Empty rows = RPC__EMPTY__INIT;

	g_mutex_lock(&call->member->lock);

	int rc = wait_until(call, has_room, err);

	call->runs_in_flight++;
	g_mutex_unlock(&call->member->lock);
	TRY(rc);
	return call_send(call, RPC_MESSAGE(call->id, ROWS, rows, &rows), run, err);
}

static bool has_ended(const struct call *call)
{
	return call->has_ended;
}

static bool is_held(const struct call *call)
{
	return call->is_held || call->has_ended;
}

static int lock_and_wait(struct call *call, bool (*is_ready)(const struct call *),
			 struct error *err)
{
	g_mutex_lock(&call->member->lock);

	int rc = wait_until(call, is_ready, err);

	g_mutex_unlock(&call->member->lock);
	return rc;
}

int call_wait(struct call *call, struct error *err)
{
	return lock_and_wait(call, has_ended, err);
}

int call_wait_held(struct call *call, struct error *err)
{
	return lock_and_wait(call, is_held, err);
}

static void cancel(struct call *call)
{
	Rpc__Empty body = RPC__EMPTY__INIT;
	struct error err;

	g_mutex_lock(&call->member->lock);

	bool running = !call->has_ended;

	g_mutex_unlock(&call->member->lock);
	/* A node that cannot be told has lost its connection, which cancels all its calls. */
	if (running &&
	    channel_send(call->member->channel, RPC_MESSAGE(call->id, CANCEL, cancel, &body),
			 NO_PAYLOAD, &err) < 0)
		channel_shutdown(call->member->channel);
}

static void forget(struct call *call, int64_t deadline_us)
{
	struct member *member = call->member;

	g_mutex_lock(&member->lock);
	while (!call->has_ended && g_cond_wait_until(&member->changed, &member->lock, deadline_us))
		continue;
	g_hash_table_remove(member->calls, &call->id);
	g_mutex_unlock(&member->lock);
	buffer_free(&call->answer);
	buffer_free(&call->measures);
}

void calls_close(struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (calls[i].member)
			cancel(&calls[i]);

	int64_t deadline_us = g_get_monotonic_time() + CANCEL_GRACE_US;

	for (size_t i = 0; i < count; i++)
		if (calls[i].member)
			forget(&calls[i], deadline_us);
}

int member_ask(struct member *member, struct job *job, Rpc__Message *message, struct span payload,
	       struct buffer *answer, struct error *err)
{
	struct call call;

	call_open(&call, member, job, NULL);
	message->call = call.id;

	int rc = call_send(&call, message, payload, err) ?: call_wait(&call, err);

	*answer = (struct buffer){0};
	if (rc == 0) {
		*answer = call.answer;
		call.answer = (struct buffer){0};
	}
	calls_close(&call, 1);
	return rc;
}
