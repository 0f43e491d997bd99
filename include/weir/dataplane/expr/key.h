/* A group key's parts: expressions that are all equal for two rows just when the key is, and that
 * pack better or cost less. The key is then worked out for each group, not for each row. */
#pragma once

#include "weir/dataplane/expr/expr.h"

#define KEY_PARTS_MAX 2

/* Returns how many parts there are. The one part may be the key itself, or its canonical form. */
size_t key_split(struct arena *arena, const struct expr *key, const struct expr **parts);
/* The key in terms of expressions that give its parts. The key must be its own canonical form. */
const struct expr *key_join(struct arena *arena, const struct expr *key,
			    const struct expr *const *parts);
