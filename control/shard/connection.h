/* A connection to a foreign server, in one read-only transaction, and so at one snapshot. Every
 * wait ends when the job fails. One thread owns a connection. Errors do not name the server. */
#pragma once

#include <glib.h>
#include <libpq-fe.h>

#include "control/catalog/foreign.h"
#include "control/shard/shard.pb-c.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

struct shard_connection {
	PGconn *link;
	struct job *job;
};

/* Joins libpq's options, of which a later one wins, into a string that leaves nothing to the
 * environment, the account or the files of the process that uses it. */
char *connection_string(struct option_list options, struct arena *arena);

/* connection_close() follows, whether or not this succeeds. */
WEIR_MUST_CHECK int connection_open(struct shard_connection *connection, struct job *job,
				    const Shard__Server *server, struct error *err);
/* Cancels what the server is still running. */
void connection_close(struct shard_connection *connection);
bool connection_has_utf8(const struct shard_connection *connection);

/* Runs statements, and gives the last one's result, for PQclear(), if `result` is not NULL. For a
 * COPY it returns when the rows begin. */
WEIR_MUST_CHECK int connection_ask(struct shard_connection *connection, const char *sql,
				   PGresult **result, struct error *err);
/* Returns the size of a COPY's next message, which is for PQfreemem(), or 0 once it has succeeded.
 */
WEIR_MUST_CHECK int connection_next_message(struct shard_connection *connection, char **message,
					    struct error *err);

/* Returns `rc`. Unless the job has failed first, an error comes to name the server. */
WEIR_MUST_CHECK int connection_blame(struct job *job, const Shard__Server *server, int rc,
				     struct error *err);
