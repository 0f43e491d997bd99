/* What the administrator's clients do. Each function takes one step and rests, and has one client.
 */
#pragma once

#include "tests/soak/client.h"

/* Drains a node for each that has been added, or else swaps one that is in use for one that is
 * drained. node1 stays in use, so its share of the work is steady. */
void steward_move_rows(struct client *client);
/* Counts the compactions, moves and spills that the appliance reports. */
void steward_count_work(struct client *client);
