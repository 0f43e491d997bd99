#include "tests/dataplane/exec/rig.h"

#include "weir/storage/base/random.h"
#include "weir/storage/io/spill.h"
#include "weir/storage/types/builder.h"

struct stream {
	struct stream_writer writer;
	struct buffer bytes;
	size_t fed;
};

struct rows rig_tables[TABLE_COUNT];

static struct {
	char *folder;
	struct store *store;
	struct arena arena;
	struct table_column columns[COLUMN_COUNT];
	struct plan_table tables[TABLE_COUNT];
	struct bounds bounds[TABLE_COUNT][COLUMN_COUNT];
	struct segment_info segments[TABLE_COUNT][NODE_COUNT];
	struct segment_set sets[TABLE_COUNT];
} stored;

static void push_rows(const struct rows *rows, size_t first, size_t end, struct row_sink *sink)
{
	struct batch_builder builder;
	struct error err;

	batch_builder_init(&builder, NULL, rows->shape.types, rows->shape.width);
	for (size_t row = first; row < end; row++) {
		for (size_t i = 0; i < rows->shape.width; i++) {
			batch_builder_set(&builder, i, rows->items[row][i].value);
			if (rows->items[row][i].is_null)
				batch_builder_set_null(&builder, i);
		}
		if (batch_builder_end_row(&builder) || row + 1 == end)
			assert_ok(batch_builder_flush(&builder, sink, 0, &err), &err);
	}
	batch_builder_free(&builder);
}

static void write_segment(size_t table, size_t node)
{
	const struct rows *rows = &rig_tables[table];
	struct segment_info *kept = &stored.segments[table][stored.sets[table].segment_count++];
	const struct segment_info *written;
	size_t count;
	struct job job;
	struct error err;

	job_init(&job, NULL, GIB, 1, NULL);

	struct segment_writer *writer = segment_writer_create(
		&job, stored.store, 1 + table * NODE_COUNT + node, stored.columns, COLUMN_COUNT);

	push_rows(rows, rows->count * node / NODE_COUNT, rows->count * (node + 1) / NODE_COUNT,
		  segment_writer_sink(writer));
	assert_ok(segment_writer_finish(writer, &written, &count, &err), &err);
	assert_int_equal(count, 1);
	*kept = *written;
	kept->bounds = arena_copy(&stored.arena, written->bounds, sizeof(stored.bounds[table]));
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		bounds_add_bounds(&stored.bounds[table][i], &kept->bounds[i]);
	segment_writer_destroy(writer);
	job_finish(&job);
}

void rig_make_tables(void)
{
	static const size_t sizes[TABLE_COUNT] = {LARGE_ROWS, 2500, 60, 0};

	stored.folder = test_make_folder();
	stored.store = store_of_folder(stored.folder);
	for (size_t table = 0; table < TABLE_COUNT; table++) {
		struct rows *rows = &rig_tables[table];

		*rows = rows_seeded(table, sizes[table], &stored.arena);
		for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
			stored.columns[i] =
				(struct table_column){"c", rows->shape.types[i], .id = i + 1};
			stored.bounds[table][i] = BOUNDS_EMPTY;
		}
		stored.tables[table] = (struct plan_table){"t", COLUMN_COUNT, rows->shape.types,
							   stored.bounds[table], rows->count};
		stored.sets[table] = (struct segment_set){
			stored.store, COLUMN_COUNT, stored.columns, 0, stored.segments[table]};
		for (size_t node = 0; rows->count > 0 && node < NODE_COUNT; node++)
			write_segment(table, node);
	}
}

void rig_free_tables(void)
{
	store_close(stored.store);
	test_remove_folder(stored.folder);
	arena_free(&stored.arena);
}

static int write_stream(struct stream_writer *writer, const void *bytes, size_t size,
			struct error *err)
{
	(void)err;
	buffer_append(&CONTAINER_OF(writer, struct stream, writer)->bytes, bytes, size);
	return 0;
}

static int run_node(struct rig *rig, const struct remote_stage *stage, size_t node,
		    struct stream *stream, struct error *err)
{
	struct segment_set sets[TABLE_COUNT];
	struct buffer request = {0};
	struct job job;

	for (size_t i = 0; i < TABLE_COUNT; i++) {
		sets[i] = stored.sets[i];
		sets[i].segments += node;
		sets[i].segment_count /= NODE_COUNT;
	}
	buffer_append(&request, stage->request.data, stage->request.size);
	if (rig->tamper_request)
		rig->tamper_request(&request);
	job_init(&job, NULL, rig->job.budget.limit, rig->job.workers, rig->area);

	int rc = execution_serve(&job, (struct span){request.data, request.size}, sets, TABLE_COUNT,
				 &stream->writer, stage->progress, err);

	if (rig->tamper_stream)
		rig->tamper_stream(&stream->bytes);
	stage->nodes[node].rows_scanned = job.counters.rows_scanned;
	stage->job->counters.rows_scanned += job.counters.rows_scanned;
	stage->job->counters.wire_bytes += stream->bytes.size;
	job_finish(&job);
	buffer_free(&request);
	return job.budget.used ? error_set(err, -ENOTRECOVERABLE, "a node kept memory") : rc;
}

/* Feeds a seeded number of bytes, and ends the stream after its last. */
static int feed_some(struct stream_consumer *consumer, unsigned node, struct stream *stream,
		     uint64_t *seed, struct error *err)
{
	size_t size = random_below(seed, (size_t)4 << random_below(seed, 14));

	if (stream->fed > stream->bytes.size)
		return 0;
	if (stream->fed == stream->bytes.size) {
		stream->fed++;
		return consumer->end(consumer, node, err);
	}
	size = MIN(MIN(size, stream->bytes.size - stream->fed), consumer->room(consumer, node));
	stream->fed += size;
	return consumer->feed(consumer, node, stream->bytes.data + stream->fed - size, size, err);
}

static int deliver(const struct remote_stage *stage, struct stream *streams, struct error *err)
{
	struct stream_consumer *consumer = stage->consumer;
	int state = CONSUMER_WAITING;

	for (uint64_t seed = 1; state != CONSUMER_DONE;) {
		unsigned node = (unsigned)random_below(&seed, NODE_COUNT);
		unsigned shard = (unsigned)random_below(&seed, stage->job->workers);

		TRY(feed_some(consumer, node, &streams[node], &seed, err));
		TRY(state = consumer->step(consumer, shard, err));
	}
	return 0;
}

static int run_on_nodes(struct remote *remote, const struct remote_stage *stage, struct error *err)
{
	struct stream streams[NODE_COUNT] = {0};
	int rc = 0;

	for (size_t node = 0; node < NODE_COUNT && rc == 0; node++) {
		streams[node].writer.write = write_stream;
		rc = run_node(CONTAINER_OF(remote, struct rig, remote), stage, node, &streams[node],
			      err);
	}
	if (rc == 0)
		rc = deliver(stage, streams, err);
	for (size_t node = 0; node < NODE_COUNT; node++)
		buffer_free(&streams[node].bytes);
	return rc;
}

void rig_init(struct rig *rig)
{
	*rig = (struct rig){.draft.plan = {TABLE_COUNT, stored.tables},
			    .remote = {NODE_COUNT, run_on_nodes}};
}

void rig_free(struct rig *rig)
{
	arena_free(&rig->draft.arena);
}

void rig_start(struct rig *rig, const struct rig_settings *settings)
{
	uint64_t spill_limit = settings->spill_limit ? settings->spill_limit : GIB;
	struct error err;

	assert_ok(spill_area_open(stored.folder, spill_limit, &rig->area, &err), &err);
	job_init(&rig->job, NULL, settings->memory_limit, settings->workers, rig->area);
	rig->execution = execution_start(&rig->job, &rig->draft.plan, stored.sets,
					 settings->on_nodes ? &rig->remote : NULL);
}

int rig_read(struct rig *rig, struct rows *rows, struct error *err)
{
	struct batch batch;
	int state;

	*rows = (struct rows){shape_of_output(plan_result(&rig->draft.plan), &rig->draft.arena)};
	while ((state = execution_next(rig->execution, NO_DEADLINE, &batch, err)) == EXECUTION_ROWS)
		rows_add_batch(rows, &batch, &rig->draft.arena);
	return state;
}

void rig_stop(struct rig *rig)
{
	execution_destroy(rig->execution);
	assert_int_equal(rig->job.budget.used, 0);
	job_finish(&rig->job);
	spill_area_close(rig->area);
}
