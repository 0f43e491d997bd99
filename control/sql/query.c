/* Makes the nodes of bound queries, each with its types and a guess at its size. */
#include "control/sql/query.h"

/* The most that one statement's bound query and plan may take. */
#define QUERY_MEMORY_MAX (256 * MIB)
/* The guessed number of rows in a group. */
#define GROUP_ROWS 10

const struct query_aggregate query_count_rows = {AGGREGATE_COUNT_ROWS, .type = TYPE_INT8};

struct sort_key *ordering_copy_keys(struct arena *arena, struct ordering *ordering)
{
	struct sort_key *keys =
		arena_copy(arena, ordering->keys, ordering->key_count * sizeof(*keys));

	ordering->keys = keys;
	return keys;
}

static struct query *query_over(struct arena *arena, enum query_kind kind,
				const struct query *const *inputs, size_t count)
{
	struct query *query = ARENA_NEW(arena, struct query, 1);

	*query = (struct query){
		.kind = kind,
		.width = inputs[0]->width,
		.types = inputs[0]->types,
		.nodes = 1,
		.input_count = count,
		.inputs = arena_copy(arena, inputs, count * sizeof(*inputs)),
	};
	for (size_t i = 0; i < count; i++) {
		query->rows += inputs[i]->rows;
		query->nodes += inputs[i]->nodes;
		query->streams |= inputs[i]->streams;
	}
	return query;
}

static enum type *new_types(struct arena *arena, struct query *query, size_t width)
{
	enum type *types = ARENA_NEW(arena, enum type, width);

	query->width = width;
	query->types = types;
	return types;
}

struct query *query_table(struct arena *arena, const struct catalog_table *table)
{
	struct query *query = ARENA_NEW(arena, struct query, 1);

	*query = (struct query){QUERY_TABLE, .rows = (double)table->rows, .nodes = 1,
				.streams = true, .table = table};
	enum type *types = new_types(arena, query, table->column_count);

	for (size_t i = 0; i < table->column_count; i++)
		types[i] = table->columns[i].type;
	return query;
}

struct query *query_rows(struct arena *arena, const enum type *types, size_t width,
			 const struct scalar *cells, size_t row_count)
{
	struct query *query = ARENA_NEW(arena, struct query, 1);

	*query = (struct query){QUERY_ROWS,	   width,      types,
				(double)row_count, .nodes = 1, .row_count = row_count,
				.cells = cells};
	return query;
}

struct query *query_unit(struct arena *arena)
{
	return query_rows(arena, ARENA_NEW(arena, enum type, 0), 0,
			  ARENA_NEW(arena, struct scalar, 0), 1);
}

const struct query *query_filter(struct arena *arena, const struct query *input,
				 const struct expr *condition)
{
	if (!condition)
		return input;
	struct query *query = query_over(arena, QUERY_FILTER, &input, 1);

	query->condition = condition;
	query->rows /= 2;
	return query;
}

const struct query *query_project(struct arena *arena, const struct query *input,
				  const struct expr *const *exprs, size_t count)
{
	if (exprs_are_columns(exprs, count, input->width))
		return input;
	struct query *query = query_over(arena, QUERY_PROJECT, &input, 1);
	enum type *types = new_types(arena, query, count);

	for (size_t i = 0; i < count; i++)
		types[i] = exprs[i]->type;
	query->exprs = exprs;
	query->expr_count = count;
	return query;
}

struct query *query_join(struct arena *arena, const struct query *left, const struct query *right,
			 const struct expr *condition)
{
	struct query *query =
		query_over(arena, QUERY_JOIN, (const struct query *[]){left, right}, 2);
	enum type *types = new_types(arena, query, left->width + right->width);

	memcpy(types, left->types, left->width * sizeof(*types));
	memcpy(types + left->width, right->types, right->width * sizeof(*types));
	query->condition = condition;
	return query;
}

struct query *query_group(struct arena *arena, const struct query *input,
			  const struct expr *const *keys, size_t key_count,
			  const struct query_aggregate *aggregates, size_t aggregate_count)
{
	struct query *query = query_over(arena, QUERY_GROUP, &input, 1);
	enum type *types = new_types(arena, query, key_count + aggregate_count);

	for (size_t i = 0; i < key_count; i++)
		types[i] = keys[i]->type;
	for (size_t i = 0; i < aggregate_count; i++)
		types[key_count + i] = aggregates[i].type;
	query->exprs = keys;
	query->expr_count = key_count;
	query->aggregates = aggregates;
	query->aggregate_count = aggregate_count;
	query->rows = key_count ? input->rows / GROUP_ROWS : 1;
	query->streams = false;
	return query;
}

struct query *query_distinct(struct arena *arena, const struct query *input)
{
	return query_group(arena, input, query_columns(arena, input, 0), input->width, NULL, 0);
}

const struct query *query_union(struct arena *arena, const struct query *const *inputs,
				size_t count)
{
	return count == 1 ? inputs[0] : query_over(arena, QUERY_UNION, inputs, count);
}

struct query *query_repeat(struct arena *arena, const struct query *input, const struct expr *times)
{
	struct query *query = query_over(arena, QUERY_REPEAT, &input, 1);

	query->exprs = arena_copy(arena, &times, sizeof(times));
	query->expr_count = 1;
	query->rows *= GROUP_ROWS;
	return query;
}

struct query *query_hop(struct arena *arena, const struct query *input, const struct expr *time,
			struct hop hop)
{
	struct query *query = query_over(arena, QUERY_HOP, &input, 1);
	enum type *types = new_types(arena, query, input->width + 1);

	memcpy(types, input->types, input->width * sizeof(*types));
	types[input->width] = time->type;
	query->exprs = arena_copy(arena, &time, sizeof(time));
	query->expr_count = 1;
	query->hop = hop;
	query->rows *= (double)hop.size_us / (double)hop.slide_us;
	return query;
}

struct query *query_order(struct arena *arena, const struct query *input, size_t width,
			  const struct ordering *ordering)
{
	struct query *query = query_over(arena, QUERY_ORDER, &input, 1);

	query->width = width;
	query->ordering = *ordering;
	query->streams = false;
	if (ordering->has_limit)
		query->rows = MIN(query->rows, (double)ordering->limit);
	return query;
}

struct query *query_shared(struct arena *arena, const struct query *input, size_t uses)
{
	struct query *query = query_over(arena, QUERY_SHARED, &input, 1);

	query->uses = uses;
	return query;
}

const struct expr *query_column(struct arena *arena, const struct query *query, size_t index)
{
	return expr_column(arena, query->types[index], index);
}

const struct expr **query_columns(struct arena *arena, const struct query *query, size_t extra)
{
	const struct expr **exprs = EXPRS_NEW(arena, query->width + extra);

	for (size_t i = 0; i < query->width; i++)
		exprs[i] = query_column(arena, query, i);
	return exprs;
}

int query_check_memory(const struct arena *arena, struct error *err)
{
	if (arena->held > QUERY_MEMORY_MAX)
		return error_sql(err, "54001",
				 "the statement is too complex: planning it takes "
				 "more than %zu MiB",
				 QUERY_MEMORY_MAX / MIB);
	return budget_check(arena->budget, err);
}

int build_comparable(const struct expr_builder *builder, const struct expr *pair[2])
{
	/* A real meets any other number as double precision, where UNION would make both real. */
	if (!pair[0]->untyped && pair[0]->type != pair[1]->type &&
	    (pair[0]->type == TYPE_FLOAT4 || pair[1]->type == TYPE_FLOAT4))
		TRY(build_cast(builder, pair[0], TYPE_FLOAT8, TYPE_NO_MODIFIER, CAST_IMPLICIT,
			       pair));
	TRY(build_common_type(builder, "=", pair, 2));
	/* round(x, 1) and round(y, 2) each spell a value one way, but not the same way. So take the
	 * form that a column would need, of which nothing is known. */
	const struct expr *form =
		expr_canonical(builder->arena, expr_column(builder->arena, pair[0]->type, 0));

	for (size_t i = 0; form->argument_count && i < 2; i++)
		pair[i] = expr_with_arguments(builder->arena, form, &pair[i]);
	return 0;
}
