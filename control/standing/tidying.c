#include "control/standing/tidying.h"

#include <stdlib.h>

/* Small segments are merged when there are this many. */
#define MERGED_COUNT_MIN 8
#define SMALL_ROWS 16384
#define MERGED_ROWS_MAX 1000000

enum fate {
	FATE_STAYS,
	FATE_REWRITTEN,
	FATE_DROPPED,
};

static enum fate fate_by_time(struct bounds times, datum first, int64_t kept_us)
{
	if (times.min > times.max || times.min >= first)
		return FATE_STAYS;
	if (times.max < first && !times.has_null)
		return FATE_DROPPED;

	__int128 stale_us = (__int128)first - times.min;

	return stale_us > MIN((__int128)times.max - first, (__int128)kept_us) ? FATE_REWRITTEN
									      : FATE_STAYS;
}

static int compare_rows(const void *left, const void *right)
{
	uint64_t left_rows = ((const struct segment_info *)left)->rows;
	uint64_t right_rows = ((const struct segment_info *)right)->rows;

	return (left_rows > right_rows) - (left_rows < right_rows);
}

/* Sorts the segments, and returns how many of the smallest to merge. None has more rows than the
 * rest together, so a row's segment at least doubles each time. */
static size_t count_merged(struct segment_info *segments, size_t count)
{
	uint64_t smaller_rows = 0;
	size_t merged = 0;

	qsort(segments, count, sizeof(*segments), compare_rows);
	for (size_t i = 0; i < count && segments[i].rows < MERGED_ROWS_MAX; i++) {
		if (segments[i].rows <= MAX(smaller_rows, SMALL_ROWS))
			merged = i + 1;
		smaller_rows += segments[i].rows;
	}
	return merged >= MERGED_COUNT_MIN ? merged : 0;
}

/* Returns how many it listed. */
static size_t list_by_fate(const struct catalog_table *table, datum first, int64_t kept_us,
			   enum fate fate, struct segment_info *list)
{
	size_t count = 0;

	for (size_t i = 0; i < table->segment_count; i++)
		if (fate_by_time(segment_bounds(&table->segments[i], 0), first, kept_us) == fate)
			list[count++] = table->segments[i];
	return count;
}

struct tidying tidying_plan(const struct catalog_table *table, datum first, int64_t kept_us,
			    struct arena *arena)
{
	struct segment_info *list = ARENA_NEW(arena, struct segment_info, table->segment_count);
	size_t count = list_by_fate(table, first, kept_us, FATE_REWRITTEN, list);

	count += count_merged(list + count,
			      list_by_fate(table, first, kept_us, FATE_STAYS, list + count));
	return (struct tidying){
		count, count + list_by_fate(table, first, kept_us, FATE_DROPPED, list + count),
		list};
}
