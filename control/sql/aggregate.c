/* Binds aggregates, writing each in terms of those that a grouping computes. FILTER becomes a CASE
 * around the argument. Equal aggregates share a slot. */
#include <glib.h>

#include "control/sql/binder.h"

#define GROUPING_ARGUMENTS_MAX 31

/* One call, with its argument bound. */
struct call {
	struct binder *binder;
	const struct scope *scope;
	const char *name;
	enum aggregate_kind kind; /* for bind_plain() and bind_logical() */
	int location;
	bool distinct;
	const struct expr *filter; /* may be absent */
	const struct expr *argument;
};

static bool slots_equal(const struct slot *left, const struct slot *right)
{
	return left->is_grouping == right->is_grouping &&
	       aggregates_equal(&left->aggregate, &right->aggregate);
}

static int use_slot(struct binder *binder, const struct scope *scope, struct slot slot,
		    const struct expr **result)
{
	struct slots *slots = scope->slots;
	size_t at = 0;

	while (at < slots->count && !slots_equal(&slots->items[at], &slot))
		at++;
	if (at == slots->count)
		LIST_PUSH(binder->arena, slots->items, slots->count, slot);
	*result = expr_column(binder->arena, slot.aggregate.type, scope->from->query->width + at);
	return bind_check_width(binder, slots->count, TARGETS_MAX);
}

static int fail_signature(const struct call *call)
{
	return bind_fail(call->binder, call->location, "42883", "function %s(%s) does not exist",
			 call->name, type_name(call->argument->type));
}

/* The first argument is filtered here. */
static int aggregate_list(const struct call *call, enum aggregate_kind kind, bool distinct,
			  const struct expr **arguments, size_t count, const struct expr **result)
{
	struct binder *binder = call->binder;
	struct slot slot = {false, call->location, {kind, distinct, TYPE_INT8, count, arguments}};

	if (count && !aggregate_result_type(kind, arguments[0]->type, &slot.aggregate.type))
		return fail_signature(call);
	if (count && call->filter)
		TRY(build_form(&binder->build, EXPR_CASE,
			       (const struct expr *[]){call->filter, arguments[0]}, 2, arguments));
	for (size_t i = 0; i < count; i++)
		TRY(build_simplified(&binder->build, arguments[i], &arguments[i]));
	return use_slot(binder, call->scope, slot, result);
}

static int aggregate(const struct call *call, enum aggregate_kind kind, bool distinct,
		     const struct expr *argument, const struct expr **result)
{
	struct arena *arena = call->binder->arena;

	if (distinct)
		argument = expr_canonical(arena, argument);
	return aggregate_list(call, kind, distinct, arena_copy(arena, &argument, sizeof(argument)),
			      1, result);
}

static int cast(const struct call *call, enum type type, const struct expr **expr)
{
	return build_cast(&call->binder->build, *expr, type, TYPE_NO_MODIFIER, CAST_EXPLICIT, expr);
}

static int bind_count(struct call *call, const struct expr **result)
{
	const struct expr *argument = call->argument;

	if (!call->distinct && !call->filter && argument->kind == EXPR_CONSTANT &&
	    !argument->is_null)
		return aggregate_list(call, AGGREGATE_COUNT_ROWS, false, NULL, 0, result);
	return aggregate(call, AGGREGATE_COUNT, call->distinct, argument, result);
}

/* Canonical numerics have lost their trailing zeros, which a sum shows. */
static int restore_scale(const struct call *call, const struct expr **sum)
{
	const struct expr_builder *build = &call->binder->build;
	const struct expr *scales[2] = {NULL, expr_constant(build->arena, TYPE_INT4, 0)};

	TRY(build_function(build, "scale", &call->argument, 1, &scales[0]));
	TRY(aggregate(call, AGGREGATE_MAX, false, scales[0], &scales[0]));
	TRY(build_form(build, EXPR_COALESCE, scales, 2, &scales[1]));
	return build_function(build, "round", (const struct expr *[]){*sum, scales[1]}, 2, sum);
}

static int bind_sum(struct call *call, const struct expr **result)
{
	enum type type = call->argument->type;

	if (call->distinct && type == TYPE_INTERVAL)
		return bind_refuse(call->binder, call->location, "%s(DISTINCT interval)",
				   call->name);
	TRY(aggregate(call, AGGREGATE_SUM, call->distinct, call->argument, result));
	return call->distinct && type == TYPE_NUMERIC ? restore_scale(call, result) : 0;
}

/* With no values the sum is NULL, so nothing is divided by zero. */
static int bind_average(struct call *call, const struct expr **result)
{
	const struct expr *count;

	if (call->argument->type == TYPE_FLOAT4)
		TRY(cast(call, TYPE_FLOAT8, &call->argument));
	TRY(bind_sum(call, result));
	TRY(bind_count(call, &count));
	if ((*result)->type == TYPE_INT8)
		TRY(cast(call, TYPE_NUMERIC, result));
	return build_operator(&call->binder->build, "/", *result, count, result);
}

static int bind_plain(struct call *call, const struct expr **result)
{
	if (call->argument->type == TYPE_BOOL)
		return fail_signature(call);
	if (call->argument->type == TYPE_VARCHAR)
		TRY(cast(call, TYPE_TEXT, &call->argument));
	if (call->argument->type == TYPE_CIDR)
		TRY(cast(call, TYPE_INET, &call->argument));
	return aggregate(call, call->kind, call->distinct && !aggregate_ignores_repeats(call->kind),
			 call->argument, result);
}

static int bind_logical(struct call *call, const struct expr **result)
{
	if (call->argument->type != TYPE_BOOL)
		return fail_signature(call);
	TRY(cast(call, TYPE_INT4, &call->argument));
	TRY(aggregate(call, call->kind, false, call->argument, result));
	return cast(call, TYPE_BOOL, result);
}

/* The first entry of a name counts. */
static const struct aggregate_function {
	const char *name;
	int (*bind)(struct call *call, const struct expr **result);
	enum type literal_type; /* what an untyped argument is; TYPE_COUNT if that is in doubt */
	enum aggregate_kind kind;
} functions[] = {
	{"count", bind_count, TYPE_TEXT},
	{"sum", bind_sum, TYPE_COUNT},
	{"avg", bind_average, TYPE_COUNT},
	{"bool_and", bind_logical, TYPE_BOOL, AGGREGATE_MIN},
	{"bool_or", bind_logical, TYPE_BOOL, AGGREGATE_MAX},
	{"every", bind_logical, TYPE_BOOL, AGGREGATE_MIN},
#define AGGREGATE(kind, name, ...) {name, bind_plain, TYPE_TEXT, AGGREGATE_##kind},
#include "weir/dataplane/group/aggregates.def"
#undef AGGREGATE
};

/* PostgreSQL's aggregates that Weir lacks. */
static const char *const missing_functions[] = {
	"array_agg",
	"bit_and",
	"bit_or",
	"bit_xor",
	"corr",
	"covar_pop",
	"covar_samp",
	"json_agg",
	"json_object_agg",
	"jsonb_agg",
	"jsonb_object_agg",
	"stddev",
	"stddev_pop",
	"stddev_samp",
	"string_agg",
	"var_pop",
	"var_samp",
	"variance",
	NULL,
};

static const struct aggregate_function *find_function(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			return &functions[i];
	return NULL;
}

bool is_aggregate_name(const char *name)
{
	return find_function(name) || g_strv_contains(missing_functions, name) ||
	       g_str_has_prefix(name, "regr_");
}

/* A row is never NULL, whatever its members are. */
static int bind_row_count(struct call *call, const struct scope *inner, PgQuery__Node *row,
			  const struct expr **result)
{
	struct binder *binder = call->binder;
	const struct expr **members;
	size_t count;

	TRY(bind_row(binder, inner, row, &members, &count));
	TRY(bind_check_width(binder, count, TARGETS_MAX));
	if (!call->distinct)
		return bind_count(call, result);
	const struct expr **arguments = EXPRS_NEW(binder->arena, count + 1);

	arguments[0] = call->argument;
	for (size_t i = 0; i < count; i++) {
		TRY(bind_default_type(binder, &members[i]));
		arguments[i + 1] = expr_canonical(binder->arena, members[i]);
	}
	return aggregate_list(call, AGGREGATE_COUNT, true, arguments, count + 1, result);
}

static int check_place(struct binder *binder, const struct scope *scope, const char *what,
		       int location)
{
	if (scope->slots)
		return 0;
	if (!scope->clause)
		return bind_fail(binder, location, "42803",
				 "aggregate function calls cannot be nested");
	return bind_fail(binder, location, "42803", "%s are not allowed in %s", what,
			 scope->clause);
}

static int fail_argument_count(const struct call *call, size_t count)
{
	if (strcmp(call->name, "count") != 0)
		return bind_fail(call->binder, call->location, "42883",
				 "function %s takes one argument", call->name);
	if (!count)
		return bind_fail(
			call->binder, call->location, "42809",
			"count(*) must be used to call a parameterless aggregate function");
	return bind_fail(call->binder, call->location, "42883",
			 "function count takes one argument; to count distinct tuples, write "
			 "count(DISTINCT (a, b))");
}

int bind_aggregate(struct binder *binder, const struct scope *scope, const char *name,
		   const PgQuery__FuncCall *node, const struct expr **result)
{
	const struct aggregate_function *function = find_function(name);
	struct scope inner = scope_for(scope, NULL), filter = scope_for(scope, "FILTER");
	struct call call = {binder,
			    scope,
			    name,
			    .location = node->location,
			    .distinct = node->agg_distinct,
			    .argument = expr_constant(binder->arena, TYPE_BOOL, true)};

	if (!function)
		return bind_refuse(binder, node->location, "aggregate function %s", name);
	call.kind = function->kind;
	TRY(check_place(binder, scope, "aggregate functions", node->location));
	TRY(bind_condition(binder, &filter, "FILTER", node->agg_filter, &call.filter));
	if (function->bind == bind_count && node->agg_star)
		return bind_count(&call, result);
	if (node->n_args != 1)
		return fail_argument_count(&call, node->n_args);
	if (function->bind == bind_count && NODE_IS(node->args[0], ROW_EXPR))
		return bind_row_count(&call, &inner, node->args[0], result);
	TRY(bind_expr(binder, &inner, node->args[0], &call.argument));
	if (call.argument->untyped && function->literal_type == TYPE_COUNT)
		return bind_fail(binder, node->location, "42725",
				 "function %s(unknown) is not unique", name);
	if (call.argument->untyped)
		TRY(cast(&call, function->literal_type, &call.argument));
	return function->bind(&call, result);
}

int bind_grouping_call(struct binder *binder, const struct scope *scope,
		       const PgQuery__GroupingFunc *call, const struct expr **result)
{
	struct scope inner = scope_for(scope, NULL);
	const struct expr **arguments;

	TRY(check_place(binder, scope, "grouping operations", call->location));
	if (call->n_args > GROUPING_ARGUMENTS_MAX)
		return bind_fail(binder, call->location, "54023",
				 "GROUPING must have fewer than 32 arguments");
	TRY(bind_exprs(binder, &inner, call->args, call->n_args, &arguments));
	struct query_aggregate listed = {
		.type = TYPE_INT4, .argument_count = call->n_args, .arguments = arguments};

	return use_slot(binder, scope, (struct slot){true, node_location(call->args[0]), listed},
			result);
}
