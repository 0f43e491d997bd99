#include "control/catalog/postgres.h"

#include <glib.h>
#include <poll.h>

#include "control/catalog/postgres_cells.h"
#include "weir/storage/base/clock.h"

#define WAIT_SLICE_MS 100
#define SILENCE_MS G_STRINGIFY(SILENCE_S) "000"

/* The schema comes before pg_catalog so that `text` is its own, which sorts as SQLite's does. No
 * default of the server's may weaken a commit or end a session that is in good health. */
#define SESSION_SETTINGS                                                                           \
	"SELECT set_config(name, value, false) FROM (VALUES"                                       \
	" ('search_path', 'weir, pg_catalog'), ('client_min_messages', 'error'), ('jit', 'off'),"  \
	" ('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'),"        \
	" ('lock_timeout', '0'), ('idle_session_timeout', '0'),"                                   \
	" ('idle_in_transaction_session_timeout', '" SILENCE_MS "'),"                              \
	" ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '1'),"                        \
	" ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')))"    \
	" AS settings (name, value)"

struct pg_connection {
	struct pg_settings settings;
	PGconn *server;
	GHashTable *prepared; /* their names, by key_of() */
	unsigned last_name;
	uint64_t deadline_ns;
};

/* A statement that has been sent. The name is set if the server has yet to prepare it. */
struct errand {
	const char *key;
	const char *name;
};

static const char *option_of(const PQconninfoOption *options, const char *keyword)
{
	while (strcmp(options->keyword, keyword) != 0)
		options++;
	return options->val ?: "";
}

/* A password with a bare @ or / in it would end up in the parts that messages show. */
static bool is_sound(const PQconninfoOption *options)
{
	const char *host = option_of(options, "host");
	const char *port = option_of(options, "port");

	return !(*host && strchr(host + 1, '@')) && !port[strspn(port, G_CSET_DIGITS ",")] &&
	       !strchr(option_of(options, "dbname"), '@');
}

int pg_describe(const char *url, char **name, struct error *err)
{
	PQconninfoOption *options = PQconninfoParse(url, NULL);
	bool is_valid = options && is_sound(options);

	if (is_valid)
		*name = g_strdup_printf("%s:%s/%s", option_of(options, "host"),
					*option_of(options, "port") ? option_of(options, "port")
								    : "5432",
					option_of(options, "dbname"));
	PQconninfoFree(options);
	if (!is_valid)
		return error_set(err, -EINVAL,
				 "the catalog's URL is not valid; write it like "
				 "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, percent-encoded");
	return 0;
}

static int unreachable(const struct pg_connection *connection, const char *cause, struct error *err)
{
	error_word_sql(err, SQLSTATE_CANNOT_SERVE, "cannot reach the catalog %s: %.*s",
		       connection->settings.name, (int)strcspn(cause, "\n"), cause);
	return -ECONNRESET;
}

static int broken(const struct pg_connection *connection, struct error *err)
{
	return unreachable(connection, PQerrorMessage(connection->server), err);
}

static int refused(const struct pg_connection *connection, const PGresult *answer,
		   struct error *err)
{
	const char *severity = PQresultErrorField(answer, PG_DIAG_SEVERITY_NONLOCALIZED);
	const char *sqlstate = PQresultErrorField(answer, PG_DIAG_SQLSTATE);
	const char *message = PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY);

	if (!sqlstate || !message)
		return broken(connection, err);
	if (g_strcmp0(severity, "ERROR") != 0)
		return unreachable(connection, message, err);
	return error_set(err, strcmp(sqlstate, "53100") == 0 ? -ENOSPC : -EIO,
			 "cannot use the catalog %s: %s", connection->settings.name, message);
}

/* The clock is read before the socket, so a pause of this process is not taken for the server's. */
static int await_answer(struct pg_connection *connection, PGresult **answer, struct error *err)
{
	const atomic_bool *is_wanted = connection->settings.is_wanted;
	PGconn *server = connection->server;

	while (PQisBusy(server)) {
		bool is_late =
			clock_now_ns() > connection->deadline_ns || (is_wanted && !*is_wanted);
		int unsent = PQflush(server);
		struct pollfd watched = {PQsocket(server), unsent ? POLLIN | POLLOUT : POLLIN};

		if (unsent < 0)
			return broken(connection, err);
		if (!PQisBusy(server)) /* flushing reads too */
			break;
		if (poll(&watched, 1, WAIT_SLICE_MS) == 0 && is_late)
			return unreachable(connection, "it does not answer", err);
		if (!PQconsumeInput(server))
			return broken(connection, err);
	}
	*answer = PQgetResult(server);
	return 0;
}

/* The server fixes the types of a statement's parameters when it prepares it. */
static const char *key_of(const char *sql, const struct pg_parameters *parameters,
			  struct arena *arena)
{
	char *types = arena_zalloc(arena, (size_t)parameters->count + 1);

	for (int i = 0; i < parameters->count; i++)
		types[i] = (char)('A' + parameters->types[i]);
	return arena_printf(arena, "%p %s", (const void *)sql, types);
}

static bool send_statement(struct pg_connection *connection, const struct pg_statement *statement,
			   struct errand *errand, struct arena *arena)
{
	struct pg_parameters parameters =
		pg_parameters_of(statement->sql, statement->parameters, arena);

	errand->key = key_of(statement->sql, &parameters, arena);

	const char *name = g_hash_table_lookup(connection->prepared, errand->key);

	if (!name) {
		name = errand->name = arena_printf(arena, "s%u", ++connection->last_name);
		if (!PQsendPrepare(connection->server, name, statement->sql, parameters.count,
				   parameters.types))
			return false;
	}
	return PQsendQueryPrepared(connection->server, name, parameters.count, parameters.values,
				   parameters.sizes, parameters.formats, 1);
}

/* Takes the answer to one command, and returns its number of rows. */
static int receive(struct pg_connection *connection, struct result *result, struct error *err)
{
	PGresult *answer;

	TRY(await_answer(connection, &answer, err));

	ExecStatusType status = PQresultStatus(answer);
	int rows = status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK
			   ? PQntuples(answer)
			   : refused(connection, answer, err);

	if (rows >= 0 && result)
		pg_read_rows(answer, result);
	PQclear(answer);
	TRY(rows);
	TRY(await_answer(connection, &answer, err)); /* a NULL ends each command */
	PQclear(answer);
	return rows;
}

static int receive_statement(struct pg_connection *connection, struct pg_statement *statement,
			     const struct errand *errand, struct error *err)
{
	if (errand->name) {
		TRY(receive(connection, NULL, err));
		g_hash_table_insert(connection->prepared, g_strdup(errand->key),
				    g_strdup(errand->name));
	}
	statement->rows = receive(connection, statement->result, err);
	return MIN(statement->rows, 0);
}

/* Passes over the commands that a failure has cancelled. A batch that is not in a transaction
 * commits here, and that can fail too. */
static int finish_batch(struct pg_connection *connection, int rc, struct error *err)
{
	for (ExecStatusType status = PGRES_COMMAND_OK;
	     status != PGRES_PIPELINE_SYNC && rc != -ECONNRESET;) {
		PGresult *answer;

		TRY(await_answer(connection, &answer, err));
		status = PQresultStatus(answer);
		if (answer && status == PGRES_FATAL_ERROR)
			rc = refused(connection, answer, err);
		else if (PQstatus(connection->server) == CONNECTION_BAD)
			rc = broken(connection, err);
		PQclear(answer);
	}
	return rc;
}

static int exchange(struct pg_connection *connection, struct pg_statement *statements, size_t count,
		    struct arena *arena, struct error *err)
{
	struct errand *errands = ARENA_NEW(arena, struct errand, count);
	int rc = 0;

	connection->deadline_ns = clock_now_ns() + connection->settings.patience_ns;
	for (size_t i = 0; i < count; i++)
		if (!send_statement(connection, &statements[i], &errands[i], arena))
			return broken(connection, err);
	if (!PQpipelineSync(connection->server))
		return broken(connection, err);
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = receive_statement(connection, &statements[i], &errands[i], err);
	return finish_batch(connection, rc, err);
}

int pg_run(struct pg_connection **connection, struct pg_statement *statements, size_t count,
	   struct error *err)
{
	struct arena arena = {0};
	int rc = exchange(*connection, statements, count, &arena, err);

	arena_free(&arena);
	if (rc == -ECONNRESET)
		g_clear_pointer(connection, pg_disconnect);
	return rc;
}

int pg_ask(struct pg_connection **connection, const char *sql, const struct cell *parameters,
	   struct result *result, struct error *err)
{
	struct pg_statement statement = {sql, parameters, result};

	TRY(pg_run(connection, &statement, 1, err));
	return statement.rows;
}

static void ignore_notice(void *context, const PGresult *notice)
{
	(void)context, (void)notice;
}

/* The URL overrides what comes before it. */
static const char *const keywords[] = {"connect_timeout",
				       "tcp_user_timeout",
				       "target_session_attrs",
				       "dbname",
				       "client_encoding",
				       "application_name",
				       NULL};
#define VALUES(url, application)                                                                   \
	((const char *const[]){G_STRINGIFY(SILENCE_S), (SILENCE_MS), "read-write", url, "UTF8",    \
			       application, NULL})

int pg_connect(const struct pg_settings *settings, struct pg_connection **connection,
	       struct error *err)
{
	struct pg_connection *fresh = g_new(struct pg_connection, 1);
	PGconn *server =
		PQconnectdbParams(keywords, VALUES(settings->url, settings->application), true);

	*fresh = (struct pg_connection){
		*settings, server, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
	PQsetNoticeReceiver(server, ignore_notice, NULL);

	int rc = PQstatus(server) == CONNECTION_OK && PQsetnonblocking(server, true) == 0 &&
				 PQenterPipelineMode(server)
			 ? pg_ask(&fresh, SESSION_SETTINGS, NULL, NULL, err)
			 : broken(fresh, err);

	if (rc < 0) {
		pg_disconnect(fresh);
		return -ECONNRESET;
	}
	*connection = fresh;
	return 0;
}

void pg_disconnect(struct pg_connection *connection)
{
	if (!connection)
		return;
	PQfinish(connection->server);
	g_hash_table_unref(connection->prepared);
	g_free(connection);
}

int pg_socket(const struct pg_connection *connection)
{
	return connection ? PQsocket(connection->server) : -1;
}

bool pg_answers(const char *url)
{
	return PQpingParams(keywords, VALUES(url, NULL), true) == PQPING_OK;
}
