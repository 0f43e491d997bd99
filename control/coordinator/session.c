#include "control/coordinator/state.h"
#include "weir/storage/base/log.h"

int session_open(struct database *database, const struct session_options *options,
		 struct session **session, struct error *err)
{
	const char *user = options->user ?: OWNER_NAME;
	bool is_administrator = !options->user || g_strcmp0(user, database->administrator) == 0;

	*session = g_new(struct session, 1);
	**session = (struct session){.database = database,
				     .user = g_strdup(user),
				     .is_administrator = is_administrator,
				     .settings = settings_create(user, is_administrator),
				     .status = TRANSACTION_IDLE,
				     .options = *options};

	int rc = session_authorise(*session, "login", false, err);

	if (rc < 0)
		g_clear_pointer(session, session_close);
	return rc;
}

void session_close(struct session *session)
{
	catalog_snapshot_close(session->block_snapshot);
	settings_destroy(session->settings);
	g_free(session->user);
	g_free(session);
}

int session_set_default(struct session *session, const char *name, const char *value,
			struct error *err)
{
	return settings_set(session->settings, name, value, SCOPE_DEFAULT, err);
}

void session_report_settings(struct session *session,
			     void (*report)(void *context, const char *name, const char *value),
			     void *context)
{
	settings_report(session->settings, report, context);
}

const struct zone *session_zone(const struct session *session)
{
	return settings_zone(session->settings);
}

enum transaction_status session_transaction_status(const struct session *session)
{
	return session->status;
}

void session_fail_transaction(struct session *session)
{
	if (session->status == TRANSACTION_OPEN)
		session->status = TRANSACTION_FAILED;
}

void session_cancel(struct session *session)
{
	roster_cancel_owned(session->database->roster, session);
}

double session_progress(struct session *session)
{
	return roster_progress(session->database->roster, session);
}

void session_notify(struct session *session, const char *severity, const char *sqlstate,
		    const char *format, ...)
{
	struct error notice;
	va_list arguments;

	if (!session->options.notice || !settings_show_severity(session->settings, severity))
		return;
	va_start(arguments, format);

	g_autofree char *message = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	error_word_sql(&notice, sqlstate, "%s", message);
	session->options.notice(session->options.context, severity, &notice);
}

struct query *session_begin_query(struct session *session, const char *text)
{
	return query_begin(session->database->roster, session, session->user, text,
			   settings_timeout_ns(session->settings));
}

static void log_query(const struct query *query, const struct error *failure, uint64_t slow_ns)
{
	const struct job_counters *counters = &query->job.counters;
	uint64_t elapsed_ns = clock_now_ns() - query->start_ns;

	if (failure)
		log_warning("query %" PRId64 " of %s failed after %" PRIu64 " ms: %s (%s): %.500s",
			    query->id, query->user, elapsed_ns / NS_PER_MS, failure->message,
			    failure->sqlstate, query->text);
	else if (elapsed_ns >= slow_ns)
		log_info("query %" PRId64 " of %s took %" PRIu64 " ms, scanned %" PRIu64
			 " rows and spilled %" PRIu64 " bytes: %.500s",
			 query->id, query->user, elapsed_ns / NS_PER_MS,
			 (uint64_t)counters->rows_scanned, (uint64_t)counters->spill_bytes,
			 query->text);
}

void session_end_query(struct session *session, struct query *query, const struct error *failure)
{
	if (session->database->slow_ns)
		log_query(query, failure, session->database->slow_ns);
	if (query->start_ns <= session->database->last_drop_ns)
		database_collect(session->database);
	query_end(query, failure);
	if (session->owes_upkeep) {
		session->owes_upkeep = false;
		session_keep_views(session);
	}
}

/* Asked for each statement, so that a change reaches the user's open sessions. */
static int check_user(struct session *session, const char *statement, bool writes,
		      struct error *err)
{
	struct arena arena = {0};
	struct catalog_user *user;
	int rc = catalog_find_user(session->database->catalog, session->user, &arena, &user, err);

	if (rc >= 0 && !user)
		rc = error_sql(err, "28000", "role \"%s\" does not exist", session->user);
	else if (rc >= 0 && writes && user->read_only)
		rc = error_sql(err, "42501", "permission denied for %s: user \"%s\" is read-only",
			       statement, session->user);
	arena_free(&arena);
	return rc;
}

int session_authorise(struct session *session, const char *statement, bool writes,
		      struct error *err)
{
	if (!session->is_administrator)
		TRY(check_user(session, statement, writes, err));
	if (writes && (settings_read_only(session->settings) || session->block_snapshot))
		return error_sql(err, "25006", "cannot execute %s in a read-only transaction",
				 statement);
	return 0;
}
