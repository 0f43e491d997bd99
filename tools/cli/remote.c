#include "tools/cli/remote.h"

#include <glib.h>

#include "tools/cli/command.h"
#include "tools/cli/lookout.h"
#include "weir/control/catalog/catalog.h"

#define CONNECT_TIMEOUT_S "10"
#define CONNECT_TIMEOUT_WITH_STANDBY_S "3" /* for each host */

static void print_notice(void *context, const PGresult *notice)
{
	(void)context;
	command_note("%s:  %s", PQresultErrorField(notice, PG_DIAG_SEVERITY),
		     PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

bool remote_has_standby(const char *url)
{
	PQconninfoOption *options = PQconninfoParse(url, NULL);
	bool has_standby = false;

	for (const PQconninfoOption *option = options; option && option->keyword; option++)
		if (strcmp(option->keyword, "host") == 0)
			has_standby = option->val && strchr(option->val, ',');
	PQconninfoFree(options);
	return has_standby;
}

/* A server that dies in the middle of a login has used the password too, but gives no verdict. */
static bool is_refusal(const PGconn *connection)
{
	return PQconnectionNeedsPassword(connection) ||
	       (PQconnectionUsedPassword(connection) &&
		strstr(PQerrorMessage(connection), "FATAL:"));
}

int remote_try_connect(const char *url, PGconn **connection, struct error *err)
{
	bool has_standby = remote_has_standby(url);
	/* The URL overrides what comes before it. */
	const char *const keys[] = {"connect_timeout", "fallback_application_name", "dbname",
				    "client_encoding", NULL};
	const char *const values[] = {has_standby ? CONNECT_TIMEOUT_WITH_STANDBY_S
						  : CONNECT_TIMEOUT_S,
				      "weir", url, "UTF8", NULL};
	PQconninfoOption *parsed = PQconninfoParse(url, NULL);

	/* libpq's own words for this would repeat the password. */
	if (!parsed)
		return error_set(err, -EINVAL,
				 "the URL is not valid; write it like "
				 "postgresql://USER:PASSWORD@HOST:PORT/weir, percent-encoded");
	PQconninfoFree(parsed);

	PGconn *opened = PQconnectdbParams(keys, values, true);

	if (PQstatus(opened) != CONNECTION_OK) {
		int rc = remote_error(opened, NULL, err);

		if (is_refusal(opened))
			rc = error_sql(err, "08004", "%s", err->message);
		PQfinish(opened);
		return rc;
	}
	if (has_standby)
		lookout_post(opened);
	PQsetNoticeReceiver(opened, print_notice, NULL);
	*connection = opened;
	return 0;
}

int remote_connect(const char *url, PGconn **connection, struct error *err)
{
	uint64_t deadline_ns = clock_now_ns() + (remote_has_standby(url) ? TAKEOVER_NS : 0);
	int rc;

	while ((rc = remote_try_connect(url, connection, err)) == -ECONNRESET &&
	       clock_now_ns() < deadline_ns)
		g_usleep(TAKEOVER_LOOK_US);
	return rc;
}

int remote_error(const PGconn *connection, const PGresult *result, struct error *err)
{
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);

	if (!sqlstate || strlen(sqlstate) != 5 || !message) {
		g_autofree char *cause = g_strdup(PQerrorMessage(connection));

		g_strdelimit(cause, "\t", ' ');
		return error_set(err, -ECONNRESET, "%s",
				 *cause ? g_strchomp(cause) : "the server's answer was unexpected");
	}
	error_word_sql(err, sqlstate, "%s", message);
	err->position = position ? (int)strtol(position, NULL, 10) : 0;
	return -EINVAL;
}

bool remote_is_outage(const struct error *err)
{
	return g_strv_contains((const char *const[]){"08006", SQLSTATE_OUTCOME_UNKNOWN,
						     SQLSTATE_CANNOT_SERVE, NULL},
			       err->sqlstate);
}

int remote_query(PGconn *connection, const char *sql, int parameter_count,
		 const char *const *parameters, PGresult **result, struct error *err)
{
	PGresult *answer =
		PQexecParams(connection, sql, parameter_count, NULL, parameters, NULL, NULL, 0);
	ExecStatusType status = PQresultStatus(answer);

	if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
		int rc = remote_error(connection, answer, err);

		PQclear(answer);
		return rc;
	}
	*result = answer;
	return 0;
}

static void begin_result(const PGresult *result, struct printer *printer)
{
	int count = PQnfields(result);
	struct column *columns = g_new(struct column, count);

	for (int i = 0; i < count; i++) {
		columns[i].name = PQfname(result, i);
		if (!type_from_oid(PQftype(result, i), &columns[i].type))
			columns[i].type = TYPE_TEXT;
	}
	printer_begin(printer, columns, (size_t)count);
	g_free(columns);
}

static int add_rows(const PGresult *result, struct span *values, struct printer *printer,
		    struct error *err)
{
	for (int row = 0; row < PQntuples(result); row++) {
		for (int i = 0; i < PQnfields(result); i++)
			values[i] = (struct span){
				PQgetisnull(result, row, i) ? NULL : PQgetvalue(result, row, i),
				(size_t)PQgetlength(result, row, i)};
		TRY(printer_add_row(printer, values, err));
	}
	return 0;
}

static bool has_rows(const PGresult *result)
{
	return PQresultStatus(result) == PGRES_SINGLE_TUPLE ||
	       PQresultStatus(result) == PGRES_TUPLES_OK;
}

int remote_print_rows(PGconn *connection, PGresult *result, struct printer *printer,
		      struct error *err)
{
	struct span *values = g_new(struct span, PQnfields(result));
	int rc = 0;

	if (has_rows(result))
		begin_result(result, printer);
	for (; result; result = PQgetResult(connection)) {
		if (rc == 0 && has_rows(result)) {
			rc = add_rows(result, values, printer, err);
			if (rc < 0)
				remote_abandon(connection);
		} else if (rc == 0 && PQresultStatus(result) != PGRES_COMMAND_OK &&
			   PQresultStatus(result) != PGRES_EMPTY_QUERY) {
			rc = remote_error(connection, result, err);
		}
		PQclear(result);
	}
	g_free(values);
	return rc;
}

int remote_print(PGconn *connection, const char *sql, int parameter_count,
		 const char *const *parameters, struct printer *printer, struct error *err)
{
	if (!PQsendQueryParams(connection, sql, parameter_count, NULL, parameters, NULL, NULL, 0))
		return remote_error(connection, NULL, err);
	PQsetSingleRowMode(connection);
	return printer_end(
		printer, remote_print_rows(connection, PQgetResult(connection), printer, err), err);
}

void remote_abandon(PGconn *connection)
{
	PGcancel *cancel = PQgetCancel(connection);
	char ignored[256];
	char *line;

	PQcancel(cancel, ignored, sizeof(ignored));
	PQfreeCancel(cancel);
	for (PGresult *result; (result = PQgetResult(connection)); PQclear(result))
		if (PQresultStatus(result) == PGRES_COPY_OUT)
			while (PQgetCopyData(connection, &line, false) > 0)
				PQfreemem(line);
}
