/* What was declared of a foreign or partitioned table. The catalog keeps it as the table's options,
 * and a change replaces the table. */
#pragma once

#include "control/shard/options.h"

struct definition {
	const struct catalog_table *table; /* that it was read from, if any */
	const char *name;
	size_t column_count;
	struct table_column *columns;
	const char **remote_names; /* of each column; NULL if it has its own */

	/* A foreign table has a server, and a partitioned one a key. */
	const char *server;
	struct option_list options;
	struct partition_key key;

	/* These are for a partition. */
	const char *parent;
	const char *bound_sql;
	bool has_key_bounds;
	struct bounds key_bounds; /* of the parent's key column, in these rows */
};

/* The lists of columns are the definition's own. */
struct definition definition_read(const struct catalog_table *table, struct arena *arena);
struct catalog_table definition_table(const struct definition *definition, struct arena *arena);

void definition_add_column(struct definition *definition, struct table_column column,
			   struct arena *arena);
/* Returns the column's place, or the number of columns if there is none. */
size_t definition_find_column(const struct definition *definition, const char *name);
const char *definition_remote_schema(const struct definition *definition);
const char *definition_remote_table(const struct definition *definition);

struct definitions {
	size_t count;
	struct definition *items;
};

/* The lists below are in order of name. */
WEIR_MUST_CHECK int list_definitions(struct catalog_snapshot *snapshot, struct arena *arena,
				     struct definitions *definitions, struct error *err);

struct table_list {
	size_t count;
	const struct catalog_table **items;
};

WEIR_MUST_CHECK int list_partitions(struct catalog_snapshot *snapshot, const char *parent,
				    struct arena *arena, struct table_list *partitions,
				    struct error *err);
WEIR_MUST_CHECK int list_server_tables(struct catalog_snapshot *snapshot, const char *server,
				       struct arena *arena, struct table_list *tables,
				       struct error *err);
