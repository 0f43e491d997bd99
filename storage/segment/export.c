/* A parcel is a count (u32) of stored_columns and those, a byte for each that says whether it has
 * Bloom filters, and then blocks. A block is its rows (u32), a count (u32) of stored_slices and
 * those, a stored_extent for each column, and the chunks. */
#include "storage/segment/chunk.h"
#include "storage/segment/pending.h"
#include "storage/segment/reader.h"
#include "weir/storage/segment/transfer.h"

struct exporter {
	struct job *job;
	struct arena arena;
	struct segment_set set; /* of the one segment, with the file's own columns */
	struct segment_reader reader;
	struct buffer stored; /* one column of a block */
	struct block block;
	/* For blocks that must be encoded again; absent until the first. */
	struct row_source *scan;
	struct pending *pending;
	struct row_sink sink;
};

static const struct stored_column *stored_columns(const struct exporter *exporter)
{
	return (const void *)exporter->reader.sections[SECTION_COLUMNS].data;
}

static bool copy_held_chunks(struct exporter *exporter, size_t column, struct slices slices)
{
	struct field_reader unread = {exporter->stored.data, exporter->stored.size};
	struct chunk_reader chunk;
	bool is_sound = true;

	chunk_reader_init(&chunk, &exporter->job->budget, exporter->set.columns[column].type);
	for (size_t i = 0; is_sound && i < slices.count; i++) {
		const uint8_t *start = unread.next;

		is_sound = chunk_reader_open(&chunk, &unread, slices.items[i].rows);
		if (segment_holds(exporter->set.segments, slices.items[i].bucket))
			buffer_append(&exporter->block.bytes, start, (size_t)(unread.next - start));
	}
	chunk_reader_free(&chunk);
	return is_sound && unread.left == 0;
}

static int copy_chunks(struct exporter *exporter, size_t block, bool is_whole, struct error *err)
{
	const struct segment_reader *reader = &exporter->reader;
	struct buffer *bytes = &exporter->block.bytes;

	bytes->size = 0;
	for (size_t i = 0; i < reader->column_count; i++) {
		size_t start = bytes->size;

		TRY(segment_reader_read_chunk(reader, block, i, &exporter->stored, err));
		if (is_whole)
			buffer_append(bytes, exporter->stored.data, exporter->stored.size);
		else if (!copy_held_chunks(exporter, i, segment_reader_slices(reader, block)))
			return segment_reader_damaged(reader, "a chunk is malformed", err);
		exporter->block.chunks[i] = block_extent_from(bytes, start);
	}
	return 0;
}

static int gather_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		       struct error *err)
{
	struct exporter *exporter = CONTAINER_OF(sink, struct exporter, sink);

	(void)worker;
	for (size_t first = 0, count; first < batch->rows; first += count) {
		count = pending_gather(exporter->pending, batch, first);
		if (!count)
			return segment_reader_damaged(&exporter->reader, "a block is too long",
						      err);
	}
	return 0;
}

static int encode_held_rows(struct exporter *exporter, size_t block, const struct block **encoded,
			    struct error *err)
{
	size_t width = exporter->set.column_count;

	if (!exporter->scan) {
		uint32_t *all = ARENA_NEW(&exporter->arena, uint32_t, width);

		for (uint32_t i = 0; i < width; i++)
			all[i] = i;
		exporter->scan = segment_scan_create(exporter->job, &exporter->set, all, width);
		exporter->pending = pending_create(&exporter->job->budget, stored_columns(exporter),
						   width, (struct column_positions){0}, 1);
	}
	pending_clear(exporter->pending);
	TRY(exporter->scan->read(exporter->scan, 0, block, &exporter->sink, err));
	*encoded = pending_take(exporter->pending, false);
	return 0;
}

static void put_held_slices(const struct exporter *exporter, struct slices slices,
			    struct buffer *parcel)
{
	size_t count_at = parcel->size;
	uint32_t count = 0;

	field_put(parcel, 0, sizeof(count));
	for (size_t i = 0; exporter->reader.has_buckets && i < slices.count; i++) {
		if (segment_holds(exporter->set.segments, slices.items[i].bucket)) {
			buffer_append(parcel, &slices.items[i], sizeof(*slices.items));
			count++;
		}
	}
	memcpy(parcel->data + count_at, &count, sizeof(count));
}

static int export_block(struct exporter *exporter, size_t block, struct buffer *parcel,
			struct error *err)
{
	const struct segment_reader *reader = &exporter->reader;
	struct slices slices = segment_reader_slices(reader, block);
	size_t rows = segment_reader_rows_held(reader, exporter->set.segments, block);
	bool is_whole = rows == segment_reader_block_rows(reader, block);
	const struct block *encoded = &exporter->block;

	if (!rows)
		return 0;
	TRY(is_whole || slices_are_split(slices)
		    ? copy_chunks(exporter, block, is_whole, err)
		    : encode_held_rows(exporter, block, &encoded, err));
	field_put(parcel, rows, 4);
	put_held_slices(exporter, slices, parcel);
	buffer_append(parcel, encoded->chunks, reader->column_count * sizeof(*encoded->chunks));
	buffer_append(parcel, encoded->bytes.data, encoded->bytes.size);
	return job_check(exporter->job, err);
}

static int export_blocks(struct exporter *exporter, size_t first, size_t end, struct buffer *parcel,
			 struct error *err)
{
	TRY(segment_reader_open(&exporter->reader, exporter->set.store, exporter->set.segments,
				err));

	size_t width = exporter->reader.column_count;
	const struct stored_column *stored = stored_columns(exporter);
	struct table_column *columns = ARENA_NEW(&exporter->arena, struct table_column, width);

	for (size_t i = 0; i < width; i++) {
		if (stored[i].type >= TYPE_COUNT)
			return segment_reader_damaged(&exporter->reader, "a type is unknown", err);
		columns[i] = (struct table_column){.type = stored[i].type, .id = stored[i].id};
	}
	exporter->set.columns = columns;
	exporter->set.column_count = width;
	exporter->block.chunks = ARENA_NEW(&exporter->arena, struct stored_extent, width);
	field_put(parcel, width, 4);
	buffer_append(parcel, stored, width * sizeof(*stored));
	for (size_t i = 0; i < width; i++)
		field_put(parcel,
			  segment_reader_has_section(&exporter->reader,
						     index_section_kind(INDEX_STRIPES, i)),
			  1);
	segment_reader_prefetch_blocks(&exporter->reader, first, 2 * (end - first));
	for (size_t block = first; block < end; block++)
		TRY(export_block(exporter, block, parcel, err));
	return 0;
}

int segment_export(struct job *job, struct store *store, const struct segment_info *segment,
		   size_t first, size_t count, struct buffer *parcel, struct error *err)
{
	struct exporter exporter = {
		.job = job,
		.arena.budget = &job->budget,
		.set = {store, .segment_count = 1, segment},
		.stored.budget = &job->budget,
		.block.bytes.budget = &job->budget,
		.sink = {gather_rows},
	};

	segment_reader_init(&exporter.reader, job);

	int rc = export_blocks(&exporter, first, MIN(first + count, segment->block_count), parcel,
			       err);

	segment_scan_destroy(exporter.scan);
	pending_destroy(exporter.pending);
	segment_reader_free(&exporter.reader);
	buffer_free(&exporter.stored);
	buffer_free(&exporter.block.bytes);
	arena_free(&exporter.arena);
	return rc;
}
