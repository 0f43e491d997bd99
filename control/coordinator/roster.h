/* The roster lists the queries that are waiting, running or recently over. It admits them in order
 * of arrival, and cancels them on request or when their time is up. Any thread may use it. */
#pragma once

#include <glib.h>

#include "control/coordinator/tally.h"
#include "weir/control/coordinator/resources.h"
#include "weir/dataplane/exec/execution.h"

#define ROSTER_RECENT_MAX 1000
#define QUERY_TEXT_MAX 4096

struct roster;

enum query_state {
	QUERY_WAITING,
	QUERY_RUNNING,
	QUERY_DONE,
	QUERY_FAILED,
	QUERY_CANCELLED,
};

enum query_appetite {
	APPETITE_ANY,	/* the more memory, the less it spills */
	APPETITE_FIXED, /* it streams rows, perhaps from a slow client, and so takes no slot */
};

/* One run of a statement. Its owner uses the job; the rest changes under the roster's lock. */
struct query {
	struct job job;
	struct roster *roster;
	const void *owner;
	_Atomic int64_t
		parent_id; /* if not 0, it is cancelled with that query. Its owner sets it */
	int64_t id;
	char *user;
	char *text;
	enum query_state state;
	char *failure;
	bool is_cancelled;
	enum query_appetite appetite;
	size_t grant_bytes;
	const struct execution *execution;
	datum started_at;
	/* On clock_now_ns(); 0 if there is none, or none yet. */
	uint64_t start_ns;
	uint64_t deadline_ns;
	uint64_t first_row_ns;
	uint64_t last_frame_ns;
	uint64_t end_ns;
};

struct roster *roster_create(struct resources *resources);
/* Every query has ended. */
void roster_destroy(struct roster *roster);

/* The query starts at once, with one worker and no grant, which is enough to plan or to read the
 * system views. `owner` is what roster_cancel_owned() knows it by. A timeout of 0 is none. */
struct query *query_begin(struct roster *roster, const void *owner, const char *user,
			  const char *text, uint64_t timeout_ns);
/* The same for a statement that is only being prepared. Its owner and its timeout can cancel it,
 * but it has no id, and is neither listed nor counted. */
struct query *query_begin_unlisted(struct roster *roster, const void *owner, uint64_t timeout_ns);
void query_end_unlisted(struct query *query);
/* Waits for a grant of memory, and gives the job its workers. Asking again does nothing. */
WEIR_MUST_CHECK int query_admit(struct query *query, enum query_appetite appetite,
				struct error *err);
void query_attach(struct query *query, const struct execution *execution);
/* Call it before destroying the execution. */
void query_detach(struct query *query, uint64_t last_frame_ns);
/* Forgets the job's failure, which nothing is using, unless the query has been cancelled. */
bool query_revive(struct query *query);
/* `failure` is NULL after a success. The job holds no memory, and the query is not used again. */
void query_end(struct query *query, const struct error *failure);

void roster_cancel_owned(struct roster *roster, const void *owner);
/* Fails if the query is over, or if `user` is not NULL and it is someone else's. */
WEIR_MUST_CHECK int roster_cancel(struct roster *roster, int64_t id, const char *user,
				  struct error *err);
/* Of the owner's latest query, from 0 to 1; negative if it has none. */
double roster_progress(struct roster *roster, const void *owner);
/* Of every query since the roster was made, as far as each has come. */
struct tally roster_tally(struct roster *roster);
/* Visits every query, under the lock. */
void roster_visit(struct roster *roster, void (*visit)(void *context, const struct query *query),
		  void *context);
