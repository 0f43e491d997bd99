/* Lateness is judged by the windows that were closed before the step, so no row is late against
 * another of the same step. Rows whose windows close at once go straight into groups, and are never
 * stored as sets. */
#include "control/standing/advance.h"

#include "control/sql/window.h"
#include "control/standing/probes.h"
#include "control/standing/tidying.h"
#include "control/standing/wanted.h"

struct step {
	const struct round *round;
	struct ledger *ledger;
	struct delivery delivery;
	struct ledger_progress after;
	const struct expr *wanted; /* of the groups that close; NULL for all */
	const struct catalog_table *open[LEDGER_SIDES_MAX];
	struct segment_swap swaps[LEDGER_TABLES_MAX];
	struct catalog_turn *turns[LEDGER_TABLES_MAX];
};

/* A window is closed once event time has reached its end plus the lateness. */
static datum first_open_window(const struct ledger *ledger, datum time)
{
	int64_t slide_us = ledger->aggregation.slide_us;
	int64_t wait_us = ledger->aggregation.size_us + ledger->entry.lateness_us;

	return time < TIMESTAMP_FIRST + wait_us ? TIME_START
						: window_start(time - wait_us, slide_us) + slide_us;
}

static void move_clocks(struct step *step)
{
	struct ledger *ledger = step->ledger;
	struct ledger_progress *before = &ledger->entry.progress;
	datum lone_row = event_clock_lone_row(*ledger->clocks);

	for (size_t i = 0; i < ledger->clock_count; i++)
		event_clock_advance(&ledger->clocks[i], &step->delivery.sightings[i]);
	step->after.clocks =
		(struct span){ledger->clocks, ledger->clock_count * sizeof(*ledger->clocks)};

	datum time = ledger_event_time(step->after.clocks);

	step->after.closed_until = first_open_window(ledger, time);
	/* A first row that is borne out counts from when it came. The windows before it are empty.
	 */
	if (before->rows_taken == 1 && ledger->clock_count == 1 && time >= lone_row)
		before->closed_until = first_open_window(ledger, lone_row);
}

static datum earliest_delivered(const struct step *step)
{
	datum earliest = TIME_END;

	for (size_t i = 0; i < step->ledger->clock_count; i++)
		earliest = MIN(earliest, step->delivery.sightings[i].earliest);
	return earliest;
}

/* A row is late if it has missed any of its windows. */
static int count_late_rows(struct step *step)
{
	const struct ledger *ledger = step->ledger;
	struct time_range late = {
		TIME_START, windows_end(&ledger->aggregation, ledger->entry.progress.closed_until)};

	if (earliest_delivered(step) >= late.end)
		return 0;
	for (size_t i = 0; i < ledger->aggregation.side_count; i++) {
		const struct query *rows;
		uint64_t count;

		TRY(rows_within(&ledger->build, step->delivery.rows[i], late, &rows));
		TRY(probe_count(step->round->workshop, &ledger->build, rows, &count));
		step->after.late_rows += count;
	}
	return 0;
}

static int add_rows(struct step *step, size_t table, const struct query *rows)
{
	struct segment_swap *swap = &step->swaps[table];
	struct segment_info *added = (struct segment_info *)swap->added;
	struct catalog_table written;

	TRY(supply_store(step->round->supply, &step->ledger->build, rows, &written));
	for (size_t i = 0; i < written.segment_count; i++)
		LIST_PUSH(step->ledger->build.arena, added, swap->added_count, written.segments[i]);
	swap->added = added;
	return 0;
}

/* Takes the stale and small segments out of a table, and gives those whose rows must be put back.
 * It leaves a table that is being moved for a later step. */
static int tidy(struct step *step, size_t index, const struct catalog_table *table, datum first,
		const struct catalog_table **rewritten)
{
	const struct ledger *ledger = step->ledger;
	struct workshop *workshop = step->round->workshop;
	struct arena *arena = ledger->build.arena;
	struct catalog_table *part = arena_copy(arena, table, sizeof(*table));
	struct tidying tidying = tidying_plan(
		table, first, ledger->aggregation.size_us + ledger->entry.lateness_us, arena);

	if (tidying.removed_count)
		TRY(catalog_turn_take(workshop->catalog, table->id, NULL, &step->turns[index],
				      ledger->build.err));
	if (!step->turns[index])
		tidying = (struct tidying){0};
	step->swaps[index].removed = tidying.removed;
	step->swaps[index].removed_count = tidying.removed_count;
	catalog_table_set_segments(part, tidying.removed, tidying.rewritten_count, arena);
	*rewritten = part;
	return 0;
}

/* If some view's HAVING fails, its readers are the ones to meet that, so every group is kept. */
static int add_wanted_groups(struct step *step, const struct query *groups)
{
	const struct expr_builder *build = &step->ledger->build;
	int rc = add_rows(step, 0, query_filter(build->arena, groups, step->wanted));

	return rc < 0 && step->wanted && error_is_of_data(build->err) ? add_rows(step, 0, groups)
								      : rc;
}

/* A join holds one side of its windows in memory. If they do not fit, it takes half at a time. No
 * window before `earliest` has rows of a finite time. */
static int close_part(struct step *step, const struct side_input *inputs, struct time_range starts,
		      datum earliest)
{
	const struct ledger *ledger = step->ledger;
	int64_t slide_us = ledger->aggregation.slide_us;
	const struct query *groups;

	TRY(panes_group(&ledger->panes, inputs, starts, &groups));

	int rc = add_wanted_groups(step, groups);
	datum first = MAX(starts.first, earliest);

	if (rc >= 0 || !error_is_of_size(ledger->build.err) || first >= starts.end - slide_us)
		return rc;

	datum middle = first + (starts.end - first) / slide_us / 2 * slide_us;

	TRY(close_part(step, inputs, (struct time_range){starts.first, middle}, earliest));
	return close_part(step, inputs, (struct time_range){middle, starts.end}, earliest);
}

static int close_windows(struct step *step)
{
	const struct ledger *ledger = step->ledger;
	const struct aggregation *aggregation = &ledger->aggregation;
	struct time_range starts = {ledger->entry.progress.closed_until, step->after.closed_until};
	datum earliest = MIN(earliest_delivered(step), starts.end);
	const struct catalog_table *closed;
	struct side_input inputs[LEDGER_SIDES_MAX];

	for (size_t i = 0; i < aggregation->side_count; i++) {
		inputs[i] = step->delivery.inputs[i];
		side_input_add(ledger->build.arena, &inputs[i], step->open[i]);
		earliest = MIN(earliest, step->open[i]->bounds->min);
	}
	earliest = MAX(earliest, TIMESTAMP_FIRST);
	TRY(wanted_find(step->round->snapshot, ledger, &step->wanted));
	TRY(close_part(step, inputs, starts,
		       window_start(earliest - aggregation->size_us, aggregation->slide_us)));
	TRY(find_table_by_id(step->round->snapshot, ledger->entry.id, &closed, ledger->build.err));
	TRY(tidy(step, 0, closed, TIME_START, &closed));
	return closed->rows ? add_rows(step, 0, query_table(ledger->build.arena, closed)) : 0;
}

static int keep_open_panes(struct step *step, size_t side)
{
	const struct ledger *ledger = step->ledger;
	struct side_input input = step->delivery.inputs[side];
	const struct catalog_table *rewritten;
	const struct query *sets;

	TRY(tidy(step, 1 + side, step->open[side], step->after.closed_until, &rewritten));
	side_input_add(ledger->build.arena, &input, rewritten);
	TRY(panes_reduce(&ledger->panes, input, step->after.closed_until, &sets));
	return add_rows(step, 1 + side, sets);
}

static int take_rows(struct step *step)
{
	const struct ledger *ledger = step->ledger;
	size_t side_count = ledger->aggregation.side_count;

	for (size_t i = 0; i < side_count; i++)
		TRY(find_table_by_id(step->round->snapshot, ledger_table(ledger->entry.id, 1 + i),
				     &step->open[i], ledger->build.err));
	TRY(count_late_rows(step));
	if (step->after.closed_until > ledger->entry.progress.closed_until)
		TRY(close_windows(step));
	for (size_t i = 0; i < side_count; i++)
		TRY(keep_open_panes(step, i));
	return 0;
}

static int advance(struct step *step, const struct state *state, struct error *err)
{
	struct catalog_ledger entry = step->ledger->entry;

	TRY(supply_deliver(step->round->supply, step->ledger, state, &step->delivery));
	step->after = entry.progress;
	step->after.is_filled = true;
	step->after.taken_version = catalog_snapshot_version(step->round->snapshot);
	step->after.rows_taken += step->delivery.source_rows;
	step->after.sqlstate = step->after.error = NULL;
	move_clocks(step);
	if (step->delivery.source_rows)
		TRY(take_rows(step));
	entry.progress = step->after;
	return catalog_advance_ledger(step->round->workshop->catalog, &entry, step->swaps, err);
}

int ledger_advance(const struct round *round, const struct catalog_ledger *entry,
		   const struct state *state, struct error *err)
{
	struct arena arena = {round->workshop->budget};
	struct step step = {round};
	int rc = ledger_open(entry, &arena, &step.ledger, err);

	if (rc >= 0)
		rc = advance(&step, state, err);
	for (size_t i = 0; i < LEDGER_TABLES_MAX; i++) {
		round->workshop->leaves_garbage |= rc < 0 || step.swaps[i].removed_count;
		catalog_turn_end(step.turns[i]);
	}
	arena_free(&arena);
	return rc;
}
