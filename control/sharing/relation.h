/* Flattens the part of a view's query that lies under its grouping. However the query nests its
 * subqueries, filters and computed columns, what is left is a few lists of expressions. */
#pragma once

#include "control/sql/query.h"

/* One table's part in a source. Its expressions read the table. */
struct strand {
	const struct catalog_table *table;
	struct expr_list conditions;
	const struct expr **columns; /* the source's */
	size_t hops;		     /* how many times hop() has repeated its rows */
};

/* A table, or a UNION ALL of several. */
struct row_union {
	size_t width;
	size_t strand_count;
	struct strand *strands;
};

/* One source, or the inner join of two. Its expressions read their columns, side by side. */
struct relation {
	size_t source_count;
	struct row_union sources[2];
	struct expr_list conditions;
	const struct expr *const *columns;
};

struct inliner {
	struct arena *arena;
	struct error *err;
	size_t weight; /* of all the expressions that it has made */
};

/* Words the error for a query that cannot be a view, and yields its code. */
#define refuse_view(inliner, reason)                                                               \
	error_set((inliner)->err, -ENOTSUP, "a materialized view %s", reason)

WEIR_MUST_CHECK int relation_flatten(struct inliner *inliner, const struct query *query,
				     struct relation *relation);

/* Replaces each column n with columns[n]. */
const struct expr *expr_substitute(struct arena *arena, const struct expr *expr,
				   const struct expr *const *columns);
/* The same, but fails if that makes too much: a few subqueries can each double an expression. */
WEIR_MUST_CHECK int inline_expr(struct inliner *inliner, const struct expr *expr,
				const struct expr *const *columns, const struct expr **result);
WEIR_MUST_CHECK int inline_exprs(struct inliner *inliner, const struct expr *const *exprs,
				 size_t count, const struct expr *const *columns,
				 const struct expr ***results);
/* Adds the parts of a condition's ANDs to the list. The condition may be NULL. */
WEIR_MUST_CHECK int inline_conditions(struct inliner *inliner, const struct expr *condition,
				      const struct expr *const *columns, struct expr_list *list);
/* The AND of the list, or NULL if it is empty. */
WEIR_MUST_CHECK int join_conditions(struct inliner *inliner, struct expr_list list,
				    const struct expr **condition);

/* What the relation's expressions read, in terms of one strand of one of its sources. */
const struct expr *const *strand_columns(struct arena *arena, const struct relation *relation,
					 size_t source, const struct strand *strand);
/* Whether one of the relation's expressions reads a column of that source. */
bool relation_reads_source(const struct relation *relation, const struct expr *expr, size_t source);
/* Moves a condition that reads only that source into each of its strands. */
WEIR_MUST_CHECK int relation_push(struct inliner *inliner, struct relation *relation, size_t source,
				  const struct expr *condition);

/* Whether an inlined expression is tumble() or hop(), and if so of what. Until it is taken for the
 * view's window, hop() is an EXPR_PARAMETER. */
bool expr_is_window(const struct expr *expr, const struct expr **time, struct hop *window);
