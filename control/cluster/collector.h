/* Has nodes delete the segment files that the catalog no longer needs. Any thread may call these.
 */
#pragma once

#include "control/cluster/member.h"
#include "weir/control/catalog/catalog.h"

struct collector;

struct collector *collector_create(struct catalog *catalog);
/* Waits for the collections under way, which end when their connections do. */
void collector_destroy(struct collector *collector);

/* Starts a collection on the node. A failure is logged, and the files
 * wait for the next one. */
void collector_visit(struct collector *collector, struct member *member);
/* Waits for the collections under way, but not for long: a node may be stopped. */
void collector_settle(struct collector *collector);
