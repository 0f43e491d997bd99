/* The membership step: IN over a side, by SQL's rules for NULL. */
#include "dataplane/exec/stepper.h"
#include "weir/dataplane/expr/evaluator.h"

struct member {
	struct stepper base;
	struct evaluator *keys;
	struct vector_store verdicts;
	uint32_t found[BATCH_ROWS];
	struct vector columns[];
};

static bool may_be_equal(const struct batch *keys, size_t row, const struct rowset *side,
			 size_t side_row)
{
	for (size_t i = 0; i < keys->column_count; i++) {
		const struct vector *left = &keys->columns[i];
		const struct vector *right = &side->columns[i];

		if (!vector_is_null(left, row) && !vector_is_null(right, side_row) &&
		    !value_identical(left->type, left->values[row], right->values[side_row]))
			return false;
	}
	return true;
}

/* For a row that equals none of the side's. With one key, the first candidate decides. */
static bool is_in_doubt(const struct batch *keys, size_t row, const struct side *side)
{
	bool has_null = keys_have_null(keys->columns, keys->column_count, row);
	size_t count = has_null ? side->rowset->rows : side->null_row_count;

	for (size_t i = 0; i < count; i++)
		if (may_be_equal(keys, row, side->rowset, has_null ? i : side->null_rows[i]))
			return true;
	return false;
}

static int mark_doubts(struct member *member, const struct batch *keys, struct vector *verdicts,
		       struct error *err)
{
	const struct step_setup *setup = member->base.setup;
	bool any_null = setup->side->null_row_count > 0;
	uint8_t *nulls = member->verdicts.nulls;

	for (size_t i = 0; i < keys->column_count; i++)
		any_null |= keys->columns[i].nulls != NULL;
	if (!any_null)
		return 0;
	verdicts->nulls = nulls;
	if (keys->column_count == 1 && setup->side->null_row_count == 0) {
		verdicts->nulls = setup->side->rowset->rows ? keys->columns->nulls : NULL;
		return 0;
	}
	for (size_t row = 0; row < keys->rows; row++) {
		nulls[row] = !verdicts->values[row] && is_in_doubt(keys, row, setup->side);
		if (row % 32 == 0)
			TRY(job_check(setup->job, err));
	}
	return 0;
}

WEIR_VECTORISED
static void mark_found(const uint32_t *found, size_t rows, datum *verdicts)
{
	for (size_t row = 0; row < rows; row++)
		verdicts[row] = found[row] != ROW_NONE;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct member *member = CONTAINER_OF(sink, struct member, base.sink);
	struct batch output = {batch->rows, batch->column_count + 1, member->columns};
	struct vector *verdicts = &member->columns[batch->column_count];
	struct batch keys;

	TRY(evaluator_run(member->keys, batch, &keys, err));
	key_index_find(&member->base.setup->side->index, keys.columns, batch->rows, member->found);
	mark_found(member->found, batch->rows, member->verdicts.values);
	columns_slice(batch->columns, batch->column_count, 0, member->columns);
	*verdicts = (struct vector){TYPE_BOOL, member->verdicts.values, NULL};
	TRY(mark_doubts(member, &keys, verdicts, err));
	return stepper_emit(&member->base, worker, &output, err);
}

static void destroy(struct stepper *base)
{
	struct member *member = CONTAINER_OF(base, struct member, base);

	evaluator_destroy(member->keys);
	memory_free(&base->setup->job->budget, member);
}

struct stepper *member_stepper_create(const struct step_setup *setup)
{
	struct budget *budget = &setup->job->budget;
	struct member *member =
		memory_alloc(budget, sizeof(*member) + setup->output.width * sizeof(struct vector));

	member->base = (struct stepper){{push}, NULL, setup, destroy};
	member->keys = evaluator_create(budget, setup->step->exprs, setup->step->expr_count,
					setup->context);
	return &member->base;
}
