/* Each worker gathers and encodes blocks of its own, and takes the lock only to add one to the
 * segment that they all share. So a small write makes one file, however many workers it has. */
#include <glib.h>

#include "storage/segment/pending.h"

struct segment_writer {
	struct row_sink sink;
	struct job *job;
	struct store *store;
	uint64_t write;
	size_t column_count;
	struct stored_column *columns;
	struct distribution distribution;
	bool splits;
	struct column_positions blooms;
	size_t span_blocks;
	struct pending **pending; /* for each worker, from its first push */
	bool finished;

	pthread_mutex_t span_lock;
	struct pending *span;

	pthread_mutex_t lock; /* guards the rest */
	struct draft *draft;
	struct buffer ids;   /* of every file that was begun */
	struct buffer infos; /* of those that are finished */
	struct arena arena;
};

static int begin_draft(struct segment_writer *writer, struct error *err)
{
	struct segment_id id = draft_id(writer->write);

	TRY(draft_create(writer->job, writer->store, id, writer->columns, writer->column_count,
			 &writer->draft, err));
	buffer_append(&writer->ids, &id, sizeof(id));
	return 0;
}

/* Called without the lock, so that other workers go on while the file is synced. */
static int end_draft(struct segment_writer *writer, struct draft *draft, struct error *err)
{
	struct segment_info info;
	struct arena arena = {.budget = &writer->job->budget};
	int rc = draft_finish(draft, &arena, &info, err);

	if (rc == 0) {
		pthread_mutex_lock(&writer->lock);
		info.bounds = arena_copy(&writer->arena, info.bounds,
					 info.bounds_count * sizeof(*info.bounds));
		info.portions = arena_copy(&writer->arena, info.portions,
					   info.portion_count * sizeof(*info.portions));
		buffer_append(&writer->infos, &info, sizeof(info));
		pthread_mutex_unlock(&writer->lock);
	}
	arena_free(&arena);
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
	int rc = 0;

	if (writer->distribution.bucket_count)
		pending_sort(pending, writer->distribution);
	for (const struct block *block; rc == 0 && (block = pending_take(pending, writer->splits));)
		rc = add_block(writer, block, err);
	pending_clear(pending);

	/* Rows were lost, so the write must not finish even if the caller goes on. */
	if (rc < 0)
		job_fail(writer->job, rc, err);
	return job_check(writer->job, err);
}

static struct pending *make_pending(const struct segment_writer *writer)
{
	return pending_create(&writer->job->budget, writer->columns, writer->column_count,
			      writer->blooms, writer->span_blocks);
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct segment_writer *writer = CONTAINER_OF(sink, struct segment_writer, sink);

	if (!writer->pending[worker])
		writer->pending[worker] = make_pending(writer);

	struct pending *pending = writer->pending[worker];

	for (size_t first = 0; first < batch->rows;) {
		first += pending_gather(pending, batch, first);
		if (pending_is_full(pending))
			TRY(flush(writer, pending, err));
	}
	return 0;
}

/* All the workers fill one span, so that it covers as short a time as it can. The one that fills it
 * takes it away, and leaves its own empty one. */
static int push_to_span(struct row_sink *sink, unsigned worker, const struct batch *batch,
			struct error *err)
{
	struct segment_writer *writer = CONTAINER_OF(sink, struct segment_writer, sink);

	for (size_t first = 0; first < batch->rows;) {
		pthread_mutex_lock(&writer->span_lock);

		struct pending *span = writer->span ?: make_pending(writer);

		first += pending_gather(span, batch, first);

		bool is_full = pending_is_full(span);

		writer->span = is_full ? writer->pending[worker] : span;
		pthread_mutex_unlock(&writer->span_lock);
		if (is_full) {
			writer->pending[worker] = span;
			TRY(flush(writer, span, err));
		}
	}
	return 0;
}

struct segment_writer *segment_writer_create(struct job *job, struct store *store, uint64_t write,
					     const struct table_column *columns,
					     size_t column_count)
{
	struct segment_writer *writer = memory_alloc(&job->budget, sizeof(*writer));

	*writer = (struct segment_writer){
		.sink.push = push,
		.job = job,
		.store = store,
		.write = write,
		.column_count = column_count,
		.span_blocks = 1,
		.span_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ids.budget = &job->budget,
		.infos.budget = &job->budget,
		.arena.budget = &job->budget,
	};
	writer->pending = ARENA_NEW(&writer->arena, struct pending *, job->workers);
	writer->columns = ARENA_NEW(&writer->arena, struct stored_column, column_count);
	for (size_t i = 0; i < column_count; i++)
		writer->columns[i] = (struct stored_column){columns[i].id, columns[i].type};
	return writer;
}

void segment_writer_distribute(struct segment_writer *writer, struct distribution distribution,
			       bool splits)
{
	size_t room_per_span = budget_room(&writer->job->budget) / 2 / (writer->job->workers + 1);

	if (!distribution.bucket_count)
		return;
	writer->distribution = distribution;
	writer->splits = splits;
	writer->span_blocks = CLAMP(room_per_span / PENDING_BLOCK_SIZE, 1, SPAN_BLOCKS_MAX);
	writer->sink.push = push_to_span;
}

void segment_writer_add_blooms(struct segment_writer *writer, struct column_positions columns)
{
	writer->blooms = columns;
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
		if (writer->pending[worker])
			TRY(flush(writer, writer->pending[worker], err));
	if (writer->span)
		TRY(flush(writer, writer->span, err));
	if (writer->draft)
		TRY(end_draft(writer, g_steal_pointer(&writer->draft), err));
	if (writer->infos.size > 0)
		TRY(store_sync(writer->store, err));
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
	/* A file that cannot be removed now, or not at once, is left to collection. */
	if (!writer->finished && !store_is_remote(writer->store))
		(void)!segment_folder_remove(writer->store, (struct segment_id *)writer->ids.data,
					     writer->ids.size / sizeof(struct segment_id),
					     &ignored);
	for (unsigned worker = 0; worker < writer->job->workers; worker++)
		pending_destroy(writer->pending[worker]);
	pending_destroy(writer->span);
	pthread_mutex_destroy(&writer->span_lock);
	buffer_free(&writer->ids);
	buffer_free(&writer->infos);
	arena_free(&writer->arena);
	pthread_mutex_destroy(&writer->lock);
	memory_free(&writer->job->budget, writer);
}
