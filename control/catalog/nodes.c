/* Nodes. They have no versions: a change is one statement, and shows at once. */
#include "control/catalog/state.h"

int catalog_add_node(struct catalog *catalog, const char *name, const char *identity, uint32_t *id,
		     struct error *err)
{
	struct arena arena = {0};
	struct result result = {&arena};
	int added = engine_query(catalog->writer,
				 "INSERT INTO nodes (id, name, identity, draining)"
				 " VALUES ((SELECT coalesce(max(id), 0) + 1"
				 " FROM nodes), $1, $2, 0) ON CONFLICT DO NOTHING RETURNING id",
				 PARAMETERS(cell_text(name), cell_text(identity)), &result, err);

	*id = added > 0 ? (uint32_t)result.cells[0].number : 0;
	arena_free(&arena);
	return added ? MIN(added, 0) : error_sql(err, "42710", "node \"%s\" already exists", name);
}

int catalog_set_draining(struct catalog *catalog, const char *name, bool is_draining,
			 struct error *err)
{
	const struct cell parameters[] = {cell_text(name), cell_number(is_draining)};
	int found = engine_query(catalog->reader, "SELECT 1 FROM nodes WHERE name = $1", parameters,
				 NULL, err);

	TRY(found);
	if (!found)
		return error_sql(err, "42704", "node \"%s\" does not exist", name);

	int changed = engine_query(
		catalog->writer,
		"UPDATE nodes SET draining = $2 WHERE name = $1 AND ($2 = 0 OR EXISTS"
		" (SELECT 1 FROM nodes WHERE name <> $1 AND draining = 0)) RETURNING 1",
		parameters, NULL, err);

	return changed ? MIN(changed, 0)
		       : error_sql(err, "55000", "node \"%s\" is the last that can hold rows",
				   name);
}

static int list_nodes(struct catalog *catalog, const char *sql, struct arena *arena,
		      struct catalog_node **nodes, size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, sql, NULL, &result, err));
	*count = result.row_count;
	*nodes = ARENA_NEW(arena, struct catalog_node, *count);
	for (size_t i = 0; i < *count; i++) {
		const struct cell *cells = result_row(&result, i);

		(*nodes)[i] = (struct catalog_node){
			(uint32_t)cells[0].number, cells[1].text,   cells[2].text,
			cells[3].number,	   cells[4].number, cells[5].number != 0,
			cells[6].number != 0};
	}
	return 0;
}

int catalog_list_nodes(struct catalog *catalog, struct arena *arena, struct catalog_node **nodes,
		       size_t *count, struct error *err)
{
	return list_nodes(
		catalog,
		"SELECT id, name, identity, row_count, byte_count, draining, absent"
		" FROM nodes LEFT JOIN"
		" (SELECT node, sum(row_count) AS row_count, sum(byte_count) AS byte_count"
		" FROM tables JOIN table_segments ON table_id = id"
		" JOIN segments USING (write_id, serial) WHERE tables.dropped IS NULL"
		" AND table_segments.dropped IS NULL"
		" GROUP BY node) AS held ON node = id ORDER BY id",
		arena, nodes, count, err);
}

int catalog_list_node_states(struct catalog *catalog, struct arena *arena,
			     struct catalog_node **nodes, size_t *count, struct error *err)
{
	return list_nodes(
		catalog, "SELECT id, name, identity, 0, 0, draining, absent FROM nodes ORDER BY id",
		arena, nodes, count, err);
}
