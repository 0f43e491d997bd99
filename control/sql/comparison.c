/* Binds operators, and the forms that expand into them: row comparisons, BETWEEN, IN lists, and
 * ANY or ALL over an array. */
#include <glib.h>

#include "control/sql/binder.h"

#define KIND(name) PG_QUERY__A__EXPR__KIND__AEXPR_##name

int bind_row(struct binder *binder, const struct scope *scope, PgQuery__Node *node,
	     const struct expr ***members, size_t *count)
{
	bool is_row = NODE_IS(node, ROW_EXPR);

	*count = is_row ? node->row_expr->n_args : 1;
	if (!*count)
		return bind_refuse(binder, node_location(node), "an empty row");
	return bind_exprs(binder, scope, is_row ? node->row_expr->args : &node, *count, members);
}

static int build_pair(struct binder *binder, enum expr_kind kind, const struct expr *first,
		      const struct expr *second, const struct expr **result)
{
	return build_form(&binder->build, kind, (const struct expr *[]){first, second}, 2, result);
}

/* The first pair of members that is not equal decides. */
static int order_rows(struct binder *binder, const char *name, struct expr_list left,
		      struct expr_list right, const struct expr **result)
{
	const char *strict = *name == '<' ? "<" : ">";
	size_t at = left.count - 1;

	TRY(build_operator(&binder->build, name, left.items[at], right.items[at], result));
	while (at-- > 0) {
		const struct expr *equal, *decided;

		TRY(build_operator(&binder->build, "=", left.items[at], right.items[at], &equal));
		TRY(build_operator(&binder->build, strict, left.items[at], right.items[at],
				   &decided));
		TRY(build_pair(binder, EXPR_AND, equal, *result, result));
		TRY(build_pair(binder, EXPR_OR, decided, *result, result));
	}
	return 0;
}

static int compare_rows(struct binder *binder, const char *name, struct expr_list left,
			struct expr_list right, const struct expr **result)
{
	static const char *const orders[] = {"<", "<=", ">", ">=", NULL};
	bool needs_all = strcmp(name, "=") == 0 || strcmp(name, "is not distinct from") == 0;
	bool needs_any = strcmp(name, "<>") == 0 || strcmp(name, "is distinct from") == 0;

	if (left.count != right.count)
		return bind_fail(binder, NO_LOCATION, "42601",
				 "unequal number of entries in row expressions");
	if (left.count == 1)
		return build_operator(&binder->build, name, left.items[0], right.items[0], result);
	if (g_strv_contains(orders, name))
		return order_rows(binder, name, left, right, result);
	if (!needs_all && !needs_any)
		return bind_refuse(binder, NO_LOCATION, "operator %s on rows", name);
	const struct expr **tests = EXPRS_NEW(binder->arena, left.count);

	for (size_t i = 0; i < left.count; i++)
		TRY(build_operator(&binder->build, name, left.items[i], right.items[i], &tests[i]));
	return build_form(&binder->build, needs_all ? EXPR_AND : EXPR_OR, tests, left.count,
			  result);
}

/* Binds what the left side of `node` is compared with. */
static int bind_other(struct binder *binder, const struct scope *scope, const PgQuery__AExpr *node,
		      PgQuery__Node *other, struct expr_list *right)
{
	if (NODE_IS(node->lexpr, ROW_EXPR) != NODE_IS(other, ROW_EXPR))
		return bind_refuse(binder, node->location, "comparing a row with anything else");
	return bind_row(binder, scope, other, &right->items, &right->count);
}

static int compare_with(struct binder *binder, const struct scope *scope,
			const PgQuery__AExpr *node, const char *name, struct expr_list left,
			PgQuery__Node *other, const struct expr **result)
{
	struct expr_list right;

	TRY(bind_other(binder, scope, node, other, &right));
	TRY_AT(binder,
	       operand_location(binder, (PgQuery__Node *[]){other, node->lexpr}, 2, node->location),
	       compare_rows(binder, name, left, right, result));
	return 0;
}

static int build_range(struct binder *binder, struct expr_list left, struct expr_list low,
		       struct expr_list high, const struct expr **result)
{
	const struct expr *above, *below;

	TRY(compare_rows(binder, ">=", left, low, &above));
	TRY(compare_rows(binder, "<=", left, high, &below));
	return build_pair(binder, EXPR_AND, above, below, result);
}

static int bind_between(struct binder *binder, const struct scope *scope,
			const PgQuery__AExpr *node, struct expr_list left,
			const struct expr **result)
{
	PgQuery__Node *const *ends = node->rexpr->list->items;
	const struct expr *mirrored;
	struct expr_list low, high;

	TRY(bind_other(binder, scope, node, ends[0], &low));
	TRY(bind_other(binder, scope, node, ends[1], &high));
	TRY_AT(binder, operand_location(binder, ends, 2, node->location),
	       build_range(binder, left, low, high, result));
	if (node->kind == KIND(BETWEEN_SYM) || node->kind == KIND(NOT_BETWEEN_SYM)) {
		TRY(build_range(binder, left, high, low, &mirrored));
		TRY(build_pair(binder, EXPR_OR, *result, mirrored, result));
	}
	if (node->kind == KIND(NOT_BETWEEN) || node->kind == KIND(NOT_BETWEEN_SYM))
		return build_operator(&binder->build, "not", NULL, *result, result);
	return 0;
}

/* `list` is the operand, and then the items. */
static int build_in(struct binder *binder, struct expr_list list, bool negated,
		    const struct expr **result)
{
	TRY(build_form(&binder->build, EXPR_IN, list.items, list.count, result));
	return negated ? build_operator(&binder->build, "not", NULL, *result, result) : 0;
}

static int bind_in_list(struct binder *binder, const struct scope *scope,
			const PgQuery__AExpr *node, const char *name, struct expr_list left,
			const struct expr **result)
{
	const PgQuery__List *list = node->rexpr->list;
	const struct expr **items = EXPRS_NEW(binder->arena, list->n_items + 1);
	bool negated = strcmp(name, "<>") == 0;

	if (NODE_IS(node->lexpr, ROW_EXPR)) {
		for (size_t i = 0; i < list->n_items; i++)
			TRY(compare_with(binder, scope, node, name, left, list->items[i],
					 &items[i]));
		return build_form(&binder->build, negated ? EXPR_AND : EXPR_OR, items,
				  list->n_items, result);
	}
	items[0] = left.items[0];
	for (size_t i = 0; i < list->n_items; i++)
		TRY(bind_expr(binder, scope, list->items[i], &items[i + 1]));
	return build_in(binder, (struct expr_list){list->n_items + 1, items}, negated, result);
}

/* If the array is a parameter whose type is yet to be inferred, finds where that type goes. */
static enum type *find_open_type(struct binder *binder, const PgQuery__Node *node)
{
	size_t index;

	while (NODE_IS(node, TYPE_CAST))
		node = node->type_cast->arg;
	if (!NODE_IS(node, PARAM_REF) || bind_parameter_index(binder, node->param_ref, &index) < 0)
		return NULL;
	enum type *type = &binder->environment->parameter_types[index];

	return *type == TYPE_COUNT ? type : NULL;
}

static int build_test(struct binder *binder, const char *name, const struct expr *left,
		      const struct expr *element, const struct expr **result)
{
	TRY(build_operator(&binder->build, name, left, element, result));
	if ((*result)->type != TYPE_BOOL)
		return bind_fail(binder, NO_LOCATION, "42809",
				 "op ANY/ALL (array) requires operator to yield boolean");
	return 0;
}

static int build_quantified(struct binder *binder, const char *name, bool is_all,
			    const struct expr *left, struct expr_list elements,
			    const struct expr **result)
{
	if (!elements.count) {
		/* The operator must still be one that could have been used. */
		TRY(build_test(binder, name, left, expr_literal(binder->arena, NULL), result));
		return build_pair(binder, is_all ? EXPR_OR : EXPR_AND,
				  expr_constant(binder->arena, TYPE_BOOL, is_all), *result, result);
	}
	const struct expr **tests = EXPRS_NEW(binder->arena, elements.count + 1);

	if (strcmp(name, is_all ? "<>" : "=") == 0) {
		tests[0] = left;
		memcpy(tests + 1, elements.items, elements.count * sizeof(*tests));
		return build_in(binder, (struct expr_list){elements.count + 1, tests}, is_all,
				result);
	}
	for (size_t i = 0; i < elements.count; i++)
		TRY(build_test(binder, name, left, elements.items[i], &tests[i]));
	return build_form(&binder->build, is_all ? EXPR_AND : EXPR_OR, tests, elements.count,
			  result);
}

static int bind_quantified(struct binder *binder, const struct scope *scope,
			   const PgQuery__AExpr *node, const char *name, const struct expr *left,
			   const struct expr **result)
{
	enum type *open = find_open_type(binder, node->rexpr);
	struct expr_list elements = {0};

	TRY_AT(binder, node_location(node->rexpr),
	       bind_array(binder, scope, node->rexpr, false, &elements));
	TRY(build_quantified(binder, name, node->kind == KIND(OP_ALL), left, elements, result));
	/* What was inferred for the stand-in is the type of the elements. */
	if (open)
		*open = type_array_of(*open == TYPE_COUNT ? TYPE_TEXT : *open);
	return 0;
}

/* The forms whose left side may not be a row. */
static int bind_scalar_form(struct binder *binder, const struct scope *scope,
			    const PgQuery__AExpr *node, const char *name,
			    const struct expr **result)
{
	const struct expr *operands[2] = {0};

	if (node->lexpr)
		TRY(bind_expr(binder, scope, node->lexpr, &operands[0]));
	if (node->kind == KIND(OP_ANY) || node->kind == KIND(OP_ALL))
		return bind_quantified(binder, scope, node, name, operands[0], result);
	TRY(bind_expr(binder, scope, node->rexpr, &operands[1]));
	if (node->kind == KIND(NULLIF))
		return build_function(&binder->build, "nullif", operands, 2, result);
	return build_operator(&binder->build, name, NULL, operands[1], result);
}

static int bind_form(struct binder *binder, const struct scope *scope, const PgQuery__AExpr *node,
		     const char *name, const struct expr **result)
{
	struct expr_list left;

	if (!node->lexpr || node->kind == KIND(OP_ANY) || node->kind == KIND(OP_ALL) ||
	    node->kind == KIND(NULLIF))
		return bind_scalar_form(binder, scope, node, name, result);
	TRY(bind_row(binder, scope, node->lexpr, &left.items, &left.count));
	switch (node->kind) {
	case KIND(OP):
	case KIND(LIKE):
	case KIND(ILIKE):
		return compare_with(binder, scope, node, name, left, node->rexpr, result);
	case KIND(DISTINCT):
		return compare_with(binder, scope, node, "is distinct from", left, node->rexpr,
				    result);
	case KIND(NOT_DISTINCT):
		return compare_with(binder, scope, node, "is not distinct from", left, node->rexpr,
				    result);
	case KIND(IN):
		return bind_in_list(binder, scope, node, name, left, result);
	case KIND(BETWEEN):
	case KIND(NOT_BETWEEN):
	case KIND(BETWEEN_SYM):
	case KIND(NOT_BETWEEN_SYM):
		return bind_between(binder, scope, node, left, result);
	default:
		return bind_refuse(binder, node->location, "SIMILAR TO");
	}
}

int bind_operator(struct binder *binder, const struct scope *scope, const PgQuery__AExpr *node,
		  const struct expr **result)
{
	const char *name = builtin_name(node->name, node->n_name);

	if (!name)
		return bind_refuse(binder, node->location, "an operator that is not built in");
	TRY_AT(binder, node->location, bind_form(binder, scope, node, name, result));
	return 0;
}
