/* Replaces common chains of calls by single entries that give the same results. This is left until
 * an expression is run or bounded, so that the planner can still match the chain's parts. */
#pragma once

#include "weir/dataplane/expr/expr.h"

const struct expr *fuse_calls(struct arena *arena, const struct expr *expr);
