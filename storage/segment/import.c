/* Writes parcels, as export.c lays them out, into a segment. The chunks keep the checksums that
 * they left their source with, so that segment_verify() covers the whole way. */
#include "storage/segment/chunk.h"
#include "storage/segment/draft.h"
#include "storage/segment/reader.h"
#include "weir/storage/segment/transfer.h"

struct segment_import {
	struct job *job;
	struct store *store;
	uint64_t write;
	const struct segment_info *source;
	struct arena arena;
	struct arena scratch; /* aligns a block's parts */
	struct draft *draft;
	bool has_buckets;
};

struct segment_import *segment_import_create(struct job *job, struct store *store, uint64_t write,
					     const struct segment_info *source)
{
	struct segment_import *import = memory_alloc(&job->budget, sizeof(*import));

	*import =
		(struct segment_import){job, store, write, source, {&job->budget}, {&job->budget}};
	return import;
}

void segment_import_destroy(struct segment_import *import)
{
	draft_destroy(import->draft);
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
	if (fields->failed || !block.rows || block.rows > CHUNK_ROWS_MAX)
		return malformed(err);
	import->has_buckets = block.slices.count > 0;
	return draft_add(import->draft, &block, err);
}

int segment_import_add(struct segment_import *import, struct span parcel, struct error *err)
{
	struct field_reader fields = {parcel.data, parcel.size};
	size_t width = field_get(&fields, 4);

	arena_reset(&import->scratch);

	const struct stored_column *columns = take_copy(import, &fields, width * sizeof(*columns));

	if (fields.failed || width != import->source->bounds_count)
		return malformed(err);
	if (!import->draft)
		TRY(draft_create(import->job, import->store, draft_id(import->write), columns,
				 width, &import->draft, err));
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

int segment_verify(struct job *job, struct store *store, const struct segment_info *segment,
		   struct error *err)
{
	struct buffer bytes = {.budget = &job->budget};
	struct segment_reader reader;

	segment_reader_init(&reader, job);

	int rc = segment_reader_open(&reader, store, segment, err);

	for (size_t i = 0; rc == 0 && i < segment->block_count * reader.column_count; i++)
		rc = job_check(job, err)
			     ?: segment_reader_read_chunk(&reader, i / reader.column_count,
							  i % reader.column_count, &bytes, err);
	segment_reader_free(&reader);
	buffer_free(&bytes);
	return rc;
}
