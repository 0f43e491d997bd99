/* The facts that are kept of a segment outside its file. The catalog stores the bounds in this
 * form, so it never changes. They have a checksum, since bounds that are too narrow would give
 * wrong answers and SQLite has none. */
#include <stdlib.h>

#include "storage/io/checksum.h"
#include "storage/segment/chunk.h"
#include "storage/segment/layout.h"

#define FINE_BLOCKS 16
#define HAS_NULL 1
#define HAS_BOXED 2
#define BOUNDS_SIZE 25
#define CHECKSUM_SIZE 4
#define INFO_SIZE_MIN 64

struct bounds segment_bounds(const struct segment_info *segment, size_t column)
{
	struct bounds all_null = BOUNDS_EMPTY;

	all_null.has_null = true;
	return column < segment->bounds_count ? segment->bounds[column] : all_null;
}

struct bounds segment_set_bounds(const struct segment_set *set, size_t column)
{
	struct bounds all = BOUNDS_EMPTY;

	for (size_t i = 0; i < set->segment_count; i++) {
		struct bounds one = segment_bounds(&set->segments[i], column);

		bounds_add_bounds(&all, &one);
	}
	return all;
}

void segment_bounds_encode(const struct segment_info *segment, struct buffer *bytes)
{
	size_t size = segment->bounds_count * BOUNDS_SIZE;
	const void *start = buffer_reserve(bytes, size);

	for (size_t i = 0; i < segment->bounds_count; i++) {
		const struct bounds *bounds = &segment->bounds[i];

		field_put(bytes, (uint64_t)bounds->min, 8);
		field_put(bytes, (uint64_t)bounds->max, 8);
		field_put(bytes, bounds->step, 8);
		field_put(bytes, bounds->has_null * HAS_NULL | bounds->has_boxed * HAS_BOXED, 1);
	}
	field_put(bytes, checksum(0, start, size), CHECKSUM_SIZE);
}

int segment_bounds_decode(struct span bytes, struct arena *arena, struct segment_info *segment,
			  struct error *err)
{
	struct field_reader fields = {bytes.data, bytes.size};
	size_t count = MIN(bytes.size / BOUNDS_SIZE, COLUMNS_MAX);
	struct bounds *bounds = ARENA_NEW(arena, struct bounds, count);

	for (size_t i = 0; i < count; i++) {
		bounds[i].min = (datum)field_get(&fields, 8);
		bounds[i].max = (datum)field_get(&fields, 8);
		bounds[i].step = field_get(&fields, 8);

		uint64_t flags = field_get(&fields, 1);

		bounds[i].has_null = flags & HAS_NULL;
		bounds[i].has_boxed = flags & HAS_BOXED;
		fields.failed |= bounds[i].step == 0 || flags > (HAS_NULL | HAS_BOXED);
	}
	if (fields.failed || fields.left != CHECKSUM_SIZE ||
	    field_get(&fields, CHECKSUM_SIZE) != checksum(0, bytes.data, count * BOUNDS_SIZE))
		return error_set(err, -EBADMSG,
				 "the catalog's record of a segment's bounds is damaged");
	segment->bounds = bounds;
	segment->bounds_count = count;
	return 0;
}

void slices_imply(size_t block, size_t rows, struct buffer *slices)
{
	size_t step = block < FINE_BLOCKS ? BATCH_ROWS : CHUNK_ROWS_MAX;

	for (size_t row = 0; row < rows; row += step) {
		struct stored_slice slice = {(block * CHUNK_ROWS_MAX + row) / BATCH_ROWS,
					     MIN(step, rows - row)};

		buffer_append(slices, &slice, sizeof(slice));
	}
}

static int compare_portions(const void *left, const void *right)
{
	uint32_t left_number = ((const struct portion *)left)->number;
	uint32_t right_number = ((const struct portion *)right)->number;

	return (left_number > right_number) - (left_number < right_number);
}

bool segment_holds(const struct segment_info *segment, uint32_t portion)
{
	return !segment->rows_moved ||
	       bsearch(&(struct portion){portion}, segment->portions, segment->portion_count,
		       sizeof(struct portion), compare_portions);
}

struct segment_info segment_narrow(const struct segment_info *segment, const bool *keeps,
				   struct arena *arena)
{
	struct segment_info narrow = *segment;
	size_t count = 0;

	for (size_t i = 0; i < segment->portion_count; i++)
		count += keeps[i];

	struct portion *kept = ARENA_NEW(arena, struct portion, count);

	narrow.rows = narrow.portion_count = 0;
	narrow.portions = kept;
	for (size_t i = 0; i < segment->portion_count; i++) {
		if (keeps[i]) {
			kept[narrow.portion_count++] = segment->portions[i];
			narrow.rows += segment->portions[i].rows;
		}
	}
	narrow.rows_moved += segment->rows - narrow.rows;
	return narrow;
}

void segment_portions_encode(const struct segment_info *segment, struct buffer *bytes)
{
	size_t start = bytes->size;

	field_put(bytes, segment->rows_moved, 8);
	buffer_append(bytes, segment->portions, segment->portion_count * sizeof(struct portion));
	field_put(bytes, checksum(0, bytes->data + start, bytes->size - start), CHECKSUM_SIZE);
}

int segment_portions_decode(struct span bytes, struct arena *arena, struct segment_info *segment,
			    struct error *err)
{
	struct field_reader fields = {bytes.data, bytes.size};

	segment->rows_moved = field_get(&fields, 8);
	segment->portion_count = fields.left / sizeof(struct portion);

	size_t size = segment->portion_count * sizeof(struct portion);
	const void *portions = field_skip(&fields, size);

	if (fields.failed || fields.left != CHECKSUM_SIZE ||
	    field_get(&fields, CHECKSUM_SIZE) != checksum(0, bytes.data, 8 + size))
		return error_set(err, -EBADMSG,
				 "the catalog's record of a segment's portions is damaged");
	segment->portions = arena_copy(arena, portions, size);
	return 0;
}

static struct span take_sized(struct field_reader *fields)
{
	struct span bytes = {.size = field_get(fields, 4)};

	bytes.data = field_skip(fields, bytes.size);
	return bytes;
}

void segment_infos_encode(const struct segment_info *segments, size_t count, struct buffer *bytes)
{
	field_put(bytes, count, 4);
	for (const struct segment_info *segment = segments; count-- > 0; segment++) {
		field_put(bytes, segment->id.write, 8);
		field_put(bytes, segment->id.serial, 8);
		field_put(bytes, segment->node, 4);
		field_put(bytes, segment->block_count, 4);
		field_put(bytes, segment->rows, 8);
		field_put(bytes, segment->bytes, 8);
		field_put(bytes, segment->bounds_count * BOUNDS_SIZE + CHECKSUM_SIZE, 4);
		segment_bounds_encode(segment, bytes);
		field_put(bytes,
			  8 + segment->portion_count * sizeof(struct portion) + CHECKSUM_SIZE, 4);
		segment_portions_encode(segment, bytes);
	}
}

int segment_infos_decode(struct span bytes, struct arena *arena, struct segment_info **segments,
			 size_t *count, struct error *err)
{
	struct field_reader fields = {bytes.data, bytes.size};
	size_t claimed = field_get(&fields, 4);

	*count = MIN(claimed, bytes.size / INFO_SIZE_MIN);
	*segments = ARENA_NEW(arena, struct segment_info, *count);
	for (size_t i = 0; i < *count; i++) {
		struct segment_info *segment = &(*segments)[i];

		segment->id.write = field_get(&fields, 8);
		segment->id.serial = field_get(&fields, 8);
		segment->node = (uint32_t)field_get(&fields, 4);
		segment->block_count = (uint32_t)field_get(&fields, 4);
		segment->rows = field_get(&fields, 8);
		segment->bytes = field_get(&fields, 8);

		struct span bounds = take_sized(&fields);
		struct span portions = take_sized(&fields);

		if (fields.failed)
			break;
		TRY(segment_bounds_decode(bounds, arena, segment, err));
		TRY(segment_portions_decode(portions, arena, segment, err));
	}
	if (fields.failed || fields.left > 0 || *count != claimed)
		return error_set(err, -EBADMSG, "a list of segments is malformed");
	return 0;
}
