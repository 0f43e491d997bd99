/* Foreign servers, user mappings, and the tables whose rows are on those servers.
 *
 * Such a table is a table with no segments, whose options say where its rows are. Servers and
 * mappings have no versions: a change shows at once. */
#pragma once

#include "weir/control/catalog/catalog.h"

#define OPTION_FOREIGN "foreign"

/* A foreign table, or a partitioned table, all of whose partitions are foreign. */
static inline bool table_is_foreign(const struct catalog_table *table)
{
	return catalog_option(table, OPTION_FOREIGN);
}

/* Fails with 42809 for a foreign table. `action` is such as "delete from" or "clone". */
static inline int table_check_stored(const struct catalog_table *table, const char *action,
				     struct error *err)
{
	if (!table_is_foreign(table))
		return 0;
	return error_sql(err, "42809", "cannot %s \"%s\": foreign tables can only be queried",
			 action, table->name);
}
