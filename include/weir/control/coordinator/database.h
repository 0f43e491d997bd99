/* A database: a catalog, the place where its tables live, and the queries that are running.
 * Any thread may call these. */
#pragma once

#include "weir/control/coordinator/password.h"
#include "weir/control/coordinator/resources.h"

struct backend;
struct catalog;
struct database;

#define COMPACTION_RATE_DEFAULT (64 * MIB)
#define COMPACTION_DELAY_S_DEFAULT 60

/* Of the compaction that runs unasked. Zero picks a field's default. */
struct compaction_options {
	size_t rate;	  /* in bytes a second, on each node */
	unsigned delay_s; /* before a file that has lost rows to a rebalancing is rewritten */
};

struct database_options {
	const char *folder; /* made if missing; NULL for one that is deleted on closing */
	struct resource_options resources;
	/* NULL keeps the tables in the folder. The database closes it, even if opening fails. */
	struct backend *backend;
	struct catalog *catalog; /* NULL for the one in the folder; it too is closed */
	unsigned slow_ms;	 /* if set, statements that take this long or fail are logged */
	struct compaction_options compaction;
};

/* Several processes may have one embedded folder open. The options are borrowed for the call. */
WEIR_MUST_CHECK int database_open(const struct database_options *options,
				  struct database **database, struct error *err);
/* Every session is closed first. An embedded database first compacts what it has written, if that
 * is due. */
void database_close(struct database *database);
/* The root budget, for what a server holds for its clients. */
struct budget *database_budget(struct database *database);
/* Whether any statement is waiting for its turn. */
bool database_has_waiters(struct database *database);

/* Makes the user who may do anything, or gives that user this password. Call it before any
 * session is open. */
WEIR_MUST_CHECK int database_set_administrator(struct database *database, const char *user,
					       const char *password, struct error *err);
/* Returns 1, or 0 if there is no such user or the user has no password. */
WEIR_MUST_CHECK int database_find_verifier(struct database *database, const char *user,
					   struct scram_verifier *verifier, struct error *err);
