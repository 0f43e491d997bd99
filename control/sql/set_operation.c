/* Binds what puts rows together: VALUES, UNION, INTERSECT and EXCEPT. The last three are all a
 * grouping of the two sides' rows. */
#include "control/sql/binder.h"

#define OPERATION(name) PG_QUERY__SET_OPERATION__SETOP_##name

int bind_values_width(struct binder *binder, const PgQuery__SelectStmt *select, size_t *width)
{
	*width = select->values_lists[0]->list->n_items;
	for (size_t row = 1; row < select->n_values_lists; row++) {
		const PgQuery__List *list = select->values_lists[row]->list;

		if (list->n_items != *width)
			return bind_fail(binder, node_location(list->items[0]), "42601",
					 "VALUES lists must all be the same length");
	}
	return bind_check_width(binder, *width, TARGETS_MAX);
}

static bool all_constant(const struct expr *const *exprs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (exprs[i]->kind != EXPR_CONSTANT)
			return false;
	return true;
}

const struct query *rows_of_exprs(struct binder *binder, const struct expr **cells, size_t width,
				  size_t row_count)
{
	struct arena *arena = binder->arena;
	struct scalar *values = ARENA_NEW(arena, struct scalar, width * row_count);
	enum type *types = ARENA_NEW(arena, enum type, width);
	const struct query **parts = NULL;
	size_t part_count = 0;

	for (size_t i = 0; i < width; i++)
		types[i] = cells[i]->type;
	for (size_t i = 0; i < width * row_count; i++)
		values[i] = (struct scalar){cells[i]->value, cells[i]->is_null};
	for (size_t first = 0, end = 0; first < row_count; first = end) {
		while (end < row_count && all_constant(cells + end * width, width))
			end++;
		LIST_PUSH(arena, parts, part_count,
			  end > first ? query_rows(arena, types, width, values + first * width,
						   end - first)
				      : query_project(arena, query_unit(arena),
						      cells + first * width, width));
		end = MAX(end, first + 1);
	}
	return query_union(arena, parts, part_count);
}

int bind_values(struct binder *binder, const struct scope *scope, const PgQuery__SelectStmt *select,
		struct selection *selection)
{
	struct scope values = scope_for(scope, "VALUES");
	size_t row_count = select->n_values_lists, width;

	TRY(bind_values_width(binder, select, &width));
	const struct expr **cells = EXPRS_NEW(binder->arena, width * row_count);
	const struct expr **column = EXPRS_NEW(binder->arena, row_count);
	const char **names = ARENA_NEW(binder->arena, const char *, width);

	for (size_t i = 0; i < width; i++) {
		for (size_t row = 0; row < row_count; row++)
			TRY(bind_expr(binder, &values, select->values_lists[row]->list->items[i],
				      &column[row]));
		TRY(build_common_type(&binder->build, "VALUES", column, row_count));
		for (size_t row = 0; row < row_count; row++)
			cells[row * width + i] = column[row];
		names[i] = arena_printf(binder->arena, "column%zu", i + 1);
	}
	*selection = selection_of(binder, rows_of_exprs(binder, cells, width, row_count), names);
	return 0;
}

static int bind_sides(struct binder *binder, const struct scope *scope,
		      const PgQuery__SelectStmt *select, struct selection sides[2])
{
	const char *name = select->op == OPERATION(UNION)	? "UNION"
			   : select->op == OPERATION(INTERSECT) ? "INTERSECT"
								: "EXCEPT";

	TRY(bind_select(binder, scope, select->larg, &sides[0]));
	TRY(bind_select(binder, scope, select->rarg, &sides[1]));
	int location = select->rarg->n_target_list ? node_location(select->rarg->target_list[0])
						   : NO_LOCATION;

	if (sides[0].count != sides[1].count)
		return bind_fail(binder, location, "42601",
				 "each %s query must have the same number of columns", name);
	if (!sides[0].count)
		return bind_refuse(binder, NO_LOCATION, "%s of no columns", name);
	selection_cut(binder, &sides[0]);
	selection_cut(binder, &sides[1]);
	for (size_t i = 0; i < sides[0].count; i++) {
		const struct expr *pair[] = {sides[0].exprs[i], sides[1].exprs[i]};

		if (select->rarg->n_target_list == sides[1].count)
			location = node_location(select->rarg->target_list[i]);
		TRY_AT(binder, location, build_common_type(&binder->build, name, pair, 2));
		sides[0].exprs[i] = pair[0];
		sides[1].exprs[i] = pair[1];
	}
	return 0;
}

/* A stage cannot read both tables and other stages, so a side that streams from a table would be
 * kept whole until the other is ready. Where its repeats do not matter, it drops them first. */
static void shrink_streaming_side(struct binder *binder, struct selection sides[2])
{
	struct selection *side = &sides[sides[1].source->streams];

	if (sides[0].source->streams == sides[1].source->streams)
		return;
	*side = selection_of(
		binder, query_group(binder->arena, side->source, side->exprs, side->count, NULL, 0),
		side->names);
}

static bool is_distinct_of_input(const struct query *query)
{
	return query->kind == QUERY_GROUP && !query->aggregate_count &&
	       exprs_are_columns(query->exprs, query->expr_count, query->inputs[0]->width);
}

/* A chain of unions becomes one, and drops its repeats once. */
static const struct query *unite(struct binder *binder, struct selection sides[2], bool all)
{
	const struct query **parts = NULL;
	size_t count = 0;

	for (size_t side = 0; side < 2; side++) {
		const struct query *rows = selection_rows(binder, &sides[side]);

		if (!all && is_distinct_of_input(rows))
			rows = rows->inputs[0];
		if (rows->kind != QUERY_UNION)
			LIST_PUSH(binder->arena, parts, count, rows);
		for (size_t i = 0; rows->kind == QUERY_UNION && i < rows->input_count; i++)
			LIST_PUSH(binder->arena, parts, count, rows->inputs[i]);
	}
	const struct query *rows = query_union(binder->arena, parts, count);

	return all ? rows : query_distinct(binder->arena, rows);
}

/* The columns that tell which side a row came from. */
enum mark {
	MARK_LEFT,  /* NULL on the right */
	MARK_RIGHT, /* NULL on the left */
	MARK_SIDE,  /* never NULL */
	MARK_COUNT,
};

/* Gives each distinct row of either side, and then a count of each of `marks`. */
static const struct query *count_marks(struct binder *binder, const struct selection sides[2],
				       const enum mark *marks, size_t count, bool distinct)
{
	struct arena *arena = binder->arena;
	struct query_aggregate *counts = ARENA_NEW(arena, struct query_aggregate, count);
	size_t width = sides[0].count;
	const struct query *marked[2];

	for (size_t side = 0; side < 2; side++) {
		const struct expr **exprs = EXPRS_NEW(arena, width + MARK_COUNT);

		memcpy(exprs, sides[side].exprs, width * sizeof(*exprs));
		for (size_t mark = 0; mark < MARK_COUNT; mark++)
			exprs[width + mark] = mark == side || mark == MARK_SIDE
						      ? expr_constant(arena, TYPE_BOOL, (datum)side)
						      : expr_null(arena, TYPE_BOOL);
		marked[side] = query_project(arena, sides[side].source, exprs, width + MARK_COUNT);
	}
	const struct query *both = query_union(arena, marked, 2);
	const struct expr **columns = query_columns(arena, both, 0);

	for (size_t i = 0; i < count; i++)
		counts[i] = (struct query_aggregate){AGGREGATE_COUNT, distinct, TYPE_INT8, 1,
						     &columns[width + marks[i]]};
	return query_group(arena, both, columns, width, counts, count);
}

static int compare_bags(struct binder *binder, const struct selection sides[2], bool subtracts,
			const struct query **result)
{
	const struct query *counted =
		count_marks(binder, sides, (enum mark[]){MARK_LEFT, MARK_RIGHT}, 2, false);
	const struct expr **counts = query_columns(binder->arena, counted, 0) + sides[0].count;
	const struct expr *times;

	if (subtracts)
		TRY(build_operator(&binder->build, "-", counts[0], counts[1], &times));
	else
		TRY(build_function(&binder->build, "least", counts, 2, &times));
	*result = query_repeat(binder->arena, counted, times);
	return 0;
}

/* A distinct count costs a bit or two in each key, where a plain one has a state for each group. */
static int compare_sets(struct binder *binder, struct selection sides[2], bool subtracts,
			const struct query **result)
{
	enum mark mark = subtracts ? MARK_RIGHT : MARK_SIDE;
	const struct expr *wanted = expr_constant(binder->arena, TYPE_INT8, subtracts ? 0 : 2);

	shrink_streaming_side(binder, sides);
	const struct query *counted = count_marks(binder, sides, &mark, 1, true);

	TRY(build_operator(&binder->build, "=",
			   query_column(binder->arena, counted, sides[0].count), wanted, &wanted));
	*result = query_filter(binder->arena, counted, wanted);
	return 0;
}

int bind_set_operation(struct binder *binder, const struct scope *scope,
		       const PgQuery__SelectStmt *select, struct selection *selection)
{
	struct selection sides[2];
	const struct query *rows;

	TRY(bind_sides(binder, scope, select, sides));
	if (select->op == OPERATION(UNION))
		rows = unite(binder, sides, select->all);
	else if (select->all)
		TRY(compare_bags(binder, sides, select->op == OPERATION(EXCEPT), &rows));
	else
		TRY(compare_sets(binder, sides, select->op == OPERATION(EXCEPT), &rows));
	*selection = selection_of(binder, rows, sides[0].names);
	selection->count = sides[0].count;
	return 0;
}
