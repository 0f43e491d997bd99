#include "dataplane/exec/stage.h"

#include "dataplane/exec/chores.h"
#include "dataplane/exec/ending.h"
#include "dataplane/exec/gather.h"
#include "dataplane/exec/inputs.h"
#include "dataplane/exec/outcome.h"
#include "dataplane/exec/request.h"
#include "weir/dataplane/merge/merge.h"

struct pump {
	struct row_source *source;
	struct row_sink *sink;
	bool backwards;
	atomic_bool is_full;
};

static const struct plan_stage *stage_of(const struct stage_run *run)
{
	return &run->environment->plan->stages[run->index];
}

/* A subquery's order is kept through the stages that only pass its rows on. */
static bool inherits_order(const struct plan *plan, const struct plan_stage *stage)
{
	while (!stage->grouping && stage->input_count == 1 &&
	       stage->inputs->source.kind == SOURCE_STAGE) {
		stage = &plan->stages[stage->inputs->source.index];
		if (stage->order_count > 0)
			return true;
	}
	return false;
}

static struct window window_of(const struct plan_stage *stage)
{
	uint64_t limit = stage->has_limit ? stage->limit : NO_LIMIT;

	/* A second row is enough to fail a scalar subquery. */
	if (stage->is_parameter)
		limit = MIN(limit, 2);
	return (struct window){stage->offset, stage->offset + MIN(limit, NO_LIMIT - stage->offset),
			       stage->column_count};
}

static int pump_piece(void *context, unsigned worker, size_t index, struct error *err)
{
	struct pump *pump = context;
	size_t piece = pump->backwards ? pump->source->piece_count - 1 - index : index;
	int rc = pump->is_full ? 0
			       : pump->source->read(pump->source, worker, piece, pump->sink, err);

	if (rc == SINK_FULL)
		pump->is_full = true;
	return MIN(rc, 0);
}

static int pump_rows(const struct stage_run *run, struct row_source *source, struct row_sink *sink,
		     struct error *err)
{
	const struct plan_stage *stage = stage_of(run);
	bool sorts = stage->order_count > 0;
	/* Tables grow in time order, so the latest rows set a high bar at once. */
	struct pump pump = {source, sink, sorts && stage->has_limit && stage->order->descending};

	if (source->rows >= PARALLEL_ROWS_MIN &&
	    (sorts || !inherits_order(run->environment->plan, stage)))
		return job_run(run->environment->job, source->piece_count, pump_piece, &pump, err);
	for (size_t i = 0; i < source->piece_count; i++)
		TRY(pump_piece(&pump, 0, i, err));
	return 0;
}

static int read_here(const struct stage_run *run, struct inputs *inputs, struct row_sink *sink,
		     struct error *err)
{
	const struct grouping *grouping = stage_of(run)->grouping;

	if (stage_of(run)->chore)
		return errand_run(
			&(struct errand){run->environment, stage_of(run), run->progress, sink},
			err);
	if (grouping)
		return grouping_run(run->environment->job, grouping, &inputs->source, sink, err);
	return pump_rows(run, &inputs->source, sink, err);
}

static bool sends_tuples(const struct plan_stage *stage)
{
	return stage->grouping && !stage->groups_on_nodes;
}

/* Of the rows that are ready for the order. */
static struct shape shape_after_steps(const struct stage_run *run, struct inputs *inputs)
{
	const struct plan_stage *stage = stage_of(run);
	struct shape shape = inputs_shape(inputs);

	if (stage->chore)
		return outcome_shape();
	if (stage->grouping)
		shape = shape_after_grouping(stage->grouping, shape, &inputs->arena);
	for (size_t i = 0; i < stage->steps.count; i++)
		shape = shape_after_step(run->environment->plan, &stage->steps.items[i], shape,
					 &inputs->arena);
	return shape;
}

static int consume(const struct stage_run *run, struct span request, struct inputs *inputs,
		   struct row_sink *sink, struct error *err)
{
	const struct grouping *grouping = stage_of(run)->grouping;
	const struct row_source *source = &inputs->source;
	unsigned streams = run->remote->node_count;
	struct job *job = run->environment->job;
	struct remote_stage stage = {
		.job = job,
		.plan = run->environment->plan,
		.index = run->index,
		.request = request,
		.progress = run->progress,
		.nodes = run->nodes,
	};

	if (sends_tuples(stage_of(run)))
		TRY(merge_create(job, grouping, source, streams, sink, &stage.consumer, err));
	else
		stage.consumer = gather_create(job, shape_after_steps(run, inputs), streams, sink);

	int rc = run->remote->run(run->remote, &stage, err);

	stage.consumer->destroy(stage.consumer);
	return rc;
}

static int read_from_nodes(const struct stage_run *run, struct inputs *inputs,
			   struct row_sink *sink, struct error *err)
{
	struct buffer request = {.budget = &run->environment->job->budget};
	int rc = request_write(run->environment, run->index, &request, err);

	if (rc == 0)
		rc = consume(run, (struct span){request.data, request.size}, inputs, sink, err);
	buffer_free(&request);
	return rc;
}

static int run_inputs(const struct stage_run *run, struct inputs *inputs, struct order order,
		      struct window window, struct row_sink *output, struct error *err)
{
	const struct plan_stage *stage = stage_of(run);
	struct shape shape = inputs_shape(inputs);
	struct plan_steps steps = stage->steps;
	struct ending ending;

	if (!run->remote && !stage->chore && !run->opened)
		TRY(inputs_open(inputs, run->progress, err));
	if (stage->chore || (run->remote && stage->groups_on_nodes)) {
		shape = shape_after_steps(run, inputs);
		steps = (struct plan_steps){0};
	} else if (stage->grouping) {
		shape = shape_after_grouping(stage->grouping, shape, &inputs->arena);
	}

	int rc = ending_init(&ending, run->environment, shape, &steps, order, window, output, err);

	if (rc == 0)
		rc = (run->remote ? read_from_nodes : read_here)(run, inputs, &ending.sink, err);
	inputs_close(inputs);
	if (rc >= 0)
		rc = ending_finish(&ending, err);
	ending_free(&ending);
	return rc;
}

int stage_run(const struct stage_run *run, struct row_sink *output, struct error *err)
{
	const struct plan_stage *stage = stage_of(run);
	struct window window = window_of(stage);
	struct inputs own;
	struct inputs *inputs = run->opened ?: &own;
	int rc = 0;

	if (!run->opened)
		inputs_init(inputs, run->environment, stage);
	if (window.first != window.end)
		rc = run_inputs(run, inputs, (struct order){stage->order_count, stage->order},
				window, output, err);
	inputs_free(inputs);
	return rc;
}

/* A node may hold all the rows that the offset skips. With no limit, its order would be wasted. */
static int send_rows(const struct stage_run *run, struct inputs *inputs,
		     struct stream_writer *writer, struct error *err)
{
	const struct plan_stage *stage = stage_of(run);
	struct window window = {0, MAX(window_of(stage).end, 1),
				shape_after_steps(run, inputs).width};
	struct order order = {window.end == NO_LIMIT ? 0 : stage->order_count, stage->order};
	struct row_sender sender;
	int rc = row_sender_init(&sender, run->environment->job, writer, err);

	if (rc == 0)
		rc = run_inputs(run, inputs, order, window, &sender.sink, err);
	row_sender_free(&sender);
	return rc;
}

static int send_tuples(const struct stage_run *run, struct inputs *inputs,
		       struct stream_writer *writer, struct error *err)
{
	TRY(inputs_open(inputs, run->progress, err));
	return grouping_send(run->environment->job, stage_of(run)->grouping, &inputs->source,
			     writer, err);
}

int stage_send(const struct stage_run *run, struct stream_writer *writer, struct error *err)
{
	struct inputs inputs;

	inputs_init(&inputs, run->environment, stage_of(run));

	int rc = (sends_tuples(stage_of(run)) ? send_tuples : send_rows)(run, &inputs, writer, err);

	inputs_free(&inputs);
	return rc;
}
