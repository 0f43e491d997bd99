/* The ways of merging standing queries that the planning benchmark compares. */
#pragma once

#include "control/sharing/graph.h"

struct planner_state {
	struct arena arena;
	struct global_plan *plan;
	struct solver *solver;
	GHashTable *seen; /* numbers what is running */
	size_t filter_count;
	const struct term **filters;
	uint64_t proofs;
};

struct merging_method {
	const char *name;
	/* Adds a query, and gives a number that is equal for those that are fully merged. The
	 * arena is the query's own. */
	int (*add)(struct planner_state *state, size_t number, const struct sql_query *query,
		   struct arena *arena, uint64_t *plan, struct error *err);
	bool is_slow;
};

/* The first is Weir's. */
#define MERGING_METHOD_COUNT 4
extern const struct merging_method merging_methods[MERGING_METHOD_COUNT];

void planner_state_init(struct planner_state *state);
void planner_state_free(struct planner_state *state);
