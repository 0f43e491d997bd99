/* A node that has joined, as the appliance sees it, and the calls that it is running. A member
 * stands for one connection: a node that comes back is a new member. */
#pragma once

#include <glib.h>

#include "control/rpc/channel.h"
#include "weir/control/config/config.h"
#include "weir/dataplane/exec/execution.h"

/* Counted by reference. Any thread may use one. */
struct member {
	struct channel *channel;
	/* Set before anyone else sees the member. */
	uint32_t id;
	char name[NODE_NAME_MAX + 1];
	int pid;
	enum link_kind link;
	unsigned memif_port;
	int64_t version_told; /* of the catalog; only the appliance's main thread uses it */

	GMutex lock; /* guards the rest, and the calls */
	GCond changed;
	GHashTable *calls;
	uint64_t last_call;
	bool is_gone;
	struct error departure;
	struct link_counters link_counters; /* as of the latest heartbeat */
	uint64_t heartbeat_ns;
};

/* Takes over the channel. */
struct member *member_create(struct channel *channel);
struct member *member_hold(struct member *member);
void member_release(void *member);

/* Hands the node's messages to their calls until the connection ends, then fails those that are
 * left. */
void member_serve(struct member *member);

bool member_is_gone(struct member *member);

/* A call that fails, or whose node goes away, fails its job with an error that names the node.
 * Until then the node's counters are added to the job's as they rise. */
struct call {
	struct member *member;
	struct job *job;
	struct progress *progress; /* may be absent */
	uint64_t id;

	bool has_ended;
	unsigned runs_in_flight;
	/* The caller may read these two after call_wait() has succeeded. */
	Rpc__Figures figures;
	struct buffer answer;
	/* For a fetch. The caller may read the second after call_wait_held() has succeeded. */
	bool is_held;
	struct buffer measures;
};

/* The member is held, and the job lives, until the call is closed. */
void call_open(struct call *call, struct member *member, struct job *job,
	       struct progress *progress);
/* The message carries the call's id. */
WEIR_MUST_CHECK int call_send(struct call *call, const Rpc__Message *message, struct span payload,
			      struct error *err);
/* Waits until the write's window has room, then sends the encoded batches. */
WEIR_MUST_CHECK int call_send_rows(struct call *call, struct span run, struct error *err);
/* Waits for the outcome, or for the job to fail. */
WEIR_MUST_CHECK int call_wait(struct call *call, struct error *err);
WEIR_MUST_CHECK int call_wait_held(struct call *call, struct error *err);
/* Makes a whole call of one message, whose id it sets. `answer` is for the caller to free. */
WEIR_MUST_CHECK int member_ask(struct member *member, struct job *job, Rpc__Message *message,
			       struct span payload, struct buffer *answer, struct error *err);
/* Cancels the calls that have not ended, gives their nodes a moment to free what they hold, and
 * forgets them all. Calls that were never opened are zeroed. */
void calls_close(struct call *calls, size_t count);
