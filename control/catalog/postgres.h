/* A connection to the PostgreSQL database that holds a catalog. Statements go in batches, each one
 * round trip, and no wait is endless. One thread at a time uses a connection. */
#pragma once

#include <stdatomic.h>

#include "control/catalog/engine.h"
#include "weir/control/catalog/catalog.h"

/* The server ends a session that holds a lock and is silent for this long, as that of a process
 * which is paused or cut off is. */
#define SILENCE_S 5

struct pg_connection;

/* All of it outlives the connection. */
struct pg_settings {
	const char *url;
	const char *name;	      /* from pg_describe() */
	const char *application;      /* as pg_stat_activity shows it */
	uint64_t patience_ns;	      /* for the answer to a batch */
	const atomic_bool *is_wanted; /* if given, a wait ends once it is false */
};

/* Checks a URL, and gives its hosts and database, with no password, for g_free(). */
WEIR_MUST_CHECK int pg_describe(const char *url, char **name, struct error *err);

/* Fails with -ECONNRESET. */
WEIR_MUST_CHECK int pg_connect(const struct pg_settings *settings,
			       struct pg_connection **connection, struct error *err);
/* Takes NULL. */
void pg_disconnect(struct pg_connection *connection);
/* Between batches it becomes readable only when the server hangs up. -1 for NULL. */
int pg_socket(const struct pg_connection *connection);
/* Whether a server answers at the URL, though it may refuse the login. */
bool pg_answers(const char *url);

/* As engine_query() takes them. */
struct pg_statement {
	const char *sql;
	const struct cell *parameters;
	struct result *result;
	int rows; /* that it gave */
};

/* Runs the statements in order, up to the first that fails. If the connection is lost, this closes
 * it, sets it to NULL and fails with -ECONNRESET: any of them may then have run. */
WEIR_MUST_CHECK int pg_run(struct pg_connection **connection, struct pg_statement *statements,
			   size_t count, struct error *err);
/* The same for one statement, whose number of rows it returns. */
WEIR_MUST_CHECK int pg_ask(struct pg_connection **connection, const char *sql,
			   const struct cell *parameters, struct result *result, struct error *err);
