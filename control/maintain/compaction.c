/* Unasked, a run of segments is merged once it is long, and no member has over half of its rows.
 * So a row's segment at least doubles each time that it is written again, and a node keeps only a
 * few segments of each order of size. */
#include "control/maintain/compaction.h"

#include <glib.h>

#include "weir/storage/types/spelling.h"
#include "weir/storage/types/value.h"

#define RUN_SEGMENTS_MIN 8
/* Writing so few rows again costs less than the syncs of a commit. */
#define TRIFLING_ROWS 32768
/* Unasked, a file is rewritten once it has lost one row in so many. */
#define WASTE_DIVISOR 10

struct run {
	size_t first;
	size_t count;
};

static bool is_worth_merging(struct compaction_policy policy, size_t count, uint64_t rows,
			     uint64_t largest)
{
	if (policy.is_thorough)
		return count > 1;
	return count >= RUN_SEGMENTS_MIN && largest <= MAX(rows / 2, TRIFLING_ROWS);
}

/* The first run of one node's segments that is worth merging, as long as it can be. */
static struct run find_run(const struct segment_info *const *segments, size_t count,
			   struct compaction_policy policy)
{
	struct run run = {0};

	for (size_t first = 0; first < count && !run.count; first++) {
		uint64_t rows = 0, largest = 0;
		double fullness = 0;

		for (size_t at = first; at < count; at++) {
			fullness += segment_fullness(segments[at]);
			if (fullness > 1)
				break;
			rows += segments[at]->rows;
			largest = MAX(largest, segments[at]->rows);
			if (is_worth_merging(policy, at + 1 - first, rows, largest))
				run = (struct run){first, at + 1 - first};
		}
	}
	return run;
}

/* In an object store, the rows that a listing has lost may be in another of the same file. */
static bool is_wasteful(const struct catalog_table *table, const struct segment_info *segment,
			struct compaction_policy policy)
{
	uint64_t stored = segment->rows + segment->rows_moved, lost = stored;

	if (!segment->rows_moved)
		return false;
	for (size_t i = 0; i < table->segment_count; i++)
		if (memcmp(&table->segments[i].id, &segment->id, sizeof(segment->id)) == 0)
			lost -= table->segments[i].rows;
	return policy.is_thorough ? lost > 0 : lost * WASTE_DIVISOR >= stored;
}

static struct run find_waste(const struct catalog_table *table,
			     const struct segment_info *const *segments, size_t count,
			     struct compaction_policy policy)
{
	for (size_t i = 0; i < count; i++)
		if (is_wasteful(table, segments[i], policy))
			return (struct run){i, 1};
	return (struct run){0};
}

static int compare_by_node(const void *left, const void *right)
{
	const struct segment_info *one = *(const struct segment_info *const *)left;
	const struct segment_info *other = *(const struct segment_info *const *)right;

	return THREE_WAY(one->node, other->node) ?: THREE_WAY(one, other);
}

/* `order` lists the table's segments node by node. */
static struct compaction choose(const struct catalog_table *table,
				const struct segment_info *const *order,
				struct compaction_policy policy, bool merges, struct arena *arena)
{
	struct segment_info *chosen = ARENA_NEW(arena, struct segment_info, table->segment_count);
	struct compaction compaction = {.segments = chosen, .merges = merges};

	for (size_t first = 0, end = 0; first < table->segment_count; first = end) {
		while (end < table->segment_count && order[end]->node == order[first]->node)
			end++;

		struct run run = merges ? find_run(order + first, end - first, policy)
					: find_waste(table, order + first, end - first, policy);

		for (size_t i = 0; i < run.count; i++)
			chosen[compaction.segment_count++] = *order[first + run.first + i];
	}
	return compaction;
}

static const struct segment_info *const *order_by_node(const struct catalog_table *table,
						       struct arena *arena)
{
	const struct segment_info **order =
		ARENA_NEW(arena, const struct segment_info *, table->segment_count);

	for (size_t i = 0; i < table->segment_count; i++)
		order[i] = &table->segments[i];
	qsort(order, table->segment_count, sizeof(*order), compare_by_node);
	return order;
}

struct compaction compaction_of_all(const struct catalog_table *table, struct arena *arena)
{
	const struct segment_info *const *order = order_by_node(table, arena);
	struct segment_info *all = ARENA_NEW(arena, struct segment_info, table->segment_count);

	for (size_t i = 0; i < table->segment_count; i++)
		all[i] = *order[i];
	return (struct compaction){table->segment_count, all, .merges = true};
}

struct compaction compaction_choose(const struct catalog_table *table,
				    struct compaction_policy policy, struct arena *arena)
{
	const struct segment_info *const *order = order_by_node(table, arena);
	struct compaction compaction = choose(table, order, policy, true, arena);

	if (compaction.segment_count)
		return compaction;
	compaction = choose(table, order, policy, false, arena);
	return policy.reclaims ? compaction
			       : (struct compaction){.has_waste = compaction.segment_count > 0};
}

bool compaction_is_automatic(const struct catalog_table *table)
{
	const char *text = catalog_option(table, OPTION_AUTO_COMPACT);
	bool is_on = true;
	struct error ignored;

	return !text || (flag_parse(text, &is_on, &ignored) == 0 && is_on);
}
