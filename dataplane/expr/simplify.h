/* Rewrites that change no result. */
#pragma once

#include "weir/dataplane/expr/build.h"

/* Folds the constants of a node whose arguments are already simple. */
const struct expr *simplify(const struct expr_builder *builder, const struct expr *node);
/* The same for every node of a tree. Subtrees that do not change are shared. */
const struct expr *simplify_tree(const struct expr_builder *builder, const struct expr *expr);
