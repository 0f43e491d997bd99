/* Making inner nodes, with no checks. */
#pragma once

#include "weir/dataplane/expr/expr.h"

/* Copies the list. */
const struct expr *node_make(struct arena *arena, enum expr_kind kind, enum type type,
			     uint32_t index, const struct expr *const *arguments, size_t count);

/* Fails with 54001 if the tree is too large or too deep. */
WEIR_MUST_CHECK int node_check_limits(const struct expr *expr, struct error *err);

/* Whether argument `position` of a CASE is one of its conditions. */
static inline bool case_is_condition(size_t position, size_t count)
{
	return position % 2 == 0 && position + 1 < count;
}
