/* Binds tumble() and hop(). A hop gives each row once for each of its windows, so it is a node of
 * the query, and its call only stands for that node's last column. */
#include "control/sql/binder.h"
#include "control/sql/window.h"

/* The most windows that hold one time. */
#define HOP_OVERLAP_MAX 10000
/* The index of the EXPR_PARAMETER that a call of hop() is, until hop_lift(). */
#define HOP_PARAMETER UINT32_MAX

bool is_window_name(const char *name)
{
	return strcmp(name, "tumble") == 0 || strcmp(name, "hop") == 0;
}

static int bind_time(struct binder *binder, const char *name, const struct expr **time)
{
	if ((*time)->type == TYPE_TIMESTAMP || (*time)->type == TYPE_TIMESTAMPTZ)
		return 0;
	if (!(*time)->untyped && (*time)->type != TYPE_DATE)
		return error_sql(binder->err, "42883", "%s() takes a timestamp first, not %s", name,
				 type_name((*time)->type));
	return build_cast(&binder->build, *time,
			  (*time)->untyped ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP, TYPE_NO_MODIFIER,
			  CAST_IMPLICIT, time);
}

/* Any length will do for a statement that is only being described. */
static int bind_length(struct binder *binder, const char *what, const struct expr *length,
		       int64_t *length_us)
{
	*length_us = US_PER_SECOND;
	if (!length->untyped && length->type != TYPE_INTERVAL)
		return error_sql(binder->err, "42883", "a window's %s is an interval, not %s", what,
				 type_name(length->type));
	TRY(build_cast(&binder->build, length, TYPE_INTERVAL, TYPE_NO_MODIFIER, CAST_IMPLICIT,
		       &length));
	if (bind_awaits_parameter(length))
		return 0;
	if (length->kind != EXPR_CONSTANT)
		return error_sql(binder->err, "22023", "a window's %s must be a constant", what);
	if (!window_duration(length->value, length_us) || *length_us == 0)
		return error_sql(binder->err, "22023",
				 "a window's %s must be over zero and at most %d days, with no "
				 "months or years",
				 what, WINDOW_DAYS_MAX);
	return 0;
}

static int use_hop(struct binder *binder, const struct scope *scope, const struct expr *time,
		   struct hop hop, const struct expr **result)
{
	struct hop_call *call = scope->hop;

	if (hop.slide_us > hop.size_us)
		return error_sql(binder->err, "22023",
				 "hop(time, size, slide) must not slide by more than its size");
	if ((hop.size_us - 1) / hop.slide_us >= HOP_OVERLAP_MAX)
		return error_sql(binder->err, "54000", "hop()'s size may be at most %d slides",
				 HOP_OVERLAP_MAX);
	if (!call)
		return error_set(binder->err, -ENOTSUP,
				 "hop() gives several rows, so it belongs in the select list or "
				 "GROUP BY; use a subquery to filter or join by it");
	TRY(build_simplified(&binder->build, time, &time));
	if (!call->start)
		*call = (struct hop_call){expr_parameter(binder->arena, time->type, HOP_PARAMETER),
					  time, hop};
	else if (!expr_equal(call->time, time) || memcmp(&call->hop, &hop, sizeof(hop)) != 0)
		return error_set(binder->err, -ENOTSUP, "a SELECT may have only one hop()");
	*result = call->start;
	return 0;
}

static int build_window(struct binder *binder, const struct scope *scope, bool is_hop,
			const struct expr **arguments, const struct expr **result)
{
	struct hop hop;

	TRY(bind_time(binder, is_hop ? "hop" : "tumble", &arguments[0]));
	TRY(bind_length(binder, "size", arguments[1], &hop.size_us));
	hop.slide_us = hop.size_us;
	if (is_hop)
		TRY(bind_length(binder, "slide", arguments[2], &hop.slide_us));
	if (hop.slide_us == hop.size_us ||
	    (bind_awaits_parameter(arguments[1]) || bind_awaits_parameter(arguments[2])))
		return window_tumble(&binder->build, arguments[0], hop.size_us, result);
	return use_hop(binder, scope, arguments[0], hop, result);
}

int bind_window(struct binder *binder, const struct scope *scope, const char *name,
		const PgQuery__FuncCall *call, const struct expr **result)
{
	bool is_hop = strcmp(name, "hop") == 0;
	struct scope inner = scope_for(scope, "hop()");
	const struct expr **arguments;

	if (call->n_args != 2U + is_hop)
		return bind_fail(binder, call->location, "42883", "%s() takes %s", name,
				 is_hop ? "a time, a size and a slide" : "a time and a size");
	TRY(bind_exprs(binder, is_hop ? &inner : scope, call->args, call->n_args, &arguments));
	TRY_AT(binder, call->location, build_window(binder, scope, is_hop, arguments, result));
	if (scope->hop && *result == scope->hop->start)
		origin_add(binder, (struct origin){*result, name, call->location});
	return 0;
}

static const struct expr *read_hop_column(void *column, const struct expr *expr)
{
	return expr->kind == EXPR_PARAMETER && expr->index == HOP_PARAMETER ? column : NULL;
}

const struct query *hop_lift(struct binder *binder, const struct hop_call *call,
			     const struct query *rows, const struct expr **exprs, size_t count)
{
	if (!call->start)
		return rows;
	const struct query *hop = query_hop(binder->arena, rows, call->time, call->hop);
	const struct expr *column = query_column(binder->arena, hop, rows->width);

	for (size_t i = 0; i < count; i++)
		exprs[i] = expr_rewrite(binder->arena, exprs[i], read_hop_column, (void *)column);
	return hop;
}
