/* The views of tables and where their rows are. docs/system-views.md describes their columns. */
#include "control/catalog/foreign.h"
#include "control/coordinator/views.h"
#include "control/placement/survey.h"
#include "weir/storage/base/clock.h"

struct layout {
	size_t node_count;
	struct catalog_node *nodes;
	struct node_set in_service;
	struct survey survey;
};

typedef void table_filler(struct view_rows *rows, struct layout *layout);

static int fill_each_table(struct view_rows *rows, table_filler *fill, struct error *err)
{
	struct catalog *catalog = rows->session->database->catalog;
	const struct catalog_table *listed, *table;
	struct layout layout;
	size_t count;

	TRY(catalog_list_node_states(catalog, rows->arena, &layout.nodes, &layout.node_count, err));
	layout.in_service = nodes_in_service(layout.nodes, layout.node_count, rows->arena);
	TRY(catalog_list_tables(rows->snapshot, &listed, &count, err));
	for (size_t i = 0; i < count; i++) {
		if (table_is_foreign(&listed[i]))
			continue;
		TRY(catalog_find_table(rows->snapshot, listed[i].name, &table, err));
		TRY(survey_take(catalog, table, rows->arena, &layout.survey, err));
		fill(rows, &layout);
	}
	return 0;
}

static void add_node(struct view_rows *rows, const struct layout *layout, uint32_t id)
{
	const char *name = NULL;

	for (size_t i = 0; i < layout->node_count; i++)
		name = layout->nodes[i].id == id ? layout->nodes[i].name : name;
	view_add_text(rows, name);
}

static void add_bucket_count(struct view_rows *rows, const struct layout *layout, uint64_t count)
{
	if (layout->survey.bucket_count)
		view_add_datum(rows, (datum)count);
	else
		view_add_null(rows);
}

static const struct column table_columns[] = {
	{"name", TYPE_TEXT},	 {"row_count", TYPE_INT8},     {"bytes", TYPE_INT8},
	{"segments", TYPE_INT8}, {"distribute_by", TYPE_TEXT}, {"buckets", TYPE_INT4},
	{"skew", TYPE_FLOAT8},
};

static void add_table(struct view_rows *rows, struct layout *layout)
{
	const struct catalog_table *table = layout->survey.table;

	view_add_text(rows, table->name);
	view_add_datum(rows, (datum)table->rows);
	view_add_datum(rows, (datum)table->bytes);
	view_add_datum(rows, (datum)table->segment_count);
	view_add_text(rows, catalog_option(table, "distribute_by"));
	add_bucket_count(rows, layout, layout->survey.bucket_count);
	view_add_datum(rows, datum_from_double(table_skew(table, layout->in_service)));
}

static int fill_tables(struct view_rows *rows, struct error *err)
{
	return fill_each_table(rows, add_table, err);
}

static const struct column bucket_columns[] = {
	{"table_name", TYPE_TEXT}, {"bucket", TYPE_INT4}, {"node", TYPE_TEXT},
	{"row_count", TYPE_INT8},  {"bytes", TYPE_INT8},  {"home", TYPE_TEXT},
};

static void add_buckets(struct view_rows *rows, struct layout *layout)
{
	struct bucket_part *parts;
	size_t count = survey_bucket_parts(&layout->survey, &parts);

	for (const struct bucket_part *part = parts; count-- > 0; part++) {
		view_add_text(rows, layout->survey.table->name);
		view_add_datum(rows, part->bucket);
		add_node(rows, layout, part->node);
		view_add_datum(rows, (datum)part->rows);
		view_add_datum(rows, (datum)part->bytes);
		add_node(rows, layout, layout->survey.lots[part->bucket].node);
	}
}

static int fill_buckets(struct view_rows *rows, struct error *err)
{
	return fill_each_table(rows, add_buckets, err);
}

static const struct column placement_columns[] = {
	{"table_name", TYPE_TEXT}, {"node", TYPE_TEXT},	 {"buckets", TYPE_INT4},
	{"row_count", TYPE_INT8},  {"bytes", TYPE_INT8}, {"of_mean", TYPE_FLOAT8},
};

static void add_share(struct view_rows *rows, const struct layout *layout, uint32_t node)
{
	const struct survey *survey = &layout->survey;
	const struct catalog_table *table = survey->table;
	uint64_t buckets = 0, held = 0, bytes = 0;

	for (size_t i = 0; i < survey->bucket_count; i++)
		buckets += survey->lots[i].node == node;
	for (size_t i = 0; i < table->segment_count; i++) {
		held += table->segments[i].node == node ? table->segments[i].rows : 0;
		bytes += table->segments[i].node == node ? table->segments[i].bytes : 0;
	}
	view_add_text(rows, table->name);
	add_node(rows, layout, node);
	add_bucket_count(rows, layout, buckets);
	view_add_datum(rows, (datum)held);
	view_add_datum(rows, (datum)bytes);
	view_add_datum(rows, datum_from_double((double)(held * layout->in_service.count) /
					       (double)MAX(table->rows, 1)));
}

static void add_shares(struct view_rows *rows, struct layout *layout)
{
	for (size_t i = 0; i < layout->node_count; i++)
		add_share(rows, layout, layout->nodes[i].id);
}

static int fill_placement(struct view_rows *rows, struct error *err)
{
	return fill_each_table(rows, add_shares, err);
}

static const struct column move_columns[] = {
	{"table_name", TYPE_TEXT}, {"source", TYPE_TEXT},    {"target", TYPE_TEXT},
	{"buckets", TYPE_INT4},	   {"row_count", TYPE_INT8}, {"bytes", TYPE_INT8},
};

static void add_moves(struct view_rows *rows, struct layout *layout)
{
	struct route *routes;

	survey_plan(&layout->survey, layout->in_service);

	size_t count = survey_routes(&layout->survey, &routes);

	for (const struct route *route = routes; count-- > 0; route++) {
		view_add_text(rows, layout->survey.table->name);
		add_node(rows, layout, route->source);
		add_node(rows, layout, route->target);
		add_bucket_count(rows, layout, route->buckets);
		view_add_datum(rows, (datum)route->rows);
		view_add_datum(rows, (datum)route->bytes);
	}
}

static int fill_moves(struct view_rows *rows, struct error *err)
{
	return fill_each_table(rows, add_moves, err);
}

static const struct column migration_columns[] = {
	{"id", TYPE_INT8},	     {"table_name", TYPE_TEXT}, {"reason", TYPE_TEXT},
	{"state", TYPE_TEXT},	     {"row_count", TYPE_INT8},	{"rows_copied", TYPE_INT8},
	{"bytes_copied", TYPE_INT8}, {"elapsed_ms", TYPE_INT8}, {"note", TYPE_TEXT},
};

static int fill_migrations(struct view_rows *rows, struct error *err)
{
	static const char *const states[] = {
		[MIGRATION_COPYING] = "copying",     [MIGRATION_VERIFYING] = "verifying",
		[MIGRATION_SWITCHING] = "switching", [MIGRATION_COLLECTING] = "collecting",
		[MIGRATION_DONE] = "done",	     [MIGRATION_FAILED] = "failed"};
	struct backend *backend = rows->session->database->backend;
	struct migration_status *list = NULL;
	size_t count = backend->list_migrations
			       ? backend->list_migrations(backend, rows->arena, &list)
			       : 0;

	(void)err;
	for (const struct migration_status *status = list; count-- > 0; status++) {
		uint64_t end_ns = status->end_ns ?: clock_now_ns();

		view_add_datum(rows, status->id);
		view_add_text(rows, status->table);
		view_add_text(rows, status->reason);
		view_add_text(rows, states[status->state]);
		view_add_datum(rows, (datum)status->rows);
		view_add_datum(rows, (datum)status->rows_copied);
		view_add_datum(rows, (datum)status->bytes_copied);
		view_add_datum(rows, (datum)((end_ns - status->start_ns) / NS_PER_MS));
		view_add_text(rows, *status->note ? status->note : NULL);
	}
	return 0;
}

const struct system_view placement_views[] = {
	{"weir", "buckets", VIEW_COLUMNS(bucket_columns), fill_buckets},
	{"weir", "migrations", VIEW_COLUMNS(migration_columns), fill_migrations},
	{"weir", "moves", VIEW_COLUMNS(move_columns), fill_moves},
	{"weir", "placement", VIEW_COLUMNS(placement_columns), fill_placement},
	{"weir", "tables", VIEW_COLUMNS(table_columns), fill_tables},
	{0},
};
