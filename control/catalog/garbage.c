/* Decides which segment files can go.
 *
 * A file is claimed by its write from before it exists until after the commit that lists it. So a
 * file that is seen, then found unclaimed, and then found unlisted will never be listed. */
#include <glib.h>
#include <unistd.h>

#include "control/catalog/claim.h"
#include "control/catalog/state.h"

#define EXPIRED_TABLES "(SELECT id FROM tables WHERE dropped <= $1)"
/* The listings that no snapshot from version $1 on can see, nor ask for as loads. */
#define EXPIRED_LISTINGS                                                                           \
	"table_segments WHERE dropped <= $1 AND NOT (is_load = 1 AND EXISTS (SELECT 1"             \
	" FROM load_holds WHERE load_holds.table_id = table_segments.table_id"                     \
	" AND after_version < table_segments.created"                                              \
	" AND (load_holds.dropped IS NULL OR load_holds.dropped > $1)))"

struct catalog_write {
	int holder;
	uint64_t id;
};

/* The top half of every write's id. Files with another mark are never collected, so a catalog that
 * is lost, or pointed at the wrong folder, destroys nothing. */
static uint32_t database_mark(const struct catalog *catalog)
{
	return (uint32_t)strtoul(catalog->identity, NULL, 16);
}

static int64_t write_claim(uint64_t id)
{
	return CLAIM_FIRST_WRITE + (uint32_t)id;
}

/* Two writes that draw the same id only keep each other's files a little longer. */
int catalog_write_begin(struct catalog *catalog, struct catalog_write **write, struct error *err)
{
	uint64_t id = (uint64_t)database_mark(catalog) << 32 | g_random_int();
	int holder = claim_open(catalog->claims_path, err);

	TRY(holder);

	int rc = claim_set(holder, CLAIM_SHARED, write_claim(id), write_claim(id) + 1, err);

	if (rc < 0) {
		close(holder);
		return rc;
	}
	*write = g_new(struct catalog_write, 1);
	**write = (struct catalog_write){holder, id};
	return 0;
}

uint64_t catalog_write_id(const struct catalog_write *write)
{
	return write->id;
}

void catalog_write_end(struct catalog_write *write)
{
	if (write)
		close(write->holder);
	g_free(write);
}

int loads_hold(struct engine *engine, uint64_t table, int64_t after_version, struct error *err)
{
	const struct cell parameters[] = {cell_number(table), cell_number(after_version)};

	TRY(engine_query(engine,
			 "UPDATE load_holds SET dropped = " NEW_VERSION
			 " WHERE table_id = $1 AND dropped IS NULL",
			 parameters, NULL, err));
	if (after_version == LOADS_NONE)
		return 0;
	return engine_query(engine, "INSERT INTO load_holds VALUES ($1, $2, NULL)", parameters,
			    NULL, err);
}

static int delete_expired(struct engine *engine, const struct cell *oldest, struct error *err)
{
	static const char *const statements[] = {
		"DELETE FROM columns WHERE table_id IN " EXPIRED_TABLES,
		"DELETE FROM table_segments WHERE table_id IN " EXPIRED_TABLES,
		"DELETE FROM " EXPIRED_LISTINGS,
		"DELETE FROM load_holds WHERE dropped <= $1 OR table_id IN " EXPIRED_TABLES,
		"DELETE FROM table_options WHERE table_id IN " EXPIRED_TABLES,
		"DELETE FROM contents WHERE dropped <= $1 OR table_id IN " EXPIRED_TABLES,
		"DELETE FROM placements WHERE table_id IN " EXPIRED_TABLES,
		"DELETE FROM views WHERE dropped <= $1",
		"DELETE FROM ledger_progress WHERE dropped <= $1",
		("DELETE FROM ledger_sources WHERE ledger NOT IN"
		 " (SELECT ledger FROM ledger_progress)"),
		"DELETE FROM ledgers WHERE id IN " EXPIRED_TABLES,
		"DELETE FROM tables WHERE dropped <= $1",
		("DELETE FROM segments WHERE (write_id, serial) IN (SELECT write_id, serial"
		 " FROM segments EXCEPT SELECT write_id, serial FROM table_segments)"),
	};

	for (size_t i = 0; i < COUNT_OF(statements); i++)
		TRY(engine_query(engine, statements[i], oldest, NULL, err));
	return 0;
}

static int find_dropped(struct catalog *catalog, int64_t version, struct error *err)
{
	return engine_query(catalog->reader,
			    "SELECT 1 FROM tables WHERE dropped <= $1 UNION ALL"
			    " SELECT 1 FROM ledger_progress WHERE dropped <= $1 UNION ALL"
			    " SELECT 1 FROM load_holds WHERE dropped <= $1 UNION ALL"
			    " SELECT 1 FROM " EXPIRED_LISTINGS " LIMIT 1",
			    PARAMETERS(cell_number(version)), NULL, err);
}

int catalog_awaits_collection(struct catalog *catalog, struct error *err)
{
	return find_dropped(catalog, INT64_MAX, err);
}

/* Forgets the dropped tables and segments that no snapshot can see. Returns 1 if it committed. */
static int forget_expired(struct catalog *catalog, int holder, struct error *err)
{
	int64_t version;

	TRY(catalog_newest_version(catalog, &version, err));
	TRY(claim_lowest(holder, 0, version, &version, err));

	struct cell oldest = cell_number(version);
	int expired = find_dropped(catalog, version, err);

	if (expired <= 0)
		return expired;
	TRY(engine_begin(catalog->writer, err));
	TRY(engine_end(catalog->writer, delete_expired(catalog->writer, &oldest, err), err));
	return 1;
}

static int keep_unclaimed(const struct catalog *catalog, int holder, struct segment_id *ids,
			  size_t *count, struct error *err)
{
	size_t kept = 0;

	for (size_t i = 0; i < *count; i++) {
		int64_t claim = write_claim(ids[i].write);
		int64_t lowest;

		TRY(claim_lowest(holder, claim, claim + 1, &lowest, err));
		if (lowest != claim && ids[i].write >> 32 == database_mark(catalog))
			ids[kept++] = ids[i];
	}
	*count = kept;
	return 0;
}

static int compare_ids(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct segment_id));
}

int catalog_list_files(struct catalog *catalog, struct arena *arena, struct segment_id **ids,
		       size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, "SELECT write_id, serial FROM segments", NULL, &result,
			 err));
	*count = result.row_count;
	*ids = ARENA_NEW(arena, struct segment_id, *count);
	for (size_t i = 0; i < *count; i++)
		(*ids)[i] = (struct segment_id){result_row(&result, i)[0].number,
						result_row(&result, i)[1].number};
	return 0;
}

static int keep_unlisted(struct catalog *catalog, struct arena *arena, struct segment_id *ids,
			 size_t *count, struct error *err)
{
	struct segment_id *listed;
	size_t listed_count, kept = 0;

	TRY(catalog_list_files(catalog, arena, &listed, &listed_count, err));
	qsort(listed, listed_count, sizeof(*listed), compare_ids);
	for (size_t i = 0; i < *count; i++)
		if (!bsearch(&ids[i], listed, listed_count, sizeof(*listed), compare_ids))
			ids[kept++] = ids[i];
	*count = kept;
	return 0;
}

/* A commit that has failed, as when its sync did, may yet come to light after a crash, and list
 * files that seem to be garbage. Once a later one has succeeded, it cannot. */
static int keep_unneeded(struct catalog *catalog, int holder, struct arena *arena,
			 struct segment_id *ids, size_t *count, struct error *err)
{
	TRY(keep_unclaimed(catalog, holder, ids, count, err));

	int committed = forget_expired(catalog, holder, err);

	TRY(committed);
	TRY(keep_unlisted(catalog, arena, ids, count, err));
	if (committed || !*count)
		return 0;
	TRY(change_begin(catalog->writer, err));
	TRY(engine_end(catalog->writer, 0, err));
	return keep_unlisted(catalog, arena, ids, count, err);
}

int catalog_keep_garbage(struct catalog *catalog, struct segment_id *ids, size_t *count,
			 struct error *err)
{
	struct arena arena = {0};
	int holder = claim_open(catalog->claims_path, err);

	TRY(holder);

	int rc = keep_unneeded(catalog, holder, &arena, ids, count, err);

	arena_free(&arena);
	close(holder);
	return rc;
}
