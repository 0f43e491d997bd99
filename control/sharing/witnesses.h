/* Finds the feeds whose filters may mean the same as a new one, without trying each in turn.
 *
 * Random rows would not do: nearly all fail every selective filter. So each feed gives a witness, a
 * row that passes it narrowly, to a pool for its table. The new filter is run over the pool, a
 * batch at a time, and then over the other probes of the few feeds whose witnesses it passed.
 * Plain filters have a pool of their own, since they need not be compared with each other. */
#pragma once

#include "control/sharing/graph.h"

GHashTable *witnesses_create(void);
void witnesses_add(GHashTable *pools, struct feed_node *feed);
void witnesses_remove(GHashTable *pools, const struct feed_node *feed);

/* The feeds of the table that no probe tells from the filter. The list is in the plan's scratch. */
struct node_list witnesses_match(struct global_plan *plan, uint64_t table, struct meaning filter);
