/* One statement's way to the foreign servers, as its user. One thread owns it. */
#pragma once

#include "control/shard/partition.h"
#include "control/shard/shard.pb-c.h"
#include "weir/dataplane/exec/plan.h"

struct shard_access {
	struct catalog *catalog;
	struct catalog_snapshot *snapshot;
	const char *user;
	Shard__Trust trust; /* unless the user's mapping says otherwise */
	struct expr_context context;
	struct job *job;
	struct arena *arena;
	struct adviser *adviser; /* starts absent */
};

/* Closes the connection that estimates were asked on. The access can still be used. */
void access_release(struct shard_access *access);

/* Fails with 42704 if the user has no mapping. The server has no sources yet. */
WEIR_MUST_CHECK int access_find_server(struct shard_access *access, const char *name,
				       Shard__Server **server, struct error *err);
/* Where a foreign table, which is `root` or one of its partitions, has the root's columns. */
Shard__Source *access_source(const struct catalog_table *root, const struct definition *table,
			     struct arena *arena);
int32_t *access_modifiers(const struct catalog_table *table, struct arena *arena);

/* How many rows a server expects a remote query over `root` to give from one of its tables.
 * Negative if it cannot say: the query that reads the table will tell why. */
double access_estimate(struct shard_access *access, const struct catalog_table *root,
		       const struct definition *table, const struct plan *remote);
