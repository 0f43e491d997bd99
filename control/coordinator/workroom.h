/* The workshop of a session: it runs the queries of standing views as one entry of the roster, and
 * goes on in a new entry after a failure. */
#pragma once

#include "control/coordinator/state.h"
#include "control/standing/workshop.h"

struct workroom {
	struct workshop workshop;
	struct session *session;
	const char *text;
	int64_t parent_id;
	struct query *query; /* absent until it is needed */
};

/* `text` is what weir.queries shows, and is borrowed. Its work is cancelled with `parent`, which
 * may be absent. The session must hold no grant of memory
 * meanwhile, since the workroom may wait for one. */
struct workroom workroom_open(struct session *session, const char *text,
			      const struct query *parent);
/* `rc` is the outcome of its work, and is returned. */
int workroom_close(struct workroom *room, int rc, const struct error *err);
