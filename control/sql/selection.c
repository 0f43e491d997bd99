/* Applies a selection's pending projection, order and limit, in the way that its reader needs. */
#include "control/sql/binder.h"

struct selection selection_of(struct binder *binder, const struct query *query, const char **names)
{
	return (struct selection){query, query->width, query_columns(binder->arena, query, 0),
				  names};
}

/* Projects the columns, and after them the sort keys that are not among them. The selection then
 * reads the projection, except that its untyped literals stay as they are. */
static void project(struct binder *binder, struct selection *selection)
{
	struct arena *arena = binder->arena;
	struct ordering *ordering = &selection->ordering;
	struct sort_key *keys = ordering_copy_keys(arena, ordering);
	const struct expr **exprs = EXPRS_NEW(arena, selection->count + ordering->key_count);
	size_t count = selection->count;

	for (size_t i = 0; i < count; i++) {
		exprs[i] = selection->exprs[i];
		if (exprs[i]->untyped)
			exprs[i] = expr_null(arena, TYPE_TEXT);
		else
			selection->exprs[i] = expr_column(arena, exprs[i]->type, i);
	}
	for (size_t i = 0; i < ordering->key_count; i++) {
		size_t at = exprs_find(exprs, count, keys[i].expr);

		if (at == count)
			exprs[count++] = keys[i].expr;
		keys[i].expr = expr_column(arena, exprs[at]->type, at);
	}
	selection->source = query_project(arena, selection->source, exprs, count);
}

void selection_cut(struct binder *binder, struct selection *selection)
{
	struct ordering *ordering = &selection->ordering;

	if (!ordering_cuts(ordering))
		return;
	project(binder, selection);
	selection->source =
		query_order(binder->arena, selection->source, selection->source->width, ordering);
	*ordering = (struct ordering){ordering->key_count, ordering->keys};
}

int selection_type(struct binder *binder, struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		TRY(bind_default_type(binder, &selection->exprs[i]));
	return 0;
}

const struct query *selection_rows(struct binder *binder, struct selection *selection)
{
	selection_cut(binder, selection);
	return query_project(binder->arena, selection->source, selection->exprs, selection->count);
}

int selection_item(struct binder *binder, struct selection *selection, struct from_item *item)
{
	struct named_column *columns =
		ARENA_NEW(binder->arena, struct named_column, selection->count);

	TRY(selection_type(binder, selection));
	selection_cut(binder, selection);
	project(binder, selection);
	for (size_t i = 0; i < selection->count; i++)
		columns[i] = (struct named_column){selection->names[i], "", i};
	*item = (struct from_item){
		selection->source, {selection->count, columns}, .ordering = selection->ordering};
	return 0;
}

int selection_finish(struct binder *binder, struct selection *selection,
		     const struct sql_query **result)
{
	struct column *columns = ARENA_NEW(binder->arena, struct column, selection->count);
	struct sql_query *query = ARENA_NEW(binder->arena, struct sql_query, 1);

	TRY(selection_type(binder, selection));
	project(binder, selection);
	for (size_t i = 0; i < selection->count; i++)
		columns[i] = (struct column){selection->names[i], selection->exprs[i]->type};
	*query = (struct sql_query){
		.root = query_order(binder->arena, selection->source, selection->count,
				    &selection->ordering),
		.column_count = selection->count,
		.columns = columns,
		.subquery_count = binder->subquery_count,
		.subqueries = binder->subqueries,
		.zone = binder->environment->zone,
		.now = binder->environment->now,
	};
	*result = query;
	return 0;
}
