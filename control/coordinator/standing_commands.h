/* What other commands need of standing views. */
#pragma once

#include "control/coordinator/run.h"

/* For CASCADE: drops the views that read these tables. */
WEIR_MUST_CHECK int run_drop_readers(struct run *run, const struct catalog_table *const *tables,
				     size_t count, struct error *err);
/* Says how each view that the statement reads is kept. Call it before the query starts. */
WEIR_MUST_CHECK int run_explain_views(struct run *run, const char **lines, struct error *err);
/* The procedure: returns once a view's first open window starts after a time. */
WEIR_MUST_CHECK int run_await_windows(struct run *run, const char *const *arguments,
				      struct error *err);
