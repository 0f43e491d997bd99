/* A step at work: it takes one worker's batches and pushes what it makes of them to the next. */
#pragma once

#include "dataplane/exec/side.h"

/* What all the workers share about a step. */
struct step_setup {
	struct job *job;
	const struct expr_context *context;
	const struct plan_step *step;
	struct shape output;
	/* The output columns that are read, by later steps or by a join's own condition. */
	const bool *is_read;
	const struct side *side; /* for a join or a membership test */
};

/* Steppers call one another, as many as PLAN_STEPS_MAX deep, so they keep their arrays off the
 * stack. */
struct stepper {
	struct row_sink sink;
	struct row_sink *next;
	const struct step_setup *setup;
	void (*destroy)(struct stepper *base);
};

struct stepper *filter_stepper_create(const struct step_setup *setup);
struct stepper *project_stepper_create(const struct step_setup *setup);
struct stepper *repeat_stepper_create(const struct step_setup *setup);
struct stepper *join_stepper_create(const struct step_setup *setup);
struct stepper *member_stepper_create(const struct step_setup *setup);

/* Returns from the calling function if a sink has failed or is full. */
#define TRY_PUSH(call)                                                                             \
	do {                                                                                       \
		int push_rc = (call);                                                              \
		if (push_rc != 0)                                                                  \
			return push_rc;                                                            \
	} while (0)

/* For steps that may make many batches of one, so it checks the job too. */
WEIR_MUST_CHECK static inline int stepper_emit(struct stepper *base, unsigned worker,
					       const struct batch *batch, struct error *err)
{
	TRY(job_check(base->setup->job, err));
	return batch->rows ? base->next->push(base->next, worker, batch, err) : 0;
}
