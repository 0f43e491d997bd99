/* An executable plan: immutable, plain data in an arena. Any thread may read one.
 *
 * A plan is a list of stages, each of which reads only earlier ones, and the last gives the
 * result. Rows pass through a stage in this order:
 *
 *   inputs (each a source, then steps) -> grouping -> steps -> order -> offset and limit
 *
 * Columns are known by position. One that nothing reads is neither scanned nor computed. */
#pragma once

#include "weir/dataplane/exec/chore.h"
#include "weir/dataplane/expr/expr.h"
#include "weir/dataplane/group/grouping.h"

/* The most columns between two steps. */
#define PLAN_WIDTH_MAX 4096
#define PLAN_STAGES_MAX 4096
/* In one stage, and in one list. */
#define PLAN_INPUTS_MAX 65536
#define PLAN_STEPS_MAX 1024

/* A stored table, as of the statement's snapshot. */
struct plan_table {
	const char *name;
	size_t column_count;
	const enum type *types;
	const struct bounds *bounds; /* over all its segments, on all nodes */
	uint64_t rows;
};

enum source_kind {
	SOURCE_TABLE, /* all the columns of table `index` */
	SOURCE_STAGE, /* all the output columns of stage `index` */
	SOURCE_ROWS,  /* constants; a query with no FROM has one row and no columns */
	SOURCE_KIND_COUNT,
};

struct plan_source {
	enum source_kind kind;
	uint32_t index;
	/* For SOURCE_ROWS. */
	size_t row_count;
	size_t column_count;
	const enum type *types;
	const struct scalar *cells; /* row after row */
};

/* A side is an earlier stage that is small enough to hold in memory, and to send to every node.
 * Keys match when their datums or blobs are equal, so both ends must be canonical and of one
 * type. A NULL key matches nothing. */
enum step_kind {
	/* Keeps the rows where `condition` is true. */
	STEP_FILTER,
	/* Replaces the columns with `exprs`. */
	STEP_PROJECT,
	/* Pairs each row with the side's rows whose first columns equal `exprs`, of which there may
	 * be none. If there is an `address`, it must be within (<<=) the side's next column. Gives
	 * the input's columns and then the side's, where `condition`, which reads both, is true or
	 * absent. */
	STEP_JOIN,
	/* Appends the boolean `exprs` IN (side). It is NULL where no row of the side is equal but a
	 * NULL, on either end, leaves one in doubt. The side has one column for each of `exprs`. */
	STEP_MEMBER,
	/* Gives each row as many times as its bigint `exprs[0]` says; none if that is under 1. */
	STEP_REPEAT,
	STEP_KIND_COUNT,
};

struct plan_step {
	enum step_kind kind;
	size_t expr_count;
	const struct expr *const *exprs;
	const struct expr *condition;
	const struct expr *address;
	uint32_t side;
	bool keeps_unmatched; /* a left join */
};

struct plan_steps {
	size_t count;
	const struct plan_step *items;
};

struct plan_input {
	struct plan_source source;
	struct plan_steps steps;
};

struct order_key {
	uint32_t column;
	bool descending;
	bool nulls_first;
};

struct plan_stage {
	/* At least one; several make a UNION ALL, and must give the same types. Either all of them
	 * read tables or none does. */
	size_t input_count;
	const struct plan_input *inputs;
	const struct grouping *grouping; /* may be absent */
	struct plan_steps steps;	 /* none unless there is a grouping */
	size_t order_count;
	const struct order_key *order;
	uint64_t offset;
	bool has_limit;
	uint64_t limit;
	/* The output is the first columns; any others serve only the order. Names may be NULL. */
	size_t column_count;
	const struct column *columns;
	/* The stage is a scalar subquery of one column. Later stages read its value as the
	 * EXPR_PARAMETER whose index is this stage's. No row gives NULL, and two are an error. */
	bool is_parameter;
	/* For a stage that groups tables on a cluster: each node runs the grouping and the steps
	 * over its own rows alone, and sends plain rows. So a group comes once from each node that
	 * has it. */
	bool groups_on_nodes;
	/* If set, the inputs read all of one table's columns, nothing else of the stage applies,
	 * and its output has the chore_columns. */
	const struct chore *chore;
};

struct plan {
	size_t table_count;
	const struct plan_table *tables;
	size_t stage_count; /* at least 1 */
	const struct plan_stage *stages;
	const struct zone *zone;
	datum now;
};

/* On a cluster, such a stage's inputs run on the nodes. If it has a limit and no grouping, the
 * nodes apply its order and limit too, ahead of the appliance. */
static inline bool stage_reads_tables(const struct plan_stage *stage)
{
	return stage->inputs[0].source.kind == SOURCE_TABLE;
}

static inline const struct plan_stage *plan_result(const struct plan *plan)
{
	return &plan->stages[plan->stage_count - 1];
}

/* Appends the plan as versioned bytes. */
void plan_encode(const struct plan *plan, struct buffer *bytes);
/* Reads and checks untrusted bytes. What it returns is safe to run. */
WEIR_MUST_CHECK int plan_decode(struct span bytes, struct arena *arena, const struct plan **plan,
				struct error *err);
