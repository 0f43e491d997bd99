/* Reads chunks. Whatever the bytes are, no datum comes out that points outside the reader's heap.
 */
#include <lz4.h>

#include "storage/segment/chunk.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/value.h"

#define RUN_STEP 8

void chunk_reader_init(struct chunk_reader *reader, struct budget *budget, enum type type)
{
	*reader = (struct chunk_reader){
		.type = type,
		.table.budget = budget,
		.heap.budget = budget,
		.boxed.budget = budget,
		.store = memory_alloc(budget, sizeof(*reader->store)),
	};
}

void chunk_reader_free(struct chunk_reader *reader)
{
	memory_free(reader->table.budget, reader->store);
	buffer_free(&reader->table);
	buffer_free(&reader->heap);
	buffer_free(&reader->boxed);
}

static bool read_array(struct field_reader *bytes, size_t count, datum *numbers)
{
	struct packed packed = packed_open(bytes, count);

	if (!bytes->failed)
		packed_read(&packed, 0, count, numbers);
	return !bytes->failed;
}

static bool open_runs(struct chunk_reader *reader, struct field_reader *bytes, size_t rows)
{
	size_t count = field_get(bytes, 4);

	if (count > rows)
		return false;

	datum *values = buffer_reserve(&reader->table, 2 * count * sizeof(datum));
	datum *lengths = values + count;

	if (!read_array(bytes, count, values) || !read_array(bytes, count, lengths))
		return false;
	for (size_t run = 0; run < count; run++) {
		if ((uint64_t)lengths[run] > rows)
			return false;
		rows -= (size_t)lengths[run];
	}
	reader->run_count = count;
	reader->run = 0;
	return rows == 0;
}

/* The table is full size, so that any byte is a safe code. */
static bool open_dictionary(struct chunk_reader *reader, struct field_reader *bytes)
{
	size_t count = field_get(bytes, 4);
	size_t size = CHUNK_DICTIONARY_MAX * sizeof(datum);
	datum *table = memset(buffer_reserve(&reader->table, size), 0, size);

	return count <= CHUNK_DICTIONARY_MAX && read_array(bytes, count, table);
}

static bool open_inline(struct chunk_reader *reader, struct field_reader *bytes, size_t rows)
{
	switch (reader->encoding) {
	case CHUNK_RUNS:
		return open_runs(reader, bytes, rows);
	case CHUNK_DELTAS:
		reader->previous = (datum)field_get(bytes, 8);
		break;
	case CHUNK_DICTIONARY:
		if (!open_dictionary(reader, bytes))
			return false;
		break;
	case CHUNK_PLAIN:
		break;
	default:
		return false;
	}
	reader->numbers = packed_open(bytes, rows);
	return true;
}

static uint64_t bitmap_word(const uint8_t *bitmap, size_t row)
{
	uint64_t word;

	memcpy(&word, bitmap + row / 8, sizeof(word));
	return word;
}

/* Returns NULL if the bitmap is cut short, or marks a row past the last. */
static const uint8_t *open_bitmap(struct field_reader *bytes, size_t rows)
{
	const uint8_t *bitmap = field_skip(bytes, chunk_bitmap_size(rows));

	if (bytes->failed || (rows % 64 && bitmap_word(bitmap, rows / 64 * 64) >> rows % 64))
		return NULL;
	return bitmap;
}

/* Text of any bytes is safe to use, and costly to check. The other types' blobs have a layout. */
static bool blobs_are_safe(enum type type, const datum *blobs, size_t count)
{
	for (size_t i = 0; !type_is_text(type) && i < count; i++)
		if (!value_is_valid(type, blobs[i]))
			return false;
	return true;
}

static bool read_heap(struct chunk_reader *reader, struct field_reader *bytes)
{
	size_t size = field_get(bytes, 4);
	size_t stored_size = field_get(bytes, 4);
	const char *stored = (const char *)field_skip(bytes, stored_size);

	if (bytes->failed || stored_size > size ||
	    (stored_size < size && size > CHUNK_COMPRESSED_HEAP_MAX))
		return false;
	reader->heap.size = 0;

	char *heap = buffer_extend(&reader->heap, size);

	if (stored_size < size)
		return LZ4_decompress_safe(stored, heap, (int)stored_size, (int)size) == (int)size;
	memcpy(heap, stored, size);
	return true;
}

/* The distance between the heap's blobs if they are texts of one size or sound IPv6 addresses, and
 * otherwise 0. That is much quicker to check than to walk from one to the next. */
static size_t find_stride(enum type type, const struct buffer *heap, size_t count)
{
	if (heap->size <= sizeof(struct blob) || (type != TYPE_INET && !type_is_text(type)))
		return 0;

	uint32_t size =
		type == TYPE_INET ? 1 + IPV6_BITS / 8 : ((const struct blob *)heap->data)->size;
	uint8_t first_byte_max = type == TYPE_INET ? IPV6_BITS : UINT8_MAX;
	size_t stride = align_up(sizeof(struct blob) + size, 4);

	if (size == 0 || stride * count != heap->size)
		return 0;
#pragma GCC unroll 4
	for (size_t at = 0; at < heap->size; at += stride) {
		const struct blob *blob = (const struct blob *)(heap->data + at);

		if (blob->size != size || blob->bytes[0] > first_byte_max)
			return 0;
	}
	return stride;
}

/* Turns the numbers of evenly spaced blobs into their datums. */
WEIR_VECTORISED
static bool point_evenly(const struct buffer *heap, uint32_t stride, size_t count, datum *boxed)
{
	datum first = datum_from_blob((const struct blob *)heap->data);
	uint64_t last = heap->size / stride - 1;
	uint64_t signs = 0;

	for (size_t i = 0; i < count; i++) {
		signs |= (uint64_t)boxed[i] | (last - (uint64_t)boxed[i]);
		boxed[i] = (datum)((uint64_t)first + (uint64_t)(uint32_t)boxed[i] * stride);
	}
	return signs >> 63 == 0;
}

/* The same for blobs of any sizes. `boxed` has room for the distinct ones after its own. */
static bool point_unevenly(const struct chunk_reader *reader, size_t distinct_count, size_t count,
			   datum *boxed)
{
	struct field_reader blobs = {reader->heap.data, reader->heap.size};
	datum *distinct = boxed + count;

	for (size_t i = 0; i < distinct_count; i++) {
		distinct[i] = datum_from_blob((const struct blob *)blobs.next);
		field_skip(&blobs, align_up(field_get(&blobs, 4), 4));
	}
	for (size_t i = 0; i < count; i++) {
		if ((uint64_t)boxed[i] >= distinct_count)
			return false;
		boxed[i] = distinct[boxed[i]];
	}
	return !blobs.failed && blobs.left == 0 &&
	       blobs_are_safe(reader->type, distinct, distinct_count);
}

static bool open_boxed(struct chunk_reader *reader, struct field_reader *bytes, size_t rows)
{
	size_t count = 0;

	reader->boxed_bitmap = open_bitmap(bytes, rows);
	if (!reader->boxed_bitmap || !type_is_boxable(reader->type))
		return false;
	for (size_t row = 0; row < rows; row += 64)
		count += (size_t)__builtin_popcountll(bitmap_word(reader->boxed_bitmap, row));

	size_t distinct_count = field_get(bytes, 4);
	datum *boxed = buffer_reserve(&reader->boxed, 2 * count * sizeof(datum));

	for (size_t i = 0; distinct_count == count && i < count; i++)
		boxed[i] = (datum)i;
	if (distinct_count > count ||
	    (distinct_count < count && !read_array(bytes, count, boxed)) ||
	    !read_heap(reader, bytes))
		return false;

	size_t stride = find_stride(reader->type, &reader->heap, distinct_count);

	return stride ? point_evenly(&reader->heap, (uint32_t)stride, count, boxed)
		      : point_unevenly(reader, distinct_count, count, boxed);
}

bool chunk_reader_open(struct chunk_reader *reader, struct field_reader *bytes, size_t rows)
{
	unsigned tag = (unsigned)field_get(bytes, 1);

	reader->encoding = tag & ~(CHUNK_IS_DECIMAL | CHUNK_HAS_NULLS | CHUNK_HAS_BOXED);
	reader->power = tag & CHUNK_IS_DECIMAL ? chunk_power_of_ten((int)field_get(bytes, 1)) : 0;
	reader->rows_done = reader->boxed_done = 0;
	reader->null_bitmap = reader->boxed_bitmap = NULL;
	if ((reader->power > 0 && reader->type != TYPE_FLOAT8) || !open_inline(reader, bytes, rows))
		return false;
	if (tag & CHUNK_HAS_NULLS) {
		reader->null_bitmap = open_bitmap(bytes, rows);
		if (!reader->null_bitmap)
			return false;
	}
	if (tag & CHUNK_HAS_BOXED && !open_boxed(reader, bytes, rows))
		return false;
	return !bytes->failed;
}

/* Whole runs are written in steps that overshoot, so that most take one and no guess at a branch.
 */
WEIR_VECTORISED
static void read_runs(struct chunk_reader *reader, size_t count, datum *values)
{
	datum *table = (datum *)reader->table.data;
	datum *lengths = table + reader->run_count;
	size_t run = reader->run;

	for (size_t length; (length = (size_t)lengths[run]) + RUN_STEP <= count; run++) {
		datum value = table[run];

		for (size_t done = 0; done < length; done += RUN_STEP)
			for (size_t i = 0; i < RUN_STEP; i++)
				values[done + i] = value;
		values += length;
		count -= length;
	}
	reader->run = run;
	while (count > 0) {
		size_t taken = MIN(count, (size_t)lengths[reader->run]);
		datum value = table[reader->run];

		for (size_t i = 0; i < taken; i++)
			values[i] = value;
		values += taken;
		count -= taken;
		lengths[reader->run] -= (datum)taken;
		reader->run += lengths[reader->run] == 0;
	}
}

static void read_inline(struct chunk_reader *reader, size_t count, datum *values)
{
	if (reader->encoding == CHUNK_RUNS) {
		read_runs(reader, count, values);
		return;
	}
	packed_read(&reader->numbers, reader->rows_done, count, values);
	if (reader->encoding == CHUNK_DICTIONARY) {
		const datum *table = (const datum *)reader->table.data;

		for (size_t row = 0; row < count; row++)
			values[row] = table[(uint8_t)values[row]];
	} else if (reader->encoding == CHUNK_DELTAS) {
		uint64_t sum = (uint64_t)reader->previous;

		for (size_t row = 0; row < count; row++) {
			sum += (uint64_t)values[row];
			values[row] = (datum)sum;
		}
		reader->previous = (datum)sum;
	}
}

WEIR_VECTORISED
static uint64_t all_bits(const datum *values, size_t count)
{
	uint64_t bits = 0;

	for (size_t row = 0; row < count; row++)
		bits |= (uint64_t)values[row];
	return bits;
}

/* An inline datum must not pass for a pointer, nor short text for more than its seven bytes. */
static bool inline_is_safe(const struct chunk_reader *reader, const datum *values, size_t count)
{
	const struct packed *numbers = &reader->numbers;
	bool is_text = type_is_text(reader->type);
	unsigned width = is_text ? 56 + bit_width(TEXT_INLINE_MAX) : 63;

	if (!type_is_boxable(reader->type))
		return true;
	if (reader->encoding == CHUNK_PLAIN && bit_width(numbers->base) < width &&
	    numbers->width + bit_width(numbers->step) < width)
		return true;
	return bit_width(all_bits(values, count)) <= width;
}

static void patch_boxed(struct chunk_reader *reader, size_t count, datum *values)
{
	const datum *boxed = (const datum *)reader->boxed.data;
	size_t done = reader->boxed_done;

	for (size_t row = 0; row < count; row += 64) {
		uint64_t word = bitmap_word(reader->boxed_bitmap, reader->rows_done + row);

		if (word == UINT64_MAX) {
			memcpy(values + row, boxed + done, 64 * sizeof(*values));
			done += 64;
			continue;
		}
		for (; word; word &= word - 1)
			values[row + (size_t)__builtin_ctzll(word)] = boxed[done++];
	}
	reader->boxed_done = done;
}

/* Byte i of the product keeps only bit i, which the addition carries to the top of that byte. */
WEIR_VECTORISED
static void patch_nulls(const uint8_t *bitmap, size_t count, struct vector_store *store)
{
	for (size_t row = 0; row < count; row += 8) {
		uint64_t bits = bitmap[row / 8] * UINT64_C(0x0101010101010101) &
				UINT64_C(0x8040201008040201);
		uint64_t flags =
			(bits + UINT64_C(0x7f7f7f7f7f7f7f7f)) >> 7 & UINT64_C(0x0101010101010101);

		memcpy(store->nulls + row, &flags, sizeof(flags));
	}
	values_clear_nulls(store->values, store->nulls, count);
}

bool chunk_reader_next(struct chunk_reader *reader, size_t count, struct vector *vector)
{
	struct vector_store *store = reader->store;

	read_inline(reader, count, store->values);
	for (size_t row = 0; reader->power > 0 && row < count; row++)
		store->values[row] = chunk_unscale(store->values[row], reader->power);
	if (!inline_is_safe(reader, store->values, count))
		return false;
	if (reader->boxed_bitmap)
		patch_boxed(reader, count, store->values);
	if (reader->null_bitmap)
		patch_nulls(reader->null_bitmap + reader->rows_done / 8, count, store);
	reader->rows_done += count;
	*vector = (struct vector){reader->type, store->values,
				  reader->null_bitmap ? store->nulls : NULL};
	return true;
}

WEIR_VECTORISED
static uint64_t add_up(const datum *values, size_t count)
{
	uint64_t sum = 0;

	for (size_t row = 0; row < count; row++)
		sum += (uint64_t)values[row];
	return sum;
}

/* The last of the next `count` values, without those before it. The store gets the deltas. */
static datum follow_deltas(const struct chunk_reader *reader, size_t count)
{
	packed_read(&reader->numbers, reader->rows_done, count, reader->store->values);
	return (datum)((uint64_t)reader->previous + add_up(reader->store->values, count));
}

/* No delta is negative, and a batch of them adds up to under 2^63. */
static bool only_rises(const struct chunk_reader *reader)
{
	const struct packed *deltas = &reader->numbers;
	unsigned width = 62 - bit_width(BATCH_ROWS);

	return reader->encoding == CHUNK_DELTAS && !reader->boxed_bitmap &&
	       type_orders_as_datums(reader->type) && bit_width(deltas->base) <= width &&
	       deltas->width + bit_width(deltas->step) <= width;
}

bool chunk_reader_rule_out(struct chunk_reader *reader, size_t count, const struct rank_set *set)
{
	/* Within a wanted range, the value before the batch tells that looking is in vain. */
	if (!only_rises(reader) ||
	    (reader->rows_done &&
	     rank_set_may_meet_between(set, reader->type, reader->previous, reader->previous)))
		return false;

	datum last = follow_deltas(reader, count);
	datum first = (datum)((uint64_t)reader->previous + (uint64_t)reader->store->values[0]);

	if (rank_set_may_meet_between(set, reader->type, first, last))
		return false;
	reader->previous = last;
	reader->rows_done += count;
	return true;
}

/* Runs and deltas can only be followed from their start. */
void chunk_reader_skip(struct chunk_reader *reader)
{
	if (reader->encoding == CHUNK_RUNS)
		read_runs(reader, BATCH_ROWS, reader->store->values);
	else if (reader->encoding == CHUNK_DELTAS)
		reader->previous = follow_deltas(reader, BATCH_ROWS);
	for (size_t row = 0; reader->boxed_bitmap && row < BATCH_ROWS; row += 64)
		reader->boxed_done += (size_t)__builtin_popcountll(
			bitmap_word(reader->boxed_bitmap, reader->rows_done + row));
	reader->rows_done += BATCH_ROWS;
}
