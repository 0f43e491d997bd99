/* How an aggregation is kept by pane. A pane is the longest span of time that tiles every
 * window, so overlapping windows share their panes.
 *
 * A side's rows are kept as its *sets*, which start with a time. With one side, that is a pane, and
 * the keys follow, then the arguments of each lane of distinct aggregates and a partial result for
 * each plain one. A row has one lane or the partial results, and NULL elsewhere, which aggregates
 * skip. Sets can be put together in any order, and reduced at any time. The sides of a join are
 * kept as their rows. */
#pragma once

#include "control/sharing/form.h"

struct panes {
	const struct expr_builder *build;
	const struct aggregation *aggregation;
	int64_t pane_us;
	struct query *shapes[2]; /* each side's sets, with no rows */
	struct query *groups;	 /* the aggregation's result, likewise */
	uint32_t *places;	 /* each aggregate's first column in the sets */
};

/* Everything that is made from the panes lives in the builder's arena. */
struct panes panes_lay_out(const struct expr_builder *build, const struct aggregation *aggregation);

/* The first aggregate that is kept in the same columns as aggregate `index`. */
size_t lane_leader(const struct aggregation *aggregation, size_t index);
/* How many those are. */
size_t aggregate_columns(const struct query_aggregate *aggregate);

/* The rows of a side. At least one of the two is set. */
struct side_input {
	const struct query *rows;
	const struct query *sets;
};

/* A branch's part of its side's rows. */
const struct query *branch_rows(struct arena *arena, const struct side *side,
				const struct branch *branch, const struct catalog_table *table);
/* Either may be absent. */
const struct query *rows_of_both(struct arena *arena, const struct query *left,
				 const struct query *right);
/* Adds the sets that a table has, if it has any. */
void side_input_add(struct arena *arena, struct side_input *input,
		    const struct catalog_table *sets);
/* The rows whose first column is in the range. */
WEIR_MUST_CHECK int rows_within(const struct expr_builder *build, const struct query *rows,
				struct time_range range, const struct query **result);

/* The sets of a finer aggregation as this one's, with `columns` as a state's `finer_columns`. */
const struct query *panes_borrow(const struct panes *panes, const struct panes *finer,
				 const uint32_t *columns, const struct query *sets);

/* The end of the last window that starts before `start`. */
static inline datum windows_end(const struct aggregation *aggregation, datum start)
{
	if (start == TIME_START || start == TIME_END)
		return start;
	return start - aggregation->slide_us + aggregation->size_us;
}
