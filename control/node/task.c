/* The work behind each kind of call. */
#include "control/node/task.h"

#include "control/node/fetch.h"
#include "control/rpc/convert.h"
#include "weir/dataplane/exec/table_writer.h"
#include "weir/storage/segment/codec.h"

void inbox_entry_free(void *delivery)
{
	delivery_free(delivery);
	g_free(delivery);
}

void task_close_inbox(struct task *task)
{
	g_async_queue_push(task->inbox, g_new0(struct delivery, 1));
}

int task_acknowledge_rows(struct task *task, struct error *err)
{
	Rpc__Empty taken = RPC__EMPTY__INIT;

	return channel_send(task->workplace->channel,
			    RPC_MESSAGE(task->call, ROWS_TAKEN, rows_taken, &taken), NO_PAYLOAD,
			    err);
}

static int write_stream(struct task *task, struct outflow *outflow, struct fetched **fetched,
			struct error *err)
{
	const Rpc__RunStage *stage = task->request.message->run_stage;
	struct segment_set *tables = ARENA_NEW(&task->arena, struct segment_set, stage->n_tables);
	struct stream_writer *writer = outflow_writer(outflow);

	for (size_t i = 0; i < stage->n_tables; i++) {
		tables[i].store = task->workplace->store;
		TRY(table_decode(stage->tables[i], &task->arena, &tables[i], err));
	}
	if (stage->has_fetch)
		TRY(fetched_use(stage->fetch, tables, stage->n_tables, fetched, err));
	if (stage->preamble.len)
		TRY(writer->write(writer, stage->preamble.data, stage->preamble.len, err));
	TRY(execution_serve(&task->job, buffer_to_span(&task->request.payload), tables,
			    stage->n_tables, writer, &task->progress, err));
	return outflow_finish(outflow, err);
}

int task_run_stage(struct task *task, struct error *err)
{
	const Rpc__RunStage *stage = task->request.message->run_stage;
	struct stage_id id;

	if (stage->stage_id.len != sizeof(id) || stage->stream >= STREAMS_MAX)
		return error_set(err, -EBADMSG, "a stage's request is malformed");
	memcpy(&id, stage->stage_id.data, sizeof(id));

	struct outflow *outflow = outflow_open(task->workplace->uplink, &task->job, &id,
					       stage->stream, &task->workplace->intake);
	struct fetched *fetched = NULL;
	int rc = write_stream(task, outflow, &fetched, err);

	fetched_release(fetched);
	outflow_close(outflow);
	return rc;
}

struct write {
	struct task *task;
	struct row_sink *sink;
	const enum type *types;
	size_t column_count;
};

static int write_run(struct write *write, unsigned worker, struct batch_decoder *decoder,
		     const struct buffer *run, struct error *err)
{
	struct task *task = write->task;

	for (size_t at = 0, size; at < run->size; at += size) {
		size_t left = run->size - at;
		struct batch batch;

		size = left < BATCH_PREFIX_SIZE ? 0 : batch_encoded_size(run->data + at);
		if (!size || size > left)
			return error_set(err, -EBADMSG, "a run of rows is cut short");
		TRY(batch_decode(decoder, (struct span){run->data + at, size}, &batch, err));
		TRY(write->sink->push(write->sink, worker, &batch, err));
	}
	return task_acknowledge_rows(task, err);
}

/* A worker that stops, for any reason, wakes the next. */
static int write_runs(void *context, unsigned worker, size_t index, struct error *err)
{
	struct write *write = context;
	struct task *task = write->task;
	struct batch_decoder *decoder =
		batch_decoder_create(&task->job.budget, write->types, write->column_count);
	bool open = true;
	int rc = 0;

	(void)index;
	while (open && rc >= 0) {
		struct delivery *next = g_async_queue_pop(task->inbox);

		open = next->message != NULL;
		rc = job_check(&task->job, err);
		if (open && rc >= 0)
			rc = write_run(write, worker, decoder, &next->payload, err);
		inbox_entry_free(next);
	}
	task_close_inbox(task);
	batch_decoder_destroy(decoder);
	return rc;
}

static int fill_segments(struct write *write, struct table_writer *writer, struct error *err)
{
	struct task *task = write->task;
	const struct segment_info *segments;
	size_t count;

	/* More workers than runs in flight would only make smaller files. */
	TRY(job_run(&task->job, MIN(task->job.workers, RPC_WRITE_WINDOW - 1), write_runs, write,
		    err));
	TRY(job_check(&task->job, err));
	TRY(table_writer_finish(writer, &segments, &count, err));
	segment_infos_encode(segments, count, &task->answer);
	return 0;
}

int task_write_segments(struct task *task, struct error *err)
{
	const Rpc__BeginWrite *begin = task->request.message->begin_write;
	size_t count = begin->columns->n_types;
	const struct table_column *columns;
	struct arrangement arrangement;

	TRY(columns_decode(begin->columns, &task->arena, &columns, err));
	TRY(arrangement_decode(bytes_to_span(begin->arrangement), count, &task->arena, &arrangement,
			       err));

	enum type *types = ARENA_NEW(&task->arena, enum type, count);

	for (size_t i = 0; i < count; i++)
		types[i] = columns[i].type;

	struct table_writer *writer =
		table_writer_create(&task->job, task->workplace->store, begin->write, columns,
				    count, &arrangement, true);
	struct write write = {task, table_writer_sink(writer), types, count};
	int rc = fill_segments(&write, writer, err);

	table_writer_destroy(writer);
	return rc;
}

int task_list_segments(struct task *task, struct error *err)
{
	struct segment_id *ids;
	size_t count;

	TRY(segment_folder_list(task->workplace->store, &task->arena, &ids, &count, err));
	buffer_append(&task->answer, ids, count * sizeof(*ids));
	return 0;
}

int task_remove_segments(struct task *task, struct error *err)
{
	const struct buffer *ids = &task->request.payload;

	return segment_folder_remove(task->workplace->store, (const void *)ids->data,
				     ids->size / sizeof(struct segment_id), err);
}
