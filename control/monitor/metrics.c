/* Metrics in Prometheus's text format. Each is a column of a system view. */
#include "control/monitor/reports.h"

#include <glib.h>

#define LABELS_MAX 2

/* A view, and the columns that tell its rows apart. */
struct source {
	const char *view;
	struct label {
		const char *name;
		const char *column;
	} labels[LABELS_MAX];
};

static const struct source totals = {"totals"};
static const struct source frames = {"link"};
static const struct source nodes = {"nodes", {{"node", "name"}}};
static const struct source tables = {"tables", {{"table", "name"}}};
static const struct source views = {"standing", {{"view", "name"}}};
static const struct source placement = {"placement", {{"table", "table_name"}, {"node", "node"}}};

/* A name that ends in _total is a counter's, and any other a gauge's. */
static const struct metric {
	const char *name;
	const struct source *source;
	const char *column;
	const char *help;    /* absent if it goes on with the metric above */
	const char *label;   /* that is the same for every row */
	const char *zero_if; /* if set, the value is 0 for this text, and 1 for any other */
} metrics[] = {
	{"uptime_seconds", &totals, "uptime_seconds", "Since the appliance began to serve."},
	{"queries", &totals, "queries_running", "Statements under way.", "state=\"running\""},
	{"queries", &totals, "queries_waiting", NULL, "state=\"waiting\""},
	{"queries_total", &totals, "queries_done", "Statements that ended.", "state=\"done\""},
	{"queries_total", &totals, "queries_failed", NULL, "state=\"failed\""},
	{"queries_total", &totals, "queries_cancelled", NULL, "state=\"cancelled\""},
	{"scanned_rows_total", &totals, "rows_scanned", "Rows read from stored tables."},
	{"read_segments_total", &totals, "segments_read", "Segments that scans read from."},
	{"skipped_segments_total", &totals, "segments_skipped", "Segments that scans ruled out."},
	{"merged_tuples_total", &totals, "tuples_merged", "Tuples that the merge took in."},
	{"wire_bytes_total", &totals, "wire_bytes", "Tuple traffic from the nodes."},
	{"spill_bytes_total", &totals, "spill_bytes", "Written to spill, by every member."},
	{"memory_bytes", &totals, "memory_bytes", "The part of the appliance's pool in use."},
	{"memory_pool_bytes", &totals, "memory_pool_bytes", "What statements may use in all."},

	{"frames_received_total", &frames, "frames_received", "Frames that reached the appliance."},
	{"frames_sent_total", &frames, "frames_sent", "Frames that the appliance sent."},
	{"frames_dropped_total", &frames, "frames_damaged", "Frames that the appliance dropped.",
	 "reason=\"damaged\""},
	{"frames_dropped_total", &frames, "frames_replayed", NULL, "reason=\"replayed\""},
	{"frames_dropped_total", &frames, "frames_stray", NULL, "reason=\"stray\""},

	{"node_up", &nodes, "state", "Whether the node is connected.", .zero_if = "down"},
	{"node_rows", &nodes, "row_count", "Rows that the node holds."},
	{"node_bytes", &nodes, "bytes", "The stored size of those rows."},
	{"node_frames_sent_total", &nodes, "frames_sent", "Frames that the node sent."},
	{"node_frames_resent_total", &nodes, "frames_resent", "Frames that it had to send again."},
	{"node_frames_received_total", &nodes, "frames_received", "Frames that reached it."},
	{"node_frames_damaged_total", &nodes, "frames_damaged", "Damaged frames that it dropped."},

	{"table_rows", &tables, "row_count", "The table's rows."},
	{"table_bytes", &tables, "bytes", "Its stored size."},
	{"table_segments", &tables, "segments", "The number of its files."},
	{"table_skew", &tables, "skew", "(heaviest node - mean) / total, in rows."},
	{"placement_rows", &placement, "row_count", "The table's rows on the node."},

	{"view_running", &views, "state", "Whether the view takes new rows.", .zero_if = "stopped"},
	{"view_late_rows_total", &views, "late_rows", "Rows that missed one of its windows."},
	{"view_state_bytes", &views, "state_bytes", "The stored size of its open panes."},
};

static void append_label(struct buffer *labels, const char *name, struct sample_cell cell)
{
	struct buffer text = {0};

	sample_cell_format(cell, &text);
	buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", name);
	for (size_t i = 0; i < text.size; i++) {
		uint8_t byte = text.data[i];

		buffer_append(labels, "\\", byte == '\\' || byte == '"' || byte == '\n');
		buffer_append(labels, byte == '\n' ? (const uint8_t *)"n" : &byte, 1);
	}
	buffer_printf(labels, "\"");
	buffer_free(&text);
}

static void append_series(struct buffer *body, const struct metric *metric,
			  const struct sql_relation *rows, size_t row)
{
	const struct label *keys = metric->source->labels;
	struct sample_cell value = sample_cell(rows, row, metric->column);
	struct buffer labels = {0};

	if (value.scalar.is_null)
		return;
	buffer_printf(&labels, "%s", metric->label ?: "");
	for (size_t i = 0; i < LABELS_MAX && keys[i].name; i++)
		append_label(&labels, keys[i].name, sample_cell(rows, row, keys[i].column));
	buffer_printf(body, labels.size ? "weir_%s{%s} " : "weir_%s%s ", metric->name, labels.data);
	if (metric->zero_if)
		buffer_printf(body, "%d", !sample_cell_is(value, metric->zero_if));
	else
		sample_cell_format(value, body);
	buffer_printf(body, "\n");
	buffer_free(&labels);
}

static void append_heading(struct buffer *body, const char *name, const char *type,
			   const char *help)
{
	buffer_printf(body, "# HELP weir_%s %s\n# TYPE weir_%s %s\n", name, help, name, type);
}

static void append_duration(struct buffer *body, const char *suffix, struct sample_cell value)
{
	buffer_printf(body, "weir_query_duration_seconds_%s ", suffix);
	sample_cell_format(value, body);
	buffer_printf(body, "\n");
}

static void append_durations(struct buffer *body, const struct sql_relation *bands)
{
	size_t last = bands->row_count - 1;

	append_heading(body, "query_duration_seconds", "histogram",
		       "How long statements took, waiting included.");
	for (size_t row = 0; row < last; row++) {
		datum limit = sample_cell(bands, row, "up_to_seconds").scalar.value;
		g_autofree char *suffix =
			g_strdup_printf("bucket{le=\"%g\"}", datum_to_double(limit));

		append_duration(body, suffix, sample_cell(bands, row, "queries"));
	}
	append_duration(body, "bucket{le=\"+Inf\"}", sample_cell(bands, last, "queries"));
	append_duration(body, "sum", sample_cell(bands, last, "seconds"));
	append_duration(body, "count", sample_cell(bands, last, "queries"));
}

int report_metrics(struct sample *sample, struct buffer *body, struct error *err)
{
	const struct sql_relation *rows;

	append_heading(body, "build_info", "gauge", "The program's version.");
	buffer_printf(body, "weir_build_info{version=\"" WEIR_VERSION "\"} 1\n");
	for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics);
	     metric++) {
		TRY(sample_read(sample, metric->source->view, &rows, err));
		if (metric->help)
			append_heading(body, metric->name,
				       g_str_has_suffix(metric->name, "_total") ? "counter"
										: "gauge",
				       metric->help);
		for (size_t row = 0; row < rows->row_count; row++)
			append_series(body, metric, rows, row);
	}
	TRY(sample_read(sample, "durations", &rows, err));
	append_durations(body, rows);
	return 0;
}
