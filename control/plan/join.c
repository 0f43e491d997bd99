/* Plans joins. The largest input streams; each other is closed into a side, which the stream looks
 * up by equality or by prefix where a condition allows that. */
#include "control/plan/flow.h"

/* An input with more rows than this streams even if an outer join must keep the other's rows. */
#define SIDE_ROWS_COMFORTABLE 10000

/* An input, whose columns start at `first` among the join's. */
struct member {
	const struct query *query;
	size_t first;
	struct expr_list conditions; /* over its own columns */
	bool joined;
};

struct joiner {
	struct planner *planner;
	const struct query *query;
	size_t member_count;
	struct member *members;
	struct expr_list pending; /* over the join's columns */
	bool *wanted;
	uint32_t *owners; /* each column's member */
};

struct shift {
	struct arena *arena;
	ptrdiff_t distance;
};

static const struct expr *shift_column(void *context, const struct expr *expr)
{
	const struct shift *shift = context;

	return expr->kind == EXPR_COLUMN
		       ? expr_column(shift->arena, expr->type, expr->index + shift->distance)
		       : NULL;
}

static const struct expr *shifted(struct arena *arena, const struct expr *expr, ptrdiff_t distance)
{
	return expr && distance
		       ? expr_rewrite(arena, expr, shift_column, &(struct shift){arena, distance})
		       : expr;
}

static bool reads_member(const struct expr *expr, const struct member *member)
{
	return expr_reads(expr, member->first, member->first + member->query->width);
}

static bool reads_only(const struct expr *expr, const struct member *member)
{
	return !expr_reads(expr, 0, member->first) &&
	       !expr_reads(expr, member->first + member->query->width, SIZE_MAX);
}

/* A member that the expression reads and that is not joined yet, or NULL. */
static struct member *find_awaited(const struct joiner *joiner, const struct expr *expr)
{
	struct member *member =
		expr->kind == EXPR_COLUMN ? &joiner->members[joiner->owners[expr->index]] : NULL;

	for (size_t i = 0; !member && i < expr->argument_count; i++)
		member = find_awaited(joiner, expr->arguments[i]);
	return member && !member->joined ? member : NULL;
}

/* Gives the member the conditions that read no other, and leaves the rest. */
static void give_conditions(struct joiner *joiner, struct member *member, struct expr_list *from)
{
	struct planner *planner = joiner->planner;
	struct expr_list rest = {0};

	for (size_t i = 0; i < from->count; i++) {
		if (reads_only(from->items[i], member))
			conditions_add(
				planner, &member->conditions,
				shifted(planner->arena, from->items[i], -(ptrdiff_t)member->first));
		else
			conditions_add(planner, &rest, from->items[i]);
	}
	*from = rest;
}

/* Gives a flow as wide as the join, with only the member's columns. */
static int plan_member(struct joiner *joiner, const struct member *member, struct flow *flow)
{
	struct planner *planner = joiner->planner;
	const struct expr **exprs = EXPRS_NEW(planner->arena, joiner->query->width);

	for (size_t i = 0; i < member->query->width; i++)
		if (joiner->wanted[member->first + i])
			exprs[member->first + i] = query_column(planner->arena, member->query, i);
	TRY(plan_node(planner, member->query,
		      (struct demand){joiner->wanted + member->first, member->conditions}, flow));
	return flow_project(planner, flow, exprs, joiner->query->width);
}

enum link_kind {
	LINK_NONE,
	LINK_PREFIX,
	LINK_STRICT_PREFIX, /* found as a prefix, and then tested */
	LINK_EQUAL,
};

/* How a condition lets the stream look up a member. `ends` gets the stream's operand and the
 * member's. */
static enum link_kind find_link(const struct joiner *joiner, const struct member *member,
				const struct expr *condition, const struct expr *ends[2])
{
	if (condition->kind != EXPR_CALL || condition->argument_count != 2)
		return LINK_NONE;
	size_t side = reads_member(condition->arguments[1], member);
	const char *name = expr_call_name(condition);

	ends[0] = condition->arguments[!side];
	ends[1] = condition->arguments[side];
	if (!reads_member(ends[1], member) || !reads_only(ends[1], member) ||
	    find_awaited(joiner, ends[0]))
		return LINK_NONE;
	if (strcmp(name, "=") == 0)
		return LINK_EQUAL;
	if (ends[0]->type != TYPE_INET && ends[0]->type != TYPE_CIDR)
		return LINK_NONE;
	if (strcmp(name, side ? "<<=" : ">>=") == 0)
		return LINK_PREFIX;
	return strcmp(name, side ? "<<" : ">>") == 0 ? LINK_STRICT_PREFIX : LINK_NONE;
}

/* A join step in the making, and the columns of its side. */
struct lookup {
	struct plan_step step;
	struct expr_list side;
};

/* Takes the keys, and then a prefix, out of the pending conditions. */
static int take_links(struct joiner *joiner, const struct member *member, struct lookup *lookup)
{
	struct planner *planner = joiner->planner;
	const struct expr **probes = NULL, *network = NULL;
	struct expr_list rest = {0};

	for (size_t i = 0; i < joiner->pending.count; i++) {
		const struct expr *condition = joiner->pending.items[i], *ends[2];
		enum link_kind kind = find_link(joiner, member, condition, ends);

		if (kind == LINK_EQUAL) {
			TRY(build_comparable(&planner->build, ends));
			LIST_PUSH(planner->arena, probes, lookup->step.expr_count, ends[0]);
			expr_list_add(planner->arena, &lookup->side, ends[1]);
			continue;
		}
		if (kind != LINK_PREFIX || network)
			conditions_add(planner, &rest, condition);
		if (kind != LINK_NONE && !network) {
			lookup->step.address = ends[0];
			network = ends[1];
		}
	}
	if (network)
		expr_list_add(planner->arena, &lookup->side, network);
	lookup->step.exprs = probes;
	joiner->pending = rest;
	return 0;
}

/* An outer join tests all the pending conditions itself. An inner one leaves them to a filter. */
static int join_member(struct joiner *joiner, struct member *member, const bool *wanted_later,
		       bool keeps_unmatched, struct flow *flow)
{
	struct planner *planner = joiner->planner;
	struct lookup lookup = {{STEP_JOIN, .keeps_unmatched = keeps_unmatched}};
	struct flow side;

	TRY(take_links(joiner, member, &lookup));
	const bool *read = demand_all_columns(
		planner, (struct demand){wanted_later, joiner->pending}, joiner->query->width);
	const struct expr **places =
		EXPRS_NEW(planner->arena, lookup.side.count + member->query->width);

	for (size_t i = member->first; i < member->first + member->query->width; i++) {
		if (!read[i])
			continue;
		const struct expr *column = query_column(planner->arena, joiner->query, i);

		places[expr_list_place(planner->arena, &lookup.side, 0, column)] = column;
	}
	if (keeps_unmatched && joiner->pending.count) {
		TRY(build_form(&planner->build, EXPR_AND, joiner->pending.items,
			       joiner->pending.count, &lookup.step.condition));
		if (expr_tests_membership(lookup.step.condition))
			return error_set(
				planner->err, -ENOTSUP,
				"IN (subquery) in an outer join's condition is not supported");
	}
	TRY(plan_member(joiner, member, &side));
	TRY(flow_project(planner, &side, lookup.side.items, lookup.side.count));
	TRY(flow_close(planner, &side, (struct plan_stage){0}, 0, &lookup.step.side));
	member->joined = true;
	return flow_add_step(planner, flow, &lookup.step, places, lookup.side.count);
}

static bool is_inner_join(const struct query *query)
{
	return query->kind == QUERY_JOIN && !query->keeps_unmatched[0] &&
	       !query->keeps_unmatched[1];
}

static void add_member(struct joiner *joiner, const struct query *query, size_t first)
{
	for (size_t i = 0; i < query->width; i++)
		joiner->owners[first + i] = joiner->member_count;
	LIST_PUSH(joiner->planner->arena, joiner->members, joiner->member_count, {query, first});
}

/* Inner joins may run in any order, so a tree of them is one list. */
static void gather_members(struct joiner *joiner, const struct query *query, size_t first)
{
	if (!is_inner_join(query)) {
		add_member(joiner, query, first);
		return;
	}
	gather_members(joiner, query->inputs[0], first);
	gather_members(joiner, query->inputs[1], first + query->inputs[0]->width);
	conditions_add(joiner->planner, &joiner->pending,
		       shifted(joiner->planner->arena, query->condition, (ptrdiff_t)first));
}

/* A member that can be looked up, or else the smallest. */
static struct member *next_member(const struct joiner *joiner)
{
	struct member *smallest = NULL;
	const struct expr *ends[2];

	for (size_t i = 0; i < joiner->pending.count; i++) {
		struct member *member = find_awaited(joiner, joiner->pending.items[i]);

		if (member && find_link(joiner, member, joiner->pending.items[i], ends))
			return member;
	}
	for (size_t at = 0; at < joiner->member_count; at++) {
		struct member *member = &joiner->members[at];

		if (!member->joined && (!smallest || member->query->rows < smallest->query->rows))
			smallest = member;
	}
	return smallest;
}

static int filter_ready(struct joiner *joiner, struct flow *flow)
{
	struct expr_list ready = {0}, rest = {0};

	for (size_t i = 0; i < joiner->pending.count; i++)
		conditions_add(joiner->planner,
			       find_awaited(joiner, joiner->pending.items[i]) ? &rest : &ready,
			       joiner->pending.items[i]);
	joiner->pending = rest;
	return flow_filter(joiner->planner, flow, ready);
}

static int start_stream(struct joiner *joiner, struct member *stream, const bool *wanted_later,
			struct flow *flow)
{
	joiner->wanted =
		demand_all_columns(joiner->planner, (struct demand){wanted_later, joiner->pending},
				   joiner->query->width);
	stream->joined = true;
	return plan_member(joiner, stream, flow);
}

static int plan_inner(struct joiner *joiner, struct demand demand, struct flow *flow)
{
	gather_members(joiner, joiner->query, 0);
	struct member *member = &joiner->members[0];

	for (size_t i = 0; i < demand.conditions.count; i++)
		conditions_add(joiner->planner, &joiner->pending, demand.conditions.items[i]);
	for (size_t at = 0; at < joiner->member_count; at++) {
		give_conditions(joiner, &joiner->members[at], &joiner->pending);
		TRY(query_check_memory(joiner->planner->arena, joiner->planner->err));
		if (joiner->members[at].query->rows > member->query->rows)
			member = &joiner->members[at];
	}
	TRY(start_stream(joiner, member, demand.columns, flow));
	while ((member = next_member(joiner))) {
		TRY(join_member(joiner, member, demand.columns, false, flow));
		TRY(filter_ready(joiner, flow));
	}
	return 0;
}

/* An outer join that keeps only the rows of input `kept`, which streams. */
static int plan_outer(struct joiner *joiner, size_t kept, struct demand demand, struct flow *flow)
{
	const struct query *query = joiner->query;

	add_member(joiner, query->inputs[0], 0);
	add_member(joiner, query->inputs[1], query->inputs[0]->width);
	conditions_add(joiner->planner, &joiner->pending, query->condition);
	give_conditions(joiner, &joiner->members[!kept], &joiner->pending);
	give_conditions(joiner, &joiner->members[kept], &demand.conditions);
	const bool *wanted = demand_all_columns(joiner->planner, demand, query->width);

	TRY(start_stream(joiner, &joiner->members[kept], wanted, flow));
	TRY(join_member(joiner, &joiner->members[!kept], wanted, true, flow));
	return flow_filter(joiner->planner, flow, demand.conditions);
}

int plan_join(struct planner *planner, const struct query *query, struct demand demand,
	      struct flow *flow)
{
	struct joiner joiner = {planner, query,
				.owners = ARENA_NEW(planner->arena, uint32_t, query->width)};
	const struct query *const *inputs = query->inputs;
	size_t small = inputs[1]->rows <= inputs[0]->rows;

	if (is_inner_join(query))
		return plan_inner(&joiner, demand, flow);
	if (!query->keeps_unmatched[small])
		return plan_outer(&joiner, !small, demand, flow);
	if (!query->keeps_unmatched[!small] && inputs[!small]->rows <= SIDE_ROWS_COMFORTABLE)
		return plan_outer(&joiner, small, demand, flow);
	TRY(split_outer_join(planner, query, small, &query));
	return plan_repeated(planner, query, demand, flow);
}
