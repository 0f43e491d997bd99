#include "weir/storage/types/slice.h"

void columns_slice(const struct vector *from, size_t width, size_t first, struct vector *to)
{
	for (size_t i = 0; i < width; i++)
		to[i] = (struct vector){from[i].type, from[i].values + first,
					from[i].nulls ? from[i].nulls + first : NULL};
}

WEIR_VECTORISED
static bool any_boxed(const datum *values, size_t count)
{
	datum signs = 0;

	for (size_t row = 0; row < count; row++)
		signs |= values[row];
	return signs < 0;
}

size_t vector_blob_bytes(const struct vector *vector, size_t first, size_t count)
{
	static const struct blob none;
	const datum *values = vector->values + first;
	size_t total = 0;

	if (!type_is_boxable(vector->type) || !any_boxed(values, count))
		return 0;
	for (size_t row = 0; row < count; row++)
		total += (values[row] < 0 ? datum_blob(values[row]) : &none)->size;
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
