/* Lists of expressions, and small questions about them. */
#pragma once

#include "control/sql/list.h"
#include "weir/dataplane/expr/expr.h"

#define EXPRS_NEW(arena, count) ARENA_NEW(arena, const struct expr *, count)

struct expr_list {
	size_t count;
	const struct expr **items;
};

/* These two are for a list that started empty. */
void expr_list_add(struct arena *arena, struct expr_list *list, const struct expr *expr);
/* Returns the place of an equal expression, from `first` on. Adds it if there is none. */
uint32_t expr_list_place(struct arena *arena, struct expr_list *list, size_t first,
			 const struct expr *expr);

/* Returns the place of an equal expression in the list, or `count`. */
size_t exprs_find(const struct expr *const *exprs, size_t count, const struct expr *expr);
/* Whether the list is just the first `width` columns, in order. */
bool exprs_are_columns(const struct expr *const *exprs, size_t count, size_t width);
/* Whether the expression reads a column from `first` up to, but not including, `end`. */
bool expr_reads(const struct expr *expr, size_t first, size_t end);
/* Whether it holds an IN (subquery). */
bool expr_tests_membership(const struct expr *expr);
