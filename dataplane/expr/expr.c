/* Making, comparing and rewriting expression trees. */
#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"
#include "weir/dataplane/expr/build.h"

static const struct expr *leaf(struct arena *arena, struct expr expr)
{
	expr.nodes = 1;
	expr.depth = 1;
	return arena_copy(arena, &expr, sizeof(expr));
}

const struct expr *expr_column(struct arena *arena, enum type type, uint32_t index)
{
	return leaf(arena, (struct expr){EXPR_COLUMN, type, index});
}

const struct expr *expr_parameter(struct arena *arena, enum type type, uint32_t index)
{
	return leaf(arena, (struct expr){EXPR_PARAMETER, type, index});
}

const struct expr *expr_untyped_parameter(struct arena *arena, uint32_t index)
{
	return leaf(arena, (struct expr){EXPR_PARAMETER, TYPE_TEXT, index, .untyped = true});
}

const struct expr *expr_constant(struct arena *arena, enum type type, datum value)
{
	return leaf(arena,
		    (struct expr){EXPR_CONSTANT, type, .value = datum_keep(arena, type, value)});
}

const struct expr *expr_null(struct arena *arena, enum type type)
{
	return leaf(arena, (struct expr){EXPR_CONSTANT, type, .is_null = true});
}

const struct expr *expr_literal(struct arena *arena, const char *text)
{
	return leaf(arena,
		    (struct expr){EXPR_CONSTANT, TYPE_TEXT, .is_null = !text, .untyped = true,
				  .value = text ? datum_from_text(arena, text, strlen(text)) : 0});
}

const struct expr *node_make(struct arena *arena, enum expr_kind kind, enum type type,
			     uint32_t index, const struct expr *const *arguments, size_t count)
{
	struct expr node = {kind, type, index, .nodes = 1, .depth = 1, .argument_count = count};

	node.arguments = arena_copy(arena, arguments, count * sizeof(*arguments));
	for (size_t i = 0; i < count; i++) {
		node.nodes = MIN(node.nodes + arguments[i]->nodes, EXPR_NODES_MAX + 1);
		node.depth = MAX(node.depth, arguments[i]->depth + 1);
	}
	return arena_copy(arena, &node, sizeof(node));
}

int node_check_limits(const struct expr *expr, struct error *err)
{
	if (expr->depth > EXPR_DEPTH_MAX)
		return error_sql(err, "54001", "an expression is nested more than %d deep",
				 EXPR_DEPTH_MAX);
	if (expr->nodes > EXPR_NODES_MAX)
		return error_sql(err, "54001", "an expression has more than %d parts",
				 EXPR_NODES_MAX);
	return 0;
}

const struct expr *expr_with_arguments(struct arena *arena, const struct expr *expr,
				       const struct expr *const *arguments)
{
	if (!expr->argument_count)
		return expr;
	return node_make(arena, expr->kind, expr->type, expr->index, arguments,
			 expr->argument_count);
}

const struct expr *expr_rewrite(struct arena *arena, const struct expr *expr,
				expr_rewriter *rewriter, void *context)
{
	const struct expr *replacement = rewriter(context, expr);
	const struct expr **changed = NULL;

	if (replacement)
		return replacement;
	for (size_t i = 0; i < expr->argument_count; i++) {
		const struct expr *argument =
			expr_rewrite(arena, expr->arguments[i], rewriter, context);

		if (argument != expr->arguments[i] && !changed)
			changed = arena_copy(arena, expr->arguments,
					     expr->argument_count * sizeof(*changed));
		if (changed)
			changed[i] = argument;
	}
	return changed ? expr_with_arguments(arena, expr, changed) : expr;
}

void expr_mark_columns(const struct expr *expr, bool *used)
{
	if (expr->kind == EXPR_COLUMN)
		used[expr->index] = true;
	for (size_t i = 0; i < expr->argument_count; i++)
		expr_mark_columns(expr->arguments[i], used);
}

bool expr_equal(const struct expr *left, const struct expr *right)
{
	if (left == right)
		return true;
	if (left->kind != right->kind || left->type != right->type || left->index != right->index ||
	    left->is_null != right->is_null || left->nodes != right->nodes ||
	    left->argument_count != right->argument_count ||
	    !value_identical(left->type, left->value, right->value))
		return false;
	for (size_t i = 0; i < left->argument_count; i++)
		if (!expr_equal(left->arguments[i], right->arguments[i]))
			return false;
	return true;
}

const char *expr_call_name(const struct expr *call)
{
	return function_at(call->index)->name;
}
