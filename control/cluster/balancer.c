/* A rebalancing stores its plan first, as the buckets' new homes and a mark on the table, and then
 * moves whatever is away from home. So loads go to the new homes at once, and after a crash the
 * catalog alone says what is left to do. A table without buckets has only the mark, and is planned
 * anew. */
#include "control/cluster/balancer.h"

#include "control/cluster/attendance.h"
#include "control/cluster/hot_keys.h"
#include "control/cluster/migration.h"
#include "control/cluster/scene.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"

#define HISTORY_MAX 100
#define TICK_US (500 * G_TIME_SPAN_MILLISECOND)
#define TURN_CHECK_US (10 * G_TIME_SPAN_MILLISECOND)
#define BACKOFF_NS_MAX (60 * NS_PER_S)
/* Loads that began before the plan leave rows on the old homes, for a further round. */
#define ROUNDS_MAX 4
/* Fewer rows than this over the mean are not worth moving unasked. */
#define EXCESS_ROWS_MIN 10000

/* What the thread remembers of a table. */
struct watch {
	uint64_t skewed_since_ns; /* 0 while it is not skewed */
	size_t hot_buckets;	  /* that have been reported */
};

struct balancer {
	struct cluster *cluster;
	GThread *thread;
	/* The thread's own. */
	GHashTable *watches; /* by table name, for those that are skewed */
	int64_t settled_version;
	uint64_t backoff_ns;
	uint64_t retry_ns;

	atomic_bool nodes_changed;
	atomic_bool has_garbage;
	atomic_bool is_stopping;

	GMutex lock; /* guards the rest */
	GCond changed;
	bool is_busy;	 /* someone has the turn to move rows */
	struct job *job; /* the thread's, while it has one */
	int64_t last_id;
	struct migration_status history[HISTORY_MAX]; /* by id, as a ring */
};

static int note_hot_keys(struct job *job, const struct scene *scene, struct migration_report report,
			 struct error *err)
{
	struct buffer text = {0};
	int rc = hot_keys_describe(job, scene->members, &scene->survey, scene->in_service.count,
				   &text, err);
	const char *note = text.size ? (const char *)text.data : "", *end;

	g_utf8_validate_len(note, MIN(text.size, sizeof(report.status->note) - 1), &end);
	g_mutex_lock(report.lock);
	g_strlcpy(report.status->note, note, (size_t)(end - note) + 1);
	g_mutex_unlock(report.lock);
	buffer_free(&text);
	return rc;
}

/* Returns 1 if rows moved, and 0 if the rebalancing is over. */
static int run_round(struct balancer *balancer, struct job *job, struct scene *scene, bool plans,
		     struct migration_report report, struct error *err)
{
	struct survey *survey = &scene->survey;
	uint64_t rows;

	if (plans)
		survey_plan(survey, scene->in_service);
	TRY(scene_check_routes(scene, &rows, err));
	survey->is_migrating = rows > 0;
	if (survey->table->rows)
		TRY(survey_store(survey, balancer->cluster->catalog, true, err));
	if (!rows)
		return note_hot_keys(job, scene, report, err);
	g_mutex_lock(report.lock);
	report.status->rows += rows;
	g_mutex_unlock(report.lock);
	TRY(migration_run(balancer->cluster, job, scene->members, survey, report, err));
	return 1;
}

/* So that no DELETE or compaction replaces the segments that are being copied. */
static int take_turn(struct cluster *cluster, struct job *job, const char *name,
		     struct catalog_turn **turn, struct error *err)
{
	struct scene scene;
	int rc = scene_open(&scene, cluster, name, err);
	uint64_t table = rc == 0 ? scene.survey.table->id : 0;

	scene_close(&scene);
	return rc ?: catalog_turn_take(cluster->catalog, table, job, turn, err);
}

static int run_rounds(struct balancer *balancer, struct job *job, bool plans,
		      struct migration_report report, struct error *err)
{
	struct catalog_turn *turn = NULL;
	int rc = 1;

	TRY(take_turn(balancer->cluster, job, report.status->table, &turn, err));
	for (int round = 0; (rc > 0 || rc == -EAGAIN) && round < ROUNDS_MAX; round++) {
		struct scene scene;

		plans &= round == 0 || rc == -EAGAIN;
		rc = scene_open(&scene, balancer->cluster, report.status->table, err)
			     ?: run_round(balancer, job, &scene, plans, report, err);
		scene_close(&scene);
	}
	catalog_turn_end(turn);
	return MIN(rc, 0);
}

/* Waits for the turn, and lists a new migration. */
static int begin_migration(struct balancer *balancer, struct job *job, const char *table,
			   const char *reason, struct migration_status **status, struct error *err)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&balancer->lock);

	while (balancer->is_busy) {
		TRY(job_check(job, err));
		g_cond_wait_until(&balancer->changed, &balancer->lock,
				  g_get_monotonic_time() + TURN_CHECK_US);
	}
	balancer->is_busy = true;
	*status = &balancer->history[++balancer->last_id % HISTORY_MAX];
	**status = (struct migration_status){balancer->last_id, .reason = reason,
					     .start_ns = clock_now_ns()};
	g_strlcpy((*status)->table, table, sizeof((*status)->table));
	return 0;
}

static void collect(struct balancer *balancer)
{
	struct backend *backend = &balancer->cluster->backend;
	struct error err;

	if (backend->collect(backend, &err) < 0)
		log_warning("unused files were not removed: %s", err.message);
}

static int rebalance(struct balancer *balancer, struct job *job, const char *table,
		     const char *reason, bool plans, struct migration_status *outcome,
		     struct error *err)
{
	struct migration_report report = {&balancer->lock};

	TRY(begin_migration(balancer, job, table, reason, &report.status, err));

	int rc = run_rounds(balancer, job, plans, report, err);

	if (report.status->rows) {
		if (rc == 0)
			migration_enter(report, MIGRATION_COLLECTING);
		collect(balancer);
		balancer->has_garbage = true;
	}
	g_mutex_lock(&balancer->lock);
	report.status->state = rc < 0 ? MIGRATION_FAILED : MIGRATION_DONE;
	report.status->end_ns = clock_now_ns();
	if (rc < 0)
		g_strlcpy(report.status->note, err->message, sizeof(report.status->note));
	*outcome = *report.status;
	balancer->is_busy = false;
	g_mutex_unlock(&balancer->lock);
	log_info("rebalancing \"%s\" (%s) %s after copying %" PRIu64 " rows%s%s", table, reason,
		 rc < 0 ? "failed" : "is done", outcome->rows_copied, *outcome->note ? ": " : "",
		 outcome->note);
	return rc;
}

int balancer_rebalance(struct backend *backend, struct job *job, const char *table,
		       const char *reason, struct migration_status *outcome, struct error *err)
{
	struct balancer *balancer = cluster_of(backend)->balancer;
	int rc = rebalance(balancer, job, table, reason, true, outcome, err);

	balancer->nodes_changed = true; /* so that the thread looks for what is left */
	return rc;
}

/* What the thread is to do about a table. */
struct verdict {
	const char *reason; /* NULL if nothing is due yet */
	bool plans;
	bool waits; /* something will be due later, even if no table changes */
};

static bool has_lots_out_of_service(const struct scene *scene)
{
	const struct survey *survey = &scene->survey;

	for (size_t i = 0; survey->table->rows && i < survey->lot_count; i++)
		if (survey->lots[i].node &&
		    node_set_find(scene->in_service, survey->lots[i].node) ==
			    scene->in_service.count)
			return true;
	return false;
}

/* Skew must last for the delay, and a plan leaves far less than the threshold: so nothing flaps.
 * A view's state is spread anew whenever it is rewritten. */
static bool is_due(const struct balancer *balancer, const struct scene *scene, struct watch *watch)
{
	const struct config *config = balancer->cluster->config;
	const struct catalog_table *table = scene->survey.table;
	double skew = table_skew(table, scene->in_service);
	uint64_t now_ns = clock_now_ns();

	if (table->kind == TABLE_HIDDEN ||
	    skew * (double)scene->in_service.count * 100 <= config->rebalance_threshold ||
	    skew * (double)table->rows < EXCESS_ROWS_MIN) {
		*watch = (struct watch){0};
		return false;
	}
	watch->skewed_since_ns = watch->skewed_since_ns ?: now_ns;
	return now_ns - watch->skewed_since_ns >= config->rebalance_delay_s * NS_PER_S;
}

/* A node that is down wakes the thread when it returns. */
static struct verdict judge(const struct balancer *balancer, struct scene *scene,
			    struct watch *watch)
{
	struct survey *survey = &scene->survey;
	bool is_skewed = is_due(balancer, scene, watch);
	bool drains = has_lots_out_of_service(scene);
	struct verdict verdict = {
		.plans = drains || is_skewed || (survey->is_migrating && !survey->bucket_count),
		.waits = watch->skewed_since_ns && !is_skewed,
	};
	struct error ignored;
	uint64_t rows;

	if (verdict.plans)
		survey_plan(survey, scene->in_service);
	if (scene_check_routes(scene, &rows, &ignored) < 0)
		return verdict;

	size_t hot =
		is_skewed ? hot_buckets_count(survey, scene->in_service.count) : watch->hot_buckets;

	if (survey->is_migrating)
		verdict.reason = "resumed";
	else if (drains)
		verdict.reason = "drain";
	else if (rows || hot > watch->hot_buckets)
		verdict.reason = is_skewed ? "skew" : "strays";
	watch->hot_buckets = hot;
	if (verdict.reason && is_skewed)
		watch->skewed_since_ns = clock_now_ns();
	return verdict;
}

/* Returns 1 if the table must be looked at again, even if nothing changes. */
static int tend_table(struct balancer *balancer, struct job *job, const char *name,
		      struct watch *watch, struct error *err)
{
	struct migration_status outcome;
	struct verdict verdict = {0};
	struct scene scene;
	int rc = scene_open(&scene, balancer->cluster, name, err);

	if (rc == 0)
		verdict = judge(balancer, &scene, watch);
	scene_close(&scene);
	TRY(rc);
	if (verdict.reason)
		TRY(rebalance(balancer, job, name, verdict.reason, verdict.plans, &outcome, err));
	return verdict.reason || verdict.waits;
}

/* Views may have thousands of hidden tables, which change with each load and move only off a node
 * that is out of service. */
static int list_movable(struct catalog *catalog, struct catalog_snapshot *snapshot,
			const struct catalog_table **tables, size_t *count, struct error *err)
{
	struct arena arena = {0};
	struct catalog_node *nodes;
	size_t node_count;
	unsigned kinds = 1U << TABLE_PLAIN;
	int rc = catalog_list_nodes(catalog, &arena, &nodes, &node_count, err);

	for (size_t i = 0; rc >= 0 && i < node_count; i++)
		if (nodes[i].rows && (nodes[i].is_draining || nodes[i].is_absent))
			kinds = KINDS_WITH_ROWS;
	arena_free(&arena);
	return rc < 0 ? rc : catalog_list_kinds(snapshot, kinds, tables, count, err);
}

/* Gives no names if there is nothing new. It pins no version afterwards, so as to keep no garbage.
 */
static int list_tables(struct balancer *balancer, GPtrArray *names, struct error *err)
{
	struct catalog_snapshot *snapshot;
	const struct catalog_table *tables;
	size_t count = 0;
	int rc = 0;

	TRY(catalog_snapshot_open(balancer->cluster->catalog, &snapshot, err));
	if (catalog_snapshot_version(snapshot) != balancer->settled_version)
		rc = list_movable(balancer->cluster->catalog, snapshot, &tables, &count, err);
	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(names, g_strdup(tables[i].name));
	balancer->settled_version = catalog_snapshot_version(snapshot);
	catalog_snapshot_close(snapshot);
	return rc;
}

static void set_job(struct balancer *balancer, struct job *job)
{
	g_mutex_lock(&balancer->lock);
	balancer->job = job;
	g_mutex_unlock(&balancer->lock);
}

/* Each table has a job of its own, so that one that fails holds up no other. */
static int tend_alone(struct balancer *balancer, const char *name, struct error *err)
{
	const struct watch *known = g_hash_table_lookup(balancer->watches, name);
	struct watch watch = known ? *known : (struct watch){0};
	struct job job;

	job_init(&job, NULL, SIZE_MAX, 1, NULL);
	set_job(balancer, &job);

	int rc = balancer->is_stopping ? 0 : tend_table(balancer, &job, name, &watch, err);

	set_job(balancer, NULL);
	job_finish(&job);
	if (watch.skewed_since_ns)
		g_hash_table_insert(balancer->watches, g_strdup(name),
				    g_memdup2(&watch, sizeof(watch)));
	else
		g_hash_table_remove(balancer->watches, name);
	return rc;
}

static void tend_tables(struct balancer *balancer)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct error err;
	bool failed = list_tables(balancer, names, &err) < 0;
	bool is_settled = true;

	for (unsigned i = 0; i < names->len; i++) {
		int rc = tend_alone(balancer, names->pdata[i], &err);

		failed |= rc < 0 && strcmp(err.sqlstate, "42P01") != 0;
		is_settled &= rc == 0;
	}
	if (failed || !is_settled)
		balancer->settled_version = -1;
	balancer->backoff_ns =
		failed ? CLAMP(2 * balancer->backoff_ns, NS_PER_S, BACKOFF_NS_MAX) : 0;
	balancer->retry_ns = clock_now_ns() + balancer->backoff_ns;
}

/* Old files outlive a migration for as long as a query reads them. The last collection comes after
 * the catalog has forgotten them. */
static void collect_leftovers(struct balancer *balancer)
{
	struct error ignored;

	if (!atomic_exchange(&balancer->has_garbage, false))
		return;
	if (catalog_awaits_collection(balancer->cluster->catalog, &ignored) != 0)
		balancer->has_garbage = true;
	collect(balancer);
}

/* Returns false when it is time to stop. A tick that finds a request running is passed over. */
static bool await_tick(struct balancer *balancer)
{
	g_mutex_lock(&balancer->lock);
	do {
		if (!balancer->is_stopping)
			g_cond_wait_until(&balancer->changed, &balancer->lock,
					  g_get_monotonic_time() + TICK_US);
	} while (balancer->is_busy && !balancer->is_stopping);
	g_mutex_unlock(&balancer->lock);
	return !balancer->is_stopping;
}

static void *keep_watch(void *context)
{
	struct balancer *balancer = context;

	while (await_tick(balancer)) {
		struct attendance *attendance = balancer->cluster->attendance;
		bool nodes_changed = atomic_exchange(&balancer->nodes_changed, false);

		if ((attendance && attendance_take(attendance, nodes_changed)) || nodes_changed) {
			balancer->settled_version = -1;
			balancer->retry_ns = 0;
		}
		if (clock_now_ns() >= balancer->retry_ns)
			tend_tables(balancer);
		collect_leftovers(balancer);
	}
	return NULL;
}

void balancer_nodes_changed(struct backend *backend)
{
	cluster_of(backend)->balancer->nodes_changed = true;
}

size_t balancer_list_migrations(struct backend *backend, struct arena *arena,
				struct migration_status **migrations)
{
	struct balancer *balancer = cluster_of(backend)->balancer;
	size_t count = 0;

	g_mutex_lock(&balancer->lock);
	*migrations =
		ARENA_NEW(arena, struct migration_status, MIN(balancer->last_id, HISTORY_MAX));
	for (int64_t id = MAX(balancer->last_id - HISTORY_MAX, 0) + 1; id <= balancer->last_id;
	     id++)
		(*migrations)[count++] = balancer->history[id % HISTORY_MAX];
	g_mutex_unlock(&balancer->lock);
	return count;
}

struct balancer *balancer_create(struct cluster *cluster)
{
	struct balancer *balancer = g_new0(struct balancer, 1);

	balancer->cluster = cluster;
	balancer->watches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	balancer->settled_version = -1;
	balancer->has_garbage = true;
	g_mutex_init(&balancer->lock);
	g_cond_init(&balancer->changed);
	return balancer;
}

void balancer_start(struct balancer *balancer)
{
	balancer->thread = g_thread_new("balancer", keep_watch, balancer);
}

void balancer_stop(struct balancer *balancer)
{
	struct error err;

	g_mutex_lock(&balancer->lock);
	balancer->is_stopping = true;
	if (balancer->job)
		job_fail(balancer->job, error_set(&err, -ECANCELED, "the appliance is stopping"),
			 &err);
	g_cond_broadcast(&balancer->changed);
	g_mutex_unlock(&balancer->lock);
	g_clear_pointer(&balancer->thread, g_thread_join);
}

void balancer_destroy(struct balancer *balancer)
{
	g_hash_table_unref(balancer->watches);
	g_mutex_clear(&balancer->lock);
	g_cond_clear(&balancer->changed);
	g_free(balancer);
}
