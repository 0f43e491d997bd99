#include "control/sql/exprs.h"

void expr_list_add(struct arena *arena, struct expr_list *list, const struct expr *expr)
{
	LIST_PUSH(arena, list->items, list->count, expr);
}

uint32_t expr_list_place(struct arena *arena, struct expr_list *list, size_t first,
			 const struct expr *expr)
{
	size_t at = first;

	if (at < list->count)
		at += exprs_find(list->items + first, list->count - first, expr);
	if (at == list->count)
		expr_list_add(arena, list, expr);
	return (uint32_t)at;
}

size_t exprs_find(const struct expr *const *exprs, size_t count, const struct expr *expr)
{
	size_t at = 0;

	while (at < count && (exprs[at]->nodes != expr->nodes || !expr_equal(exprs[at], expr)))
		at++;
	return at;
}

bool exprs_are_columns(const struct expr *const *exprs, size_t count, size_t width)
{
	for (size_t i = 0; i < count; i++)
		if (exprs[i]->kind != EXPR_COLUMN || exprs[i]->index != i)
			return false;
	return count == width;
}

bool expr_reads(const struct expr *expr, size_t first, size_t end)
{
	for (size_t i = 0; i < expr->argument_count; i++)
		if (expr_reads(expr->arguments[i], first, end))
			return true;
	return expr->kind == EXPR_COLUMN && expr->index >= first && expr->index < end;
}

bool expr_tests_membership(const struct expr *expr)
{
	for (size_t i = 0; i < expr->argument_count; i++)
		if (expr_tests_membership(expr->arguments[i]))
			return true;
	return expr->kind == EXPR_PARAMETER && expr->argument_count;
}
