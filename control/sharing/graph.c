/* Attaches nodes to the plan and to each other, and takes them out again. */
#include "control/sharing/graph.h"

#include <stdlib.h>

#include "control/sharing/witnesses.h"

struct node *graph_find(const struct global_plan *plan, enum node_kind kind, uint64_t id)
{
	struct node *node = g_hash_table_lookup(plan->nodes, &id);

	return node && node->kind == kind ? node : NULL;
}

static int compare_ids(const void *left, const void *right)
{
	return THREE_WAY((*(struct node *const *)left)->id, (*(struct node *const *)right)->id);
}

struct node_list graph_list(const struct global_plan *plan, enum node_kind kind,
			    struct arena *arena)
{
	struct node_list list = {0,
				 ARENA_NEW(arena, struct node *, g_hash_table_size(plan->nodes))};
	GHashTableIter iterator;
	void *node;

	g_hash_table_iter_init(&iterator, plan->nodes);
	while (g_hash_table_iter_next(&iterator, NULL, &node))
		if (((struct node *)node)->kind == kind)
			list.items[list.count++] = node;
	qsort(list.items, list.count, sizeof(*list.items), compare_ids);
	return list;
}

/* The nodes that a node reads, once for each use. */
static struct node_list inputs_of(struct arena *arena, const struct node *node)
{
	struct node_list inputs = {0};

	if (node->kind == NODE_VIEW)
		LIST_PUSH(arena, inputs.items, inputs.count, &AS_VIEW(node)->finish->node);
	if (node->kind == NODE_FINISH)
		LIST_PUSH(arena, inputs.items, inputs.count, &AS_FINISH(node)->state->node);
	for (size_t side = 0; node->kind == NODE_STATE && side < 2; side++) {
		const struct state *state = &AS_STATE(node)->state;

		for (size_t i = 0; i < state->aggregation.sides[side].branch_count; i++)
			LIST_PUSH(arena, inputs.items, inputs.count,
				  &node_of_feed(state->feeds[side][i])->node);
	}
	return inputs;
}

void graph_attach(struct global_plan *plan, struct node *node)
{
	struct node_list inputs = inputs_of(&plan->scratch, node);

	g_hash_table_insert(plan->nodes, &node->id, node);
	if (node->kind == NODE_VIEW)
		g_hash_table_insert(plan->views, (void *)AS_VIEW(node)->view.name, node);
	for (size_t i = 0; i < inputs.count; i++) {
		node_list_add(plan->budget, &inputs.items[i]->users, node);
		if (node->kind == NODE_STATE)
			index_add(&plan->sources, AS_FEED(inputs.items[i])->feed.table, node);
	}
}

void graph_link(struct node *node, struct node *parent, const uint32_t *columns)
{
	node_set_parent(node, parent);
	if (node->kind == NODE_FEED) {
		AS_FEED(node)->feed.wider = parent ? &AS_FEED(parent)->feed : NULL;
		return;
	}
	struct state *state = &AS_STATE(node)->state;

	state->finer = parent ? &AS_STATE(parent)->state : NULL;
	if (parent && columns)
		memcpy((uint32_t *)state->finer_columns, columns,
		       aggregation_width(&state->aggregation) * sizeof(*columns));
}

/* Whatever read the node's rows or sets can read those that it read itself. */
static void hand_over_children(struct global_plan *plan, struct node *node)
{
	while (node->children.count) {
		struct node *child = node->children.items[node->children.count - 1];
		uint32_t *columns = NULL;

		if (node->kind == NODE_STATE) {
			const struct state *coarse = &AS_STATE(child)->state;
			size_t width = aggregation_width(&coarse->aggregation);

			columns = ARENA_NEW(&plan->scratch, uint32_t, width);
			for (size_t i = 0; i < width; i++)
				columns[i] = coarse->finer->finer_columns[coarse->finer_columns[i]];
		}
		graph_link(child, node->parent, columns);
		graph_mark_changed(plan, child->id);
	}
	node_set_parent(node, NULL);
}

void graph_free_node(void *data)
{
	struct node *node = data;
	struct budget *budget = node->arena.budget;

	node_list_free(budget, &node->users);
	node_list_free(budget, &node->children);
	arena_free(&node->arena);
	memory_free(budget, node);
}

void graph_release(struct global_plan *plan, struct node *node)
{
	if (node->users.count)
		return;
	struct node_list inputs = inputs_of(&plan->scratch, node);

	hand_over_children(plan, node);
	for (size_t i = 0; i < node->key_count; i++)
		index_remove(&plan->indexes[node->kind], node->keys[i], node);
	if (node->kind == NODE_FEED && plan->is_indexed)
		witnesses_remove(plan->pools, AS_FEED(node));
	if (node->kind == NODE_VIEW)
		g_hash_table_remove(plan->views, AS_VIEW(node)->view.name);
	for (size_t i = 0; i < inputs.count; i++) {
		node_list_remove(&inputs.items[i]->users, node);
		if (node->kind == NODE_STATE)
			index_remove(&plan->sources, AS_FEED(inputs.items[i])->feed.table, node);
		graph_release(plan, inputs.items[i]);
	}
	plan->dropped += node->kind != NODE_VIEW;
	graph_mark_changed(plan, node->id);
	g_hash_table_remove(plan->nodes, &node->id);
}

void graph_mark_changed(struct global_plan *plan, uint64_t id)
{
	buffer_append(&plan->changed, &id, sizeof(id));
}

void graph_index(struct global_plan *plan, struct node *node, uint64_t key)
{
	LIST_PUSH(&plan->signatures, node->keys, node->key_count, key);
	index_add(&plan->indexes[node->kind], key, node);
}

struct meaning graph_keep(struct global_plan *plan, struct meaning meaning)
{
	if (!meaning.expr->argument_count)
		meaning.expr = arena_copy(&plan->signatures, meaning.expr, sizeof(*meaning.expr));
	meaning.term = term_keep(&plan->signatures, meaning.term);
	return meaning;
}
