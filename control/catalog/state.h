/* What the catalog's files share. */
#pragma once

#include "control/catalog/engine.h"
#include "control/catalog/recent_tables.h"
#include "weir/control/catalog/catalog.h"

/* An appliance's folder has one of these: the catalog, or the identity of one in PostgreSQL. */
#define CATALOG_FILE "catalog.db"
#define CATALOG_MEMORY_FILE "catalog.identity"

struct catalog {
	char *identity;
	char *claims_path;
	int64_t epoch;
	_Atomic int64_t version_seen;
	/* Apart, so that a reader never waits for a commit. */
	struct engine *reader;
	struct engine *writer;
	struct recent_tables recent;
};

/* Gives one with no identity or engines yet. */
struct catalog *catalog_create(const char *folder);

/* Gives the identity for g_free(), or NULL if there are no tables. Refuses a newer format. */
WEIR_MUST_CHECK int schema_identify(struct engine *engine, char **identity, struct error *err);
/* Makes the tables, or brings them to the newest format, in one transaction. */
WEIR_MUST_CHECK int schema_prepare(struct engine *engine, struct error *err);

/* Whether the version $1 sees a row. */
#define VISIBLE "created <= $1 AND (dropped IS NULL OR dropped > $1)"

/* The query's $1 is the snapshot's version, and its $2 is `key`. */
WEIR_MUST_CHECK int snapshot_query(struct catalog_snapshot *snapshot, const char *sql,
				   struct cell key, struct result *result, struct error *err);

/* The names of the views that read the table $1. */
#define SELECT_READERS                                                                             \
	"SELECT name FROM ledger_sources s JOIN views v ON v.ledger = s.ledger"                    \
	" JOIN tables ON id = table_id WHERE source = $1 AND v.dropped IS NULL ORDER BY id"
/* How the name of every hidden table starts, and no other. */
#define HIDDEN_PREFIX "weir$"

/* Begins the transaction that makes the next version; engine_end() ends it. The functions below
 * are called within one. */
WEIR_MUST_CHECK int change_begin(struct engine *engine, struct error *err);
/* Goes on to a further version, in any transaction. */
WEIR_MUST_CHECK int change_next_version(struct engine *engine, struct error *err);
#define NEW_VERSION "(SELECT version FROM state)"

/* Notes that the table changes, or fails with 42P01 if it has been dropped. */
WEIR_MUST_CHECK int change_touch_table(struct engine *engine, const struct catalog_table *table,
				       struct error *err);
/* As catalog_create_table(), and sets the table's id. That is the version: a change makes one. */
WEIR_MUST_CHECK int change_create_table(struct engine *engine, struct catalog_table *table,
					struct error *err);
WEIR_MUST_CHECK int change_drop_table(struct engine *engine, const struct catalog_table *table,
				      struct error *err);
/* Once for a table in a change. Only a load's are new rows to catalog_find_loads(). */
WEIR_MUST_CHECK int change_add_segments(struct engine *engine, const struct catalog_table *table,
					const struct segment_info *segments, size_t count,
					bool is_load, struct error *err);
/* Fails as catalog_replace_segments() does. */
WEIR_MUST_CHECK int change_remove_segments(struct engine *engine, const struct catalog_table *table,
					   const struct segment_info *segments, size_t count,
					   struct error *err);

/* Keeps what catalog_find_loads() gives after this version from being collected. It replaces the
 * table's last hold, which lasts for the snapshots that saw it. */
WEIR_MUST_CHECK int loads_hold(struct engine *engine, uint64_t table, int64_t after_version,
			       struct error *err);
#define LOADS_NONE INT64_MAX

WEIR_MUST_CHECK int contents_record(struct engine *engine, const struct catalog_table *table,
				    struct error *err);
/* Those that were recorded by a version, but not the receipts. */
WEIR_MUST_CHECK int contents_forget(struct engine *engine, uint64_t table, int64_t version,
				    struct error *err);
