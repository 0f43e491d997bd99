/* Drives libpq without blocking, so that a cancelled query waits for no server. */
#include "control/shard/connection.h"

#include <poll.h>

#include "control/shard/options.h"
#include "weir/storage/base/clock.h"

/* A job that fails wakes no one, so waits look this often. */
#define JOB_CHECK_MS 20
#define CANCEL_WAIT_S 2
#define NO_FILE "/dev/null/none"

#define SQLSTATE_NOT_CONNECTED "08001"
#define SQLSTATE_LOST "08006"

static const struct table_option defaults[] = {
	{"application_name", "weir"},
	{"client_encoding", "UTF8"},
	{"connect_timeout", "10"},
	/* A host that vanishes is noticed within about ten seconds. */
	{"keepalives_idle", "5"},
	{"keepalives_interval", "1"},
	{"keepalives_count", "5"},
	{"tcp_user_timeout", "10000"},
	/* Left empty, these would be sought in the account's home folder. */
	{"passfile", NO_FILE},
	{"sslcert", NO_FILE},
	{"sslkey", NO_FILE},
	{"sslrootcert", NO_FILE},
	/* The account may hold Kerberos tickets, but none for this service. */
	{"gssencmode", "disable"},
	{"krbsrvname", "none"},
};

/* Quoted literals and text forms then mean the same on every server. */
static const char begin_sql[] =
	"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = pg_catalog;"
	" SET LOCAL standard_conforming_strings = on; SET LOCAL transform_null_equals = off;"
	" SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO, MDY';"
	" SET LOCAL intervalstyle = postgres; SET LOCAL extra_float_digits = 3";
/* From PostgreSQL 14 on, a query that sends nothing can notice that its client has died. */
#define CHECKS_CLIENT_VERSION 140000
#define CHECK_CLIENT_SQL "; SET LOCAL client_connection_check_interval = 1000"

static void put_option(GString *text, const char *name, const char *value)
{
	g_string_append_printf(text, "%s='", name);
	for (; *value; value++) {
		if (*value == '\'' || *value == '\\')
			g_string_append_c(text, '\\');
		g_string_append_c(text, *value);
	}
	g_string_append(text, "' ");
}

/* libpq reads a variable, or a service file, only for an option that the string does not give. */
char *connection_string(struct option_list options, struct arena *arena)
{
	g_autoptr(GString) text = g_string_new(NULL);
	PQconninfoOption *known = PQconninfoParse("", NULL);

	for (const PQconninfoOption *option = known; option && option->keyword; option++)
		if (option->envvar && strcmp(option->keyword, "service") != 0)
			put_option(text, option->keyword, option->compiled ?: "");
	PQconninfoFree(known);
	for (size_t i = 0; i < COUNT_OF(defaults); i++)
		put_option(text, defaults[i].name, defaults[i].value);
	/* A list that cannot be read would hide the folder's. */
	if (!options_find(options, "sslcrldir"))
		put_option(text, "sslcrl", NO_FILE);
	for (size_t i = 0; i < options.count; i++)
		put_option(text, options.items[i].name, options.items[i].value);
	return arena_copy(arena, text->str, text->len + 1);
}

/* A message from before the encoding is agreed may be in any. Only its first line is kept. */
static int fail(const char *sqlstate, const char *message, struct error *err)
{
	g_autofree char *line = g_utf8_make_valid(message, (gssize)strcspn(message, "\n"));

	return error_sql(err, sqlstate, "%s", line);
}

static int fail_lost(const struct shard_connection *connection, struct error *err)
{
	return fail(SQLSTATE_LOST, PQerrorMessage(connection->link), err);
}

/* Returns whether the socket is ready, after a short wait at most. */
static int await(const struct shard_connection *connection, short events, struct error *err)
{
	struct pollfd socket = {PQsocket(connection->link), events};

	TRY(job_check(connection->job, err));
	return poll(&socket, 1, JOB_CHECK_MS) > 0;
}

static int await_input(const struct shard_connection *connection, short events, struct error *err)
{
	TRY(await(connection, events, err));
	return PQconsumeInput(connection->link) ? 0 : fail_lost(connection, err);
}

/* libpq leaves the timeout to those who do not block. */
static uint64_t connect_deadline_ns(PGconn *link)
{
	PQconninfoOption *options = PQconninfo(link);
	int64_t seconds = 0;

	for (const PQconninfoOption *option = options; option && option->keyword; option++)
		if (strcmp(option->keyword, "connect_timeout") == 0 && option->val)
			seconds = g_ascii_strtoll(option->val, NULL, 10);
	PQconninfoFree(options);
	return seconds > 0 ? clock_now_ns() + (uint64_t)seconds * NS_PER_S : UINT64_MAX;
}

static int log_in(struct shard_connection *connection, struct error *err)
{
	PostgresPollingStatusType state = PGRES_POLLING_WRITING;
	uint64_t deadline_ns = connect_deadline_ns(connection->link);

	while (state != PGRES_POLLING_OK) {
		if (PQstatus(connection->link) == CONNECTION_BAD)
			return fail(SQLSTATE_NOT_CONNECTED, PQerrorMessage(connection->link), err);
		if (clock_now_ns() > deadline_ns)
			return fail(SQLSTATE_NOT_CONNECTED, "no answer within connect_timeout",
				    err);

		int is_ready =
			await(connection, state == PGRES_POLLING_READING ? POLLIN : POLLOUT, err);

		TRY(is_ready);
		if (is_ready)
			state = PQconnectPoll(connection->link);
	}
	return 0;
}

/* Peer and ident authentication look like trust to a client. The first needs a Unix socket, and the
 * second, unless the server maps names, the account's own name. */
static bool is_impersonal(PGconn *link)
{
	return *PQhostaddr(link) && strcmp(PQuser(link), g_get_user_name()) != 0;
}

static int check_login(PGconn *link, Shard__Trust trust, struct error *err)
{
	if (trust == SHARD__TRUST__ALWAYS || PQconnectionUsedPassword(link) ||
	    (trust == SHARD__TRUST__IF_IMPERSONAL && is_impersonal(link)))
		return 0;
	return error_sql(err, "2F003",
			 "it asked for no password, so the login would be Weir's own; to allow "
			 "that, give the user mapping the option password_required 'false'");
}

static void ignore_notice(void *context, const PGresult *notice)
{
	(void)context, (void)notice;
}

int connection_open(struct shard_connection *connection, struct job *job,
		    const Shard__Server *server, struct error *err)
{
	*connection = (struct shard_connection){PQconnectStart(server->conninfo), job};
	PQsetNoticeReceiver(connection->link, ignore_notice, NULL);
	TRY(log_in(connection, err));
	TRY(check_login(connection->link, server->trust, err));
	if (PQsetnonblocking(connection->link, true) != 0)
		return fail_lost(connection, err);

	g_autofree char *sql = g_strconcat(
		begin_sql,
		PQserverVersion(connection->link) >= CHECKS_CLIENT_VERSION ? CHECK_CLIENT_SQL : "",
		NULL);

	return connection_ask(connection, sql, NULL, err);
}

static void *send_cancel(void *cancel)
{
	char unsent[256];

	PQcancel(cancel, unsent, sizeof(unsent));
	PQfreeCancel(cancel);
	return NULL;
}

/* PQcancel() waits for as long as the server is stalled, so it is left to a thread. */
static void cancel_query(PGconn *link)
{
	PGcancel *cancel = PQgetCancel(link);
	struct timespec deadline = {time(NULL) + CANCEL_WAIT_S};
	pthread_t thread;

	if (!cancel || pthread_create(&thread, NULL, send_cancel, cancel) != 0)
		PQfreeCancel(cancel);
	else if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
		pthread_detach(thread);
}

void connection_close(struct shard_connection *connection)
{
	if (PQtransactionStatus(connection->link) == PQTRANS_ACTIVE)
		cancel_query(connection->link);
	PQfinish(connection->link);
	connection->link = NULL;
}

bool connection_has_utf8(const struct shard_connection *connection)
{
	return g_strcmp0(PQparameterStatus(connection->link, "server_encoding"), "UTF8") == 0;
}

static int fail_result(const struct shard_connection *connection, const PGresult *result,
		       struct error *err)
{
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (!message || !sqlstate || strlen(sqlstate) != sizeof(err->sqlstate) - 1)
		return fail_lost(connection, err);
	return fail(sqlstate, message, err);
}

static bool is_success(ExecStatusType status)
{
	return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_OUT;
}

/* Leaves the latest result in `last`. */
static int read_results(struct shard_connection *connection, PGresult **last, struct error *err)
{
	while (PQresultStatus(*last) != PGRES_COPY_OUT) {
		while (PQisBusy(connection->link))
			TRY(await_input(connection, POLLIN, err));

		PGresult *next = PQgetResult(connection->link);

		if (!next)
			break;
		PQclear(*last);
		*last = next;
		if (!is_success(PQresultStatus(next)))
			return fail_result(connection, next, err);
	}
	return *last ? 0 : fail_lost(connection, err);
}

int connection_ask(struct shard_connection *connection, const char *sql, PGresult **result,
		   struct error *err)
{
	g_autoptr(PGresult) last = NULL;
	int unsent;

	if (!PQsendQuery(connection->link, sql))
		return fail_lost(connection, err);
	while ((unsent = PQflush(connection->link)) > 0)
		TRY(await_input(connection, POLLIN | POLLOUT, err));
	if (unsent < 0)
		return fail_lost(connection, err);
	TRY(read_results(connection, &last, err));
	if (result)
		*result = g_steal_pointer(&last);
	return 0;
}

static int end_copy(struct shard_connection *connection, struct error *err)
{
	g_autoptr(PGresult) last = NULL;

	return read_results(connection, &last, err);
}

int connection_next_message(struct shard_connection *connection, char **message, struct error *err)
{
	int size;

	while ((size = PQgetCopyData(connection->link, message, true)) == 0)
		TRY(await_input(connection, POLLIN, err));
	if (size == -1)
		return end_copy(connection, err);
	return size > 0 ? size : fail_lost(connection, err);
}

int connection_blame(struct job *job, const Shard__Server *server, int rc, struct error *err)
{
	if (rc >= 0)
		return rc;
	TRY(job_check(job, err));
	error_prefix(err, "server \"%s\"", server->name);
	return rc;
}
