/* Splits a view's query at its lowest grouping. What lies under that is flattened, and its window
 * is found among the keys. Of what lies above, the filters on keys alone move down. */
#include "control/sharing/form.h"

#include "control/sharing/relation.h"
#include "control/sharing/term.h"

/* Bounds the recursion, and the work on WITH queries that are read many times. */
#define VIEW_NODES_MAX 2000

struct splitter {
	struct inliner inliner;
	struct view_form *form;
	/* The nodes with one input each, from the root down. The last is the grouping. */
	size_t chain_count;
	const struct query **chain;
	struct relation relation;
	struct hop window;
	const struct expr *starts[2]; /* of the window, for each source */
	struct expr_list keys;	      /* other than the window */
	/* For each source: what its side's columns after the time are. */
	struct expr_list side_columns[2];
};

/* A view that does not group keeps each different row, and how often it came. */
static int count_rows(struct splitter *splitter, const struct query *rows)
{
	static const struct query_aggregate count = {AGGREGATE_COUNT_ROWS, .type = TYPE_INT8};
	struct arena *arena = splitter->inliner.arena;
	const struct expr **keys = query_columns(arena, rows, rows->width);
	size_t key_count = rows->width;

	/* 1.0 and 1.00 are one key, but each must come back as it was. */
	for (size_t i = 0; i < rows->width; i++)
		if (!type_is_canonical(rows->types[i]))
			TRY(build_cast(&(struct expr_builder){arena, .err = splitter->inliner.err},
				       keys[i], TYPE_TEXT, TYPE_NO_MODIFIER, CAST_EXPLICIT,
				       &keys[key_count++]));
	const struct query *group = query_group(arena, rows, keys, key_count, &count, 1);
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

static bool reads_source(const struct relation *relation, const struct expr *expr, size_t source)
{
	size_t boundary = relation->sources[0].width;

	return source ? expr_reads(expr, boundary, SIZE_MAX) : expr_reads(expr, 0, boundary);
}

static bool windows_equal(struct hop left, struct hop right)
{
	return left.size_us == right.size_us && left.slide_us == right.slide_us;
}

/* Returns 1 if the expression is the same window in every strand of the source, and 0 if not. */
static int read_window(struct splitter *splitter, const struct expr *expr, size_t source,
		       struct hop *window)
{
	const struct relation *relation = &splitter->relation;

	if ((expr->type != TYPE_TIMESTAMPTZ && expr->type != TYPE_TIMESTAMP) ||
	    reads_source(relation, expr, !source))
		return 0;
	for (size_t i = 0; i < relation->sources[source].strand_count; i++) {
		const struct strand *strand = &relation->sources[source].strands[i];
		const struct expr *start, *time;
		struct hop found;

		TRY(inline_expr(&splitter->inliner, expr,
				strand_columns(splitter->inliner.arena, relation, source, strand),
				&start));
		if (!expr_is_window(start, &time, &found) ||
		    (i && !windows_equal(found, *window)) ||
		    strand->hops != (found.slide_us < found.size_us))
			return 0;
		*window = found;
	}
	return 1;
}

/* Of several windows the shortest is the view's, and the others are ordinary keys. */
static int find_window(struct splitter *splitter, const struct expr *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct hop window = {0};
		int rc = read_window(splitter, keys[i], 0, &window);

		TRY(rc);
		if (rc && (!splitter->starts[0] || window.size_us < splitter->window.size_us)) {
			splitter->starts[0] = keys[i];
			splitter->window = window;
		}
	}
	if (!splitter->starts[0])
		return refuse_view(&splitter->inliner,
				   "must group by one window: tumble() or hop() of the event time");
	return 0;
}

/* Returns 1 if the condition says that the two sources' rows are in one window, which is a key. */
static int take_join_window(struct splitter *splitter, const struct expr *condition,
			    const struct expr *const *keys, size_t count)
{
	struct hop windows[2] = {0};
	bool is_key = false;

	if (condition->kind != EXPR_CALL || strcmp(expr_call_name(condition), "=") != 0)
		return 0;
	bool is_reversed = reads_source(&splitter->relation, condition->arguments[0], 1);

	for (size_t source = 0; source < 2; source++) {
		const struct expr *start = condition->arguments[source ^ is_reversed];
		int rc = read_window(splitter, start, source, &windows[source]);

		if (rc <= 0)
			return rc;
		splitter->starts[source] = start;
		is_key |= exprs_find(keys, count, start) < count;
	}
	splitter->window = windows[0];
	return is_key && windows_equal(windows[0], windows[1]);
}

static int find_join_window(struct splitter *splitter, const struct expr *const *keys, size_t count)
{
	struct expr_list *conditions = &splitter->relation.conditions;

	for (size_t i = 0; i < conditions->count; i++) {
		int rc = take_join_window(splitter, conditions->items[i], keys, count);

		TRY(rc);
		if (!rc)
			continue;
		/* The rest of the condition stays. The equality is never false within a window. */
		conditions->items[i] = expr_constant(splitter->inliner.arena, TYPE_BOOL, true);
		return 0;
	}
	return refuse_view(&splitter->inliner,
			   "can join two tables only within a window: join on "
			   "tumble(a.ts, size) = tumble(b.ts, size), and group by one of those");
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
	TRY((sources == 1 ? find_window : find_join_window)(splitter, keys, group->expr_count));
	for (size_t i = 0; i < group->expr_count; i++) {
		bool is_window = exprs_find(splitter->starts, sources, keys[i]) < sources;
		size_t at = exprs_find(others->items, others->count, keys[i]);

		if (!is_window && at == others->count)
			LIST_PUSH(arena, others->items, others->count, keys[i]);
		outputs[i] = expr_column(arena, keys[i]->type, is_window ? 0 : 1 + at);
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

	LIST_PUSH(arena, list->items, list->count, list == having ? condition : moved);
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
		size_t source = reads_source(relation, condition, 1);

		if (condition->kind == EXPR_CONSTANT && condition->value)
			continue;
		if (relation->source_count == 2 &&
		    (reads_source(relation, condition, !source) || may_fail(splitter, condition)))
			relation->conditions.items[kept++] = condition;
		else
			TRY(relation_push(&splitter->inliner, relation, source, condition));
	}
	relation->conditions.count = kept;
	return 0;
}

/* The second side's columns are numbered from here until the first side's width is known. */
#define SECOND_SIDE (UINT32_MAX / 2)

/* With one side, a whole expression is a column of it. With two, only the sources' columns are. */
static const struct expr *read_from_sides(void *context, const struct expr *expr)
{
	struct splitter *splitter = context;

	if (splitter->relation.source_count == 2 && expr->kind != EXPR_COLUMN)
		return NULL;
	size_t source = reads_source(&splitter->relation, expr, 1);
	struct expr_list *columns = &splitter->side_columns[source];
	size_t at = exprs_find(columns->items, columns->count, expr);

	if (at == columns->count)
		LIST_PUSH(splitter->inliner.arena, columns->items, columns->count, expr);
	return expr_column(splitter->inliner.arena, expr->type, source * SECOND_SIDE + 1 + at);
}

static const struct expr *close_gap(void *context, const struct expr *expr)
{
	struct splitter *splitter = context;

	if (expr->kind != EXPR_COLUMN || expr->index < SECOND_SIDE)
		return NULL;
	return expr_column(splitter->inliner.arena, expr->type,
			   expr->index - SECOND_SIDE + 1 + splitter->side_columns[0].count);
}

static int check_no_hop(struct splitter *splitter, const struct expr *const *exprs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (expr_tests_membership(exprs[i]))
			return refuse_view(&splitter->inliner,
					   "can only group or join by hop() itself: filter on it, "
					   "and compute from it, after grouping");
	return 0;
}

/* Makes expressions that read the relation's sources read the sides. */
static int move_to_sides(struct splitter *splitter, struct expr_list all)
{
	struct arena *arena = splitter->inliner.arena;

	TRY(check_no_hop(splitter, all.items, all.count));
	for (size_t i = 0; i < all.count; i++)
		all.items[i] = expr_rewrite(arena, all.items[i], read_from_sides, splitter);
	for (size_t i = 0; i < all.count; i++)
		all.items[i] = expr_rewrite(arena, all.items[i], close_gap, splitter);
	return 0;
}

static int make_branch(struct splitter *splitter, size_t source, const struct strand *strand,
		       struct branch *branch)
{
	struct inliner *inliner = &splitter->inliner;
	const struct expr_list *wanted = &splitter->side_columns[source];
	const struct expr *const *inputs =
		strand_columns(inliner->arena, &splitter->relation, source, strand);
	const struct expr **columns = EXPRS_NEW(inliner->arena, 1 + wanted->count);

	*branch = (struct branch){strand->table->id, strand->table->column_count,
				  query_table(inliner->arena, strand->table)->types,
				  .columns = columns};
	TRY(inline_expr(inliner, splitter->starts[source], inputs, columns));
	expr_is_window(columns[0], columns, &(struct hop){0});
	for (size_t i = 0; i < wanted->count; i++)
		TRY(inline_expr(inliner, wanted->items[i], inputs, &columns[1 + i]));
	TRY(check_no_hop(splitter, columns, 1 + wanted->count));
	TRY(check_no_hop(splitter, strand->conditions.items, strand->conditions.count));
	return join_conditions(inliner, strand->conditions, &branch->filter);
}

static int make_sides(struct splitter *splitter, struct aggregation *aggregation)
{
	for (size_t at = 0; at < aggregation->side_count; at++) {
		const struct row_union *source = &splitter->relation.sources[at];
		struct branch *branches =
			ARENA_NEW(splitter->inliner.arena, struct branch, source->strand_count);

		for (size_t i = 0; i < source->strand_count; i++)
			TRY(make_branch(splitter, at, &source->strands[i], &branches[i]));
		aggregation->sides[at] = (struct side){1 + splitter->side_columns[at].count,
						       source->strand_count, branches};
	}
	return 0;
}

static int make_aggregation(struct splitter *splitter, const struct query *group)
{
	struct inliner *inliner = &splitter->inliner;
	const struct relation *relation = &splitter->relation;
	struct aggregation *aggregation = &splitter->form->aggregation;
	struct query_aggregate *aggregates = arena_copy(
		inliner->arena, group->aggregates, group->aggregate_count * sizeof(*aggregates));
	struct expr_list all = splitter->keys; /* then the arguments, then the join's conditions */

	for (size_t i = 0; i < group->aggregate_count; i++) {
		for (size_t at = 0; at < aggregates[i].argument_count; at++) {
			LIST_PUSH(inliner->arena, all.items, all.count, NULL);
			TRY(inline_expr(inliner, aggregates[i].arguments[at], relation->columns,
					&all.items[all.count - 1]));
		}
	}
	for (size_t i = 0; i < relation->conditions.count; i++)
		LIST_PUSH(inliner->arena, all.items, all.count, relation->conditions.items[i]);
	TRY(move_to_sides(splitter, all));
	*aggregation = (struct aggregation){.size_us = splitter->window.size_us,
					    .slide_us = splitter->window.slide_us,
					    .side_count = relation->source_count,
					    .key_count = splitter->keys.count,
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
	return make_sides(splitter, aggregation);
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
	return make_aggregation(&splitter, group);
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
