/* The join step. It gathers pairs of an input row and a side row, a batch at a time, and then
 * applies the residual condition to them. */
#include "dataplane/exec/stepper.h"
#include "weir/dataplane/expr/evaluator.h"

struct join {
	struct stepper base;
	struct arena arena;
	struct evaluator *keys;	     /* the equality keys, then the address if there is one */
	struct evaluator *condition; /* may be absent */
	struct picker picker;
	struct vector *prefix_keys;
	struct addresses *addresses; /* as they are, and cut to a class */

	unsigned worker;
	const struct batch *input;
	bool matched[BATCH_ROWS];
	uint32_t found[BATCH_ROWS];	/* each input row's next match */
	uint16_t open_rows[BATCH_ROWS]; /* those that have one */
	uint16_t selection[BATCH_ROWS];
	size_t pair_count;
	uint16_t input_rows[BATCH_ROWS];
	uint32_t side_rows[BATCH_ROWS];
};

static struct batch take_pairs(struct join *join, size_t count)
{
	picker_take_batch(&join->picker, join->input, join->input_rows, count);
	return picker_take_rowset(&join->picker, join->base.setup->side->rowset, join->side_rows,
				  count);
}

static int apply_condition(struct join *join, struct batch *pairs, struct error *err)
{
	uint16_t *selection = join->selection;
	struct batch verdicts;

	TRY(evaluator_run(join->condition, pairs, &verdicts, err));

	size_t count = vector_select(verdicts.columns, pairs->rows, selection);

	for (size_t i = 0; i < count; i++)
		join->input_rows[i] = join->input_rows[selection[i]];
	*pairs = picker_take_batch(&join->picker, pairs, selection, count);
	return 0;
}

static int flush_pairs(struct join *join, struct error *err)
{
	struct batch pairs = take_pairs(join, join->pair_count);

	join->pair_count = 0;
	if (join->condition && pairs.rows)
		TRY(apply_condition(join, &pairs, err));
	for (size_t i = 0; join->base.setup->step->keeps_unmatched && i < pairs.rows; i++)
		join->matched[join->input_rows[i]] = true;
	return stepper_emit(&join->base, join->worker, &pairs, err);
}

static int pair_by_keys(struct join *join, const struct vector *keys, struct error *err)
{
	const struct key_index *index = &join->base.setup->side->index;
	uint32_t *found = join->found;
	uint16_t *rows = join->open_rows;
	size_t count = 0;

	key_index_find(index, keys, join->input->rows, found);
	for (size_t row = 0; row < join->input->rows; row++) {
		rows[count] = (uint16_t)row;
		count += found[row] != ROW_NONE;
	}
	/* Each round pairs every row that is still listed with its next match. */
	while (count > 0) {
		size_t still = 0;

		if (join->pair_count + count > BATCH_ROWS)
			TRY_PUSH(flush_pairs(join, err));
		memcpy(join->input_rows + join->pair_count, rows, count * sizeof(*rows));
		for (size_t i = 0; i < count; i++) {
			uint16_t row = rows[i];

			join->side_rows[join->pair_count + i] = found[row];
			found[row] = index->next[found[row]];
			rows[still] = row;
			still += found[row] != ROW_NONE;
		}
		join->pair_count += count;
		count = still;
	}
	return 0;
}

static int pair_by_prefix(struct join *join, const struct vector *keys, struct error *err)
{
	const struct step_setup *setup = join->base.setup;
	size_t key_count = setup->step->expr_count;

	memcpy(join->prefix_keys, keys, key_count * sizeof(*keys));
	addresses_unpack(&join->addresses[0], &keys[key_count], join->input->rows);
	for (datum kind = 0; kind < PREFIX_CLASS_COUNT; kind++)
		if (setup->side->has_class[kind] &&
		    addresses_cut_to_class(&join->addresses[0], kind, &join->addresses[1],
					   join->prefix_keys + key_count))
			TRY_PUSH(pair_by_keys(join, join->prefix_keys, err));
	return 0;
}

static int emit_unmatched(struct join *join, struct error *err)
{
	size_t count = 0;

	for (size_t row = 0; row < join->input->rows; row++) {
		join->input_rows[count] = (uint16_t)row;
		join->side_rows[count] = ROW_NONE;
		count += !join->matched[row];
	}

	struct batch unmatched = take_pairs(join, count);

	return stepper_emit(&join->base, join->worker, &unmatched, err);
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct join *join = CONTAINER_OF(sink, struct join, base.sink);
	const struct plan_step *step = join->base.setup->step;
	struct batch keys;

	join->worker = worker;
	join->input = batch;
	join->pair_count = 0;
	memset(join->matched, 0, batch->rows);
	TRY(evaluator_run(join->keys, batch, &keys, err));
	TRY_PUSH(step->address ? pair_by_prefix(join, keys.columns, err)
			       : pair_by_keys(join, keys.columns, err));
	TRY_PUSH(flush_pairs(join, err));
	return step->keeps_unmatched ? emit_unmatched(join, err) : 0;
}

static void destroy(struct stepper *base)
{
	struct join *join = CONTAINER_OF(base, struct join, base);

	evaluator_destroy(join->keys);
	evaluator_destroy(join->condition);
	picker_free(&join->picker);
	arena_free(&join->arena);
	memory_free(&base->setup->job->budget, join);
}

struct stepper *join_stepper_create(const struct step_setup *setup)
{
	const struct plan_step *step = setup->step;
	struct budget *budget = &setup->job->budget;
	struct join *join = memory_alloc(budget, sizeof(*join));
	size_t count = step->expr_count;

	*join = (struct join){{{push}, NULL, setup, destroy}, {.budget = budget}};

	const struct expr **exprs = ARENA_NEW(&join->arena, const struct expr *, count + 1);

	for (size_t i = 0; i < count; i++)
		exprs[i] = step->exprs[i];
	if (step->address) {
		join->prefix_keys =
			ARENA_NEW(&join->arena, struct vector, count + PREFIX_KEY_COUNT);
		join->addresses = ARENA_NEW(&join->arena, struct addresses, 2);
		exprs[count++] = step->address;
	}
	join->keys = evaluator_create(budget, exprs, count, setup->context);
	if (step->condition)
		join->condition = evaluator_create(budget, &step->condition, 1, setup->context);
	picker_init(&join->picker, budget, setup->output, setup->is_read);
	return &join->base;
}
