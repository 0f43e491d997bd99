/* Partitions. Weir routes no rows, so their bounds serve only to skip those that a query does not
 * need. As in PostgreSQL, a foreign table's rows are trusted to keep within them. */
#pragma once

#include "control/shard/definition.h"
#include "weir/dataplane/expr/build.h"

/* Checks the bound and the columns, and makes `partition` one of the parent's. */
WEIR_MUST_CHECK int partition_attach(const struct expr_builder *builder,
				     const struct definition *parent,
				     const struct partition_bound *bound,
				     struct definition *partition);
void partition_detach(struct definition *partition);

/* Lists the foreign tables, at or under `table`, that may have a row for which `condition` holds.
 */
WEIR_MUST_CHECK int partitions_find(struct catalog_snapshot *snapshot,
				    const struct expr_builder *builder,
				    const struct catalog_table *table, const struct expr *condition,
				    struct definitions *found);
