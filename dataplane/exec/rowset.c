#include "dataplane/exec/rowset.h"

#include "weir/storage/types/uniform.h"

struct rowset *rowset_create(struct budget *budget, struct shape shape)
{
	struct rowset *rowset = memory_zalloc(budget, sizeof(*rowset));

	budget_init(&rowset->budget, budget, SIZE_MAX);
	rowset->blobs.budget = &rowset->budget;
	rowset->width = shape.width;
	rowset->columns = memory_alloc(&rowset->budget, shape.width * sizeof(*rowset->columns));
	for (size_t i = 0; i < shape.width; i++)
		rowset->columns[i] = (struct vector){.type = shape.types[i]};
	return rowset;
}

void rowset_destroy(struct rowset *rowset)
{
	if (!rowset)
		return;
	for (size_t i = 0; i < rowset->width; i++) {
		memory_free(&rowset->budget, (void *)rowset->columns[i].values);
		memory_free(&rowset->budget, (void *)rowset->columns[i].nulls);
	}
	memory_free(&rowset->budget, rowset->columns);
	arena_free(&rowset->blobs);
	memory_free(rowset->budget.parent, rowset);
}

static void *regrow(struct rowset *rowset, const void *old, size_t row_size)
{
	void *fresh = memory_alloc(&rowset->budget, rowset->capacity * row_size);

	if (old)
		memcpy(fresh, old, rowset->rows * row_size);
	memory_free(&rowset->budget, (void *)old);
	return fresh;
}

static void grow(struct rowset *rowset, size_t wanted)
{
	rowset->capacity = MAX(wanted, 2 * rowset->capacity);
	for (size_t i = 0; i < rowset->width; i++) {
		struct vector *column = &rowset->columns[i];

		column->values = regrow(rowset, column->values, sizeof(datum));
		if (column->nulls)
			column->nulls = regrow(rowset, column->nulls, 1);
	}
}

static void append_vector(struct rowset *rowset, struct vector *to, const struct vector *from,
			  size_t count)
{
	datum *values =
		memcpy((datum *)to->values + rowset->rows, from->values, count * sizeof(*values));

	for (size_t row = 0; type_is_boxable(to->type) && row < count; row++)
		if (values[row] < 0)
			values[row] = datum_keep(&rowset->blobs, to->type, values[row]);
	if (from->nulls && !to->nulls)
		to->nulls = memory_zalloc(&rowset->budget, rowset->capacity);
	if (from->nulls)
		memcpy((uint8_t *)to->nulls + rowset->rows, from->nulls, count);
	else if (to->nulls)
		memset((uint8_t *)to->nulls + rowset->rows, 0, count);
}

void rowset_append(struct rowset *rowset, const struct batch *batch)
{
	if (batch->rows == 0)
		return;
	if (rowset->rows + batch->rows > rowset->capacity)
		grow(rowset, rowset->rows + batch->rows);
	for (size_t i = 0; i < rowset->width; i++)
		append_vector(rowset, &rowset->columns[i], &batch->columns[i], batch->rows);
	rowset->rows += batch->rows;
}

struct vector vector_unread(enum type type)
{
	return (struct vector){type, all_zeros, NULL};
}

void picker_init(struct picker *picker, struct budget *budget, struct shape shape,
		 const bool *is_read)
{
	*picker = (struct picker){
		.budget = budget,
		.width = shape.width,
		.columns = memory_alloc(budget, shape.width * sizeof(*picker->columns)),
		.stores = memory_zalloc(budget, shape.width * sizeof(*picker->stores)),
	};
	for (size_t i = 0; i < shape.width; i++) {
		picker->columns[i] = vector_unread(shape.types[i]);
		if (!is_read || is_read[i])
			picker->stores[i] = memory_alloc(budget, sizeof(struct vector_store));
	}
}

void picker_free(struct picker *picker)
{
	for (size_t i = 0; i < picker->width; i++)
		memory_free(picker->budget, picker->stores[i]);
	memory_free(picker->budget, picker->stores);
	memory_free(picker->budget, picker->columns);
	*picker = (struct picker){0};
}

struct batch picker_take_batch(struct picker *picker, const struct batch *from,
			       const uint16_t *rows, size_t count)
{
	for (size_t i = 0; i < from->column_count; i++)
		if (picker->stores[i])
			picker->columns[i] =
				vector_gather(&from->columns[i], rows, count, picker->stores[i]);
	return (struct batch){count, picker->width, picker->columns};
}

static struct vector take_column(const struct vector *from, const uint32_t *rows, size_t count,
				 struct vector_store *store)
{
	const datum *values = from->values;
	const uint8_t *nulls = from->nulls;
	uint8_t any_null = 0;

	for (size_t i = 0; i < count; i++) {
		store->values[i] = rows[i] == ROW_NONE ? 0 : values[rows[i]];
		any_null |= rows[i] == ROW_NONE;
	}
	for (size_t i = 0; (nulls || any_null) && i < count; i++) {
		store->nulls[i] = rows[i] == ROW_NONE || (nulls && nulls[rows[i]]);
		any_null |= store->nulls[i];
	}
	return (struct vector){from->type, store->values, any_null ? store->nulls : NULL};
}

struct batch picker_take_rowset(struct picker *picker, const struct rowset *from,
				const uint32_t *rows, size_t count)
{
	size_t first = picker->width - from->width;

	for (size_t i = first; i < picker->width; i++)
		if (picker->stores[i])
			picker->columns[i] = take_column(&from->columns[i - first], rows, count,
							 picker->stores[i]);
	return (struct batch){count, picker->width, picker->columns};
}
