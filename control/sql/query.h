/* A bound query: a tree of relational operators, with no trace of SQL's syntax. Columns are known
 * by position, and a node's expressions read the columns of its inputs, side by side. */
#pragma once

#include "control/sql/exprs.h"
#include "weir/control/catalog/catalog.h"
#include "weir/dataplane/exec/plan.h"
#include "weir/dataplane/expr/build.h"

/* An EXPR_PARAMETER with this index plus n stands for the statement's subquery n. With no
 * arguments it is the subquery's one value. With some, it says whether they are IN its rows. */
#define SUBQUERY_FIRST 65536

enum query_kind {
	QUERY_TABLE,   /* table */
	QUERY_ROWS,    /* row_count, cells */
	QUERY_FILTER,  /* condition */
	QUERY_PROJECT, /* exprs */
	QUERY_JOIN,    /* of two inputs: condition (may be absent), keeps_unmatched */
	QUERY_GROUP,   /* gives exprs, which are the keys, and then aggregates */
	QUERY_UNION,   /* all the rows of its inputs */
	QUERY_REPEAT,  /* each row, exprs[0] times */
	QUERY_ORDER,   /* ordering; gives the input's first `width` columns */
	QUERY_SHARED,  /* its input, which `uses` nodes read */
	QUERY_HOP, /* each row once for each window of `hop` that holds exprs[0], and its start */
};

/* Windows that overlap, as in window.h. The slide is less than the size. */
struct hop {
	int64_t size_us;
	int64_t slide_us;
};

/* As in grouping.h, over expressions. */
struct query_aggregate {
	enum aggregate_kind kind;
	bool distinct;
	enum type type;
	size_t argument_count;
	const struct expr *const *arguments;
};

extern const struct query_aggregate query_count_rows;

struct sort_key {
	const struct expr *expr;
	bool descending;
	bool nulls_first;
};

struct ordering {
	size_t key_count;
	const struct sort_key *keys;
	uint64_t offset;
	bool has_limit;
	uint64_t limit;
};

static inline bool ordering_cuts(const struct ordering *ordering)
{
	return ordering->has_limit || ordering->offset;
}

/* Gives the ordering keys of its own, and returns them for the caller to change. */
struct sort_key *ordering_copy_keys(struct arena *arena, struct ordering *ordering);

/* `enum query_kind` lists the fields that each kind sets, after the inputs. */
struct query {
	enum query_kind kind;
	size_t width;
	const enum type *types;
	double rows;  /* a guess, which errs high */
	double nodes; /* in this tree, with a shared subtree counted for each use */
	bool streams; /* some rows come straight from a table, through no grouping or limit */
	size_t input_count;
	const struct query *const *inputs;

	const struct catalog_table *table;
	size_t row_count;
	const struct scalar *cells;
	const struct expr *condition;
	bool keeps_unmatched[2];
	size_t expr_count;
	const struct expr *const *exprs;
	size_t aggregate_count;
	const struct query_aggregate *aggregates;
	struct ordering ordering;
	size_t uses;
	struct hop hop;
};

/* These borrow the lists that they are given. */
struct query *query_table(struct arena *arena, const struct catalog_table *table);
struct query *query_rows(struct arena *arena, const enum type *types, size_t width,
			 const struct scalar *cells, size_t row_count);
/* One row with no columns. */
struct query *query_unit(struct arena *arena);
/* With no condition, gives the input itself. */
const struct query *query_filter(struct arena *arena, const struct query *input,
				 const struct expr *condition);
const struct query *query_project(struct arena *arena, const struct query *input,
				  const struct expr *const *exprs, size_t count);
/* An inner join, until the caller sets `keeps_unmatched`. */
struct query *query_join(struct arena *arena, const struct query *left, const struct query *right,
			 const struct expr *condition);
struct query *query_group(struct arena *arena, const struct query *input,
			  const struct expr *const *keys, size_t key_count,
			  const struct query_aggregate *aggregates, size_t aggregate_count);
struct query *query_distinct(struct arena *arena, const struct query *input);
const struct query *query_union(struct arena *arena, const struct query *const *inputs,
				size_t count);
struct query *query_repeat(struct arena *arena, const struct query *input,
			   const struct expr *times);
struct query *query_hop(struct arena *arena, const struct query *input, const struct expr *time,
			struct hop hop);
struct query *query_order(struct arena *arena, const struct query *input, size_t width,
			  const struct ordering *ordering);
struct query *query_shared(struct arena *arena, const struct query *input, size_t uses);

const struct expr *query_column(struct arena *arena, const struct query *query, size_t index);
/* An expression for each column, in a list with room for `extra` more. */
const struct expr **query_columns(struct arena *arena, const struct query *query, size_t extra);

/* Whether two queries are built alike. Large ones are taken to differ. */
bool query_equal(const struct query *left, const struct query *right);
bool aggregates_equal(const struct query_aggregate *left, const struct query_aggregate *right);

/* Changes two operands of = so that they are equal only if their datums or blobs are. */
WEIR_MUST_CHECK int build_comparable(const struct expr_builder *builder,
				     const struct expr *pair[2]);

/* Fails if binding or planning has taken too much memory. */
WEIR_MUST_CHECK int query_check_memory(const struct arena *arena, struct error *err);
