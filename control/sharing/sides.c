#include "control/sharing/sides.h"

/* The second side's columns are numbered from here until the first side's width is known. */
#define SECOND_SIDE (UINT32_MAX / 2)

struct layout {
	struct inliner *inliner;
	const struct relation *relation;
	const struct view_window *window;
	struct expr_list columns[2]; /* of each side, after its time */
};

/* With one side, a whole expression is a column of it. With two, only the sources' columns are. */
static const struct expr *read_from_sides(void *context, const struct expr *expr)
{
	struct layout *layout = context;

	if (layout->relation->source_count == 2 && expr->kind != EXPR_COLUMN)
		return NULL;
	size_t source = relation_reads_source(layout->relation, expr, 1);
	size_t at = expr_list_place(layout->inliner->arena, &layout->columns[source], 0, expr);

	return expr_column(layout->inliner->arena, expr->type, source * SECOND_SIDE + 1 + at);
}

static const struct expr *close_gap(void *context, const struct expr *expr)
{
	struct layout *layout = context;

	if (expr->kind != EXPR_COLUMN || expr->index < SECOND_SIDE)
		return NULL;
	return expr_column(layout->inliner->arena, expr->type,
			   expr->index - SECOND_SIDE + 1 + layout->columns[0].count);
}

static int check_no_hop(struct layout *layout, const struct expr *const *exprs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (expr_tests_membership(exprs[i]))
			return refuse_view(layout->inliner,
					   "can only group or join by hop() itself: filter on it, "
					   "and compute from it, after grouping");
	return 0;
}

/* Makes expressions that read the relation's sources read the sides. */
static int move_to_sides(struct layout *layout, struct expr_list all)
{
	struct arena *arena = layout->inliner->arena;

	TRY(check_no_hop(layout, all.items, all.count));
	for (size_t i = 0; i < all.count; i++)
		all.items[i] = expr_rewrite(arena, all.items[i], read_from_sides, layout);
	for (size_t i = 0; i < all.count; i++)
		all.items[i] = expr_rewrite(arena, all.items[i], close_gap, layout);
	return 0;
}

static int make_branch(struct layout *layout, size_t source, const struct strand *strand,
		       struct branch *branch)
{
	struct inliner *inliner = layout->inliner;
	const struct expr_list *wanted = &layout->columns[source];
	const struct expr *const *inputs =
		strand_columns(inliner->arena, layout->relation, source, strand);
	const struct expr **columns = EXPRS_NEW(inliner->arena, 1 + wanted->count);

	*branch = (struct branch){strand->table->id, strand->table->column_count,
				  query_table(inliner->arena, strand->table)->types,
				  .columns = columns};
	TRY(inline_expr(inliner, layout->window->starts[source], inputs, columns));
	expr_is_window(columns[0], columns, &(struct hop){0});
	for (size_t i = 0; i < wanted->count; i++)
		TRY(inline_expr(inliner, wanted->items[i], inputs, &columns[1 + i]));
	TRY(check_no_hop(layout, columns, 1 + wanted->count));
	TRY(check_no_hop(layout, strand->conditions.items, strand->conditions.count));
	return join_conditions(inliner, strand->conditions, &branch->filter);
}

static int make_sides(struct layout *layout, struct aggregation *aggregation)
{
	for (size_t at = 0; at < aggregation->side_count; at++) {
		const struct row_union *source = &layout->relation->sources[at];
		struct branch *branches =
			ARENA_NEW(layout->inliner->arena, struct branch, source->strand_count);

		for (size_t i = 0; i < source->strand_count; i++)
			TRY(make_branch(layout, at, &source->strands[i], &branches[i]));
		aggregation->sides[at] = (struct side){1 + layout->columns[at].count,
						       source->strand_count, branches};
	}
	return 0;
}

int sides_lay_out(struct inliner *inliner, const struct relation *relation,
		  const struct view_window *window, struct expr_list keys,
		  const struct query *group, struct aggregation *aggregation)
{
	struct layout layout = {inliner, relation, window};
	struct query_aggregate *aggregates = arena_copy(
		inliner->arena, group->aggregates, group->aggregate_count * sizeof(*aggregates));
	struct expr_list all = keys; /* then the arguments, then the join's conditions */

	for (size_t i = 0; i < group->aggregate_count; i++) {
		for (size_t at = 0; at < aggregates[i].argument_count; at++) {
			expr_list_add(inliner->arena, &all, NULL);
			TRY(inline_expr(inliner, aggregates[i].arguments[at], relation->columns,
					&all.items[all.count - 1]));
		}
	}
	for (size_t i = 0; i < relation->conditions.count; i++)
		expr_list_add(inliner->arena, &all, relation->conditions.items[i]);
	TRY(move_to_sides(&layout, all));
	*aggregation = (struct aggregation){.size_us = window->hop.size_us,
					    .slide_us = window->hop.slide_us,
					    .side_count = relation->source_count,
					    .key_count = keys.count,
					    .keys = all.items,
					    .aggregate_count = group->aggregate_count,
					    .aggregates = aggregates};
	size_t next = aggregation->key_count;

	for (size_t i = 0; i < group->aggregate_count; i++) {
		aggregates[i].arguments = all.count ? all.items + next : NULL;
		next += aggregates[i].argument_count;
	}
	if (next < all.count)
		TRY(join_conditions(inliner, (struct expr_list){all.count - next, all.items + next},
				    &aggregation->condition));
	return make_sides(&layout, aggregation);
}
