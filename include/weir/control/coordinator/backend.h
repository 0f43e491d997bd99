/* Where a database's tables live: in its own folder, or on a cluster's nodes. Any thread may call
 * a backend, and one thread at a time begins and ends each read or write. */
#pragma once

#include "weir/control/catalog/catalog.h"
#include "weir/control/coordinator/resources.h"
#include "weir/dataplane/exec/execution.h"
#include "weir/dataplane/link/link.h"

/* One plan's use of its tables. */
struct table_read {
	struct job *job;
	const struct plan *plan;
	const struct catalog_table *const *tables; /* one for each of the plan's */
	/* For EXPLAIN (CAPTURE): takes the bytes of a capture file, one call at a time, until
	 * end_read() returns. Usually absent. */
	struct stream_writer *capture;

	/* The backend sets one of these two, for execution_start(). */
	const struct segment_set *sets;
	struct remote *remote;
	/* When a stream's last frame came, on clock_now_ns(); the backend keeps the latest. */
	_Atomic uint64_t last_frame_ns;
};

/* Rows on their way into segments. */
struct table_write {
	struct row_sink *sink; /* takes batches of all the columns from the job's workers */
	/* As segment_writer_finish(), with each segment's node filled in. */
	int (*finish)(struct table_write *write, const struct segment_info **segments,
		      size_t *count, struct error *err);
	/* Files that it leaves behind are collected. */
	void (*destroy)(struct table_write *write);
};

struct node_status {
	const char *state; /* "up", "down" or "draining" */
	const char *link;  /* NULL if it is not known */
	int pid;	   /* 0 if it is not known */
};

struct backend {
	/* Called once, first. The arguments outlive the backend. */
	int (*attach)(struct backend *backend, struct catalog *catalog, struct resources *resources,
		      struct error *err);
	/* end_read() follows a success, after the execution is destroyed. Neither is called for a
	 * plan with no tables. */
	int (*begin_read)(struct backend *backend, struct table_read *read, struct error *err);
	void (*end_read)(struct backend *backend, struct table_read *read);
	/* `id` is catalog_write_id(). A table that the commit is to make has the id 0. The
	 * arguments outlive the write. */
	int (*begin_write)(struct backend *backend, struct job *job, uint64_t id,
			   const struct catalog_table *table, struct table_write **write,
			   struct error *err);
	/* Removes the files that catalog_keep_garbage() keeps. Called after attach(), a DROP, a
	 * failed write, and the end of a statement that may have held dropped files. A node that
	 * is down is no error: the backend collects its files when it returns. */
	int (*collect)(struct backend *backend, struct error *err);
	/* For each of catalog_list_nodes(). Strings are static, or live in `arena`. */
	struct node_status (*node_status)(struct backend *backend, const struct catalog_node *node,
					  struct arena *arena);
	/* Absent if the backend has no link. */
	struct link_counters (*link_counters)(struct backend *backend);
	/* Called last, whether or not attach() was called or succeeded. */
	void (*close)(struct backend *backend);
};
