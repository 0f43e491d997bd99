/* The steps that need no side: filter, project and repeat. */
#include "dataplane/exec/stepper.h"
#include "weir/dataplane/expr/evaluator.h"

/* Picks rows of its input by the value of one expression. */
struct chooser {
	struct stepper base;
	struct evaluator *evaluator;
	struct picker picker;
	uint16_t selection[BATCH_ROWS];
};

struct projector {
	struct stepper base;
	struct arena arena;
	struct evaluator *evaluator; /* of the columns that are read */
	struct vector *columns;
};

static int push_to_filter(struct row_sink *sink, unsigned worker, const struct batch *batch,
			  struct error *err)
{
	struct chooser *filter = CONTAINER_OF(sink, struct chooser, base.sink);
	uint16_t *selection = filter->selection;
	int count = evaluator_select(filter->evaluator, batch, selection, err);

	TRY(count);

	struct batch output =
		(size_t)count == batch->rows
			? *batch
			: picker_take_batch(&filter->picker, batch, selection, (size_t)count);

	return stepper_emit(&filter->base, worker, &output, err);
}

static int push_to_repeat(struct row_sink *sink, unsigned worker, const struct batch *batch,
			  struct error *err)
{
	struct chooser *repeat = CONTAINER_OF(sink, struct chooser, base.sink);
	uint16_t *selection = repeat->selection;
	size_t count = 0;
	struct batch times;
	struct batch output;

	TRY(evaluator_run(repeat->evaluator, batch, &times, err));
	for (size_t row = 0; row < batch->rows; row++) {
		for (datum left = times.columns->values[row]; left > 0; left--) {
			selection[count++] = (uint16_t)row;
			if (count < BATCH_ROWS)
				continue;
			output = picker_take_batch(&repeat->picker, batch, selection, count);
			count = 0;
			TRY_PUSH(stepper_emit(&repeat->base, worker, &output, err));
		}
	}
	output = picker_take_batch(&repeat->picker, batch, selection, count);
	return stepper_emit(&repeat->base, worker, &output, err);
}

static void destroy_chooser(struct stepper *base)
{
	struct chooser *chooser = CONTAINER_OF(base, struct chooser, base);

	evaluator_destroy(chooser->evaluator);
	picker_free(&chooser->picker);
	memory_free(&base->setup->job->budget, chooser);
}

static struct stepper *create_chooser(const struct step_setup *setup, struct row_sink sink,
				      const struct expr *const *expr)
{
	struct budget *budget = &setup->job->budget;
	struct chooser *chooser = memory_alloc(budget, sizeof(*chooser));

	chooser->base = (struct stepper){sink, NULL, setup, destroy_chooser};
	chooser->evaluator = evaluator_create(budget, expr, 1, setup->context);
	picker_init(&chooser->picker, budget, setup->output, setup->is_read);
	return &chooser->base;
}

struct stepper *filter_stepper_create(const struct step_setup *setup)
{
	return create_chooser(setup, (struct row_sink){push_to_filter}, &setup->step->condition);
}

struct stepper *repeat_stepper_create(const struct step_setup *setup)
{
	return create_chooser(setup, (struct row_sink){push_to_repeat}, setup->step->exprs);
}

static int push_to_project(struct row_sink *sink, unsigned worker, const struct batch *batch,
			   struct error *err)
{
	struct projector *projector = CONTAINER_OF(sink, struct projector, base.sink);
	const struct step_setup *setup = projector->base.setup;
	struct batch computed;

	TRY(evaluator_run(projector->evaluator, batch, &computed, err));
	for (size_t i = 0, taken = 0; i < setup->output.width; i++)
		if (setup->is_read[i])
			projector->columns[i] = computed.columns[taken++];
	return stepper_emit(&projector->base, worker,
			    &(struct batch){batch->rows, setup->output.width, projector->columns},
			    err);
}

static void destroy_projector(struct stepper *base)
{
	struct projector *projector = CONTAINER_OF(base, struct projector, base);

	evaluator_destroy(projector->evaluator);
	arena_free(&projector->arena);
	memory_free(&base->setup->job->budget, projector);
}

struct stepper *project_stepper_create(const struct step_setup *setup)
{
	struct budget *budget = &setup->job->budget;
	struct projector *projector = memory_alloc(budget, sizeof(*projector));
	size_t width = setup->output.width;
	size_t count = 0;

	*projector = (struct projector){{{push_to_project}, NULL, setup, destroy_projector},
					{.budget = budget}};
	projector->columns = ARENA_NEW(&projector->arena, struct vector, width);

	const struct expr **exprs = ARENA_NEW(&projector->arena, const struct expr *, width);

	for (size_t i = 0; i < width; i++) {
		projector->columns[i] = vector_unread(setup->output.types[i]);
		if (setup->is_read[i])
			exprs[count++] = setup->step->exprs[i];
	}
	projector->evaluator = evaluator_create(budget, exprs, count, setup->context);
	return &projector->base;
}
