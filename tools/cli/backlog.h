/* The flows that `weir collect` has yet to commit, and the thread that commits them. While the
 * database is away they wait, up to a limit. One other thread uses a backlog. */
#pragma once

#include "tools/cli/options.h"
#include "weir/storage/types/batch.h"

struct backlog_options {
	struct target target;
	struct resource_options resources;
	const char *table;
	size_t limit_bytes;
};

/* Of flows. */
struct backlog_counts {
	uint64_t committed;
	uint64_t waiting;
	uint64_t dropped; /* for lack of room */
	uint64_t refused; /* by the table's types or constraints */
};

struct backlog;

/* Makes the table if it is missing. A server that does not answer is no error, but one that refuses
 * is. The options outlive the backlog. */
WEIR_MUST_CHECK int backlog_start(const struct backlog_options *options, struct backlog **backlog,
				  struct error *err);
/* Takes batches of netflow_columns. It never waits or fails. */
struct row_sink *backlog_sink(struct backlog *backlog);
/* Has all that was pushed committed, soon. */
void backlog_commit(struct backlog *backlog);
struct backlog_counts backlog_counts(struct backlog *backlog);
/* Tries for a few seconds to commit the rest, and frees the backlog. If a commit hangs, its thread
 * is left for the process's exit to end. */
struct backlog_counts backlog_stop(struct backlog *backlog);
