#include "control/sharing/unread.h"

static void mark_aggregate(const struct query_aggregate *aggregate, bool *read)
{
	for (size_t i = 0; i < aggregate->argument_count; i++)
		expr_mark_columns(aggregate->arguments[i], read);
}

/* Which columns of its one input a node reads, to give those of its own that are wanted. */
static const bool *columns_read_by(const struct query *node, const bool *wanted,
				   struct arena *arena)
{
	bool *read = ARENA_NEW(arena, bool, node->inputs[0]->width);

	if (node->kind != QUERY_PROJECT && node->kind != QUERY_GROUP)
		memcpy(read, wanted, MIN(node->width, node->inputs[0]->width) * sizeof(*read));
	if (node->condition)
		expr_mark_columns(node->condition, read);
	for (size_t i = 0; i < node->expr_count; i++)
		if (node->kind != QUERY_PROJECT || wanted[i])
			expr_mark_columns(node->exprs[i], read);
	for (size_t i = 0; i < node->aggregate_count; i++)
		if (wanted[node->expr_count + i])
			mark_aggregate(&node->aggregates[i], read);
	for (size_t i = 0; i < node->ordering.key_count; i++)
		expr_mark_columns(node->ordering.keys[i].expr, read);
	return read;
}

static const bool *outputs_read(const struct view_form *form, struct arena *arena)
{
	size_t width =
		form->tail_count ? form->tail[form->tail_count - 1]->width : form->output_count;
	const bool *wanted = memset(ARENA_NEW(arena, bool, width), true, width);

	for (size_t i = form->tail_count; i-- > 0;)
		wanted = columns_read_by(form->tail[i], wanted, arena);
	return wanted;
}

const struct query *forget_unread(struct view_form *form, const struct query *group, size_t first,
				  struct arena *arena)
{
	const bool *is_shown = outputs_read(form, arena);
	bool *is_read = ARENA_NEW(arena, bool, first + group->aggregate_count);
	const struct expr **outputs = EXPRS_NEW(arena, form->output_count);
	struct query_aggregate *aggregates =
		ARENA_NEW(arena, struct query_aggregate, group->aggregate_count);

	for (size_t i = 0; i < form->output_count; i++) {
		outputs[i] =
			is_shown[i] ? form->outputs[i] : expr_null(arena, form->outputs[i]->type);
		expr_mark_columns(outputs[i], is_read);
	}
	form->outputs = outputs;
	if (form->having)
		expr_mark_columns(form->having, is_read);
	for (size_t i = 0; i < group->aggregate_count; i++)
		aggregates[i] = is_read[first + i] ? group->aggregates[i] : query_count_rows;
	return query_group(arena, group->inputs[0], group->exprs, group->expr_count, aggregates,
			   group->aggregate_count);
}
