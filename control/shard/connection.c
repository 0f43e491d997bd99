/* A cancelled query waits for no server: libpq is driven without blocking, and what must block is
 * left to a thread that can be abandoned. */
#include "control/shard/connection.h"

#include <poll.h>

#include "control/shard/options.h"
#include "weir/storage/base/clock.h"

/* A job that fails wakes no one, so waits look this often. */
#define JOB_CHECK_MS 20
#define CANCEL_WAIT_MS 2000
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

/* Takes what has come, after a short wait at most. */
static int await_input(const struct shard_connection *connection, short events, struct error *err)
{
	TRY(job_check(connection->job, err));
	poll(&(struct pollfd){PQsocket(connection->link), events}, 1, JOB_CHECK_MS);
	return PQconsumeInput(connection->link) ? 0 : fail_lost(connection, err);
}

/* Returns whether the thread has ended, and is joined. */
static bool ends_within(pthread_t thread, uint64_t wait_ms)
{
	uint64_t end_ns = (uint64_t)g_get_real_time() * NS_PER_US + wait_ms * NS_PER_MS;
	struct timespec end = {(time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S)};

	return pthread_timedjoin_np(thread, NULL, &end) == 0;
}

/* Shared by the thread that logs in and the one that waits for it. */
struct login {
	char *conninfo;
	PGconn *link;
};

static void clear_login(void *data)
{
	struct login *login = data;

	PQfinish(login->link);
	g_free(login->conninfo);
}

/* Only this call gives each host, and each of its addresses, a connect_timeout of its own. */
static void *run_login(void *data)
{
	struct login *login = data;

	login->link = PQconnectdb(login->conninfo);
	g_atomic_rc_box_release_full(login, clear_login);
	return NULL;
}

static int await_login(struct job *job, struct login *login, struct error *err)
{
	pthread_t thread;
	int rc = -pthread_create(&thread, NULL, run_login, g_atomic_rc_box_acquire(login));

	if (rc < 0) {
		g_atomic_rc_box_release(login);
		return error_set(err, rc, "cannot start a thread to log in: %s", g_strerror(-rc));
	}
	while (rc == 0 && !ends_within(thread, JOB_CHECK_MS))
		rc = job_check(job, err);
	if (rc < 0)
		pthread_detach(thread);
	return rc;
}

/* libpq has a line for each host that it tried, and indents its hints. */
static int fail_login(PGconn *link, struct error *err)
{
	g_auto(GStrv) lines = g_strsplit(PQerrorMessage(link), "\n", 0);
	g_autoptr(GString) causes = g_string_new(NULL);

	for (char **line = lines; *line; line++)
		if (**line && **line != '\t')
			g_string_append_printf(causes, "%s%s", causes->len ? "; " : "", *line);
	return fail(SQLSTATE_NOT_CONNECTED, causes->str, err);
}

static int log_in(struct shard_connection *connection, const char *conninfo, struct error *err)
{
	struct login *login = g_atomic_rc_box_new0(struct login);

	login->conninfo = g_strdup(conninfo);

	int rc = await_login(connection->job, login, err);

	if (rc == 0)
		connection->link = g_steal_pointer(&login->link);
	g_atomic_rc_box_release_full(login, clear_login);
	TRY(rc);
	return PQstatus(connection->link) == CONNECTION_OK ? 0 : fail_login(connection->link, err);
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
	*connection = (struct shard_connection){.job = job};
	TRY(log_in(connection, server->conninfo, err));
	PQsetNoticeReceiver(connection->link, ignore_notice, NULL);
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
	pthread_t thread;

	if (!cancel || pthread_create(&thread, NULL, send_cancel, cancel) != 0)
		PQfreeCancel(cancel);
	else if (!ends_within(thread, CANCEL_WAIT_MS))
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
