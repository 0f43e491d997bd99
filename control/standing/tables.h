/* The tables that upkeep reads and writes, which it knows by id or by their shape alone. */
#pragma once

#include "control/sql/command.h"
#include "control/sql/query.h"

/* A table that must be there, without its segments. */
WEIR_MUST_CHECK int describe_table_by_id(struct catalog_snapshot *snapshot, uint64_t id,
					 const struct catalog_table **table, struct error *err);
/* The same, with them. */
WEIR_MUST_CHECK int find_table_by_id(struct catalog_snapshot *snapshot, uint64_t id,
				     const struct catalog_table **table, struct error *err);

/* A table with no name, id or rows, to hold a query's. */
struct catalog_table table_shaped_as(struct arena *arena, const struct query *query);
/* The rows as a whole statement, in the builder's time zone. */
const struct sql_query *statement_of(const struct expr_builder *build, const struct query *rows);
