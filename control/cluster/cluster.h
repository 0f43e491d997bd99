/* What the parts of the appliance's backend share. */
#pragma once

#include "control/cluster/membership.h"
#include "weir/control/coordinator/backend.h"

struct attendance;
struct balance_watch;
struct balancer;
struct collector;
struct depot;
struct sweeper;

struct cluster {
	struct backend backend;
	const struct config *config;
	struct catalog *catalog;
	struct resources *resources;
	struct intake *intake;
	struct collector *collector;
	struct membership *membership;
	struct balancer *balancer;
	struct balance_watch *watch;
	/* These three are there only with an object store. */
	struct depot *depot;
	struct sweeper *sweeper;
	struct attendance *attendance;
	atomic_uint turn; /* where the next write starts its round of the nodes */
};

static inline struct cluster *cluster_of(struct backend *backend)
{
	return CONTAINER_OF(backend, struct cluster, backend);
}

/* These are as struct backend describes them. */
WEIR_MUST_CHECK int cluster_begin_read(struct backend *backend, struct table_read *read,
				       struct error *err);
void cluster_end_read(struct backend *backend, struct table_read *read);
WEIR_MUST_CHECK int cluster_begin_write(struct backend *backend, struct job *job, uint64_t id,
					const struct catalog_table *table,
					struct table_write **write, struct error *err);
