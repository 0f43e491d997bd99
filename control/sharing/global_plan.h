/* The global plan: the work that keeps all views current, with each piece of it done once.
 *
 *   table -> feed (a filter) -> state (an aggregation) -> shared plan (a finish) -> views
 *
 * Views that mean the same have one shared plan. Others share as much of that chain as they can.
 * It does no I/O, and one thread at a time uses it. What it hands out is valid until the next add
 * or drop, and ids are never reused. */
#pragma once

#include "control/sharing/form.h"

/* The rows of a table that pass a filter. */
struct feed {
	uint64_t id;
	uint64_t table;
	const char *zone;
	const struct expr *filter; /* NULL keeps every row */
	/* If set, every row of this feed is among that one's, so `filter` need be run only on
	 * those. Neither filter can then raise an error. */
	const struct feed *wider;
};

/* An aggregation that is stored, for one view or many. It never changes, except for `finer`. */
struct state {
	uint64_t id;
	const char *zone;
	int64_t lateness_us;
	struct aggregation aggregation;
	const struct feed *const *feeds[2]; /* for each branch of each side */
	/* If set, a state over the same rows and keys, with one side, whose panes tile this one's:
	 * so what new rows add to its sets and partial aggregates, late rows included, is all that
	 * this one needs. Column n of this one's groups is its column finer_columns[n]. */
	const struct state *finer;
	const uint32_t *finer_columns;
};

struct shared_view {
	const char *name;
	uint64_t shared_plan;
	const struct state *state;
	const uint32_t *columns; /* for form_finish() */
};

struct view_settings {
	const char *zone; /* the name of the one that its expressions are evaluated in */
	int64_t lateness_us;
};

struct global_plan;

struct global_plan *global_plan_create(struct budget *budget);
/* Takes NULL. */
void global_plan_destroy(struct global_plan *plan);

/* The name must be new. Copies what it needs. Returns 1 if the view's state is a new one, to be
 * filled from the stored rows, and 0 if it is running already. A failure changes nothing. */
WEIR_MUST_CHECK int global_plan_add(struct global_plan *plan, const char *name,
				    const struct view_form *form,
				    const struct view_settings *settings, struct error *err);
/* Removes the view, and all that only it used. Returns the id of its state if that went too, or 0.
 */
uint64_t global_plan_drop(struct global_plan *plan, const char *name);

/* NULL if there is none. */
const struct shared_view *global_plan_find(const struct global_plan *plan, const char *name);
/* The states that read a table, or with 0 all of them, in order of id. */
size_t global_plan_states(const struct global_plan *plan, uint64_t table, struct arena *arena,
			  const struct state ***states);
/* Appends lines that say how the view is kept, what it shares and with which other views.
 * `tables` gives the names, and must hold those that the view reads. */
void global_plan_explain(const struct global_plan *plan, const char *name,
			 const struct catalog_table *tables, size_t table_count,
			 struct buffer *text);

/* A plan is stored as a set of small records, of which an add or a drop changes a few. Restoring
 * them parses no SQL and proves nothing. */
struct plan_record {
	uint64_t id;
	struct span bytes; /* empty if the record is to be deleted */
};

/* The records that have changed since the last call. If they cannot be committed, destroy the plan
 * and restore it. */
size_t global_plan_take_changes(struct global_plan *plan, struct arena *arena,
				struct plan_record **records);
/* Fills a new plan from all the records, in order of id. After a failure, destroy it. */
WEIR_MUST_CHECK int global_plan_restore(struct global_plan *plan, const struct plan_record *records,
					size_t count, struct error *err);
