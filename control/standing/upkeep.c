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
	struct backoff *backoff;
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
	return catalog_advance_ledger(upkeep->round.workshop->catalog, &ledger, swaps, err);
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
	if (rc >= 0) {
		backoff_note(upkeep->backoff, ledger->id, NULL, 0);
	} else if (rc != -EAGAIN && !error_is_cancellation(err)) {
		struct error failure = *err;

		backoff_note(upkeep->backoff, ledger->id, &failure, g_get_monotonic_time());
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

	const struct catalog_ledger **due = NULL;
	size_t due_count = 0;

	for (size_t i = 0; i < upkeep->ledger_count; i++)
		if (upkeep->ledgers[i].is_behind &&
		    backoff_is_due(upkeep->backoff, upkeep->ledgers[i].id, g_get_monotonic_time()))
			LIST_PUSH(&upkeep->arena, due, due_count, &upkeep->ledgers[i]);
	for (size_t i = 0; i < due_count; i++)
		TRY(supply_expect(upkeep->round.supply, due[i], state_of(upkeep, due[i]), err));
	for (size_t i = 0; i < due_count; i++)
		TRY(keep_ledger(upkeep, due[i], err));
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

int upkeep_run(struct workshop *workshop, const struct global_plan *plan, struct backoff *backoff,
	       struct error *err)
{
	struct upkeep upkeep = {.must_repeat = true};
	int rc = 0;

	for (int round = 0; rc >= 0 && upkeep.must_repeat && round < ROUNDS_MAX; round++) {
		rc = begin_upkeep(&upkeep, workshop, err);
		upkeep.backoff = backoff;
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
	if (!upkeep->ledger_count)
		return 0;
	TRY(ledger_advance(&upkeep->round, upkeep->ledgers, NULL, err));
	return merging_run(upkeep->round.workshop, upkeep->ledgers->state, err);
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
