/* Standing views, and the records of their global plan. */
#include "control/catalog/ledger_changes.h"

#define SELECT_VIEWS                                                                               \
	"SELECT table_id, (SELECT name FROM tables WHERE id = table_id), definition, zone,"        \
	" bound_at, bound_version, shared_plan, column_map, ledger, history, since, late_offset, " \
	"wanted"                                                                                   \
	" FROM views WHERE " VISIBLE

int catalog_plan_edition(struct catalog *catalog, int64_t *edition, struct error *err)
{
	struct arena arena = {0};
	struct result state = {&arena};
	int rc = engine_query(catalog->reader, "SELECT plan_edition FROM state", NULL, &state, err);

	*edition = rc > 0 ? state.cells[0].number : 0;
	arena_free(&arena);
	return MIN(rc, 0);
}

int catalog_list_records(struct catalog *catalog, struct arena *arena,
			 struct catalog_record **records, size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, "SELECT id, record FROM plan_records ORDER BY id", NULL,
			 &result, err));
	*count = result.row_count;
	*records = ARENA_NEW(arena, struct catalog_record, *count);
	for (size_t i = 0; i < *count; i++) {
		const struct cell *cells = result_row(&result, i);

		(*records)[i] =
			(struct catalog_record){cells[0].number, {cells[1].text, cells[1].size}};
	}
	return 0;
}

int catalog_list_views(struct catalog_snapshot *snapshot, uint64_t id, struct arena *arena,
		       struct catalog_view **views, size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(snapshot_query(snapshot,
			   id ? SELECT_VIEWS " AND table_id = $2"
			      : SELECT_VIEWS " ORDER BY table_id",
			   cell_number(id), &result, err));
	*count = result.row_count;
	*views = ARENA_NEW(arena, struct catalog_view, *count);
	for (size_t i = 0; i < *count; i++) {
		const struct cell *cells = result_row(&result, i);

		(*views)[i] = (struct catalog_view){
			.id = cells[0].number,
			.name = cells[1].text,
			.definition = cells[2].text,
			.zone = cells[3].text,
			.now = cells[4].number,
			.bound_version = cells[5].number,
			.shared_plan = cells[6].number,
			.columns = {cells[7].text, cells[7].size},
			.ledger = cells[8].number,
			.history = cells[9].number,
			.since = cells[10].number,
			.late_offset = cells[11].number,
			.wanted = {cells[12].text, cells[12].size},
		};
	}
	return 0;
}

int catalog_list_readers(struct catalog *catalog, uint64_t table, struct arena *arena,
			 const char ***names, size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, SELECT_READERS, PARAMETERS(cell_number(table)), &result,
			 err));
	*count = result.row_count;
	*names = ARENA_NEW(arena, const char *, *count);
	for (size_t i = 0; i < *count; i++)
		(*names)[i] = result.cells[i].text;
	return 0;
}

int catalog_list_troubles(struct catalog *catalog, int64_t after_version, struct arena *arena,
			  struct view_trouble **troubles, size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader,
			 "SELECT min(t.name), count(*), has_failed, error FROM ledger_progress p"
			 " JOIN views v ON v.ledger = p.ledger JOIN tables t ON t.id = v.table_id"
			 " WHERE p.dropped IS NULL AND v.dropped IS NULL AND p.created > $1"
			 " AND error IS NOT NULL GROUP BY p.ledger, has_failed, error"
			 " ORDER BY p.ledger",
			 PARAMETERS(cell_number(after_version)), &result, err));
	*count = result.row_count;
	*troubles = ARENA_NEW(arena, struct view_trouble, *count);
	for (size_t i = 0; i < *count; i++) {
		const struct cell *cells = result_row(&result, i);

		(*troubles)[i] = (struct view_trouble){cells[0].text, (size_t)cells[1].number,
						       cells[2].number != 0, cells[3].text};
	}
	return 0;
}

int catalog_list_wanted(struct catalog_snapshot *snapshot, uint64_t ledger, struct arena *arena,
			struct span **wanted, size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(snapshot_query(snapshot,
			   "SELECT DISTINCT wanted FROM views WHERE ledger = $2 AND " VISIBLE
			   " ORDER BY wanted",
			   cell_number(ledger), &result, err));
	*count = result.row_count;
	*wanted = ARENA_NEW(arena, struct span, *count);
	for (size_t i = 0; i < *count; i++)
		(*wanted)[i] = (struct span){result.cells[i].text, result.cells[i].size};
	return 0;
}

int catalog_ledger_serves(struct catalog *catalog, uint64_t ledger, const struct catalog_view *view,
			  struct error *err)
{
	return engine_query(
		catalog->reader,
		"SELECT 1 FROM views WHERE ledger = $1 AND dropped IS NULL AND history = 0"
		" AND (shared_plan = $2 OR wanted = $3 OR length(wanted) = 0) LIMIT 1",
		PARAMETERS(cell_number(ledger), cell_number(view->shared_plan),
			   cell_span(view->wanted)),
		NULL, err);
}

static int change_plan(struct engine *engine, const struct plan_change *change, struct error *err)
{
	int found = engine_query(engine,
				 "UPDATE state SET plan_edition = plan_edition + 1 WHERE "
				 "plan_edition = $1 RETURNING 1",
				 PARAMETERS(cell_number(change->edition)), NULL, err);

	TRY(found ?: ledger_conflict(err));
	for (size_t i = 0; i < change->record_count; i++) {
		const struct catalog_record *record = &change->records[i];

		TRY(engine_query(engine,
				 record->bytes.size ? "INSERT INTO plan_records VALUES ($1, $2)"
						      " ON CONFLICT (id) DO UPDATE SET record = $2"
						    : "DELETE FROM plan_records WHERE id = $1",
				 PARAMETERS(cell_number(record->id), cell_span(record->bytes)),
				 NULL, err));
	}
	return 0;
}

static int create_view(struct engine *engine, struct catalog_table table, struct catalog_view *view,
		       const struct new_ledger *ledger, struct error *err)
{
	table.kind = TABLE_VIEW;
	TRY(change_create_table(engine, &table, err));
	view->id = table.id;
	TRY(ledger ? change_create_ledger(engine, ledger, &view->ledger, err)
		   : change_check_ledger(engine, view->ledger, err));
	return engine_query(engine,
			    "INSERT INTO views VALUES ($1, " NEW_VERSION
			    ", NULL, $2, $3, $4, $5, $6, $7, $8, 0, 0, 0, $9)",
			    PARAMETERS(cell_number(view->id), cell_text(view->definition),
				       cell_text(view->zone), cell_number(view->now),
				       cell_number(view->bound_version),
				       cell_number(view->shared_plan), cell_span(view->columns),
				       cell_number(view->ledger), cell_span(view->wanted)),
			    NULL, err);
}

int catalog_create_view(struct catalog *catalog, const struct catalog_table *table,
			struct catalog_view *view, const struct new_ledger *ledger,
			const struct plan_change *change, struct error *err)
{
	TRY(change_begin(catalog->writer, err));

	int rc = change_plan(catalog->writer, change, err);

	if (rc >= 0)
		rc = create_view(catalog->writer, *table, view, ledger, err);
	return engine_end(catalog->writer, rc, err);
}

/* Drops a ledger, or what is left of one as a history, unless some view has it. */
static int release_ledger(struct engine *engine, uint64_t id, struct error *err)
{
	int is_used =
		engine_query(engine,
			     "SELECT 1 FROM views WHERE ledger = $1 AND dropped IS NULL UNION ALL"
			     " SELECT 1 FROM views WHERE history = $1 AND dropped IS NULL LIMIT 1",
			     PARAMETERS(cell_number(id)), NULL, err);

	if (is_used)
		return is_used;
	TRY(change_drop_ledger(engine, id, err));
	return change_drop_table(engine, &(struct catalog_table){id}, err);
}

static int drop_view(struct engine *engine, const struct catalog_table *view, struct arena *arena,
		     struct error *err)
{
	struct result held = {arena};

	TRY(change_touch_table(engine, view, err));
	TRY(change_drop_table(engine, view, err));
	TRY(engine_query(engine,
			 "UPDATE views SET dropped = " NEW_VERSION
			 " WHERE table_id = $1 AND dropped IS NULL RETURNING ledger, history",
			 PARAMETERS(cell_number(view->id)), &held, err));
	for (size_t i = 0; i < held.row_count * held.width; i++)
		if (held.cells[i].number)
			TRY(release_ledger(engine, held.cells[i].number, err));
	return 0;
}

int catalog_drop_views(struct catalog *catalog, const struct catalog_table *const *views,
		       size_t count, const struct plan_change *change, struct error *err)
{
	struct arena arena = {0};

	TRY(change_begin(catalog->writer, err));

	int rc = change_plan(catalog->writer, change, err);

	for (size_t i = 0; rc >= 0 && i < count; i++)
		rc = drop_view(catalog->writer, views[i], &arena, err);
	arena_free(&arena);
	return engine_end(catalog->writer, rc, err);
}
