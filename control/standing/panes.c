#include "control/standing/panes.h"

#include "control/sql/window.h"

static struct query *shape_of(struct arena *arena, const enum type *types, size_t width)
{
	return query_rows(arena, types, width, ARENA_NEW(arena, struct scalar, 0), 0);
}

static bool share_lane(const struct query_aggregate *left, const struct query_aggregate *right)
{
	struct query_aggregate alike = *left;

	alike.kind = right->kind;
	return left->distinct && aggregates_equal(&alike, right);
}

size_t lane_leader(const struct aggregation *aggregation, size_t index)
{
	size_t at = 0;

	while (at < index &&
	       !share_lane(&aggregation->aggregates[at], &aggregation->aggregates[index]))
		at++;
	return at;
}

size_t aggregate_columns(const struct query_aggregate *aggregate)
{
	return aggregate->distinct ? aggregate->argument_count : 1;
}

static void lay_out_sets(struct panes *panes)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	enum type *types = NULL;
	size_t width = 0;

	for (size_t i = 0; i <= aggregation->key_count; i++)
		LIST_PUSH(arena, types, width, panes->groups->types[i]);
	panes->places = ARENA_NEW(arena, uint32_t, aggregation->aggregate_count);
	for (size_t i = 0; i < aggregation->aggregate_count; i++) {
		const struct query_aggregate *aggregate = &aggregation->aggregates[i];
		size_t first = lane_leader(aggregation, i);

		panes->places[i] = first < i ? panes->places[first] : width;
		for (size_t at = 0; first == i && at < aggregate_columns(aggregate); at++)
			LIST_PUSH(arena, types, width,
				  aggregate->distinct ? aggregate->arguments[at]->type
						      : aggregate->type);
	}
	panes->shapes[0] = shape_of(arena, types, width);
}

static struct query *shape_of_side(struct arena *arena, const struct side *side)
{
	enum type *types = ARENA_NEW(arena, enum type, side->width);

	for (size_t i = 0; i < side->width; i++)
		types[i] = side->branches->columns[i]->type;
	return shape_of(arena, types, side->width);
}

static struct query *shape_of_groups(struct arena *arena, const struct aggregation *aggregation)
{
	enum type *types = ARENA_NEW(arena, enum type, aggregation_width(aggregation));
	size_t width = 0;

	types[width++] = aggregation->sides[0].branches->columns[0]->type;
	for (size_t i = 0; i < aggregation->key_count; i++)
		types[width++] = aggregation->keys[i]->type;
	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		types[width++] = aggregation->aggregates[i].type;
	return shape_of(arena, types, width);
}

struct panes panes_lay_out(const struct expr_builder *build, const struct aggregation *aggregation)
{
	struct panes panes = {build, aggregation, aggregation_pane_us(aggregation),
			      .groups = shape_of_groups(build->arena, aggregation)};

	if (aggregation->side_count == 1)
		lay_out_sets(&panes);
	else
		for (size_t i = 0; i < COUNT_OF(panes.shapes); i++)
			panes.shapes[i] = shape_of_side(build->arena, &aggregation->sides[i]);
	return panes;
}

const struct query *branch_rows(struct arena *arena, const struct side *side,
				const struct branch *branch, const struct catalog_table *table)
{
	return query_project(arena, query_filter(arena, query_table(arena, table), branch->filter),
			     branch->columns, side->width);
}

const struct query *rows_of_both(struct arena *arena, const struct query *left,
				 const struct query *right)
{
	if (!left || !right)
		return left ?: right;
	return query_union(arena, (const struct query *[]){left, right}, 2);
}

void side_input_add(struct arena *arena, struct side_input *input, const struct catalog_table *sets)
{
	if (sets->segment_count || (!input->rows && !input->sets))
		input->sets = rows_of_both(arena, input->sets, query_table(arena, sets));
}

static int filter_by_time(const struct expr_builder *build, const char *operator, datum limit,
			  bool keeps_null, const struct query **rows)
{
	const struct expr *time = query_column(build->arena, *rows, 0), *tests[2];

	TRY(build_operator(build, operator, time, expr_constant(build->arena, time->type, limit),
			   &tests[0]));
	TRY(build_operator(build, "is null", NULL, time, &tests[1]));
	TRY(build_form(build, EXPR_OR, tests, 1 + keeps_null, &tests[0]));
	*rows = query_filter(build->arena, *rows, tests[0]);
	return 0;
}

int rows_within(const struct expr_builder *build, const struct query *rows, struct time_range range,
		const struct query **result)
{
	*result = rows;
	if (rows && range.first != TIME_START)
		TRY(filter_by_time(build, ">=", range.first, range.end == TIME_END, result));
	if (rows && range.end != TIME_END)
		TRY(filter_by_time(build, "<", range.end, false, result));
	return 0;
}

const struct query *panes_borrow(const struct panes *panes, const struct panes *finer,
				 const uint32_t *columns, const struct query *sets)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	const struct expr **own = EXPRS_NEW(arena, panes->shapes[0]->width);
	size_t first = 1 + aggregation->key_count, finer_first = 1 + finer->aggregation->key_count;

	for (size_t i = 0; i < first; i++)
		own[i] = query_column(arena, sets, columns[i]);
	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		for (size_t at = 0; at < aggregate_columns(&aggregation->aggregates[i]); at++)
			own[panes->places[i] + at] = query_column(
				arena, sets, finer->places[columns[first + i] - finer_first] + at);
	return query_project(arena, sets, own, panes->shapes[0]->width);
}
