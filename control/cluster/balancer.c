/* A rebalancing stores its plan first, as the buckets' new homes and a mark on the table, and then
 * moves whatever is away from home. So loads go to the new homes at once, and after a crash the
 * catalog alone says what is left to do. A table without buckets has only the mark, and is planned
 * anew. */
#include "control/cluster/balancer.h"

#include "control/cluster/hot_keys.h"
#include "control/cluster/migration.h"
#include "control/cluster/scene.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"

#define HISTORY_MAX 100
#define TURN_CHECK_US (10 * G_TIME_SPAN_MILLISECOND)
/* Loads that began before the plan leave rows on the old homes, for a further round. */
#define ROUNDS_MAX 4

struct balancer {
	struct cluster *cluster;
	atomic_bool has_garbage;

	GMutex lock; /* guards the rest */
	GCond freed;
	bool is_busy; /* someone has the turn to move rows */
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
		g_cond_wait_until(&balancer->freed, &balancer->lock,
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

int balancer_run(struct balancer *balancer, struct job *job, const char *table, const char *reason,
		 bool plans, struct migration_status *outcome, struct error *err)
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
	g_cond_signal(&balancer->freed);
	g_mutex_unlock(&balancer->lock);
	log_info("rebalancing \"%s\" (%s) %s after copying %" PRIu64 " rows%s%s", table, reason,
		 rc < 0 ? "failed" : "is done", outcome->rows_copied, *outcome->note ? ": " : "",
		 outcome->note);
	return rc;
}

bool balancer_is_busy(struct balancer *balancer)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&balancer->lock);

	return balancer->is_busy;
}

/* The last collection comes after the catalog has forgotten the files. */
void balancer_collect_leftovers(struct balancer *balancer)
{
	struct error ignored;

	if (!atomic_exchange(&balancer->has_garbage, false))
		return;
	if (catalog_awaits_collection(balancer->cluster->catalog, &ignored) != 0)
		balancer->has_garbage = true;
	collect(balancer);
}

size_t balancer_list_migrations(struct balancer *balancer, struct arena *arena,
				struct migration_status **migrations)
{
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
	balancer->has_garbage = true;
	g_mutex_init(&balancer->lock);
	g_cond_init(&balancer->freed);
	return balancer;
}

void balancer_destroy(struct balancer *balancer)
{
	g_mutex_clear(&balancer->lock);
	g_cond_clear(&balancer->freed);
	g_free(balancer);
}
