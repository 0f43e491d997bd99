/* Each worker gathers and encodes blocks of its own, and takes the lock only to add one to the
 * segment that they all share. So a small write makes one file, however many workers it has. */
#include <glib.h>
#include <stdlib.h>

#include "storage/io/checksum.h"
#include "storage/segment/chunk.h"
#include "storage/segment/draft.h"
#include "weir/storage/io/file.h"

/* A block of a wide table, or of long values, has fewer rows. */
#define BLOCK_DATUMS_MAX ((size_t)256 * 1024)
#define BLOCK_BLOB_BYTES_MAX MIB

/* One worker's rows, column after column. */
struct pending {
	size_t rows;
	datum *values;
	uint8_t *nulls;
	struct arena blobs;
	size_t blob_bytes;
	datum *scratch;
	struct block block;
};

struct segment_writer {
	struct row_sink sink;
	struct job *job;
	char *folder;
	uint64_t write;
	size_t column_count;
	struct stored_column *columns;
	size_t block_rows;
	struct pending **pending; /* for each worker, from its first push */
	bool finished;

	pthread_mutex_t lock; /* guards the rest */
	struct draft *draft;
	struct buffer ids;   /* of every file that was begun */
	struct buffer infos; /* of those that are finished */
	struct arena arena;
};

static int begin_draft(struct segment_writer *writer, struct error *err)
{
	struct segment_id id = {writer->write};

	/* Several nodes share a write, and their files may later share a folder. */
	arc4random_buf(&id.serial, sizeof(id.serial));
	TRY(draft_create(&writer->job->budget, writer->folder, id, writer->columns,
			 writer->column_count, &writer->draft, err));
	buffer_append(&writer->ids, &id, sizeof(id));
	return 0;
}

/* Called without the lock, so that other workers go on while the file is synced. */
static int end_draft(struct segment_writer *writer, struct draft *draft, struct error *err)
{
	struct segment_info info;
	int rc = draft_finish(draft, &info, err);

	if (rc == 0) {
		pthread_mutex_lock(&writer->lock);
		info.bounds = arena_copy(&writer->arena, info.bounds,
					 info.bounds_count * sizeof(*info.bounds));
		buffer_append(&writer->infos, &info, sizeof(info));
		pthread_mutex_unlock(&writer->lock);
	}
	draft_destroy(draft);
	return rc;
}

static int add_block(struct segment_writer *writer, const struct block *block, struct error *err)
{
	struct draft *full = NULL;

	pthread_mutex_lock(&writer->lock);

	int rc = writer->draft ? 0 : begin_draft(writer, err);

	if (rc == 0)
		rc = draft_add(writer->draft, block, err);
	if (rc == 0 && draft_is_full(writer->draft))
		full = g_steal_pointer(&writer->draft);
	pthread_mutex_unlock(&writer->lock);
	return full ? end_draft(writer, full, err) : rc;
}

static int flush(struct segment_writer *writer, struct pending *pending, struct error *err)
{
	struct block *block = &pending->block;

	block->rows = (uint32_t)pending->rows;
	block->bytes.size = 0;
	for (size_t i = 0; i < writer->column_count; i++) {
		struct vector vector = {writer->columns[i].type,
					pending->values + i * writer->block_rows,
					pending->nulls + i * writer->block_rows};
		size_t start = block->bytes.size;

		block->bounds[i] = chunk_encode(&vector, pending->rows, CHUNK_SMALL,
						pending->scratch, &block->bytes);

		size_t size = block->bytes.size - start;

		block->chunks[i] = (struct stored_extent){
			start, (uint32_t)size, checksum(0, block->bytes.data + start, size)};
	}
	pending->rows = pending->blob_bytes = 0;
	arena_reset(&pending->blobs);

	int rc = add_block(writer, block, err);

	/* Rows were lost, so the write must not finish even if the caller goes on. */
	if (rc < 0)
		job_fail(writer->job, rc, err);
	return job_check(writer->job, err);
}

static struct pending *pending_create(const struct segment_writer *writer)
{
	struct budget *budget = &writer->job->budget;
	struct pending *pending = memory_alloc(budget, sizeof(*pending));
	size_t cells = writer->column_count * writer->block_rows;

	*pending = (struct pending){
		.values = memory_alloc(budget, cells * sizeof(datum)),
		.nulls = memory_alloc(budget, cells),
		.blobs.budget = budget,
		.scratch = memory_alloc(budget,
					CHUNK_SCRATCH_COUNT(writer->block_rows) * sizeof(datum)),
		.block.bytes.budget = budget,
		.block.chunks =
			memory_alloc(budget, writer->column_count * sizeof(struct stored_extent)),
		.block.bounds = memory_alloc(budget, writer->column_count * sizeof(struct bounds)),
	};
	return pending;
}

static void pending_destroy(struct budget *budget, struct pending *pending)
{
	if (!pending)
		return;
	memory_free(budget, pending->values);
	memory_free(budget, pending->nulls);
	arena_free(&pending->blobs);
	memory_free(budget, pending->scratch);
	buffer_free(&pending->block.bytes);
	memory_free(budget, pending->block.chunks);
	memory_free(budget, pending->block.bounds);
	memory_free(budget, pending);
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

/* Copies rows from `first` on: as many as the block has room for, and at least one. */
static size_t gather(const struct segment_writer *writer, struct pending *pending,
		     const struct batch *batch, size_t first)
{
	size_t count = MIN(batch->rows - first, writer->block_rows - pending->rows);
	size_t bytes = blob_bytes(batch, first, count);

	while (bytes > BLOCK_BLOB_BYTES_MAX && count > 1) {
		count /= 2;
		bytes = blob_bytes(batch, first, count);
	}
	for (size_t i = 0; i < writer->column_count; i++) {
		const struct vector *from = &batch->columns[i];
		size_t at = i * writer->block_rows + pending->rows;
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

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct segment_writer *writer = CONTAINER_OF(sink, struct segment_writer, sink);

	if (!writer->pending[worker])
		writer->pending[worker] = pending_create(writer);

	struct pending *pending = writer->pending[worker];

	for (size_t first = 0; first < batch->rows;) {
		first += gather(writer, pending, batch, first);
		if (pending->rows == writer->block_rows ||
		    pending->blob_bytes >= BLOCK_BLOB_BYTES_MAX)
			TRY(flush(writer, pending, err));
	}
	return 0;
}

struct segment_writer *segment_writer_create(struct job *job, const char *folder, uint64_t write,
					     const struct table_column *columns,
					     size_t column_count)
{
	struct segment_writer *writer = memory_alloc(&job->budget, sizeof(*writer));
	size_t batches = BLOCK_DATUMS_MAX / BATCH_ROWS / MAX(column_count, 1);

	*writer = (struct segment_writer){
		.sink.push = push,
		.job = job,
		.write = write,
		.column_count = column_count,
		.block_rows = CLAMP(batches * BATCH_ROWS, BATCH_ROWS, CHUNK_ROWS_MAX),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ids.budget = &job->budget,
		.infos.budget = &job->budget,
		.arena.budget = &job->budget,
	};
	writer->folder = arena_printf(&writer->arena, "%s", folder);
	writer->pending = ARENA_NEW(&writer->arena, struct pending *, job->workers);
	writer->columns = ARENA_NEW(&writer->arena, struct stored_column, column_count);
	for (size_t i = 0; i < column_count; i++)
		writer->columns[i] = (struct stored_column){columns[i].id, columns[i].type};
	return writer;
}

struct row_sink *segment_writer_sink(struct segment_writer *writer)
{
	return &writer->sink;
}

int segment_writer_finish(struct segment_writer *writer, const struct segment_info **segments,
			  size_t *count, struct error *err)
{
	TRY(job_check(writer->job, err));
	for (unsigned worker = 0; worker < writer->job->workers; worker++)
		if (writer->pending[worker] && writer->pending[worker]->rows > 0)
			TRY(flush(writer, writer->pending[worker], err));
	if (writer->draft)
		TRY(end_draft(writer, g_steal_pointer(&writer->draft), err));
	if (writer->infos.size > 0)
		TRY(folder_sync(writer->folder, err));
	*segments = (const struct segment_info *)writer->infos.data;
	*count = writer->infos.size / sizeof(**segments);
	writer->finished = true;
	return 0;
}

void segment_writer_destroy(struct segment_writer *writer)
{
	struct error ignored;

	if (!writer)
		return;
	draft_destroy(writer->draft);
	/* A file that cannot be removed now is left to collection. */
	if (!writer->finished)
		(void)!segment_folder_remove(writer->folder, (struct segment_id *)writer->ids.data,
					     writer->ids.size / sizeof(struct segment_id),
					     &ignored);
	for (unsigned worker = 0; worker < writer->job->workers; worker++)
		pending_destroy(&writer->job->budget, writer->pending[worker]);
	buffer_free(&writer->ids);
	buffer_free(&writer->infos);
	arena_free(&writer->arena);
	pthread_mutex_destroy(&writer->lock);
	memory_free(&writer->job->budget, writer);
}
