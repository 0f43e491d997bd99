/* What the catalog keeps of standing views.
 *
 * A ledger holds one aggregation's windows, for any number of views, in hidden tables: one of the
 * closed windows' groups, whose id is the ledger's, and one of each side's open panes. A view is a
 * table with no rows that names a ledger. Each change is one atomic, durable commit, and fails with
 * -EAGAIN and 40001 if what it was worked out from has changed. */
#pragma once

#include "weir/control/catalog/catalog.h"

#define LEDGER_SIDES_MAX 2
#define LEDGER_TABLES_MAX (1 + LEDGER_SIDES_MAX)

/* How far a ledger has come. Times are timestamps' datums. */
struct ledger_progress {
	int64_t revision;      /* the version that stored it */
	bool is_filled;	       /* it has taken the rows that were stored before it was made */
	int64_t taken_version; /* it has taken the loads up to this */
	uint64_t rows_taken;   /* of its sources, before any filter */
	uint64_t late_rows;
	datum closed_until; /* the windows that start before this are closed */
	struct span clocks;
	/* Once `fence` is in a closed window, its open panes equal those of the ledger `leader`. */
	uint64_t leader;
	datum fence;
	/* Why the last attempt failed; NULL if it did not. */
	const char *sqlstate;
	const char *error;
	bool has_failed; /* for good: it takes no more rows */
};

struct catalog_ledger {
	uint64_t id;
	uint64_t state; /* in the global plan */
	const char *zone;
	int64_t lateness_us;
	struct span aggregation;
	size_t side_count;
	struct ledger_progress progress;
	bool is_behind; /* it has rows to take, and has not failed */
};

/* Table 0 has the closed windows, and the rest have the sides. */
static inline uint64_t ledger_table(uint64_t ledger, size_t index)
{
	return ledger + index;
}

struct catalog_view {
	uint64_t id; /* of its table */
	const char *name;
	const char *definition; /* the statement that made it */
	/* What that statement was bound with. */
	const char *zone;
	datum now;
	int64_t bound_version;

	uint64_t shared_plan;
	struct span columns; /* of uint32_t, for form_finish() */
	struct span wanted;  /* the condition on the groups that it shows; empty for all */
	uint64_t ledger;
	/* If not 0, the hidden table that has its windows from before `since`. */
	uint64_t history;
	datum since;
	int64_t late_offset; /* its late rows, less the ledger's */
};

/* Rows of the global plan, with no meaning here. */
struct catalog_record {
	uint64_t id;
	struct span bytes; /* empty to delete it */
};

/* The global plan has no versions, but an edition, which each change to it raises by one. */
struct plan_change {
	int64_t edition; /* that it was made from */
	size_t record_count;
	const struct catalog_record *records;
};

/* views.c. Lists are in order of id, and live in `arena`. */

WEIR_MUST_CHECK int catalog_plan_edition(struct catalog *catalog, int64_t *edition,
					 struct error *err);
WEIR_MUST_CHECK int catalog_list_records(struct catalog *catalog, struct arena *arena,
					 struct catalog_record **records, size_t *count,
					 struct error *err);
/* The one whose table has the id, or with 0 all of them. */
WEIR_MUST_CHECK int catalog_list_views(struct catalog_snapshot *snapshot, uint64_t id,
				       struct arena *arena, struct catalog_view **views,
				       size_t *count, struct error *err);
/* The names of the views that read a table now. */
WEIR_MUST_CHECK int catalog_list_readers(struct catalog *catalog, uint64_t table,
					 struct arena *arena, const char ***names, size_t *count,
					 struct error *err);

/* A ledger whose last step failed. */
struct view_trouble {
	const char *name; /* of one of its views */
	size_t view_count;
	bool has_stopped;
	const char *error;
};

/* Those that were stored after a version, and still stand. */
WEIR_MUST_CHECK int catalog_list_troubles(struct catalog *catalog, int64_t after_version,
					  struct arena *arena, struct view_trouble **troubles,
					  size_t *count, struct error *err);

/* What a ledger's views want of its groups, each once. An empty one comes first. */
WEIR_MUST_CHECK int catalog_list_wanted(struct catalog_snapshot *snapshot, uint64_t ledger,
					struct arena *arena, struct span **wanted, size_t *count,
					struct error *err);
/* Whether a ledger has, from its first window on, all the groups that a new view would want. */
WEIR_MUST_CHECK int catalog_ledger_serves(struct catalog *catalog, uint64_t ledger,
					  const struct catalog_view *view, struct error *err);

struct new_ledger {
	struct catalog_ledger ledger;			/* all but its id and progress */
	struct catalog_table tables[LEDGER_TABLES_MAX]; /* only their columns */
	size_t source_count;
	const struct catalog_table *const *sources; /* each once */
};

/* `table` has the view's columns. Sets the view's id, and its ledger if `ledger` is not NULL. */
WEIR_MUST_CHECK int catalog_create_view(struct catalog *catalog, const struct catalog_table *table,
					struct catalog_view *view, const struct new_ledger *ledger,
					const struct plan_change *change, struct error *err);
/* Also drops the ledgers and histories that no other view has. */
WEIR_MUST_CHECK int catalog_drop_views(struct catalog *catalog,
				       const struct catalog_table *const *views, size_t count,
				       const struct plan_change *change, struct error *err);

/* ledgers.c */

/* Whether any ledger is behind, in the newest version. */
WEIR_MUST_CHECK int catalog_has_ledger_behind(struct catalog *catalog, struct error *err);

/* Zero matches all. */
struct ledger_filter {
	uint64_t id;
	uint64_t state;
};

WEIR_MUST_CHECK int catalog_list_ledgers(struct catalog_snapshot *snapshot,
					 struct ledger_filter filter, struct arena *arena,
					 struct catalog_ledger **ledgers, size_t *count,
					 struct error *err);

struct segment_swap {
	size_t removed_count;
	const struct segment_info *removed;
	size_t added_count;
	const struct segment_info *added;
};

/* Stores the ledger's progress, which has the revision that it replaces, together with the changes
 * to its tables. */
WEIR_MUST_CHECK int catalog_advance_ledger(struct catalog *catalog,
					   const struct catalog_ledger *ledger,
					   const struct segment_swap swaps[LEDGER_TABLES_MAX],
					   struct error *err);
/* Lets go of the loads that every ledger has now taken. Until then their files are kept. */
WEIR_MUST_CHECK int catalog_release_loads(struct catalog *catalog, struct error *err);
/* Moves a ledger's views to one that has the same open windows. Its closed ones become their
 * history. */
WEIR_MUST_CHECK int catalog_merge_ledger(struct catalog *catalog,
					 const struct catalog_ledger *ledger,
					 const struct catalog_ledger *leader, struct error *err);
