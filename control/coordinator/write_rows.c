/* Hands a query's rows to a sink that stores them. That is slow, so all the workers take part if
 * the rows are many. */
#include "control/coordinator/run.h"
#include "weir/storage/types/builder.h"

#define PARALLEL_WRITE_ROWS 500000

struct drain {
	struct job *job;
	struct execution *execution;
	struct row_sink *sink;
	const enum type *types;
	size_t column_count;
	GMutex lock;
	bool is_over;
};

/* Copies the next batch, which the next taker would overwrite. Returns as execution_next(). */
static int take_batch(struct drain *drain, struct batch_builder *copy, struct error *err)
{
	struct batch batch;
	int rc = EXECUTION_DONE;

	g_mutex_lock(&drain->lock);
	if (!drain->is_over)
		rc = execution_next(drain->execution, NO_DEADLINE, &batch, err);
	if (rc == EXECUTION_ROWS)
		batch_builder_append(copy, &batch, 0);
	else
		drain->is_over = true;
	g_mutex_unlock(&drain->lock);
	return rc;
}

static int work(void *context, unsigned worker, size_t index, struct error *err)
{
	struct drain *drain = context;
	struct batch_builder copy;
	int rc = 0;

	(void)index;
	batch_builder_init(&copy, &drain->job->budget, drain->types, drain->column_count);
	while (rc >= 0 && (rc = take_batch(drain, &copy, err)) == EXECUTION_ROWS)
		rc = batch_builder_flush(&copy, drain->sink, worker, err);
	batch_builder_free(&copy);
	return rc;
}

static int drain_in_parallel(struct job *job, struct execution *execution,
			     const struct plan_stage *result, struct row_sink *sink,
			     struct error *err)
{
	enum type *types = g_new(enum type, result->column_count);
	struct drain drain = {job, execution, sink, types, result->column_count};

	for (size_t i = 0; i < result->column_count; i++)
		types[i] = result->columns[i].type;
	g_mutex_init(&drain.lock);

	int rc = job_run(job, job->workers, work, &drain, err);

	g_mutex_clear(&drain.lock);
	g_free(types);
	return rc;
}

/* Rows that are sorted stay so, since that is what lets later queries skip segments. */
static bool suits_parallel_write(const struct plan *plan)
{
	bool is_large = false;

	for (size_t i = 0; i < plan->table_count; i++)
		is_large |= plan->tables[i].rows >= PARALLEL_WRITE_ROWS;
	for (size_t i = 0; i < plan->stage_count; i++)
		if (plan->stages[i].order_count > 0)
			return false;
	return is_large;
}

int run_write_rows(struct run *run, struct row_sink *sink, struct error *err)
{
	const struct plan *plan = &run->planned.plan;

	if (!suits_parallel_write(plan))
		return run_drain(run, sink, err);
	return drain_in_parallel(&run->query->job, run->execution, plan_result(plan), sink, err);
}
