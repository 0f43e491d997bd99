#include "control/coordinator/roster.h"

#include "control/coordinator/admission.h"
#include "weir/storage/base/clock.h"

/* An execution frees its grant by finishing, and tells no one. */
#define ADMISSION_RECHECK_US 50000
#define FIXED_WORKER_BYTES (64 * MIB)

struct roster {
	struct resources *resources;
	GMutex lock;
	GCond turn;	 /* a waiting query may now start, or has been cancelled */
	GCond deadlines; /* there is a new one, or the roster is closing */
	GThread *timer;
	bool closing;
	int64_t last_id;
	GQueue active; /* oldest first */
	GQueue recent;
	struct tally ended;
};

#define LOCK_UNTIL_RETURN(roster)                                                                  \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(roster)->lock)

static void cancel(struct query *query, const char *cause)
{
	struct error err;

	query->is_cancelled = true;
	job_fail(&query->job, error_set(&err, -ECANCELED, "canceling statement due to %s", cause),
		 &err);
	/* A statement that is not listed has the id 0, which also stands for no parent. */
	for (GList *link = query->roster->active.head; query->id && link; link = link->next)
		if (((struct query *)link->data)->parent_id == query->id)
			cancel(link->data, cause);
	g_cond_broadcast(&query->roster->turn);
}

/* Returns the next deadline. */
static uint64_t cancel_overdue(struct roster *roster, uint64_t now_ns)
{
	uint64_t next_ns = NO_DEADLINE;

	for (GList *link = roster->active.head; link; link = link->next) {
		struct query *query = link->data;

		if (query->deadline_ns > now_ns)
			next_ns = MIN(next_ns, query->deadline_ns);
		else if (query->deadline_ns)
			cancel(query, "statement timeout");
	}
	return next_ns;
}

static void *enforce_deadlines(void *argument)
{
	struct roster *roster = argument;

	LOCK_UNTIL_RETURN(roster);
	while (!roster->closing) {
		uint64_t next_ns = cancel_overdue(roster, clock_now_ns());

		if (next_ns == NO_DEADLINE)
			g_cond_wait(&roster->deadlines, &roster->lock);
		else
			g_cond_wait_until(&roster->deadlines, &roster->lock,
					  (gint64)(next_ns / NS_PER_US) + 1);
	}
	return NULL;
}

struct roster *roster_create(struct resources *resources)
{
	struct roster *roster = g_new0(struct roster, 1);

	roster->resources = resources;
	g_mutex_init(&roster->lock);
	g_cond_init(&roster->turn);
	g_cond_init(&roster->deadlines);
	roster->timer = g_thread_new("timeouts", enforce_deadlines, roster);
	return roster;
}

static void query_free(void *argument)
{
	struct query *query = argument;

	job_finish(&query->job);
	g_free(query->user);
	g_free(query->text);
	g_free(query->failure);
	g_free(query);
}

void roster_destroy(struct roster *roster)
{
	g_mutex_lock(&roster->lock);
	roster->closing = true;
	g_cond_signal(&roster->deadlines);
	g_mutex_unlock(&roster->lock);
	g_thread_join(roster->timer);

	g_queue_clear_full(&roster->recent, query_free);
	g_cond_clear(&roster->turn);
	g_cond_clear(&roster->deadlines);
	g_mutex_clear(&roster->lock);
	g_free(roster);
}

static struct query *begin(struct roster *roster, const void *owner, const char *user,
			   const char *text, uint64_t timeout_ns, bool is_listed)
{
	struct resources *resources = roster->resources;
	struct query *query = g_new(struct query, 1);
	uint64_t now_ns = clock_now_ns();

	*query = (struct query){
		.roster = roster,
		.owner = owner,
		.user = g_strdup(user),
		.text = g_utf8_make_valid(text, (gssize)strnlen(text, QUERY_TEXT_MAX)),
		.state = QUERY_RUNNING,
		.started_at = timestamp_now(),
		.start_ns = now_ns,
		.deadline_ns = timeout_ns ? now_ns + timeout_ns : 0,
	};
	job_init(&query->job, &resources->budget, MAX(GRANT_MIN, resources->budget.limit / 4), 1,
		 resources->spill);

	LOCK_UNTIL_RETURN(roster);
	query->id = is_listed ? ++roster->last_id : 0;
	g_queue_push_tail(&roster->active, query);
	if (timeout_ns)
		g_cond_signal(&roster->deadlines);
	return query;
}

struct query *query_begin(struct roster *roster, const void *owner, const char *user,
			  const char *text, uint64_t timeout_ns)
{
	return begin(roster, owner, user, text, timeout_ns, true);
}

struct query *query_begin_unlisted(struct roster *roster, const void *owner, uint64_t timeout_ns)
{
	return begin(roster, owner, "", "", timeout_ns, false);
}

void query_end_unlisted(struct query *query)
{
	LOCK_UNTIL_RETURN(query->roster);
	g_queue_remove(&query->roster->active, query);
	query_free(query);
}

/* A query whose rows only wait for a slow client holds no more than those rows. */
static bool is_working(const struct query *query)
{
	return query->grant_bytes && !(query->execution && execution_is_over(query->execution));
}

static size_t grant_for(const struct query *asking)
{
	struct roster *roster = asking->roster;
	const struct resources *resources = roster->resources;
	size_t limit = resources->budget.limit;
	size_t set_aside = resources->set_aside;
	struct admission_state state = {.pool_bytes = limit - MIN(set_aside, limit - MIB)};

	for (GList *link = roster->active.head; link; link = link->next) {
		const struct query *query = link->data;

		if (query->state == QUERY_WAITING) {
			if (state.waiting++ == 0 && query != asking)
				return 0;
		} else if (is_working(query) && query->appetite == APPETITE_FIXED) {
			/* It may last for hours, and soon holds all that it is going to. */
			state.held_bytes += MAX(query->job.budget.peak, GRANT_MIN);
		} else if (is_working(query)) {
			state.running++;
			state.held_bytes += query->grant_bytes;
		} else {
			state.held_bytes += query->job.budget.used;
		}
	}
	if (asking->appetite == APPETITE_FIXED)
		return MIN(admission_grant(&state), resources->threads * FIXED_WORKER_BYTES);
	return admission_grant(&state);
}

int query_admit(struct query *query, enum query_appetite appetite, struct error *err)
{
	struct roster *roster = query->roster;

	LOCK_UNTIL_RETURN(roster);
	if (query->grant_bytes)
		return 0;
	query->state = QUERY_WAITING;
	query->appetite = appetite;
	while (query->job.rc == 0 && !(query->grant_bytes = grant_for(query)))
		g_cond_wait_until(&roster->turn, &roster->lock,
				  g_get_monotonic_time() + ADMISSION_RECHECK_US);
	query->state = QUERY_RUNNING;
	g_cond_broadcast(&roster->turn);
	if (query->grant_bytes) {
		query->job.budget.limit = query->grant_bytes;
		query->job.workers = resources_workers(roster->resources, query->grant_bytes);
	}
	return job_check(&query->job, err);
}

void query_attach(struct query *query, const struct execution *execution)
{
	LOCK_UNTIL_RETURN(query->roster);
	query->execution = execution;
}

void query_detach(struct query *query, uint64_t last_frame_ns)
{
	LOCK_UNTIL_RETURN(query->roster);
	query->first_row_ns = execution_first_row_ns(query->execution);
	query->last_frame_ns = last_frame_ns;
	query->execution = NULL;
}

bool query_revive(struct query *query)
{
	LOCK_UNTIL_RETURN(query->roster);
	if (!query->is_cancelled)
		query->job.rc = 0;
	return !query->is_cancelled;
}

void query_end(struct query *query, const struct error *failure)
{
	struct roster *roster = query->roster;

	LOCK_UNTIL_RETURN(roster);
	query->end_ns = clock_now_ns();
	query->state = QUERY_DONE;
	if (failure) {
		query->failure = g_utf8_make_valid(failure->message, -1);
		query->state = strcmp(failure->sqlstate, "57014") ? QUERY_FAILED : QUERY_CANCELLED;
	}
	roster->ended.done += query->state == QUERY_DONE;
	roster->ended.failed += query->state == QUERY_FAILED;
	roster->ended.cancelled += query->state == QUERY_CANCELLED;
	tally_add_work(&roster->ended, &query->job.counters);
	tally_add_time(&roster->ended, query->end_ns - query->start_ns);
	g_queue_remove(&roster->active, query);
	g_queue_push_tail(&roster->recent, query);
	if (roster->recent.length > ROSTER_RECENT_MAX)
		query_free(g_queue_pop_head(&roster->recent));
	g_cond_broadcast(&roster->turn);
}

void roster_cancel_owned(struct roster *roster, const void *owner)
{
	LOCK_UNTIL_RETURN(roster);
	for (GList *link = roster->active.head; link; link = link->next) {
		struct query *query = link->data;

		if (query->owner == owner)
			cancel(query, "user request");
	}
}

int roster_cancel(struct roster *roster, int64_t id, const char *user, struct error *err)
{
	LOCK_UNTIL_RETURN(roster);
	for (GList *link = roster->active.head; link; link = link->next) {
		struct query *query = link->data;

		if (query->id != id || !id)
			continue;
		if (user && strcmp(user, query->user) != 0)
			return error_sql(err, "42501",
					 "permission denied: query %" PRId64 " is another user's",
					 id);
		cancel(query, "user request");
		return 0;
	}
	return error_sql(err, "42704", "query %" PRId64 " is not running", id);
}

double roster_progress(struct roster *roster, const void *owner)
{
	LOCK_UNTIL_RETURN(roster);
	for (GList *link = roster->active.tail; link; link = link->prev) {
		const struct query *query = link->data;

		if (query->owner == owner)
			return query->execution ? execution_progress(query->execution) : 0;
	}
	return -1;
}

struct tally roster_tally(struct roster *roster)
{
	LOCK_UNTIL_RETURN(roster);

	struct tally tally = roster->ended;

	for (GList *link = roster->active.head; link; link = link->next) {
		const struct query *query = link->data;

		tally.waiting += query->state == QUERY_WAITING;
		tally.running += query->state == QUERY_RUNNING && query->id;
		tally_add_work(&tally, &query->job.counters);
	}
	return tally;
}

void roster_visit(struct roster *roster, void (*visit)(void *context, const struct query *query),
		  void *context)
{
	LOCK_UNTIL_RETURN(roster);
	for (GList *link = roster->recent.head; link; link = link->next)
		visit(context, link->data);
	for (GList *link = roster->active.head; link; link = link->next)
		if (((struct query *)link->data)->id)
			visit(context, link->data);
}
