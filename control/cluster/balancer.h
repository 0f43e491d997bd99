/* Rebalances tables, one at a time: on request, and by itself on a thread of its own. Any thread
 * may call these. */
#pragma once

#include "control/cluster/cluster.h"

struct balancer *balancer_create(struct cluster *cluster);
/* Call it once the cluster's membership is open. */
void balancer_start(struct balancer *balancer);
/* Abandons the migration under way, which the next start resumes. No request is running. */
void balancer_stop(struct balancer *balancer);
void balancer_destroy(struct balancer *balancer);

/* These are as struct backend describes them. */
WEIR_MUST_CHECK int balancer_rebalance(struct backend *backend, struct job *job, const char *table,
				       const char *reason, struct migration_status *outcome,
				       struct error *err);
void balancer_nodes_changed(struct backend *backend);
size_t balancer_list_migrations(struct backend *backend, struct arena *arena,
				struct migration_status **migrations);
