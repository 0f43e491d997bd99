/* A driver thread runs the stages one after another. The last one's output is a live spool, which
 * the reader empties at its own pace. Work that proves small is done by the caller instead. */
#include "weir/dataplane/exec/execution.h"

#include "dataplane/exec/inputs.h"
#include "dataplane/exec/stage.h"
#include "weir/storage/base/thread.h"

/* The indexes of so many take a few milliseconds at most. */
#define EARLY_SEGMENTS_MAX 64

struct execution {
	struct environment environment;
	struct remote *remote;
	struct spool *result;
	struct spool_cursor cursor;
	/* For each stage. */
	struct stage_figures *figures;
	struct progress *progress;
	size_t *last_readers;
	struct inputs *opened; /* the only stage's, if the caller has opened them */

	atomic_size_t stages_done;
	atomic_bool is_over;
	struct thread *thread; /* may be absent */
	/* The outcome, which the closing of the result publishes. */
	int rc;
	struct error failure;
};

static void note_sides(const struct plan_steps *steps, size_t reader, size_t *last_readers)
{
	for (size_t i = 0; i < steps->count; i++)
		if (step_has_side(&steps->items[i]))
			last_readers[steps->items[i].side] = reader;
}

static void find_last_readers(const struct plan *plan, size_t *last_readers)
{
	for (size_t index = 0; index < plan->stage_count; index++) {
		const struct plan_stage *stage = &plan->stages[index];

		last_readers[index] = index;
		note_sides(&stage->steps, index, last_readers);
		for (size_t i = 0; i < stage->input_count; i++) {
			note_sides(&stage->inputs[i].steps, index, last_readers);
			if (stage->inputs[i].source.kind == SOURCE_STAGE)
				last_readers[stage->inputs[i].source.index] = index;
		}
	}
}

/* Parameters are kept, since each request to the nodes carries their rows. */
static void drop_spent_outputs(struct execution *execution, size_t done)
{
	struct environment *environment = &execution->environment;

	for (size_t i = 0; i <= done; i++) {
		if (execution->last_readers[i] == done &&
		    !environment->plan->stages[i].is_parameter) {
			spool_destroy(environment->outputs[i]);
			environment->outputs[i] = NULL;
		}
	}
}

/* Turns figures of zero into readings, and readings into what has been added since. */
static void read_meters(const struct job *job, struct stage_figures *figures)
{
	figures->rows_scanned = job->counters.rows_scanned - figures->rows_scanned;
	figures->segments_read = job->counters.segments_read - figures->segments_read;
	figures->segments_skipped = job->counters.segments_skipped - figures->segments_skipped;
	figures->blocks_read = job->counters.blocks_read - figures->blocks_read;
	figures->blocks_skipped = job->counters.blocks_skipped - figures->blocks_skipped;
	figures->disk_bytes = job->counters.disk_bytes - figures->disk_bytes;
	figures->cache_bytes = job->counters.cache_bytes - figures->cache_bytes;
	figures->tuples_merged = job->counters.tuples_merged - figures->tuples_merged;
	figures->wire_bytes = job->counters.wire_bytes - figures->wire_bytes;
	figures->spill_bytes = job->counters.spill_bytes - figures->spill_bytes;
	figures->elapsed_ns = clock_now_ns() - figures->elapsed_ns;
}

static int run_stage(struct execution *execution, uint32_t index, struct error *err)
{
	struct environment *environment = &execution->environment;
	struct stage_figures *figures = &execution->figures[index];
	struct stage_run run = {environment, index, &execution->progress[index],
				.opened = execution->opened};
	bool is_last = index + 1 == environment->plan->stage_count;
	struct spool *output = is_last ? execution->result
				       : environment_add_output(environment, index, SPOOL_MEASURED);

	if (execution->remote && stage_reads_tables(&environment->plan->stages[index])) {
		run.remote = execution->remote;
		figures->node_count = run.remote->node_count;
		figures->nodes = run.nodes =
			ARENA_NEW(&environment->arena, struct node_figures, figures->node_count);
	}
	if (!run.opened)
		read_meters(environment->job, figures);
	TRY(stage_run(&run, spool_sink(output), err));
	environment_drop_sides(environment);
	if (!is_last)
		TRY(environment_seal_output(environment, index, err));
	read_meters(environment->job, figures);
	figures->rows = spool_rows(output);
	if (!is_last)
		drop_spent_outputs(execution, index);
	return job_check(environment->job, err);
}

static void finish(struct execution *execution, int rc)
{
	struct job *job = execution->environment.job;

	if (rc < 0) {
		job_fail(job, rc, &execution->failure);
		execution->rc = job_check(job, &execution->failure);
	}
	execution->is_over = true;
	spool_close(execution->result);
}

static void drive(void *argument)
{
	struct execution *execution = argument;
	int rc = 0;

	for (uint32_t i = 0; i < execution->environment.plan->stage_count && rc == 0; i++) {
		rc = run_stage(execution, i, &execution->failure);
		execution->stages_done++;
	}
	finish(execution, rc);
}

/* Such as `SELECT 1`, with which drivers test a connection. */
static bool is_trivial(const struct plan *plan)
{
	return plan->stage_count == 1 && !stage_reads_tables(plan->stages) &&
	       !plan->stages->grouping && plan->stages->input_count == 1 &&
	       plan->stages->inputs->source.row_count <= BATCH_ROWS;
}

static bool never_add_rows(const struct plan_steps *steps)
{
	for (size_t i = 0; i < steps->count; i++)
		if (steps->items[i].kind != STEP_FILTER && steps->items[i].kind != STEP_PROJECT)
			return false;
	return true;
}

/* Whether the plan is one scan of a table here, whose blocks are soon chosen and bound its work. */
static bool is_lone_scan(const struct execution *execution)
{
	const struct environment *environment = &execution->environment;
	const struct plan_stage *stage = environment->plan->stages;

	return !execution->remote && environment->plan->stage_count == 1 && !stage->chore &&
	       stage->input_count == 1 && stage_reads_tables(stage) &&
	       never_add_rows(&stage->inputs->steps) && never_add_rows(&stage->steps) &&
	       !(stage->has_limit && stage->limit == 0) &&
	       environment->tables[stage->inputs->source.index].segment_count <= EARLY_SEGMENTS_MAX;
}

/* Chooses the blocks of a lone scan, which tells how much work it is. */
static int open_early(struct execution *execution, struct error *err)
{
	struct environment *environment = &execution->environment;

	read_meters(environment->job, execution->figures);
	execution->opened = ARENA_NEW(&environment->arena, struct inputs, 1);
	inputs_init(execution->opened, environment, environment->plan->stages);

	int rc = inputs_open(execution->opened, execution->progress, err);

	if (rc < 0)
		inputs_free(execution->opened);
	return rc;
}

static void launch(struct execution *execution)
{
	int rc = is_lone_scan(execution) ? open_early(execution, &execution->failure) : 0;

	if (rc < 0) {
		finish(execution, rc);
		return;
	}

	bool is_small = execution->opened ? execution->opened->source.rows < PARALLEL_ROWS_MIN
					  : is_trivial(execution->environment.plan);

	/* The work never waits for the reader, so without a thread it is only less prompt. */
	execution->thread = is_small ? NULL : thread_start(drive, execution);
	if (!execution->thread)
		drive(execution);
}

struct execution *execution_start(struct job *job, const struct plan *plan,
				  const struct segment_set *tables, struct remote *remote)
{
	struct execution *execution = memory_zalloc(&job->budget, sizeof(*execution));
	struct environment *environment = &execution->environment;

	environment_init(environment, job, plan, tables);
	execution->remote = remote;
	execution->figures =
		ARENA_NEW(&environment->arena, struct stage_figures, plan->stage_count);
	execution->progress = ARENA_NEW(&environment->arena, struct progress, plan->stage_count);
	execution->last_readers = ARENA_NEW(&environment->arena, size_t, plan->stage_count);
	find_last_readers(plan, execution->last_readers);
	execution->result = environment_add_output(environment, plan->stage_count - 1, SPOOL_LIVE);
	spool_cursor_init(&execution->cursor, execution->result);
	launch(execution);
	return execution;
}

int execution_next(struct execution *execution, uint64_t deadline_ns, struct batch *batch,
		   struct error *err)
{
	struct job *job = execution->environment.job;

	if (job->rc == -ECANCELED)
		return job_check(job, err);

	int state = spool_take(execution->result, &execution->cursor, deadline_ns, batch, err);

	if (state < 0) {
		job_fail(job, state, err);
		return job_check(job, err);
	}
	if (state > 0)
		return state == SPOOL_PENDING ? EXECUTION_PENDING : EXECUTION_ROWS;
	if (execution->rc < 0)
		*err = execution->failure;
	return execution->rc < 0 ? execution->rc : EXECUTION_DONE;
}

int execution_await(struct execution *execution, uint64_t rows, uint64_t deadline_ns,
		    struct error *err)
{
	if (!spool_await(execution->result, rows, deadline_ns))
		return EXECUTION_PENDING;
	if (!execution->is_over)
		return EXECUTION_ROWS;
	if (execution->rc < 0)
		*err = execution->failure;
	return execution->rc;
}

bool execution_is_over(const struct execution *execution)
{
	return execution->is_over;
}

/* Stages that read tables weigh by their rows, and the others next to nothing. */
static double weight_of(const struct plan *plan, const struct plan_stage *stage)
{
	double rows = 1;

	for (size_t i = 0; stage_reads_tables(stage) && i < stage->input_count; i++)
		rows += (double)plan->tables[stage->inputs[i].source.index].rows;
	return rows;
}

double execution_progress(const struct execution *execution)
{
	const struct plan *plan = execution->environment.plan;
	size_t stages_done = execution->stages_done;
	double done = 0;
	double all = 0;

	for (size_t i = 0; i < plan->stage_count; i++) {
		const struct progress *progress = &execution->progress[i];
		double pieces = (double)progress->pieces_done;
		double share = i < stages_done ? 1 : pieces / MAX((double)progress->piece_count, 1);
		double weight = weight_of(plan, &plan->stages[i]);

		done += weight * MIN(share, 1);
		all += weight;
	}
	return done / all;
}

uint64_t execution_first_row_ns(const struct execution *execution)
{
	return spool_first_row_ns(execution->result);
}

const struct stage_figures *execution_figures(const struct execution *execution)
{
	return execution->figures;
}

void execution_destroy(struct execution *execution)
{
	if (!execution)
		return;

	struct job *job = execution->environment.job;
	struct error err;

	if (!execution->is_over)
		job_fail(job, error_set(&err, -ECANCELED, "the query was abandoned"), &err);
	if (execution->thread)
		thread_join(execution->thread);
	spool_cursor_free(&execution->cursor);
	environment_free(&execution->environment);
	memory_free(&job->budget, execution);
}
