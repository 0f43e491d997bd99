/* Runs a plan a row at a time, with nested loops. It shares only the expression evaluator with the
 * real thing. Its groupings have keys and count(*) alone. */
#pragma once

#include "tests/dataplane/exec/rows.h"

struct rows model_run(const struct plan *plan, const struct rows *tables, struct arena *arena);
