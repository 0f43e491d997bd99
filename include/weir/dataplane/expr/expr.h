/* Expressions: immutable, typed trees of plain data in an arena. Any thread may read one.
 * build.h makes them from SQL's names and rules, and evaluator.h runs them. */
#pragma once

#include "weir/storage/base/job.h"
#include "weir/storage/types/batch.h"
#include "weir/storage/types/value.h"

/* A subtree that is shared counts once for each use. */
#define EXPR_NODES_MAX 1000000
#define EXPR_DEPTH_MAX 1000

enum expr_kind {
	EXPR_COLUMN,	/* column `index` of the batch */
	EXPR_CONSTANT,	/* `value`, or NULL */
	EXPR_PARAMETER, /* parameter `index` of the context */
	EXPR_CALL,	/* entry `index` of the function table; operators and casts are calls too */
	EXPR_CASE,	/* condition, result, condition, result, ..., the ELSE result */
	EXPR_AND,	/* two or more arguments */
	EXPR_OR,
	EXPR_COALESCE,
	EXPR_IN, /* the operand, then constants of its type */
	EXPR_KIND_COUNT,
};

struct expr {
	enum expr_kind kind;
	enum type type;
	uint32_t index;
	bool is_null;
	/* A quoted literal, NULL or parameter that takes its type from its use. Until then it is
	 * text. */
	bool untyped;
	datum value;
	uint32_t nodes; /* in this tree */
	uint32_t depth;
	size_t argument_count;
	const struct expr *const *arguments;
};

/* One value of a type that is known from elsewhere. */
struct scalar {
	datum value; /* 0 if NULL */
	bool is_null;
};

/* What an expression may read besides its row. */
struct expr_context {
	const struct zone *zone;
	datum now; /* a timestamptz */
	const struct scalar *parameters;
	struct job *job; /* if set, its failure stops a function between two rows */
};

const struct expr *expr_column(struct arena *arena, enum type type, uint32_t index);
const struct expr *expr_parameter(struct arena *arena, enum type type, uint32_t index);
/* Copies a boxed value. */
const struct expr *expr_constant(struct arena *arena, enum type type, datum value);
const struct expr *expr_null(struct arena *arena, enum type type);
/* The same node over other arguments, of the same number and types. Copies the list. */
const struct expr *expr_with_arguments(struct arena *arena, const struct expr *expr,
				       const struct expr *const *arguments);

/* Returns a replacement of the same type for the whole of `expr`, or NULL to look inside it. */
typedef const struct expr *expr_rewriter(void *context, const struct expr *expr);

/* Offers each subtree to `rewriter`, outermost first. Subtrees that do not change are shared. */
const struct expr *expr_rewrite(struct arena *arena, const struct expr *expr,
				expr_rewriter *rewriter, void *context);

/* Sets used[index] for each column that the expression reads. */
void expr_mark_columns(const struct expr *expr, bool *used);
bool expr_equal(const struct expr *left, const struct expr *right);
/* A call's function or operator, as SQL spells it: "date_trunc", "<=". A cast's is "cast". */
const char *expr_call_name(const struct expr *call);
/* Appends the expression as SQL. With no names, columns are #0, #1 and so on. */
void expr_format(const struct expr *expr, const char *const *column_names, struct buffer *text);

/* What the result may be, given what the columns may hold; the same on every machine. If the
 * context has no parameters, they may be anything. A condition whose `max` is under 1 is true of
 * no row, which prunes segments. */
struct bounds expr_bounds(const struct expr *expr, const struct bounds *columns,
			  const struct expr_context *context);

/* The types of the columns and parameters that an expression may read. */
struct expr_inputs {
	size_t column_count;
	const enum type *column_types;
	size_t parameter_count;
	const enum type *parameter_types;
};

/* Appends the expression as bytes for another process. */
void expr_encode(const struct expr *expr, struct buffer *bytes);
/* Reads and checks untrusted bytes. What it returns is safe to evaluate over `inputs`. */
WEIR_MUST_CHECK int expr_decode(struct span bytes, const struct expr_inputs *inputs,
				struct arena *arena, const struct expr **expr, struct error *err);
