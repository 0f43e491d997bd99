/* Binds joins, and merges the names of their two sides. */
#include "control/sql/binder.h"

#define JOIN_TYPE(name) PG_QUERY__JOIN_TYPE__JOIN_##name

static void append_columns(struct binder *binder, struct column_list *list,
			   const struct column_list *more, size_t shift)
{
	for (size_t i = 0; i < more->count; i++) {
		struct named_column column = more->items[i];

		column.index += shift;
		LIST_PUSH(binder->arena, list->items, list->count, column);
	}
}

static int add_range(struct binder *binder, struct from_item *item, struct range range)
{
	if (ranges_find(item, range.name))
		return bind_fail(binder, NO_LOCATION, "42712",
				 "table name \"%s\" specified more than once", range.name);
	LIST_PUSH(binder->arena, item->ranges, item->range_count, range);
	return 0;
}

int cross_join(struct binder *binder, const struct from_item *left, const struct from_item *right,
	       struct from_item *result)
{
	size_t shift = left->query->width;
	struct from_item both = {query_join(binder->arena, left->query, right->query, NULL)};

	TRY(bind_check_width(binder, both.query->width, PLAN_WIDTH_MAX));
	append_columns(binder, &both.columns, &left->columns, 0);
	append_columns(binder, &both.columns, &right->columns, shift);
	for (size_t i = 0; i < left->range_count; i++)
		LIST_PUSH(binder->arena, both.ranges, both.range_count, left->ranges[i]);
	for (size_t i = 0; i < right->range_count; i++) {
		struct range range = {right->ranges[i].name, right->ranges[i].schema};

		append_columns(binder, &range.columns, &right->ranges[i].columns, shift);
		TRY(add_range(binder, &both, range));
	}
	*result = both;
	return 0;
}

/* A join by USING or NATURAL, whose sides' columns of one name become one. */
struct merger {
	struct binder *binder;
	const PgQuery__JoinExpr *join;
	const struct from_item *sides[2];
	const struct query *pairs;
	bool *merged;		   /* for each column of `pairs` */
	const struct expr **exprs; /* the columns of `pairs`, then the merged ones */
	const struct expr **tests;
	struct column_list columns;
};

static int find_merged(struct merger *merger, size_t side, const char *name,
		       const struct expr **expr)
{
	const char *side_name = side ? "right" : "left";
	const struct named_column *column;
	size_t found = columns_find(&merger->sides[side]->columns, name, &column);

	if (!found)
		return bind_fail(
			merger->binder, NO_LOCATION, "42703",
			"column \"%s\" specified in USING clause does not exist in %s table", name,
			side_name);
	if (found > 1)
		return bind_fail(merger->binder, NO_LOCATION, "42702",
				 "common column name \"%s\" appears more than once in %s table",
				 name, side_name);
	size_t index = column->index + (side ? merger->sides[0]->query->width : 0);

	if (merger->merged[index])
		return bind_fail(merger->binder, NO_LOCATION, "42701",
				 "column name \"%s\" appears more than once in USING clause", name);
	merger->merged[index] = true;
	*expr = merger->exprs[index];
	return 0;
}

static int merge_column(struct merger *merger, const char *name)
{
	struct binder *binder = merger->binder;
	PgQuery__JoinType type = merger->join->jointype;
	size_t at = merger->columns.count, index = merger->pairs->width + at;
	const struct expr *pair[2];

	TRY(find_merged(merger, 0, name, &pair[0]));
	TRY(find_merged(merger, 1, name, &pair[1]));
	const struct expr *left = pair[0], *right = pair[1];

	TRY(build_common_type(&binder->build, "JOIN/USING", pair, 2));
	TRY(build_operator(&binder->build, "=", left, right, &merger->tests[at]));
	const struct expr *value = pair[type == JOIN_TYPE(RIGHT) ||
					(type == JOIN_TYPE(INNER) && pair[0]->kind != EXPR_COLUMN)];

	if (type == JOIN_TYPE(FULL))
		TRY(build_form(&binder->build, EXPR_COALESCE, pair, 2, &value));
	merger->exprs[index] = value;
	/* Where it is simply one side's column, GROUP BY may name it either way. */
	LIST_PUSH(binder->arena, merger->columns.items, merger->columns.count,
		  {name, "unnamed_join", value->kind == EXPR_COLUMN ? value->index : index});
	return 0;
}

static struct query *join_on(struct binder *binder, const PgQuery__JoinExpr *join,
			     const struct query *pairs, const struct expr *condition)
{
	struct query *query =
		query_join(binder->arena, pairs->inputs[0], pairs->inputs[1], condition);
	bool is_full = join->jointype == JOIN_TYPE(FULL);

	query->keeps_unmatched[0] = is_full || join->jointype == JOIN_TYPE(LEFT);
	query->keeps_unmatched[1] = is_full || join->jointype == JOIN_TYPE(RIGHT);
	return query;
}

static int bind_merged_join(struct binder *binder, const PgQuery__JoinExpr *join,
			    const struct from_item sides[2], struct from_item *item)
{
	struct arena *arena = binder->arena;
	size_t width = item->query->width;
	struct merger merger = {binder,
				join,
				{&sides[0], &sides[1]},
				item->query,
				ARENA_NEW(arena, bool, width),
				query_columns(arena, item->query, width),
				EXPRS_NEW(arena, width)};
	const struct named_column *other;
	const struct expr *condition = NULL;

	for (size_t i = 0; i < join->n_using_clause; i++)
		TRY(merge_column(&merger, join->using_clause[i]->string->sval));
	for (size_t i = 0; join->is_natural && i < sides[0].columns.count; i++)
		if (columns_find(&sides[1].columns, sides[0].columns.items[i].name, &other))
			TRY(merge_column(&merger, other->name));
	if (merger.columns.count)
		TRY(build_form(&binder->build, EXPR_AND, merger.tests, merger.columns.count,
			       &condition));
	if (join->join_using_alias)
		TRY(add_range(
			binder, item,
			(struct range){join->join_using_alias->aliasname, NULL, merger.columns}));
	item->query = query_project(arena, join_on(binder, join, item->query, condition),
				    merger.exprs, width + merger.columns.count);
	for (size_t i = 0; i < item->columns.count; i++)
		if (!merger.merged[item->columns.items[i].index])
			LIST_PUSH(arena, merger.columns.items, merger.columns.count,
				  item->columns.items[i]);
	item->columns = merger.columns;
	return bind_check_width(binder, item->query->width, PLAN_WIDTH_MAX);
}

int bind_join(struct binder *binder, const struct scope *scope, const PgQuery__JoinExpr *join,
	      struct from_item *item)
{
	struct scope joined = scope_for(scope, "JOIN conditions");
	struct from_item sides[2];
	const struct expr *condition;

	TRY(bind_from_item(binder, scope, join->larg, &sides[0]));
	TRY(bind_from_item(binder, scope, join->rarg, &sides[1]));
	TRY(cross_join(binder, &sides[0], &sides[1], item));
	if (join->is_natural || join->n_using_clause) {
		TRY(bind_merged_join(binder, join, sides, item));
	} else {
		joined.from = item;
		TRY(bind_condition(binder, &joined, "JOIN/ON", join->quals, &condition));
		item->query = join_on(binder, join, item->query, condition);
	}
	return 0;
}
