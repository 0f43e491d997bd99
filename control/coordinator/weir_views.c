/* The views in the schema `weir`. docs/system-views.md describes their columns. */
#include "control/coordinator/views.h"
#include "weir/control/catalog/leadership.h"
#include "weir/storage/base/clock.h"

static const struct column node_columns[] = {
	{"name", TYPE_TEXT},
	{"state", TYPE_TEXT},
	{"pid", TYPE_INT4},
	{"link", TYPE_TEXT},
	{"row_count", TYPE_INT8},
	{"bytes", TYPE_INT8},
	{"heartbeat_age_ms", TYPE_INT8},
	{"frames_sent", TYPE_INT8},
	{"frames_resent", TYPE_INT8},
	{"frames_received", TYPE_INT8},
	{"frames_damaged", TYPE_INT8},
};

static void add_if_up(struct view_rows *rows, const struct node_status *status, uint64_t number)
{
	if (status->link)
		view_add_datum(rows, (datum)number);
	else
		view_add_null(rows);
}

static int fill_nodes(struct view_rows *rows, struct error *err)
{
	struct database *database = rows->session->database;
	struct catalog_node *nodes;
	size_t count;

	TRY(catalog_list_nodes(database->catalog, rows->arena, &nodes, &count, err));
	for (size_t i = 0; i < count; i++) {
		struct node_status status =
			database->backend->node_status(database->backend, &nodes[i], rows->arena);

		view_add_text(rows, nodes[i].name);
		view_add_text(rows, status.state);
		add_if_up(rows, &status, (uint64_t)status.pid);
		view_add_text(rows, status.link);
		view_add_datum(rows, (datum)nodes[i].rows);
		view_add_datum(rows, (datum)nodes[i].bytes);
		add_if_up(rows, &status, status.silence_ns / NS_PER_MS);
		add_if_up(rows, &status, status.counters.frames_sent);
		add_if_up(rows, &status, status.counters.frames_resent);
		add_if_up(rows, &status, status.counters.frames_received);
		add_if_up(rows, &status, status.counters.frames_damaged);
	}
	return 0;
}

static const struct column appliance_columns[] = {
	{"address", TYPE_TEXT},
	{"role", TYPE_TEXT},
	{"epoch", TYPE_INT8},
};

static int fill_appliances(struct view_rows *rows, struct error *err)
{
	struct catalog *catalog = rows->session->database->catalog;
	struct catalog_appliance *appliances;
	size_t count;

	TRY(catalog_list_appliances(catalog, rows->arena, &appliances, &count, err));
	for (size_t i = 0; i < count; i++) {
		view_add_text(rows, appliances[i].address);
		view_add_text(rows, appliances[i].leads ? "leader" : "standby");
		view_add_datum(rows, catalog_epoch(catalog));
	}
	return 0;
}

static const struct column link_columns[] = {
	{"frames_received", TYPE_INT8}, {"frames_sent", TYPE_INT8},  {"frames_damaged", TYPE_INT8},
	{"frames_replayed", TYPE_INT8}, {"frames_stray", TYPE_INT8},
};

static int fill_link(struct view_rows *rows, struct error *err)
{
	struct backend *backend = rows->session->database->backend;

	(void)err;
	if (!backend->link_counters)
		return 0;

	struct link_counters counters = backend->link_counters(backend);

	view_add_datum(rows, (datum)counters.frames_received);
	view_add_datum(rows, (datum)counters.frames_sent);
	view_add_datum(rows, (datum)counters.frames_damaged);
	view_add_datum(rows, (datum)counters.frames_replayed);
	view_add_datum(rows, (datum)counters.frames_stray);
	return 0;
}

static const struct column query_columns[] = {
	{"id", TYPE_INT8},
	{"query", TYPE_TEXT},
	{"state", TYPE_TEXT},
	{"rows_scanned", TYPE_INT8},
	{"segments_read", TYPE_INT8},
	{"segments_skipped", TYPE_INT8},
	{"tuples_merged", TYPE_INT8},
	{"wire_bytes", TYPE_INT8},
	{"spill_bytes", TYPE_INT8},
	{"peak_memory_bytes", TYPE_INT8},
	{"first_row_ms", TYPE_FLOAT8},
	{"last_frame_ms", TYPE_FLOAT8},
	{"elapsed_ms", TYPE_FLOAT8},
	{"user_name", TYPE_TEXT},
	{"started_at", TYPE_TIMESTAMPTZ},
	{"error", TYPE_TEXT},
	{"progress", TYPE_FLOAT8},
	{"blocks_read", TYPE_INT8},
	{"blocks_skipped", TYPE_INT8},
	{"disk_bytes", TYPE_INT8},
	{"cache_bytes", TYPE_INT8},
};

static void add_ms_since_start(struct view_rows *rows, const struct query *query, uint64_t time_ns)
{
	uint64_t us = (time_ns - query->start_ns) / NS_PER_US;

	if (time_ns)
		view_add_datum(rows, datum_from_double((double)us / 1000));
	else
		view_add_null(rows);
}

static void add_query(void *context, const struct query *query)
{
	static const char *const states[] = {[QUERY_WAITING] = "waiting",
					     [QUERY_RUNNING] = "running",
					     [QUERY_DONE] = "done",
					     [QUERY_FAILED] = "failed",
					     [QUERY_CANCELLED] = "cancelled"};
	const struct job_counters *counters = &query->job.counters;
	struct view_rows *rows = context;

	view_add_datum(rows, query->id);
	view_add_text(rows, query->text);
	view_add_text(rows, states[query->state]);
	view_add_datum(rows, (datum)counters->rows_scanned);
	view_add_datum(rows, (datum)counters->segments_read);
	view_add_datum(rows, (datum)counters->segments_skipped);
	view_add_datum(rows, (datum)counters->tuples_merged);
	view_add_datum(rows, (datum)counters->wire_bytes);
	view_add_datum(rows, (datum)counters->spill_bytes);
	view_add_datum(rows, (datum)query->job.budget.peak);
	add_ms_since_start(rows, query,
			   query->execution ? execution_first_row_ns(query->execution)
					    : query->first_row_ns);
	add_ms_since_start(rows, query, query->last_frame_ns);
	add_ms_since_start(rows, query, query->end_ns ?: clock_now_ns());
	view_add_text(rows, query->user);
	view_add_datum(rows, query->started_at);
	view_add_text(rows, query->failure);
	if (query->execution)
		view_add_datum(rows, datum_from_double(execution_progress(query->execution)));
	else
		view_add_null(rows);
	view_add_datum(rows, (datum)counters->blocks_read);
	view_add_datum(rows, (datum)counters->blocks_skipped);
	view_add_datum(rows, (datum)counters->disk_bytes);
	view_add_datum(rows, (datum)counters->cache_bytes);
}

static int fill_queries(struct view_rows *rows, struct error *err)
{
	(void)err;
	roster_visit(rows->session->database->roster, add_query, rows);
	return 0;
}

static const struct column load_columns[] = {
	{"table_name", TYPE_TEXT}, {"source", TYPE_TEXT}, {"digest", TYPE_TEXT},
	{"head", TYPE_TEXT},	   {"bytes", TYPE_INT8},  {"follows", TYPE_TEXT},
};

static int fill_loads(struct view_rows *rows, struct error *err)
{
	const struct catalog_table *tables;
	size_t count;
	int rc = catalog_list_tables(rows->snapshot, &tables, &count, err);

	for (size_t i = 0; rc >= 0 && i < count; i++) {
		struct buffer contents = {rows->arena->budget};

		rc = catalog_list_contents(rows->session->database->catalog, tables[i].id,
					   catalog_snapshot_version(rows->snapshot), &contents,
					   err);
		for (size_t j = 0; j < contents_count(&contents); j++) {
			const struct content *content = contents_at(&contents, j);

			view_add_text(rows, tables[i].name);
			view_add_text(rows, content->source);
			view_add_text(rows, content->fingerprint.whole);
			view_add_text(rows, content->fingerprint.head);
			view_add_datum(rows, (datum)content->fingerprint.size);
			view_add_text(rows, *content->follows ? content->follows : NULL);
		}
		buffer_free(&contents);
	}
	return rc;
}

const struct system_view weir_views[] = {
	{"weir", "appliances", VIEW_COLUMNS(appliance_columns), fill_appliances},
	{"weir", "link", VIEW_COLUMNS(link_columns), fill_link},
	{"weir", "loads", VIEW_COLUMNS(load_columns), fill_loads},
	{"weir", "nodes", VIEW_COLUMNS(node_columns), fill_nodes},
	{"weir", "queries", VIEW_COLUMNS(query_columns), fill_queries},
	{0},
};
