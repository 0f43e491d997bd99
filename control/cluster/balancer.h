/* Rebalances tables, one at a time, and remembers the latest migrations. Any thread may call these.
 */
#pragma once

#include "control/cluster/cluster.h"

struct balancer *balancer_create(struct cluster *cluster);
void balancer_destroy(struct balancer *balancer);

/* As the backend's rebalance(). Unless it `plans`, rows only go to the homes that they have. */
WEIR_MUST_CHECK int balancer_run(struct balancer *balancer, struct job *job, const char *table,
				 const char *reason, bool plans, struct migration_status *outcome,
				 struct error *err);
bool balancer_is_busy(struct balancer *balancer);
/* Call it now and then: old files outlive a migration for as long as a query reads them. */
void balancer_collect_leftovers(struct balancer *balancer);
/* As the backend's list_migrations(). */
size_t balancer_list_migrations(struct balancer *balancer, struct arena *arena,
				struct migration_status **migrations);
