/* Steps of compaction, and CALL optimize. */
#include "control/coordinator/compacting.h"

#include "control/coordinator/chores.h"
#include "control/coordinator/procedures.h"
#include "control/coordinator/removal.h"
#include "weir/storage/types/spelling.h"

int compact_once(struct run *run, const struct catalog_table *table,
		 const struct compaction *compaction, uint64_t rate, struct error *err)
{
	struct arena *arena = &run->binding.arena;
	struct catalog_table part = *table;
	LABOUR labour = {chore_for(CHORE_MERGE, table, compaction->merges, arena)};

	labour.chore.rate = rate;
	catalog_table_set_segments(&part, compaction->segments, compaction->segment_count, arena);
	TRY(labour_perform(&labour, run, &part, NULL, err));
	TRY(labour_commit(&labour, run, table, err));
	return !compaction->merges || labour.made->len < labour.sources->len;
}

/* Lets go of the last step's snapshot, and so of the files that the step replaced. */
static int find_afresh(struct run *run, const char *name, const struct catalog_table **table,
		       struct error *err)
{
	g_clear_pointer(&run->binding.snapshot, catalog_snapshot_close);
	return run_find_stored(run, name, "optimize", table, err);
}

/* Takes a step over the segments up to a position, which the first step sets. Later loads are left
 * alone, or under a steady stream of them the steps would never end. */
static int compact_further(struct run *run, const char *name, uint64_t *last_position,
			   struct error *err)
{
	static const struct compaction_policy policy = {.is_thorough = true, .reclaims = true};
	struct arena arena = {&run->query->job.budget};
	const struct catalog_table *table;

	TRY(find_afresh(run, name, &table, err));

	struct catalog_table earlier = *table;

	while (earlier.segment_count &&
	       earlier.segments[earlier.segment_count - 1].position > *last_position)
		earlier.segment_count--;
	if (earlier.segment_count)
		*last_position = earlier.segments[earlier.segment_count - 1].position;

	struct compaction compaction = compaction_choose(&earlier, policy, &arena);
	int rc = compaction.segment_count ? compact_once(run, table, &compaction, 0, err) : 0;

	arena_free(&arena);
	return rc;
}

static int compact_fully(struct run *run, const char *name, struct error *err)
{
	uint64_t last_position = UINT64_MAX;
	int rc;

	while ((rc = compact_further(run, name, &last_position, err)) > 0)
		continue;
	return rc;
}

static int rewrite_whole(struct run *run, const char *name, const char *zorder_by,
			 struct error *err)
{
	const struct catalog_table *table;
	struct catalog_table arranged;

	TRY(find_afresh(run, name, &table, err));
	arranged = *table;
	if (zorder_by)
		TRY(catalog_with_zorder(table, zorder_by, &run->binding.arena, &arranged, err));

	struct compaction all = compaction_of_all(table, &run->binding.arena);

	TRY(compact_once(run, &arranged, &all, 0, err));
	return 0;
}

int call_optimize(struct run *run, const char *const *arguments, struct error *err)
{
	const char *name = arguments[0], *zorder_by = arguments[1];
	const struct catalog_table *table;
	struct catalog_table checked;
	struct retention retention;
	bool rewrites;

	TRY(flag_parse(arguments[2] ?: "false", &rewrites, err));
	TRY(run_find_stored(run, name, "optimize", &table, err));
	if (zorder_by)
		TRY(catalog_with_zorder(table, zorder_by, &run->binding.arena, &checked, err));

	uint64_t id = table->id;

	TRY(run_take_turn(run, table, err));
	TRY(find_afresh(run, name, &table, err));
	if (table->id != id)
		return error_sql(err, "42P01", "table \"%s\" was dropped", name);

	int expires = retention_find(table, timestamp_now(), &retention, err);

	TRY(expires);
	if (expires)
		TRY(remove_expired_rows(run, table, &retention, err));
	return zorder_by || rewrites ? rewrite_whole(run, name, zorder_by, err)
				     : compact_fully(run, name, err);
}
