/* Writes and reads aggregations. Every list starts with its length. */
#include "control/sharing/encoding.h"

#define AGGREGATION_VERSION 1
#define COUNT_SIZE sizeof(uint32_t)

/* Each item takes a byte at least, so damage cannot ask for much memory. */
static size_t get_count(struct record_reader *reader)
{
	size_t count = field_get(&reader->fields, COUNT_SIZE);

	reader->fields.failed |= count > reader->fields.left;
	return reader->fields.failed ? 0 : count;
}

void field_put_span(struct buffer *bytes, struct span span)
{
	field_put(bytes, span.size, COUNT_SIZE);
	buffer_append(bytes, span.data, span.size);
}

struct span field_get_span(struct record_reader *reader)
{
	size_t size = get_count(reader);

	return (struct span){field_skip(&reader->fields, size), size};
}

void field_put_expr(struct buffer *bytes, const struct expr *expr)
{
	size_t start = bytes->size;

	field_put(bytes, 0, COUNT_SIZE);
	if (expr)
		expr_encode(expr, bytes);
	memcpy(bytes->data + start, &(size_t){bytes->size - start - COUNT_SIZE}, COUNT_SIZE);
}

static const struct expr *get_expr(struct record_reader *reader, const struct expr_inputs *inputs,
				   struct arena *arena)
{
	struct span bytes = field_get_span(reader);
	const struct expr *expr = NULL;
	struct error unused;

	if (bytes.size)
		record_reader_note(reader, expr_decode(bytes, inputs, arena, &expr, &unused));
	return reader->fields.failed ? NULL : expr;
}

const struct expr *field_get_condition(struct record_reader *reader,
				       const struct expr_inputs *inputs, struct arena *arena)
{
	const struct expr *condition = get_expr(reader, inputs, arena);

	reader->fields.failed |= condition && condition->type != TYPE_BOOL;
	return condition;
}

void field_put_exprs(struct buffer *bytes, const struct expr *const *exprs, size_t count)
{
	field_put(bytes, count, COUNT_SIZE);
	for (size_t i = 0; i < count; i++)
		field_put_expr(bytes, exprs[i]);
}

const struct expr **field_get_exprs(struct record_reader *reader, const struct expr_inputs *inputs,
				    struct arena *arena, size_t *count)
{
	*count = get_count(reader);
	const struct expr **exprs = EXPRS_NEW(arena, *count);

	for (size_t i = 0; i < *count; i++) {
		exprs[i] = get_expr(reader, inputs, arena);
		reader->fields.failed |= !exprs[i];
	}
	*count = reader->fields.failed ? 0 : *count;
	return exprs;
}

void field_put_types(struct buffer *bytes, const enum type *types, size_t count)
{
	field_put(bytes, count, COUNT_SIZE);
	for (size_t i = 0; i < count; i++)
		field_put(bytes, types[i], 1);
}

struct expr_inputs field_get_types(struct record_reader *reader, struct arena *arena)
{
	size_t count = get_count(reader);
	enum type *types = ARENA_NEW(arena, enum type, count);

	for (size_t i = 0; i < count; i++) {
		types[i] = field_get(&reader->fields, 1);
		reader->fields.failed |= types[i] >= TYPE_COUNT;
	}
	return (struct expr_inputs){count, types};
}

static void put_aggregates(struct buffer *bytes, const struct query_aggregate *aggregates,
			   size_t count)
{
	field_put(bytes, count, COUNT_SIZE);
	for (size_t i = 0; i < count; i++) {
		field_put(bytes, aggregates[i].kind, 1);
		field_put(bytes, aggregates[i].distinct, 1);
		field_put_exprs(bytes, aggregates[i].arguments, aggregates[i].argument_count);
	}
}

void field_put_operator(struct buffer *bytes, const struct query *node)
{
	const uint64_t numbers[] = {node->kind,
				    node->width,
				    node->hop.size_us,
				    node->hop.slide_us,
				    node->ordering.offset,
				    node->ordering.has_limit,
				    node->ordering.limit,
				    node->ordering.key_count};

	buffer_append(bytes, numbers, sizeof(numbers));
	field_put_expr(bytes, node->condition);
	field_put_exprs(bytes, node->exprs, node->expr_count);
	put_aggregates(bytes, node->aggregates, node->aggregate_count);
	for (size_t i = 0; i < node->ordering.key_count; i++) {
		field_put_expr(bytes, node->ordering.keys[i].expr);
		field_put(bytes, node->ordering.keys[i].descending, 1);
		field_put(bytes, node->ordering.keys[i].nulls_first, 1);
	}
}

static void get_aggregate(struct record_reader *reader, const struct expr_inputs *inputs,
			  struct arena *arena, struct query_aggregate *aggregate)
{
	aggregate->kind = field_get(&reader->fields, 1);
	aggregate->distinct = field_get(&reader->fields, 1);
	aggregate->type = TYPE_INT8;
	aggregate->arguments = field_get_exprs(reader, inputs, arena, &aggregate->argument_count);
	if (!aggregate->argument_count)
		reader->fields.failed |= aggregate->kind != AGGREGATE_COUNT_ROWS;
	else
		reader->fields.failed |=
			aggregate->kind >= AGGREGATE_KIND_COUNT ||
			!aggregate_result_type(aggregate->kind, aggregate->arguments[0]->type,
					       &aggregate->type);
}

void record_reader_note(struct record_reader *reader, int rc)
{
	reader->fields.failed |= rc < 0;
	reader->lacks_memory |= rc == -ENOMEM;
}

int record_reader_check(const struct record_reader *reader, struct error *err)
{
	if (!reader->fields.failed)
		return 0;
	if (reader->lacks_memory)
		return error_set(
			err, -ENOMEM,
			"out of memory: the plans of the materialized views need more than "
			"the memory limit leaves for them");
	return error_set(err, -EBADMSG, "the stored plan of a materialized view is damaged");
}

void aggregation_encode(const struct aggregation *aggregation, struct buffer *bytes)
{
	field_put(bytes, AGGREGATION_VERSION, 1);
	field_put(bytes, aggregation->size_us, sizeof(int64_t));
	field_put(bytes, aggregation->slide_us, sizeof(int64_t));
	field_put(bytes, aggregation->side_count, 1);
	for (size_t at = 0; at < aggregation->side_count; at++) {
		const struct side *side = &aggregation->sides[at];

		field_put(bytes, side->branch_count, COUNT_SIZE);
		for (size_t i = 0; i < side->branch_count; i++) {
			const struct branch *branch = &side->branches[i];

			field_put(bytes, branch->table, sizeof(uint64_t));
			field_put_types(bytes, branch->table_types, branch->table_width);
			field_put_expr(bytes, branch->filter);
			field_put_exprs(bytes, branch->columns, side->width);
		}
	}
	field_put_expr(bytes, aggregation->condition);
	field_put_exprs(bytes, aggregation->keys, aggregation->key_count);
	put_aggregates(bytes, aggregation->aggregates, aggregation->aggregate_count);
}

static void get_side(struct record_reader *reader, struct arena *arena, struct side *side)
{
	size_t count = get_count(reader), width;
	struct branch *branches = ARENA_NEW(arena, struct branch, count);

	*side = (struct side){0, count, branches};
	for (size_t i = 0; i < count && !reader->fields.failed; i++) {
		branches[i].table = field_get(&reader->fields, sizeof(uint64_t));
		struct expr_inputs inputs = field_get_types(reader, arena);

		branches[i].table_width = inputs.column_count;
		branches[i].table_types = inputs.column_types;
		branches[i].filter = field_get_condition(reader, &inputs, arena);
		branches[i].columns = field_get_exprs(reader, &inputs, arena, &width);
		side->width = i ? side->width : width;
		reader->fields.failed |= width != side->width;
		for (size_t at = 0; at < width && !reader->fields.failed; at++)
			reader->fields.failed =
				branches[i].columns[at]->type != branches->columns[at]->type;
	}
	reader->fields.failed |= !side->width;
}

static struct expr_inputs side_inputs(const struct aggregation *aggregation, struct arena *arena)
{
	const struct side *sides = aggregation->sides;
	enum type *types = ARENA_NEW(arena, enum type, sides[0].width + sides[1].width);
	size_t count = 0;

	for (size_t at = 0; at < aggregation->side_count; at++)
		for (size_t i = 0; i < sides[at].width; i++)
			types[count++] = sides[at].branches->columns[i]->type;
	return (struct expr_inputs){count, types};
}

int aggregation_decode(struct span bytes, struct arena *arena, struct aggregation *aggregation,
		       struct error *err)
{
	struct record_reader reader = {{bytes.data, bytes.size}};

	reader.fields.failed = field_get(&reader.fields, 1) != AGGREGATION_VERSION;
	*aggregation = (struct aggregation){(int64_t)field_get(&reader.fields, sizeof(int64_t))};
	aggregation->slide_us = (int64_t)field_get(&reader.fields, sizeof(int64_t));
	aggregation->side_count = field_get(&reader.fields, 1);
	reader.fields.failed |= aggregation->slide_us < 1 ||
				aggregation->size_us < aggregation->slide_us ||
				aggregation->side_count - 1 >= COUNT_OF(aggregation->sides);
	for (size_t at = 0; at < aggregation->side_count && !reader.fields.failed; at++)
		get_side(&reader, arena, &aggregation->sides[at]);
	TRY(record_reader_check(&reader, err));
	struct expr_inputs inputs = side_inputs(aggregation, arena);

	aggregation->condition = field_get_condition(&reader, &inputs, arena);
	aggregation->keys = field_get_exprs(&reader, &inputs, arena, &aggregation->key_count);
	aggregation->aggregate_count = get_count(&reader);
	struct query_aggregate *aggregates =
		ARENA_NEW(arena, struct query_aggregate, aggregation->aggregate_count);

	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		get_aggregate(&reader, &inputs, arena, &aggregates[i]);
	aggregation->aggregates = aggregates;
	reader.fields.failed |= reader.fields.left > 0;
	return record_reader_check(&reader, err);
}

const enum type *aggregation_types(const struct aggregation *aggregation, struct arena *arena)
{
	enum type *types = ARENA_NEW(arena, enum type, aggregation_width(aggregation));

	types[0] = aggregation->sides->branches->columns[0]->type;
	for (size_t i = 0; i < aggregation->key_count; i++)
		types[1 + i] = aggregation->keys[i]->type;
	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		types[1 + aggregation->key_count + i] = aggregation->aggregates[i].type;
	return types;
}
