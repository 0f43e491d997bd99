/* A thread looks at each table that has changed or whose time has come, and takes one step at a
 * time, as a statement of its own session. So a step is admitted, listed and cancelled as any other
 * statement is. Between steps it gives up the table's turn. */
#include "control/coordinator/tender.h"

#include "control/coordinator/compacting.h"
#include "control/coordinator/quarantine.h"
#include "control/coordinator/removal.h"
#include "weir/storage/base/log.h"

#define TICK_US (500 * G_TIME_SPAN_MILLISECOND)
/* Long enough for whoever waits for the turn to take it. */
#define PAUSE_US (10 * G_TIME_SPAN_MILLISECOND)
#define COLLECT_US (2 * G_TIME_SPAN_SECOND)
#define UPKEEP_US (5 * G_TIME_SPAN_SECOND)
#define RETRY_US_MIN G_TIME_SPAN_SECOND
#define RETRY_US_MAX G_TIME_SPAN_MINUTE
/* A closing process starts no step after this long. */
#define FINISH_US (2 * G_TIME_SPAN_SECOND)
#define NEVER INT64_MAX

/* What is remembered of a table. Times are on GLib's monotonic clock. */
struct ward {
	uint64_t table;
	int64_t due_us;
	int64_t retry_us; /* the wait after the last step, if that failed */
	int64_t next_expiry_us;
	int64_t wasteful_since_us; /* 0 while it is not */
};

struct tender {
	struct database *database;
	struct compaction_options options;
	bool finishes;
	struct session *session;
	GThread *thread;
	/* The thread's own. */
	GHashTable *wards; /* by name */
	struct quarantine quarantine;
	int64_t seen_version;
	int64_t next_upkeep_us;
	int64_t next_collection_us;
	uint64_t seen_drop_ns;
	bool has_garbage;

	atomic_bool is_stopping;
	GMutex lock; /* guards the rest */
	GCond stopped;
	GHashTable *written; /* names, if it finishes */
};

/* What a table needs now. */
struct verdict {
	const struct catalog_table *table;
	bool expires;
	struct retention retention;
	struct compaction compaction;
};

static bool is_idle(const struct verdict *verdict)
{
	return !verdict->expires && !verdict->compaction.segment_count;
}

static int judge_retention(struct ward *ward, int64_t now_us, struct verdict *verdict,
			   struct error *err)
{
	int found = retention_find(verdict->table, timestamp_now(), &verdict->retention, err);

	if (found <= 0)
		return found;
	ward->due_us = MAX(now_us + retention_wait_us(verdict->table, &verdict->retention),
			   MIN(ward->next_expiry_us, now_us + verdict->retention.grace_us));
	verdict->expires = ward->due_us <= now_us;
	return 0;
}

/* Rows that a rebalancing has just moved may soon move again, so their old files wait. */
static void judge_compaction(const struct tender *tender, struct ward *ward, int64_t now_us,
			     struct verdict *verdict, struct arena *arena)
{
	int64_t delay_us = tender->options.delay_s * G_TIME_SPAN_SECOND;
	bool reclaims = ward->wasteful_since_us && now_us >= ward->wasteful_since_us + delay_us;

	verdict->compaction = compaction_choose(
		verdict->table, (struct compaction_policy){.reclaims = reclaims}, arena);
	if (verdict->compaction.has_waste) {
		ward->wasteful_since_us = ward->wasteful_since_us ?: now_us;
		ward->due_us = MIN(ward->due_us, ward->wasteful_since_us + delay_us);
	} else if (!verdict->compaction.segment_count) {
		ward->wasteful_since_us = 0;
	}
}

/* Sets when the table is next due, should it need nothing now. */
static int judge(struct tender *tender, struct binding *binding, const char *name,
		 struct ward *ward, struct verdict *verdict, struct error *err)
{
	int64_t now_us = g_get_monotonic_time();
	struct catalog_snapshot *snapshot;

	*verdict = (struct verdict){0};
	ward->due_us = NEVER;
	TRY(binding_snapshot(binding, &snapshot, err));
	TRY(catalog_find_table(snapshot, name, &verdict->table, err));
	if (!verdict->table)
		return 0;
	ward->table = verdict->table->id;

	size_t segment_count = verdict->table->segment_count;

	verdict->table = quarantine_omit(&tender->quarantine, verdict->table, &binding->arena);
	TRY(judge_retention(ward, now_us, verdict, err));
	if (compaction_is_automatic(verdict->table))
		judge_compaction(tender, ward, now_us, verdict, &binding->arena);
	if (verdict->table->segment_count < segment_count)
		ward->due_us = MIN(ward->due_us, tender->quarantine.until_us);
	return 0;
}

/* What a step does about a verdict. Returns 1 if there may then be another to take. */
typedef int step_work(struct tender *tender, struct run *run, struct ward *ward,
		      const struct verdict *verdict, struct error *err);

static int carry_out(struct tender *tender, struct run *run, struct ward *ward,
		     const struct verdict *verdict, struct error *err)
{
	tender->has_garbage = true;
	if (!verdict->expires)
		return compact_once(run, verdict->table, &verdict->compaction, tender->options.rate,
				    err);
	TRY(remove_expired_rows(run, verdict->table, &verdict->retention, err));
	ward->next_expiry_us = g_get_monotonic_time() + verdict->retention.grace_us;
	return 1;
}

/* Looks for damage among the segments that carry_out() would read. */
static int examine(struct tender *tender, struct run *run, struct ward *ward,
		   const struct verdict *verdict, struct error *err)
{
	struct arena *arena = &run->binding.arena;
	struct catalog_table suspects = *verdict->table;

	(void)ward;
	if (verdict->expires)
		suspects = retention_select(verdict->table, &verdict->retention, false, arena);
	else
		catalog_table_set_segments(&suspects, verdict->compaction.segments,
					   verdict->compaction.segment_count, arena);

	int found = quarantine_examine(&tender->quarantine, run, &suspects, err);

	return MIN(found, 1);
}

/* The turn comes after the grant, so that no one who waits for it waits for memory too. */
static int take_step(struct tender *tender, struct run *run, const char *name, struct ward *ward,
		     step_work *work, struct error *err)
{
	uint64_t table = ward->table;
	struct verdict verdict;

	if (tender->is_stopping)
		return 0;
	TRY(query_admit(run->query, APPETITE_FIXED, err));
	TRY(catalog_turn_take(tender->database->catalog, table, NULL, &run->turn, err));
	if (!run->turn)
		return 0;
	TRY(judge(tender, &run->binding, name, ward, &verdict, err));
	if (is_idle(&verdict))
		return 0;
	if (verdict.table->id != table)
		return error_sql(err, "42P01", "table \"%s\" was dropped", name);
	return work(tender, run, ward, &verdict, err);
}

static int run_step(struct tender *tender, const char *name, struct ward *ward, step_work *work,
		    struct error *err)
{
	g_autofree char *text = g_strconcat("maintenance of ", name, NULL);
	struct run run = {tender->session, session_begin_query(tender->session, text),
			  .is_background = true};

	binding_init(&run.binding, run.session, &run.query->job.budget);

	int rc = take_step(tender, &run, name, ward, work, err);

	catalog_turn_end(run.turn);
	binding_finish(&run.binding);
	query_end(run.query, rc < 0 ? err : NULL);
	return rc;
}

/* Returns 1 if it took a step, after which there may be another. The first look lists no statement,
 * since most find nothing to do or the turn taken. */
static int visit(struct tender *tender, const char *name, struct ward *ward, struct error *err)
{
	struct catalog_turn *turn = NULL;
	struct binding binding;
	struct verdict verdict;

	binding_init(&binding, tender->session, database_budget(tender->database));

	int rc = judge(tender, &binding, name, ward, &verdict, err);

	if (rc == 0 && !is_idle(&verdict)) {
		rc = catalog_turn_take(tender->database->catalog, ward->table, NULL, &turn, err);
		ward->due_us = g_get_monotonic_time() + TICK_US;
	}
	binding_finish(&binding);
	if (!turn)
		return rc;
	catalog_turn_end(turn);
	rc = run_step(tender, name, ward, carry_out, err);
	if (rc < 0 && quarantine_suspects(err) &&
	    run_step(tender, name, ward, examine, &(struct error){0}) > 0)
		return 1;
	return rc;
}

static bool tend(struct tender *tender, const char *name, struct ward *ward)
{
	struct error err;
	int rc = visit(tender, name, ward, &err);
	bool is_overtaken = rc == -EAGAIN || (rc < 0 && strcmp(err.sqlstate, "42P01") == 0);

	if (rc < 0 && !is_overtaken && !tender->is_stopping)
		log_warning("cannot maintain \"%s\": %s", name, err.message);
	ward->retry_us = rc < 0 ? CLAMP(2 * ward->retry_us, RETRY_US_MIN, RETRY_US_MAX) : 0;
	if (rc != 0)
		ward->due_us = g_get_monotonic_time() + ward->retry_us;
	return rc > 0;
}

static int wake_changed(struct tender *tender, struct catalog_snapshot *snapshot, struct error *err)
{
	const char *const *names;
	size_t count;

	if (catalog_snapshot_version(snapshot) == tender->seen_version)
		return 0;
	TRY(catalog_list_changed(snapshot, tender->seen_version, &names, &count, err));
	for (size_t i = 0; i < count; i++) {
		struct ward *ward = g_hash_table_lookup(tender->wards, names[i]);

		if (!ward)
			g_hash_table_insert(tender->wards, g_strdup(names[i]),
					    g_new0(struct ward, 1));
		else if (!ward->retry_us)
			ward->due_us = 0;
	}
	tender->seen_version = catalog_snapshot_version(snapshot);
	tender->has_garbage |= catalog_awaits_collection(tender->database->catalog, err) > 0;
	return 0;
}

/* Returns whether it took any step. */
static bool tend_due(struct tender *tender)
{
	GHashTableIter wards;
	void *name, *value;
	bool has_worked = false;

	g_hash_table_iter_init(&wards, tender->wards);
	while (!tender->is_stopping && g_hash_table_iter_next(&wards, &name, &value)) {
		struct ward *ward = value;

		if (ward->due_us <= g_get_monotonic_time())
			has_worked |= tend(tender, name, ward);
		if (ward->due_us == NEVER)
			g_hash_table_iter_remove(&wards);
	}
	return has_worked;
}

/* A statement's own collection can miss files: a snapshot may end while it goes from node to node,
 * and the catalog then awaits no other. */
static bool suspects_garbage(struct tender *tender)
{
	uint64_t drop_ns = tender->database->last_drop_ns;

	tender->has_garbage |= drop_ns != tender->seen_drop_ns;
	tender->seen_drop_ns = drop_ns;
	return tender->has_garbage;
}

/* Old files stay for as long as a query reads them. The last collection comes after the catalog has
 * forgotten them. */
static void collect(struct tender *tender)
{
	struct error ignored;

	if (!suspects_garbage(tender) || g_get_monotonic_time() < tender->next_collection_us)
		return;
	tender->has_garbage = catalog_awaits_collection(tender->database->catalog, &ignored) != 0;
	database_collect(tender->database);
	tender->next_collection_us = g_get_monotonic_time() + COLLECT_US;
}

/* A load's own statement brings the standing views on, unless it fails to or its process dies. */
static void keep_views(struct tender *tender)
{
	if (tender->is_stopping || g_get_monotonic_time() < tender->next_upkeep_us)
		return;
	session_keep_views(tender->session);
	tender->next_upkeep_us = g_get_monotonic_time() + UPKEEP_US;
}

/* Returns false when it is time to stop. */
static bool rest(struct tender *tender, int64_t duration_us)
{
	g_mutex_lock(&tender->lock);
	if (!tender->is_stopping)
		g_cond_wait_until(&tender->stopped, &tender->lock,
				  g_get_monotonic_time() + duration_us);
	g_mutex_unlock(&tender->lock);
	return !tender->is_stopping;
}

/* If the catalog cannot be read, a later tick finds the same changes. */
static void *keep_watch(void *context)
{
	struct tender *tender = context;

	for (bool has_worked = false; rest(tender, has_worked ? PAUSE_US : TICK_US);) {
		struct catalog_snapshot *snapshot = NULL;
		struct error err;
		int rc = catalog_snapshot_open(tender->database->catalog, &snapshot, &err)
				 ?: wake_changed(tender, snapshot, &err);

		catalog_snapshot_close(snapshot);
		has_worked = rc == 0 && tend_due(tender);
		keep_views(tender);
		collect(tender);
	}
	return NULL;
}

int tender_start(struct database *database, const struct compaction_options *options, bool finishes,
		 struct tender **result, struct error *err)
{
	struct session *session;

	TRY(session_open(database, &(struct session_options){0}, &session, err));

	struct tender *tender = *result = g_new(struct tender, 1);

	*tender = (struct tender){
		.database = database,
		.options = {options->rate ?: COMPACTION_RATE_DEFAULT,
			    options->delay_s ?: COMPACTION_DELAY_S_DEFAULT},
		.finishes = finishes,
		.session = session,
		.wards = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.seen_version = -1,
		.next_upkeep_us = g_get_monotonic_time() + UPKEEP_US,
		.written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	g_mutex_init(&tender->lock);
	g_cond_init(&tender->stopped);
	tender->thread = g_thread_new("tender", keep_watch, tender);
	return 0;
}

void tender_note_write(struct tender *tender, const char *table)
{
	if (!tender->finishes)
		return;
	g_mutex_lock(&tender->lock);
	g_hash_table_add(tender->written, g_strdup(table));
	g_mutex_unlock(&tender->lock);
}

static void finish(struct tender *tender)
{
	int64_t deadline_us = g_get_monotonic_time() + FINISH_US;
	GHashTableIter names;
	void *name;

	tender->is_stopping = false;
	tender->options.rate = 0;
	g_hash_table_iter_init(&names, tender->written);
	while (g_hash_table_iter_next(&names, &name, NULL))
		for (struct ward ward = {0};
		     g_get_monotonic_time() < deadline_us && tend(tender, name, &ward);)
			continue;
	if (suspects_garbage(tender))
		database_collect(tender->database);
}

void tender_stop(struct tender *tender)
{
	g_mutex_lock(&tender->lock);
	tender->is_stopping = true;
	g_cond_signal(&tender->stopped);
	g_mutex_unlock(&tender->lock);
	session_cancel(tender->session);
	g_thread_join(tender->thread);
	if (tender->finishes)
		finish(tender);
	session_close(tender->session);
	g_hash_table_unref(tender->wards);
	quarantine_clear(&tender->quarantine);
	g_hash_table_unref(tender->written);
	g_mutex_clear(&tender->lock);
	g_cond_clear(&tender->stopped);
	g_free(tender);
}
