#include "dataplane/exec/pipeline.h"

static void mark_exprs(const struct plan_step *step, const bool *wanted, bool *is_read)
{
	for (size_t i = 0; i < step->expr_count; i++)
		if (!wanted || wanted[i])
			expr_mark_columns(step->exprs[i], is_read);
}

/* Given the output columns that later steps read, returns the input columns that this one does. */
static bool *mark_input(struct step_setup *setup, bool *output, size_t width, struct arena *arena)
{
	const struct plan_step *step = setup->step;
	bool *input = ARENA_NEW(arena, bool, width);

	setup->is_read = output;
	if (step->kind == STEP_PROJECT) {
		mark_exprs(step, output, input);
		return input;
	}
	if (step->kind == STEP_JOIN && step->condition)
		expr_mark_columns(step->condition, output);
	memcpy(input, output, width * sizeof(*input));
	mark_exprs(step, NULL, input);
	if (step->kind == STEP_FILTER)
		expr_mark_columns(step->condition, input);
	if (step->address)
		expr_mark_columns(step->address, input);
	return input;
}

static struct shape input_of(const struct pipeline *pipeline, size_t step)
{
	return step ? pipeline->setups[step - 1].output : pipeline->input;
}

void pipeline_init(struct pipeline *pipeline, struct environment *environment,
		   const struct plan_steps *steps, struct shape input, struct arena *arena)
{
	*pipeline = (struct pipeline){
		steps->count, ARENA_NEW(arena, struct step_setup, steps->count), input, input};
	for (size_t i = 0; i < steps->count; i++) {
		const struct plan_step *step = &steps->items[i];

		pipeline->output =
			shape_after_step(environment->plan, step, pipeline->output, arena);
		pipeline->setups[i] = (struct step_setup){environment->job, &environment->context,
							  step, pipeline->output};
	}

	size_t width = pipeline->output.width;
	bool *is_read = memset(ARENA_NEW(arena, bool, width), true, width);

	for (size_t i = steps->count; i-- > 0;)
		is_read = mark_input(&pipeline->setups[i], is_read, input_of(pipeline, i).width,
				     arena);
	pipeline->is_read = is_read;
}

int pipeline_load_sides(struct pipeline *pipeline, struct environment *environment,
			struct error *err)
{
	for (size_t i = 0; i < pipeline->count; i++) {
		struct step_setup *setup = &pipeline->setups[i];

		if (step_has_side(setup->step))
			TRY(environment_find_side(environment, setup->step, &setup->side, err));
	}
	return 0;
}

static struct bounds bounds_of_column(const struct step_setup *setup,
				      const struct environment *environment,
				      const struct bounds *input, size_t width, size_t column)
{
	const struct plan_step *step = setup->step;

	if (step->kind == STEP_PROJECT)
		return expr_bounds(step->exprs[column], input, setup->context);
	if (column < width)
		return input[column];
	if (step->kind == STEP_MEMBER)
		return bounds_of_type(TYPE_BOOL);

	struct bounds bounds = spool_bounds(environment->outputs[step->side])[column - width];

	bounds.has_null |= step->keeps_unmatched;
	return bounds;
}

const struct bounds *pipeline_bounds(const struct pipeline *pipeline,
				     const struct environment *environment,
				     const struct bounds *input, struct arena *arena)
{
	for (size_t i = 0; i < pipeline->count; i++) {
		const struct step_setup *setup = &pipeline->setups[i];
		struct bounds *output = ARENA_NEW(arena, struct bounds, setup->output.width);

		for (size_t column = 0; column < setup->output.width; column++)
			output[column] = bounds_of_column(setup, environment, input,
							  input_of(pipeline, i).width, column);
		input = output;
	}
	return input;
}

static void chain_build(struct chain *chain, const struct pipeline *pipeline)
{
	static struct stepper *(*const creators[STEP_KIND_COUNT])(const struct step_setup *) = {
		[STEP_FILTER] = filter_stepper_create, [STEP_PROJECT] = project_stepper_create,
		[STEP_JOIN] = join_stepper_create,     [STEP_MEMBER] = member_stepper_create,
		[STEP_REPEAT] = repeat_stepper_create,
	};

	chain->pipeline = pipeline;
	chain->steppers = memory_alloc(NULL, pipeline->count * sizeof(*chain->steppers));
	for (size_t i = 0; i < pipeline->count; i++) {
		const struct step_setup *setup = &pipeline->setups[i];

		chain->steppers[i] = creators[setup->step->kind](setup);
		if (i > 0)
			chain->steppers[i - 1]->next = &chain->steppers[i]->sink;
	}
}

struct row_sink *chain_connect(struct chain *chain, const struct pipeline *pipeline,
			       struct row_sink *sink)
{
	if (pipeline->count == 0)
		return sink;
	if (chain->pipeline != pipeline) {
		chain_free(chain);
		chain_build(chain, pipeline);
	}
	chain->steppers[pipeline->count - 1]->next = sink;
	return &chain->steppers[0]->sink;
}

void chain_free(struct chain *chain)
{
	for (size_t i = 0; chain->pipeline && i < chain->pipeline->count; i++)
		chain->steppers[i]->destroy(chain->steppers[i]);
	memory_free(NULL, chain->steppers);
	*chain = (struct chain){0};
}
