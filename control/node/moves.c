/* A node's part in a rebalancing. */
#include "control/node/task.h"
#include "control/rpc/convert.h"
#include "weir/storage/base/fields.h"
#include "weir/storage/segment/transfer.h"
#include "weir/storage/types/value.h"

static int read_segment(struct task *task, struct segment_info **segment, struct error *err)
{
	size_t count;

	TRY(segment_infos_decode(buffer_to_span(&task->request.payload), &task->arena, segment,
				 &count, err));
	return count == 1 ? 0 : error_set(err, -EBADMSG, "the call takes one segment");
}

int task_export_blocks(struct task *task, struct error *err)
{
	const Rpc__ExportBlocks *blocks = task->request.message->export_blocks;
	struct segment_info *segment;

	TRY(read_segment(task, &segment, err));
	return segment_export(&task->job, task->workplace->store, segment, blocks->first,
			      blocks->count, &task->answer, err);
}

static int import_parcels(struct task *task, struct segment_import *import, struct error *err)
{
	struct segment_info copy;

	for (bool open = true; open;) {
		struct delivery *next = g_async_queue_pop(task->inbox);
		int rc = job_check(&task->job, err);

		open = next->message != NULL;
		if (open && rc == 0)
			rc = segment_import_add(import, buffer_to_span(&next->payload), err)
				     ?: task_acknowledge_rows(task, err);
		inbox_entry_free(next);
		TRY(rc);
	}
	TRY(segment_import_finish(import, &copy, err));
	segment_infos_encode(&copy, 1, &task->answer);
	return 0;
}

int task_import_segment(struct task *task, struct error *err)
{
	struct segment_info *source;

	TRY(read_segment(task, &source, err));

	struct segment_import *import =
		segment_import_create(&task->job, task->workplace->store,
				      task->request.message->begin_import->write, source);
	int rc = import_parcels(task, import, err);

	segment_import_destroy(import);
	return rc;
}

int task_verify_segment(struct task *task, struct error *err)
{
	struct segment_info *segment;

	TRY(read_segment(task, &segment, err));
	return segment_verify(&task->job, task->workplace->store, segment, err);
}

/* Boyer and Moore's majority vote: one pass finds the only value that can have a majority, and a
 * second counts it. */
struct vote {
	struct row_sink sink;
	struct arena arena; /* for the leader's blob */
	datum leader;
	bool leader_is_null;
	uint64_t count;
	bool is_recount;
};

static int cast_votes(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *err)
{
	struct vote *vote = CONTAINER_OF(sink, struct vote, sink);
	const struct vector *keys = batch->columns;

	(void)worker, (void)err;
	for (size_t row = 0; row < batch->rows; row++) {
		if (!vote->count && !vote->is_recount) {
			arena_reset(&vote->arena);
			vote->leader = datum_keep(&vote->arena, keys->type, keys->values[row]);
			vote->leader_is_null = vector_is_null(keys, row);
		}
		if (vector_is_null(keys, row) == vote->leader_is_null &&
		    value_identical(keys->type, keys->values[row], vote->leader))
			vote->count++;
		else if (!vote->is_recount)
			vote->count--;
	}
	return 0;
}

static int hold_vote(struct task *task, struct row_source *keys, struct vote *vote,
		     struct error *err)
{
	for (int pass = 0; pass < 2; pass++) {
		vote->is_recount = pass > 0;
		vote->count = 0;
		for (size_t piece = 0; piece < keys->piece_count; piece++) {
			TRY(job_check(&task->job, err));
			TRY(keys->read(keys, 0, piece, &vote->sink, err));
		}
	}
	field_put(&task->answer, vote->count, sizeof(vote->count));
	if (vote->leader_is_null)
		buffer_printf(&task->answer, "NULL");
	else
		value_format(keys->types[0], vote->leader, NULL, &task->answer);
	return 0;
}

int task_find_key(struct task *task, struct error *err)
{
	struct segment_set set = {task->workplace->store};
	struct vote vote = {{cast_votes}, {&task->job.budget}};

	TRY(table_decode(task->request.message->find_key->table, &task->arena, &set, err));
	if (set.column_count != 1)
		return error_set(err, -EBADMSG, "the call takes one column");

	struct row_source *keys = segment_scan_create(&task->job, &set, &(uint32_t){0}, 1);
	int rc = hold_vote(task, keys, &vote, err);

	segment_scan_destroy(keys);
	arena_free(&vote.arena);
	return rc;
}
