/* Writes parcels, as export.c lays them out, into a segment. The chunks keep the checksums that
 * they left their source with, so that segment_verify() covers the whole way. The indexes are
 * made anew, for the rows that came. */
#include "storage/segment/chunk.h"
#include "storage/segment/draft.h"
#include "weir/storage/segment/bitpack.h"
#include "weir/storage/segment/transfer.h"

struct segment_import {
	struct job *job;
	struct store *store;
	uint64_t write;
	const struct segment_info *source;
	struct arena arena;
	struct arena scratch; /* aligns a block's parts */
	struct draft *draft;
	const struct stored_column *columns;
	struct digest *digests;
	struct buffer padded; /* a column of a block, with the slack that unpacking needs */
	size_t block_count;
	bool has_buckets;
};

struct segment_import *segment_import_create(struct job *job, struct store *store, uint64_t write,
					     const struct segment_info *source)
{
	struct segment_import *import = memory_alloc(&job->budget, sizeof(*import));

	*import = (struct segment_import){job,
					  store,
					  write,
					  source,
					  {&job->budget},
					  {&job->budget},
					  .padded.budget = &job->budget};
	return import;
}

void segment_import_destroy(struct segment_import *import)
{
	draft_destroy(import->draft);
	buffer_free(&import->padded);
	arena_free(&import->arena);
	arena_free(&import->scratch);
	memory_free(&import->job->budget, import);
}

static int malformed(struct error *err)
{
	return error_set(err, -EBADMSG, "a parcel of moving rows is malformed");
}

static void *take_copy(struct segment_import *import, struct field_reader *fields, size_t size)
{
	const void *bytes = field_skip(fields, size);

	return arena_copy(&import->scratch, bytes, fields->failed ? 0 : size);
}

static bool digest_chunk(struct digest *digest, struct chunk_reader *chunk,
			 struct field_reader *bytes, size_t rows)
{
	if (!chunk_reader_open(chunk, bytes, rows))
		return false;
	while (chunk->rows_done < rows) {
		size_t count = MIN(rows - chunk->rows_done, BATCH_ROWS);
		struct bounds bounds = BOUNDS_EMPTY;
		struct vector vector;

		if (!chunk_reader_next(chunk, count, &vector))
			return false;
		bounds_add_vector(&bounds, &vector, count);
		digest_add(digest, &vector, count, &bounds);
	}
	return true;
}

/* Returns false if the column is malformed. */
static bool digest_column(struct segment_import *import, const struct block *block, size_t column)
{
	struct stored_extent extent = block->chunks[column];
	struct digest *digest = &import->digests[column];
	struct chunk_reader chunk;
	bool is_sound = true;

	if (extent.offset > block->bytes.size || extent.size > block->bytes.size - extent.offset)
		return false;

	void *padded = buffer_reserve(&import->padded, extent.size + BITPACK_SLACK);
	struct field_reader bytes = {memcpy(padded, block->bytes.data + extent.offset, extent.size),
				     extent.size};

	chunk_reader_init(&chunk, &import->job->budget, import->columns[column].type);
	digest_begin(digest, block->rows);
	for (size_t i = 0; is_sound && i < slices_chunk_count(block->slices); i++)
		is_sound = digest_chunk(digest, &chunk, &bytes,
					slices_chunk_rows(block->slices, i, block->rows));
	digest_end(digest);
	chunk_reader_free(&chunk);
	return is_sound;
}

static int add_block(struct segment_import *import, struct field_reader *fields, struct error *err)
{
	size_t width = import->source->bounds_count;
	struct block block = {(uint32_t)field_get(fields, 4)};

	block.bounds = (struct bounds *)import->source->bounds;
	block.slices.count = field_get(fields, 4);
	block.slices.items =
		take_copy(import, fields, block.slices.count * sizeof(struct stored_slice));
	block.chunks = take_copy(import, fields, width * sizeof(*block.chunks));
	for (size_t i = 0; !fields->failed && i < width; i++)
		block.bytes.size += block.chunks[i].size;
	block.bytes.data = (uint8_t *)field_skip(fields, block.bytes.size);
	if (fields->failed || !block.rows || block.rows > CHUNK_ROWS_MAX ||
	    import->block_count++ == SEGMENT_BLOCKS_MAX)
		return malformed(err);
	for (size_t i = 0; i < width; i++)
		if (!digest_column(import, &block, i))
			return malformed(err);
	block.digests = import->digests;
	import->has_buckets = block.slices.count > 0;
	return draft_add(import->draft, &block, err);
}

static int begin_draft(struct segment_import *import, const struct stored_column *columns,
		       const uint8_t *has_bloom, struct error *err)
{
	size_t width = import->source->bounds_count;
	uint32_t *positions = ARENA_NEW(&import->scratch, uint32_t, width);
	struct column_positions blooms = {0, positions};

	for (uint32_t i = 0; i < width; i++) {
		if (columns[i].type >= TYPE_COUNT)
			return malformed(err);
		if (has_bloom[i])
			positions[blooms.count++] = i;
	}
	import->columns = arena_copy(&import->arena, columns, width * sizeof(*columns));
	import->digests = digests_create(width, blooms, CHUNK_ROWS_MAX, &import->arena);
	return draft_create(import->job, import->store, draft_id(import->write), columns, width,
			    &import->draft, err);
}

int segment_import_add(struct segment_import *import, struct span parcel, struct error *err)
{
	struct field_reader fields = {parcel.data, parcel.size};
	size_t width = field_get(&fields, 4);

	arena_reset(&import->scratch);

	const struct stored_column *columns = take_copy(import, &fields, width * sizeof(*columns));
	const uint8_t *has_bloom = field_skip(&fields, width);

	if (fields.failed || width != import->source->bounds_count)
		return malformed(err);
	if (!import->draft)
		TRY(begin_draft(import, columns, has_bloom, err));
	while (fields.left > 0)
		TRY(add_block(import, &fields, err));
	return 0;
}

static bool have_same_buckets(const struct segment_info *left, const struct segment_info *right)
{
	bool same = left->portion_count == right->portion_count;

	for (size_t i = 0; same && i < left->portion_count; i++)
		same = left->portions[i].number == right->portions[i].number &&
		       left->portions[i].rows == right->portions[i].rows;
	return same;
}

int segment_import_finish(struct segment_import *import, struct segment_info *copy,
			  struct error *err)
{
	const struct segment_info *source = import->source;

	if (import->draft)
		TRY(draft_finish(import->draft, &import->arena, copy, err));
	if (!import->draft || copy->rows != source->rows ||
	    (import->has_buckets && !have_same_buckets(copy, source)))
		return error_set(err, -EBADMSG,
				 "the rows that arrived are not those that were to move");
	return store_sync(import->store, err);
}
