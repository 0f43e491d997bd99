/* Binds CREATE MATERIALIZED VIEW, and the ways to read one. */
#include <glib.h>

#include "control/sql/binder.h"
#include "control/sql/window.h"
#include "weir/storage/types/interval.h"

#define LATENESS_DEFAULT_US (5 * US_PER_MINUTE)

static int bind_lateness(struct binder *binder, const PgQuery__DefElem *option,
			 int64_t *lateness_us)
{
	const char *text = option->arg ? node_text(option->arg, binder->arena) : NULL;
	datum value;

	if (strcmp(option->defname, "lateness") != 0 || *option->defnamespace)
		return bind_refuse(binder, option->location, "view option \"%s\"", option->defname);
	if (*lateness_us >= 0)
		return bind_fail(binder, option->location, "22023",
				 "parameter \"lateness\" specified more than once");
	if (!text ||
	    interval_parse((struct span){text, strlen(text)}, TYPE_NO_MODIFIER, binder->arena,
			   &value, binder->err) < 0 ||
	    !window_duration(value, lateness_us))
		return bind_fail(binder, option->location, "22023",
				 "lateness takes an interval such as '5 minutes', from zero to %d "
				 "days, with no months or years",
				 WINDOW_DAYS_MAX);
	return 0;
}

int bind_view_options(struct binder *binder, const PgQuery__IntoClause *into,
		      struct sql_command *command)
{
	if (into->skip_data)
		return bind_refuse(binder, NO_LOCATION, "a materialized view WITH NO DATA");
	if (binder->environment->parameter_count)
		return bind_refuse(binder, NO_LOCATION, "a parameter in a materialized view");
	command->kind = SQL_CREATE_VIEW;
	command->tag = "CREATE MATERIALIZED VIEW";
	command->value = binder->text;
	command->lateness_us = -1;
	for (size_t i = 0; i < into->n_options; i++)
		TRY(bind_lateness(binder, into->options[i]->def_elem, &command->lateness_us));
	if (command->lateness_us < 0)
		command->lateness_us = LATENESS_DEFAULT_US;
	return 0;
}

int bind_check_steady(struct binder *binder, const char *function, int location)
{
	static const char *const unsteady[] = {"now",
					       "user",
					       "session_user",
					       "version",
					       "localtimestamp",
					       "statement_timestamp",
					       "transaction_timestamp",
					       "read_flows",
					       "closed_windows",
					       NULL};

	if (!binder->defines_view ||
	    !(g_str_has_prefix(function, "current_") || g_strv_contains(unsteady, function)))
		return 0;
	return bind_fail(
		binder, location, SQLSTATE_UNSUPPORTED,
		"a materialized view cannot use %s, which depends on more than its tables' "
		"rows",
		function);
}

struct selection selection_of_view(struct binder *binder, const struct sql_query *view)
{
	const char **names = ARENA_NEW(binder->arena, const char *, view->column_count);

	for (size_t i = 0; i < view->column_count; i++)
		names[i] = view->columns[i].name;
	return selection_of(binder, view->root, names);
}

/* Leaves the limit as it is for NULL, or for a parameter that has no value yet. */
static int bind_time_limit(struct binder *binder, const PgQuery__Node *node, datum *limit)
{
	struct scope outermost = scope_within(NULL);
	struct scope scope = scope_for(&outermost, "closed_windows()");
	const struct expr *time;

	TRY(bind_expr(binder, &scope, node, &time));
	TRY_AT(binder, node_location(node),
	       build_cast(&binder->build, time, TYPE_TIMESTAMPTZ, TYPE_NO_MODIFIER, CAST_IMPLICIT,
			  &time));
	if (time->kind != EXPR_CONSTANT && !bind_awaits_parameter(time))
		return bind_fail(binder, node_location(node), "22023",
				 "closed_windows() takes times that are constants");
	if (time->kind == EXPR_CONSTANT && !time->is_null)
		*limit = time->value;
	return 0;
}

static void order_by_first_time(struct binder *binder, struct selection *selection)
{
	for (size_t i = 0; i < selection->count && !selection->ordering.key_count; i++) {
		struct sort_key key = {selection->exprs[i]};

		if (key.expr->type == TYPE_TIMESTAMP || key.expr->type == TYPE_TIMESTAMPTZ)
			selection->ordering =
				(struct ordering){1, arena_copy(binder->arena, &key, sizeof(key))};
	}
}

int bind_closed_windows(struct binder *binder, const PgQuery__FuncCall *call,
			struct selection *selection)
{
	const char *name = call->n_args ? node_literal(call->args[0]) : NULL;
	struct time_range starts = {TIME_START, TIME_END};
	const struct sql_query *view;

	if (!name || call->n_args > 3)
		return bind_fail(
			binder, call->location, "42883",
			"closed_windows() takes a view's name in quotes, and perhaps the times "
			"from and until which its windows start");
	if (call->n_args > 1)
		TRY(bind_time_limit(binder, call->args[1], &starts.first));
	if (call->n_args > 2)
		TRY(bind_time_limit(binder, call->args[2], &starts.end));
	TRY_AT(binder, call->location,
	       binder->environment->read_closed_windows(binder->environment, name, starts, &view,
							binder->err));
	*selection = selection_of_view(binder, view);
	order_by_first_time(binder, selection);
	return 0;
}
