/* Makes expressions by PostgreSQL's rules for overloads, casts and untyped literals.
 *
 * Each function adds the casts that its arguments need, copies the lists that it is given, and
 * folds constants, now() included: so build a statement anew each time it runs. A constant part
 * that fails, such as 1/0, stays unfolded and fails when a row reaches it. Errors carry
 * PostgreSQL's SQLSTATE and no position. What PostgreSQL has and Weir lacks is 0A000; a tree past
 * EXPR_NODES_MAX or EXPR_DEPTH_MAX is 54001. The context's job, if there is one, cancels them.
 * `result` may point at an argument. */
#pragma once

#include "weir/dataplane/expr/expr.h"

struct expr_builder {
	struct arena *arena;
	struct expr_context context; /* its parameters are not read */
	struct error *err;
	/* If set, an untyped parameter's type is stored here, at its index, once a use gives it
	 * one. */
	enum type *parameter_types;
	/* If set, constants remove nothing that stands beside them, such as the x of x OR true, and
	 * build_simplified() must follow. */
	bool keeps_form;
};

enum cast_mode {
	CAST_IMPLICIT,
	CAST_ASSIGNMENT, /* INSERT */
	CAST_EXPLICIT,
};

/* A quoted literal, or with NULL for `text`, an untyped NULL. */
const struct expr *expr_literal(struct arena *arena, const char *text);
const struct expr *expr_untyped_parameter(struct arena *arena, uint32_t index);

/* A number as SQL spells it: integer or bigint if it is whole and fits, and otherwise numeric. */
WEIR_MUST_CHECK int build_number(const struct expr_builder *builder, const char *text,
				 const struct expr **result);

/* A function, under the name that PostgreSQL's grammar gives it: extract('epoch', ts),
 * timezone(zone, ts), btrim, position, substring, like_escape, now. Also "greatest", "least",
 * "nullif", "current_date" and "localtimestamp". */
WEIR_MUST_CHECK int build_function(const struct expr_builder *builder, const char *name,
				   const struct expr *const *arguments, size_t count,
				   const struct expr **result);

/* An operator: "+", "<>", "<<=", "||", "~~" (LIKE), "!~~*" (NOT ILIKE). A prefix operator has no
 * `left`. These count as operators too: "is distinct from" and "is not distinct from"; and with no
 * `left`, "not", "is null", "is not null", "is true", "is not true", "is false", "is not false". */
WEIR_MUST_CHECK int build_operator(const struct expr_builder *builder, const char *name,
				   const struct expr *left, const struct expr *right,
				   const struct expr **result);

/* `modifier` is from type_make_modifier(), or TYPE_NO_MODIFIER. */
WEIR_MUST_CHECK int build_cast(const struct expr_builder *builder, const struct expr *operand,
			       enum type type, int32_t modifier, enum cast_mode mode,
			       const struct expr **result);
bool cast_exists(enum type from, enum type to, enum cast_mode mode);

/* Requires a boolean. `clause` names the place for the error: "WHERE". */
WEIR_MUST_CHECK int build_condition(const struct expr_builder *builder, const char *clause,
				    const struct expr *operand, const struct expr **result);

/* Casts `exprs`, in place, to the one type that UNION, VALUES or CASE would give them. */
WEIR_MUST_CHECK int build_common_type(const struct expr_builder *builder, const char *clause,
				      const struct expr **exprs, size_t count);

/* EXPR_CASE, EXPR_AND, EXPR_OR, EXPR_COALESCE or EXPR_IN, with arguments as expr.h lists them,
 * except that AND and OR take any number, CASE may lack its ELSE, and IN's items may be any
 * expressions. Fold a chain of ANDs or ORs into one call, since depth is limited. */
WEIR_MUST_CHECK int build_form(const struct expr_builder *builder, enum expr_kind kind,
			       const struct expr *const *arguments, size_t count,
			       const struct expr **result);

/* What the expression would have been, had it been built without `keeps_form`. */
WEIR_MUST_CHECK int build_simplified(const struct expr_builder *builder, const struct expr *expr,
				     const struct expr **result);

/* An equal value whose datum or blob is the same for all values that are equal in SQL (-0 and 0,
 * 1.0 and 1.00, 1 day and 24 hours). Where that holds already, it is the operand itself. */
const struct expr *expr_canonical(struct arena *arena, const struct expr *operand);
