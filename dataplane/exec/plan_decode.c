/* Reads what plan_encode.c wrote, and checks every rule that plan.h states. A broken rule marks the
 * reader as failed, and each part tests for that before it relies on what it has read. */
#include "dataplane/exec/plan_format.h"
#include "dataplane/exec/shape.h"

#define CONSTANT_ROWS_MAX UINT32_MAX

struct decoder {
	struct field_reader reader;
	struct arena *arena;
	struct error *err;
	struct plan *plan; /* with the stages so far */
	enum type *parameter_types;
};

static int require(struct decoder *decoder, bool condition)
{
	if (!condition || decoder->reader.failed)
		return error_set(decoder->err, -EBADMSG, "the plan is damaged");
	return budget_check(decoder->arena->budget, decoder->err);
}

static uint64_t get_number(struct decoder *decoder)
{
	return field_get(&decoder->reader, sizeof(uint64_t));
}

static uint64_t check_below(struct decoder *decoder, uint64_t number, uint64_t bound)
{
	decoder->reader.failed |= number >= bound;
	return decoder->reader.failed ? 0 : number;
}

static uint32_t get_index(struct decoder *decoder, uint64_t bound)
{
	return (uint32_t)check_below(decoder, get_number(decoder), bound);
}

static unsigned get_choice(struct decoder *decoder, unsigned bound)
{
	return (unsigned)check_below(decoder, field_get(&decoder->reader, 1), bound);
}

static bool get_flag(struct decoder *decoder)
{
	return get_choice(decoder, 2);
}

/* The length of a list whose items take at least a byte each. */
static size_t get_count(struct decoder *decoder, size_t most)
{
	return get_index(decoder, MIN(most, decoder->reader.left) + 1);
}

static const char *get_name(struct decoder *decoder)
{
	struct span name = block_get(&decoder->reader);

	return memcpy(arena_zalloc(decoder->arena, name.size + 1), name.data, name.size);
}

static const enum type *get_types(struct decoder *decoder, size_t *count)
{
	*count = get_count(decoder, PLAN_WIDTH_MAX);

	enum type *types = ARENA_NEW(decoder->arena, enum type, *count);

	for (size_t i = 0; i < *count; i++)
		types[i] = get_choice(decoder, TYPE_COUNT);
	return types;
}

static int get_expr(struct decoder *decoder, struct shape input, const struct expr **expr)
{
	struct span bytes = block_get(&decoder->reader);
	struct expr_inputs inputs = {input.width, input.types, decoder->plan->stage_count,
				     decoder->parameter_types};

	return bytes.size ? expr_decode(bytes, &inputs, decoder->arena, expr, decoder->err) : 0;
}

static int get_table(struct decoder *decoder, struct plan_table *table)
{
	table->name = get_name(decoder);
	table->types = get_types(decoder, &table->column_count);

	struct bounds *bounds = ARENA_NEW(decoder->arena, struct bounds, table->column_count);

	for (size_t i = 0; i < table->column_count; i++) {
		bounds[i].min = (datum)get_number(decoder);
		bounds[i].max = (datum)get_number(decoder);
		bounds[i].step = get_number(decoder);
		bounds[i].has_null = get_flag(decoder);
		bounds[i].has_boxed = get_flag(decoder);
		TRY(require(decoder, bounds[i].step > 0 &&
					     (bounds[i].min > bounds[i].max ||
					      !datum_is_boxed(table->types[i], bounds[i].min))));
	}
	table->bounds = bounds;
	table->rows = get_number(decoder);
	return require(decoder, true);
}

static int get_cell(struct decoder *decoder, enum type type, struct scalar *cell)
{
	enum cell_form form = get_choice(decoder, CELL_FORM_COUNT);

	cell->is_null = form == CELL_NULL;
	if (form == CELL_INLINE) {
		cell->value = (datum)get_number(decoder);
	} else if (form == CELL_BOXED) {
		struct span blob = block_get(&decoder->reader);

		cell->value = datum_box(decoder->arena, blob.data, blob.size);
	}
	return require(decoder, datum_is_boxed(type, cell->value) == (form == CELL_BOXED) &&
					(cell->is_null || value_is_valid(type, cell->value)));
}

static int get_source(struct decoder *decoder, struct plan_source *source)
{
	const struct plan *plan = decoder->plan;

	source->kind = get_choice(decoder, SOURCE_KIND_COUNT);
	if (source->kind != SOURCE_ROWS) {
		source->index =
			get_index(decoder, source->kind == SOURCE_TABLE ? plan->table_count
									: plan->stage_count);
		return require(decoder, true);
	}
	source->types = get_types(decoder, &source->column_count);
	source->row_count = get_index(decoder, CONSTANT_ROWS_MAX);

	size_t count = source->row_count * source->column_count;

	TRY(require(decoder, count <= decoder->reader.left));

	struct scalar *cells = ARENA_NEW(decoder->arena, struct scalar, count);

	for (size_t i = 0; i < count; i++)
		TRY(get_cell(decoder, source->types[i % source->column_count], &cells[i]));
	source->cells = cells;
	return 0;
}

static bool is_address(enum type type)
{
	return type == TYPE_INET || type == TYPE_CIDR;
}

/* Whether two types have the same datums and blobs for the same values. */
static bool types_agree(enum type left, enum type right)
{
	return left == right || (is_address(left) && is_address(right));
}

static bool keys_fit_side(const struct plan_step *step, const struct plan_stage *side)
{
	if (step->expr_count + (step->address != NULL) > side->column_count)
		return false;
	for (size_t i = 0; i < step->expr_count; i++)
		if (!types_agree(step->exprs[i]->type, side->columns[i].type))
			return false;
	return !step->address || (is_address(step->address->type) &&
				  is_address(side->columns[step->expr_count].type));
}

static bool step_is_sound(const struct plan *plan, const struct plan_step *step)
{
	if (step->condition && step->condition->type != TYPE_BOOL)
		return false;
	if (step->kind == STEP_JOIN)
		return keys_fit_side(step, &plan->stages[step->side]);
	if (step->address || (step->condition != NULL) != (step->kind == STEP_FILTER))
		return false;
	if (step->kind == STEP_MEMBER)
		return step->expr_count > 0 && keys_fit_side(step, &plan->stages[step->side]);
	return step->kind != STEP_REPEAT ||
	       (step->expr_count == 1 && step->exprs[0]->type == TYPE_INT8);
}

static int get_step(struct decoder *decoder, struct plan_step *step, struct shape *shape)
{
	step->kind = get_choice(decoder, STEP_KIND_COUNT);
	if (step_has_side(step))
		step->side = get_index(decoder, decoder->plan->stage_count);
	step->keeps_unmatched = get_flag(decoder);
	step->expr_count = get_count(decoder, PLAN_WIDTH_MAX);

	const struct expr **exprs =
		ARENA_NEW(decoder->arena, const struct expr *, step->expr_count);

	step->exprs = exprs;
	for (size_t i = 0; i < step->expr_count; i++) {
		TRY(get_expr(decoder, *shape, &exprs[i]));
		TRY(require(decoder, exprs[i] != NULL));
	}
	TRY(get_expr(decoder, *shape, &step->address));
	TRY(require(decoder, true));
	*shape = shape_after_step(decoder->plan, step, *shape, decoder->arena);
	TRY(get_expr(decoder, *shape, &step->condition));
	return require(decoder,
		       shape->width <= PLAN_WIDTH_MAX && step_is_sound(decoder->plan, step));
}

static int get_steps(struct decoder *decoder, struct plan_steps *steps, struct shape *shape)
{
	steps->count = get_count(decoder, PLAN_STEPS_MAX);

	struct plan_step *items = ARENA_NEW(decoder->arena, struct plan_step, steps->count);

	steps->items = items;
	for (size_t i = 0; i < steps->count; i++)
		TRY(get_step(decoder, &items[i], shape));
	return 0;
}

static bool shapes_equal(struct shape left, struct shape right)
{
	return left.width == right.width &&
	       memcmp(left.types, right.types, left.width * sizeof(enum type)) == 0;
}

static int get_inputs(struct decoder *decoder, struct plan_stage *stage, struct shape *shape)
{
	stage->input_count = get_count(decoder, PLAN_INPUTS_MAX);
	TRY(require(decoder, stage->input_count > 0));

	struct plan_input *inputs =
		ARENA_NEW(decoder->arena, struct plan_input, stage->input_count);

	stage->inputs = inputs;
	for (size_t i = 0; i < stage->input_count; i++) {
		TRY(get_source(decoder, &inputs[i].source));

		struct shape own =
			shape_of_source(decoder->plan, &inputs[i].source, decoder->arena);

		TRY(get_steps(decoder, &inputs[i].steps, &own));
		if (i == 0)
			*shape = own;
		TRY(require(decoder,
			    shapes_equal(own, *shape) && (inputs[i].source.kind == SOURCE_TABLE) ==
								 stage_reads_tables(stage)));
	}
	return 0;
}

static int get_aggregate(struct decoder *decoder, struct aggregate *aggregate, struct shape input)
{
	aggregate->kind = get_choice(decoder, AGGREGATE_KIND_COUNT);
	aggregate->distinct = get_flag(decoder);
	aggregate->column_count = get_count(decoder, PLAN_WIDTH_MAX);

	uint32_t *columns = ARENA_NEW(decoder->arena, uint32_t, aggregate->column_count);
	bool takes_tuples = aggregate->kind == AGGREGATE_COUNT && aggregate->distinct;
	enum type result;

	for (size_t i = 0; i < aggregate->column_count; i++)
		columns[i] = get_index(decoder, input.width);
	aggregate->columns = columns;
	if (aggregate->kind == AGGREGATE_COUNT_ROWS)
		return require(decoder, aggregate->column_count == 0 && !aggregate->distinct);
	TRY(require(decoder,
		    aggregate->column_count == 1 || (takes_tuples && aggregate->column_count > 1)));
	return require(decoder,
		       aggregate_result_type(aggregate->kind, input.types[columns[0]], &result));
}

static int get_grouping(struct decoder *decoder, struct plan_stage *stage, struct shape *shape)
{
	struct grouping *grouping = ARENA_NEW(decoder->arena, struct grouping, 1);

	grouping->key_count = get_index(decoder, shape->width + 1);
	grouping->keys_unused = get_flag(decoder);
	grouping->aggregate_count = get_count(decoder, PLAN_WIDTH_MAX - grouping->key_count);

	struct aggregate *aggregates =
		ARENA_NEW(decoder->arena, struct aggregate, grouping->aggregate_count);

	for (size_t i = 0; i < grouping->aggregate_count; i++)
		TRY(get_aggregate(decoder, &aggregates[i], *shape));
	grouping->aggregates = aggregates;
	stage->grouping = grouping;
	*shape = shape_after_grouping(grouping, *shape, decoder->arena);
	return get_steps(decoder, &stage->steps, shape);
}

static void get_order(struct decoder *decoder, struct plan_stage *stage, struct shape shape)
{
	stage->order_count = get_count(decoder, PLAN_WIDTH_MAX);

	struct order_key *order = ARENA_NEW(decoder->arena, struct order_key, stage->order_count);

	for (size_t i = 0; i < stage->order_count; i++) {
		order[i].column = get_index(decoder, shape.width);
		order[i].descending = get_flag(decoder);
		order[i].nulls_first = get_flag(decoder);
	}
	stage->order = order;
	stage->offset = get_number(decoder);
	stage->has_limit = get_flag(decoder);
	stage->limit = get_number(decoder);
}

static int get_chore(struct decoder *decoder, struct plan_stage *stage, struct shape shape)
{
	struct chore *chore = ARENA_NEW(decoder->arena, struct chore, 1);
	const struct plan_source *source = &stage->inputs->source;

	chore->kind = get_choice(decoder, CHORE_KIND_COUNT);
	chore->write = get_number(decoder);
	chore->rate = get_number(decoder);
	chore->splits = get_flag(decoder);
	stage->chore = chore;
	stage->columns = chore_columns;
	stage->column_count = CHORE_COLUMN_COUNT;
	TRY(require(decoder,
		    stage_reads_tables(stage) &&
			    stage->input_count == (chore->kind == CHORE_DELETE ? 2 : 1) &&
			    stage->inputs[stage->input_count - 1].source.index == source->index &&
			    shapes_equal(shape,
					 shape_of_source(decoder->plan, source, decoder->arena))));
	return arrangement_decode(block_get(&decoder->reader), shape.width, decoder->arena,
				  &chore->arrangement, decoder->err);
}

static int get_stage(struct decoder *decoder, struct plan_stage *stage)
{
	struct shape shape = {0};

	TRY(get_inputs(decoder, stage, &shape));
	if (get_flag(decoder))
		return get_chore(decoder, stage, shape);
	if (get_flag(decoder))
		TRY(get_grouping(decoder, stage, &shape));
	get_order(decoder, stage, shape);
	stage->column_count = get_count(decoder, shape.width);

	struct column *columns = ARENA_NEW(decoder->arena, struct column, stage->column_count);

	for (size_t i = 0; i < stage->column_count; i++)
		columns[i] = (struct column){get_name(decoder), shape.types[i]};
	stage->columns = columns;
	stage->is_parameter = get_flag(decoder);
	stage->groups_on_nodes = get_flag(decoder);
	TRY(require(decoder, !stage->is_parameter || stage->column_count == 1));
	if (stage->is_parameter)
		decoder->parameter_types[decoder->plan->stage_count] = columns[0].type;
	return 0;
}

static int get_tables(struct decoder *decoder)
{
	struct plan *plan = decoder->plan;

	plan->table_count = get_count(decoder, PLAN_INPUTS_MAX);

	struct plan_table *tables = ARENA_NEW(decoder->arena, struct plan_table, plan->table_count);

	plan->tables = tables;
	for (size_t i = 0; i < plan->table_count; i++)
		TRY(get_table(decoder, &tables[i]));
	return 0;
}

static int get_stages(struct decoder *decoder)
{
	struct plan *plan = decoder->plan;
	size_t count = get_count(decoder, PLAN_STAGES_MAX);
	struct plan_stage *stages = ARENA_NEW(decoder->arena, struct plan_stage, count);

	decoder->parameter_types = ARENA_NEW(decoder->arena, enum type, count);
	for (plan->stages = stages; plan->stage_count < count; plan->stage_count++)
		TRY(get_stage(decoder, &stages[plan->stage_count]));
	return require(decoder, count > 0 && decoder->reader.left == 0);
}

int plan_decode(struct span bytes, struct arena *arena, const struct plan **plan, struct error *err)
{
	struct decoder decoder = {
		{bytes.data, bytes.size}, arena, err, ARENA_NEW(arena, struct plan, 1)};
	uint64_t version = field_get(&decoder.reader, sizeof(uint32_t));

	TRY(require(&decoder, true));
	if (version != PLAN_VERSION)
		return error_set(err, -EBADMSG,
				 "the plan is of version %" PRIu64 ", and this program reads %d",
				 version, PLAN_VERSION);

	const char *zone = get_name(&decoder);

	decoder.plan->now = (datum)get_number(&decoder);
	TRY(require(&decoder, value_is_valid(TYPE_TIMESTAMPTZ, decoder.plan->now)));
	TRY(zone_find(zone, &decoder.plan->zone, err));
	TRY(get_tables(&decoder));
	TRY(get_stages(&decoder));
	*plan = decoder.plan;
	return 0;
}
