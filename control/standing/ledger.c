#include "control/standing/ledger.h"

#include "control/sharing/encoding.h"

static int read_clocks(struct ledger *ledger, struct error *err)
{
	struct span stored = ledger->entry.progress.clocks;

	for (size_t i = 0; i < ledger->aggregation.side_count; i++)
		ledger->clock_count += ledger->aggregation.sides[i].branch_count;
	ledger->clocks = ARENA_NEW(ledger->build.arena, struct event_clock, ledger->clock_count);
	for (size_t i = 0; i < ledger->clock_count; i++)
		ledger->clocks[i] = EVENT_CLOCK_START;
	if (!ledger->entry.progress.is_filled)
		return 0;
	if (stored.size != ledger->clock_count * sizeof(struct event_clock))
		return error_set(err, -EBADMSG, "the catalog's record of a view is damaged");
	memcpy(ledger->clocks, stored.data, stored.size);
	return 0;
}

int ledger_open(const struct catalog_ledger *entry, struct arena *arena, struct ledger **ledger,
		struct error *err)
{
	struct ledger *own = *ledger = ARENA_NEW(arena, struct ledger, 1);

	own->entry = *entry;
	own->build = (struct expr_builder){arena, .err = err};
	TRY(zone_find(entry->zone, &own->build.context.zone, err));
	TRY(aggregation_decode(entry->aggregation, arena, &own->aggregation, err));
	own->panes = panes_lay_out(&own->build, &own->aggregation);
	return read_clocks(own, err);
}

datum ledger_event_time(struct span clocks)
{
	datum time = clocks.size ? TIME_END : TIME_START;
	struct event_clock clock;

	for (const void *next; (next = span_take(&clocks, sizeof(clock)));) {
		memcpy(&clock, next, sizeof(clock));
		time = MIN(time, clock.time);
	}
	return time;
}

int find_untaken_rows(struct catalog_snapshot *snapshot, const struct ledger_progress *progress,
		      uint64_t source, const struct catalog_table **rows, struct error *err)
{
	if (!progress->is_filled)
		return find_table_by_id(snapshot, source, rows, err);
	TRY(describe_table_by_id(snapshot, source, rows, err));
	return catalog_find_loads(snapshot, *rows, progress->taken_version, rows, err);
}

size_t list_sources(const struct aggregation *aggregation, struct arena *arena, uint64_t **ids)
{
	size_t count = 0;

	*ids = NULL;
	for (const struct side *side = aggregation->sides;
	     side < aggregation->sides + aggregation->side_count; side++) {
		for (size_t i = 0; i < side->branch_count; i++) {
			size_t at = 0;

			while (at < count && (*ids)[at] != side->branches[i].table)
				at++;
			if (at == count)
				LIST_PUSH(arena, *ids, count, side->branches[i].table);
		}
	}
	return count;
}
