/* The catalog's tables, as the statements that lead from each format to the next. A new catalog
 * takes every step, so it cannot differ from an upgraded one. A released step never changes. */
#include <glib.h>

#include "control/catalog/state.h"

/* A row is seen by the versions from its `created` up to its `dropped`. A table's id is the version
 * that made it. Segments stand apart from the tables that list them, so that tables can share one.
 */
static const char *const format_1[] = {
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

static const char *const format_2[] = {
	"ALTER TABLE state ADD COLUMN epoch bigint NOT NULL DEFAULT 0",
	"ALTER TABLE state ADD COLUMN last_commit bigint NOT NULL DEFAULT 0",

	"ALTER TABLE state ADD COLUMN store text",
	"ALTER TABLE nodes ADD COLUMN absent bigint NOT NULL DEFAULT 0",
	"CREATE TABLE seals (serial bigint PRIMARY KEY, seal text NOT NULL)",

	/* Some catalogs of format 1 have it. */
	"CREATE TABLE IF NOT EXISTS contents (table_id bigint NOT NULL, digest text NOT NULL,"
	" head text NOT NULL, source text NOT NULL, PRIMARY KEY (table_id, digest))",
	"ALTER TABLE contents ADD COLUMN created bigint NOT NULL DEFAULT 0",
	"ALTER TABLE contents ADD COLUMN dropped bigint",
	"ALTER TABLE contents ADD COLUMN byte_count bigint NOT NULL DEFAULT 0",
	"ALTER TABLE contents ADD COLUMN follows text NOT NULL DEFAULT ''",

	"ALTER TABLE tables ADD COLUMN changed bigint NOT NULL DEFAULT 0",
	"ALTER TABLE table_segments ADD COLUMN node bigint NOT NULL DEFAULT 0",
	"ALTER TABLE table_segments ADD COLUMN sequence bigint NOT NULL DEFAULT 0",
	"ALTER TABLE table_segments ADD COLUMN is_load bigint NOT NULL DEFAULT 0",
	"UPDATE table_segments SET sequence = created * 65536 + place, node = (SELECT node"
	" FROM segments WHERE segments.write_id = table_segments.write_id"
	" AND segments.serial = table_segments.serial)",
	"ALTER TABLE segments DROP COLUMN node",
	"CREATE TABLE load_holds (table_id bigint NOT NULL, after_version bigint NOT NULL,"
	" dropped bigint)",
	"CREATE INDEX load_holds_by_table ON load_holds (table_id)",

	"ALTER TABLE tables ADD COLUMN kind bigint NOT NULL DEFAULT 0",
	"ALTER TABLE state ADD COLUMN plan_edition bigint NOT NULL DEFAULT 0",
	"CREATE TABLE plan_records (id bigint PRIMARY KEY, record bytea NOT NULL)",
	"CREATE TABLE views (table_id bigint NOT NULL, created bigint NOT NULL, dropped bigint,"
	" definition text NOT NULL, zone text NOT NULL, bound_at bigint NOT NULL,"
	" bound_version bigint NOT NULL, shared_plan bigint NOT NULL, column_map bytea NOT NULL,"
	" ledger bigint NOT NULL, history bigint NOT NULL, since bigint NOT NULL,"
	" late_offset bigint NOT NULL, wanted bytea NOT NULL, PRIMARY KEY (table_id, created))",
	"CREATE INDEX views_by_ledger ON views (ledger)",
	"CREATE INDEX views_by_history ON views (history)",
	"CREATE INDEX views_dropped ON views (dropped) WHERE dropped IS NOT NULL",
	"CREATE TABLE ledgers (id bigint PRIMARY KEY, state_id bigint NOT NULL, zone text NOT NULL,"
	" lateness_us bigint NOT NULL, aggregation bytea NOT NULL, side_count bigint NOT NULL)",
	"CREATE INDEX ledgers_by_state ON ledgers (state_id)",
	"CREATE TABLE ledger_sources (ledger bigint NOT NULL, source bigint NOT NULL,"
	" PRIMARY KEY (ledger, source))",
	"CREATE INDEX ledger_sources_by_source ON ledger_sources (source, ledger)",
	"CREATE TABLE ledger_progress (ledger bigint NOT NULL, created bigint NOT NULL,"
	" dropped bigint, is_filled bigint NOT NULL, taken_version bigint NOT NULL,"
	" rows_taken bigint NOT NULL, late_rows bigint NOT NULL, closed_until bigint NOT NULL,"
	" clocks bytea NOT NULL, leader bigint NOT NULL, fence bigint NOT NULL, error_code text,"
	" error text, has_failed bigint NOT NULL, PRIMARY KEY (ledger, created))",

	"CREATE TABLE foreign_logins (server text NOT NULL, user_name text NOT NULL,"
	" options bytea NOT NULL, PRIMARY KEY (server, user_name))",
};

static const struct step {
	const char *const *statements;
	size_t count;
} steps[] = {
	{format_1, COUNT_OF(format_1)},
	{format_2, COUNT_OF(format_2)},
};

#define NEWEST_FORMAT ((int)COUNT_OF(steps))

/* Returns the format, which is 0 if there are no tables yet. */
static int read_format(struct engine *engine, struct error *err)
{
	int made = engine_has_table(engine, "state", err);

	if (made <= 0)
		return made;

	struct arena arena = {0};
	struct result state = {&arena};
	int rows = engine_query(engine, "SELECT format FROM state WHERE identity <> ''", NULL,
				&state, err);
	int64_t format = rows == 1 ? state.cells[0].number : 0;

	arena_free(&arena);
	TRY(rows);
	if (format < 1)
		return error_set(err, -EBADMSG, "the catalog %s is damaged", engine_name(engine));
	if (format > NEWEST_FORMAT)
		return error_set(err, -ENOTSUP,
				 "the catalog %s has format %" PRId64
				 ", and this Weir reads formats up to %d: use a newer Weir",
				 engine_name(engine), format, NEWEST_FORMAT);
	return (int)format;
}

static int take_steps(struct engine *engine, struct error *err)
{
	g_autofree char *identity = g_uuid_string_random();
	int format = read_format(engine, err);

	TRY(format);
	for (const struct step *step = steps + format; step < steps + NEWEST_FORMAT; step++)
		for (size_t i = 0; i < step->count; i++)
			TRY(engine_query(engine, step->statements[i], NULL, NULL, err));
	return engine_query(
		engine,
		format ? "UPDATE state SET format = $1"
		       : "INSERT INTO state (format, identity, version) VALUES ($1, $2, 0)",
		PARAMETERS(cell_number(NEWEST_FORMAT), cell_text(identity)), NULL, err);
}

int schema_prepare(struct engine *engine, struct error *err)
{
	int format = read_format(engine, err);

	if (format < 0 || format == NEWEST_FORMAT)
		return MIN(format, 0);
	TRY(engine_begin(engine, err));
	return engine_end(engine, take_steps(engine, err), err);
}

int schema_identify(struct engine *engine, char **identity, struct error *err)
{
	int format = read_format(engine, err);

	*identity = NULL;
	if (format <= 0)
		return format;

	struct arena arena = {0};
	struct result state = {&arena};
	int rc = engine_query(engine, "SELECT max(identity) FROM state", NULL, &state, err);

	if (rc > 0)
		*identity = g_strdup(state.cells[0].text);
	arena_free(&arena);
	return MIN(rc, 0);
}
