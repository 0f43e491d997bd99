/* Moves the work of a select list after ORDER BY and LIMIT, where it is done for few rows. */
#include "control/plan/flow.h"

/* Past this many rows, carrying a result's operands through the sort may cost more than it saves.
 */
#define DEFERRED_ROWS_MAX 10000

/* The columns of the ordering's new input. */
struct carried {
	struct arena *arena;
	struct expr_list exprs;
};

static const struct expr *carry(struct carried *carried, const struct expr *expr)
{
	return expr_column(carried->arena, expr->type,
			   expr_list_place(carried->arena, &carried->exprs, 0, expr));
}

static const struct expr *carry_column(void *carried, const struct expr *expr)
{
	return expr->kind == EXPR_COLUMN ? carry(carried, expr) : NULL;
}

static bool can_wait(const struct query *order, size_t column)
{
	const struct expr *expr = order->inputs[0]->exprs[column];

	for (size_t i = 0; i < order->ordering.key_count; i++)
		if (expr_reads(order->ordering.keys[i].expr, column, column + 1))
			return false;
	return expr->argument_count && !expr_tests_membership(expr);
}

const struct query *defer_select_list(struct arena *arena, const struct query *query)
{
	struct ordering ordering = query->ordering;
	bool any_waits = false;

	if (query->kind != QUERY_ORDER || query->inputs[0]->kind != QUERY_PROJECT ||
	    !ordering.key_count || !ordering.has_limit || ordering.limit > DEFERRED_ROWS_MAX ||
	    ordering.offset > DEFERRED_ROWS_MAX)
		return query;

	const struct query *list = query->inputs[0];
	const struct expr **outputs = EXPRS_NEW(arena, query->width);
	struct sort_key *keys = ordering_copy_keys(arena, &ordering);
	struct carried carried = {arena};

	for (size_t i = 0; i < query->width; i++) {
		bool waits = can_wait(query, i);

		outputs[i] = waits ? expr_rewrite(arena, list->exprs[i], carry_column, &carried)
				   : carry(&carried, list->exprs[i]);
		any_waits |= waits;
	}

	size_t width = carried.exprs.count;

	for (size_t i = 0; i < ordering.key_count; i++)
		keys[i].expr = carry(&carried, list->exprs[keys[i].expr->index]);
	if (!any_waits || width == 0 || carried.exprs.count > COLUMNS_MAX)
		return query;
	return query_project(arena,
			     query_order(arena,
					 query_project(arena, list->inputs[0], carried.exprs.items,
						       carried.exprs.count),
					 width, &ordering),
			     outputs, query->width);
}
