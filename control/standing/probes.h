/* The small questions that upkeep asks of new rows. */
#pragma once

#include "control/sql/query.h"
#include "control/standing/clock.h"
#include "control/standing/workshop.h"

WEIR_MUST_CHECK int probe_count(struct workshop *workshop, const struct expr_builder *build,
				const struct query *rows, uint64_t *count);
/* Adds the values that `time` has in the rows. */
WEIR_MUST_CHECK int probe_times(struct workshop *workshop, const struct expr_builder *build,
				const struct query *rows, const struct expr *time,
				struct sighting *sighting);
/* The same for a new sighting of a table's column. Its `earliest` may be too early. */
WEIR_MUST_CHECK int probe_column(struct workshop *workshop, const struct expr_builder *build,
				 const struct catalog_table *table, const struct expr *time,
				 struct sighting *sighting);
