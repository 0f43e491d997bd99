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
	/* What the backend must fetch before it reads the plan's bounds. Usually absent. */
	struct shard_read *shards;

	/* The backend sets one of these two, for execution_start(). */
	const struct segment_set *sets;
	struct remote *remote;
	/* It sets this if nodes can stand in for each other. After a failure, it says whether one
	 * of the read's has gone, so that a new read may succeed. */
	bool (*has_lost_node)(const struct table_read *read, const struct error *failure);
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
	/* The rest is not known of a node that is down, which has no link. */
	const char *link;
	int pid;
	uint64_t silence_ns; /* since its last heartbeat */
	struct link_counters counters;
};

enum migration_state {
	MIGRATION_COPYING,
	MIGRATION_VERIFYING,
	MIGRATION_SWITCHING,
	MIGRATION_COLLECTING,
	MIGRATION_DONE,
	MIGRATION_FAILED,
};

/* One table's rebalancing, under way or over. */
struct migration_status {
	int64_t id;
	char table[IDENTIFIER_SIZE_MAX + 1];
	const char *reason;
	enum migration_state state;
	uint64_t rows; /* that are to move */
	uint64_t rows_copied;
	uint64_t bytes_copied;
	uint64_t start_ns;
	uint64_t end_ns; /* 0 until it is over */
	char note[1024]; /* the error, or the keys that are too hot; may be empty */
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
	/* These three are absent if the backend has no nodes. rebalance() returns when the table's
	 * rows are where they should be; `reason` is static. */
	int (*rebalance)(struct backend *backend, struct job *job, const char *table,
			 const char *reason, struct migration_status *outcome, struct error *err);
	/* Called when a node has begun or ceased to drain. */
	void (*nodes_changed)(struct backend *backend);
	/* The recent ones, oldest first, in `arena`. Returns how many. */
	size_t (*list_migrations)(struct backend *backend, struct arena *arena,
				  struct migration_status **migrations);
	/* Called last, whether or not attach() was called or succeeded. */
	void (*close)(struct backend *backend);
};
