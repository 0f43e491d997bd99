/* A rule's HAVING passes few groups, so a ledger stores only those that one of its views shows. */
#pragma once

#include "control/standing/ledger.h"

/* A view's HAVING, which may be absent, as it is stored. `columns` is as for form_finish(). */
struct span wanted_encode(const struct expr *having, const uint32_t *columns, struct arena *arena);
/* A condition that holds of every group that the ledger's views show, or NULL for all groups. */
WEIR_MUST_CHECK int wanted_find(struct catalog_snapshot *snapshot, const struct ledger *ledger,
				const struct expr **wanted);
