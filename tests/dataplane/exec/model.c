#include "tests/dataplane/exec/model.h"

#include <stdlib.h>

#include "weir/dataplane/expr/build.h"
#include "weir/dataplane/expr/evaluator.h"

struct model {
	const struct plan *plan;
	const struct rows *tables;
	struct arena *arena;
	struct rows *outputs;
	struct scalar *parameters;
	struct expr_context context;
	GHashTable *evaluators; /* by expression */
};

struct ordering {
	struct shape shape;
	size_t count;
	const struct order_key *keys;
};

static struct scalar evaluate(struct model *model, const struct expr *const *expr,
			      struct shape shape, const struct scalar *row)
{
	struct evaluator *evaluator = g_hash_table_lookup(model->evaluators, expr);
	struct vector columns[32];
	struct batch batch = {1, shape.width, columns};
	struct error err;

	if (!evaluator) {
		evaluator = evaluator_create(NULL, expr, 1, &model->context);
		g_hash_table_insert(model->evaluators, (void *)expr, evaluator);
	}
	for (size_t i = 0; i < shape.width; i++)
		columns[i] = (struct vector){shape.types[i], &row[i].value,
					     (const uint8_t *)&row[i].is_null};
	assert_ok(evaluator_run(evaluator, &batch, &batch, &err), &err);
	return (struct scalar){datum_keep(model->arena, (*expr)->type, batch.columns->values[0]),
			       vector_is_null(batch.columns, 0)};
}

static struct scalar *add_copy(struct model *model, struct rows *rows, const struct scalar *row,
			       size_t width)
{
	return memcpy(rows_add(rows, model->arena), row, width * sizeof(*row));
}

/* TRUE, FALSE or NULL. */
static struct scalar keys_equal(const struct plan_step *step, const struct scalar *keys,
				const struct scalar *other)
{
	bool in_doubt = false;

	for (size_t i = 0; i < step->expr_count; i++) {
		if (keys[i].is_null || other[i].is_null)
			in_doubt = true;
		else if (value_compare(step->exprs[i]->type, keys[i].value, other[i].value) != 0)
			return (struct scalar){false};
	}
	return (struct scalar){!in_doubt, in_doubt};
}

static const struct expr **within_test(struct model *model, const struct plan_step *step,
				       size_t input_width)
{
	const struct expr **test = ARENA_NEW(model->arena, const struct expr *, 1);
	struct error err;
	struct expr_builder builder = {model->arena, .err = &err};
	uint32_t network = (uint32_t)(input_width + step->expr_count);

	if (step->address)
		assert_ok(build_operator(&builder, "<<=", step->address,
					 expr_column(model->arena, TYPE_INET, network), test),
			  &err);
	return test;
}

static void join_row(struct model *model, const struct plan_step *step, const struct expr **within,
		     const struct scalar *keys, const struct scalar *row, struct rows *output)
{
	const struct rows *side = &model->outputs[step->side];
	size_t width = output->shape.width - side->shape.width;
	size_t before = output->count;
	struct scalar pair[32];

	memcpy(pair, row, width * sizeof(*row));
	for (size_t i = 0; i < side->count; i++) {
		memcpy(pair + width, side->items[i], side->shape.width * sizeof(*row));
		if (keys_equal(step, keys, side->items[i]).value &&
		    (!*within || evaluate(model, within, output->shape, pair).value) &&
		    (!step->condition ||
		     evaluate(model, &step->condition, output->shape, pair).value))
			add_copy(model, output, pair, output->shape.width);
	}
	if (step->keeps_unmatched && output->count == before) {
		struct scalar *padded = add_copy(model, output, row, width);

		for (size_t i = width; i < output->shape.width; i++)
			padded[i].is_null = true;
	}
}

static struct scalar is_member(const struct plan_step *step, const struct scalar *keys,
			       const struct rows *side)
{
	bool in_doubt = false;

	for (size_t i = 0; i < side->count; i++) {
		struct scalar equal = keys_equal(step, keys, side->items[i]);

		if (equal.value)
			return equal;
		in_doubt |= equal.is_null;
	}
	return (struct scalar){false, in_doubt};
}

static struct rows run_step(struct model *model, const struct plan_step *step, struct rows input)
{
	struct rows output = {shape_after_step(model->plan, step, input.shape, model->arena)};
	size_t width = input.shape.width;
	const struct expr **within = within_test(model, step, width);

	for (size_t index = 0; index < input.count; index++) {
		const struct scalar *row = input.items[index];
		struct scalar values[32] = {0};

		for (size_t i = 0; i < step->expr_count; i++)
			values[i] = evaluate(model, &step->exprs[i], input.shape, row);
		if (step->kind == STEP_FILTER)
			values[0] = evaluate(model, &step->condition, input.shape, row);
		if (step->kind == STEP_PROJECT)
			add_copy(model, &output, values, step->expr_count);
		else if (step->kind == STEP_JOIN)
			join_row(model, step, within, values, row, &output);
		else if (step->kind == STEP_MEMBER)
			add_copy(model, &output, row, width)[width] =
				is_member(step, values, &model->outputs[step->side]);
		else
			for (datum copy = 0; copy < values[0].value; copy++)
				add_copy(model, &output, row, width);
	}
	return output;
}

static struct rows run_steps(struct model *model, const struct plan_steps *steps, struct rows rows)
{
	for (size_t i = 0; i < steps->count; i++)
		rows = run_step(model, &steps->items[i], rows);
	return rows;
}

static struct rows read_source(struct model *model, const struct plan_source *source)
{
	struct rows rows = {{source->column_count, source->types}};

	if (source->kind != SOURCE_ROWS)
		return (source->kind == SOURCE_TABLE ? model->tables
						     : model->outputs)[source->index];
	for (size_t i = 0; i < source->row_count; i++)
		add_copy(model, &rows, source->cells + i * rows.shape.width, rows.shape.width);
	return rows;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;

	for (size_t i = 0; i < ordering->count; i++) {
		struct order_key key = ordering->keys ? ordering->keys[i] : (struct order_key){i};
		struct scalar first = (*(struct scalar *const *)left)[key.column];
		struct scalar second = (*(struct scalar *const *)right)[key.column];
		int sign =
			value_compare(ordering->shape.types[key.column], first.value, second.value);

		if (first.is_null != second.is_null)
			return first.is_null == key.nulls_first ? -1 : 1;
		if (sign != 0)
			return key.descending ? -sign : sign;
	}
	return 0;
}

static void sort_rows(struct rows *rows, struct ordering *ordering)
{
	if (rows->count > 0 && ordering->count > 0)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, ordering);
}

static struct rows count_groups(struct model *model, const struct grouping *grouping,
				struct rows input)
{
	struct rows groups = {shape_after_grouping(grouping, input.shape, model->arena)};
	struct ordering by_keys = {input.shape, grouping->key_count};
	struct scalar *group = by_keys.count ? NULL : rows_add(&groups, model->arena);

	sort_rows(&input, &by_keys);
	for (size_t i = 0; i < input.count; i++) {
		if (!group || compare_rows(&group, &input.items[i], &by_keys) != 0)
			group = add_copy(model, &groups, input.items[i], by_keys.count);
		group[by_keys.count].value++;
	}
	return groups;
}

static struct rows run_stage(struct model *model, const struct plan_stage *stage)
{
	struct rows rows = {0};
	struct rows output = {shape_of_output(stage, model->arena)};

	for (size_t i = 0; i < stage->input_count; i++) {
		const struct plan_input *input = &stage->inputs[i];
		struct rows own =
			run_steps(model, &input->steps, read_source(model, &input->source));

		rows.shape = own.shape;
		for (size_t row = 0; row < own.count; row++)
			add_copy(model, &rows, own.items[row], own.shape.width);
	}
	if (stage->grouping)
		rows = run_steps(model, &stage->steps, count_groups(model, stage->grouping, rows));
	sort_rows(&rows, &(struct ordering){rows.shape, stage->order_count, stage->order});
	for (uint64_t row = stage->offset; row < rows.count; row++)
		if (!stage->has_limit || output.count < stage->limit)
			add_copy(model, &output, rows.items[row], stage->column_count);
	return output;
}

static void destroy_evaluator(void *evaluator)
{
	evaluator_destroy(evaluator);
}

struct rows model_run(const struct plan *plan, const struct rows *tables, struct arena *arena)
{
	struct model model = {
		plan,
		tables,
		arena,
		ARENA_NEW(arena, struct rows, plan->stage_count),
		ARENA_NEW(arena, struct scalar, plan->stage_count),
		.evaluators = g_hash_table_new_full(NULL, NULL, NULL, destroy_evaluator),
	};

	model.context.parameters = model.parameters;
	for (size_t i = 0; i < plan->stage_count; i++) {
		struct rows rows = model.outputs[i] = run_stage(&model, &plan->stages[i]);

		if (plan->stages[i].is_parameter)
			model.parameters[i] =
				rows.count ? rows.items[0][0] : (struct scalar){0, true};
	}
	g_hash_table_destroy(model.evaluators);
	return model.outputs[plan->stage_count - 1];
}
