/* A view's statement, bound as it was when the view was made. */
#pragma once

#include "control/catalog/ledgers.h"
#include "control/sharing/form.h"

struct definition {
	struct sql_command command;
	struct view_form form;
};

/* Reads only the view's definition and what that was bound with. The result lives in `arena`, and
 * no longer than the snapshot. Its tables have no segments. `job`, which may be absent, can cancel
 * the folding of its constants. */
WEIR_MUST_CHECK int definition_bind(struct catalog_snapshot *snapshot,
				    const struct catalog_view *view, struct job *job,
				    struct arena *arena, struct definition *definition,
				    struct error *err);
/* Whether its rows may differ in another time zone. It errs towards yes. */
bool definition_reads_zone(const struct definition *definition);
