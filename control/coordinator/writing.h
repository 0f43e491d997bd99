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
	const struct catalog_table *table;
	struct catalog_write *hold;
	struct table_write *write;
	bool committed;
};

/* The query has been admitted. The arguments outlive the writing. */
WEIR_MUST_CHECK int writing_begin(struct writing *writing, struct session *session,
				  struct query *query, const struct catalog_table *table,
				  struct error *err);
/* The same for a table that the commit is to make. Numbers the columns. */
WEIR_MUST_CHECK int writing_begin_new(struct writing *writing, struct session *session,
				      struct query *query, const char *name,
				      struct table_column *columns, size_t column_count,
				      struct error *err);
WEIR_MUST_CHECK int writing_commit(struct writing *writing, uint64_t *rows, struct error *err);
/* Call it whatever came before. Without a commit, it removes the files. */
void writing_end(struct writing *writing);
