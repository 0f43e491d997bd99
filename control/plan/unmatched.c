/* A join step can keep the unmatched rows of its stream, but not those of its side. An outer join
 * that must is written as the same join without them, and a second query that finds them: the
 * side's rows that agree, in each column that the condition reads, with no row that matched. */
#include "control/plan/flow.h"

/* Appends two keys that together are equal just when the column's values are the same, NULLs
 * included. */
static int add_identity(struct planner *planner, const struct expr *column, struct expr_list *keys)
{
	const struct expr *pair[] = {column, NULL}, *is_null;

	if (!type_is_canonical(column->type))
		TRY(build_cast(&planner->build, column, TYPE_TEXT, TYPE_NO_MODIFIER, CAST_EXPLICIT,
			       pair));
	pair[1] = expr_constant(planner->arena, pair[0]->type, 0);
	TRY(build_form(&planner->build, EXPR_COALESCE, pair, 2, pair));
	TRY(build_operator(&planner->build, "is null", NULL, column, &is_null));
	expr_list_add(planner->arena, keys, pair[0]);
	expr_list_add(planner->arena, keys, is_null);
	return 0;
}

/* The keys for those of a query's columns, from `first` on, that are marked. The first is TRUE. */
static int identity_keys(struct planner *planner, const struct query *query, size_t first,
			 const bool *marked, size_t count, struct expr_list *keys)
{
	*keys = (struct expr_list){0};
	expr_list_add(planner->arena, keys, expr_constant(planner->arena, TYPE_BOOL, true));
	for (size_t i = 0; i < count; i++)
		if (marked[i])
			TRY(add_identity(planner, query_column(planner->arena, query, first + i),
					 keys));
	return 0;
}

/* Gives the side's unmatched rows, with other columns after its own. */
static int find_unmatched(struct planner *planner, const struct query *join, size_t side,
			  const struct query **result)
{
	struct arena *arena = planner->arena;
	const struct query *rows = join->inputs[side];
	const struct query *pairs =
		query_join(arena, join->inputs[0], join->inputs[1], join->condition);
	size_t first = side ? join->inputs[0]->width : 0;
	bool *read = ARENA_NEW(arena, bool, join->width);
	const struct expr *condition, *is_missing;
	struct expr_list keys;

	if (join->condition)
		expr_mark_columns(join->condition, read);
	TRY(identity_keys(planner, pairs, first, read + first, rows->width, &keys));
	struct query *matched = query_group(arena, pairs, keys.items, keys.count, NULL, 0);

	matched->rows = MIN(matched->rows, rows->rows);
	TRY(identity_keys(planner, rows, 0, read + first, rows->width, &keys));
	for (size_t i = 1; i < keys.count; i++)
		TRY(build_operator(&planner->build, "=", keys.items[i],
				   expr_column(arena, matched->types[i], rows->width + i),
				   &keys.items[i]));
	TRY(build_form(&planner->build, EXPR_AND, keys.items, keys.count, &condition));
	struct query *looked_up = query_join(arena, rows, matched, condition);

	looked_up->keeps_unmatched[0] = true;
	TRY(build_operator(&planner->build, "is null", NULL,
			   query_column(arena, looked_up, rows->width), &is_missing));
	*result = query_filter(arena, looked_up, is_missing);
	return 0;
}

int split_outer_join(struct planner *planner, const struct query *join, size_t side,
		     const struct query **result)
{
	struct arena *arena = planner->arena;
	struct query *rest = arena_copy(arena, join, sizeof(*join));
	const struct expr **padded = EXPRS_NEW(arena, join->width);
	size_t first = side ? join->inputs[0]->width : 0;
	const struct query *unmatched;

	rest->keeps_unmatched[side] = false;
	TRY(find_unmatched(planner, join, side, &unmatched));
	for (size_t i = 0; i < join->width; i++)
		padded[i] = i >= first && i < first + join->inputs[side]->width
				    ? query_column(arena, unmatched, i - first)
				    : expr_null(arena, join->types[i]);
	unmatched = query_project(arena, unmatched, padded, join->width);
	*result = query_union(arena, (const struct query *[]){rest, unmatched}, 2);
	return 0;
}
