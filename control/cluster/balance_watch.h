/* A thread that has tables rebalanced unasked: those that are skewed, those with rows away from
 * home or on a node that is out of service, and those whose migration was cut short. */
#pragma once

#include "control/cluster/cluster.h"

struct balance_watch *balance_watch_create(struct cluster *cluster);
/* Call it once the cluster's membership is open. */
void balance_watch_start(struct balance_watch *watch);
/* Abandons the migration under way, which the next start resumes. No request is running. */
void balance_watch_stop(struct balance_watch *watch);
void balance_watch_destroy(struct balance_watch *watch);

/* Has it look at every table soon, though none has changed. Any thread may call it. */
void balance_watch_wake(struct balance_watch *watch);
