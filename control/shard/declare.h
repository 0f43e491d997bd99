/* Carries out the statements that declare servers, user mappings and foreign tables. */
#pragma once

#include <glib.h>

#include "control/shard/access.h"
#include "control/sql/foreign_command.h"

/* The errors that IF EXISTS or IF NOT EXISTS let pass. */
struct excuses {
	size_t count;
	struct error *items;
};

/* Makes one commit, or none if it fails. The caller has checked that the user may. */
WEIR_MUST_CHECK int shard_declare(struct shard_access *access,
				  const struct foreign_command *command, struct excuses *excuses,
				  struct error *err);

/* For DROP TABLE: adds a partitioned table's partitions, at any depth, to a list that lacks them.
 */
WEIR_MUST_CHECK int shard_add_partitions(struct catalog_snapshot *snapshot,
					 const struct catalog_table *table, struct arena *arena,
					 GPtrArray *tables, struct error *err);
