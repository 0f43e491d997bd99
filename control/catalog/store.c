#include "control/catalog/store.h"

#include "control/catalog/state.h"

#define SEALS_KEPT 10000

int catalog_find_store(struct catalog *catalog, struct arena *arena, const char **place,
		       struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, "SELECT store FROM state", NULL, &result, err));
	*place = result.row_count ? result.cells[0].text : NULL;
	return 0;
}

static int set_store(struct engine *engine, const char *place, struct error *err)
{
	TRY(engine_query(engine, "UPDATE nodes SET absent = 0", NULL, NULL, err));
	return engine_query(engine, "UPDATE state SET store = $1", PARAMETERS(cell_text(place)),
			    NULL, err);
}

int catalog_set_store(struct catalog *catalog, const char *place, struct error *err)
{
	TRY(engine_begin(catalog->writer, err));
	return engine_end(catalog->writer, set_store(catalog->writer, place, err), err);
}

static int add_seal(struct engine *engine, const char *seal, struct error *err)
{
	TRY(engine_query(engine,
			 "INSERT INTO seals SELECT coalesce(max(serial), 0) + 1, $1 FROM seals",
			 PARAMETERS(cell_text(seal)), NULL, err));
	return engine_query(
		engine, "DELETE FROM seals WHERE serial <= (SELECT max(serial) FROM seals) - $1",
		PARAMETERS(cell_number(SEALS_KEPT)), NULL, err);
}

int catalog_add_seal(struct catalog *catalog, const char *seal, struct error *err)
{
	TRY(engine_begin(catalog->writer, err));
	return engine_end(catalog->writer, add_seal(catalog->writer, seal, err), err);
}

int catalog_has_seal(struct catalog *catalog, const char *seal, struct error *err)
{
	return engine_query(catalog->reader,
			    "SELECT 1 FROM seals WHERE seal = $1 ORDER BY serial DESC LIMIT 1",
			    PARAMETERS(cell_text(seal)), NULL, err);
}

int catalog_set_node_identity(struct catalog *catalog, uint32_t id, const char *identity,
			      struct error *err)
{
	return engine_query(catalog->writer, "UPDATE nodes SET identity = $2 WHERE id = $1",
			    PARAMETERS(cell_number(id), cell_text(identity)), NULL, err);
}

int catalog_set_absent(struct catalog *catalog, uint32_t id, bool is_absent, struct error *err)
{
	return engine_query(catalog->writer, "UPDATE nodes SET absent = $2 WHERE id = $1",
			    PARAMETERS(cell_number(id), cell_number(is_absent)), NULL, err);
}
