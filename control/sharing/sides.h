/* Makes a view's aggregation: each source becomes a side, with only the columns that are read. */
#pragma once

#include "control/sharing/form.h"
#include "control/sharing/view_window.h"

/* `keys` are the grouping's, but for the window, and read the relation's sources; the list is taken
 * over. The relation has only the conditions that its join must test. */
WEIR_MUST_CHECK int sides_lay_out(struct inliner *inliner, const struct relation *relation,
				  const struct view_window *window, struct expr_list keys,
				  const struct query *group, struct aggregation *aggregation);
