/* Terms: expressions in normal form. Two expressions with equal terms give the same value, or both
 * NULL, or both an error, on every row.
 *
 * A condition is a constant, a test of one subject against a set of values, or an AND or OR of
 * those, with NOT pushed down into the sets. Tests of one subject are merged, and the parts of an
 * AND or OR are sorted; but nothing moves past a part that may fail, which it may be guarding. */
#pragma once

#include "control/sharing/value_set.h"
#include "weir/dataplane/expr/expr.h"

enum term_kind {
	TERM_COLUMN,	 /* index */
	TERM_CONSTANT,	 /* value, is_null */
	TERM_ARITHMETIC, /* of two integers: `index` is one of + - * / % &; limit */
	TERM_LESS,
	TERM_EQUAL,
	TERM_CALL, /* any other function: index, name, types, takes_nulls, gives_nulls */
	TERM_CASE, /* arguments as in expr.h */
	TERM_COALESCE,
	TERM_AND,
	TERM_OR,
	TERM_TEST, /* whether its one argument, the subject, is in `set`; on_null */
};

/* In the order in which AND takes the least and OR the greatest. */
enum truth_value {
	TRUTH_FALSE,
	TRUTH_NULL,
	TRUTH_TRUE,
};

struct term {
	enum term_kind kind;
	enum type domain;
	uint64_t hash;
	bool may_fail; /* it, or any part of it */
	bool is_null;
	bool takes_nulls;
	bool gives_nulls;
	uint32_t index;
	enum type limit; /* the type that the result may overflow; TYPE_COUNT if it cannot */
	enum truth_value on_null;
	datum value;
	datum min; /* with `max`, in a counted domain */
	datum max;
	const char *name;
	const enum type *types; /* of the arguments, which some functions show */
	struct value_set set;
	size_t count;
	const struct term *const *arguments;
};

/* The type that stands for all those whose datums mean the same. */
enum type type_domain(enum type type);

/* Terms live in `arena`, and borrow their expressions' constants. */
const struct term *term_of_value(struct arena *arena, const struct expr *expr);
/* True where the filter is, and otherwise false. NULL is the filter that keeps every row. */
const struct term *term_of_filter(struct arena *arena, const struct expr *filter);

/* The rest are in logic.c. */

/* Copies a term whose arguments are in normal form, and works out its hash. */
const struct term *term_make(struct arena *arena, struct term term);
const struct term *term_truth(struct arena *arena, enum truth_value truth);
const struct term *term_test(struct arena *arena, const struct term *subject, struct value_set set,
			     enum truth_value on_null);
/* TERM_AND or TERM_OR. */
const struct term *term_connect(struct arena *arena, enum term_kind kind,
				const struct term *const *parts, size_t count);
/* The condition, with `on_null` where it would be NULL. */
const struct term *term_settle(struct arena *arena, const struct term *condition,
			       enum truth_value on_null);

/* A copy that depends on nothing outside `arena`. */
const struct term *term_keep(struct arena *arena, const struct term *term);

static inline bool term_has_value(const struct term *term)
{
	return term->kind == TERM_CONSTANT && !term->is_null;
}

static inline bool term_is_call_of(const struct term *term, const char *name)
{
	return term->kind == TERM_CALL && strcmp(term->name, name) == 0;
}

bool term_equal(const struct term *left, const struct term *right);
/* The parts of an AND; none for TRUE; or else the condition itself, which is why it is a pointer.
 */
size_t term_conjuncts(const struct term *const *condition, const struct term *const **conjuncts);
/* Whether a filter is an AND of tests of bare columns. For two such filters, term_equal() and
 * term_implies() leave nothing for a solver to find. */
bool term_is_plain(const struct term *filter);
/* True only if every row that passes `narrow` passes `wide`. Neither may fail. */
bool term_implies(const struct term *narrow, const struct term *wide);
