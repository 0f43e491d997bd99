/* A call from the appliance, as the node runs it: on a thread of its own, under its own job. */
#pragma once

#include <glib.h>

#include "control/node/identity.h"
#include "control/rpc/channel.h"
#include "weir/control/coordinator/resources.h"
#include "weir/dataplane/exec/execution.h"
#include "weir/dataplane/link/uplink.h"

/* What a connection's tasks work with. */
struct workplace {
	struct store *store;
	struct resources *resources;
	struct uplink *uplink;
	struct sockaddr_in intake; /* where streams go */
	struct channel *channel;
	struct identity *identity;
};

struct task;
typedef int task_work(struct task *task, struct error *err);

struct task {
	const struct workplace *workplace;
	uint64_t call;
	task_work *work;
	struct delivery request;
	GAsyncQueue
		*inbox; /* of a write's `rows`, as struct delivery; one with no message ends it */
	struct job job;
	struct arena arena;
	struct progress progress;
	uint64_t start_ns;
	struct buffer answer; /* the outcome's payload */
};

task_work task_run_stage;
task_work task_write_segments;
task_work task_list_segments;
task_work task_remove_segments;
/* fetch.c */
task_work task_fetch;
/* moves.c */
task_work task_export_blocks;
task_work task_import_segment;
task_work task_verify_segment;
task_work task_find_key;

/* Tells the appliance that one `rows` message has been dealt with. */
WEIR_MUST_CHECK int task_acknowledge_rows(struct task *task, struct error *err);
void task_close_inbox(struct task *task);
/* Frees a delivery that was taken from an inbox. */
void inbox_entry_free(void *delivery);
