/* What the parts of the planner share.
 *
 * The planner walks a query from the top, telling each node which of its columns are wanted and
 * which conditions its rows must meet. It gets back a flow: rows on their way through a stage that
 * can still take more steps. A stage is closed only where the next operator needs one. */
#pragma once

#include "control/plan/planner.h"
#include "control/sql/query.h"

/* A source or a grouping, and the steps after it. */
struct flow_branch {
	struct plan_source source;
	const struct plan_stage *grouped; /* if set, its inputs and grouping replace the source */
	size_t step_count;
	struct plan_step *steps;
	size_t width; /* after the steps */
	/* The flow's columns, in terms of those after the steps. NULL for one that is not wanted.
	 */
	const struct expr **outputs;
};

/* The rows of all its branches, of which there is at least one. */
struct flow {
	size_t width;
	size_t branch_count;
	struct flow_branch *branches;
};

struct demand {
	const bool *columns;
	struct expr_list conditions;
};

/* A shared query or a subquery, which is run once. */
struct shared_stage {
	const void *key;
	uint32_t stage;
};

struct planner {
	struct arena *arena;
	struct error *err;
	struct expr_builder build;
	const struct sql_query *query;
	unsigned depth;
	bool repeats;		     /* the present node is planned more than once */
	const struct query *closing; /* the query that is having its one stage made */
	size_t stage_count;
	struct plan_stage *stages;
	size_t table_count;
	const struct catalog_table **tables;
	size_t shared_count;
	struct shared_stage *shared;
};

#define plan_too_complex(planner, what, limit)                                                     \
	error_sql((planner)->err, "54001",                                                         \
		  "the statement is too complex: it needs more than %d %s", limit, what)

/* planner.c */

int plan_node(struct planner *planner, const struct query *query, struct demand demand,
	      struct flow *flow);
/* For a query that is planned more than once, in whole or in part, and must agree with itself. */
int plan_repeated(struct planner *planner, const struct query *query, struct demand demand,
		  struct flow *flow);
/* The stage that gives a subquery's rows, or with `is_parameter` its one value. */
int plan_subquery(struct planner *planner, size_t number, bool is_parameter, uint32_t *stage);
/* Splits a condition, which may be absent, at its ANDs. */
void conditions_add(struct planner *planner, struct expr_list *conditions, const struct expr *expr);
/* The demand's columns, and those that its conditions read. */
bool *demand_all_columns(struct planner *planner, struct demand demand, size_t width);
/* Parts the conditions into those that can be written in terms of `exprs`, which stand for the
 * first `count` columns, and the rest. */
void conditions_push(struct planner *planner, struct expr_list conditions,
		     const struct expr *const *exprs, size_t count, struct expr_list *pushed,
		     struct expr_list *kept);

/* group.c, join.c, related.c and unmatched.c */

int plan_group(struct planner *planner, const struct query *query, struct demand demand,
	       struct flow *flow);
int plan_join(struct planner *planner, const struct query *query, struct demand demand,
	      struct flow *flow);

/* Opens the flow of a stage that has only inputs and a grouping, whose output has these types. The
 * nodes do as much of it as the table's distribution allows. */
int plan_related(struct planner *planner, struct plan_stage *stage, const enum type *types,
		 struct flow *flow);

/* Gives an equal query in which no join keeps the unmatched rows of input `side`. */
int split_outer_join(struct planner *planner, const struct query *join, size_t side,
		     const struct query **result);

/* flow.c */

/* A flow of one branch with these columns. */
struct flow flow_open(struct planner *planner, struct flow_branch branch, const enum type *types,
		      size_t width);
struct flow flow_of_stage(struct planner *planner, uint32_t stage);
/* Forgets the columns that are not wanted. */
void flow_keep(struct flow *flow, const bool *columns);
/* Replaces the columns. An expression is NULL for one that is not wanted. */
int flow_project(struct planner *planner, struct flow *flow, const struct expr *const *exprs,
		 size_t count);
int flow_filter(struct planner *planner, struct flow *flow, struct expr_list conditions);
/* Adds a step whose expressions read the flow's columns. For a join, `side_columns` says which of
 * the flow's columns each of the side's becomes, and is NULL where one becomes none. */
int flow_add_step(struct planner *planner, struct flow *flow, const struct plan_step *step,
		  const struct expr *const *side_columns, size_t side_width);
/* Sets the inputs of `stage`, to make the wanted columns. */
int flow_to_inputs(struct planner *planner, struct flow *flow, struct plan_stage *stage);
/* Adds a stage that gives the flow's wanted columns, with the order and limits that `stage` has.
 * The last `hidden` serve only the order. */
int flow_close(struct planner *planner, struct flow *flow, struct plan_stage stage, size_t hidden,
	       uint32_t *index);

/* An equal query that works out its select list after its LIMIT, or else the query itself. */
const struct query *defer_select_list(struct arena *arena, const struct query *query);
