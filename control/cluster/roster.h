/* Membership: it listens for nodes, admits those that the catalog knows or that are new, and knows
 * which are up. Any thread may call these. */
#pragma once

#include "control/cluster/member.h"
#include "weir/control/catalog/catalog.h"
#include "weir/dataplane/link/intake.h"

struct roster;

/* All of it outlives the roster. */
struct roster_settings {
	const struct config *config;
	struct catalog *catalog;
	struct intake *intake;
	struct budget *budget; /* is charged for each memif port */
	/* Called on the member's own thread as it comes up, so it must not wait for the node. */
	void (*on_join)(void *context, struct member *member);
	void *context;
};

WEIR_MUST_CHECK int roster_open(const struct roster_settings *settings, struct roster **roster,
				struct error *err);
/* Ends every connection. */
void roster_close(struct roster *roster);

/* The members that are up, in order of id. Free the list with g_ptr_array_unref(). */
GPtrArray *roster_members(struct roster *roster);
/* Finds a node by its id in such a list; NULL if it is down. */
struct member *members_find(const GPtrArray *members, uint32_t id);
