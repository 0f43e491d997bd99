/* Words a plan for EXPLAIN: each stage's steps in the order that rows pass them, under the place
 * where they run. */
#include <glib.h>

#include "control/catalog/foreign.h"
#include "control/plan/planner.h"
#include "control/sql/list.h"

/* A computed column is named by its expression, cut to this many bytes. */
#define NAME_SIZE_MAX 100

struct names {
	size_t count;
	const char **items;
};

struct explainer {
	struct arena arena;
	const struct planned_query *planned;
	bool clustered;
	struct names *outputs; /* of each stage */
	struct buffer *text;
};

static struct names no_names(struct explainer *explainer)
{
	return (struct names){0, ARENA_NEW(&explainer->arena, const char *, 0)};
}

static void add_name(struct explainer *explainer, struct names *names, const char *name)
{
	LIST_PUSH(&explainer->arena, names->items, names->count, name);
}

/* Takes the buffer. */
static const char *keep_name(struct explainer *explainer, struct buffer *text)
{
	const char *end;

	g_utf8_validate_len((char *)text->data, MIN(text->size, NAME_SIZE_MAX), &end);
	size_t size = end - (char *)text->data;
	const char *name = arena_printf(&explainer->arena, "%.*s%s", (int)size, (char *)text->data,
					size < text->size ? "..." : "");

	buffer_free(text);
	return name;
}

static const char *name_of(struct explainer *explainer, const struct expr *expr, struct names names)
{
	struct buffer text = {0};

	expr_format(expr, names.items, &text);
	return keep_name(explainer, &text);
}

static void print_names(struct buffer *text, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_printf(text, "%s%s", i ? ", " : "", names[i]);
}

static struct names names_of(struct explainer *explainer, const struct plan_step *step,
			     struct names names)
{
	struct names result = no_names(explainer);

	for (size_t i = 0; i < step->expr_count; i++)
		add_name(explainer, &result, name_of(explainer, step->exprs[i], names));
	return result;
}

static void explain_join(struct explainer *explainer, const struct plan_step *step,
			 struct names *names)
{
	struct names side = explainer->outputs[step->side],
		     keys = names_of(explainer, step, *names);
	struct buffer *text = explainer->text;

	buffer_printf(text, "    %s stage %u", step->keeps_unmatched ? "Left join" : "Join",
		      step->side);
	for (size_t i = 0; i < keys.count; i++)
		buffer_printf(text, " %s %s = %s", i ? "and" : "on", keys.items[i], side.items[i]);
	if (step->address)
		buffer_printf(text, " %s %s <<= %s", keys.count ? "and" : "on",
			      name_of(explainer, step->address, *names), side.items[keys.count]);
	for (size_t i = 0; i < side.count; i++)
		add_name(explainer, names, side.items[i]);
	if (step->condition) {
		buffer_printf(text, " where ");
		expr_format(step->condition, names->items, text);
	}
	buffer_printf(text, "\n");
}

/* Projections and tests of membership show in the names of the columns that they make. */
static void explain_step(struct explainer *explainer, const struct plan_step *step,
			 struct names *names)
{
	struct names exprs = names_of(explainer, step, *names);
	struct buffer name = {0};

	switch (step->kind) {
	case STEP_FILTER:
		buffer_printf(explainer->text, "    Filter ");
		expr_format(step->condition, names->items, explainer->text);
		buffer_printf(explainer->text, "\n");
		break;
	case STEP_PROJECT:
		*names = exprs;
		break;
	case STEP_JOIN:
		explain_join(explainer, step, names);
		break;
	case STEP_MEMBER:
		buffer_printf(&name, "(");
		print_names(&name, exprs.items, exprs.count);
		buffer_printf(&name, " IN stage %u)", step->side);
		add_name(explainer, names, keep_name(explainer, &name));
		break;
	default:
		buffer_printf(explainer->text, "    Repeat %s times\n", exprs.items[0]);
	}
}

static struct names explain_input(struct explainer *explainer, const struct plan_input *input)
{
	const struct plan_source *source = &input->source;
	struct names names = no_names(explainer);

	if (source->kind == SOURCE_TABLE) {
		const struct catalog_table *table = explainer->planned->tables[source->index];

		if (table_is_foreign(table))
			buffer_printf(explainer->text, "    Fetch %s\n",
				      catalog_option(table, OPTION_FOREIGN));
		else
			buffer_printf(explainer->text,
				      "    Scan %s (rows: %" PRIu64 ", segments: %zu)\n",
				      table->name, table->rows, table->segment_count);
		for (size_t i = 0; i < table->column_count; i++)
			add_name(explainer, &names, table->columns[i].name);
	} else if (source->kind == SOURCE_STAGE) {
		buffer_printf(explainer->text, "    Read stage %u\n", source->index);
		for (size_t i = 0; i < explainer->outputs[source->index].count; i++)
			add_name(explainer, &names, explainer->outputs[source->index].items[i]);
	} else {
		buffer_printf(explainer->text, "    Values (rows: %zu)\n", source->row_count);
		for (size_t i = 0; i < source->column_count; i++)
			add_name(explainer, &names,
				 arena_printf(&explainer->arena, "column%zu", i + 1));
	}
	for (size_t i = 0; i < input->steps.count; i++)
		explain_step(explainer, &input->steps.items[i], &names);
	return names;
}

static const char *aggregate_name(struct explainer *explainer, const struct aggregate *aggregate,
				  struct names inputs)
{
	struct buffer text = {0};

	buffer_printf(&text, "%s(%s%s", aggregate_kind_name(aggregate->kind),
		      aggregate->distinct ? "DISTINCT " : "", aggregate->column_count ? "" : "*");
	for (size_t i = 0; i < aggregate->column_count; i++)
		buffer_printf(&text, "%s%s", i ? ", " : "", inputs.items[aggregate->columns[i]]);
	buffer_printf(&text, ")");
	return keep_name(explainer, &text);
}

static void explain_grouping(struct explainer *explainer, const struct grouping *grouping,
			     const char *verb, struct names inputs, struct names *outputs)
{
	*outputs = no_names(explainer);
	for (size_t i = 0; i < grouping->key_count; i++)
		add_name(explainer, outputs, inputs.items[i]);
	for (size_t i = 0; i < grouping->aggregate_count; i++)
		add_name(explainer, outputs,
			 aggregate_name(explainer, &grouping->aggregates[i], inputs));
	buffer_printf(explainer->text, "    %s%s", verb, grouping->key_count ? " by " : "");
	print_names(explainer->text, outputs->items, grouping->key_count);
	buffer_printf(explainer->text, "%s", grouping->aggregate_count ? ": " : "");
	print_names(explainer->text, outputs->items + grouping->key_count,
		    grouping->aggregate_count);
	buffer_printf(explainer->text, "\n");
}

static void explain_order(struct buffer *text, const struct plan_stage *stage, struct names names,
			  bool on_nodes)
{
	for (size_t i = 0; i < stage->order_count; i++) {
		const struct order_key *key = &stage->order[i];

		buffer_printf(text, "%s%s%s", i ? ", " : "    Sort by ", names.items[key->column],
			      key->descending ? " DESC" : "");
		if (key->nulls_first != key->descending)
			buffer_printf(text, " NULLS %s", key->nulls_first ? "FIRST" : "LAST");
	}
	buffer_printf(text, "%s", stage->order_count ? "\n" : "");
	if (stage->offset && !on_nodes)
		buffer_printf(text, "    Offset %" PRIu64 "\n", stage->offset);
	if (stage->has_limit)
		buffer_printf(text, "    Limit %" PRIu64 "\n",
			      stage->limit + (on_nodes ? stage->offset : 0));
}

static void explain_groups(struct explainer *explainer, const struct plan_stage *stage,
			   const char *verb, struct names *names)
{
	explain_grouping(explainer, stage->grouping, verb, *names, names);
	for (size_t i = 0; i < stage->steps.count; i++)
		explain_step(explainer, &stage->steps.items[i], names);
}

/* A union's column is named after the first input that gives it a value. */
static void fill_in_names(struct names *names, struct names later)
{
	for (size_t i = 0; i < names->count; i++)
		if (strcmp(names->items[i], "NULL") == 0)
			names->items[i] = later.items[i];
}

static struct names explain_stage(struct explainer *explainer, const struct plan_stage *stage)
{
	bool is_split = explainer->clustered && stage_reads_tables(stage);
	struct buffer *text = explainer->text;
	bool merges = stage->grouping && !stage->groups_on_nodes;
	struct names names, partial;

	buffer_printf(text, "  %s\n",
		      is_split		     ? "On the nodes"
		      : explainer->clustered ? "On the appliance"
					     : "In this process");
	names = explain_input(explainer, &stage->inputs[0]);
	for (size_t i = 1; i < stage->input_count; i++) {
		buffer_printf(text, "    Union all\n");
		fill_in_names(&names, explain_input(explainer, &stage->inputs[i]));
	}
	if (stage->grouping && !merges)
		explain_groups(explainer, stage, "Finish locally (related to the distribution key)",
			       &names);
	if (is_split) {
		if (merges)
			explain_grouping(explainer, stage->grouping, "Sort and pre-aggregate",
					 names, &partial);
		else if (stage->has_limit)
			explain_order(text, stage, names, true);
		buffer_printf(text, "  On the appliance\n%s", merges ? "" : "    Gather rows\n");
	}
	if (merges)
		explain_groups(explainer, stage, is_split ? "Merge" : "Group", &names);
	explain_order(text, stage, names, false);
	names.count = stage->column_count;
	buffer_printf(text, "    Output %s", names.count ? "" : "no columns");
	print_names(text, names.items, names.count);
	buffer_printf(text, "\n");
	return names;
}

static double milliseconds(uint64_t ns)
{
	return (double)ns / 1e6;
}

static void explain_figures(struct buffer *text, const struct stage_figures *figures)
{
	buffer_printf(text,
		      "  Actual: rows=%" PRIu64 " rows_scanned=%" PRIu64 " tuples_merged=%" PRIu64
		      " wire_bytes=%" PRIu64 " spill_bytes=%" PRIu64 " time=%.3f ms\n",
		      figures->rows, figures->rows_scanned, figures->tuples_merged,
		      figures->wire_bytes, figures->spill_bytes, milliseconds(figures->elapsed_ns));
	if (figures->blocks_read || figures->blocks_skipped)
		buffer_printf(text,
			      "  Storage: segments_read=%" PRIu64 " segments_skipped=%" PRIu64
			      " blocks_read=%" PRIu64 " blocks_skipped=%" PRIu64
			      " disk_bytes=%" PRIu64 " cache_bytes=%" PRIu64 "\n",
			      figures->segments_read, figures->segments_skipped,
			      figures->blocks_read, figures->blocks_skipped, figures->disk_bytes,
			      figures->cache_bytes);
	for (size_t i = 0; i < figures->node_count; i++) {
		const struct node_figures *node = &figures->nodes[i];

		buffer_printf(text,
			      "    Node %s: rows_scanned=%" PRIu64 " wire_bytes=%" PRIu64
			      " spill_bytes=%" PRIu64 " peak_memory_bytes=%" PRIu64
			      " time=%.3f ms\n",
			      node->name, node->rows_scanned, node->wire_bytes, node->spill_bytes,
			      node->peak_memory_bytes, milliseconds(node->elapsed_ns));
	}
}

void plan_explain(const struct planned_query *planned, unsigned node_count,
		  const struct stage_figures *figures, struct buffer *text)
{
	const struct plan *plan = &planned->plan;
	struct explainer explainer = {
		.planned = planned, .clustered = node_count > 0, .text = text};

	explainer.outputs = ARENA_NEW(&explainer.arena, struct names, plan->stage_count);
	for (size_t i = 0; i < plan->stage_count; i++) {
		buffer_printf(text, "Stage %zu", i);
		if (plan->stages[i].is_parameter)
			buffer_printf(text, " (the value $%zu)", i);
		buffer_printf(text, "%s\n", i + 1 == plan->stage_count ? " (the result)" : "");
		explainer.outputs[i] = explain_stage(&explainer, &plan->stages[i]);
		if (figures)
			explain_figures(text, &figures[i]);
	}
	arena_free(&explainer.arena);
}
