/* The inside of the global plan.
 *
 * A node is only ever made by reading its record, whether that was stored or has just been written.
 * Signatures and indexes are not stored: they are worked out for all nodes at the first add, which
 * needs no proofs, since what was proved is in how the records refer to each other. */
#pragma once

#include "control/sharing/encoding.h"
#include "control/sharing/global_plan.h"
#include "control/sharing/judge.h"
#include "control/sharing/node.h"

struct global_plan {
	struct budget *budget;
	uint64_t last_id;
	GHashTable *nodes;	   /* by id */
	GHashTable *views;	   /* the query index: by name */
	struct node_index sources; /* the source index: states by table */
	struct buffer changed;	   /* ids */
	struct arena scratch;	   /* for one call */
	struct judge judge;

	/* The rest is empty until `is_indexed`. */
	bool is_indexed;
	size_t dropped; /* nodes, whose signatures are still held */
	struct arena signatures;
	struct node_index indexes[NODE_VIEW];
	GHashTable *pools; /* see witnesses.h */
};

struct feed_node {
	struct node node;
	struct feed feed;
	struct expr_inputs inputs;

	struct meaning filter;
	uint64_t columns_read; /* a bit for each, modulo 64 */
	size_t alias_count;
	const struct term **aliases; /* proved to mean the same */
	const struct feed_probes *probes;
};

struct state_node {
	struct node node;
	struct state state;
	const struct signature *signature;
};

/* Its id is the shared plan's. Its expressions read the state's groups. */
struct finish_node {
	struct node node;
	struct state_node *state;
	const struct expr *having;
	size_t output_count;
	const struct expr *const *outputs;
	struct span tail; /* as bytes that are only ever compared */

	struct meaning having_meaning;
	const struct meaning *output_meanings;
};

struct view_node {
	struct node node;
	struct shared_view view;
	struct finish_node *finish;
	size_t column_count;
};

/* Each begins with its node. Takes NULL. */
#define AS_FEED(pointer) ((struct feed_node *)(pointer))
#define AS_STATE(pointer) ((struct state_node *)(pointer))
#define AS_FINISH(pointer) ((struct finish_node *)(pointer))
#define AS_VIEW(pointer) ((struct view_node *)(pointer))

static inline struct feed_node *node_of_feed(const struct feed *feed)
{
	return CONTAINER_OF(feed, struct feed_node, feed);
}

/* graph.c */

/* NULL if there is no such node of that kind. */
struct node *graph_find(const struct global_plan *plan, enum node_kind kind, uint64_t id);
/* All the nodes of a kind, in order of id. */
struct node_list graph_list(const struct global_plan *plan, enum node_kind kind,
			    struct arena *arena);
/* Makes a node that has been read part of the plan. */
void graph_attach(struct global_plan *plan, struct node *node);
/* Removes the node unless it has users, and so on for what it reads. */
void graph_release(struct global_plan *plan, struct node *node);
void graph_free_node(void *data);
void graph_mark_changed(struct global_plan *plan, uint64_t id);
void graph_index(struct global_plan *plan, struct node *node, uint64_t key);
/* Has a feed read a wider one, or a state a finer one by these columns. NULL undoes that. */
void graph_link(struct node *node, struct node *parent, const uint32_t *columns);
/* Copies the term, and an expression that has no arguments, to among the signatures. */
struct meaning graph_keep(struct global_plan *plan, struct meaning meaning);

/* record.c */

/* Adds a node like the draft, of which only what a record holds need be set. */
WEIR_MUST_CHECK int record_copy(struct global_plan *plan, const struct node *draft,
				struct node **node, struct error *err);

/* Each kind has a function that finds the node for a part of a view, or else adds one; and one that
 * works out a node's signature and puts it in the index. */

/* feeds.c */

WEIR_MUST_CHECK int feeds_place(struct global_plan *plan, const struct branch *branch,
				const char *zone, struct feed_node **feed, struct error *err);
void feeds_index(struct global_plan *plan, struct feed_node *feed);

/* states.c */

/* Returns 1 if the state is new. Column n of the draft's groups is its columns[n]. */
WEIR_MUST_CHECK int states_place(struct global_plan *plan, const struct state *draft,
				 struct state_node **state, uint32_t *columns, struct error *err);
WEIR_MUST_CHECK int states_index(struct global_plan *plan, struct state_node *state,
				 struct error *err);

/* finishes.c */

WEIR_MUST_CHECK int finishes_place(struct global_plan *plan, const struct view_form *form,
				   struct state_node *state, const uint32_t *columns,
				   struct finish_node **finish, struct error *err);
void finishes_index(struct global_plan *plan, struct finish_node *finish);
