#include "control/standing/upkeep.h"

#include <glib.h>

#include "control/standing/advance.h"
#include "control/standing/merging.h"

/* A step is repeated if its ledger was merged, or its state moved, meanwhile. */
#define ROUNDS_MAX 8

struct upkeep {
	struct round round;
	struct arena arena;
	size_t state_count;
	const struct state **states;
	size_t ledger_count;
	struct catalog_ledger *ledgers;
	bool must_repeat;
};

static int compare_with_state(const void *id, const void *state)
{
	uint64_t left = *(const uint64_t *)id, right = (*(const struct state *const *)state)->id;

	return (left > right) - (left < right);
}

static const struct state *state_of(const struct upkeep *upkeep,
				    const struct catalog_ledger *ledger)
{
	const struct state **found =
		!upkeep->state_count ? NULL
				     : bsearch(&ledger->state, upkeep->states, upkeep->state_count,
					       sizeof(*upkeep->states), compare_with_state);

	return found ? *found : NULL;
}

static int warn_of(struct upkeep *upkeep, const struct catalog_ledger *ledger, struct error *err)
{
	struct catalog_view *views;
	struct error warning;
	size_t count, at = 0, others = 0;

	TRY(catalog_list_views(upkeep->round.snapshot, 0, &upkeep->arena, &views, &count, err));
	while (at < count && views[at].ledger != ledger->id)
		at++;
	if (at == count)
		return 0;
	for (size_t i = at + 1; i < count; i++)
		others += views[i].ledger == ledger->id;
	error_word_sql(
		&warning, "01000", "materialized view \"%s\" %s: %s (%ssee weir.standing)",
		views[at].name, ledger->progress.has_failed ? "has stopped" : "is behind",
		ledger->progress.error,
		others ? arena_printf(&upkeep->arena, "and %zu more with the same state; ", others)
		       : "");
	upkeep->round.workshop->warn(upkeep->round.workshop, &warning);
	return 0;
}

/* One that has failed for good lets go of its open panes. */
static int record_failure(struct upkeep *upkeep, struct catalog_ledger ledger,
			  const struct error *failure, struct error *err)
{
	g_autofree char *message = g_utf8_make_valid(failure->message, -1);
	struct segment_swap swaps[LEDGER_TABLES_MAX] = {0};

	if (g_strcmp0(ledger.progress.error, message) == 0)
		return 0;
	ledger.progress.sqlstate = failure->sqlstate;
	ledger.progress.error = message;
	ledger.progress.has_failed = error_is_of_data(failure);
	for (size_t i = 1; ledger.progress.has_failed && i <= ledger.side_count; i++) {
		const struct catalog_table *open;

		TRY(find_table_by_id(upkeep->round.snapshot, ledger_table(ledger.id, i), &open,
				     err));
		swaps[i] = (struct segment_swap){open->segment_count, open->segments};
	}
	TRY(catalog_advance_ledger(upkeep->round.workshop->catalog, &ledger, swaps, err));
	return warn_of(upkeep, &ledger, err);
}

static int keep_ledger(struct upkeep *upkeep, const struct catalog_ledger *ledger,
		       struct error *err)
{
	struct catalog_turn *turn = NULL;

	if (!ledger->progress.is_filled) {
		TRY(catalog_turn_take(upkeep->round.workshop->catalog, ledger->id, NULL, &turn,
				      err));
		if (!turn)
			return 0;
	}
	int rc = ledger_advance(&upkeep->round, ledger, state_of(upkeep, ledger), err);

	catalog_turn_end(turn);
	if (rc < 0 && rc != -EAGAIN && !error_is_cancellation(err)) {
		struct error failure = *err;

		rc = record_failure(upkeep, *ledger, &failure, err);
	}
	upkeep->must_repeat |= rc == -EAGAIN;
	return rc == -EAGAIN ? 0 : rc;
}

/* Tries each state that has several ledgers. */
static int merge_ledgers(const struct upkeep *upkeep, struct error *err)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) tried = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < upkeep->ledger_count; i++) {
		struct catalog_ledger *ledger = &upkeep->ledgers[i];

		if (ledger->is_behind && !g_hash_table_add(seen, &ledger->state) &&
		    g_hash_table_add(tried, &ledger->state))
			TRY(merging_run(upkeep->round.workshop, ledger->state, err));
	}
	return 0;
}

static int keep_ledgers(struct upkeep *upkeep, struct error *err)
{
	TRY(catalog_list_ledgers(upkeep->round.snapshot, (struct ledger_filter){0}, &upkeep->arena,
				 &upkeep->ledgers, &upkeep->ledger_count, err));

	const struct catalog_ledger *end = upkeep->ledgers + upkeep->ledger_count;

	for (const struct catalog_ledger *ledger = upkeep->ledgers; ledger < end; ledger++)
		if (ledger->is_behind)
			TRY(supply_expect(upkeep->round.supply, ledger, state_of(upkeep, ledger),
					  err));
	for (const struct catalog_ledger *ledger = upkeep->ledgers; ledger < end; ledger++)
		if (ledger->is_behind)
			TRY(keep_ledger(upkeep, ledger, err));
	TRY(catalog_release_loads(upkeep->round.workshop->catalog, err));
	return merge_ledgers(upkeep, err);
}

/* Call end_upkeep() even if it fails. */
static int begin_upkeep(struct upkeep *upkeep, struct workshop *workshop, struct error *err)
{
	*upkeep = (struct upkeep){{workshop}, {workshop->budget}};
	TRY(catalog_snapshot_open(workshop->catalog, &upkeep->round.snapshot, err));
	return supply_open(workshop, upkeep->round.snapshot, &upkeep->round.supply, err);
}

static void end_upkeep(struct upkeep *upkeep)
{
	g_clear_pointer(&upkeep->round.supply, supply_close);
	catalog_snapshot_close(upkeep->round.snapshot);
	arena_free(&upkeep->arena);
}

int upkeep_run(struct workshop *workshop, const struct global_plan *plan, struct error *err)
{
	struct upkeep upkeep = {.must_repeat = true};
	int rc = 0;

	for (int round = 0; rc >= 0 && upkeep.must_repeat && round < ROUNDS_MAX; round++) {
		rc = begin_upkeep(&upkeep, workshop, err);
		upkeep.state_count = global_plan_states(plan, 0, &upkeep.arena, &upkeep.states);
		if (rc >= 0)
			rc = keep_ledgers(&upkeep, err);
		end_upkeep(&upkeep);
	}
	return rc;
}

static int fill(struct upkeep *upkeep, uint64_t id, struct error *err)
{
	TRY(catalog_list_ledgers(upkeep->round.snapshot, (struct ledger_filter){id}, &upkeep->arena,
				 &upkeep->ledgers, &upkeep->ledger_count, err));
	if (upkeep->ledger_count)
		TRY(ledger_advance(&upkeep->round, upkeep->ledgers, NULL, err));
	return upkeep->ledger_count
		       ? merging_run(upkeep->round.workshop, upkeep->ledgers->state, err)
		       : 0;
}

int upkeep_fill(struct workshop *workshop, uint64_t ledger, struct error *err)
{
	struct upkeep upkeep;
	int rc = begin_upkeep(&upkeep, workshop, err);

	if (rc >= 0)
		rc = fill(&upkeep, ledger, err);
	end_upkeep(&upkeep);
	return rc;
}
