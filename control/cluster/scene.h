/* What a rebalancing is judged and planned from. */
#pragma once

#include "control/cluster/cluster.h"
#include "control/placement/survey.h"

/* A table and the nodes at one moment. */
struct scene {
	struct arena arena;
	struct catalog_snapshot *snapshot;
	GPtrArray *members;
	bool has_store; /* so that rows can move while their nodes are down */
	size_t node_count;
	struct catalog_node *nodes;
	struct node_set in_service;
	struct survey survey;
};

/* The scene must be closed even if this fails. */
WEIR_MUST_CHECK int scene_open(struct scene *scene, struct cluster *cluster, const char *name,
			       struct error *err);
void scene_close(struct scene *scene);

/* Sets `rows` to how many are away from home. Fails if they cannot all be moved now. */
WEIR_MUST_CHECK int scene_check_routes(const struct scene *scene, uint64_t *rows,
				       struct error *err);
