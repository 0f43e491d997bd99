/* The catalog: tables, their segments, nodes and users. Every commit makes a new version, and a
 * statement reads one version. Any thread may use a catalog, and several processes may open the
 * same folder; one thread at a time uses a snapshot or a write. */
#pragma once

#include "weir/storage/io/content.h"
#include "weir/storage/segment/segment.h"

/* The catalog is away, or has another leader. libpq tries its next host if a login fails so. */
#define SQLSTATE_CANNOT_SERVE "57P03"
#define SQLSTATE_OUTCOME_UNKNOWN "08007"

struct catalog;

/* Opens the catalog in `folder`, and makes both if they are missing. The catalog's files are
 * named catalog.*. One that a newer Weir wrote is refused. */
WEIR_MUST_CHECK int catalog_open(const char *folder, struct catalog **catalog, struct error *err);
/* Whether catalog_open() would find one there. */
bool catalog_exists(const char *folder);
/* Takes NULL. */
void catalog_close(struct catalog *catalog);
/* Random text that tells this database from every other. */
const char *catalog_identity(const struct catalog *catalog);
/* Rises with each new leader of a catalog in PostgreSQL; 0 for one in a file. */
int64_t catalog_epoch(const struct catalog *catalog);
/* Rises with each change to any table. */
WEIR_MUST_CHECK int catalog_newest_version(struct catalog *catalog, int64_t *version,
					   struct error *err);

/* One of CREATE TABLE's WITH (...). The binder has checked its value. */
struct table_option {
	const char *name;
	const char *value;
};

/* These numbers are stored. */
enum table_kind {
	TABLE_PLAIN,
	TABLE_VIEW,   /* a standing view's name and columns */
	TABLE_HIDDEN, /* part of a standing view's windows */
};

struct catalog_table {
	uint64_t id; /* never reused */
	const char *name;
	size_t column_count;
	const struct table_column *columns;
	/* catalog_list_tables() leaves the rest empty. */
	size_t segment_count;
	const struct segment_info *segments; /* oldest first */
	const struct bounds *bounds;	     /* of each column, over all the segments */
	uint64_t rows;
	uint64_t bytes;
	/* catalog_list_tables() gives these. */
	size_t option_count;
	const struct table_option *options;
	/* For a change that adds segments to record: what their rows came from. */
	size_t content_count;
	const struct content *contents;
	enum table_kind kind;
};

/* Gives a table these segments, which it borrows, and their bounds and totals. */
void catalog_table_set_segments(struct catalog_table *table, const struct segment_info *segments,
				size_t count, struct arena *arena);
/* NULL if the table does not have the option. */
const char *catalog_option(const struct catalog_table *table, const char *name);
struct distribution catalog_distribution(const struct catalog_table *table);
/* Its lists live in `arena`. */
struct arrangement catalog_arrangement(const struct catalog_table *table, struct arena *arena);
/* Checks the value of an option that lists columns, with commas between. */
WEIR_MUST_CHECK int catalog_parse_columns(const struct catalog_table *table, const char *option,
					  const char *text, struct arena *arena,
					  struct column_positions *list, struct error *err);
/* The same table with `text`, which is checked and borrowed, as its zorder_by, and no order_by. */
WEIR_MUST_CHECK int catalog_with_zorder(const struct catalog_table *table, const char *text,
					struct arena *arena, struct catalog_table *copy,
					struct error *err);

/* Pins the newest version: its segments are not collected until the snapshot is closed or its
 * process ends. It writes nothing and blocks no one. What it returns lives until it is closed. */
struct catalog_snapshot;

WEIR_MUST_CHECK int catalog_snapshot_open(struct catalog *catalog,
					  struct catalog_snapshot **snapshot, struct error *err);
/* Pins the version that `held` has. */
WEIR_MUST_CHECK int catalog_snapshot_copy(const struct catalog_snapshot *held,
					  struct catalog_snapshot **snapshot, struct error *err);
/* Takes NULL. */
void catalog_snapshot_close(struct catalog_snapshot *snapshot);
/* Rises with each change to any table. */
int64_t catalog_snapshot_version(const struct catalog_snapshot *snapshot);
/* Sets `table` to NULL if there is none. Asking again gives the same pointer. */
WEIR_MUST_CHECK int catalog_find_table(struct catalog_snapshot *snapshot, const char *name,
				       const struct catalog_table **table, struct error *err);
/* Gives the table with only the segments that loads added after a version, as they were added,
 * whatever has rewritten or deleted their rows since. That version must be pinned or held. */
WEIR_MUST_CHECK int catalog_find_loads(struct catalog_snapshot *snapshot,
				       const struct catalog_table *table, int64_t after_version,
				       const struct catalog_table **loaded, struct error *err);
/* A table without its segments. It has the name, or if that is NULL the id, and the columns that it
 * had in `version`. Sets `table` to NULL if there is none. */
WEIR_MUST_CHECK int catalog_describe_table(struct catalog_snapshot *snapshot, const char *name,
					   uint64_t id, int64_t version,
					   const struct catalog_table **table, struct error *err);
/* The tables of the kinds whose bits are set, in order of name. */
WEIR_MUST_CHECK int catalog_list_kinds(struct catalog_snapshot *snapshot, unsigned kinds,
				       const struct catalog_table **tables, size_t *count,
				       struct error *err);
#define KINDS_WITH_ROWS (1U << TABLE_PLAIN | 1U << TABLE_HIDDEN)
/* The plain ones. */
WEIR_MUST_CHECK int catalog_list_tables(struct catalog_snapshot *snapshot,
					const struct catalog_table **tables, size_t *count,
					struct error *err);

/* A write keeps the segment files that carry its id from being collected, from before they exist
 * until it ends or its process does. End it after the commit. It blocks no one. */
struct catalog_write;

WEIR_MUST_CHECK int catalog_write_begin(struct catalog *catalog, struct catalog_write **write,
					struct error *err);
uint64_t catalog_write_id(const struct catalog_write *write);
/* Takes NULL. */
void catalog_write_end(struct catalog_write *write);

/* Those who replace a table's segments take turns, so that none works in vain. Take the turn before
 * the snapshot. Loads and queries need none. */
struct catalog_turn;

/* Waits until the job fails. With no job it does not wait, and leaves `turn` NULL if it is taken.
 */
WEIR_MUST_CHECK int catalog_turn_take(struct catalog *catalog, uint64_t table, struct job *job,
				      struct catalog_turn **turn, struct error *err);
/* Takes NULL. */
void catalog_turn_end(struct catalog_turn *turn);

/* Each change below is one atomic, durable commit, with PostgreSQL's SQLSTATEs: 42P07 if the table
 * exists, 42P01 if it does not (or no longer does), and 42701 for a repeated column name. */

/* Gives the columns of a table that is yet to be made their ids, so that its segments can be
 * written first. */
void catalog_number_columns(struct table_column *columns, size_t count);
/* Takes the table's name, columns, options and segments, of which there may be none. The columns
 * get the ids that catalog_number_columns() gives. */
WEIR_MUST_CHECK int catalog_create_table(struct catalog *catalog, const struct catalog_table *table,
					 struct error *err);
WEIR_MUST_CHECK int catalog_add_segments(struct catalog *catalog, const struct catalog_table *table,
					 const struct segment_info *segments, size_t segment_count,
					 struct error *err);
/* Lists `added` in place of `removed`, which came from a snapshot. An added one has the position of
 * a removed one, and may be one that segment_narrow() has cut down. Fails with -EAGAIN and 40001 if
 * a removed one has been replaced since. */
WEIR_MUST_CHECK int catalog_replace_segments(struct catalog *catalog,
					     const struct catalog_table *table,
					     const struct segment_info *removed,
					     size_t removed_count, const struct segment_info *added,
					     size_t added_count, struct error *err);
/* Removes every row of all the tables, which forget what they were loaded from. */
WEIR_MUST_CHECK int catalog_truncate_tables(struct catalog *catalog,
					    const struct catalog_table *const *tables, size_t count,
					    struct error *err);
/* As catalog_replace_segments() with none added, where those are all of a snapshot's. The table
 * forgets what it had been loaded from by that version. */
WEIR_MUST_CHECK int catalog_empty_table(struct catalog *catalog, const struct catalog_table *table,
					int64_t version, struct error *err);
/* Sets these options, and removes those whose value is NULL. */
WEIR_MUST_CHECK int catalog_set_options(struct catalog *catalog, const struct catalog_table *table,
					const struct table_option *options, size_t count,
					struct error *err);
/* Its id is chosen here. Stored rows read it as NULL, so it may not be NOT NULL (0A000). */
WEIR_MUST_CHECK int catalog_add_column(struct catalog *catalog, const struct catalog_table *table,
				       const struct table_column *column, struct error *err);
/* All of them, or none. Fails with 2BP01 if a standing view reads one. */
WEIR_MUST_CHECK int catalog_drop_tables(struct catalog *catalog,
					const struct catalog_table *const *tables, size_t count,
					struct error *err);

/* Appends the contents that a table has in a version, but not its receipts. They are forced, so
 * that a copy of the table can record them in any order. */
WEIR_MUST_CHECK int catalog_list_contents(struct catalog *catalog, uint64_t table, int64_t version,
					  struct buffer *contents, struct error *err);
#define CATALOG_NEWEST INT64_MAX

/* The names of the plain tables that have changed since a version. Any table has, since -1. */
WEIR_MUST_CHECK int catalog_list_changed(struct catalog_snapshot *snapshot, int64_t since,
					 const char *const **names, size_t *count,
					 struct error *err);

/* Collection: list a folder's segments, pass the list through this, and remove what is left. It
 * keeps only the ids that no table, snapshot or write needs, now or later. */
WEIR_MUST_CHECK int catalog_keep_garbage(struct catalog *catalog, struct segment_id *ids,
					 size_t *count, struct error *err);

/* The files that the catalog knows, in no order. */
WEIR_MUST_CHECK int catalog_list_files(struct catalog *catalog, struct arena *arena,
				       struct segment_id **ids, size_t *count, struct error *err);

/* Returns 1 if the catalog remembers something that was dropped or replaced, so that a collection
 * may yet find garbage, and 0 if not. */
WEIR_MUST_CHECK int catalog_awaits_collection(struct catalog *catalog, struct error *err);

/* Where a table's rows are meant to be. It has no versions, and no query relies on it: the segments
 * say where the rows are. */
struct catalog_placement {
	size_t bucket_count;   /* 0 until the first load, and in a table without buckets */
	const uint32_t *homes; /* the node of each bucket */
	bool is_migrating;     /* a migration has begun, and has not finished */
};

WEIR_MUST_CHECK int catalog_find_placement(struct catalog *catalog, uint64_t table,
					   struct arena *arena, struct catalog_placement *placement,
					   struct error *err);
/* Does nothing if the table has been dropped, or if it has homes and `replaces` is false. */
WEIR_MUST_CHECK int catalog_set_placement(struct catalog *catalog, uint64_t table,
					  const struct catalog_placement *placement, bool replaces,
					  struct error *err);

struct catalog_node {
	uint32_t id; /* from 1, never reused */
	const char *name;
	const char *identity; /* of its folder */
	uint64_t rows;	      /* of all tables, in the newest version */
	uint64_t bytes;
	bool is_draining; /* it is to hold no rows */
	bool is_absent;	  /* the same, while it stays down; only with an object store */
};

/* Fails with 42710 if the name is taken. */
WEIR_MUST_CHECK int catalog_add_node(struct catalog *catalog, const char *name,
				     const char *identity, uint32_t *id, struct error *err);
/* Fails with 42704 if there is no such node, and with 55000 if all would then be draining. */
WEIR_MUST_CHECK int catalog_set_draining(struct catalog *catalog, const char *name,
					 bool is_draining, struct error *err);
/* In order of id. */
WEIR_MUST_CHECK int catalog_list_nodes(struct catalog *catalog, struct arena *arena,
				       struct catalog_node **nodes, size_t *count,
				       struct error *err);
/* The same without their rows and bytes, which take every segment to add up. */
WEIR_MUST_CHECK int catalog_list_node_states(struct catalog *catalog, struct arena *arena,
					     struct catalog_node **nodes, size_t *count,
					     struct error *err);

struct catalog_user {
	const char *name;
	const char *verifier; /* SCRAM, as PostgreSQL stores it; NULL if there is no password */
	bool read_only;
};

/* Fails with 42710 if the name is taken. */
WEIR_MUST_CHECK int catalog_add_user(struct catalog *catalog, const struct catalog_user *user,
				     struct error *err);
/* These two fail with 42704 if there is no such user. */
WEIR_MUST_CHECK int catalog_update_user(struct catalog *catalog, const struct catalog_user *user,
					struct error *err);
WEIR_MUST_CHECK int catalog_drop_user(struct catalog *catalog, const char *name, struct error *err);
/* Sets `user` to NULL if there is none. */
WEIR_MUST_CHECK int catalog_find_user(struct catalog *catalog, const char *name,
				      struct arena *arena, struct catalog_user **user,
				      struct error *err);
/* In order of name. */
WEIR_MUST_CHECK int catalog_list_users(struct catalog *catalog, struct arena *arena,
				       struct catalog_user **users, size_t *count,
				       struct error *err);
