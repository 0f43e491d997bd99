/* Adds rows to a table, all or nothing: the files are made durable, and then one commit lists
 * them. Start with a cleared struct. */
#pragma once

#include "control/coordinator/state.h"
#include "weir/storage/ingest/ingest.h"

struct writing {
	struct ingest_target target; /* its sink refuses NULL where the table does */

	struct row_sink checker;
	struct session *session;
	struct query *query;
	struct catalog_table table;
	struct catalog_write *hold;
	struct table_write *write;
	struct buffer contents;
	bool committed;
};

/* The query has been admitted. A table with the id 0 is made by the commit, and its columns have
 * been numbered. What the table points to, and the other arguments, outlive the writing. */
WEIR_MUST_CHECK int writing_begin(struct writing *writing, struct session *session,
				  struct query *query, const struct catalog_table *table,
				  struct error *err);
WEIR_MUST_CHECK int writing_commit(struct writing *writing, uint64_t *rows, struct error *err);
/* Commits nothing, and gives the table, with its rows, for the statement's own reading until
 * writing_end(). */
WEIR_MUST_CHECK int writing_finish_privately(struct writing *writing, struct arena *arena,
					     struct catalog_table *table, struct error *err);
/* Call it whatever came before. Without a commit, it removes the files. */
void writing_end(struct writing *writing);
