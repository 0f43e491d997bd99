/* Gives a statement the rows of standing views. */
#pragma once

#include "control/coordinator/binding.h"

/* `closed` is as for view_read(). */
WEIR_MUST_CHECK int binding_read_view(struct binding *binding, const struct catalog_table *view,
				      const struct time_range *closed,
				      const struct sql_query **rows, struct error *err);
/* For struct sql_environment. */
WEIR_MUST_CHECK int read_closed_windows(struct sql_environment *environment, const char *name,
					struct time_range starts, const struct sql_query **rows,
					struct error *err);
