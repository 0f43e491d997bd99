/* Rewrites that change no result. */
#pragma once

#include "weir/dataplane/expr/build.h"

/* Folds the constants of a node whose arguments are already simple. */
const struct expr *simplify(const struct expr_builder *builder, const struct expr *node);
