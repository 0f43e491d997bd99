#include "control/cluster/balance_watch.h"

#include "control/cluster/attendance.h"
#include "control/cluster/balancer.h"
#include "control/cluster/hot_keys.h"
#include "control/cluster/scene.h"
#include "weir/storage/base/clock.h"

#define TICK_US (500 * G_TIME_SPAN_MILLISECOND)
#define BACKOFF_NS_MAX (60 * NS_PER_S)
/* Fewer rows than this over the mean are not worth moving unasked. */
#define EXCESS_ROWS_MIN 10000

struct skew {
	uint64_t since_ns;  /* 0 while the table is not skewed */
	size_t hot_buckets; /* that have been reported */
};

struct watched_table {
	uint64_t id;
	char name[IDENTIFIER_SIZE_MAX + 1];
	struct skew skew;
};

struct balance_watch {
	struct cluster *cluster;
	GThread *thread;
	/* The thread's own. */
	GArray *tables; /* as of the last look */
	int64_t settled_version;
	uint64_t backoff_ns;
	uint64_t retry_ns;

	atomic_bool is_woken;
	atomic_bool is_stopping;

	GMutex lock; /* guards the rest */
	GCond stopped;
	struct job *job; /* the thread's, while it has one */
};

/* What is to be done about a table. */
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
static bool is_due(const struct config *config, const struct scene *scene, struct skew *skew)
{
	const struct catalog_table *table = scene->survey.table;
	double excess = table_skew(table, scene->in_service);
	uint64_t now_ns = clock_now_ns();

	if (table->kind == TABLE_HIDDEN ||
	    excess * (double)scene->in_service.count * 100 <= config->rebalance_threshold ||
	    excess * (double)table->rows < EXCESS_ROWS_MIN) {
		*skew = (struct skew){0};
		return false;
	}
	skew->since_ns = skew->since_ns ?: now_ns;
	return now_ns - skew->since_ns >= config->rebalance_delay_s * NS_PER_S;
}

/* A node that is down wakes the thread when it returns. */
static struct verdict judge(const struct config *config, struct scene *scene, struct skew *skew)
{
	struct survey *survey = &scene->survey;
	bool is_skewed = is_due(config, scene, skew);
	bool drains = has_lots_out_of_service(scene);
	struct verdict verdict = {
		.plans = drains || is_skewed || (survey->is_migrating && !survey->bucket_count),
		.waits = skew->since_ns && !is_skewed,
	};
	struct error ignored;
	uint64_t rows;

	if (verdict.plans)
		survey_plan(survey, scene->in_service);
	if (scene_check_routes(scene, &rows, &ignored) < 0)
		return verdict;

	size_t hot =
		is_skewed ? hot_buckets_count(survey, scene->in_service.count) : skew->hot_buckets;

	if (survey->is_migrating)
		verdict.reason = "resumed";
	else if (drains)
		verdict.reason = "drain";
	else if (rows || hot > skew->hot_buckets)
		verdict.reason = is_skewed ? "skew" : "strays";
	skew->hot_buckets = hot;
	if (verdict.reason && is_skewed)
		skew->since_ns = clock_now_ns();
	return verdict;
}

/* Returns 1 if the table must be looked at again, even if nothing changes. */
static int tend_table(struct cluster *cluster, struct job *job, const char *name, struct skew *skew,
		      struct error *err)
{
	struct migration_status outcome;
	struct verdict verdict = {0};
	struct scene scene;
	int rc = scene_open(&scene, cluster, name, err);

	if (rc == 0)
		verdict = judge(cluster->config, &scene, skew);
	scene_close(&scene);
	TRY(rc);
	if (verdict.reason)
		TRY(balancer_run(cluster->balancer, job, name, verdict.reason, verdict.plans,
				 &outcome, err));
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

/* A table that has taken another's name does not take its skew. */
static void replace_tables(struct balance_watch *watch, const struct catalog_table *tables,
			   size_t count)
{
	g_autoptr(GArray) earlier = watch->tables;
	g_autoptr(GHashTable) skews = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (unsigned i = 0; i < earlier->len; i++) {
		struct watched_table *table = &g_array_index(earlier, struct watched_table, i);

		g_hash_table_insert(skews, &table->id, &table->skew);
	}
	watch->tables = g_array_new(false, false, sizeof(struct watched_table));
	for (size_t i = 0; i < count; i++) {
		const struct skew *known = g_hash_table_lookup(skews, &tables[i].id);
		struct watched_table table = {tables[i].id,
					      .skew = known ? *known : (struct skew){0}};

		g_strlcpy(table.name, tables[i].name, sizeof(table.name));
		g_array_append_val(watch->tables, table);
	}
}

/* Returns 1, or 0 if there is nothing new. It pins no version afterwards, so as to keep no garbage.
 */
static int list_tables(struct balance_watch *watch, struct error *err)
{
	struct catalog_snapshot *snapshot;
	const struct catalog_table *tables;
	size_t count;

	TRY(catalog_snapshot_open(watch->cluster->catalog, &snapshot, err));

	bool is_new = catalog_snapshot_version(snapshot) != watch->settled_version;
	int rc = is_new ? list_movable(watch->cluster->catalog, snapshot, &tables, &count, err) : 0;

	if (is_new && rc == 0)
		replace_tables(watch, tables, count);
	watch->settled_version = catalog_snapshot_version(snapshot);
	catalog_snapshot_close(snapshot);
	return rc ?: is_new;
}

static void set_job(struct balance_watch *watch, struct job *job)
{
	g_mutex_lock(&watch->lock);
	watch->job = job;
	g_mutex_unlock(&watch->lock);
}

/* Each table has a job of its own, so that one that fails holds up no other. */
static int tend_alone(struct balance_watch *watch, struct watched_table *table, struct error *err)
{
	struct job job;

	job_init(&job, NULL, SIZE_MAX, 1, NULL);
	set_job(watch, &job);

	int rc = watch->is_stopping
			 ? 0
			 : tend_table(watch->cluster, &job, table->name, &table->skew, err);

	set_job(watch, NULL);
	job_finish(&job);
	return rc;
}

static void tend_tables(struct balance_watch *watch)
{
	struct error err;
	int listed = list_tables(watch, &err);
	bool failed = listed < 0, is_settled = true;

	for (unsigned i = 0; listed > 0 && i < watch->tables->len; i++) {
		int rc = tend_alone(watch, &g_array_index(watch->tables, struct watched_table, i),
				    &err);

		failed |= rc < 0 && strcmp(err.sqlstate, "42P01") != 0;
		is_settled &= rc == 0;
	}
	if (failed || !is_settled)
		watch->settled_version = -1;
	watch->backoff_ns = failed ? CLAMP(2 * watch->backoff_ns, NS_PER_S, BACKOFF_NS_MAX) : 0;
	watch->retry_ns = clock_now_ns() + watch->backoff_ns;
}

/* Returns false when it is time to stop. */
static bool await_tick(struct balance_watch *watch)
{
	g_mutex_lock(&watch->lock);
	if (!watch->is_stopping)
		g_cond_wait_until(&watch->stopped, &watch->lock, g_get_monotonic_time() + TICK_US);
	g_mutex_unlock(&watch->lock);
	return !watch->is_stopping;
}

static void *keep_watch(void *context)
{
	struct balance_watch *watch = context;
	struct cluster *cluster = watch->cluster;

	while (await_tick(watch)) {
		if (balancer_is_busy(cluster->balancer))
			continue;

		bool is_woken = atomic_exchange(&watch->is_woken, false);

		if ((cluster->attendance && attendance_take(cluster->attendance, is_woken)) ||
		    is_woken) {
			watch->settled_version = -1;
			watch->retry_ns = 0;
		}
		if (clock_now_ns() >= watch->retry_ns)
			tend_tables(watch);
		balancer_collect_leftovers(cluster->balancer);
	}
	return NULL;
}

struct balance_watch *balance_watch_create(struct cluster *cluster)
{
	struct balance_watch *watch = g_new0(struct balance_watch, 1);

	watch->cluster = cluster;
	watch->tables = g_array_new(false, false, sizeof(struct watched_table));
	watch->settled_version = -1;
	g_mutex_init(&watch->lock);
	g_cond_init(&watch->stopped);
	return watch;
}

void balance_watch_start(struct balance_watch *watch)
{
	watch->thread = g_thread_new("balance watch", keep_watch, watch);
}

void balance_watch_stop(struct balance_watch *watch)
{
	struct error err;

	g_mutex_lock(&watch->lock);
	watch->is_stopping = true;
	if (watch->job)
		job_fail(watch->job, error_set(&err, -ECANCELED, "the appliance is stopping"),
			 &err);
	g_cond_signal(&watch->stopped);
	g_mutex_unlock(&watch->lock);
	g_clear_pointer(&watch->thread, g_thread_join);
}

void balance_watch_destroy(struct balance_watch *watch)
{
	g_array_unref(watch->tables);
	g_mutex_clear(&watch->lock);
	g_cond_clear(&watch->stopped);
	g_free(watch);
}

void balance_watch_wake(struct balance_watch *watch)
{
	watch->is_woken = true;
}
