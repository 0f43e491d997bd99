/* Opens a catalog, and makes its tables if it is new. */
#include <glib.h>
#include <unistd.h>

#include "control/catalog/claim.h"
#include "control/catalog/state.h"
#include "weir/storage/io/file.h"

#define CATALOG_FORMAT 1

/* A row is seen by the versions from its `created` up to its `dropped`. A table's id is the version
 * that made it. Segments stand apart from the tables that list them, so that tables can share one.
 */
static const char *const schema[] = {
	"CREATE TABLE state (format bigint NOT NULL, identity text NOT NULL,"
	" version bigint NOT NULL)",

	"CREATE TABLE tables (id bigint PRIMARY KEY, name text NOT NULL, created bigint NOT NULL,"
	" dropped bigint)",
	"CREATE INDEX tables_by_name ON tables (name)",

	"CREATE TABLE columns (table_id bigint NOT NULL, id bigint NOT NULL, name text NOT NULL,"
	" type bigint NOT NULL, modifier bigint NOT NULL, not_null bigint NOT NULL,"
	" created bigint NOT NULL, PRIMARY KEY (table_id, id))",

	"CREATE TABLE segments (write_id bigint NOT NULL, serial bigint NOT NULL,"
	" node bigint NOT NULL, block_count bigint NOT NULL,"
	" byte_count bigint NOT NULL, bounds bytea NOT NULL, PRIMARY KEY (write_id, serial))",

	"CREATE TABLE table_segments (table_id bigint NOT NULL, created bigint NOT NULL,"
	" place bigint NOT NULL, write_id bigint NOT NULL, serial bigint NOT NULL,"
	" row_count bigint NOT NULL, portions bytea NOT NULL, dropped bigint,"
	" PRIMARY KEY (table_id, created, place))",
	"CREATE INDEX table_segments_by_file ON table_segments (write_id, serial)",
	"CREATE INDEX table_segments_dropped ON table_segments (dropped) WHERE dropped IS NOT NULL",

	"CREATE TABLE table_options (table_id bigint NOT NULL, name text NOT NULL,"
	" value text NOT NULL, PRIMARY KEY (table_id, name))",

	"CREATE TABLE placements (table_id bigint PRIMARY KEY, homes bytea NOT NULL,"
	" migrating bigint NOT NULL)",

	"CREATE TABLE nodes (id bigint PRIMARY KEY, name text NOT NULL UNIQUE,"
	" identity text NOT NULL, draining bigint NOT NULL)",

	"CREATE TABLE users (name text PRIMARY KEY, verifier text, read_only bigint NOT NULL)",
};

static int create_schema(struct engine *engine, struct error *err)
{
	g_autofree char *identity = g_uuid_string_random();

	for (size_t i = 0; i < COUNT_OF(schema); i++)
		TRY(engine_query(engine, schema[i], NULL, NULL, err));
	return engine_query(engine, "INSERT INTO state VALUES ($1, $2, 0)",
			    PARAMETERS(cell_number(CATALOG_FORMAT), cell_text(identity)), NULL,
			    err);
}

static int read_state(struct catalog *catalog, const char *path, struct arena *arena,
		      struct error *err)
{
	struct result state = {arena};

	TRY(engine_query(catalog->writer, "SELECT format, identity FROM state", NULL, &state, err));
	if (state.row_count != 1 || !state.cells[1].text)
		return error_set(err, -EBADMSG, "the catalog %s is damaged", path);
	if (state.cells[0].number != CATALOG_FORMAT)
		return error_set(err, -ENOTSUP,
				 "the catalog %s has format %" PRId64
				 ", and this Weir reads format %d: use a newer Weir",
				 path, state.cells[0].number, CATALOG_FORMAT);
	catalog->identity = g_strdup(state.cells[1].text);
	return 0;
}

static int connect_to_file(struct catalog *catalog, const char *folder, struct arena *arena,
			   struct error *err)
{
	const char *path = arena_printf(arena, "%s/catalog.db", folder);
	struct file file;

	/* Made here so that it is private: it holds password verifiers. */
	if (access(path, F_OK) < 0) {
		TRY(file_create(&file, path, err));
		file_close(&file);
		TRY(folder_sync(folder, err));
	}
	TRY(engine_open(path, &catalog->writer, err));

	int made = engine_has_table(catalog->writer, "state", err);

	TRY(made);
	if (!made) {
		TRY(engine_begin(catalog->writer, err));
		TRY(engine_end(catalog->writer, create_schema(catalog->writer, err), err));
	}
	TRY(read_state(catalog, path, arena, err));
	TRY(contents_prepare(catalog->writer, err));
	return engine_open(path, &catalog->reader, err);
}

/* One process at a time, so that only one finds the catalog new. */
static int connect_alone(struct catalog *catalog, const char *folder, struct error *err)
{
	struct arena arena = {0};
	int holder = claim_open(catalog->claims_path, err);

	TRY(holder);

	int rc = claim_set(holder, CLAIM_SOLE, CLAIM_OPENING, CLAIM_OPENING + 1, err);

	if (rc == 0)
		rc = connect_to_file(catalog, folder, &arena, err);
	arena_free(&arena);
	close(holder);
	return rc;
}

int catalog_open(const char *folder, struct catalog **catalog, struct error *err)
{
	TRY(folder_make(folder, err));

	struct catalog *fresh = g_new0(struct catalog, 1);

	fresh->claims_path = g_build_filename(folder, "catalog.claims", NULL);

	int rc = connect_alone(fresh, folder, err);

	if (rc < 0)
		catalog_close(fresh);
	else
		*catalog = fresh;
	return rc;
}

void catalog_close(struct catalog *catalog)
{
	if (!catalog)
		return;
	engine_close(catalog->reader);
	engine_close(catalog->writer);
	g_free(catalog->claims_path);
	g_free(catalog->identity);
	g_free(catalog);
}

const char *catalog_identity(const struct catalog *catalog)
{
	return catalog->identity;
}

int catalog_newest_version(struct catalog *catalog, int64_t *version, struct error *err)
{
	struct arena arena = {0};
	struct result state = {&arena};
	int rc = engine_query(catalog->reader, "SELECT max(version) FROM state", NULL, &state, err);

	*version = rc > 0 ? state.cells[0].number : 0;
	arena_free(&arena);
	return MIN(rc, 0);
}
