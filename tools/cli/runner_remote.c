/* Runs statements on a server. */
#include <glib.h>
#include <poll.h>
#include <stdatomic.h>

#include "tools/cli/command.h"
#include "tools/cli/remote.h"
#include "tools/cli/runner.h"
#include "weir/control/server/server.h"

struct remote_runner {
	struct runner runner;
	PGconn *connection;
	GMutex lock; /* of `cancel` */
	PGcancel *cancel;
	atomic_int progress;
};

/* Waits for a statement's first result, and keeps up with the progress that the server reports. */
static PGresult *await_result(struct remote_runner *remote)
{
	PGconn *connection = remote->connection;
	const char *stale = PQparameterStatus(connection, PROGRESS_PARAMETER);
	g_autofree char *before = g_strdup(stale);

	while (PQisBusy(connection)) {
		const char *latest = PQparameterStatus(connection, PROGRESS_PARAMETER);

		if (latest && g_strcmp0(latest, before) != 0)
			remote->progress = (int)strtol(latest, NULL, 10);
		poll(&(struct pollfd){PQsocket(connection), POLLIN}, 1, -1);
		if (!PQconsumeInput(connection))
			break;
	}
	return PQgetResult(connection);
}

static int send_copy(PGconn *connection, struct console *console, struct error *err)
{
	struct span data;
	int rc;

	while ((rc = console->read_copy(console, &data, err)) >= 0 && data.size)
		if (PQputCopyData(connection, data.data, (int)data.size) < 0)
			break;
	PQputCopyEnd(connection, rc < 0 ? err->message : NULL);
	return rc;
}

static int receive_copy(PGconn *connection, struct console *console, struct error *err)
{
	char *row;
	int size;

	while ((size = PQgetCopyData(connection, &row, false)) > 0) {
		int rc = console_write(console, (struct span){row, (size_t)size}, err);

		PQfreemem(row);
		TRY(rc);
	}
	return 0;
}

static int run_statement(struct remote_runner *remote, const char *sql, struct console *console,
			 struct error *err)
{
	PGconn *connection = remote->connection;

	remote->progress = 0;
	if (!PQsendQuery(connection, sql))
		return remote_error(connection, NULL, err);
	PQsetSingleRowMode(connection);

	PGresult *result = await_result(remote);
	ExecStatusType status = PQresultStatus(result);

	if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
		int rc = (status == PGRES_COPY_IN ? send_copy : receive_copy)(connection, console,
									      err);

		PQclear(result);
		if (rc < 0) {
			remote_abandon(connection);
			return rc;
		}
		result = PQgetResult(connection);
	}
	console_begin_output(console);
	if (PQresultStatus(result) == PGRES_COMMAND_OK)
		g_strlcpy(console->tag, PQcmdStatus(result), sizeof(console->tag));
	return remote_print_rows(connection, result, console->printer, err);
}

static void renew_cancel(struct remote_runner *remote)
{
	g_mutex_lock(&remote->lock);
	PQfreeCancel(remote->cancel);
	remote->cancel = PQgetCancel(remote->connection);
	g_mutex_unlock(&remote->lock);
}

static int run(struct runner *runner, const char *sql, struct console *console, struct error *err)
{
	struct remote_runner *remote = CONTAINER_OF(runner, struct remote_runner, runner);

	/* Only a prompt goes on after the error that lost the connection. */
	if (PQstatus(remote->connection) == CONNECTION_BAD) {
		PQreset(remote->connection);
		if (PQstatus(remote->connection) == CONNECTION_BAD)
			return remote_error(remote->connection, NULL, err);
		renew_cancel(remote);
		command_note("Connected again, with the default settings.");
	}

	int rc = run_statement(remote, sql, console, err);

	if (rc < 0 && err->position > 0) {
		const char *place = sql;

		for (int i = 1; i < err->position && *place; i++)
			place = g_utf8_find_next_char(place, NULL);
		err->position = (int)(place - sql) + 1;
	}
	return rc;
}

static void cancel(struct runner *runner)
{
	struct remote_runner *remote = CONTAINER_OF(runner, struct remote_runner, runner);
	char ignored[256];

	g_mutex_lock(&remote->lock);
	PQcancel(remote->cancel, ignored, sizeof(ignored));
	g_mutex_unlock(&remote->lock);
}

static void poll_progress(void *runner, uint64_t *done, uint64_t *total)
{
	int progress = CONTAINER_OF(runner, struct remote_runner, runner)->progress;

	if (progress > 0) {
		*done = (uint64_t)progress;
		*total = PROGRESS_WHOLE;
	}
}

static void close_remote(struct runner *runner)
{
	struct remote_runner *remote = CONTAINER_OF(runner, struct remote_runner, runner);

	PQfreeCancel(remote->cancel);
	PQfinish(remote->connection);
	g_mutex_clear(&remote->lock);
	g_free(remote);
}

int runner_open_remote(const char *url, struct runner **runner, struct error *err)
{
	PGconn *connection;

	TRY(remote_connect(url, &connection, err));

	struct remote_runner *remote = g_new(struct remote_runner, 1);

	*remote = (struct remote_runner){{run, cancel, poll_progress, close_remote}, connection};
	g_mutex_init(&remote->lock);
	renew_cancel(remote);
	*runner = &remote->runner;
	return 0;
}
