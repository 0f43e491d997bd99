/* Writes a plan as bytes, which plan_decode.c reads back field by field. */
#include "dataplane/exec/plan_format.h"
#include "dataplane/exec/shape.h"

static void put_number(struct buffer *bytes, uint64_t number)
{
	field_put(bytes, number, sizeof(number));
}

static void put_byte(struct buffer *bytes, unsigned number)
{
	field_put(bytes, number, 1);
}

static void put_block(struct buffer *bytes, const void *data, size_t size)
{
	field_put(bytes, size, sizeof(uint32_t));
	buffer_append(bytes, data, size);
}

static void put_name(struct buffer *bytes, const char *name)
{
	put_block(bytes, name, name ? strlen(name) : 0);
}

/* An absent expression is an empty block. */
static void put_expr(struct buffer *bytes, const struct expr *expr)
{
	size_t start = block_begin(bytes);

	if (expr)
		expr_encode(expr, bytes);
	block_end(bytes, start);
}

static void put_types(struct buffer *bytes, const enum type *types, size_t count)
{
	put_number(bytes, count);
	for (size_t i = 0; i < count; i++)
		put_byte(bytes, types[i]);
}

static void put_table(struct buffer *bytes, const struct plan_table *table)
{
	put_name(bytes, table->name);
	put_types(bytes, table->types, table->column_count);
	for (size_t i = 0; i < table->column_count; i++) {
		put_number(bytes, (uint64_t)table->bounds[i].min);
		put_number(bytes, (uint64_t)table->bounds[i].max);
		put_number(bytes, table->bounds[i].step);
		put_byte(bytes, table->bounds[i].has_null);
		put_byte(bytes, table->bounds[i].has_boxed);
	}
	put_number(bytes, table->rows);
}

static void put_cell(struct buffer *bytes, enum type type, struct scalar cell)
{
	if (cell.is_null) {
		put_byte(bytes, CELL_NULL);
	} else if (datum_is_boxed(type, cell.value)) {
		put_byte(bytes, CELL_BOXED);
		put_block(bytes, datum_blob(cell.value)->bytes, datum_blob(cell.value)->size);
	} else {
		put_byte(bytes, CELL_INLINE);
		put_number(bytes, (uint64_t)cell.value);
	}
}

static void put_source(struct buffer *bytes, const struct plan_source *source)
{
	put_byte(bytes, source->kind);
	if (source->kind != SOURCE_ROWS) {
		put_number(bytes, source->index);
		return;
	}
	put_types(bytes, source->types, source->column_count);
	put_number(bytes, source->row_count);
	for (size_t i = 0; i < source->row_count * source->column_count; i++)
		put_cell(bytes, source->types[i % source->column_count], source->cells[i]);
}

static void put_steps(struct buffer *bytes, const struct plan_steps *steps)
{
	put_number(bytes, steps->count);
	for (size_t i = 0; i < steps->count; i++) {
		const struct plan_step *step = &steps->items[i];

		put_byte(bytes, step->kind);
		if (step_has_side(step))
			put_number(bytes, step->side);
		put_byte(bytes, step->keeps_unmatched);
		put_number(bytes, step->expr_count);
		for (size_t k = 0; k < step->expr_count; k++)
			put_expr(bytes, step->exprs[k]);
		put_expr(bytes, step->address);
		put_expr(bytes, step->condition);
	}
}

static void put_grouping(struct buffer *bytes, const struct grouping *grouping)
{
	put_number(bytes, grouping->key_count);
	put_byte(bytes, grouping->keys_unused);
	put_number(bytes, grouping->aggregate_count);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &grouping->aggregates[i];

		put_byte(bytes, aggregate->kind);
		put_byte(bytes, aggregate->distinct);
		put_number(bytes, aggregate->column_count);
		for (size_t k = 0; k < aggregate->column_count; k++)
			put_number(bytes, aggregate->columns[k]);
	}
}

static void put_chore(struct buffer *bytes, const struct chore *chore)
{
	put_byte(bytes, chore->kind);
	put_number(bytes, chore->write);
	put_number(bytes, chore->rate);
	put_byte(bytes, chore->splits);

	size_t start = block_begin(bytes);

	arrangement_encode(&chore->arrangement, bytes);
	block_end(bytes, start);
}

static void put_stage(struct buffer *bytes, const struct plan_stage *stage)
{
	put_number(bytes, stage->input_count);
	for (size_t i = 0; i < stage->input_count; i++) {
		put_source(bytes, &stage->inputs[i].source);
		put_steps(bytes, &stage->inputs[i].steps);
	}
	put_byte(bytes, stage->chore != NULL);
	if (stage->chore) {
		put_chore(bytes, stage->chore);
		return;
	}
	put_byte(bytes, stage->grouping != NULL);
	if (stage->grouping) {
		put_grouping(bytes, stage->grouping);
		put_steps(bytes, &stage->steps);
	}
	put_number(bytes, stage->order_count);
	for (size_t i = 0; i < stage->order_count; i++) {
		put_number(bytes, stage->order[i].column);
		put_byte(bytes, stage->order[i].descending);
		put_byte(bytes, stage->order[i].nulls_first);
	}
	put_number(bytes, stage->offset);
	put_byte(bytes, stage->has_limit);
	put_number(bytes, stage->limit);
	put_number(bytes, stage->column_count);
	for (size_t i = 0; i < stage->column_count; i++)
		put_name(bytes, stage->columns[i].name);
	put_byte(bytes, stage->is_parameter);
	put_byte(bytes, stage->groups_on_nodes);
}

void plan_encode(const struct plan *plan, struct buffer *bytes)
{
	field_put(bytes, PLAN_VERSION, sizeof(uint32_t));
	put_name(bytes, zone_name(plan->zone));
	put_number(bytes, (uint64_t)plan->now);
	put_number(bytes, plan->table_count);
	for (size_t i = 0; i < plan->table_count; i++)
		put_table(bytes, &plan->tables[i]);
	put_number(bytes, plan->stage_count);
	for (size_t i = 0; i < plan->stage_count; i++)
		put_stage(bytes, &plan->stages[i]);
}
