#include "control/coordinator/chores.h"

struct chore chore_for(enum chore_kind kind, const struct catalog_table *table, bool sorts,
		       struct arena *arena)
{
	struct chore chore = {kind, .arrangement = catalog_arrangement(table, arena)};

	if (!sorts)
		chore.arrangement.order.count = 0;
	return chore;
}

/* Turns the stage's rows into the labour's lists. */
struct reckoning {
	struct row_sink sink;
	struct labour *labour;
	struct arena *arena;
	GTree *segments; /* the table's, by key */
	GHashTable *seen;
};

static int compare_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct segment_key));
}

static int take_outcome(struct reckoning *reckoning, const struct chore_outcome *outcome,
			struct error *err)
{
	struct labour *labour = reckoning->labour;
	struct segment_info *source = g_tree_lookup(reckoning->segments, &outcome->source);

	if (!source)
		return error_set(err, -EBADMSG,
				 "a node reported on a segment that it was not given");
	if (g_hash_table_add(reckoning->seen, source)) {
		g_array_append_vals(labour->sources, source, 1);
		g_ptr_array_add(labour->damages, (char *)outcome->damage);
		labour->source_rows += source->rows;
	}
	if (outcome->made) {
		outcome->made->node = source->node;
		outcome->made->position = source->position;
		g_array_append_vals(labour->made, outcome->made, 1);
		labour->made_rows += outcome->made->rows;
	}
	return 0;
}

static int take_outcomes(struct row_sink *sink, unsigned worker, const struct batch *batch,
			 struct error *err)
{
	struct reckoning *reckoning = CONTAINER_OF(sink, struct reckoning, sink);

	(void)worker;
	for (size_t row = 0; row < batch->rows; row++) {
		struct chore_outcome outcome;

		TRY(chore_read_outcome(reckoning->labour->chore.kind, batch, row, reckoning->arena,
				       &outcome, err));
		TRY(take_outcome(reckoning, &outcome, err));
	}
	return 0;
}

static int read_outcomes(struct labour *labour, struct run *run, const struct catalog_table *table,
			 struct error *err)
{
	g_autoptr(GTree) segments = g_tree_new(compare_keys);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct reckoning reckoning = {{take_outcomes}, labour, &run->binding.arena, segments, seen};
	struct segment_key *keys =
		ARENA_NEW(reckoning.arena, struct segment_key, table->segment_count);

	for (size_t i = 0; i < table->segment_count; i++) {
		keys[i] = segment_key_of(&table->segments[i]);
		g_tree_insert(segments, &keys[i], (void *)&table->segments[i]);
	}
	return run_drain(run, &reckoning.sink, err);
}

static int plan_chore(struct run *run, const struct sql_query *query, const struct chore *chore,
		      struct error *err)
{
	struct plan *plan = &run->planned.plan;

	TRY(run_plan(run, query, err));

	struct plan_stage *stages =
		arena_copy(&run->binding.arena, plan->stages, plan->stage_count * sizeof(*stages));
	struct plan_stage *last = &stages[plan->stage_count - 1];

	last->chore = chore;
	last->columns = chore_columns;
	last->column_count = CHORE_COLUMN_COUNT;
	plan->stages = stages;
	return 0;
}

int labour_perform(struct labour *labour, struct run *run, const struct catalog_table *table,
		   const struct sql_query *sifting, struct error *err)
{
	struct database *database = run->session->database;
	struct sql_query all = sql_all_rows(table, &run->binding.arena);
	enum chore_kind kind = labour->chore.kind;

	labour->sources = g_array_new(false, false, sizeof(struct segment_info));
	labour->made = g_array_new(false, false, sizeof(struct segment_info));
	labour->damages = g_ptr_array_new();
	if (!table->segment_count)
		return 0;
	TRY(catalog_write_begin(database->catalog, &labour->hold, err));
	labour->chore.write = catalog_write_id(labour->hold);
	labour->chore.splits = table->segments->node != 0;
	/* Whether it is committed or not, it leaves garbage. */
	if (kind != CHORE_CHECK)
		run_note_garbage(run);
	TRY(plan_chore(run, sifting ?: &all, &labour->chore, err));

	int rc = run_start_planned(run, err) ?: read_outcomes(labour, run, table, err);

	run_stop_query(run);
	TRY(rc);
	if ((kind == CHORE_MERGE || kind == CHORE_COPY) &&
	    (labour->made_rows != table->rows || labour->source_rows != table->rows))
		return error_set(err, -EBADMSG,
				 "%" PRIu64 " of %" PRIu64 " rows were written again",
				 labour->made_rows, table->rows);
	/* The last moment at which a cancellation counts. */
	return job_check(&run->query->job, err);
}

int labour_commit(const struct labour *labour, struct run *run, const struct catalog_table *table,
		  struct error *err)
{
	if (!labour->sources->len)
		return 0;
	TRY(catalog_replace_segments(run->session->database->catalog, table,
				     (const void *)labour->sources->data, labour->sources->len,
				     (const void *)labour->made->data, labour->made->len, err));
	run_note_garbage(run);
	return 0;
}

void labour_end(struct labour *labour)
{
	catalog_write_end(labour->hold);
	g_clear_pointer(&labour->sources, g_array_unref);
	g_clear_pointer(&labour->made, g_array_unref);
	g_clear_pointer(&labour->damages, g_ptr_array_unref);
}
