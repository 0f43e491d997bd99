/* Finds a view's window among the keys of its grouping. */
#pragma once

#include "control/sharing/relation.h"

struct view_window {
	struct hop hop;
	const struct expr *starts[2]; /* for each of the relation's sources */
};

/* The keys read the relation's sources. In a join, the condition that makes the two windows equal
 * becomes TRUE. */
WEIR_MUST_CHECK int view_window_find(struct inliner *inliner, struct relation *relation,
				     const struct expr *const *keys, size_t count,
				     struct view_window *window);
