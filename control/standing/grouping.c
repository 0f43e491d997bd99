#include "control/standing/grouping.h"

#include "control/sql/window.h"

static int narrow(const struct panes *panes, struct side_input *input, struct time_range range)
{
	TRY(rows_within(panes->build, input->rows, range, &input->rows));
	return rows_within(panes->build, input->sets, range, &input->sets);
}

static int cast(const struct panes *panes, enum type type, const struct expr **expr)
{
	return build_cast(panes->build, *expr, type, TYPE_NO_MODIFIER, CAST_EXPLICIT, expr);
}

/* A plain aggregate's result over one row. */
static int partial_of_row(const struct panes *panes, const struct query_aggregate *aggregate,
			  const struct expr **partial)
{
	*partial = aggregate->argument_count ? aggregate->arguments[0]
					     : expr_constant(panes->build->arena, TYPE_INT8, 1);
	if (aggregate->kind == AGGREGATE_COUNT) {
		TRY(build_operator(panes->build, "is not null", NULL, *partial, partial));
		TRY(cast(panes, TYPE_INT4, partial));
	}
	return cast(panes, aggregate->type, partial);
}

/* Each row becomes one of the sets that has every lane, with its own time for a pane. */
static int rows_as_sets(const struct panes *panes, const struct query *rows,
			const struct query **sets)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	const struct expr **columns = EXPRS_NEW(arena, panes->shapes[0]->width);

	columns[0] = query_column(arena, rows, 0);
	for (size_t i = 0; i < aggregation->key_count; i++)
		columns[1 + i] = aggregation->keys[i];
	for (size_t i = 0; i < aggregation->aggregate_count; i++) {
		const struct query_aggregate *aggregate = &aggregation->aggregates[i];
		const struct expr **own = &columns[panes->places[i]];

		if (aggregate->distinct)
			memcpy(own, aggregate->arguments, aggregate->argument_count * sizeof(*own));
		else
			TRY(partial_of_row(panes, aggregate, own));
	}
	*sets = query_project(arena, rows, columns, panes->shapes[0]->width);
	return 0;
}

/* The aggregation's keys and aggregates, in terms of some rows that start with a time. */
struct operands {
	const struct query *rows;
	const struct expr *const *keys;
	const struct query_aggregate *aggregates;
};

static struct query_aggregate aggregate_over_sets(const struct panes *panes, size_t index,
						  const struct expr *const *columns)
{
	struct query_aggregate aggregate = panes->aggregation->aggregates[index];

	aggregate.argument_count = aggregate_columns(&aggregate);
	aggregate.arguments = &columns[panes->places[index]];
	if (!aggregate.distinct) {
		aggregate.kind = aggregate_combiner(aggregate.kind);
		aggregate_result_type(aggregate.kind, aggregate.type, &aggregate.type);
	}
	return aggregate;
}

static struct operands operands_of_sets(const struct panes *panes, const struct query *sets)
{
	struct arena *arena = panes->build->arena;
	size_t count = panes->aggregation->aggregate_count;
	const struct expr **columns = query_columns(arena, sets, 0);
	struct query_aggregate *aggregates = ARENA_NEW(arena, struct query_aggregate, count);

	for (size_t i = 0; i < count; i++)
		aggregates[i] = aggregate_over_sets(panes, i, columns);
	return (struct operands){sets, columns + 1, aggregates};
}

static int operands_of(const struct panes *panes, struct side_input input,
		       struct operands *operands)
{
	const struct aggregation *aggregation = panes->aggregation;

	if (input.sets && input.rows)
		TRY(rows_as_sets(panes, input.rows, &input.rows));
	if (input.sets)
		*operands = operands_of_sets(
			panes, rows_of_both(panes->build->arena, input.sets, input.rows));
	else
		*operands =
			(struct operands){input.rows, aggregation->keys, aggregation->aggregates};
	return 0;
}

/* Makes what an aggregate of the operands gave into the result of aggregate `index`. */
static int restore_result(const struct panes *panes, size_t index, const struct expr **result)
{
	const struct query_aggregate *aggregate = &panes->aggregation->aggregates[index];

	if ((*result)->type == aggregate->type)
		return 0;
	TRY(cast(panes, aggregate->type, result));
	const struct expr *choices[] = {*result, expr_constant(panes->build->arena, TYPE_INT8, 0)};

	return aggregate_is_count(aggregate->kind)
		       ? build_form(panes->build, EXPR_COALESCE, choices, 2, result)
		       : 0;
}

/* A time and the keys, in a list with room for `extra` more. */
static const struct expr **keys_by(const struct panes *panes, const struct expr *time,
				   const struct operands *operands, size_t extra)
{
	size_t count = panes->aggregation->key_count;
	const struct expr **keys = EXPRS_NEW(panes->build->arena, 1 + count + extra);

	keys[0] = time;
	for (size_t i = 0; i < count; i++)
		keys[1 + i] = operands->keys[i];
	return keys;
}

/* The sets' columns, as a grouping's pane and keys and then NULLs. */
static const struct expr **bare_sets(const struct panes *panes, const struct query *grouped)
{
	struct arena *arena = panes->build->arena;
	const struct query *shape = panes->shapes[0];
	const struct expr **columns = EXPRS_NEW(arena, shape->width);

	for (size_t i = 0; i < shape->width; i++)
		columns[i] = i <= panes->aggregation->key_count ? query_column(arena, grouped, i)
								: expr_null(arena, shape->types[i]);
	return columns;
}

/* If it `lists_groups`, the lane has a row even for a group that gives it no value. */
static int reduce_lane(const struct panes *panes, const struct operands *operands,
		       const struct expr *pane, size_t index, bool lists_groups,
		       const struct query **sets)
{
	struct arena *arena = panes->build->arena;
	const struct query_aggregate *aggregate = &operands->aggregates[index];
	size_t first = 1 + panes->aggregation->key_count, count = aggregate->argument_count;
	const struct expr **keys = keys_by(panes, pane, operands, count), *counts = NULL;

	memcpy(keys + first, aggregate->arguments, count * sizeof(*keys));
	if (!lists_groups)
		TRY(build_operator(panes->build, "is not null", NULL, keys[first], &counts));
	const struct query *grouped = query_group(
		arena, query_filter(arena, operands->rows, counts), keys, first + count, NULL, 0);
	const struct expr **columns = bare_sets(panes, grouped);

	for (size_t i = 0; i < count; i++)
		columns[panes->places[index] + i] = query_column(arena, grouped, first + i);
	*sets = rows_of_both(arena, *sets,
			     query_project(arena, grouped, columns, panes->shapes[0]->width));
	return 0;
}

/* The planner computes only the aggregates that are read, which are the plain ones. */
static int reduce_plain(const struct panes *panes, const struct operands *operands,
			const struct expr *pane, const struct query **sets)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	size_t first = 1 + aggregation->key_count;
	const struct query *grouped =
		query_group(arena, operands->rows, keys_by(panes, pane, operands, 0), first,
			    operands->aggregates, aggregation->aggregate_count);
	const struct expr **columns = bare_sets(panes, grouped);

	for (size_t i = 0; i < aggregation->aggregate_count; i++) {
		if (aggregation->aggregates[i].distinct)
			continue;
		columns[panes->places[i]] = query_column(arena, grouped, first + i);
		TRY(restore_result(panes, i, &columns[panes->places[i]]));
	}
	*sets = query_project(arena, grouped, columns, panes->shapes[0]->width);
	return 0;
}

static size_t count_distinct_aggregates(const struct aggregation *aggregation)
{
	size_t count = 0;

	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		count += aggregation->aggregates[i].distinct;
	return count;
}

static int reduce(const struct panes *panes, struct side_input input, const struct query **sets)
{
	const struct aggregation *aggregation = panes->aggregation;
	size_t distinct_count = count_distinct_aggregates(aggregation);
	struct operands operands;
	const struct expr *pane;

	*sets = NULL;
	TRY(operands_of(panes, input, &operands));
	TRY(window_tumble(panes->build, query_column(panes->build->arena, operands.rows, 0),
			  panes->pane_us, &pane));
	if (!distinct_count || distinct_count < aggregation->aggregate_count)
		TRY(reduce_plain(panes, &operands, pane, sets));
	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		if (aggregation->aggregates[i].distinct && lane_leader(aggregation, i) == i)
			TRY(reduce_lane(panes, &operands, pane, i, !*sets, sets));
	return 0;
}

int panes_reduce(const struct panes *panes, struct side_input input, datum first,
		 const struct query **sets)
{
	TRY(narrow(panes, &input, (struct time_range){first, TIME_END}));
	if (panes->aggregation->side_count == 1)
		return reduce(panes, input, sets);
	*sets = rows_of_both(panes->build->arena, input.sets, input.rows);
	return 0;
}

/* Pairs the rows with those of a few windows that hold them. */
static int put_in_listed_windows(const struct panes *panes, struct time_range starts,
				 const struct query **rows)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	size_t count = (size_t)((starts.end - starts.first) / aggregation->slide_us);
	size_t width = (*rows)->width;
	struct scalar *cells = ARENA_NEW(arena, struct scalar, 2 * count);
	enum type types[] = {(*rows)->types[0], (*rows)->types[0]};
	struct query *windows =
		query_rows(arena, arena_copy(arena, types, sizeof(types)), 2, cells, count);
	const struct query *pairs = query_join(arena, *rows, windows, NULL);
	const struct expr **columns = query_columns(arena, pairs, 0), *tests[2];

	for (size_t i = 0; i < count; i++) {
		cells[2 * i].value = starts.first + (datum)i * aggregation->slide_us;
		cells[2 * i + 1].value = cells[2 * i].value + aggregation->size_us;
	}
	windows->rows = 0; /* so that the rows stream */
	TRY(build_operator(panes->build, ">=", columns[0], columns[width], &tests[0]));
	TRY(build_operator(panes->build, "<", columns[0], columns[width + 1], &tests[1]));
	TRY(build_form(panes->build, EXPR_AND, tests, 2, &tests[0]));
	*rows = query_project(arena, query_filter(arena, pairs, tests[0]), columns, width + 1);
	return 0;
}

/* Gives each row once for each of its windows, with the window's start as a last column. Only those
 * that start in the range are needed. */
static int put_in_windows(const struct panes *panes, struct time_range starts,
			  const struct query **rows)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	const struct expr **columns = query_columns(arena, *rows, 1);
	size_t width = (*rows)->width;

	if (starts.end != TIME_END && starts.first > starts.end - aggregation->size_us)
		return put_in_listed_windows(panes, starts, rows);
	if (aggregation->slide_us < aggregation->size_us) {
		*rows = query_hop(arena, *rows, columns[0],
				  (struct hop){aggregation->size_us, aggregation->slide_us});
		return 0;
	}
	TRY(window_tumble(panes->build, columns[0], aggregation->size_us, &columns[width]));
	*rows = query_project(arena, *rows, columns, width + 1);
	return 0;
}

/* The operands' rows have their window last. */
static int group_windows(const struct panes *panes, const struct operands *operands,
			 const struct query **groups)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	size_t first = 1 + aggregation->key_count;
	const struct expr *start = query_column(arena, operands->rows, operands->rows->width - 1);
	const struct query *grouped =
		query_group(arena, operands->rows, keys_by(panes, start, operands, 0), first,
			    operands->aggregates, aggregation->aggregate_count);
	const struct expr **columns = query_columns(arena, grouped, 0);

	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		TRY(restore_result(panes, i, &columns[first + i]));
	*groups = query_project(arena, grouped, columns, grouped->width);
	return 0;
}

/* Rows that windows share are reduced first, unless their sets would be about as many. */
static int operands_in_windows(const struct panes *panes, struct side_input input,
			       struct time_range starts, struct operands *operands)
{
	const struct aggregation *aggregation = panes->aggregation;

	if (aggregation->slide_us < aggregation->size_us &&
	    !count_distinct_aggregates(aggregation)) {
		TRY(reduce(panes, input, &input.sets));
		*operands = operands_of_sets(panes, input.sets);
	} else {
		TRY(operands_of(panes, input, operands));
	}
	return put_in_windows(panes, starts, &operands->rows);
}

/* Gives the sides' columns, side by side, and then the window. */
static int join_in_windows(const struct panes *panes, const struct side_input inputs[2],
			   struct time_range starts, struct operands *operands)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct arena *arena = panes->build->arena;
	const struct query *sides[2];
	const struct expr *same_window;

	for (size_t i = 0; i < COUNT_OF(sides); i++) {
		sides[i] = rows_of_both(arena, inputs[i].sets, inputs[i].rows);
		TRY(put_in_windows(panes, starts, &sides[i]));
	}
	struct query *pairs = query_join(arena, sides[0], sides[1], NULL);
	const struct expr **columns = query_columns(arena, pairs, 0);
	size_t seam = sides[0]->width - 1, width = pairs->width - 1;

	TRY(build_operator(panes->build, "=", columns[seam], columns[width], &same_window));
	pairs->condition = same_window;
	memmove(columns + seam, columns + seam + 1, (width - seam) * sizeof(*columns));
	*operands =
		(struct operands){query_filter(arena, query_project(arena, pairs, columns, width),
					       aggregation->condition),
				  aggregation->keys, aggregation->aggregates};
	return 0;
}

int panes_group(const struct panes *panes, const struct side_input *inputs,
		struct time_range starts, const struct query **groups)
{
	const struct aggregation *aggregation = panes->aggregation;
	struct time_range times = {starts.first, windows_end(aggregation, starts.end)};
	struct side_input narrowed[2] = {0};
	struct operands operands;

	for (size_t i = 0; i < aggregation->side_count; i++) {
		narrowed[i] = inputs[i];
		TRY(narrow(panes, &narrowed[i], times));
	}
	TRY(aggregation->side_count == 1
		    ? operands_in_windows(panes, narrowed[0], starts, &operands)
		    : join_in_windows(panes, narrowed, starts, &operands));
	TRY(group_windows(panes, &operands, groups));
	return aggregation->slide_us < aggregation->size_us
		       ? rows_within(panes->build, *groups, starts, groups)
		       : 0;
}
