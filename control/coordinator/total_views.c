/* The views of what has been done since the start. docs/system-views.md describes their columns. */
#include "control/coordinator/views.h"
#include "weir/storage/base/clock.h"

static const struct column total_columns[] = {
	{"uptime_seconds", TYPE_FLOAT8}, {"queries_waiting", TYPE_INT8},
	{"queries_running", TYPE_INT8},	 {"queries_done", TYPE_INT8},
	{"queries_failed", TYPE_INT8},	 {"queries_cancelled", TYPE_INT8},
	{"rows_scanned", TYPE_INT8},	 {"segments_read", TYPE_INT8},
	{"segments_skipped", TYPE_INT8}, {"tuples_merged", TYPE_INT8},
	{"wire_bytes", TYPE_INT8},	 {"spill_bytes", TYPE_INT8},
	{"memory_bytes", TYPE_INT8},	 {"memory_pool_bytes", TYPE_INT8},
};

static void add_seconds(struct view_rows *rows, uint64_t time_ns)
{
	view_add_datum(rows, datum_from_double((double)time_ns / NS_PER_S));
}

static int fill_totals(struct view_rows *rows, struct error *err)
{
	struct database *database = rows->session->database;
	const struct budget *pool = &database->resources.budget;
	struct tally tally = roster_tally(database->roster);
	const uint64_t counts[] = {tally.waiting,	tally.running,		tally.done,
				   tally.failed,	tally.cancelled,	tally.rows_scanned,
				   tally.segments_read, tally.segments_skipped, tally.tuples_merged,
				   tally.wire_bytes,	tally.spill_bytes,	pool->used,
				   pool->limit};

	(void)err;
	add_seconds(rows, clock_now_ns() - database->opened_ns);
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		view_add_datum(rows, (datum)counts[i]);
	return 0;
}

static const struct column duration_columns[] = {
	{"up_to_seconds", TYPE_FLOAT8},
	{"queries", TYPE_INT8},
	{"seconds", TYPE_FLOAT8},
};

static int fill_durations(struct view_rows *rows, struct error *err)
{
	struct tally tally = roster_tally(rows->session->database->roster);

	(void)err;
	for (size_t i = 0; i < TALLY_BAND_COUNT; i++) {
		view_add_datum(rows, datum_from_double(tally_band_seconds[i]));
		view_add_datum(rows, (datum)tally.bands[i].count);
		add_seconds(rows, tally.bands[i].total_ns);
	}
	return 0;
}

const struct system_view total_views[] = {
	{"weir", "durations", VIEW_COLUMNS(duration_columns), fill_durations},
	{"weir", "totals", VIEW_COLUMNS(total_columns), fill_totals},
	{0},
};
