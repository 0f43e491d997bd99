#include "control/sharing/view_window.h"

struct search {
	struct inliner *inliner;
	struct relation *relation;
	struct view_window *found;
};

static bool windows_equal(struct hop left, struct hop right)
{
	return left.size_us == right.size_us && left.slide_us == right.slide_us;
}

/* Returns 1 if the expression is the same window in every strand of the source, and 0 if not. */
static int read_window(struct search *search, const struct expr *expr, size_t source,
		       struct hop *window)
{
	const struct relation *relation = search->relation;

	if ((expr->type != TYPE_TIMESTAMPTZ && expr->type != TYPE_TIMESTAMP) ||
	    relation_reads_source(relation, expr, !source))
		return 0;
	for (size_t i = 0; i < relation->sources[source].strand_count; i++) {
		const struct strand *strand = &relation->sources[source].strands[i];
		const struct expr *start, *time;
		struct hop own;

		TRY(inline_expr(search->inliner, expr,
				strand_columns(search->inliner->arena, relation, source, strand),
				&start));
		if (!expr_is_window(start, &time, &own) || (i && !windows_equal(own, *window)) ||
		    strand->hops != (own.slide_us < own.size_us))
			return 0;
		*window = own;
	}
	return 1;
}

/* Of several windows the shortest is the view's, and the others are ordinary keys. */
static int find_window(struct search *search, const struct expr *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct hop window = {0};
		int rc = read_window(search, keys[i], 0, &window);

		TRY(rc);
		if (rc &&
		    (!search->found->starts[0] || window.size_us < search->found->hop.size_us)) {
			search->found->starts[0] = keys[i];
			search->found->hop = window;
		}
	}
	if (!search->found->starts[0])
		return refuse_view(search->inliner,
				   "must group by one window: tumble() or hop() of the event time");
	return 0;
}

/* Returns 1 if the condition says that the two sources' rows are in one window, which is a key. */
static int take_join_window(struct search *search, const struct expr *condition,
			    const struct expr *const *keys, size_t count)
{
	struct hop windows[2] = {0};
	bool is_key = false;

	if (condition->kind != EXPR_CALL || strcmp(expr_call_name(condition), "=") != 0)
		return 0;
	bool is_reversed = relation_reads_source(search->relation, condition->arguments[0], 1);

	for (size_t source = 0; source < 2; source++) {
		const struct expr *start = condition->arguments[source ^ is_reversed];
		int rc = read_window(search, start, source, &windows[source]);

		if (rc <= 0)
			return rc;
		search->found->starts[source] = start;
		is_key |= exprs_find(keys, count, start) < count;
	}
	search->found->hop = windows[0];
	return is_key && windows_equal(windows[0], windows[1]);
}

static int find_join_window(struct search *search, const struct expr *const *keys, size_t count)
{
	struct expr_list *conditions = &search->relation->conditions;

	for (size_t i = 0; i < conditions->count; i++) {
		int rc = take_join_window(search, conditions->items[i], keys, count);

		TRY(rc);
		if (!rc)
			continue;
		/* The rest of the condition stays. The equality is never false within a window. */
		conditions->items[i] = expr_constant(search->inliner->arena, TYPE_BOOL, true);
		return 0;
	}
	return refuse_view(search->inliner,
			   "can join two tables only within a window: join on "
			   "tumble(a.ts, size) = tumble(b.ts, size), and group by one of those");
}

int view_window_find(struct inliner *inliner, struct relation *relation,
		     const struct expr *const *keys, size_t count, struct view_window *window)
{
	struct search search = {inliner, relation, window};

	*window = (struct view_window){0};
	return (relation->source_count == 1 ? find_window : find_join_window)(&search, keys, count);
}
