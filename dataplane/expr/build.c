/* Makes typed expressions: gives literals their types, adds casts, and checks limits. */
#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"
#include "dataplane/expr/resolve.h"
#include "dataplane/expr/simplify.h"
#include "weir/dataplane/expr/evaluator.h"
#include "weir/storage/types/interval.h"

static const struct expr **copy_list(const struct expr_builder *builder,
				     const struct expr *const *exprs, size_t count)
{
	return arena_copy(builder->arena, exprs, count * sizeof(*exprs));
}

/* Folding hides its failures, a cancellation among them. */
static int check_job(const struct expr_builder *builder)
{
	if (builder->context.job)
		TRY(job_check(builder->context.job, builder->err));
	return budget_check(builder->arena->budget, builder->err);
}

static int finish(const struct expr_builder *builder, enum expr_kind kind, enum type type,
		  uint32_t index, const struct expr *const *arguments, size_t count,
		  const struct expr **result)
{
	*result = simplify(builder, node_make(builder->arena, kind, type, index, arguments, count));
	TRY(check_job(builder));
	return node_check_limits(*result, builder->err);
}

int build_simplified(const struct expr_builder *builder, const struct expr *expr,
		     const struct expr **result)
{
	struct expr_builder eager = *builder;

	eager.keeps_form = false;
	*result = simplify_tree(&eager, expr);
	return check_job(builder);
}

/* Calls the entry of a name that has only one, on arguments that already suit it. */
static int call_only_entry(const struct expr_builder *builder, const char *name,
			   const struct expr *const *arguments, size_t count,
			   const struct expr **result)
{
	uint32_t index;

	function_find(name, &index);

	unsigned type = function_at(index)->result;

	return finish(builder, EXPR_CALL, type == TYPE_SAME ? arguments[0]->type : type, index,
		      arguments, count, result);
}

int build_number(const struct expr_builder *builder, const char *text, const struct expr **result)
{
	struct span digits = {text, strlen(text)};
	enum type type = TYPE_INT8;
	datum value;

	if (value_parse(type, digits, NULL, builder->arena, &value, builder->err) < 0) {
		type = TYPE_NUMERIC;
		TRY(value_parse(type, digits, NULL, builder->arena, &value, builder->err));
	} else if (value == (int32_t)value) {
		type = TYPE_INT4;
	}
	*result = expr_constant(builder->arena, type, value);
	return 0;
}

static int give_type(const struct expr_builder *builder, const struct expr *untyped, enum type type,
		     int32_t modifier, const struct expr **result)
{
	struct span text = datum_to_text(&untyped->value);
	const struct expr_context *context = &builder->context;
	datum value;

	if (untyped->kind == EXPR_PARAMETER) {
		if (builder->parameter_types)
			builder->parameter_types[untyped->index] = type;
		*result = expr_parameter(builder->arena, type, untyped->index);
		return 0;
	}
	if (untyped->is_null) {
		*result = expr_null(builder->arena, type);
		return 0;
	}
	if (type == TYPE_INTERVAL)
		TRY(interval_parse(text, modifier, builder->arena, &value, builder->err));
	else if (type_is_datetime(type))
		TRY(datetime_parse(type, text, context->zone, context->now, &value, builder->err));
	else
		TRY(value_parse(type, text, context->zone, builder->arena, &value, builder->err));
	*result = expr_constant(builder->arena, type, value);
	return 0;
}

int build_cast(const struct expr_builder *builder, const struct expr *operand, enum type type,
	       int32_t modifier, enum cast_mode mode, const struct expr **result)
{
	uint32_t index;

	if (operand->untyped)
		TRY(give_type(builder, operand, type, modifier, result));
	else if (operand->type == type)
		*result = operand;
	else if (resolve_cast(operand->type, type, mode, &index))
		TRY(finish(builder, EXPR_CALL, type, index, &operand, 1, result));
	else if (mode == CAST_EXPLICIT)
		return error_sql(builder->err, "42846", "cannot cast type %s to %s",
				 type_name(operand->type), type_name(type));
	else
		return error_sql(builder->err, "42804",
				 "type %s is needed, but the expression is of type %s",
				 type_name(type), type_name(operand->type));
	if (modifier == TYPE_NO_MODIFIER)
		return 0;

	const struct expr *arguments[] = {
		*result, expr_constant(builder->arena, TYPE_INT4, modifier),
		expr_constant(builder->arena, TYPE_BOOL, mode == CAST_EXPLICIT)};

	return call_only_entry(builder, "fit type", arguments, COUNT_OF(arguments), result);
}

static int convert(const struct expr_builder *builder, const struct expr **expr, enum type type,
		   enum cast_mode mode)
{
	return build_cast(builder, *expr, type, TYPE_NO_MODIFIER, mode, expr);
}

int build_condition(const struct expr_builder *builder, const char *clause,
		    const struct expr *operand, const struct expr **result)
{
	if (!operand->untyped && operand->type != TYPE_BOOL)
		return error_sql(builder->err, "42804",
				 "argument of %s must be type boolean, not type %s", clause,
				 type_name(operand->type));
	*result = operand;
	return convert(builder, result, TYPE_BOOL, CAST_IMPLICIT);
}

int build_common_type(const struct expr_builder *builder, const char *clause,
		      const struct expr **exprs, size_t count)
{
	enum type type;

	TRY(resolve_common_type(clause, exprs, count, &type, builder->err));
	for (size_t i = 0; i < count; i++)
		TRY(convert(builder, &exprs[i], type, CAST_IMPLICIT));
	return 0;
}

/* Chooses an overload, and casts the arguments to suit it, in place. */
static int prepare_call(const struct expr_builder *builder, const char *name, bool is_operator,
			const struct expr **arguments, size_t count, uint32_t *index)
{
	TRY(resolve_call(name, is_operator, arguments, count, index, builder->err));
	for (size_t i = 0; i < count; i++) {
		unsigned wanted = function_argument(function_at(*index), i);

		TRY(convert(builder, &arguments[i], wanted < TYPE_ANY ? wanted : arguments[i]->type,
			    CAST_IMPLICIT));
	}
	return 0;
}

static int build_call(const struct expr_builder *builder, const char *name, bool is_operator,
		      const struct expr **arguments, size_t count, const struct expr **result)
{
	uint32_t index;

	TRY(prepare_call(builder, name, is_operator, arguments, count, &index));
	return finish(builder, EXPR_CALL, function_at(index)->result, index, arguments, count,
		      result);
}

/* NULLIF and IS DISTINCT FROM take the types that = would. PostgreSQL compares integers of any two
 * widths as they are, which shows in NULLIF's result. */
static int build_equality_form(const struct expr_builder *builder, const char *name,
			       const struct expr **pair, const struct expr **result)
{
	uint32_t index;

	if (!type_is_integer(pair[0]->type) || !type_is_integer(pair[1]->type))
		TRY(prepare_call(builder, "=", true, pair, 2, &index));
	return call_only_entry(builder, name, pair, 2, result);
}

/* The result has the first argument's type, even where the comparison needs a finer one. */
static int build_nullif(const struct expr_builder *builder, const struct expr **pair,
			const struct expr **result)
{
	if (!type_is_datetime(pair[0]->type) || !type_is_datetime(pair[1]->type) ||
	    pair[0]->type == pair[1]->type)
		return build_equality_form(builder, "nullif", pair, result);

	const struct expr *arms[] = {NULL, expr_literal(builder->arena, NULL), pair[0]};

	TRY(build_operator(builder, "=", pair[0], pair[1], &arms[0]));
	return build_form(builder, EXPR_CASE, arms, COUNT_OF(arms), result);
}

/* GREATEST and LEAST take any number of arguments, a call's worth at a time. */
static int build_extreme(const struct expr_builder *builder, const char *name,
			 const struct expr **arguments, size_t count, const struct expr **result)
{
	TRY(build_common_type(builder, *name == 'g' ? "GREATEST" : "LEAST", arguments, count));
	for (; count > CALL_ARGUMENTS_MAX; count -= CALL_ARGUMENTS_MAX - 1) {
		const struct expr **last = arguments + count - CALL_ARGUMENTS_MAX;

		TRY(call_only_entry(builder, name, last, CALL_ARGUMENTS_MAX, last));
	}
	return call_only_entry(builder, name, arguments, count, result);
}

int build_function(const struct expr_builder *builder, const char *name,
		   const struct expr *const *arguments, size_t count, const struct expr **result)
{
	const struct expr **list = copy_list(builder, arguments, count);
	enum type type;

	/* Operators and Weir's own entries are not functions, though quotes could spell them. */
	if (name[strspn(name, PLAIN_NAME_CHARACTERS)] || !strcmp(name, "cast"))
		return error_sql(builder->err, "42883", "function \"%s\" does not exist", name);
	if (count == 1 && type_find(name, &type) && !strcmp(name, type_short_name(type)))
		return build_cast(builder, list[0], type, TYPE_NO_MODIFIER, CAST_EXPLICIT, result);
	if (count == 2 && !strcmp(name, "nullif"))
		return build_nullif(builder, list, result);
	if (count && (!strcmp(name, "greatest") || !strcmp(name, "least")))
		return build_extreme(builder, name, list, count, result);
	return build_call(builder, name, false, list, count, result);
}

int build_operator(const struct expr_builder *builder, const char *name, const struct expr *left,
		   const struct expr *right, const struct expr **result)
{
	const struct expr *pair[] = {left, right};

	if (!left) {
		if (!strcmp(name, "not") || strstr(name, "true") || strstr(name, "false"))
			TRY(build_condition(builder, *name == 'n' ? "NOT" : "IS", right, &pair[1]));
		return build_call(builder, name, true, pair + 1, 1, result);
	}
	if (!strcmp(name, "is distinct from") || !strcmp(name, "is not distinct from"))
		return build_equality_form(builder, name, pair, result);
	if (!strcmp(name, "||") && (type_is_text(left->type) || type_is_text(right->type))) {
		TRY(convert(builder, &pair[0], TYPE_TEXT, CAST_EXPLICIT));
		TRY(convert(builder, &pair[1], TYPE_TEXT, CAST_EXPLICIT));
	}
	return build_call(builder, name, true, pair, 2, result);
}

static int build_connective(const struct expr_builder *builder, enum expr_kind kind,
			    const struct expr **arguments, size_t count, const struct expr **result)
{
	if (!count) {
		*result = expr_constant(builder->arena, TYPE_BOOL, kind == EXPR_AND);
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		TRY(build_condition(builder, kind == EXPR_AND ? "AND" : "OR", arguments[i],
				    &arguments[i]));
	return finish(builder, kind, TYPE_BOOL, 0, arguments, count, result);
}

static int build_case(const struct expr_builder *builder, const struct expr *const *arguments,
		      size_t count, const struct expr **result)
{
	size_t arms = count / 2;
	const struct expr **all = ARENA_NEW(builder->arena, const struct expr *, 2 * arms + 1);
	const struct expr **results = ARENA_NEW(builder->arena, const struct expr *, arms + 1);

	/* ELSE has the first say in the type. */
	results[0] = count % 2 ? arguments[count - 1] : expr_literal(builder->arena, NULL);
	for (size_t i = 0; i < arms; i++) {
		TRY(build_condition(builder, "CASE/WHEN", arguments[2 * i], &all[2 * i]));
		results[i + 1] = arguments[2 * i + 1];
	}
	TRY(build_common_type(builder, "CASE", results, arms + 1));
	for (size_t i = 0; i < arms; i++)
		all[2 * i + 1] = results[i + 1];
	all[2 * arms] = results[0];
	return finish(builder, EXPR_CASE, results[0]->type, 0, all, 2 * arms + 1, result);
}

/* The items take their common type, and the operand is then compared with that type by its =. */
static int build_set(const struct expr_builder *builder, enum type type, const struct expr **set,
		     size_t count, const struct expr **result)
{
	const struct expr *pair[] = {set[0], expr_null(builder->arena, type)};
	struct scalar unused;
	uint32_t index;

	TRY(prepare_call(builder, "=", true, pair, 2, &index));
	set[0] = pair[0];
	for (size_t i = 1; i < count; i++) {
		TRY(convert(builder, &set[i], type, CAST_IMPLICIT));
		/* A cast that fails is not folded. This reports why. */
		if (set[i]->kind != EXPR_CONSTANT)
			TRY(expr_evaluate(set[i], &builder->context, builder->arena, &unused,
					  builder->err));
		TRY(convert(builder, &set[i], pair[1]->type, CAST_IMPLICIT));
	}
	TRY(build_common_type(builder, "IN", set, count));
	return finish(builder, EXPR_IN, TYPE_BOOL, 0, set, count, result);
}

/* The constants become one set, if they have a type in common with the operand. Each other item
 * is an equality of its own. */
static int build_membership(const struct expr_builder *builder, const struct expr *const *arguments,
			    size_t count, const struct expr **result)
{
	const struct expr **set = copy_list(builder, arguments, count);
	const struct expr **tests = ARENA_NEW(builder->arena, const struct expr *, count);
	size_t set_count = 1;
	size_t test_count = 0;
	enum type type;

	for (size_t i = 1; i < count; i++)
		if (arguments[i]->kind == EXPR_CONSTANT)
			set[set_count++] = arguments[i];

	bool has_set = set_count > 2 &&
		       resolve_common_type("IN", set, set_count, &type, builder->err) == 0;

	if (has_set)
		TRY(build_set(builder, type, set, set_count, &tests[test_count++]));
	for (size_t i = 1; i < count; i++)
		if (!has_set || arguments[i]->kind != EXPR_CONSTANT)
			TRY(build_operator(builder, "=", arguments[0], arguments[i],
					   &tests[test_count++]));
	return build_connective(builder, EXPR_OR, tests, test_count, result);
}

int build_form(const struct expr_builder *builder, enum expr_kind kind,
	       const struct expr *const *arguments, size_t count, const struct expr **result)
{
	if (kind == EXPR_CASE)
		return build_case(builder, arguments, count, result);
	if (kind == EXPR_IN)
		return build_membership(builder, arguments, count, result);

	const struct expr **list = copy_list(builder, arguments, count);

	if (kind != EXPR_COALESCE)
		return build_connective(builder, kind, list, count, result);
	TRY(build_common_type(builder, "COALESCE", list, count));
	return finish(builder, kind, list[0]->type, 0, list, count, result);
}
