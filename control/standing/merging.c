#include "control/standing/merging.h"

static bool is_current(const struct catalog_ledger *ledger)
{
	return !ledger->is_behind && !ledger->progress.has_failed;
}

/* The state's ledgers, from its leader on. Only a leader takes in views, so none has two histories.
 */
static int list_from_leader(struct catalog_snapshot *snapshot, uint64_t state, struct arena *arena,
			    struct catalog_ledger **ledgers, size_t *count, struct error *err)
{
	TRY(catalog_list_ledgers(snapshot, (struct ledger_filter){.state = state}, arena, ledgers,
				 count, err));
	for (; *count && (*ledgers)->progress.has_failed; --*count)
		++*ledgers;
	return 0;
}

/* Tables lose rows only by deletion, so equal numbers of rows are the same rows. */
int merging_choose_ledger(struct catalog *catalog, struct catalog_snapshot *snapshot,
			  const struct state *state, struct arena *arena, struct catalog_view *view,
			  struct error *err)
{
	struct catalog_ledger *leader;
	uint64_t *sources, rows = 0;
	size_t count;

	view->ledger = 0;
	TRY(list_from_leader(snapshot, state->id, arena, &leader, &count, err));
	if (!count || !is_current(leader) || leader->progress.late_rows)
		return 0;
	count = list_sources(&state->aggregation, arena, &sources);
	for (size_t i = 0; i < count; i++) {
		const struct catalog_table *table;

		TRY(find_table_by_id(snapshot, sources[i], &table, err));
		rows += table->rows;
	}

	int serves = leader->progress.closed_until == TIME_START
			     ? 1
			     : catalog_ledger_serves(catalog, leader->id, view, err);

	if (serves > 0 && rows == leader->progress.rows_taken)
		view->ledger = leader->id;
	return serves;
}

/* The two differ by deleted rows, all of which are no later than the leader's latest now. */
static int set_fence(struct workshop *workshop, struct catalog_snapshot *snapshot,
		     struct catalog_ledger *ledger, const struct catalog_ledger *leader,
		     struct error *err)
{
	static const struct segment_swap no_swaps[LEDGER_TABLES_MAX];

	ledger->progress.leader = leader->id;
	ledger->progress.fence = leader->progress.closed_until;
	for (size_t i = 1; i <= leader->side_count; i++) {
		const struct catalog_table *open;

		TRY(find_table_by_id(snapshot, ledger_table(leader->id, i), &open, err));
		ledger->progress.fence = open->bounds->has_null
						 ? TIME_END
						 : MAX(ledger->progress.fence, open->bounds->max);
	}
	TRY(catalog_advance_ledger(workshop->catalog, ledger, no_swaps, err));
	return 0;
}

/* Returns 1 if it merged the two. */
static int merge_if_ready(struct workshop *workshop, struct catalog_snapshot *snapshot,
			  struct catalog_ledger *ledger, const struct catalog_ledger *leader,
			  struct error *err)
{
	const struct ledger_progress *own = &ledger->progress;
	bool has_same_rows = own->rows_taken == leader->progress.rows_taken;

	if (!has_same_rows && own->leader != leader->id)
		return set_fence(workshop, snapshot, ledger, leader, err);
	if (own->closed_until != leader->progress.closed_until ||
	    (!has_same_rows && own->closed_until <= own->fence))
		return 0;
	workshop->leaves_garbage = true;
	TRY(catalog_merge_ledger(workshop->catalog, ledger, leader, err));
	return 1;
}

/* Returns 1 once it has merged one, since the snapshot is then out of date. */
static int merge_next(struct workshop *workshop, struct catalog_snapshot *snapshot, uint64_t state,
		      struct arena *arena, struct error *err)
{
	struct catalog_ledger *ledgers;
	size_t count;

	TRY(list_from_leader(snapshot, state, arena, &ledgers, &count, err));
	for (size_t i = 1; i < count && is_current(ledgers); i++) {
		if (!is_current(&ledgers[i]))
			continue;
		int rc = merge_if_ready(workshop, snapshot, &ledgers[i], ledgers, err);

		if (rc && rc != -EAGAIN)
			return rc;
	}
	return 0;
}

int merging_run(struct workshop *workshop, uint64_t state, struct error *err)
{
	int rc;

	do {
		struct arena arena = {workshop->budget};
		struct catalog_snapshot *snapshot;

		TRY(catalog_snapshot_open(workshop->catalog, &snapshot, err));
		rc = merge_next(workshop, snapshot, state, &arena, err);
		catalog_snapshot_close(snapshot);
		arena_free(&arena);
	} while (rc > 0);
	return rc;
}
