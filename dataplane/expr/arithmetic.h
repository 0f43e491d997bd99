/* Integer arithmetic on datums. It also serves numerics, for as long as they stay inline. */
#pragma once

#include "dataplane/expr/function.h"

/* An arithmetic entry's variant is its operator's character. These do '+', '-' and '*'. */
batch_kernel arithmetic_batch;
bounds_rule arithmetic_bounds;

/* Copies the operand, if all of it is in the inline range of the result's type. */
batch_kernel copy_if_in_range;
/* The rule for a function that gives its argument where that is in range. */
bounds_rule bounds_if_in_range;
