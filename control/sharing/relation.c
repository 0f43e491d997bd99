/* Flattens a bound query from its tables upwards, substituting each node's inputs into it. */
#include "control/sharing/relation.h"

#include "control/catalog/foreign.h"
#include "control/sql/window.h"

#define STRANDS_MAX 64
#define WEIGHT_MAX ((size_t)2 * EXPR_NODES_MAX)
/* About what normal forms take, for each unit of weight. */
#define BYTES_PER_WEIGHT 128

static const struct expr *substitute(void *columns, const struct expr *expr)
{
	return expr->kind == EXPR_COLUMN ? ((const struct expr **)columns)[expr->index] : NULL;
}

const struct expr *expr_substitute(struct arena *arena, const struct expr *expr,
				   const struct expr *const *columns)
{
	return expr_rewrite(arena, expr, substitute, (void *)columns);
}

/* The work of putting it in normal form, where each condition may rebuild all that it holds. */
static size_t weigh(const struct expr *expr)
{
	size_t weight = expr->type == TYPE_BOOL ? expr->nodes : 1;

	for (size_t i = 0; i < (expr->kind == EXPR_IN ? 1 : expr->argument_count); i++)
		weight += weigh(expr->arguments[i]);
	return weight;
}

int inline_expr(struct inliner *inliner, const struct expr *expr, const struct expr *const *columns,
		const struct expr **result)
{
	*result = expr_substitute(inliner->arena, expr, columns);
	/* An AND may yet be put above it. */
	bool fits = (*result)->nodes < EXPR_NODES_MAX && (*result)->depth < EXPR_DEPTH_MAX;

	inliner->weight += fits ? weigh(*result) : 0;
	if (!fits || inliner->weight > WEIGHT_MAX)
		return error_sql(inliner->err, "54001",
				 "the view is too complex, with its subqueries written out");
	if (inliner->weight * BYTES_PER_WEIGHT > budget_room(inliner->arena->budget))
		return error_set(inliner->err, -ENOMEM,
				 "out of memory: planning the view needs more than the memory "
				 "limit leaves for it");
	return 0;
}

int inline_exprs(struct inliner *inliner, const struct expr *const *exprs, size_t count,
		 const struct expr *const *columns, const struct expr ***results)
{
	const struct expr **inlined = EXPRS_NEW(inliner->arena, count);

	for (size_t i = 0; i < count; i++)
		TRY(inline_expr(inliner, exprs[i], columns, &inlined[i]));
	*results = inlined;
	return query_check_memory(inliner->arena, inliner->err);
}

static void add_conjuncts(struct arena *arena, const struct expr *condition, struct expr_list *list)
{
	if (condition->kind != EXPR_AND)
		expr_list_add(arena, list, condition);
	for (size_t i = 0; condition->kind == EXPR_AND && i < condition->argument_count; i++)
		add_conjuncts(arena, condition->arguments[i], list);
}

int inline_conditions(struct inliner *inliner, const struct expr *condition,
		      const struct expr *const *columns, struct expr_list *list)
{
	if (!condition)
		return 0;
	TRY(inline_expr(inliner, condition, columns, &condition));
	add_conjuncts(inliner->arena, condition, list);
	return 0;
}

int join_conditions(struct inliner *inliner, struct expr_list list, const struct expr **condition)
{
	*condition = list.count ? list.items[0] : NULL;
	if (list.count < 2)
		return 0;
	return build_form(&(struct expr_builder){inliner->arena, .err = inliner->err}, EXPR_AND,
			  list.items, list.count, condition);
}

const struct expr *const *strand_columns(struct arena *arena, const struct relation *relation,
					 size_t source, const struct strand *strand)
{
	size_t first = relation->sources[0].width, width = relation->sources[1].width;

	if (!source)
		return strand->columns;
	const struct expr **columns = EXPRS_NEW(arena, first + width);

	memcpy(columns + first, strand->columns, width * sizeof(*columns));
	return columns;
}

bool relation_reads_source(const struct relation *relation, const struct expr *expr, size_t source)
{
	size_t boundary = relation->sources[0].width;

	return source ? expr_reads(expr, boundary, SIZE_MAX) : expr_reads(expr, 0, boundary);
}

int relation_push(struct inliner *inliner, struct relation *relation, size_t source,
		  const struct expr *condition)
{
	for (size_t i = 0; i < relation->sources[source].strand_count; i++) {
		struct strand *strand = &relation->sources[source].strands[i];

		TRY(inline_conditions(inliner, condition,
				      strand_columns(inliner->arena, relation, source, strand),
				      &strand->conditions));
	}
	return query_check_memory(inliner->arena, inliner->err);
}

bool expr_is_window(const struct expr *expr, const struct expr **time, struct hop *window)
{
	if (expr->kind == EXPR_PARAMETER) {
		*time = expr->arguments[0];
		*window = (struct hop){expr->arguments[1]->value, expr->arguments[2]->value};
		return true;
	}
	if (!window_is_tumble(expr, time, &window->size_us))
		return false;
	window->slide_us = window->size_us;
	return true;
}

static int flatten_table(struct inliner *inliner, const struct query *query,
			 struct relation *relation)
{
	struct strand *strand = ARENA_NEW(inliner->arena, struct strand, 1);

	if (!query->table->id || table_is_foreign(query->table))
		return refuse_view(inliner, "can read only tables that Weir stores");
	*strand = (struct strand){query->table, .columns = query_columns(inliner->arena, query, 0)};
	*relation = (struct relation){1, {{query->width, 1, strand}}, .columns = strand->columns};
	return 0;
}

/* An input of a union or a join, with its conditions moved to its tables. */
static int flatten_input(struct inliner *inliner, const struct query *query,
			 struct relation *relation)
{
	TRY(relation_flatten(inliner, query, relation));
	if (relation->source_count > 1)
		return refuse_view(inliner, "can have one join, which no UNION ALL may hold");
	for (size_t i = 0; i < relation->conditions.count; i++)
		TRY(relation_push(inliner, relation, 0, relation->conditions.items[i]));
	return 0;
}

static int flatten_union(struct inliner *inliner, const struct query *query,
			 struct relation *relation)
{
	struct row_union all = {query->width};

	for (size_t i = 0; i < query->input_count; i++) {
		TRY(flatten_input(inliner, query->inputs[i], relation));
		for (size_t at = 0; at < relation->sources[0].strand_count; at++) {
			struct strand strand = relation->sources[0].strands[at];

			TRY(inline_exprs(inliner, relation->columns, query->width, strand.columns,
					 &strand.columns));
			LIST_PUSH(inliner->arena, all.strands, all.strand_count, strand);
		}
		if (all.strand_count > STRANDS_MAX)
			return error_sql(inliner->err, "54001",
					 "a view's UNION ALL may have at most %d parts",
					 STRANDS_MAX);
	}
	*relation = (struct relation){1, {all}, .columns = query_columns(inliner->arena, query, 0)};
	return 0;
}

static int flatten_join(struct inliner *inliner, const struct query *query,
			struct relation *relation)
{
	size_t left_width = query->inputs[0]->width;
	struct relation left, right;

	if (query->keeps_unmatched[0] || query->keeps_unmatched[1])
		return refuse_view(inliner, "cannot have an outer join");
	TRY(flatten_input(inliner, query->inputs[0], &left));
	TRY(flatten_input(inliner, query->inputs[1], &right));
	const struct expr **shifted = EXPRS_NEW(inliner->arena, right.sources[0].width);
	const struct expr **columns = EXPRS_NEW(inliner->arena, query->width);

	for (size_t i = 0; i < right.sources[0].width; i++)
		shifted[i] = expr_column(inliner->arena, right.sources[0].strands->columns[i]->type,
					 left.sources[0].width + i);
	memcpy(columns, left.columns, left_width * sizeof(*columns));
	for (size_t i = left_width; i < query->width; i++)
		TRY(inline_expr(inliner, right.columns[i - left_width], shifted, &columns[i]));
	*relation = (struct relation){2, {left.sources[0], right.sources[0]}, .columns = columns};
	return inline_conditions(inliner, query->condition, columns, &relation->conditions);
}

static int add_hop(struct inliner *inliner, const struct query *query, struct relation *relation)
{
	struct arena *arena = inliner->arena;
	const struct expr **columns = EXPRS_NEW(arena, query->width);
	const struct expr *arguments[] = {NULL, expr_constant(arena, TYPE_INT8, query->hop.size_us),
					  expr_constant(arena, TYPE_INT8, query->hop.slide_us)};
	struct expr start = {EXPR_PARAMETER, query->exprs[0]->type,
			     .argument_count = COUNT_OF(arguments)};

	if (relation->source_count > 1)
		return refuse_view(inliner, "with a join needs hop() in a subquery for each table, "
					    "and the two joined on it");
	TRY(inline_expr(inliner, query->exprs[0], relation->columns, arguments));
	memcpy(columns, relation->columns, (query->width - 1) * sizeof(*columns));
	columns[query->width - 1] = expr_with_arguments(arena, &start, arguments);
	relation->columns = columns;
	for (size_t i = 0; i < relation->sources[0].strand_count; i++)
		relation->sources[0].strands[i].hops++;
	return 0;
}

static int apply_node(struct inliner *inliner, const struct query *query, struct relation *relation)
{
	const struct expr **columns;

	switch (query->kind) {
	case QUERY_FILTER:
		return inline_conditions(inliner, query->condition, relation->columns,
					 &relation->conditions);
	case QUERY_PROJECT:
		TRY(inline_exprs(inliner, query->exprs, query->width, relation->columns, &columns));
		relation->columns = columns;
		return 0;
	case QUERY_HOP:
		return add_hop(inliner, query, relation);
	case QUERY_ORDER:
		return ordering_cuts(&query->ordering)
			       ? refuse_view(inliner,
					     "cannot have LIMIT or OFFSET under its window")
			       : 0;
	case QUERY_SHARED:
		return 0;
	default:
		return refuse_view(inliner,
				   "has one GROUP BY, above any join or UNION ALL; it cannot have "
				   "grouping sets, or combine subqueries that are grouped");
	}
}

int relation_flatten(struct inliner *inliner, const struct query *query, struct relation *relation)
{
	if (query->kind == QUERY_TABLE)
		return flatten_table(inliner, query, relation);
	if (query->kind == QUERY_UNION)
		return flatten_union(inliner, query, relation);
	if (query->kind == QUERY_JOIN)
		return flatten_join(inliner, query, relation);
	if (!query->input_count)
		return refuse_view(inliner, "can read only tables that Weir stores");
	TRY(relation_flatten(inliner, query->inputs[0], relation));
	return apply_node(inliner, query, relation);
}
