/* Binds expressions: the simple kinds here, and the rest in their own files. */
#include <glib.h>

#include "control/sql/binder.h"
#include "weir/storage/types/text.h"

/* BETWEEN and its like use an operand twice, so short text can make a tree that takes long to walk.
 */
#define EXPR_WEIGHT_MAX (16 * (uint64_t)EXPR_NODES_MAX)

static int bind_constant(struct binder *binder, const PgQuery__AConst *constant,
			 const struct expr **result)
{
	switch (constant->val_case) {
	case PG_QUERY__A__CONST__VAL__NOT_SET:
		*result = expr_literal(binder->arena, NULL);
		return 0;
	case PG_QUERY__A__CONST__VAL_IVAL:
		*result = expr_constant(binder->arena, TYPE_INT4, constant->ival->ival);
		return 0;
	case PG_QUERY__A__CONST__VAL_BOOLVAL:
		*result = expr_constant(binder->arena, TYPE_BOOL, !!constant->boolval->boolval);
		return 0;
	case PG_QUERY__A__CONST__VAL_FVAL:
		return build_number(&binder->build, constant->fval->fval, result);
	case PG_QUERY__A__CONST__VAL_SVAL:
		TRY(text_check_size(strlen(constant->sval->sval), binder->err));
		*result = expr_literal(binder->arena, constant->sval->sval);
		return 0;
	default:
		return bind_refuse(binder, constant->location, "type bit");
	}
}

int bind_parameter_index(struct binder *binder, const PgQuery__ParamRef *reference, size_t *index)
{
	*index = (size_t)reference->number - 1;
	if (*index >= binder->environment->parameter_count)
		return bind_fail(binder, reference->location, "42P02", "there is no parameter $%d",
				 reference->number);
	return 0;
}

static int bind_parameter(struct binder *binder, const PgQuery__ParamRef *reference,
			  const struct expr **result)
{
	const struct sql_environment *environment = binder->environment;
	size_t index;

	TRY(bind_parameter_index(binder, reference, &index));
	enum type type = environment->parameter_types[index];

	if (type_is_array(type))
		return bind_refuse(binder, reference->location, "an array outside ANY and ALL");
	if (type == TYPE_COUNT)
		*result = expr_untyped_parameter(binder->arena, index);
	else if (!environment->parameters)
		*result = expr_parameter(binder->arena, type, index);
	else if (environment->parameters[index].is_null)
		*result = expr_null(binder->arena, type);
	else
		*result = expr_constant(binder->arena, type, environment->parameters[index].value);
	return 0;
}

static int bind_cast(struct binder *binder, const struct scope *scope,
		     const PgQuery__TypeCast *cast, const struct expr **result)
{
	enum type type;
	int32_t modifier;

	TRY(bind_type(binder, cast->type_name, &type, &modifier));
	TRY(bind_expr(binder, scope, cast->arg, result));
	TRY_AT(binder, operand_location(binder, &cast->arg, 1, cast->location),
	       build_cast(&binder->build, *result, type, modifier, CAST_EXPLICIT, result));
	return 0;
}

static int bind_logic(struct binder *binder, const struct scope *scope,
		      const PgQuery__BoolExpr *logic, const struct expr **result)
{
	bool is_and = logic->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;
	const struct expr **operands = EXPRS_NEW(binder->arena, logic->n_args);

	if (logic->boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR) {
		TRY(bind_condition(binder, scope, "NOT", logic->args[0], result));
		return build_operator(&binder->build, "not", NULL, *result, result);
	}
	for (size_t i = 0; i < logic->n_args; i++)
		TRY(bind_condition(binder, scope, is_and ? "AND" : "OR", logic->args[i],
				   &operands[i]));
	return build_form(&binder->build, is_and ? EXPR_AND : EXPR_OR, operands, logic->n_args,
			  result);
}

/* A row is NULL if all its members are, and NOT NULL if none is. */
static int bind_null_test(struct binder *binder, const struct scope *scope,
			  const PgQuery__NullTest *test, const struct expr **result)
{
	bool is_null = test->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL;
	const struct expr **members;
	size_t count;

	TRY(bind_row(binder, scope, test->arg, &members, &count));
	for (size_t i = 0; i < count; i++)
		TRY(build_operator(&binder->build, is_null ? "is null" : "is not null", NULL,
				   members[i], &members[i]));
	return build_form(&binder->build, EXPR_AND, members, count, result);
}

static int bind_boolean_test(struct binder *binder, const struct scope *scope,
			     const PgQuery__BooleanTest *test, const struct expr **result)
{
	static const struct {
		const char *clause;
		const char *name;
	} tests[] = {
		[PG_QUERY__BOOL_TEST_TYPE__IS_TRUE] = {"IS TRUE", "is true"},
		[PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE] = {"IS NOT TRUE", "is not true"},
		[PG_QUERY__BOOL_TEST_TYPE__IS_FALSE] = {"IS FALSE", "is false"},
		[PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE] = {"IS NOT FALSE", "is not false"},
		[PG_QUERY__BOOL_TEST_TYPE__IS_UNKNOWN] = {"IS UNKNOWN", "is null"},
		[PG_QUERY__BOOL_TEST_TYPE__IS_NOT_UNKNOWN] = {"IS NOT UNKNOWN", "is not null"},
	};

	TRY(bind_condition(binder, scope, tests[test->booltesttype].clause, test->arg, result));
	return build_operator(&binder->build, tests[test->booltesttype].name, NULL, *result,
			      result);
}

static int bind_case(struct binder *binder, const struct scope *scope,
		     const PgQuery__CaseExpr *node, const struct expr **result)
{
	const struct expr **arms = EXPRS_NEW(binder->arena, 2 * node->n_args + 1);
	const struct expr *operand = NULL;
	size_t count = 0;

	if (node->arg) {
		TRY(bind_expr(binder, scope, node->arg, &operand));
		TRY(bind_default_type(binder, &operand));
	}
	for (size_t i = 0; i < node->n_args; i++, count += 2) {
		const PgQuery__CaseWhen *when = node->args[i]->case_when;

		if (operand) {
			TRY(bind_expr(binder, scope, when->expr, &arms[count]));
			TRY_AT(binder, operand_location(binder, &when->expr, 1, when->location),
			       build_operator(&binder->build, "=", operand, arms[count],
					      &arms[count]));
		} else {
			TRY(bind_condition(binder, scope, "CASE/WHEN", when->expr, &arms[count]));
		}
		TRY(bind_expr(binder, scope, when->result, &arms[count + 1]));
	}
	if (node->defresult)
		TRY(bind_expr(binder, scope, node->defresult, &arms[count++]));
	return build_form(&binder->build, EXPR_CASE, arms, count, result);
}

static int bind_coalesce(struct binder *binder, const struct scope *scope,
			 const PgQuery__CoalesceExpr *node, const struct expr **result)
{
	const struct expr **operands;

	TRY(bind_exprs(binder, scope, node->args, node->n_args, &operands));
	return build_form(&binder->build, EXPR_COALESCE, operands, node->n_args, result);
}

static const char *extreme_name(const PgQuery__MinMaxExpr *node)
{
	return node->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least";
}

static int bind_extreme(struct binder *binder, const struct scope *scope,
			const PgQuery__MinMaxExpr *node, const struct expr **result)
{
	const struct expr **operands;

	TRY(bind_exprs(binder, scope, node->args, node->n_args, &operands));
	return build_function(&binder->build, extreme_name(node), operands, node->n_args, result);
}

/* Text has only the C collation, so naming it changes nothing. */
static int bind_collate(struct binder *binder, const struct scope *scope,
			const PgQuery__CollateClause *node, const struct expr **result)
{
	static const char *const names[] = {"C", "POSIX", "default", "ucs_basic", NULL};
	const char *name = builtin_name(node->collname, node->n_collname);

	if (!name || !g_strv_contains(names, name))
		return bind_refuse(binder, node->location, "a collation other than \"C\"");
	TRY(bind_expr(binder, scope, node->arg, result));
	if ((*result)->type != TYPE_TEXT && (*result)->type != TYPE_VARCHAR)
		return bind_fail(binder, node->location, "42804",
				 "collations are not supported by type %s",
				 type_name((*result)->type));
	return 0;
}

static int bind_by_kind(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
			const struct expr **result)
{
	switch (node->node_case) {
	case NODE(COLUMN_REF):
		return bind_column(binder, scope, node->column_ref, result);
	case NODE(A_CONST):
		return bind_constant(binder, node->a_const, result);
	case NODE(PARAM_REF):
		return bind_parameter(binder, node->param_ref, result);
	case NODE(TYPE_CAST):
		return bind_cast(binder, scope, node->type_cast, result);
	case NODE(A_EXPR):
		return bind_operator(binder, scope, node->a_expr, result);
	case NODE(BOOL_EXPR):
		return bind_logic(binder, scope, node->bool_expr, result);
	case NODE(NULL_TEST):
		return bind_null_test(binder, scope, node->null_test, result);
	case NODE(BOOLEAN_TEST):
		return bind_boolean_test(binder, scope, node->boolean_test, result);
	case NODE(CASE_EXPR):
		return bind_case(binder, scope, node->case_expr, result);
	case NODE(COALESCE_EXPR):
		return bind_coalesce(binder, scope, node->coalesce_expr, result);
	case NODE(MIN_MAX_EXPR):
		return bind_extreme(binder, scope, node->min_max_expr, result);
	case NODE(COLLATE_CLAUSE):
		return bind_collate(binder, scope, node->collate_clause, result);
	case NODE(FUNC_CALL):
		return bind_call(binder, scope, node->func_call, result);
	case NODE(SQLVALUE_FUNCTION):
		return bind_value_function(binder, node->sqlvalue_function, result);
	case NODE(GROUPING_FUNC):
		return bind_grouping_call(binder, scope, node->grouping_func, result);
	case NODE(SUB_LINK):
		return bind_subquery(binder, scope, node->sub_link, result);
	case NODE(SET_TO_DEFAULT):
		return bind_fail(binder, NO_LOCATION, "42601",
				 "DEFAULT is not allowed in this context");
	case NODE(ROW_EXPR):
		return bind_refuse(binder, NO_LOCATION, "a row outside a comparison or count()");
	case NODE(A_ARRAY_EXPR):
		return bind_refuse(binder, NO_LOCATION, "an array outside ANY or ALL");
	case NODE(A_INDIRECTION):
		return bind_refuse(binder, NO_LOCATION, "a subscript or field selection");
	case NODE(NAMED_ARG_EXPR):
		return bind_refuse(binder, NO_LOCATION, "a named argument");
	default:
		return bind_refuse(binder, NO_LOCATION, "this kind of expression (%s)",
				   node_kind_name(node));
	}
}

int bind_expr(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
	      const struct expr **result)
{
	TRY_AT(binder, node_location(node), bind_by_kind(binder, scope, node, result));
	binder->expr_weight += (*result)->nodes;
	if (binder->expr_weight > EXPR_WEIGHT_MAX)
		return bind_fail(binder, NO_LOCATION, "54001",
				 "the statement's expressions are too complex");
	return query_check_memory(binder->arena, binder->err);
}

int bind_exprs(struct binder *binder, const struct scope *scope, PgQuery__Node *const *nodes,
	       size_t count, const struct expr ***results)
{
	*results = EXPRS_NEW(binder->arena, count);
	for (size_t i = 0; i < count; i++)
		TRY(bind_expr(binder, scope, nodes[i], &(*results)[i]));
	return 0;
}

int bind_condition(struct binder *binder, const struct scope *scope, const char *clause,
		   const PgQuery__Node *node, const struct expr **result)
{
	*result = NULL;
	if (!node)
		return 0;
	TRY(bind_expr(binder, scope, node, result));
	TRY_AT(binder, node_location(node),
	       build_condition(&binder->build, clause, *result, result));
	return 0;
}

int operand_location(const struct binder *binder, PgQuery__Node *const *operands, size_t count,
		     int location)
{
	bool is_bad_input = g_str_has_prefix(binder->err->sqlstate, "22");

	for (size_t i = 0; is_bad_input && i < count; i++)
		if (operands[i] && node_literal(operands[i]))
			return node_location(operands[i]);
	return location;
}

static const char *last_name(PgQuery__Node *const *names, size_t count)
{
	return names[count - 1]->string->sval;
}

/* A name that a cast or CASE around the node passes on; NULL if it has none. */
static const char *strong_name(const struct binder *binder, const PgQuery__Node *node)
{
	switch (node->node_case) {
	case NODE(COLUMN_REF):
		return last_name(node->column_ref->fields, node->column_ref->n_fields);
	case NODE(FUNC_CALL):
		return last_name(node->func_call->funcname, node->func_call->n_funcname);
	case NODE(A_EXPR):
		return node->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF ? "nullif"
										   : NULL;
	case NODE(TYPE_CAST):
		return strong_name(binder, node->type_cast->arg);
	case NODE(COLLATE_CLAUSE):
		return strong_name(binder, node->collate_clause->arg);
	case NODE(CASE_EXPR):
		return node->case_expr->defresult ? strong_name(binder, node->case_expr->defresult)
						  : NULL;
	case NODE(COALESCE_EXPR):
		return "coalesce";
	case NODE(MIN_MAX_EXPR):
		return extreme_name(node->min_max_expr);
	case NODE(GROUPING_FUNC):
		return "grouping";
	case NODE(SQLVALUE_FUNCTION):
		return value_function_name(node->sqlvalue_function);
	case NODE(SUB_LINK):
		return origin_find(binder, node->sub_link).name;
	default:
		return NULL;
	}
}

const char *default_column_name(const struct binder *binder, const PgQuery__Node *node)
{
	const char *name = strong_name(binder, node);

	if (name)
		return name;
	if (NODE_IS(node, COLLATE_CLAUSE))
		return default_column_name(binder, node->collate_clause->arg);
	if (NODE_IS(node, TYPE_CAST))
		return last_name(node->type_cast->type_name->names,
				 node->type_cast->type_name->n_names);
	return NODE_IS(node, CASE_EXPR) ? "case" : "?column?";
}
