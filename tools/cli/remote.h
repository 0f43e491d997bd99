/* A connection to a server, through libpq. Close it with PQfinish(). */
#pragma once

#include <libpq-fe.h>

#include "tools/cli/printer.h"
#include "weir/storage/base/clock.h"

/* How long a client waits for one of its URL's hosts to lead. */
#define TAKEOVER_NS (15 * NS_PER_S)
#define TAKEOVER_LOOK_US 200000

/* Whether the URL names several hosts. */
bool remote_has_standby(const char *url);
/* Notices go to standard error. The connection's encoding is UTF-8. Fails with -ECONNRESET if no
 * host serves. */
WEIR_MUST_CHECK int remote_try_connect(const char *url, PGconn **connection, struct error *err);
/* The same, but it waits for a standby to take over. */
WEIR_MUST_CHECK int remote_connect(const char *url, PGconn **connection, struct error *err);
/* Words the error of a failed result, or of the connection if the result is NULL, and returns a
 * negative errno. The position is left in characters, as the server sent it. */
WEIR_MUST_CHECK int remote_error(const PGconn *connection, const PGresult *result,
				 struct error *err);
/* Whether the error says that the appliance, or its catalog, went away. */
bool remote_is_outage(const struct error *err);
/* Runs one statement with text parameters ($1...), and holds its whole result for PQclear(). */
WEIR_MUST_CHECK int remote_query(PGconn *connection, const char *sql, int parameter_count,
				 const char *const *parameters, PGresult **result,
				 struct error *err);
/* Runs one statement, and prints its rows as they arrive. */
WEIR_MUST_CHECK int remote_print(PGconn *connection, const char *sql, int parameter_count,
				 const char *const *parameters, struct printer *printer,
				 struct error *err);
/* Gives the printer `result`, a statement's first, and the rows that follow it, and clears them
 * all. The caller calls printer_end(). */
WEIR_MUST_CHECK int remote_print_rows(PGconn *connection, PGresult *result, struct printer *printer,
				      struct error *err);
/* Asks the server to cancel the running statement, and discards what is left of its results. */
void remote_abandon(PGconn *connection);
