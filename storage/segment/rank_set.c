#include "weir/storage/segment/rank_set.h"

#include <stdlib.h>

#include "storage/segment/packed.h"
#include "weir/storage/segment/bucket.h"
#include "weir/storage/types/value.h"

/* More values than this would rule out few blocks, and take long to sort. */
#define VALUES_MAX 16384

static int compare_ranges(const void *left, const void *right)
{
	return THREE_WAY(((const struct rank_range *)left)->low,
			 ((const struct rank_range *)right)->low);
}

static int compare_hashes(const void *left, const void *right)
{
	return THREE_WAY(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct rank_set rank_set_of_ranges(struct rank_range *ranges, size_t count)
{
	size_t kept = 0;

	qsort(ranges, count, sizeof(*ranges), compare_ranges);
	for (size_t i = 0; i < count; i++) {
		if (ranges[i].low > ranges[i].high)
			continue;
		if (kept && ranges[i].low <= ranges[kept - 1].high)
			ranges[kept - 1].high = MAX(ranges[kept - 1].high, ranges[i].high);
		else
			ranges[kept++] = ranges[i];
	}
	return (struct rank_set){kept, ranges,
				 .datums = {INT64_MIN, INT64_MAX, 1, .has_boxed = true}};
}

static struct rank_set span_of(const struct vector *values, size_t rows, struct arena *arena)
{
	struct rank_range *span = ARENA_NEW(arena, struct rank_range, 1);

	*span = RANK_RANGE_EMPTY;
	rank_range_add(span, values, rows, false);
	return rank_set_of_ranges(span, 1);
}

static struct rank_set list_of(const struct vector *values, size_t rows, struct arena *arena)
{
	struct rank_range *ranges = ARENA_NEW(arena, struct rank_range, rows);
	uint64_t *hashes = ARENA_NEW(arena, uint64_t, rows);
	size_t count = 0;

	for (size_t row = 0; row < rows; row++) {
		if (vector_is_null(values, row))
			continue;
		ranges[count].low = ranges[count].high = rank_of(values->type, values->values[row]);
		hashes[count++] = stored_hash(values->type, values->values[row]);
	}

	struct rank_set set = rank_set_of_ranges(ranges, count);

	qsort(hashes, count, sizeof(*hashes), compare_hashes);
	set.hashes = hashes;
	for (size_t i = 0; i < count; i++)
		if (i == 0 || hashes[i] != hashes[i - 1])
			hashes[set.hash_count++] = hashes[i];
	return set;
}

struct rank_set rank_set_of_values(const struct vector *values, size_t rows, struct arena *arena)
{
	struct rank_set set = (rows > VALUES_MAX ? span_of : list_of)(values, rows, arena);

	if (type_is_canonical(values->type)) {
		set.datums = BOUNDS_EMPTY;
		bounds_add_vector(&set.datums, values, rows);
	}
	return set;
}

/* Only a value that has its rank to itself leaves a gap. */
struct rank_set rank_set_without(const struct vector *values, size_t rows, struct arena *arena)
{
	size_t taken = MIN(rows, VALUES_MAX);
	struct rank_range *gaps = ARENA_NEW(arena, struct rank_range, taken);
	struct rank_range *ranges = ARENA_NEW(arena, struct rank_range, taken + 1);
	size_t count = 0;

	for (size_t row = 0; row < taken; row++) {
		if (vector_is_null(values, row) ||
		    !rank_is_exact(values->type, values->values[row]))
			continue;
		gaps[count].low = gaps[count].high = rank_of(values->type, values->values[row]);
		count++;
	}
	count = rank_set_of_ranges(gaps, count).range_count;
	for (size_t i = 0; i < count; i++) {
		ranges[i] = gaps[i].low ? (struct rank_range){ranges[i].low, gaps[i].low - 1}
					: RANK_RANGE_EMPTY;
		ranges[i + 1].low = gaps[i].high + 1;
	}
	ranges[count].high = RANK_MAX;
	return rank_set_of_ranges(ranges, count + 1);
}

struct rank_set rank_set_within(const struct vector *networks, size_t rows, struct arena *arena)
{
	size_t count = rows > VALUES_MAX ? 1 : rows;
	struct rank_range *ranges = ARENA_NEW(arena, struct rank_range, count);

	for (size_t i = 0; i < count; i++)
		ranges[i] = RANK_RANGE_EMPTY;
	for (size_t row = 0; row < rows; row++) {
		if (vector_is_null(networks, row))
			continue;

		struct rank_range within = ranks_within(networks->values[row]);
		struct rank_range *range = &ranges[MIN(row, count - 1)];

		*range = (struct rank_range){MIN(range->low, within.low),
					     MAX(range->high, within.high)};
	}
	return rank_set_of_ranges(ranges, count);
}

bool rank_set_meets(const struct rank_set *set, struct rank_range range)
{
	size_t first = 0;

	for (size_t end = set->range_count; first < end;) {
		size_t middle = (first + end) / 2;

		if (set->ranges[middle].high < range.low)
			first = middle + 1;
		else
			end = middle;
	}
	return first < set->range_count && set->ranges[first].low <= range.high &&
	       range.low <= range.high;
}

bool rank_set_may_meet_between(const struct rank_set *set, enum type type, datum low, datum high)
{
	return datum_is_boxed(type, low) || low > high ||
	       rank_set_meets(set, (struct rank_range){rank_of(type, low), rank_of(type, high)});
}

/* A NULL row's datum only widens the range. */
bool rank_set_may_meet_rows(const struct rank_set *set, const struct vector *vector, size_t rows)
{
	if (!type_orders_as_datums(vector->type) ||
	    rank_set_may_meet_between(set, vector->type, vector->values[0],
				      vector->values[rows - 1]))
		return true;

	struct packing range = packing_measure(vector->values, rows);

	return rank_set_may_meet_between(set, vector->type, range.min, range.max);
}

bool rank_set_may_have_hash(const struct rank_set *set, uint64_t hash)
{
	return !set->hashes ||
	       bsearch(&hash, set->hashes, set->hash_count, sizeof(hash), compare_hashes);
}
