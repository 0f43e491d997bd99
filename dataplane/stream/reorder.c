#include "dataplane/stream/reorder.h"

static void remove_range(struct reorder *reorder, size_t index)
{
	struct byte_range *range = &reorder->ranges[index];

	memmove(range, range + 1, (--reorder->range_count - index) * sizeof(*range));
}

static bool add_range(struct reorder *reorder, uint64_t start, uint64_t end)
{
	struct byte_range *ranges = reorder->ranges;
	size_t count = reorder->range_count;
	size_t after = count;

	while (after > 0 && ranges[after - 1].start >= end)
		after--;
	if (after > 0 && ranges[after - 1].end > start)
		return false;

	bool joins_before = after > 0 && ranges[after - 1].end == start;
	bool joins_after = after < count && ranges[after].start == end;

	if (joins_before && joins_after) {
		ranges[after - 1].end = ranges[after].end;
		remove_range(reorder, after);
	} else if (joins_before) {
		ranges[after - 1].end = end;
	} else if (joins_after) {
		ranges[after].start = start;
	} else {
		if (count == GRANT_RANGES_MAX)
			return false;
		memmove(&ranges[after + 1], &ranges[after], (count - after) * sizeof(*ranges));
		ranges[after] = (struct byte_range){start, end};
		reorder->range_count++;
	}
	return true;
}

bool reorder_put(struct reorder *reorder, uint64_t next, uint64_t offset, struct span bytes)
{
	uint64_t end = offset + bytes.size;

	if (end - next > reorder->capacity || !add_range(reorder, offset, end))
		return false;

	size_t place = offset % reorder->capacity;
	size_t first = MIN(bytes.size, reorder->capacity - place);

	memcpy(reorder->ring + place, bytes.data, first);
	memcpy(reorder->ring, (const uint8_t *)bytes.data + first, bytes.size - first);
	reorder->held += bytes.size;
	return true;
}

struct span reorder_take(struct reorder *reorder, uint64_t next)
{
	struct byte_range *range = &reorder->ranges[0];

	if (reorder->range_count == 0 || range->start != next)
		return (struct span){0};

	size_t place = next % reorder->capacity;
	size_t size = MIN(range->end - next, reorder->capacity - place);

	reorder->held -= size;
	range->start += size;
	if (range->start == range->end)
		remove_range(reorder, 0);
	return (struct span){reorder->ring + place, size};
}
