/* One remote table, read as if its columns had the types that were declared for them. */
#pragma once

#include "control/shard/connection.h"
#include "control/shard/text_uses.h"

struct source {
	struct shard_connection *connection;
	const Shard__Source *names;
	const struct plan *remote;  /* as deparse.h describes it */
	const int32_t *modifiers;   /* of each declared column */
	struct text_uses text_uses; /* which are checked against the remote types */
};

/* Pushes the remote query's rows. */
WEIR_MUST_CHECK int source_copy(const struct source *source, struct row_sink *sink, unsigned worker,
				struct error *err);
/* How many rows the server's planner expects of the query. */
WEIR_MUST_CHECK int source_estimate(const struct source *source, double *rows, struct error *err);
