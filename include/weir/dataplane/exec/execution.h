/* Runs a plan, and hands out its result while that is still being made. */
#pragma once

#include "weir/dataplane/exec/plan.h"
#include "weir/storage/segment/segment.h"

/* How far the scans have come. Any thread may read it. */
struct progress {
	_Atomic uint64_t pieces_done;
	_Atomic uint64_t piece_count;
};

struct node_figures {
	char name[64];
	uint64_t rows_scanned;
	uint64_t wire_bytes;
	uint64_t spill_bytes;
	uint64_t peak_memory_bytes;
	uint64_t elapsed_ns;
};

/* The counters are what the stage added to the job's. */
struct stage_figures {
	uint64_t rows; /* of its output */
	uint64_t rows_scanned;
	uint64_t segments_read;
	uint64_t segments_skipped;
	uint64_t blocks_read;
	uint64_t blocks_skipped;
	uint64_t disk_bytes;
	uint64_t cache_bytes;
	uint64_t tuples_merged;
	uint64_t wire_bytes;
	uint64_t spill_bytes;
	uint64_t elapsed_ns;
	size_t node_count; /* none unless it ran on nodes */
	const struct node_figures *nodes;
};

/* A stage whose inputs the nodes must run. */
struct remote_stage {
	struct job *job;
	const struct plan *plan;
	uint32_t index;
	/* For each node's execution_serve(): the plan, and the rows of the sides that it needs. */
	struct span request;
	/* Node n's stream is stream n. Each of the job's workers is a shard, and must be stepped.
	 */
	struct stream_consumer *consumer;
	struct progress *progress;  /* to add the nodes' progress to */
	struct node_figures *nodes; /* to fill in, one for each node */
};

/* The nodes of a cluster, or a capture of what they sent. */
struct remote {
	unsigned node_count;
	/* Returns once the consumer is done or the job has failed, and no thread uses the consumer.
	 * Adds the nodes' counters to the job's. Stages come one at a time, in the plan's order. */
	int (*run)(struct remote *remote, const struct remote_stage *stage, struct error *err);
};

struct execution;

/* Starts the plan, in the background unless it is small. Tables are read through any `remote`, and
 * otherwise from `tables`, which has an entry for each of the plan's tables. The arguments outlive
 * the execution. job_fail() cancels it, from any thread. */
struct execution *execution_start(struct job *job, const struct plan *plan,
				  const struct segment_set *tables, struct remote *remote);

enum execution_state {
	EXECUTION_DONE,
	EXECUTION_ROWS,	   /* `batch` has some, and lives until the next call */
	EXECUTION_PENDING, /* the deadline came first */
};

#define NO_DEADLINE UINT64_MAX

/* Waits for the next rows, until a time on clock_now_ns(). Returns an execution_state or a negative
 * errno. Rows made before a failure come before it, unless the job was cancelled. The work never
 * waits for the reader. One thread at a time calls this. */
WEIR_MUST_CHECK int execution_next(struct execution *execution, uint64_t deadline_ns,
				   struct batch *batch, struct error *err);

/* Before the first execution_next(), waits until the result has so many rows or is over. Returns as
 * that does, but gives no row, and reports a failure at once. */
WEIR_MUST_CHECK int execution_await(struct execution *execution, uint64_t rows,
				    uint64_t deadline_ns, struct error *err);

/* Whether the work has stopped, though rows may be unread. Any thread may call this and the next
 * two. */
bool execution_is_over(const struct execution *execution);
/* From 0 to 1. */
double execution_progress(const struct execution *execution);
/* When the first row of the result was made, on clock_now_ns(); 0 until then. */
uint64_t execution_first_row_ns(const struct execution *execution);
/* One for each stage. Ready after EXECUTION_DONE. */
const struct stage_figures *execution_figures(const struct execution *execution);

/* Cancels the job if the plan is still running, and waits for it to stop. */
void execution_destroy(struct execution *execution);

/* A node's part of a remote_stage: checks the request and writes the whole stream, on the calling
 * thread and the job's workers. `tables` has an entry for each of the plan's tables. */
WEIR_MUST_CHECK int execution_serve(struct job *job, struct span request,
				    const struct segment_set *tables, size_t table_count,
				    struct stream_writer *writer, struct progress *progress,
				    struct error *err);
