/* Turns bound queries into executable plans, and plans into text. */
#pragma once

#include "control/sql/command.h"
#include "weir/dataplane/exec/execution.h"

struct planned_query {
	struct plan plan;
	const struct catalog_table *const *tables; /* for each of the plan's */
};

/* The result lives in `arena`, and no longer than the query. */
WEIR_MUST_CHECK int plan_query(const struct sql_query *query, struct arena *arena,
			       struct planned_query *planned, struct error *err);

struct plan_table plan_describe_table(struct arena *arena, const struct catalog_table *table);

/* Appends EXPLAIN's lines, each ending in a newline. `node_count` is 0 when embedded. `figures`
 * has an entry for each stage of a plan that has run, and is otherwise NULL. */
void plan_explain(const struct planned_query *planned, unsigned node_count,
		  const struct stage_figures *figures, struct buffer *text);
