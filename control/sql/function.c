/* Binds function calls. Those that ask about the session become constants here. */
#include "control/sql/binder.h"

#define VALUE_FUNCTION(name) PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_##name

static const char *const value_function_names[] = {
	[VALUE_FUNCTION(CURRENT_DATE)] = "current_date",
	[VALUE_FUNCTION(CURRENT_TIME)] = "current_time",
	[VALUE_FUNCTION(CURRENT_TIME_N)] = "current_time",
	[VALUE_FUNCTION(CURRENT_TIMESTAMP)] = "current_timestamp",
	[VALUE_FUNCTION(CURRENT_TIMESTAMP_N)] = "current_timestamp",
	[VALUE_FUNCTION(LOCALTIME)] = "localtime",
	[VALUE_FUNCTION(LOCALTIME_N)] = "localtime",
	[VALUE_FUNCTION(LOCALTIMESTAMP)] = "localtimestamp",
	[VALUE_FUNCTION(LOCALTIMESTAMP_N)] = "localtimestamp",
	[VALUE_FUNCTION(CURRENT_ROLE)] = "current_role",
	[VALUE_FUNCTION(CURRENT_USER)] = "current_user",
	[VALUE_FUNCTION(USER)] = "user",
	[VALUE_FUNCTION(SESSION_USER)] = "session_user",
	[VALUE_FUNCTION(CURRENT_CATALOG)] = "current_catalog",
	[VALUE_FUNCTION(CURRENT_SCHEMA)] = "current_schema",
};

static const struct expr *text_constant(struct binder *binder, const char *text)
{
	if (!text)
		return expr_null(binder->arena, TYPE_TEXT);
	return expr_constant(binder->arena, TYPE_TEXT,
			     datum_from_text(binder->arena, text, strlen(text)));
}

/* The value of a function with no arguments that describes the session, or NULL. */
static const char *session_fact(const struct sql_environment *environment, const char *name)
{
	const struct {
		const char *name;
		const char *value;
	} facts[] = {
		{"current_role", environment->user},
		{"current_user", environment->user},
		{"session_user", environment->user},
		{"user", environment->user},
		{"current_catalog", environment->database},
		{"current_database", environment->database},
		{"current_schema", "public"},
		{"version", environment->version},
	};

	for (size_t i = 0; i < COUNT_OF(facts); i++)
		if (strcmp(facts[i].name, name) == 0)
			return facts[i].value;
	return NULL;
}

const char *value_function_name(const PgQuery__SQLValueFunction *function)
{
	return value_function_names[function->op];
}

int bind_value_function(struct binder *binder, const PgQuery__SQLValueFunction *function,
			const struct expr **result)
{
	const char *name = value_function_name(function);
	const char *fact = session_fact(binder->environment, name);
	int32_t modifier;

	TRY(bind_check_steady(binder, name, function->location));
	if (fact) {
		*result = text_constant(binder, fact);
		return 0;
	}
	if (strcmp(name, "current_time") == 0 || strcmp(name, "localtime") == 0)
		return bind_refuse(binder, function->location, "type time");
	TRY(build_function(&binder->build, strcmp(name, "current_timestamp") == 0 ? "now" : name,
			   EXPRS_NEW(binder->arena, 0), 0, result));
	if (function->typmod < 0)
		return 0;
	TRY(type_make_modifier((*result)->type, &function->typmod, 1, &modifier, binder->err));
	return build_cast(&binder->build, *result, (*result)->type, modifier, CAST_EXPLICIT,
			  result);
}

static int bind_current_setting(struct binder *binder, const struct expr **arguments, size_t count,
				const struct expr **result)
{
	static const enum type types[] = {TYPE_TEXT, TYPE_BOOL};

	*result = text_constant(binder, NULL);
	for (size_t i = 0; i < count; i++) {
		TRY(build_cast(&binder->build, arguments[i], types[i], TYPE_NO_MODIFIER,
			       CAST_IMPLICIT, &arguments[i]));
		if (arguments[i]->is_null || bind_awaits_parameter(arguments[i]))
			return 0;
		if (arguments[i]->kind != EXPR_CONSTANT)
			return bind_refuse(binder, NO_LOCATION, "current_setting() of a variable");
	}
	struct span text = datum_to_text(&arguments[0]->value);
	const char *name = arena_printf(binder->arena, "%.*s", (int)text.size, (char *)text.data);
	const char *value = binder->environment->find_setting(binder->environment, name);

	if (!value && (count == 1 || !arguments[1]->value))
		return bind_fail(binder, NO_LOCATION, "42704",
				 "unrecognized configuration parameter \"%s\"", name);
	*result = text_constant(binder, value);
	return 0;
}

/* The argument stands where it is never reached, for a grouping to be checked against. */
static int build_type_name(struct binder *binder, const struct expr *argument,
			   const struct expr **result)
{
	const struct expr *pair[] = {
		text_constant(binder, argument->untyped ? "unknown" : type_name(argument->type)),
		NULL};

	if (argument->untyped) {
		*result = pair[0];
		return 0;
	}
	TRY(build_cast(&binder->build, argument, TYPE_TEXT, TYPE_NO_MODIFIER, CAST_EXPLICIT,
		       &pair[1]));
	return build_form(&binder->build, EXPR_COALESCE, pair, COUNT_OF(pair), result);
}

static int build_call(struct binder *binder, const char *name, const struct expr **arguments,
		      size_t count, const struct expr **result)
{
	const char *fact = count ? NULL : session_fact(binder->environment, name);

	if (count == 1 && strcmp(name, "pg_typeof") == 0)
		return build_type_name(binder, arguments[0], result);
	if (fact) {
		*result = text_constant(binder, fact);
		return 0;
	}
	if ((count == 1 || count == 2) && strcmp(name, "current_setting") == 0)
		return bind_current_setting(binder, arguments, count, result);
	return build_function(&binder->build, name, arguments, count, result);
}

int bind_call(struct binder *binder, const struct scope *scope, const PgQuery__FuncCall *call,
	      const struct expr **result)
{
	const char *name = builtin_name(call->funcname, call->n_funcname);
	const struct expr **arguments;

	if (!name)
		return bind_refuse(binder, call->location, "a function that is not built in");
	if (call->over)
		return bind_refuse(binder, call->location, "a window function");
	if (call->n_agg_order || call->agg_within_group)
		return bind_refuse(binder, call->location, "ORDER BY in an aggregate");
	if (call->func_variadic)
		return bind_refuse(binder, call->location, "VARIADIC");
	TRY(bind_check_steady(binder, name, call->location));
	if (is_aggregate_name(name))
		return bind_aggregate(binder, scope, name, call, result);
	if (is_window_name(name) && !call->agg_distinct && !call->agg_filter)
		return bind_window(binder, scope, name, call, result);
	TRY(bind_exprs(binder, scope, call->args, call->n_args, &arguments));
	TRY_AT(binder, call->location, build_call(binder, name, arguments, call->n_args, result));
	if (call->agg_star || call->agg_distinct || call->agg_filter)
		return bind_fail(binder, call->location, "42809",
				 "%s specified, but %s is not an aggregate function",
				 call->agg_star	      ? "*"
				 : call->agg_distinct ? "DISTINCT"
						      : "FILTER",
				 name);
	return 0;
}
