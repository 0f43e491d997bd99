/* Making inner nodes, with no checks, and telling what a node is. */
#pragma once

#include "weir/dataplane/expr/expr.h"

/* Copies the list. */
const struct expr *node_make(struct arena *arena, enum expr_kind kind, enum type type,
			     uint32_t index, const struct expr *const *arguments, size_t count);

/* A call of the entry that makes a `type` from these arguments with no casts, or NULL if there is
 * none. */
const struct expr *node_call(struct arena *arena, const char *name, enum type type,
			     const struct expr *const *arguments, size_t count);

/* Fails with 54001 if the tree is too large or too deep. */
WEIR_MUST_CHECK int node_check_limits(const struct expr *expr, struct error *err);

static inline bool is_call_of(const struct expr *expr, const char *name)
{
	return expr->kind == EXPR_CALL && !strcmp(expr_call_name(expr), name);
}

static inline bool is_value(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT && !expr->is_null;
}

/* Whether argument `position` of a CASE is one of its conditions. */
static inline bool case_is_condition(size_t position, size_t count)
{
	return position % 2 == 0 && position + 1 < count;
}
