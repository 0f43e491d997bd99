#include "dataplane/exec/tail.h"

static int push_slice(struct tail *tail, unsigned worker, const struct batch *batch, size_t first,
		      size_t count, struct error *err)
{
	struct batch slice = {count, tail->window.width, batch->columns};
	struct vector *columns = NULL;

	if (first > 0) {
		columns = memory_alloc(NULL, slice.column_count * sizeof(*columns));
		columns_slice(batch->columns, slice.column_count, first, columns);
		slice.columns = columns;
	}

	int rc = tail->output->push(tail->output, worker, &slice, err);

	memory_free(NULL, columns);
	return rc;
}

static int push_to_limiter(struct row_sink *sink, unsigned worker, const struct batch *batch,
			   struct error *err)
{
	struct tail *tail = CONTAINER_OF(sink, struct tail, limiter);
	uint64_t start = atomic_fetch_add(&tail->rows_seen, batch->rows);
	uint64_t first = MAX(start, tail->window.first);
	uint64_t end = MIN(start + batch->rows, tail->window.end);

	if (first < end)
		TRY(push_slice(tail, worker, batch, first - start, end - first, err));
	return end == tail->window.end ? SINK_FULL : 0;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct tail *tail = CONTAINER_OF(sink, struct tail, sink);

	if (tail->rows_seen >= tail->window.end)
		return SINK_FULL;
	sink = chain_connect(&tail->chains[worker], &tail->pipeline,
			     tail->sorter ? sorter_sink(tail->sorter) : &tail->limiter);
	return sink->push(sink, worker, batch, err);
}

int tail_init(struct tail *tail, struct environment *environment, struct shape input,
	      const struct plan_steps *steps, struct order order, struct window window,
	      struct row_sink *output, struct error *err)
{
	struct job *job = environment->job;

	*tail = (struct tail){
		.sink = {push},
		.job = job,
		.limiter = {push_to_limiter},
		.window = window,
		.output = output,
		.arena = {.budget = &job->budget},
	};
	tail->chains = ARENA_NEW(&tail->arena, struct chain, job->workers);
	pipeline_init(&tail->pipeline, environment, steps, input, &tail->arena);
	TRY(pipeline_load_sides(&tail->pipeline, environment, err));
	if (order.count > 0)
		tail->sorter = sorter_create(&environment->store, order, tail->pipeline.output,
					     window.end);
	return 0;
}

void tail_free(struct tail *tail)
{
	for (unsigned i = 0; i < tail->job->workers; i++)
		chain_free(&tail->chains[i]);
	sorter_destroy(tail->sorter);
	arena_free(&tail->arena);
}

int tail_finish(struct tail *tail, struct error *err)
{
	return tail->sorter ? sorter_finish(tail->sorter, &tail->limiter, err) : 0;
}
