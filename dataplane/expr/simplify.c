/* Rewrites that change no result: folding constants, and skipping needless work. */
#include "dataplane/expr/simplify.h"

#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"
#include "weir/dataplane/expr/evaluator.h"

static bool has_only_constants(const struct expr *node)
{
	for (size_t i = 0; i < node->argument_count; i++)
		if (node->arguments[i]->kind != EXPR_CONSTANT)
			return false;
	return true;
}

static const struct expr *fold(const struct expr_builder *builder, const struct expr *node)
{
	bool is_strict = node->kind == EXPR_CALL && !function_at(node->index)->takes_nulls;
	struct scalar result;
	struct error unused;

	for (size_t i = 0; i < node->argument_count; i++)
		if (is_strict && node->arguments[i]->is_null)
			return expr_null(builder->arena, node->type);
	if (!has_only_constants(node) ||
	    expr_evaluate(node, &builder->context, builder->arena, &result, &unused) < 0)
		return node;
	return result.is_null ? expr_null(builder->arena, node->type)
			      : expr_constant(builder->arena, node->type, result.value);
}

/* These fill `kept` with the arguments that can matter, and return how many there are. */

static size_t prune_connective(const struct expr *node, const struct expr **kept)
{
	size_t count = 0;

	for (size_t i = 0; i < node->argument_count; i++) {
		kept[count] = node->arguments[i];
		if (!is_value(kept[count])) {
			count++;
		} else if (kept[count]->value == (node->kind == EXPR_OR)) {
			kept[0] = kept[count];
			return 1;
		}
	}
	return MAX(count, 1);
}

static size_t prune_case(const struct expr *node, const struct expr **kept)
{
	size_t count = 0;
	size_t at = 0;

	for (; case_is_condition(at, node->argument_count); at += 2) {
		if (node->arguments[at]->kind != EXPR_CONSTANT) {
			kept[count++] = node->arguments[at];
			kept[count++] = node->arguments[at + 1];
		} else if (node->arguments[at]->value) {
			at++;
			break;
		}
	}
	kept[count] = node->arguments[at];
	return count + 1;
}

static size_t prune_coalesce(const struct expr *node, const struct expr **kept)
{
	size_t count = 0;

	for (size_t i = 0; i < node->argument_count && !(count && is_value(kept[count - 1])); i++) {
		kept[count] = node->arguments[i];
		count += !kept[count]->is_null;
	}
	return MAX(count, 1);
}

const struct expr *simplify(const struct expr_builder *builder, const struct expr *node)
{
	if (builder->keeps_form && node->argument_count > 1 && !has_only_constants(node))
		return node;
	if (node->kind == EXPR_CALL || node->kind == EXPR_IN)
		return fold(builder, node);

	const struct expr **kept =
		ARENA_NEW(builder->arena, const struct expr *, node->argument_count);
	size_t count = node->kind == EXPR_CASE	     ? prune_case(node, kept)
		       : node->kind == EXPR_COALESCE ? prune_coalesce(node, kept)
						     : prune_connective(node, kept);

	if (count == 1)
		return kept[0];
	if (count < node->argument_count)
		node = node_make(builder->arena, node->kind, node->type, 0, kept, count);
	return fold(builder, node);
}

const struct expr *simplify_tree(const struct expr_builder *builder, const struct expr *expr)
{
	const struct expr **arguments = NULL;

	for (size_t i = 0; i < expr->argument_count; i++) {
		const struct expr *argument = simplify_tree(builder, expr->arguments[i]);

		if (argument != expr->arguments[i] && !arguments)
			arguments = arena_copy(builder->arena, expr->arguments,
					       expr->argument_count * sizeof(*arguments));
		if (arguments)
			arguments[i] = argument;
	}
	if (arguments)
		expr = expr_with_arguments(builder->arena, expr, arguments);
	return expr->argument_count && expr->kind != EXPR_PARAMETER ? simplify(builder, expr)
								    : expr;
}

/* Whether a numeric has the same scale in every row. */
static bool has_steady_scale(const struct expr *expr)
{
	static const char *const whole[] = {"floor", "ceil", "ceiling", "sign", "div"};
	static const char *const inherited[] = {"+", "-", "*", "abs"};

	if (expr->kind != EXPR_CALL)
		return expr->kind == EXPR_CONSTANT;
	for (size_t i = 0; i < COUNT_OF(whole); i++)
		if (is_call_of(expr, whole[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(inherited); i++)
		if (is_call_of(expr, inherited[i]))
			return has_steady_scale(expr->arguments[0]) &&
			       (expr->argument_count == 1 || has_steady_scale(expr->arguments[1]));
	if (is_call_of(expr, "round") || is_call_of(expr, "trunc") || is_call_of(expr, "fit type"))
		return expr->argument_count == 1 || is_value(expr->arguments[1]);
	if (is_call_of(expr, "extract"))
		return is_value(expr->arguments[0]) &&
		       (*(const char *)datum_to_text(&expr->arguments[0]->value).data | 0x20) !=
			       'j';
	return is_call_of(expr, "cast") && type_is_integer(expr->arguments[0]->type);
}

const struct expr *expr_canonical(struct arena *arena, const struct expr *operand)
{
	uint32_t index;

	if (type_is_canonical(operand->type) || is_call_of(operand, "canonical form") ||
	    (operand->type == TYPE_NUMERIC && has_steady_scale(operand)))
		return operand;
	function_find("canonical form", &index);
	return node_make(arena, EXPR_CALL, operand->type, index, &operand, 1);
}
