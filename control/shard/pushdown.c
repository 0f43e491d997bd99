/* Finds the scans, and makes the request and the tables for their answers. split.c decides what the
 * servers do. */
#include "control/shard/pushdown.h"

#include <glib.h>

#include "control/rpc/convert.h"
#include "control/shard/deparse.h"
#include "control/shard/split.h"
#include "control/shard/text_uses.h"
#include "control/sql/query.h"
#include "weir/storage/types/spelling.h"

#define UNKNOWN_ROWS 1e12

struct pusher {
	struct shard_access *access;
	struct arena *arena;
	struct error *err;
	Shard__Request request;
	size_t table_count;
	struct plan_table *plan_tables;
	const struct catalog_table **tables;
	struct text_uses *text_uses; /* for each of the tables that the plan came with */
};

static struct bounds *widest_bounds(const struct catalog_table *table, struct arena *arena)
{
	struct bounds *bounds = ARENA_NEW(arena, struct bounds, table->column_count);

	for (size_t i = 0; i < table->column_count; i++)
		bounds[i] = bounds_of_type(table->columns[i].type);
	return bounds;
}

int shard_size_table(struct shard_access *access, const struct catalog_table *table,
		     struct arena *arena, const struct catalog_table **sized, struct error *err)
{
	struct catalog_table *copy = arena_copy(arena, table, sizeof(*table));
	double rows = -1;

	copy->bounds = widest_bounds(table, arena);
	if (access)
		TRY(split_estimate_table(access, copy, &rows, err));
	copy->rows = (uint64_t)(rows >= 0 ? MIN(rows, UNKNOWN_ROWS) : UNKNOWN_ROWS);
	*sized = copy;
	return 0;
}

static void add_table(struct pusher *pusher, const struct catalog_table *table,
		      struct plan_table described)
{
	size_t count = pusher->table_count;

	LIST_PUSH(pusher->arena, pusher->tables, count, table);
	LIST_PUSH(pusher->arena, pusher->plan_tables, pusher->table_count, described);
}

static int add_source(struct pusher *pusher, const struct catalog_table *root,
		      const struct definition *table)
{
	Shard__Request *request = &pusher->request;
	Shard__Source *source = access_source(root, table, pusher->arena);
	Shard__Server *server = NULL;

	for (size_t i = 0; i < request->n_servers && !server; i++)
		if (strcmp(request->servers[i]->name, table->server) == 0)
			server = request->servers[i];
	if (!server) {
		TRY(access_find_server(pusher->access, table->server, &server, pusher->err));
		LIST_PUSH(pusher->arena, request->servers, request->n_servers, server);
	}
	source->scan = (uint32_t)request->n_scans;
	LIST_PUSH(pusher->arena, server->sources, server->n_sources, source);
	return query_check_memory(pusher->arena, pusher->err);
}

/* For EXPLAIN, in the declared names. */
static const char *explain_scan(const struct catalog_table *root, const struct split *split,
				struct arena *arena)
{
	const char **columns = ARENA_NEW(arena, const char *, root->column_count);
	struct buffer text = {0};

	for (size_t i = 0; i < root->column_count; i++)
		columns[i] = quote_name(arena, root->columns[i].name);
	for (size_t i = 0; i < split->sources.count; i++)
		buffer_printf(&text, "%s%s on %s", i ? ", " : "", split->sources.items[i].name,
			      split->sources.items[i].server);
	buffer_printf(&text, "%s\n      %s", split->sources.count ? "" : "no partition",
		      deparse_query(split->remote,
				    &(struct spelling){quote_name(arena, root->name), columns},
				    arena));
	return keep_sql(arena, &text);
}

/* It has no rows until they are measured. */
static void add_answer_table(struct pusher *pusher, const struct catalog_table *root,
			     const struct split *split)
{
	struct arena *arena = pusher->arena;
	const struct plan_stage *stage = split->remote->stages;
	struct table_column *columns = ARENA_NEW(arena, struct table_column, stage->column_count);
	struct catalog_table *table = ARENA_NEW(arena, struct catalog_table, 1);
	struct table_option explanation = {OPTION_FOREIGN, explain_scan(root, split, arena)};

	for (size_t i = 0; i < stage->column_count; i++)
		columns[i] = (struct table_column){stage->columns[i].name, stage->columns[i].type,
						   TYPE_NO_MODIFIER};
	catalog_number_columns(columns, stage->column_count);
	*table = (struct catalog_table){
		.name = root->name,
		.column_count = stage->column_count,
		.columns = columns,
		.option_count = 1,
		.options = arena_copy(arena, &explanation, sizeof(explanation))};
	catalog_table_set_segments(table, NULL, 0, arena);
	add_table(pusher, table, plan_describe_table(arena, table));
}

static ProtobufCBinaryData encode_plan(const struct plan *remote, struct arena *arena)
{
	struct buffer bytes = {0};

	plan_encode(remote, &bytes);

	ProtobufCBinaryData kept = {bytes.size, arena_copy(arena, bytes.data, bytes.size)};

	buffer_free(&bytes);
	return kept;
}

/* Replaces the foreign table with the one that will hold the answer. Equal queries, whose plans
 * have the table's name, share one. */
static int add_scan(struct pusher *pusher, const struct catalog_table *root,
		    const struct split *split, uint32_t *table)
{
	Shard__Request *request = &pusher->request;
	Shard__Scan scan = SHARD__SCAN__INIT;

	scan.n_text_uses = pusher->text_uses[*table].count;
	scan.text_uses = pusher->text_uses[*table].items;
	scan.plan = encode_plan(split->remote, pusher->arena);
	for (size_t i = 0; i < request->n_scans; i++) {
		*table = request->scans[i]->table;
		if (span_equal(bytes_to_span(request->scans[i]->plan), bytes_to_span(scan.plan)))
			return 0;
	}
	if (pusher->table_count == PLAN_INPUTS_MAX)
		return error_sql(pusher->err, "54001", "the statement reads too many tables");
	scan.table = *table = (uint32_t)pusher->table_count;
	scan.n_modifiers = root->column_count;
	scan.modifiers = access_modifiers(root, pusher->arena);
	for (size_t i = 0; i < split->sources.count; i++)
		TRY(add_source(pusher, root, &split->sources.items[i]));
	LIST_PUSH(pusher->arena, request->scans, request->n_scans,
		  arena_copy(pusher->arena, &scan, sizeof(scan)));
	add_answer_table(pusher, root, split);
	return 0;
}

static int push_stage(struct pusher *pusher, const struct catalog_table *const *tables,
		      struct plan_stage *stage)
{
	struct plan_input *inputs =
		arena_copy(pusher->arena, stage->inputs, stage->input_count * sizeof(*inputs));

	stage->inputs = inputs;
	for (size_t i = 0; i < stage->input_count; i++) {
		const struct catalog_table *root = tables[inputs[i].source.index];
		struct split split;

		if (!table_is_foreign(root))
			continue;
		TRY(split_input(pusher->access, root, stage, &inputs[i], &split, pusher->err));
		TRY(add_scan(pusher, root, &split, &inputs[i].source.index));
	}
	return 0;
}

int shard_push_down(struct shard_access *access, struct planned_query *planned,
		    struct shard_read **read, struct error *err)
{
	struct pusher pusher = {access, access->arena, err, SHARD__REQUEST__INIT};
	struct plan *plan = &planned->plan;
	struct plan_stage *stages =
		arena_copy(pusher.arena, plan->stages, plan->stage_count * sizeof(*stages));

	pusher.text_uses = ARENA_NEW(pusher.arena, struct text_uses, plan->table_count);
	/* The foreign tables keep their places, though nothing reads them any more. */
	for (size_t i = 0; i < plan->table_count; i++) {
		add_table(&pusher, planned->tables[i], plan->tables[i]);
		if (!table_is_foreign(planned->tables[i]))
			continue;
		pusher.plan_tables[i].rows = 0;
		TRY(text_uses_find(plan, (uint32_t)i, access->job, pusher.arena,
				   &pusher.text_uses[i], err));
	}
	for (size_t i = 0; i < plan->stage_count; i++)
		if (stage_reads_tables(&stages[i]))
			TRY(push_stage(&pusher, planned->tables, &stages[i]));
	plan->stages = stages;
	plan->table_count = pusher.request.table_count = (uint32_t)pusher.table_count;
	plan->tables = pusher.plan_tables;
	planned->tables = pusher.tables;
	*read = NULL;
	if (pusher.request.n_servers) {
		*read = ARENA_NEW(pusher.arena, struct shard_read, 1);
		**read = (struct shard_read){pusher.request, pusher.plan_tables, pusher.arena};
	}
	return 0;
}
