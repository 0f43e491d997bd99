/* A Z-order's keys depend on all the rows, so those wait in a spool before they go to the sorter,
 * with the key as one more column. */
#include "weir/dataplane/exec/table_writer.h"

#include "dataplane/exec/sorter.h"
#include "dataplane/exec/zorder.h"

struct table_writer {
	struct job *job;
	struct arena arena;
	struct arrangement arrangement;
	struct segment_writer *segments;
	size_t width;
	enum type *types; /* with a Z-order key's after the table's */

	/* The rest is for rows that are ordered. */
	struct page_store pages;
	struct spool *unkeyed;
	const struct zorder *zorder;
	struct spool_cursor *cursors; /* one for each worker */
	struct sorter *sorter;
	struct row_sink sorted;
};

static int push_sorted(struct row_sink *sink, unsigned worker, const struct batch *batch,
		       struct error *err)
{
	struct table_writer *writer = CONTAINER_OF(sink, struct table_writer, sorted);
	struct row_sink *next = segment_writer_sink(writer->segments);

	return next->push(next, worker, &(struct batch){batch->rows, writer->width, batch->columns},
			  err);
}

static void start_sorter(struct table_writer *writer, struct column_positions columns, size_t width)
{
	struct order_key *keys = ARENA_NEW(&writer->arena, struct order_key, columns.count);

	for (size_t i = 0; i < columns.count; i++)
		keys[i].column = columns.positions[i];
	writer->sorter = sorter_create(&writer->pages, (struct order){columns.count, keys},
				       (struct shape){width, writer->types}, UINT64_MAX);
}

struct table_writer *table_writer_create(struct job *job, struct store *store, uint64_t write,
					 const struct table_column *columns, size_t column_count,
					 const struct arrangement *arrangement, bool splits)
{
	struct table_writer *writer = memory_alloc(&job->budget, sizeof(*writer));

	*writer = (struct table_writer){
		.job = job,
		.arena.budget = &job->budget,
		.arrangement = *arrangement,
		.segments = segment_writer_create(job, store, write, columns, column_count),
		.width = column_count,
		.sorted.push = push_sorted,
	};
	segment_writer_distribute(writer->segments, arrangement->distribution, splits);
	segment_writer_add_blooms(writer->segments, arrangement->bloom);
	if (!arrangement->order.count)
		return writer;
	writer->types = ARENA_NEW(&writer->arena, enum type, column_count + 1);
	for (size_t i = 0; i < column_count; i++)
		writer->types[i] = columns[i].type;
	writer->types[column_count] = TYPE_INT8;
	page_store_init(&writer->pages, job);
	if (arrangement->is_zorder && arrangement->order.count > 1)
		writer->unkeyed = spool_create(
			&writer->pages, (struct shape){column_count, writer->types}, SPOOL_PLAIN);
	else
		start_sorter(writer, arrangement->order, column_count);
	return writer;
}

struct row_sink *table_writer_sink(struct table_writer *writer)
{
	if (writer->unkeyed)
		return spool_sink(writer->unkeyed);
	return writer->sorter ? sorter_sink(writer->sorter) : segment_writer_sink(writer->segments);
}

static int sort_page(void *context, unsigned worker, size_t page, struct error *err)
{
	struct table_writer *writer = context;
	struct spool_cursor *cursor = &writer->cursors[worker];
	struct row_sink *sink = sorter_sink(writer->sorter);
	struct vector *columns = memory_alloc(NULL, (writer->width + 1) * sizeof(*columns));
	datum keys[BATCH_ROWS];
	struct batch batch;
	int rc = 0;

	if (!cursor->spool)
		spool_cursor_init(cursor, writer->unkeyed);
	spool_cursor_seek(cursor, page);
	columns[writer->width] = (struct vector){TYPE_INT8, keys};
	while (rc >= 0 && (rc = spool_cursor_next(cursor, &batch, err)) > 0) {
		columns_slice(batch.columns, writer->width, 0, columns);
		zorder_keys(writer->zorder, &batch, keys);
		rc = sink->push(sink, worker,
				&(struct batch){batch.rows, writer->width + 1, columns}, err);
	}
	memory_free(NULL, columns);
	return rc;
}

static int sort_by_zorder(struct table_writer *writer, struct error *err)
{
	uint32_t key = (uint32_t)writer->width;

	TRY(spool_seal(writer->unkeyed, err));
	TRY(zorder_create(writer->unkeyed, writer->arrangement.order, &writer->arena,
			  &writer->zorder, err));
	start_sorter(writer, (struct column_positions){1, &key}, writer->width + 1);
	writer->cursors = ARENA_NEW(&writer->arena, struct spool_cursor, writer->job->workers);

	int rc = job_run(writer->job, spool_page_count(writer->unkeyed), sort_page, writer, err);

	for (unsigned worker = 0; worker < writer->job->workers; worker++)
		spool_cursor_free(&writer->cursors[worker]);
	spool_destroy(writer->unkeyed);
	writer->unkeyed = NULL;
	return rc;
}

int table_writer_finish(struct table_writer *writer, const struct segment_info **segments,
			size_t *count, struct error *err)
{
	if (writer->unkeyed)
		TRY(sort_by_zorder(writer, err));
	if (writer->sorter)
		TRY(sorter_finish(writer->sorter, &writer->sorted, err));
	return segment_writer_finish(writer->segments, segments, count, err);
}

void table_writer_destroy(struct table_writer *writer)
{
	if (!writer)
		return;
	spool_destroy(writer->unkeyed);
	sorter_destroy(writer->sorter);
	page_store_free(&writer->pages);
	segment_writer_destroy(writer->segments);
	arena_free(&writer->arena);
	memory_free(&writer->job->budget, writer);
}
