/* What an aggregation computes, in a form that does not depend on how its sides, branches, keys and
 * aggregates were ordered.
 *
 * Its expressions read one imagined row that has the columns of every branch's table, the branches
 * being sorted by feed. A side's column is a CASE over its branches, chosen by further columns of
 * which nothing is known; so two are the same only if they are in every branch. */
#pragma once

#include "control/sharing/graph.h"

struct aggregate_signature {
	enum aggregate_kind kind;
	bool distinct;
	bool may_fail;
	size_t argument_count;
	struct meaning *arguments;
};

struct signature {
	size_t side_count;
	size_t branch_counts[2];
	uint64_t *feeds; /* of one side, then the other */
	struct meaning times[2];
	struct meaning condition;
	size_t key_count;
	struct meaning *keys;
	size_t aggregate_count;
	struct aggregate_signature *aggregates;

	uint64_t feeds_hash;
	uint64_t keys_hash; /* and of the feeds and condition */
	uint64_t aggregates_hash;
};

/* A signature that lasts is kept with the plan's others, and borrows from the state. Any other is
 * in the plan's scratch. */
WEIR_MUST_CHECK int signature_make(struct global_plan *plan, const struct state *state, bool lasts,
				   const struct signature **signature, struct error *err);

/* Whether `held` has the same rows and keys as `wanted`, all of its aggregates, and no others that
 * may fail. If so, column n of wanted's groups is held's columns[n]. Windows are left aside. */
bool signature_covers(struct judge *judge, const struct signature *held,
		      const struct signature *wanted, uint32_t *columns);
/* The same, and each distinct tuple has its members in the same order: so that the sets, and not
 * only the groups, of `held` can stand for those of `wanted`. */
bool signature_covers_sets(struct judge *judge, const struct signature *held,
			   const struct signature *wanted, uint32_t *columns);
