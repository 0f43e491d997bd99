/* The statements that would declare the servers, mappings and foreign tables again. */
#pragma once

#include "control/catalog/foreign.h"

/* `kind` is such as "server". The SQL has no semicolon. */
typedef void dump_visitor(void *context, const char *kind, const char *name, const char *sql);

/* Visits them in an order in which they can run. Passwords are left out, and the mappings of `user`
 * are for whoever runs them. */
WEIR_MUST_CHECK int shard_dump(struct catalog *catalog, struct catalog_snapshot *snapshot,
			       const char *user, struct arena *arena, dump_visitor *visit,
			       void *context, struct error *err);
