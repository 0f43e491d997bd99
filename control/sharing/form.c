/* Splits a view's query at its lowest grouping. What lies under that is flattened, and its window
 * is found among the keys. Of what lies above, the filters on keys alone move down. */
#include "control/sharing/form.h"

#include "control/sharing/sides.h"
#include "control/sharing/term.h"
#include "control/sharing/unread.h"

/* Bounds the recursion, and the work on WITH queries that are read many times. */
#define VIEW_NODES_MAX 2000

struct splitter {
	struct inliner inliner;
	struct view_form *form;
	/* The nodes with one input each, from the root down. The last is the grouping. */
	size_t chain_count;
	const struct query **chain;
	struct relation relation;
	struct view_window window;
	struct expr_list keys; /* other than the window */
};

/* A view that does not group keeps each different row, and how often it came. */
static int count_rows(struct splitter *splitter, const struct query *rows)
{
	struct arena *arena = splitter->inliner.arena;
	const struct expr **keys = query_columns(arena, rows, rows->width);
	size_t key_count = rows->width;

	/* 1.0 and 1.00 are one key, but each must come back as it was. */
	for (size_t i = 0; i < rows->width; i++)
		if (!type_is_canonical(rows->types[i]))
			TRY(build_cast(&(struct expr_builder){arena, .err = splitter->inliner.err},
				       keys[i], TYPE_TEXT, TYPE_NO_MODIFIER, CAST_EXPLICIT,
				       &keys[key_count++]));
	const struct query *group = query_group(arena, rows, keys, key_count, &query_count_rows, 1);
	const struct query *repeat =
		query_repeat(arena, group, query_column(arena, group, key_count));

	LIST_PUSH(arena, splitter->chain, splitter->chain_count,
		  query_project(arena, repeat, keys, rows->width));
	LIST_PUSH(arena, splitter->chain, splitter->chain_count, repeat);
	LIST_PUSH(arena, splitter->chain, splitter->chain_count, group);
	return 0;
}

static int find_grouping(struct splitter *splitter, const struct query *root)
{
	size_t grouped = 0, ordered = 0;

	for (const struct query *node = root; node->input_count == 1; node = node->inputs[0]) {
		LIST_PUSH(splitter->inliner.arena, splitter->chain, splitter->chain_count, node);
		if (node->kind == QUERY_GROUP)
			grouped = splitter->chain_count;
		if (node->kind == QUERY_ORDER && (node == root || ordering_cuts(&node->ordering)))
			ordered = splitter->chain_count;
	}
	splitter->chain_count = grouped ?: ordered;
	if (grouped)
		return 0;
	return count_rows(splitter, ordered ? splitter->chain[ordered - 1]->inputs[0] : root);
}

/* Finds the window, and what each of the grouping's columns is in terms of the groups. */
static int split_keys(struct splitter *splitter, const struct query *group,
		      const struct expr **outputs)
{
	struct arena *arena = splitter->inliner.arena;
	size_t sources = splitter->relation.source_count;
	struct expr_list *others = &splitter->keys;
	const struct expr **keys;

	TRY(inline_exprs(&splitter->inliner, group->exprs, group->expr_count,
			 splitter->relation.columns, &keys));
	TRY(view_window_find(&splitter->inliner, &splitter->relation, keys, group->expr_count,
			     &splitter->window));
	for (size_t i = 0; i < group->expr_count; i++) {
		bool is_window = exprs_find(splitter->window.starts, sources, keys[i]) < sources;
		size_t at = is_window ? 0 : 1 + expr_list_place(arena, others, 0, keys[i]);

		outputs[i] = expr_column(arena, keys[i]->type, at);
	}
	for (size_t i = group->expr_count; i < group->width; i++)
		outputs[i] = expr_column(arena, group->types[i],
					 1 + others->count + i - group->expr_count);
	return 0;
}

static bool may_fail(struct splitter *splitter, const struct expr *condition)
{
	return term_of_value(splitter->inliner.arena, condition)->may_fail;
}

/* A condition on keys alone holds of a group just when it holds of the group's rows. It stays if it
 * could tell equal keys apart, or fail on a row that it would not have met. */
static int place_having(struct splitter *splitter, const struct expr *condition,
			struct expr_list *having)
{
	struct arena *arena = splitter->inliner.arena;
	const struct expr_list *keys = &splitter->keys;
	const struct expr **columns = EXPRS_NEW(arena, 1 + keys->count);
	bool stays =
		expr_reads(condition, 0, 1) || expr_reads(condition, 1 + keys->count, SIZE_MAX);
	const struct expr *moved = NULL;

	for (size_t i = 0; i < keys->count; i++) {
		columns[1 + i] = keys->items[i];
		stays |= !type_is_canonical(keys->items[i]->type) &&
			 expr_reads(condition, 1 + i, 2 + i);
	}
	if (!stays)
		TRY(inline_expr(&splitter->inliner, condition, columns, &moved));
	struct expr_list *list =
		moved && !may_fail(splitter, moved) ? &splitter->relation.conditions : having;

	expr_list_add(arena, list, list == having ? condition : moved);
	return query_check_memory(arena, splitter->inliner.err);
}

static bool is_idle(const struct query *node)
{
	return node->kind == QUERY_SHARED ||
	       (node->kind == QUERY_ORDER && !node->ordering.key_count &&
		!ordering_cuts(&node->ordering) && node->width == node->inputs[0]->width);
}

static int split_finish(struct splitter *splitter, const struct expr **outputs, size_t width)
{
	struct inliner *inliner = &splitter->inliner;
	struct view_form *form = splitter->form;
	struct expr_list conditions = {0}, having = {0};

	for (size_t at = splitter->chain_count - 1; at-- > 0;) {
		const struct query *node = splitter->chain[at];

		if (is_idle(node))
			continue;
		if (form->tail_count ||
		    (node->kind != QUERY_FILTER && node->kind != QUERY_PROJECT)) {
			LIST_PUSH(inliner->arena, form->tail, form->tail_count, node);
		} else if (node->kind == QUERY_FILTER) {
			TRY(inline_conditions(inliner, node->condition, outputs, &conditions));
		} else {
			width = node->width;
			TRY(inline_exprs(inliner, node->exprs, width, outputs, &outputs));
		}
	}
	form->outputs = outputs;
	form->output_count = width;
	for (size_t i = 0; i < conditions.count; i++)
		TRY(place_having(splitter, conditions.items[i], &having));
	return join_conditions(inliner, having, &form->having);
}

/* Leaves in the relation only the conditions that the join must test. */
static int push_conditions(struct splitter *splitter)
{
	struct relation *relation = &splitter->relation;
	size_t kept = 0;

	for (size_t i = 0; i < relation->conditions.count; i++) {
		const struct expr *condition = relation->conditions.items[i];
		size_t source = relation_reads_source(relation, condition, 1);

		if (condition->kind == EXPR_CONSTANT && condition->value)
			continue;
		if (relation->source_count == 2 &&
		    (relation_reads_source(relation, condition, !source) ||
		     may_fail(splitter, condition)))
			relation->conditions.items[kept++] = condition;
		else
			TRY(relation_push(&splitter->inliner, relation, source, condition));
	}
	relation->conditions.count = kept;
	return 0;
}

int form_make(const struct sql_query *query, struct arena *arena, struct view_form *form,
	      struct error *err)
{
	struct splitter splitter = {{arena, err}, form};

	*form = (struct view_form){0};
	if (query->subquery_count)
		return refuse_view(&splitter.inliner, "can have subqueries only in FROM and WITH");
	if (query->root->nodes > VIEW_NODES_MAX)
		return error_sql(err, "54001", "a view's query may have at most %d steps",
				 VIEW_NODES_MAX);
	TRY(find_grouping(&splitter, query->root));
	const struct query *group = splitter.chain[splitter.chain_count - 1];
	const struct expr **outputs = EXPRS_NEW(arena, group->width);

	TRY(relation_flatten(&splitter.inliner, group->inputs[0], &splitter.relation));
	TRY(split_keys(&splitter, group, outputs));
	TRY(split_finish(&splitter, outputs, group->width));
	TRY(push_conditions(&splitter));
	group = forget_unread(form, group, 1 + splitter.keys.count, arena);
	return sides_lay_out(&splitter.inliner, &splitter.relation, &splitter.window, splitter.keys,
			     group, &form->aggregation);
}

/* Marks which of `width` columns copy a marked one. They begin with the expressions. */
static const bool *carry_marks(struct arena *arena, const struct expr *const *exprs, size_t count,
			       size_t width, const bool *marks)
{
	bool *carried = ARENA_NEW(arena, bool, width);

	for (size_t i = 0; i < count; i++)
		carried[i] = exprs[i]->kind == EXPR_COLUMN && marks[exprs[i]->index];
	return carried;
}

bool form_mixes_windows(const struct view_form *form, struct arena *arena)
{
	bool *first = ARENA_NEW(arena, bool, aggregation_width(&form->aggregation));

	*first = true;
	const bool *is_start =
		carry_marks(arena, form->outputs, form->output_count, form->output_count, first);

	for (size_t i = 0; i < form->tail_count; i++) {
		const struct query *node = form->tail[i];

		if (node->kind == QUERY_PROJECT || node->kind == QUERY_GROUP)
			is_start = carry_marks(arena, node->exprs, node->expr_count, node->width,
					       is_start);
		else if (node->kind == QUERY_HOP)
			is_start = carry_marks(arena, query_columns(arena, node, 0),
					       node->width - 1, node->width, is_start);
		if (ordering_cuts(&node->ordering) ||
		    (node->kind == QUERY_GROUP && !memchr(is_start, true, node->expr_count)))
			return true;
	}
	return false;
}

const struct query *form_finish(const struct view_form *form, struct arena *arena,
				const struct query *groups, const uint32_t *columns)
{
	size_t width = aggregation_width(&form->aggregation);
	const struct expr **own = EXPRS_NEW(arena, width);

	for (size_t i = 0; i < width; i++)
		own[i] = query_column(arena, groups, columns[i]);
	const struct query *query =
		query_filter(arena, query_project(arena, groups, own, width), form->having);

	query = query_project(arena, query, form->outputs, form->output_count);
	for (size_t i = 0; i < form->tail_count; i++) {
		struct query *node = arena_copy(arena, form->tail[i], sizeof(*node));

		node->inputs = arena_copy(arena, &query, sizeof(query));
		node->nodes = query->nodes + 1;
		query = node;
	}
	return query;
}
