/* What the parts of split_input() share. */
#pragma once

#include "control/plan/planner.h"
#include "control/shard/access.h"
#include "control/shard/portable.h"
#include "control/sql/query.h"

struct splitter {
	struct shard_access *access;
	struct arena *arena;
	struct expr_builder build;
	const struct catalog_table *table;
	const struct expr *condition; /* that the servers get */
	bool takes_whole_filter;
	struct plan_steps rest; /* the steps that stay */
	struct definitions sources;
};

static inline bool is_portable(const struct splitter *splitter, const struct expr *expr)
{
	return expr_is_portable(expr, splitter->access->context.zone);
}

/* split.c */

WEIR_MUST_CHECK int splitter_prepend_step(const struct splitter *splitter, struct plan_step step,
					  struct plan_steps *steps);
/* Gives what the input's columns are, unless its steps do more than project the remote rows. */
bool splitter_find_outputs(const struct splitter *splitter, struct expr_list *outputs);
struct column splitter_name_column(const struct splitter *splitter, const struct expr *expr);
/* `stage` has all but its input. */
const struct plan *splitter_make_remote(const struct splitter *splitter, struct expr_list projected,
					struct plan_stage stage);
double splitter_estimate_rows(const struct splitter *splitter);
double splitter_estimate(const struct splitter *splitter, const struct plan *remote);

/* regroup.c: as split_input(), but leaves `remote` alone if the grouping stays. */
WEIR_MUST_CHECK int split_grouping(const struct splitter *splitter, struct plan_stage *stage,
				   struct plan_input *input, const struct plan **remote);
