/* What the parts of the global plan have in common, and the lists and indexes that hold them. */
#pragma once

#include <glib.h>

#include "weir/storage/base/arena.h"
#include "weir/storage/base/random.h"

/* These numbers are stored. */
enum node_kind {
	NODE_FEED,
	NODE_STATE,
	NODE_FINISH,
	NODE_VIEW,
	NODE_KIND_COUNT,
};

/* Keeps the order in which its nodes were added. Start cleared. */
struct node_list {
	size_t count;
	struct node **items;
};

struct node {
	enum node_kind kind;
	uint64_t id;
	struct arena arena; /* for what its record holds */
	/* The nodes of the next kind that read it, once for each use. It goes with the last. */
	struct node_list users;
	/* The wider feed or the finer state that it reads, and those that read it so. */
	struct node *parent;
	struct node_list children;
	/* Under which it is in its kind's index. */
	size_t key_count;
	uint64_t *keys;
};

void node_list_add(struct budget *budget, struct node_list *list, struct node *node);
/* Removes one occurrence, if there is any. */
void node_list_remove(struct node_list *list, const struct node *node);
void node_list_free(struct budget *budget, struct node_list *list);

/* The parent may be NULL. */
void node_set_parent(struct node *node, struct node *parent);

/* Finds nodes by a hash. What it finds are only candidates. */
struct node_index {
	struct budget *budget;
	GHashTable *lists;
};

void index_init(struct node_index *index, struct budget *budget);
void index_free(struct node_index *index);
void index_add(struct node_index *index, uint64_t key, struct node *node);
void index_remove(struct node_index *index, uint64_t key, const struct node *node);
/* Valid until the index changes. */
struct node_list index_find(const struct node_index *index, uint64_t key);

static inline uint64_t hash_more(uint64_t hash, uint64_t more)
{
	return random_mix(random_mix(hash) + more);
}
