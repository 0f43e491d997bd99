/* A node's folder says whose it is, so that one which was swapped, emptied or taken from another
 * cluster is refused before a query can miss its rows. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "weir/storage/base/error.h"

struct identity {
	int lock; /* keeps other processes out of the folder */
	char *path;
	char *folder_identity;
	char *database_identity; /* NULL until the node has joined */

	/* The latest that the node has heard of. It serves no catalog that is behind them. */
	_Atomic int64_t epoch;
	_Atomic int64_t catalog_version;
	char *seen_path;
	GMutex seen_lock;
};

/* The folder exists. Close the identity even after a failure. */
WEIR_MUST_CHECK int identity_open(struct identity *identity, const char *folder, struct error *err);
void identity_close(struct identity *identity);
/* Durably ties the folder to a database. */
WEIR_MUST_CHECK int identity_join(struct identity *identity, const char *database_identity,
				  struct error *err);
/* Raises the epoch and the catalog's version to these. Any thread may call it. */
void identity_note(struct identity *identity, int64_t epoch, int64_t catalog_version);
