#include "dataplane/exec/chunk.h"

#include "weir/storage/types/slice.h"

#define CHUNK_BLOBS_MAX (256 * KIB)

size_t chunk_rows(const struct batch *batch, size_t first)
{
	return batch_rows_within(batch, first, CHUNK_BLOBS_MAX);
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
