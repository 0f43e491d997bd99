#include "dataplane/exec/chunk.h"

#define CHUNK_BLOBS_MAX (256 * KIB)

static size_t blob_bytes(const struct batch *batch, size_t first, size_t count)
{
	size_t total = 0;

	for (size_t i = 0; i < batch->column_count; i++) {
		const datum *values = batch->columns[i].values + first;
		datum signs = 0;

		for (size_t row = 0; type_is_boxable(batch->columns[i].type) && row < count; row++)
			signs |= values[row];
		for (size_t row = 0; signs < 0 && row < count; row++)
			total += values[row] < 0 ? datum_blob(values[row])->size : 0;
	}
	return total;
}

size_t chunk_rows(const struct batch *batch, size_t first)
{
	size_t rows = batch->rows - first;

	while (rows > 1 && blob_bytes(batch, first, rows) > CHUNK_BLOBS_MAX)
		rows /= 2;
	return rows;
}

size_t chunk_write(const struct batch *batch, size_t first, struct buffer *bytes)
{
	struct batch slice = {chunk_rows(batch, first), batch->column_count, batch->columns};
	struct vector *columns = NULL;

	if (first > 0) {
		slice.columns = columns = memory_alloc(NULL, slice.column_count * sizeof(*columns));
		columns_slice(batch->columns, slice.column_count, first, columns);
	}
	batch_encode(&slice, bytes);
	memory_free(NULL, columns);
	return slice.rows;
}

bool chunk_is_whole(struct span bytes)
{
	return bytes.size >= BATCH_PREFIX_SIZE && bytes.size >= batch_encoded_size(bytes.data);
}

int chunk_read(struct batch_decoder *decoder, struct span *bytes, struct batch *batch,
	       struct error *err)
{
	if (!chunk_is_whole(*bytes))
		return error_set(err, -EBADMSG, "a batch of rows is cut short");

	size_t size = batch_encoded_size(bytes->data);

	return batch_decode(decoder, (struct span){span_take(bytes, size), size}, batch, err);
}
