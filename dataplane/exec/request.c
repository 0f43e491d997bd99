#include "dataplane/exec/request.h"

#define OUTPUTS_SIZE_MAX (48 * MIB)

static bool reads_side(const struct plan_steps *steps, uint32_t side)
{
	for (size_t i = 0; i < steps->count; i++)
		if (step_has_side(&steps->items[i]) && steps->items[i].side == side)
			return true;
	return false;
}

/* Every earlier parameter is sent, since each is a single value. */
static bool is_needed(const struct plan *plan, const struct plan_stage *stage, uint32_t earlier)
{
	for (size_t i = 0; i < stage->input_count; i++)
		if (reads_side(&stage->inputs[i].steps, earlier))
			return true;
	return (stage->groups_on_nodes && reads_side(&stage->steps, earlier)) ||
	       plan->stages[earlier].is_parameter;
}

static int write_output(const struct spool *spool, size_t start, size_t limit, struct buffer *bytes,
			struct error *err)
{
	size_t block = block_begin(bytes);
	struct spool_cursor cursor;
	struct batch batch;
	int rc;

	spool_cursor_init(&cursor, spool);
	while ((rc = spool_cursor_next(&cursor, &batch, err)) > 0 && bytes->size - start <= limit)
		for (size_t first = 0; first < batch.rows;)
			first += chunk_write(&batch, first, bytes);
	spool_cursor_free(&cursor);
	block_end(bytes, block);
	return rc > 0 ? side_refuse(spool, limit, err) : rc;
}

int request_write(struct environment *environment, uint32_t stage, struct buffer *bytes,
		  struct error *err)
{
	const struct plan *plan = environment->plan;
	size_t limit = MIN(budget_room(bytes->budget) / 4, OUTPUTS_SIZE_MAX);
	size_t block = block_begin(bytes);

	plan_encode(plan, bytes);
	block_end(bytes, block);
	field_put(bytes, stage, sizeof(stage));

	size_t start = bytes->size;

	for (uint32_t earlier = 0; earlier < stage; earlier++)
		if (is_needed(plan, &plan->stages[stage], earlier))
			TRY(write_output(environment->outputs[earlier], start, limit, bytes, err));
	return 0;
}

static int refuse(struct error *err)
{
	return error_set(err, -EBADMSG, "the request to run a stage is damaged");
}

int request_read(struct span bytes, struct arena *arena, struct request *request, struct error *err)
{
	struct field_reader reader = {bytes.data, bytes.size};

	TRY(plan_decode(block_get(&reader), arena, &request->plan, err));
	request->stage = (uint32_t)field_get(&reader, sizeof(request->stage));
	request->outputs = reader;
	if (reader.failed || request->stage >= request->plan->stage_count ||
	    !stage_reads_tables(&request->plan->stages[request->stage]))
		return refuse(err);
	return 0;
}

static int restore_output(struct span chunks, struct spool *spool, struct job *job,
			  struct error *err)
{
	struct row_sink *sink = spool_sink(spool);
	struct shape shape = spool_shape(spool);
	struct batch_decoder *decoder =
		batch_decoder_create(&job->budget, shape.types, shape.width);
	struct batch batch;
	int rc = 0;

	while (chunks.size > 0 && rc == 0) {
		rc = chunk_read(decoder, &chunks, &batch, err);
		if (rc == 0)
			rc = batch_validate(&batch, err);
		if (rc == 0)
			rc = sink->push(sink, 0, &batch, err);
	}
	batch_decoder_destroy(decoder);
	return rc;
}

int request_restore(const struct request *request, struct environment *environment,
		    struct error *err)
{
	struct field_reader reader = request->outputs;

	for (uint32_t earlier = 0; earlier < request->stage; earlier++) {
		if (!is_needed(request->plan, &request->plan->stages[request->stage], earlier))
			continue;

		struct spool *spool = environment_add_output(environment, earlier, SPOOL_MEASURED);

		TRY(restore_output(block_get(&reader), spool, environment->job, err));
		TRY(environment_seal_output(environment, earlier, err));
	}
	return reader.failed || reader.left > 0 ? refuse(err) : 0;
}
