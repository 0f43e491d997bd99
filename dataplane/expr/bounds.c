/* Works out what an expression may give from what its columns may hold. Rows that raise an error
 * give nothing, so a range that would overflow is cut to its type's. */
#include "dataplane/expr/function.h"
#include "dataplane/expr/fuse.h"
#include "dataplane/expr/node.h"

struct analysis {
	const struct bounds *columns;
	const struct expr_context *context;
	struct arena arena;
};

static struct bounds analyse(struct analysis *analysis, const struct expr *expr);

static bool has_values(const struct bounds *bounds)
{
	return bounds->min <= bounds->max || bounds->has_boxed;
}

static bool may_hold(const struct bounds *bounds, datum value)
{
	return bounds->min <= value && value <= bounds->max;
}

static struct bounds of_scalar(enum type type, struct scalar scalar)
{
	struct bounds bounds = BOUNDS_EMPTY;

	bounds.has_null = scalar.is_null;
	bounds.has_boxed = datum_is_boxed(type, scalar.value);
	if (!bounds.has_null && !bounds.has_boxed)
		bounds.min = bounds.max = scalar.value;
	return bounds;
}

void bounds_narrow(struct bounds *bounds, __int128 min, __int128 max, unsigned __int128 step)
{
	if (min > bounds->max || max < bounds->min)
		return;
	bounds->step = min >= bounds->min && step && step <= UINT64_MAX ? (uint64_t)step : 1;
	bounds->min = (datum)MAX(min, bounds->min);
	bounds->max = (datum)MIN(max, bounds->max);
}

void bounds_of_first(struct call *call, const struct bounds *in, struct bounds *out)
{
	bool has_null = out->has_null;

	(void)call;
	*out = in[0];
	out->has_null = has_null;
}

/* A constant stands for itself, even if it is boxed. */
static bool pick_corner(const struct expr *argument, const struct bounds *bounds, bool upper,
			datum *value)
{
	if (argument->kind == EXPR_CONSTANT) {
		*value = argument->value;
		return true;
	}
	*value = upper ? bounds->max : bounds->min;
	return !bounds->has_boxed && value_is_valid(argument->type, *value);
}

void bounds_at_corners(struct call *call, const struct bounds *in, struct bounds *out)
{
	const struct expr *expr = call->expr;
	struct bounds found = BOUNDS_EMPTY;

	for (unsigned corner = 0; corner < 1U << expr->argument_count; corner++) {
		datum arguments[SIGNATURE_MAX];
		datum result;

		for (size_t i = 0; i < expr->argument_count; i++)
			if (!pick_corner(expr->arguments[i], &in[i], corner >> i & 1,
					 &arguments[i]))
				return;
		if (function_at(expr->index)->row(call, arguments, &result) != 0 ||
		    datum_is_boxed(expr->type, result))
			return;
		found.min = MIN(found.min, result);
		found.max = MAX(found.max, result);
	}
	bounds_narrow(out, found.min, found.max, 1);
	out->has_boxed = false;
}

static struct bounds of_call(struct analysis *analysis, const struct expr *expr)
{
	const struct function *function = function_at(expr->index);
	struct bounds *in = ARENA_NEW(&analysis->arena, struct bounds, expr->argument_count);
	struct bounds out = bounds_of_type(expr->type);

	out.has_null = function->gives_nulls;
	for (size_t i = 0; i < expr->argument_count; i++) {
		in[i] = analyse(analysis, expr->arguments[i]);
		if (function->takes_nulls)
			continue;
		if (!has_values(&in[i]))
			return of_scalar(expr->type, (struct scalar){.is_null = true});
		out.has_null |= in[i].has_null;
	}
	if (function->bounds) {
		struct error unused;
		struct call call = {expr, function->variant, analysis->context, &analysis->arena,
				    .err = &unused};

		function->bounds(&call, in, &out);
	}
	return out;
}

static struct bounds of_truth(bool may_be_false, bool may_be_true, bool may_be_null)
{
	return (struct bounds){!may_be_false, may_be_true, 1, may_be_null};
}

static struct bounds of_connective(struct analysis *analysis, const struct expr *expr)
{
	datum decisive = expr->kind == EXPR_OR;
	bool any_decides = false;
	bool all_pass = true;
	bool any_null = false;

	for (size_t i = 0; i < expr->argument_count; i++) {
		struct bounds argument = analyse(analysis, expr->arguments[i]);

		any_decides |= may_hold(&argument, decisive);
		all_pass &= may_hold(&argument, !decisive);
		any_null |= argument.has_null;
	}
	return decisive ? of_truth(all_pass, any_decides, any_null)
			: of_truth(any_decides, all_pass, any_null);
}

static struct bounds of_case(struct analysis *analysis, const struct expr *expr)
{
	struct bounds out = BOUNDS_EMPTY;

	for (size_t i = 0; i < expr->argument_count; i += 2) {
		bool is_arm = case_is_condition(i, expr->argument_count);
		struct bounds condition = is_arm ? analyse(analysis, expr->arguments[i])
						 : of_truth(false, true, false);

		if (may_hold(&condition, 1)) {
			struct bounds result = analyse(analysis, expr->arguments[i + is_arm]);

			bounds_add_bounds(&out, &result);
		}
		if (!may_hold(&condition, 0) && !condition.has_null)
			break;
	}
	return out;
}

static struct bounds of_coalesce(struct analysis *analysis, const struct expr *expr)
{
	struct bounds out = of_scalar(expr->type, (struct scalar){.is_null = true});

	for (size_t i = 0; i < expr->argument_count && out.has_null; i++) {
		struct bounds argument = analyse(analysis, expr->arguments[i]);

		out.has_null = false;
		bounds_add_bounds(&out, &argument);
	}
	return out;
}

static struct bounds of_membership(struct analysis *analysis, const struct expr *expr)
{
	struct bounds operand = analyse(analysis, expr->arguments[0]);
	bool may_match = !type_is_canonical(expr->arguments[0]->type);
	bool any_null = operand.has_null;

	for (size_t i = 1; i < expr->argument_count; i++) {
		const struct expr *item = expr->arguments[i];

		any_null |= item->is_null;
		may_match |= datum_is_boxed(item->type, item->value)
				     ? operand.has_boxed
				     : !item->is_null && may_hold(&operand, item->value);
	}
	return of_truth(true, may_match, any_null);
}

static struct bounds analyse(struct analysis *analysis, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_COLUMN:
		return analysis->columns[expr->index];
	case EXPR_CONSTANT:
		return of_scalar(expr->type, (struct scalar){expr->value, expr->is_null});
	case EXPR_PARAMETER:
		if (!analysis->context->parameters)
			return bounds_of_type(expr->type);
		return of_scalar(expr->type, analysis->context->parameters[expr->index]);
	case EXPR_CALL:
		return of_call(analysis, expr);
	case EXPR_CASE:
		return of_case(analysis, expr);
	case EXPR_COALESCE:
		return of_coalesce(analysis, expr);
	case EXPR_IN:
		return of_membership(analysis, expr);
	default:
		return of_connective(analysis, expr);
	}
}

struct bounds expr_bounds(const struct expr *expr, const struct bounds *columns,
			  const struct expr_context *context)
{
	struct analysis analysis = {columns, context};
	struct bounds bounds = analyse(&analysis, fuse_calls(&analysis.arena, expr));

	arena_free(&analysis.arena);
	return bounds;
}
