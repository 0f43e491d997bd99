/* A view's query, taken apart: what is kept as rows arrive (the aggregation), and what is worked
 * out from that when the view is read (the finish). Subqueries and computed columns are inlined,
 * and filters are moved as near to the tables as they can go. */
#pragma once

#include "control/sql/command.h"
#include "control/sql/query.h"

/* The rows that one table gives. Its expressions read the table's columns by position, and columns
 * that were added to the table later do not disturb them. */
struct branch {
	uint64_t table;
	size_t table_width;
	const enum type *table_types;
	const struct expr *filter;	   /* NULL keeps every row */
	const struct expr *const *columns; /* the side's, of which the first is the event time */
};

/* The UNION ALL of its branches. A table may be in several. */
struct side {
	size_t width;
	size_t branch_count;
	const struct branch *branches;
};

/* Each row goes to every window that holds its time. Two sides are joined within each window.
 *
 * Its result, the groups, has the window's start, then the keys, then the aggregates. */
struct aggregation {
	int64_t size_us;
	int64_t slide_us; /* the size, for a tumble */
	size_t side_count;
	struct side sides[2];
	/* The rest read the sides' columns, side by side. With one side, each key and argument is
	 * a bare column. */
	const struct expr *condition; /* of the inner join, besides equal windows; may be NULL */
	size_t key_count;
	const struct expr *const *keys;
	size_t aggregate_count;
	const struct query_aggregate *aggregates;
};

/* The longest span of which all its windows are made. */
static inline int64_t aggregation_pane_us(const struct aggregation *aggregation)
{
	int64_t pane_us = aggregation->size_us;

	for (int64_t rest_us = aggregation->slide_us; rest_us;) {
		int64_t next_us = pane_us % rest_us;

		pane_us = rest_us;
		rest_us = next_us;
	}
	return pane_us;
}

static inline size_t aggregation_width(const struct aggregation *aggregation)
{
	return 1 + aggregation->key_count + aggregation->aggregate_count;
}

struct view_form {
	struct aggregation aggregation;
	/* The finish: a filter of the groups, which may be NULL, and what each one gives. */
	const struct expr *having;
	size_t output_count;
	const struct expr *const *outputs;
	/* What is then done with those, in order: sorting, limits and further groupings. Each node
	 * has one input, which is to be the one before it. */
	size_t tail_count;
	const struct query **tail;
};

/* Fails with 0A000, and says why, if the query is not one that can be kept current. The form lives
 * in `arena`, and no longer than `query`. One query always gives the same form. */
WEIR_MUST_CHECK int form_make(const struct sql_query *query, struct arena *arena,
			      struct view_form *form, struct error *err);

/* Whether a row of the view may depend on several windows, as under a LIMIT or a total of them. */
bool form_mixes_windows(const struct view_form *form, struct arena *arena);

/* The view's rows, as a query over `groups`, whose column `columns[n]` holds column n of the form's
 * own groups. */
const struct query *form_finish(const struct view_form *form, struct arena *arena,
				const struct query *groups, const uint32_t *columns);
