/* Foreign servers, user mappings, and the tables whose rows are on those servers.
 *
 * Such a table is a table with no segments, whose options say where its rows are. Servers and
 * mappings have no versions: a change shows at once. */
#pragma once

#include "weir/control/catalog/catalog.h"

#define OPTION_FOREIGN "foreign"
#define OPTION_PARTITION_BY "partition_by"

/* A foreign table, or a partitioned table, all of whose partitions are foreign. */
static inline bool table_is_foreign(const struct catalog_table *table)
{
	return catalog_option(table, OPTION_FOREIGN);
}

static inline bool table_is_partitioned(const struct catalog_table *table)
{
	return catalog_option(table, OPTION_PARTITION_BY);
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

struct option_list {
	size_t count;
	const struct table_option *items;
};

/* In place of a user's name. Neither can be one. */
#define LOGIN_SERVER ""
#define LOGIN_PUBLIC "public"

/* The options of a server itself, or of a user mapping for it. */
struct catalog_login {
	const char *server;
	const char *user;
	struct option_list options;
};

/* Sets `login` to NULL if there is none. */
WEIR_MUST_CHECK int catalog_find_login(struct catalog *catalog, const char *server,
				       const char *user, struct arena *arena,
				       struct catalog_login **login, struct error *err);
/* In order of server, and each server ahead of its mappings. */
WEIR_MUST_CHECK int catalog_list_logins(struct catalog *catalog, struct arena *arena,
					struct catalog_login **logins, size_t *count,
					struct error *err);
WEIR_MUST_CHECK int catalog_drop_mappings(struct catalog *catalog, const char *user,
					  struct error *err);

/* The tables that have an option with this value, in order of name. */
WEIR_MUST_CHECK int catalog_find_tables_with(struct catalog_snapshot *snapshot,
					     struct table_option option, struct arena *arena,
					     const struct catalog_table ***tables, size_t *count,
					     struct error *err);

/* A declaration is one commit. No other is made between its beginning and its end, so a snapshot
 * that is opened meanwhile is of the newest version. Reads do not see the declaration's own
 * changes. It is committed unless `rc` is a failure, which is then returned. */
WEIR_MUST_CHECK int catalog_declaration_begin(struct catalog *catalog, struct error *err);
WEIR_MUST_CHECK int catalog_declaration_end(struct catalog *catalog, int rc, struct error *err);

/* These are called within a declaration. Either table may be NULL. */
WEIR_MUST_CHECK int catalog_replace_table(struct catalog *catalog, const struct catalog_table *old,
					  const struct catalog_table *fresh, struct error *err);
WEIR_MUST_CHECK int catalog_set_login(struct catalog *catalog, const struct catalog_login *login,
				      struct error *err);
WEIR_MUST_CHECK int catalog_drop_login(struct catalog *catalog, const struct catalog_login *login,
				       struct error *err);
