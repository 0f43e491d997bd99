/* Binds the subqueries that stand inside expressions: scalar ones, EXISTS, IN and NOT IN. */
#include "control/sql/binder.h"

#define LINK(name) PG_QUERY__SUB_LINK_TYPE__##name##_SUBLINK

/* One that is written twice runs once, and may stand in both GROUP BY and the select list. */
static const struct expr *add_subquery(struct binder *binder, const struct query *query,
				       bool is_scalar)
{
	size_t at = 0, count = binder->subquery_count;

	while (at < count && (binder->subquery_is_scalar[at] != is_scalar ||
			      !query_equal(binder->subqueries[at], query)))
		at++;
	if (at == count) {
		LIST_PUSH(binder->arena, binder->subquery_is_scalar, count, is_scalar);
		LIST_PUSH(binder->arena, binder->subqueries, binder->subquery_count, query);
	}
	return expr_parameter(binder->arena, is_scalar ? query->types[0] : TYPE_BOOL,
			      SUBQUERY_FIRST + at);
}

/* Scans no further than `limit` rows. */
static const struct query *first_rows(struct binder *binder, const struct query *query,
				      uint64_t limit)
{
	return query_order(binder->arena, query, query->width,
			   &(struct ordering){.has_limit = true, .limit = limit});
}

static int bind_exists(struct binder *binder, struct selection *selection,
		       const struct expr **result)
{
	selection->count = 1;
	selection->exprs = EXPRS_NEW(binder->arena, 1);
	selection->exprs[0] = expr_constant(binder->arena, TYPE_BOOL, true);
	selection->ordering.key_count = 0;
	*result = add_subquery(binder, first_rows(binder, selection_rows(binder, selection), 1),
			       true);
	return build_operator(&binder->build, "is not null", NULL, *result, result);
}

/* Brings a value and the subquery's column to the form in which equal means identical. */
static int match_types(struct binder *binder, const struct expr **probe, const struct expr **column)
{
	const struct expr *pair[] = {*probe, *column}, *test;

	TRY(build_operator(&binder->build, "=", *probe, *column, &test));
	TRY(build_comparable(&binder->build, pair));
	*probe = pair[0];
	*column = pair[1];
	return 0;
}

static int bind_membership(struct binder *binder, const struct scope *scope,
			   const PgQuery__SubLink *link, struct selection *selection,
			   const struct expr **result)
{
	const char *name =
		link->n_oper_name ? builtin_name(link->oper_name, link->n_oper_name) : "=";
	bool negated = link->sub_link_type == LINK(ALL);
	const struct expr **probes;
	size_t count;

	if (!name || strcmp(name, negated ? "<>" : "=") != 0)
		return bind_refuse(binder, link->location,
				   "comparing with a subquery by other than IN, = ANY or <> ALL");
	TRY(bind_row(binder, scope, link->testexpr, &probes, &count));
	if (count != selection->count)
		return bind_fail(binder, link->location, "42601", "subquery has too %s columns",
				 count < selection->count ? "many" : "few");
	selection_cut(binder, selection);
	for (size_t i = 0; i < count; i++)
		TRY_AT(binder, link->location,
		       match_types(binder, &probes[i], &selection->exprs[i]));
	struct expr member = *add_subquery(binder, selection_rows(binder, selection), false);

	member.argument_count = count;
	*result = expr_with_arguments(binder->arena, &member, probes);
	if ((*result)->nodes > EXPR_NODES_MAX)
		return bind_fail(binder, link->location, "54001", "the expression is too large");
	return negated ? build_operator(&binder->build, "not", NULL, *result, result) : 0;
}

int bind_subquery(struct binder *binder, const struct scope *scope, const PgQuery__SubLink *link,
		  const struct expr **result)
{
	struct selection selection;

	if (binder->subquery_count >= PLAN_STAGES_MAX)
		return bind_fail(binder, link->location, "54001",
				 "a statement may have at most %d subqueries", PLAN_STAGES_MAX);
	TRY(bind_select_node(binder, scope, link->subselect, &selection));
	TRY(selection_type(binder, &selection));
	switch (link->sub_link_type) {
	case LINK(EXISTS):
		origin_add(binder, (struct origin){link, "exists"});
		return bind_exists(binder, &selection, result);
	case LINK(ANY):
	case LINK(ALL):
		return bind_membership(binder, scope, link, &selection, result);
	case LINK(EXPR):
		if (selection.count != 1)
			return bind_fail(binder, link->location, "42601",
					 "subquery must return only one column");
		origin_add(binder, (struct origin){link, selection.names[0]});
		*result = add_subquery(binder, selection_rows(binder, &selection), true);
		return 0;
	default:
		return bind_refuse(binder, link->location, "an array outside ANY or ALL");
	}
}
