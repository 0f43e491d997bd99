/* read_flows(): files as a table that lasts for one statement. */
#pragma once

#include "control/coordinator/binding.h"

/* For the environment of a binding. With no query in it, the table has columns but no rows. */
WEIR_MUST_CHECK int read_flows(struct sql_environment *environment, const char *pattern,
			       const struct catalog_table **table, struct error *err);
/* Removes what the binding's calls have left. */
void read_flows_finish(struct binding *binding);
