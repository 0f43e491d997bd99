/* Adds a view by placing each of its parts in turn, from the tables down, and drops it by releasing
 * them. graph.h tells how the plan is held. */
#include "control/sharing/witnesses.h"

/* Signatures are worked out afresh when this many more have been dropped than there are nodes. */
#define DROPPED_SLACK 256

static void open_indexes(struct global_plan *plan)
{
	for (size_t i = 0; i < COUNT_OF(plan->indexes); i++)
		index_init(&plan->indexes[i], plan->budget);
	plan->pools = witnesses_create();
	plan->is_indexed = true;
	plan->dropped = 0;
}

static void forget_keys(void *id, void *node, void *context)
{
	(void)id;
	(void)context;
	((struct node *)node)->key_count = 0;
}

static void close_indexes(struct global_plan *plan)
{
	if (!plan->is_indexed)
		return;
	for (size_t i = 0; i < COUNT_OF(plan->indexes); i++)
		index_free(&plan->indexes[i]);
	g_hash_table_unref(plan->pools);
	g_hash_table_foreach(plan->nodes, forget_keys, NULL);
	arena_free(&plan->signatures);
	plan->is_indexed = false;
}

static int index_nodes(struct global_plan *plan, struct node_list nodes, struct error *err)
{
	for (size_t i = 0; i < nodes.count; i++) {
		struct node *node = nodes.items[i];

		if (node->kind == NODE_FEED)
			feeds_index(plan, AS_FEED(node));
		else if (node->kind == NODE_STATE)
			TRY(states_index(plan, AS_STATE(node), err));
		else
			finishes_index(plan, AS_FINISH(node));
		arena_reset(&plan->scratch);
		TRY(budget_check(plan->budget, err));
	}
	return 0;
}

static int prepare_indexes(struct global_plan *plan, struct error *err)
{
	struct arena arena = {plan->budget};
	int rc = 0;

	if (plan->is_indexed && plan->dropped <= g_hash_table_size(plan->nodes) + DROPPED_SLACK)
		return 0;
	close_indexes(plan);
	open_indexes(plan);
	for (enum node_kind kind = 0; kind < NODE_VIEW && rc == 0; kind++)
		rc = index_nodes(plan, graph_list(plan, kind, &arena), err);
	arena_free(&arena);
	if (rc < 0)
		close_indexes(plan);
	return rc;
}

struct global_plan *global_plan_create(struct budget *budget)
{
	struct global_plan *plan = memory_alloc(budget, sizeof(*plan));

	*plan = (struct global_plan){
		.budget = budget,
		.nodes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, graph_free_node),
		.views = g_hash_table_new(g_str_hash, g_str_equal),
		.changed = {budget},
		.scratch = {budget},
		.judge = {&plan->scratch},
		.signatures = {budget},
	};
	index_init(&plan->sources, budget);
	return plan;
}

void global_plan_destroy(struct global_plan *plan)
{
	if (!plan)
		return;
	close_indexes(plan);
	judge_free(&plan->judge);
	index_free(&plan->sources);
	g_hash_table_unref(plan->views);
	g_hash_table_unref(plan->nodes);
	buffer_free(&plan->changed);
	arena_free(&plan->scratch);
	memory_free(plan->budget, plan);
}

static int place_feeds(struct global_plan *plan, struct state *draft, struct error *err)
{
	for (size_t at = 0; at < draft->aggregation.side_count; at++) {
		const struct side *side = &draft->aggregation.sides[at];
		const struct feed **feeds =
			ARENA_NEW(&plan->scratch, const struct feed *, side->branch_count);

		for (size_t i = 0; i < side->branch_count; i++) {
			struct feed_node *feed;

			TRY(feeds_place(plan, &side->branches[i], draft->zone, &feed, err));
			feeds[i] = &feed->feed;
		}
		draft->feeds[at] = feeds;
	}
	return 0;
}

static int place_view(struct global_plan *plan, const char *name, const struct view_form *form,
		      const struct view_settings *settings, struct error *err)
{
	struct state draft = {0, settings->zone, settings->lateness_us, form->aggregation};
	struct view_node view = {
		{NODE_VIEW}, {name}, .column_count = aggregation_width(&form->aggregation)};
	uint32_t *columns = ARENA_NEW(&plan->scratch, uint32_t, view.column_count);
	struct state_node *state;

	TRY(place_feeds(plan, &draft, err));
	int is_new = states_place(plan, &draft, &state, columns, err);

	TRY(is_new);
	TRY(finishes_place(plan, form, state, columns, &view.finish, err));
	if (plan->judge.rc < 0) {
		*err = plan->judge.err;
		return plan->judge.rc;
	}
	view.view.columns = columns;
	TRY(record_copy(plan, &view.node, &(struct node *){NULL}, err));
	return is_new;
}

int global_plan_add(struct global_plan *plan, const char *name, const struct view_form *form,
		    const struct view_settings *settings, struct error *err)
{
	uint64_t last_id = plan->last_id;

	if (g_hash_table_contains(plan->views, name))
		return error_sql(err, "42P07", "relation \"%s\" already exists", name);
	TRY(prepare_indexes(plan, err));
	plan->judge.rc = 0;
	int rc = place_view(plan, name, form, settings, err);

	for (uint64_t id = plan->last_id; rc < 0 && id > last_id; id--) {
		struct node *unused = g_hash_table_lookup(plan->nodes, &id);

		if (unused)
			graph_release(plan, unused);
	}
	arena_reset(&plan->scratch);
	return rc;
}

uint64_t global_plan_drop(struct global_plan *plan, const char *name)
{
	struct view_node *view = g_hash_table_lookup(plan->views, name);

	if (!view)
		return 0;
	uint64_t state = view->view.state->id;

	graph_release(plan, &view->node);
	arena_reset(&plan->scratch);
	return graph_find(plan, NODE_STATE, state) ? 0 : state;
}

const struct shared_view *global_plan_find(const struct global_plan *plan, const char *name)
{
	const struct view_node *view = g_hash_table_lookup(plan->views, name);

	return view ? &view->view : NULL;
}

size_t global_plan_states(const struct global_plan *plan, uint64_t table, struct arena *arena,
			  const struct state ***states)
{
	struct node_list nodes =
		table ? index_find(&plan->sources, table) : graph_list(plan, NODE_STATE, arena);
	size_t count = 0;

	*states = ARENA_NEW(arena, const struct state *, nodes.count);
	for (size_t i = 0; i < nodes.count; i++)
		if (!i || nodes.items[i] != nodes.items[i - 1])
			(*states)[count++] = &AS_STATE(nodes.items[i])->state;
	return count;
}
