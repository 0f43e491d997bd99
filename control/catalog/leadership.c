/* The lock is an advisory one, held by a session that the server ends when it has been idle for
 * SILENCE_S. It only decides who tries to lead: what keeps an old leader out is the epoch. */
#include "weir/control/catalog/leadership.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "control/catalog/engine_postgres.h"
#include "control/catalog/state.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"
#include "weir/storage/io/file.h"

#define LOCK_KEY "2003134834" /* "weir" */
#define APPLICATION "weir appliance "
#define STATEMENT_PATIENCE_NS (60 * NS_PER_S)
#define BEAT_MS 500
#define RECOVERY_BEAT_MS 100
/* When the server comes back, the leader has this long to take its lock again. */
#define PRECEDENCE_NS (2 * NS_PER_S)

struct leadership {
	struct arena arena;
	const char *folder;
	const char *memory_path; /* of the file that says which catalog the folder has served */
	struct mandate mandate;
	struct pg_settings settings;
	struct pg_connection *session;
	bool holds_lock;
	uint64_t deferring_until_ns;
	char *identity; /* of the catalog, once it leads */

	GThread *keeper;
	int stop;
	int loss;
};

int leadership_check_url(const char *url, struct error *err)
{
	g_autofree char *name = NULL;

	return pg_describe(url, &name, err);
}

int leadership_open(const char *url, const char *folder, const char *address,
		    struct leadership **leadership, struct error *err)
{
	g_autofree char *name = NULL;

	TRY(pg_describe(url, &name, err));

	struct leadership *fresh = g_new0(struct leadership, 1);
	struct arena *arena = &fresh->arena;
	struct mandate *mandate = &fresh->mandate;

	fresh->folder = arena_printf(arena, "%s", folder);
	fresh->memory_path = arena_printf(arena, "%s/" CATALOG_MEMORY_FILE, folder);
	fresh->settings = (struct pg_settings){
		arena_printf(arena, "%s", url), arena_printf(arena, "%s", name),
		arena_printf(arena, APPLICATION "%s", address), SILENCE_S * NS_PER_S};
	mandate->settings = (struct pg_settings){fresh->settings.url, fresh->settings.name, "weir",
						 STATEMENT_PATIENCE_NS, &mandate->is_valid};
	mandate->is_valid = true;
	g_mutex_init(&mandate->lock);
	fresh->stop = eventfd(0, EFD_CLOEXEC);
	fresh->loss = eventfd(0, EFD_CLOEXEC);
	*leadership = fresh;
	return 0;
}

void leadership_close(struct leadership *leadership)
{
	if (!leadership)
		return;
	eventfd_write(leadership->stop, 1);
	g_clear_pointer(&leadership->keeper, g_thread_join);
	pg_disconnect(leadership->session);
	close(leadership->stop);
	close(leadership->loss);
	g_mutex_clear(&leadership->mandate.lock);
	arena_free(&leadership->arena);
	g_free(leadership->identity);
	g_free(leadership);
}

int leadership_loss(const struct leadership *leadership)
{
	return leadership->loss;
}

static int open_session(struct leadership *leadership, struct error *err)
{
	leadership->holds_lock = false;
	TRY(pg_connect(&leadership->settings, &leadership->session, err));
	return pg_ask(&leadership->session,
		      "SET idle_session_timeout = '" G_STRINGIFY(SILENCE_S) "s'", NULL, NULL, err);
}

static int try_lock(struct leadership *leadership, struct error *err)
{
	int taken = pg_ask(&leadership->session,
			   "SELECT 1 WHERE pg_try_advisory_lock(" LOCK_KEY ")", NULL, NULL, err);

	leadership->holds_lock = taken > 0;
	return taken;
}

/* Returns 1 if the lead is still ours, and 0 if the epoch has moved on. */
static int renew(struct leadership *leadership, struct error *err)
{
	if (!leadership->session)
		TRY(open_session(leadership, err));

	int is_ours = pg_ask(
		&leadership->session, "SELECT 1 FROM state WHERE epoch = $1 AND identity = $2",
		PARAMETERS(cell_number(leadership->mandate.epoch), cell_text(leadership->identity)),
		NULL, err);

	if (is_ours <= 0 || leadership->holds_lock)
		return is_ours;
	/* The holder is a rival that has yet to begin its epoch, or our own last session. */
	return try_lock(leadership, err)
		       ?: error_sql(err, SQLSTATE_CANNOT_SERVE,
				    "this appliance has lost its lock on the catalog %s",
				    leadership->settings.name);
}

/* Returns false once the lead has gone to another. */
static bool keep_once(struct leadership *leadership)
{
	struct mandate *mandate = &leadership->mandate;
	struct error err;
	int rc = renew(leadership, &err);

	if (rc > 0) {
		if (!atomic_exchange(&mandate->is_valid, true))
			log_info("the catalog %s is back", leadership->settings.name);
		return true;
	}
	if (rc == 0)
		mandate_ended(mandate, &err);
	if (rc == 0 || mandate->is_valid)
		log_warning("%s", err.message);
	mandate_suspend(mandate, &err);
	return rc < 0;
}

static void *keep(void *context)
{
	struct leadership *leadership = context;

	do {
		struct pollfd watched[] = {{leadership->stop, POLLIN},
					   {pg_socket(leadership->session), POLLIN}};

		poll(watched, COUNT_OF(watched),
		     leadership->mandate.is_valid ? BEAT_MS : RECOVERY_BEAT_MS);
		if (watched[0].revents)
			return NULL;
	} while (keep_once(leadership));
	g_clear_pointer(&leadership->session, pg_disconnect);
	eventfd_write(leadership->loss, 1);
	return NULL;
}

/* `identity` is NULL for an empty catalog. */
static int check_memory(struct leadership *leadership, const char *identity, struct error *err)
{
	g_autofree char *file = g_build_filename(leadership->folder, CATALOG_FILE, NULL);
	g_autofree char *remembered = NULL;

	if (access(file, F_OK) == 0)
		return error_set(err, -EINVAL,
				 "this cluster has its catalog in %s, and cannot change to %s",
				 file, leadership->settings.name);
	if (g_file_get_contents(leadership->memory_path, &remembered, NULL, NULL) &&
	    g_strcmp0(remembered, identity) != 0)
		return error_set(err, -EINVAL,
				 "the catalog %s is %s, and not the one that %s has served",
				 leadership->settings.name,
				 identity ? "another cluster's" : "empty", leadership->folder);
	return 0;
}

static int inspect(struct leadership *leadership, struct error *err)
{
	struct engine *engine = engine_on_postgres(&leadership->mandate, false);

	g_clear_pointer(&leadership->identity, g_free);

	int rc = schema_identify(engine, &leadership->identity, err);

	engine_close(engine);
	TRY(rc);
	TRY(check_memory(leadership, leadership->identity, err));
	return leadership->identity != NULL;
}

/* A server that answers, and yet fails a second attempt, refuses us. */
int leadership_inspect(struct leadership *leadership, struct error *err)
{
	int rc = inspect(leadership, err);

	if (rc != -ECONNRESET || !pg_answers(leadership->settings.url))
		return rc;
	rc = inspect(leadership, err);
	return rc == -ECONNRESET && pg_answers(leadership->settings.url) ? -EACCES : rc;
}

/* The old leader's sessions end by themselves, unless one was stopped halfway through a message. */
static int clear_the_way(struct engine *engine, struct error *err)
{
	TRY(engine_query(engine,
			 "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
			 " WHERE datname = current_database() AND usename = current_user AND pid IN"
			 " (SELECT pid FROM pg_locks WHERE relation = to_regclass('weir.state')"
			 " AND mode = 'RowExclusiveLock') AND application_name = 'weir'",
			 NULL, NULL, err));
	return 0;
}

static int make_room(struct engine *engine, struct error *err)
{
	static const struct {
		const char *lack;
		const char *mend;
	} needs[] = {
		{"SELECT 1 WHERE to_regnamespace('weir') IS NULL", "CREATE SCHEMA weir"},
		{"SELECT 1 WHERE to_regtype('weir.text') IS NULL",
		 "CREATE DOMAIN weir.text AS pg_catalog.text COLLATE \"C\""},
	};

	for (size_t i = 0; i < COUNT_OF(needs); i++) {
		int lacks = engine_query(engine, needs[i].lack, NULL, NULL, err);

		TRY(lacks > 0 ? engine_query(engine, needs[i].mend, NULL, NULL, err) : lacks);
	}
	return 0;
}

static int remember(struct leadership *leadership, struct error *err)
{
	TRY(folder_make(leadership->folder, err));
	return file_replace(leadership->memory_path, leadership->identity, err);
}

static int begin_epoch(struct leadership *leadership, struct engine *engine, struct error *err)
{
	struct result state = {&leadership->arena};

	TRY(clear_the_way(engine, err));
	TRY(make_room(engine, err));
	TRY(schema_prepare(engine, err));
	TRY(inspect(leadership, err));
	TRY(remember(leadership, err));
	TRY(engine_query(engine, "UPDATE state SET epoch = epoch + 1 RETURNING epoch", NULL, &state,
			 err));
	leadership->mandate.epoch = state.cells[0].number;
	return 0;
}

static int try_to_lead(struct leadership *leadership, struct error *err)
{
	if (!leadership->session) {
		int is_used = leadership_inspect(leadership, err);

		TRY(is_used);
		if (is_used)
			TRY(remember(leadership, err));
		TRY(open_session(leadership, err));
		if (leadership->deferring_until_ns)
			leadership->deferring_until_ns = clock_now_ns() + PRECEDENCE_NS;
	}
	if (clock_now_ns() < leadership->deferring_until_ns)
		return 0;

	int taken = try_lock(leadership, err);

	if (taken <= 0)
		return taken;
	TRY(inspect(leadership, err));

	struct engine *engine = engine_on_postgres(&leadership->mandate, true);
	int rc = begin_epoch(leadership, engine, err);

	engine_close(engine);
	return rc < 0 ? rc : 1;
}

int leadership_try(struct leadership *leadership, struct error *err)
{
	int rc = try_to_lead(leadership, err);

	if (rc < 0) {
		g_clear_pointer(&leadership->session, pg_disconnect);
		leadership->deferring_until_ns = UINT64_MAX;
	}
	if (rc > 0)
		leadership->keeper = g_thread_new("leadership", keep, leadership);
	return rc;
}

struct catalog *leadership_catalog(struct leadership *leadership)
{
	struct catalog *catalog = catalog_create(leadership->folder);

	catalog->identity = g_strdup(leadership->identity);
	catalog->epoch = leadership->mandate.epoch;
	catalog->reader = engine_on_postgres(&leadership->mandate, false);
	catalog->writer = engine_on_postgres(&leadership->mandate, true);
	return catalog;
}

int catalog_list_appliances(struct catalog *catalog, struct arena *arena,
			    struct catalog_appliance **appliances, size_t *count, struct error *err)
{
	struct result result = {arena};

	if (catalog->epoch)
		TRY(engine_query(catalog->reader,
				 "SELECT substr(application_name, length($1) + 1),"
				 " pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')"
				 " FROM pg_stat_activity WHERE datname = current_database()"
				 " AND starts_with(application_name, $1) ORDER BY 2 DESC, 1",
				 PARAMETERS(cell_text(APPLICATION)), &result, err));
	*count = result.row_count;
	*appliances = ARENA_NEW(arena, struct catalog_appliance, *count);
	for (size_t i = 0; i < *count; i++)
		(*appliances)[i] = (struct catalog_appliance){
			result_row(&result, i)[0].text, result_row(&result, i)[1].number != 0};
	return 0;
}
