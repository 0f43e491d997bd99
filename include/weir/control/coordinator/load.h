/* Adds rows to a table, all or nothing, for a caller in the database's own process. */
#pragma once

#include "weir/control/coordinator/session.h"
#include "weir/storage/ingest/ingest.h"

struct load;

/* Where the rows go. It lives as long as the load. */
struct load_target {
	struct job *job;	    /* the threads and memory to make them with */
	struct ingest_target table; /* has no sink while the table is missing */
};

/* Waits for the load's turn. The table need not exist. */
WEIR_MUST_CHECK int load_begin(struct session *session, const char *table, struct load **load,
			       struct error *err);
const struct load_target *load_target(const struct load *load);
/* Gives a missing table its columns, and the target its sink. The commit makes the table. */
WEIR_MUST_CHECK int load_create_table(struct load *load, const struct table_column *columns,
				      size_t count, struct error *err);
/* Appends what the table has been loaded from, as in content.h. */
WEIR_MUST_CHECK int load_list_contents(struct load *load, struct buffer *contents,
				       struct error *err);
/* Makes the rows durable and visible. */
WEIR_MUST_CHECK int load_commit(struct load *load, uint64_t *rows, struct error *err);
/* Frees the load. Without a commit, it leaves no trace. */
void load_end(struct load *load);
