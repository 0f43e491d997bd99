/* Opens and closes a catalog. */
#include <glib.h>
#include <stdatomic.h>
#include <unistd.h>

#include "control/catalog/claim.h"
#include "control/catalog/state.h"
#include "weir/storage/io/file.h"

static int connect_to_file(struct catalog *catalog, const char *folder, struct arena *arena,
			   struct error *err)
{
	const char *path = arena_printf(arena, "%s/" CATALOG_FILE, folder);
	struct file file;

	if (access(arena_printf(arena, "%s/" CATALOG_MEMORY_FILE, folder), F_OK) == 0)
		return error_set(err, -EINVAL,
				 "%s belongs to an appliance whose catalog is in PostgreSQL",
				 folder);
	/* Made here so that it is private: it holds password verifiers. */
	if (access(path, F_OK) < 0) {
		TRY(file_create(&file, path, err));
		file_close(&file);
		TRY(folder_sync(folder, err));
	}
	TRY(engine_open(path, &catalog->writer, err));
	TRY(schema_prepare(catalog->writer, err));
	TRY(schema_identify(catalog->writer, &catalog->identity, err));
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

struct catalog *catalog_create(const char *folder)
{
	struct catalog *catalog = g_new0(struct catalog, 1);

	catalog->claims_path = g_build_filename(folder, "catalog.claims", NULL);
	return catalog;
}

int catalog_open(const char *folder, struct catalog **catalog, struct error *err)
{
	TRY(folder_make(folder, err));

	struct catalog *fresh = catalog_create(folder);
	int rc = connect_alone(fresh, folder, err);

	if (rc < 0)
		catalog_close(fresh);
	else
		*catalog = fresh;
	return rc;
}

bool catalog_exists(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, CATALOG_FILE, NULL);

	return access(path, F_OK) == 0;
}

void catalog_close(struct catalog *catalog)
{
	if (!catalog)
		return;
	engine_close(catalog->reader);
	engine_close(catalog->writer);
	recent_tables_free(&catalog->recent);
	g_free(catalog->claims_path);
	g_free(catalog->identity);
	g_free(catalog);
}

const char *catalog_identity(const struct catalog *catalog)
{
	return catalog->identity;
}

int64_t catalog_epoch(const struct catalog *catalog)
{
	return catalog->epoch;
}

/* A catalog that has gone back would take the files of its lost commits for garbage. */
int catalog_newest_version(struct catalog *catalog, int64_t *version, struct error *err)
{
	int64_t seen = catalog->version_seen;
	struct arena arena = {0};
	struct result state = {&arena};
	int rc = engine_query(catalog->reader, "SELECT max(version) FROM state", NULL, &state, err);

	*version = rc > 0 ? state.cells[0].number : 0;
	arena_free(&arena);
	TRY(rc);
	if (*version < seen)
		return error_set(err, -EBADMSG,
				 "the catalog %s has gone back from version %" PRId64 " to %" PRId64
				 ": it has lost commits, or been replaced by an older copy",
				 engine_name(catalog->reader), seen, *version);
	atomic_compare_exchange_strong(&catalog->version_seen, &seen, *version);
	return 0;
}
