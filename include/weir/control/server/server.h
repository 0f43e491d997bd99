/* Serves a database over the PostgreSQL protocol, with a thread for each connection. */
#pragma once

#include "weir/storage/base/error.h"

/* While a query runs, a client that connected with this application_name is told how much is done,
 * in thousandths, as the status of this parameter. */
#define PROGRESS_APPLICATION "weir"
#define PROGRESS_PARAMETER "weir.progress"
#define PROGRESS_WHOLE 1000

/* The longest row of a result, in bytes. */
#define RESULT_ROW_SIZE_MAX (16 * MIB)

WEIR_MUST_CHECK static inline int result_row_check(size_t size, struct error *err)
{
	if (size <= RESULT_ROW_SIZE_MAX)
		return 0;
	return error_set(err, -E2BIG, "a row of the result is longer than %zu MiB",
			 RESULT_ROW_SIZE_MAX / MIB);
}

struct database;
struct server;

struct server_options {
	const char *host; /* a name or an address; any but a loopback one needs the TLS files */
	uint16_t port;	  /* 0 picks a free one */
	const char *tls_certificate_file; /* PEM; both files or neither */
	const char *tls_key_file;
	unsigned connections_max; /* of clients that have logged in; 0 for 100 */
	/* How long a client may take to log in, or be silent in a COPY while other statements wait
	 * for its memory; 0 for 10 seconds. */
	unsigned patience_ms;
};

/* Reports what server_start() would refuse, short of a port that is in use. */
WEIR_MUST_CHECK int server_check(const struct server_options *options, struct error *err);
/* Returns once the server listens. Every client proves the password of one of the database's
 * users. The options are borrowed for the call. The process must ignore SIGPIPE. */
WEIR_MUST_CHECK int server_start(struct database *database, const struct server_options *options,
				 struct server **server, struct error *err);
uint16_t server_port(const struct server *server);
/* Cancels running statements, tells every client why it is closed, waits for their threads and
 * frees the server. */
void server_stop(struct server *server);
