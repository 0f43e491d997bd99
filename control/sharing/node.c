/* Lists of nodes, and hash tables of such lists. */
#include "control/sharing/node.h"

/* What glib holds for each entry of a table, at the most. */
#define TABLE_ENTRY_SIZE 64

/* The room is a power of two, and is renewed whenever the count reaches one. */
void node_list_add(struct budget *budget, struct node_list *list, struct node *node)
{
	if (!(list->count & (list->count - 1))) {
		struct node **items =
			memory_alloc(budget, MAX(2 * list->count, 1) * sizeof(*items));

		if (list->count)
			memcpy(items, list->items, list->count * sizeof(*items));
		memory_free(budget, list->items);
		list->items = items;
	}
	list->items[list->count++] = node;
}

void node_list_remove(struct node_list *list, const struct node *node)
{
	for (size_t at = list->count; at-- > 0;) {
		if (list->items[at] == node) {
			memmove(list->items + at, list->items + at + 1,
				(--list->count - at) * sizeof(*list->items));
			return;
		}
	}
}

void node_list_free(struct budget *budget, struct node_list *list)
{
	memory_free(budget, list->items);
	*list = (struct node_list){0};
}

void node_set_parent(struct node *node, struct node *parent)
{
	if (node->parent)
		node_list_remove(&node->parent->children, node);
	node->parent = parent;
	if (parent)
		node_list_add(node->arena.budget, &parent->children, node);
}

struct bucket {
	uint64_t key; /* first, since the table is a set of these */
	struct budget *budget;
	struct node_list nodes;
};

static void free_bucket(void *data)
{
	struct bucket *bucket = data;

	node_list_free(bucket->budget, &bucket->nodes);
	budget_refund(bucket->budget, TABLE_ENTRY_SIZE);
	memory_free(bucket->budget, bucket);
}

void index_init(struct node_index *index, struct budget *budget)
{
	*index = (struct node_index){
		budget, g_hash_table_new_full(g_int64_hash, g_int64_equal, free_bucket, NULL)};
}

void index_free(struct node_index *index)
{
	g_hash_table_unref(index->lists);
}

void index_add(struct node_index *index, uint64_t key, struct node *node)
{
	struct bucket *bucket = g_hash_table_lookup(index->lists, &key);

	if (!bucket) {
		bucket = memory_alloc(index->budget, sizeof(*bucket));
		*bucket = (struct bucket){key, index->budget};
		budget_charge(index->budget, TABLE_ENTRY_SIZE);
		g_hash_table_add(index->lists, bucket);
	}
	node_list_add(index->budget, &bucket->nodes, node);
}

void index_remove(struct node_index *index, uint64_t key, const struct node *node)
{
	struct bucket *bucket = g_hash_table_lookup(index->lists, &key);

	node_list_remove(&bucket->nodes, node);
	if (!bucket->nodes.count)
		g_hash_table_remove(index->lists, &key);
}

struct node_list index_find(const struct node_index *index, uint64_t key)
{
	const struct bucket *bucket = g_hash_table_lookup(index->lists, &key);

	return bucket ? bucket->nodes : (struct node_list){0};
}
