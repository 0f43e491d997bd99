/* Reads one version of the tables. Rows carry the versions that see them, so a snapshot is a number
 * and a claim on it, and holds no transaction open. */
#include <glib.h>
#include <unistd.h>

#include "control/catalog/claim.h"
#include "control/catalog/foreign.h"
#include "control/catalog/state.h"

#define SELECT_TABLES "SELECT id, name, kind FROM tables WHERE " VISIBLE
#define SELECT_SEGMENTS                                                                            \
	"SELECT write_id, serial, node, block_count, row_count, byte_count, bounds, portions,"     \
	" sequence FROM table_segments JOIN segments USING (write_id, serial) WHERE table_id = $2"

struct catalog_snapshot {
	struct catalog *catalog;
	int holder;
	int64_t version;
	struct arena arena;
	GHashTable *tables; /* the shared_tables found so far, by name */
};

/* Every version is claimed first, so that none is collected between reading and claiming it. */
static int pin(struct catalog_snapshot *snapshot, struct error *err)
{
	TRY(claim_set(snapshot->holder, CLAIM_SHARED, 0, CLAIM_OPENING, err));
	if (snapshot->version == CATALOG_NEWEST)
		TRY(catalog_newest_version(snapshot->catalog, &snapshot->version, err));
	return claim_set(snapshot->holder, CLAIM_NONE, 0, snapshot->version, err);
}

static int open_at(struct catalog *catalog, int64_t version, struct catalog_snapshot **snapshot,
		   struct error *err)
{
	int holder = claim_open(catalog->claims_path, err);

	TRY(holder);

	struct catalog_snapshot *fresh = g_new(struct catalog_snapshot, 1);

	*fresh = (struct catalog_snapshot){
		catalog, holder, version,
		.tables =
			g_hash_table_new_full(g_str_hash, g_str_equal, NULL, shared_table_release)};

	int rc = pin(fresh, err);

	if (rc < 0)
		catalog_snapshot_close(fresh);
	else
		*snapshot = fresh;
	return rc;
}

int catalog_snapshot_open(struct catalog *catalog, struct catalog_snapshot **snapshot,
			  struct error *err)
{
	return open_at(catalog, CATALOG_NEWEST, snapshot, err);
}

int catalog_snapshot_copy(const struct catalog_snapshot *held, struct catalog_snapshot **snapshot,
			  struct error *err)
{
	return open_at(held->catalog, held->version, snapshot, err);
}

void catalog_snapshot_close(struct catalog_snapshot *snapshot)
{
	if (!snapshot)
		return;
	close(snapshot->holder);
	g_hash_table_destroy(snapshot->tables);
	arena_free(&snapshot->arena);
	g_free(snapshot);
}

int64_t catalog_snapshot_version(const struct catalog_snapshot *snapshot)
{
	return snapshot->version;
}

int snapshot_query(struct catalog_snapshot *snapshot, const char *sql, struct cell key,
		   struct result *result, struct error *err)
{
	return engine_recall(snapshot->catalog->reader, sql,
			     PARAMETERS(cell_number(snapshot->version), key), result, err);
}

static int look_up(struct catalog_snapshot *snapshot, const char *sql, struct cell key,
		   struct result *result, struct error *err)
{
	result->arena = &snapshot->arena;
	return snapshot_query(snapshot, sql, key, result, err);
}

static int read_options(struct catalog_snapshot *snapshot, struct catalog_table *table,
			struct error *err)
{
	struct result result;

	TRY(look_up(snapshot,
		    "SELECT name, value FROM table_options WHERE table_id = $2 ORDER BY name",
		    cell_number(table->id), &result, err));

	struct table_option *options =
		ARENA_NEW(&snapshot->arena, struct table_option, result.row_count);

	for (size_t i = 0; i < result.row_count; i++)
		options[i] = (struct table_option){result_row(&result, i)[0].text,
						   result_row(&result, i)[1].text};
	table->options = options;
	table->option_count = result.row_count;
	return 0;
}

/* `row` is from SELECT_TABLES. The columns are those that it had in `version`. */
static int read_definition(struct catalog_snapshot *snapshot, const struct cell *row,
			   int64_t version, struct catalog_table *table, struct error *err)
{
	struct result result = {&snapshot->arena};

	TRY(engine_recall(snapshot->catalog->reader,
			  "SELECT name, type, modifier, not_null, id FROM columns"
			  " WHERE created <= $1 AND table_id = $2 ORDER BY id",
			  PARAMETERS(cell_number(MIN(version, snapshot->version)), row[0]), &result,
			  err));

	struct table_column *columns =
		ARENA_NEW(&snapshot->arena, struct table_column, result.row_count);

	for (size_t i = 0; i < result.row_count; i++) {
		const struct cell *cells = result_row(&result, i);

		if ((uint64_t)cells[1].number >= TYPE_COUNT)
			return error_set(err, -ENOTSUP,
					 "column \"%s\" of table \"%s\" has a type that only a "
					 "newer Weir knows",
					 cells[0].text, row[1].text);
		columns[i] = (struct table_column){cells[0].text, (enum type)cells[1].number,
						   (int32_t)cells[2].number, cells[3].number != 0,
						   (uint32_t)cells[4].number};
	}
	*table = (struct catalog_table){row[0].number, row[1].text, result.row_count, columns,
					.kind = (enum table_kind)row[2].number};
	return read_options(snapshot, table, err);
}

void catalog_table_set_segments(struct catalog_table *table, const struct segment_info *segments,
				size_t count, struct arena *arena)
{
	struct segment_set set = {.segment_count = count, .segments = segments};
	struct bounds *bounds = ARENA_NEW(arena, struct bounds, table->column_count);
	g_autoptr(GHashTable) counted = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < table->column_count; i++)
		bounds[i] = segment_set_bounds(&set, i);
	table->segments = segments;
	table->segment_count = count;
	table->bounds = bounds;
	table->rows = table->bytes = 0;
	for (size_t i = 0; i < count; i++) {
		table->rows += segments[i].rows;
		/* In an object store, several nodes can each have some rows of one file. */
		if (!segments[i].rows_moved ||
		    g_hash_table_add(counted, (void *)&segments[i].id.serial))
			table->bytes += segments[i].bytes;
	}
}

/* `sql` is SELECT_SEGMENTS and more, and its $3 is `after_version`. */
static int read_segments(struct catalog_snapshot *snapshot, const char *sql, int64_t after_version,
			 struct catalog_table *table, struct error *err)
{
	struct result result = {&snapshot->arena};

	TRY(engine_recall(snapshot->catalog->reader, sql,
			  PARAMETERS(cell_number(snapshot->version), cell_number(table->id),
				     cell_number(after_version)),
			  &result, err));

	struct segment_info *segments =
		ARENA_NEW(&snapshot->arena, struct segment_info, result.row_count);

	for (size_t i = 0; i < result.row_count; i++) {
		const struct cell *cells = result_row(&result, i);

		segments[i] = (struct segment_info){{cells[0].number, cells[1].number},
						    (uint32_t)cells[2].number,
						    (uint32_t)cells[3].number,
						    cells[4].number,
						    cells[5].number,
						    .position = cells[8].number};
		TRY(segment_bounds_decode((struct span){cells[6].text, cells[6].size},
					  &snapshot->arena, &segments[i], err));
		TRY(segment_portions_decode((struct span){cells[7].text, cells[7].size},
					    &snapshot->arena, &segments[i], err));
	}
	catalog_table_set_segments(table, segments, result.row_count, &snapshot->arena);
	return 0;
}

static int describe(struct catalog_snapshot *snapshot, const char *name, uint64_t id,
		    int64_t version, struct catalog_table **table, struct error *err)
{
	struct result result;

	*table = NULL;
	TRY(look_up(snapshot, name ? SELECT_TABLES " AND name = $2" : SELECT_TABLES " AND id = $2",
		    name ? cell_text(name) : cell_number(id), &result, err));
	if (result.row_count == 0)
		return 0;
	*table = ARENA_NEW(&snapshot->arena, struct catalog_table, 1);
	return read_definition(snapshot, result.cells, version, *table, err);
}

int catalog_describe_table(struct catalog_snapshot *snapshot, const char *name, uint64_t id,
			   int64_t version, const struct catalog_table **table, struct error *err)
{
	struct catalog_table *found;

	TRY(describe(snapshot, name, id, version, &found, err));
	*table = found;
	return 0;
}

/* Reads a table into an arena of its own. Leaves `shared` NULL if there is no such table. */
static int read_shared(const struct catalog_snapshot *snapshot, const char *name,
		       struct shared_table **shared, struct error *err)
{
	struct catalog_snapshot reading = {snapshot->catalog, .version = snapshot->version};
	struct catalog_table *found;
	int rc = describe(&reading, name, 0, CATALOG_NEWEST, &found, err);

	if (rc >= 0 && found)
		rc = read_segments(&reading,
				   SELECT_SEGMENTS " AND " VISIBLE
						   " ORDER BY sequence, created, place",
				   0, found, err);
	if (rc < 0 || !found) {
		arena_free(&reading.arena);
		return rc;
	}
	*shared = g_atomic_rc_box_new(struct shared_table);
	**shared = (struct shared_table){snapshot->version, reading.arena, found};
	recent_tables_offer(&snapshot->catalog->recent, *shared);
	return 0;
}

int catalog_find_table(struct catalog_snapshot *snapshot, const char *name,
		       const struct catalog_table **table, struct error *err)
{
	struct shared_table *shared = g_hash_table_lookup(snapshot->tables, name);

	*table = shared ? shared->table : NULL;
	if (shared)
		return 0;
	shared = recent_tables_find(&snapshot->catalog->recent, snapshot->version, name);
	if (!shared)
		TRY(read_shared(snapshot, name, &shared, err));
	if (!shared)
		return 0;
	g_hash_table_insert(snapshot->tables, (char *)shared->table->name, shared);
	*table = shared->table;
	return 0;
}

int catalog_find_loads(struct catalog_snapshot *snapshot, const struct catalog_table *table,
		       int64_t after_version, const struct catalog_table **loaded,
		       struct error *err)
{
	struct catalog_table *copy = arena_copy(&snapshot->arena, table, sizeof(*table));

	*loaded = copy;
	return read_segments(snapshot,
			     SELECT_SEGMENTS " AND created > $3 AND created <= $1 AND is_load = 1"
					     " ORDER BY created, place",
			     after_version, copy, err);
}

int catalog_list_changed(struct catalog_snapshot *snapshot, int64_t since,
			 const char *const **names, size_t *count, struct error *err)
{
	struct result result;

	TRY(look_up(snapshot,
		    "SELECT name FROM tables WHERE " VISIBLE " AND changed > $2 AND kind = 0",
		    cell_number(since), &result, err));

	const char **list = ARENA_NEW(&snapshot->arena, const char *, result.row_count);

	for (size_t i = 0; i < result.row_count; i++)
		list[i] = result.cells[i].text;
	*names = list;
	*count = result.row_count;
	return 0;
}

int catalog_list_kinds(struct catalog_snapshot *snapshot, unsigned kinds,
		       const struct catalog_table **tables, size_t *count, struct error *err)
{
	struct result result;

	TRY(look_up(snapshot,
		    SELECT_TABLES " AND (($2 >> CAST(kind AS integer)) & 1) = 1 ORDER BY name",
		    cell_number(kinds), &result, err));

	struct catalog_table *list =
		ARENA_NEW(&snapshot->arena, struct catalog_table, result.row_count);

	for (size_t i = 0; i < result.row_count; i++)
		TRY(read_definition(snapshot, result_row(&result, i), CATALOG_NEWEST, &list[i],
				    err));
	*tables = list;
	*count = result.row_count;
	return 0;
}

int catalog_list_tables(struct catalog_snapshot *snapshot, const struct catalog_table **tables,
			size_t *count, struct error *err)
{
	return catalog_list_kinds(snapshot, 1U << TABLE_PLAIN, tables, count, err);
}

int catalog_find_tables_with(struct catalog_snapshot *snapshot, struct table_option option,
			     struct arena *arena, const struct catalog_table ***tables,
			     size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_recall(snapshot->catalog->reader,
			  "SELECT tables.name FROM tables JOIN table_options ON table_id = id"
			  " WHERE " VISIBLE " AND table_options.name = $2 AND value = $3"
			  " ORDER BY tables.name",
			  PARAMETERS(cell_number(snapshot->version), cell_text(option.name),
				     cell_text(option.value)),
			  &result, err));
	*count = result.row_count;
	*tables = ARENA_NEW(arena, const struct catalog_table *, *count);
	for (size_t i = 0; i < *count; i++)
		TRY(catalog_find_table(snapshot, result_row(&result, i)->text, &(*tables)[i], err));
	return 0;
}
