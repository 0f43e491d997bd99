/* Ledgers. A row of `ledger_progress` is replaced in the commit that changes the ledger's tables,
 * so every snapshot sees the two agree. */
#include "control/catalog/ledger_changes.h"

/* Of a row of ledger_progress, as the version $1 sees it. */
#define IS_BEHIND                                                                                  \
	"(has_failed = 0 AND (is_filled = 0 OR EXISTS (SELECT 1 FROM ledger_sources s"             \
	" JOIN table_segments g ON g.table_id = s.source WHERE s.ledger = p.ledger"                \
	" AND g.created > p.taken_version AND g.created <= $1 AND g.is_load = 1)))"
#define SELECT_LEDGERS                                                                             \
	"SELECT l.id, state_id, zone, lateness_us, aggregation, side_count,"                       \
	" CASE WHEN " IS_BEHIND " THEN 1 ELSE 0 END, p.created, is_filled, taken_version,"         \
	" rows_taken, late_rows, closed_until, clocks, leader, fence, error_code, error,"          \
	" has_failed FROM ledgers l JOIN ledger_progress p ON p.ledger = l.id WHERE " VISIBLE

int catalog_has_ledger_behind(struct catalog *catalog, struct error *err)
{
	return engine_query(catalog->reader,
			    "SELECT 1 FROM ledger_progress p WHERE dropped IS NULL AND " IS_BEHIND
			    " LIMIT 1",
			    PARAMETERS(cell_number(CATALOG_NEWEST)), NULL, err);
}

static struct ledger_progress progress_of(const struct cell *cells)
{
	return (struct ledger_progress){
		.revision = cells[0].number,
		.is_filled = cells[1].number,
		.taken_version = cells[2].number,
		.rows_taken = cells[3].number,
		.late_rows = cells[4].number,
		.closed_until = cells[5].number,
		.clocks = {cells[6].text, cells[6].size},
		.leader = cells[7].number,
		.fence = cells[8].number,
		.sqlstate = cells[9].text,
		.error = cells[10].text,
		.has_failed = cells[11].number,
	};
}

int catalog_list_ledgers(struct catalog_snapshot *snapshot, struct ledger_filter filter,
			 struct arena *arena, struct catalog_ledger **ledgers, size_t *count,
			 struct error *err)
{
	const char *sql = filter.id	 ? SELECT_LEDGERS " AND l.id = $2"
			  : filter.state ? SELECT_LEDGERS " AND state_id = $2 ORDER BY l.id"
					 : SELECT_LEDGERS " ORDER BY l.id";
	struct result result = {arena};

	TRY(snapshot_query(snapshot, sql, cell_number(filter.id ?: filter.state), &result, err));
	*count = result.row_count;
	*ledgers = ARENA_NEW(arena, struct catalog_ledger, *count);
	for (size_t i = 0; i < *count; i++) {
		const struct cell *cells = result_row(&result, i);

		(*ledgers)[i] = (struct catalog_ledger){
			.id = cells[0].number,
			.state = cells[1].number,
			.zone = cells[2].text,
			.lateness_us = cells[3].number,
			.aggregation = {cells[4].text, cells[4].size},
			.side_count = MIN((size_t)cells[5].number, LEDGER_SIDES_MAX),
			.is_behind = cells[6].number,
			.progress = progress_of(cells + 7),
		};
	}
	return 0;
}

static int insert_progress(struct engine *engine, uint64_t ledger,
			   const struct ledger_progress *progress, struct error *err)
{
	return engine_query(
		engine,
		"INSERT INTO ledger_progress VALUES ($1, " NEW_VERSION
		", NULL, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
		PARAMETERS(cell_number(ledger), cell_number(progress->is_filled),
			   cell_number(progress->taken_version), cell_number(progress->rows_taken),
			   cell_number(progress->late_rows), cell_number(progress->closed_until),
			   cell_span(progress->clocks), cell_number(progress->leader),
			   cell_number(progress->fence), cell_text(progress->sqlstate),
			   cell_text(progress->error), cell_number(progress->has_failed)),
		NULL, err);
}

static int retire_progress(struct engine *engine, const struct catalog_ledger *ledger,
			   struct error *err)
{
	int found = engine_query(
		engine,
		"UPDATE ledger_progress SET dropped = " NEW_VERSION
		" WHERE ledger = $1 AND created = $2 AND dropped IS NULL RETURNING 1",
		PARAMETERS(cell_number(ledger->id), cell_number(ledger->progress.revision)), NULL,
		err);

	return found ?: ledger_conflict(err);
}

/* Each source of a ledger, or with 0 of any, keeps the loads that its slowest one has yet to take.
 */
static int hold_sources(struct engine *engine, uint64_t ledger, struct error *err)
{
	struct arena arena = {0};
	struct result result = {&arena};
	int rc = engine_query(
		engine,
		"SELECT source, min(taken_version), (SELECT min(after_version)"
		" FROM load_holds h WHERE h.table_id = s.source AND h.dropped IS NULL)"
		" FROM ledger_sources s LEFT JOIN ledger_progress p ON p.ledger = s.ledger"
		" AND p.dropped IS NULL AND has_failed = 0 WHERE $1 = 0 OR source IN"
		" (SELECT source FROM ledger_sources WHERE ledger = $1) GROUP BY source",
		PARAMETERS(cell_number(ledger)), &result, err);

	for (size_t i = 0; rc >= 0 && i < result.row_count; i++) {
		const struct cell *cells = result_row(&result, i);

		if (cells[1].number != cells[2].number)
			rc = loads_hold(engine, cells[0].number, cells[1].number ?: LOADS_NONE,
					err);
	}
	arena_free(&arena);
	return rc;
}

int catalog_release_loads(struct catalog *catalog, struct error *err)
{
	TRY(change_begin(catalog->writer, err));
	return engine_end(catalog->writer, hold_sources(catalog->writer, 0, err), err);
}

/* A hold that the table has already is an earlier one. */
static int add_source(struct engine *engine, uint64_t ledger, const struct catalog_table *source,
		      struct error *err)
{
	const struct cell parameters[] = {cell_number(source->id), cell_number(ledger)};

	TRY(change_touch_table(engine, source, err));
	TRY(engine_query(engine, "INSERT INTO ledger_sources VALUES ($2, $1)", parameters, NULL,
			 err));

	int is_held = engine_query(
		engine, "SELECT 1 FROM load_holds WHERE table_id = $1 AND dropped IS NULL",
		parameters, NULL, err);

	return is_held ?: loads_hold(engine, source->id, (int64_t)ledger, err);
}

/* A table's id is the version that makes it, so each takes a version of its own. */
static int create_hidden_table(struct engine *engine, struct catalog_table *table,
			       struct error *err)
{
	struct arena arena = {0};
	struct result version = {&arena};
	int rc = engine_query(engine, "UPDATE state SET version = version + 1 RETURNING version",
			      NULL, &version, err);

	if (rc >= 0) {
		table->name =
			arena_printf(&arena, HIDDEN_PREFIX "%" PRId64, version.cells[0].number);
		table->kind = TABLE_HIDDEN;
		rc = change_create_table(engine, table, err);
	}
	arena_free(&arena);
	return rc;
}

int change_create_ledger(struct engine *engine, const struct new_ledger *made, uint64_t *id,
			 struct error *err)
{
	const struct catalog_ledger *ledger = &made->ledger;

	for (size_t i = 0; i <= ledger->side_count; i++) {
		struct catalog_table table = made->tables[i];

		TRY(create_hidden_table(engine, &table, err));
		*id = table.id - i;
	}
	TRY(engine_query(engine, "INSERT INTO ledgers VALUES ($1, $2, $3, $4, $5, $6)",
			 PARAMETERS(cell_number(*id), cell_number(ledger->state),
				    cell_text(ledger->zone), cell_number(ledger->lateness_us),
				    cell_span(ledger->aggregation),
				    cell_number(ledger->side_count)),
			 NULL, err));
	for (size_t i = 0; i < made->source_count; i++)
		TRY(add_source(engine, *id, made->sources[i], err));

	struct ledger_progress start = {.taken_version = (int64_t)*id, .closed_until = INT64_MIN};

	return insert_progress(engine, *id, &start, err);
}

int change_check_ledger(struct engine *engine, uint64_t id, struct error *err)
{
	int found = engine_query(
		engine, "SELECT 1 FROM ledger_progress WHERE ledger = $1 AND dropped IS NULL",
		PARAMETERS(cell_number(id)), NULL, err);

	return found ?: ledger_conflict(err);
}

/* Its sources stay listed, since older snapshots tell by them whether it is behind. */
int change_drop_ledger(struct engine *engine, uint64_t id, struct error *err)
{
	const struct cell ledger = cell_number(id);

	TRY(engine_query(engine,
			 "UPDATE ledger_progress SET dropped = " NEW_VERSION
			 " WHERE ledger = $1 AND dropped IS NULL",
			 &ledger, NULL, err));
	TRY(engine_query(engine,
			 "UPDATE tables SET dropped = " NEW_VERSION
			 " WHERE dropped IS NULL AND id > $1"
			 " AND id <= (SELECT id + side_count FROM ledgers WHERE id = $1)",
			 &ledger, NULL, err));
	return hold_sources(engine, id, err);
}

static int advance(struct engine *engine, const struct catalog_ledger *ledger,
		   const struct segment_swap *swaps, struct error *err)
{
	TRY(retire_progress(engine, ledger, err));
	TRY(insert_progress(engine, ledger->id, &ledger->progress, err));
	for (size_t i = 0; i <= ledger->side_count; i++) {
		const struct segment_swap *swap = &swaps[i];
		struct catalog_table table = {ledger_table(ledger->id, i), "a view's state"};

		if (swap->removed_count)
			TRY(change_remove_segments(engine, &table, swap->removed,
						   swap->removed_count, err));
		if (swap->added_count)
			TRY(change_add_segments(engine, &table, swap->added, swap->added_count,
						false, err));
	}
	return 0;
}

int catalog_advance_ledger(struct catalog *catalog, const struct catalog_ledger *ledger,
			   const struct segment_swap swaps[LEDGER_TABLES_MAX], struct error *err)
{
	TRY(change_begin(catalog->writer, err));
	return engine_end(catalog->writer, advance(catalog->writer, ledger, swaps, err), err);
}

static int merge(struct engine *engine, const struct catalog_ledger *ledger,
		 const struct catalog_ledger *leader, struct error *err)
{
	const struct cell parameters[] = {
		cell_number(ledger->id),
		cell_number(leader->id),
		cell_number(ledger->progress.closed_until),
		cell_number(ledger->progress.late_rows - leader->progress.late_rows),
	};

	TRY(retire_progress(engine, ledger, err));
	/* A step of the leader that is under way does not know what these views want. */
	TRY(retire_progress(engine, leader, err));
	TRY(insert_progress(engine, leader->id, &leader->progress, err));
	TRY(engine_query(
		engine,
		"INSERT INTO views SELECT table_id, " NEW_VERSION ", NULL, definition, zone,"
		" bound_at, bound_version, shared_plan, column_map, $2, ledger, $3,"
		" late_offset + $4, wanted FROM views WHERE ledger = $1 AND dropped IS NULL",
		parameters, NULL, err));
	TRY(engine_query(engine,
			 "UPDATE views SET dropped = " NEW_VERSION
			 " WHERE ledger = $1 AND dropped IS NULL",
			 parameters, NULL, err));
	return change_drop_ledger(engine, ledger->id, err);
}

int catalog_merge_ledger(struct catalog *catalog, const struct catalog_ledger *ledger,
			 const struct catalog_ledger *leader, struct error *err)
{
	TRY(change_begin(catalog->writer, err));
	return engine_end(catalog->writer, merge(catalog->writer, ledger, leader, err), err);
}
