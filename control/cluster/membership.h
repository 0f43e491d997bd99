/* Membership: it listens for nodes, admits those that the catalog knows or that are new, and knows
 * which are up. Any thread may call these. */
#pragma once

#include "control/cluster/member.h"
#include "weir/control/catalog/catalog.h"
#include "weir/dataplane/link/intake.h"

struct membership;

/* All of it outlives the membership. */
struct membership_settings {
	const struct config *config;
	struct catalog *catalog;
	struct intake *intake;
	struct resources *resources; /* memory is set aside there for each memif port */
	/* Called on the member's own thread as it comes up, so it must not wait for the node. */
	void (*on_join)(void *context, struct member *member);
	void *context;
};

WEIR_MUST_CHECK int membership_open(const struct membership_settings *settings,
				    struct membership **membership, struct error *err);
/* Ends every connection. */
void membership_close(struct membership *membership);

/* The members that are up, in order of id. Free the list with g_ptr_array_unref(). */
GPtrArray *membership_list(struct membership *membership);
/* Finds a node by its id in such a list; NULL if it is down. */
struct member *members_find(const GPtrArray *members, uint32_t id);
