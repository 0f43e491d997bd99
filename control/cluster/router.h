/* Parts a write's rows by the node that their buckets belong to. If the buckets have no homes yet,
 * it holds back a sample of the rows, and chooses homes from that. */
#pragma once

#include "control/placement/survey.h"

struct router;

/* Takes some of a worker's rows, for the node at a place in the router's set. */
typedef int router_output(void *context, unsigned worker, size_t node, const struct batch *batch,
			  struct error *err);

/* All of it outlives the router. */
struct router_settings {
	struct job *job;
	struct catalog *catalog;
	const struct catalog_table *table;
	struct node_set in_service; /* may be given buckets */
	/* May be given rows. Those whose home is elsewhere are spread over these, and move later.
	 */
	struct node_set reachable;
	router_output *output;
	void *context;
};

/* The router must be destroyed even if this fails. */
WEIR_MUST_CHECK int router_create(const struct router_settings *settings, struct router **router,
				  struct error *err);
/* Takes NULL. */
void router_destroy(struct router *router);

/* Calls with different worker numbers may overlap. */
WEIR_MUST_CHECK int router_push(struct router *router, unsigned worker, const struct batch *batch,
				struct error *err);
/* After the last push: passes on the rows that are still held back, as worker 0. */
WEIR_MUST_CHECK int router_finish(struct router *router, struct error *err);
