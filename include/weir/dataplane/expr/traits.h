/* What is known of an EXPR_CALL without running it. Its arguments' own errors are left aside. */
#pragma once

#include "weir/dataplane/expr/expr.h"

/* A cast that changes no datum. */
bool call_is_relabel(const struct expr *call);
/* Whether it is run on NULL arguments. Any other call gives NULL for them. */
bool call_takes_nulls(const struct expr *call);
/* Whether it may give NULL when it is run. */
bool call_gives_nulls(const struct expr *call);
/* False only if no arguments can make it raise an error. */
bool call_may_fail(const struct expr *call);
