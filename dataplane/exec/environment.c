#include "dataplane/exec/environment.h"

struct loaded_side {
	struct loaded_side *next;
	const struct plan_step *step;
	struct side *side;
};

void environment_init(struct environment *environment, struct job *job, const struct plan *plan,
		      const struct segment_set *tables)
{
	struct arena *arena = &environment->arena;

	*environment = (struct environment){job, plan, tables, {.budget = &job->budget}};
	page_store_init(&environment->store, job);
	environment->outputs = ARENA_NEW(arena, struct spool *, plan->stage_count);
	environment->parameters = ARENA_NEW(arena, struct scalar, plan->stage_count);
	environment->context =
		(struct expr_context){plan->zone, plan->now, environment->parameters, job};
	for (size_t i = 0; i < plan->stage_count; i++)
		environment->parameters[i].is_null = true;
}

void environment_free(struct environment *environment)
{
	environment_drop_sides(environment);
	for (size_t i = 0; i < environment->plan->stage_count; i++)
		spool_destroy(environment->outputs[i]);
	page_store_free(&environment->store);
	arena_free(&environment->arena);
}

struct spool *environment_add_output(struct environment *environment, size_t stage,
				     enum spool_kind kind)
{
	struct shape shape =
		shape_of_output(&environment->plan->stages[stage], &environment->arena);

	return environment->outputs[stage] = spool_create(&environment->store, shape, kind);
}

static int take_parameter(struct environment *environment, size_t stage, struct error *err)
{
	struct spool_cursor cursor;
	struct batch batch;

	if (spool_rows(environment->outputs[stage]) > 1)
		return error_sql(err, "21000",
				 "more than one row returned by a subquery used as an expression");
	spool_cursor_init(&cursor, environment->outputs[stage]);

	int rc = spool_cursor_next(&cursor, &batch, err);

	if (rc > 0)
		environment->parameters[stage] =
			(struct scalar){datum_keep(&environment->arena, batch.columns->type,
						   batch.columns->values[0]),
					vector_is_null(batch.columns, 0)};
	spool_cursor_free(&cursor);
	return MIN(rc, 0);
}

int environment_seal_output(struct environment *environment, size_t stage, struct error *err)
{
	TRY(spool_seal(environment->outputs[stage], err));
	if (!environment->plan->stages[stage].is_parameter)
		return 0;
	return take_parameter(environment, stage, err);
}

int environment_find_side(struct environment *environment, const struct plan_step *step,
			  const struct side **side, struct error *err)
{
	struct loaded_side *loaded = environment->sides;

	while (loaded &&
	       (loaded->step->side != step->side || loaded->step->expr_count != step->expr_count ||
		!loaded->step->address != !step->address))
		loaded = loaded->next;
	if (!loaded) {
		loaded = ARENA_NEW(&environment->arena, struct loaded_side, 1);
		*loaded = (struct loaded_side){environment->sides, step};
		TRY(side_create(environment->job, environment->outputs[step->side], step,
				&loaded->side, err));
		environment->sides = loaded;
	}
	*side = loaded->side;
	return 0;
}

void environment_drop_sides(struct environment *environment)
{
	for (; environment->sides; environment->sides = environment->sides->next)
		side_destroy(environment->sides->side);
}
