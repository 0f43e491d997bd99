/* Where the queries that keep views current are run. One thread uses a workshop. */
#pragma once

#include "control/sql/command.h"

struct workshop {
	struct catalog *catalog;
	struct budget *budget;
	bool leaves_garbage; /* set once there are files to collect */

	/* A job to wait with, which can be cancelled and holds no grant of memory. */
	struct job *(*idle_job)(struct workshop *workshop);
	/* Gives a query's rows to `sink`, as worker 0. A failure here or in write() does not affect
	 * later calls. */
	int (*read)(struct workshop *workshop, const struct sql_query *query, struct row_sink *sink,
		    struct error *err);
	/* Stores a query's rows as files of `write`, a catalog_write_id(), and makes them the
	 * table's segments, which live in `arena`. Nothing is committed. */
	int (*write)(struct workshop *workshop, const struct sql_query *query, uint64_t write,
		     struct catalog_table *table, struct arena *arena, struct error *err);
	void (*warn)(struct workshop *workshop, const struct error *warning);
};

static inline bool error_is_cancellation(const struct error *err)
{
	return strcmp(err->sqlstate, "57014") == 0;
}

/* The work does not fit in memory, as a join's side may not. */
static inline bool error_is_of_size(const struct error *err)
{
	return strcmp(err->sqlstate, "54000") == 0;
}

/* The rows themselves are at fault, so another attempt would fail too. */
static inline bool error_is_of_data(const struct error *err)
{
	return strncmp(err->sqlstate, "22", 2) == 0 ||
	       strcmp(err->sqlstate, SQLSTATE_UNSUPPORTED) == 0;
}
