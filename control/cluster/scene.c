#include "control/cluster/scene.h"

int scene_open(struct scene *scene, struct cluster *cluster, const char *name, struct error *err)
{
	const struct catalog_table *table;

	*scene = (struct scene){.members = membership_list(cluster->membership),
				cluster->depot != NULL};
	TRY(catalog_snapshot_open(cluster->catalog, &scene->snapshot, err));
	TRY(catalog_find_table(scene->snapshot, name, &table, err));
	if (!table)
		return error_sql(err, "42P01", "table \"%s\" does not exist", name);
	TRY(catalog_list_node_states(cluster->catalog, &scene->arena, &scene->nodes,
				     &scene->node_count, err));
	scene->in_service = nodes_in_service(scene->nodes, scene->node_count, &scene->arena);
	return survey_take(cluster->catalog, table, &scene->arena, &scene->survey, err);
}

void scene_close(struct scene *scene)
{
	catalog_snapshot_close(scene->snapshot);
	g_ptr_array_unref(scene->members);
	arena_free(&scene->arena);
}

int scene_check_routes(const struct scene *scene, uint64_t *rows, struct error *err)
{
	struct route *routes;
	size_t count = survey_routes(&scene->survey, &routes);

	*rows = 0;
	for (const struct route *route = routes; count-- > 0; route++) {
		*rows += route->rows;
		for (size_t i = 0; !scene->has_store && i < scene->node_count; i++) {
			uint32_t id = scene->nodes[i].id;

			if ((id == route->source || id == route->target) &&
			    !members_find(scene->members, id))
				return error_set(
					err, -EIO,
					"node %s is down, and rows of \"%s\" must move %s it",
					scene->nodes[i].name, scene->survey.table->name,
					id == route->source ? "from" : "to");
		}
	}
	return 0;
}
