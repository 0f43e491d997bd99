#include "weir/storage/types/slice.h"

#include "weir/storage/types/builder.h"

void columns_slice(const struct vector *from, size_t width, size_t first, struct vector *to)
{
	for (size_t i = 0; i < width; i++)
		to[i] = (struct vector){from[i].type, from[i].values + first,
					from[i].nulls ? from[i].nulls + first : NULL};
}

size_t vector_blob_bytes(const struct vector *vector, size_t first, size_t count)
{
	const datum *values = vector->values + first;
	uint16_t boxed[BATCH_ROWS];
	size_t total = 0;

	count = type_is_boxable(vector->type) ? boxed_select(values, count, boxed) : 0;
	for (size_t i = 0; i < count; i++)
		total += datum_blob(values[boxed[i]])->size;
	return total;
}

size_t batch_rows_within(const struct batch *batch, size_t first, size_t blob_bytes)
{
	size_t rows = batch->rows - first;

	for (; rows > 1; rows /= 2) {
		size_t total = 0;

		for (size_t i = 0; i < batch->column_count; i++)
			total += vector_blob_bytes(&batch->columns[i], first, rows);
		if (total <= blob_bytes)
			break;
	}
	return rows;
}
