/* The nodes that front a statement's foreign servers. Each fetches its servers' rows, and holds
 * them for the statement's stages. */
#pragma once

#include "control/cluster/member.h"
#include "weir/control/coordinator/backend.h"

struct fronts {
	uint64_t id; /* that the nodes hold the rows under */
	size_t count;
	struct call *calls;
};

/* Returns once the rows are held and the plan has their bounds. It does nothing for a read of no
 * foreign table. fronts_close() follows, whether or not it succeeds. */
WEIR_MUST_CHECK int fronts_open(struct fronts *fronts, const struct table_read *read,
				const GPtrArray *members, struct error *err);
bool fronts_include(const struct fronts *fronts, const struct member *member);
void fronts_close(struct fronts *fronts);
