/* Opens and closes a catalog. */
#include <glib.h>
#include <unistd.h>

#include "control/catalog/claim.h"
#include "control/catalog/state.h"
#include "weir/storage/io/file.h"

static int read_identity(struct catalog *catalog, struct arena *arena, struct error *err)
{
	struct result state = {arena};

	TRY(engine_query(catalog->writer, "SELECT max(identity) FROM state", NULL, &state, err));
	catalog->identity = g_strdup(state.cells[0].text);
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
	TRY(schema_prepare(catalog->writer, err));
	TRY(read_identity(catalog, arena, err));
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
