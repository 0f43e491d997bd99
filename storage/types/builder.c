/* Makes a batch row by row. */
#include "weir/storage/types/builder.h"

void batch_builder_init(struct batch_builder *builder, struct budget *budget,
			const enum type *types, size_t column_count)
{
	*builder = (struct batch_builder){
		.column_count = column_count,
		.stores = memory_alloc(budget, column_count * sizeof(*builder->stores)),
		.columns = memory_alloc(budget, column_count * sizeof(*builder->columns)),
		.arena = {.budget = budget},
	};
	for (size_t i = 0; i < column_count; i++)
		builder->columns[i] = (struct vector){types[i], builder->stores[i].values, NULL};
}

void batch_builder_free(struct batch_builder *builder)
{
	memory_free(builder->arena.budget, builder->stores);
	memory_free(builder->arena.budget, builder->columns);
	arena_free(&builder->arena);
}

void batch_builder_reset(struct batch_builder *builder)
{
	builder->rows = 0;
	arena_reset(&builder->arena);
}

size_t batch_builder_append(struct batch_builder *builder, const struct batch *batch, size_t first)
{
	size_t count = MIN(batch->rows - first, BATCH_ROWS - builder->rows);

	for (size_t i = 0; count && i < builder->column_count; i++) {
		const struct vector *from = &batch->columns[i];
		datum *values = builder->stores[i].values + builder->rows;
		uint8_t *nulls = builder->stores[i].nulls + builder->rows;

		memcpy(values, from->values + first, count * sizeof(*values));
		if (from->nulls)
			memcpy(nulls, from->nulls + first, count);
		else
			memset(nulls, 0, count);
		for (size_t row = 0; type_is_boxable(from->type) && row < count; row++)
			values[row] = datum_keep(&builder->arena, from->type, values[row]);
	}
	builder->rows += count;
	return count;
}

struct batch batch_builder_view(struct batch_builder *builder)
{
	for (size_t i = 0; i < builder->column_count; i++) {
		const uint8_t *nulls = builder->stores[i].nulls;

		builder->columns[i].nulls = memchr(nulls, 1, builder->rows) ? nulls : NULL;
	}
	return (struct batch){builder->rows, builder->column_count, builder->columns};
}

int batch_builder_flush(struct batch_builder *builder, struct row_sink *sink, unsigned worker,
			struct error *err)
{
	struct batch batch = batch_builder_view(builder);
	int rc = batch.rows ? sink->push(sink, worker, &batch, err) : 0;

	batch_builder_reset(builder);
	return rc;
}
