#include "storage/segment/pending.h"

#include <glib.h>

#include "storage/segment/chunk.h"

/* A block of a wide table, or of long values, has fewer rows. */
#define BLOCK_DATUMS_MAX ((size_t)256 * 1024)
#define BLOCK_BLOB_BYTES_MAX MIB
/* With fewer rows to a slice, the chunks' headers would cost too much to store and to scan. */
#define SPLIT_ROWS_MIN 32

struct pending {
	struct budget *budget;
	struct arena arena;
	const struct stored_column *columns;
	size_t column_count;
	size_t block_rows;
	size_t blocks;
	size_t capacity;
	size_t rows;
	size_t rows_taken;
	datum *values;
	uint8_t *nulls;
	struct arena blobs;
	size_t blob_bytes;
	datum *scratch;
	uint16_t *buckets; /* of each row; absent until the first sort */
	uint32_t *places;
	struct buffer slices;
	struct block block;
};

/* One batch of a very wide table is much of a small budget, and the caller holds another. */
static size_t wide_block_rows(const struct budget *budget, size_t column_count)
{
	size_t rows = budget_room(budget) / 8 / (column_count * sizeof(datum));

	return CLAMP(rows, BATCH_ROWS / 8, BATCH_ROWS);
}

struct pending *pending_create(struct budget *budget, const struct stored_column *columns,
			       size_t column_count, struct column_positions blooms,
			       size_t blocks_wanted)
{
	struct pending *pending = memory_alloc(budget, sizeof(*pending));
	size_t batches = BLOCK_DATUMS_MAX / BATCH_ROWS / MAX(column_count, 1);
	size_t block_rows = batches > 0 ? MIN(batches * BATCH_ROWS, CHUNK_ROWS_MAX)
					: wide_block_rows(budget, column_count);
	size_t blocks = batches > 0 ? blocks_wanted : 1;
	size_t cells = column_count * blocks * block_rows;

	*pending = (struct pending){
		.budget = budget,
		.arena.budget = budget,
		.columns = columns,
		.column_count = column_count,
		.block_rows = block_rows,
		.blocks = blocks,
		.capacity = blocks * block_rows,
		.values = memory_alloc(budget, cells * sizeof(datum)),
		.nulls = memory_alloc(budget, cells),
		.blobs.budget = budget,
		.scratch = memory_alloc(budget, CHUNK_SCRATCH_COUNT(block_rows) * sizeof(datum)),
		.slices.budget = budget,
		.block.bytes.budget = budget,
	};
	pending->block.chunks = ARENA_NEW(&pending->arena, struct stored_extent, column_count);
	pending->block.bounds = ARENA_NEW(&pending->arena, struct bounds, column_count);
	pending->block.digests = digests_create(column_count, blooms, block_rows, &pending->arena);
	return pending;
}

void pending_destroy(struct pending *pending)
{
	if (!pending)
		return;
	memory_free(pending->budget, pending->values);
	memory_free(pending->budget, pending->nulls);
	memory_free(pending->budget, pending->scratch);
	arena_free(&pending->blobs);
	arena_free(&pending->arena);
	buffer_free(&pending->slices);
	buffer_free(&pending->block.bytes);
	memory_free(pending->budget, pending);
}

static size_t blob_bytes(const struct batch *batch, size_t first, size_t count)
{
	size_t bytes = 0;

	for (size_t i = 0; i < batch->column_count; i++) {
		const datum *values = batch->columns[i].values + first;

		if (!type_is_boxable(batch->columns[i].type) ||
		    packing_measure(values, count).min >= 0)
			continue;
		for (size_t row = 0; row < count; row++)
			bytes += values[row] < 0 ? blob_footprint(datum_blob(values[row])) : 0;
	}
	return bytes;
}

size_t pending_gather(struct pending *pending, const struct batch *batch, size_t first)
{
	size_t count = MIN(batch->rows - first, pending->capacity - pending->rows);
	size_t bytes = blob_bytes(batch, first, count);

	while (bytes > BLOCK_BLOB_BYTES_MAX && count > 1) {
		count /= 2;
		bytes = blob_bytes(batch, first, count);
	}
	for (size_t i = 0; i < pending->column_count; i++) {
		const struct vector *from = &batch->columns[i];
		size_t at = i * pending->capacity + pending->rows;
		datum *values =
			memcpy(pending->values + at, from->values + first, count * sizeof(datum));

		if (from->nulls)
			memcpy(pending->nulls + at, from->nulls + first, count);
		else
			memset(pending->nulls + at, 0, count);
		for (size_t row = 0; bytes > 0 && type_is_boxable(from->type) && row < count; row++)
			values[row] = datum_keep(&pending->blobs, from->type, values[row]);
	}
	pending->rows += count;
	pending->blob_bytes += bytes;
	return count;
}

bool pending_is_full(const struct pending *pending)
{
	return pending->rows == pending->capacity ||
	       pending->blob_bytes >= pending->blocks * BLOCK_BLOB_BYTES_MAX;
}

static struct vector column_from(const struct pending *pending, size_t column, size_t row)
{
	size_t at = column * pending->capacity + row;

	return (struct vector){pending->columns[column].type, pending->values + at,
			       pending->nulls + at};
}

_Static_assert(CHUNK_SCRATCH_COUNT(1) >= SPAN_BLOCKS_MAX, "the scratch holds a column of a span");

/* Moves each item of a column to its row's place. */
#define PERMUTE(pending, items)                                                                    \
	do {                                                                                       \
		typeof(items) from =                                                               \
			memcpy((pending)->scratch, items, (pending)->rows * sizeof(*(items)));     \
		for (size_t row = 0, rows = (pending)->rows; row < rows; row++)                    \
			(items)[(pending)->places[row]] = from[row];                               \
	} while (0)

static void find_places(struct pending *pending, uint32_t bucket_count)
{
	uint32_t *starts = memory_zalloc(pending->budget, (bucket_count + 1) * sizeof(*starts));

	for (size_t row = 0; row < pending->rows; row++)
		starts[pending->buckets[row] + 1]++;
	for (size_t bucket = 1; bucket < bucket_count; bucket++)
		starts[bucket] += starts[bucket - 1];
	for (size_t row = 0; row < pending->rows; row++)
		pending->places[row] = starts[pending->buckets[row]]++;
	memory_free(pending->budget, starts);
}

void pending_sort(struct pending *pending, struct distribution distribution)
{
	struct vector keys = column_from(pending, distribution.column, 0);

	if (!pending->buckets) {
		pending->buckets = ARENA_NEW(&pending->arena, uint16_t, pending->capacity);
		pending->places = ARENA_NEW(&pending->arena, uint32_t, pending->capacity);
	}
	buckets_of(&keys, pending->rows, distribution.bucket_count, pending->buckets);
	find_places(pending, distribution.bucket_count);
	PERMUTE(pending, pending->buckets);
	for (size_t i = 0; i < pending->column_count; i++) {
		datum *values = pending->values + i * pending->capacity;
		uint8_t *nulls = pending->nulls + i * pending->capacity;

		PERMUTE(pending, values);
		if (memchr(nulls, 1, pending->rows))
			PERMUTE(pending, nulls);
	}
}

static struct slices find_slices(struct pending *pending, size_t rows, bool splits)
{
	const uint16_t *buckets = pending->buckets + pending->rows_taken;

	pending->slices.size = 0;
	for (size_t start = 0, end = 0; start < rows; start = end) {
		while (end < rows && buckets[end] == buckets[start])
			end++;
		buffer_append(&pending->slices, &(struct stored_slice){buckets[start], end - start},
			      sizeof(struct stored_slice));
	}

	struct stored_slice *slices = (struct stored_slice *)pending->slices.data;
	size_t count = pending->slices.size / sizeof(*slices);

	for (size_t i = 0; i < count; i++)
		slices[i].is_split = splits && rows >= count * SPLIT_ROWS_MIN;
	return (struct slices){count, slices};
}

static void encode_column(struct pending *pending, size_t column)
{
	struct block *block = &pending->block;
	size_t start = block->bytes.size;

	for (size_t i = 0, row = pending->rows_taken; i < slices_chunk_count(block->slices); i++) {
		struct vector vector = column_from(pending, column, row);
		size_t rows = slices_chunk_rows(block->slices, i, block->rows);
		struct bounds bounds =
			chunk_encode(&vector, rows, CHUNK_SMALL, pending->scratch, &block->bytes);

		if (i == 0)
			block->bounds[column] = bounds;
		else
			bounds_add_bounds(&block->bounds[column], &bounds);
		row += rows;
	}
	block->chunks[column] = block_extent_from(&block->bytes, start);
}

static void digest_column(struct pending *pending, size_t column)
{
	struct block *block = &pending->block;
	struct vector vector = column_from(pending, column, pending->rows_taken);

	digest_begin(&block->digests[column], block->rows);
	digest_add(&block->digests[column], &vector, block->rows, &block->bounds[column]);
	digest_end(&block->digests[column]);
}

const struct block *pending_take(struct pending *pending, bool splits)
{
	struct block *block = &pending->block;

	block->rows = (uint32_t)MIN(pending->rows - pending->rows_taken, pending->block_rows);
	if (!block->rows)
		return NULL;
	block->bytes.size = 0;
	if (pending->buckets)
		block->slices = find_slices(pending, block->rows, splits);
	for (size_t i = 0; i < pending->column_count; i++) {
		encode_column(pending, i);
		digest_column(pending, i);
	}
	pending->rows_taken += block->rows;
	return block;
}

void pending_clear(struct pending *pending)
{
	pending->rows = pending->rows_taken = pending->blob_bytes = 0;
	arena_reset(&pending->blobs);
}
