/* Has a chore done on a table's files, wherever they are, and commits what it made. */
#pragma once

#include "control/coordinator/run.h"

/* A chore that writes as the table's options say. Rows that all come from one segment are in order
 * already, perhaps a better one, and need not be sorted. */
struct chore chore_for(enum chore_kind kind, const struct catalog_table *table, bool sorts,
		       struct arena *arena);

/* Start with the chore alone. */
struct labour {
	struct chore chore;
	struct catalog_write *hold;
	/* The segments that have outcomes, and those that were made from them, which have their
	 * nodes and positions. */
	GArray *sources;
	GArray *made;
	GPtrArray *damages; /* of a check: one for each source */
	uint64_t source_rows;
	uint64_t made_rows;
};

/* Does labour->chore, whose write it sets. `table` may have only some of its segments. `sifting`
 * is a DELETE's query of that table, and otherwise NULL. */
WEIR_MUST_CHECK int labour_perform(struct labour *labour, struct run *run,
				   const struct catalog_table *table,
				   const struct sql_query *sifting, struct error *err);
/* Lists what was made in place of its sources, if there are any. */
WEIR_MUST_CHECK int labour_commit(const struct labour *labour, struct run *run,
				  const struct catalog_table *table, struct error *err);
/* Files that were not committed are left to collection. */
void labour_end(struct labour *labour);
#define LABOUR __attribute__((cleanup(labour_end))) struct labour
