#include "dataplane/exec/ending.h"

static int push_slice(struct ending *ending, unsigned worker, const struct batch *batch,
		      size_t first, size_t count, struct error *err)
{
	struct buffer room = {0};
	struct batch part = batch_part(batch, first, count, &room);

	part.column_count = ending->window.width;

	int rc = ending->output->push(ending->output, worker, &part, err);

	buffer_free(&room);
	return rc;
}

static int push_to_limiter(struct row_sink *sink, unsigned worker, const struct batch *batch,
			   struct error *err)
{
	struct ending *ending = CONTAINER_OF(sink, struct ending, limiter);
	uint64_t start = atomic_fetch_add(&ending->rows_seen, batch->rows);
	uint64_t first = MAX(start, ending->window.first);
	uint64_t end = MIN(start + batch->rows, ending->window.end);

	if (first < end)
		TRY(push_slice(ending, worker, batch, first - start, end - first, err));
	return end == ending->window.end ? SINK_FULL : 0;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct ending *ending = CONTAINER_OF(sink, struct ending, sink);

	if (ending->rows_seen >= ending->window.end)
		return SINK_FULL;
	sink = chain_connect(&ending->chains[worker], &ending->pipeline,
			     ending->sorter ? sorter_sink(ending->sorter) : &ending->limiter);
	return sink->push(sink, worker, batch, err);
}

int ending_init(struct ending *ending, struct environment *environment, struct shape input,
		const struct plan_steps *steps, struct order order, struct window window,
		struct row_sink *output, struct error *err)
{
	struct job *job = environment->job;

	*ending = (struct ending){
		.sink = {push},
		.job = job,
		.limiter = {push_to_limiter},
		.window = window,
		.output = output,
		.arena = {.budget = &job->budget},
	};
	ending->chains = ARENA_NEW(&ending->arena, struct chain, job->workers);
	pipeline_init(&ending->pipeline, environment, steps, input, &ending->arena);
	TRY(pipeline_load_sides(&ending->pipeline, environment, err));
	if (order.count > 0)
		ending->sorter = sorter_create(&environment->store, order, ending->pipeline.output,
					       window.end);
	return 0;
}

void ending_free(struct ending *ending)
{
	for (unsigned i = 0; i < ending->job->workers; i++)
		chain_free(&ending->chains[i]);
	sorter_destroy(ending->sorter);
	arena_free(&ending->arena);
}

int ending_finish(struct ending *ending, struct error *err)
{
	return ending->sorter ? sorter_finish(ending->sorter, &ending->limiter, err) : 0;
}
