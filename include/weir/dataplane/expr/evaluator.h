/* Runs a list of expressions over batches. One thread owns an evaluator.
 *
 * A row that is NULL, or that an earlier arm of CASE, AND, OR or COALESCE has settled, raises no
 * error. */
#pragma once

#include "weir/dataplane/expr/expr.h"

struct evaluator;

/* Borrows the expressions, and the context's parameters, for its life. */
struct evaluator *evaluator_create(struct budget *budget, const struct expr *const *exprs,
				   size_t count, const struct expr_context *context);
void evaluator_destroy(struct evaluator *evaluator);

/* Gives a column for each expression. A bare column is the input's own vector, so `output` lives
 * until the next call, and no longer than `input`. The two may be one struct. */
WEIR_MUST_CHECK int evaluator_run(struct evaluator *evaluator, const struct batch *input,
				  struct batch *output, struct error *err);

/* Lists the rows of which the one expression is true, as vector_select() does, and counts them. */
WEIR_MUST_CHECK int evaluator_select(struct evaluator *evaluator, const struct batch *input,
				     uint16_t *selection, struct error *err);

/* Evaluates an expression that reads no column. A boxed result lives in `arena`. */
WEIR_MUST_CHECK int expr_evaluate(const struct expr *expr, const struct expr_context *context,
				  struct arena *arena, struct scalar *result, struct error *err);
