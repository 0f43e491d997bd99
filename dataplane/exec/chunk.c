#include "dataplane/exec/chunk.h"

#include "weir/storage/types/slice.h"

#define CHUNK_BLOBS_MAX (256 * KIB)

struct batch batch_part(const struct batch *batch, size_t first, size_t rows, struct buffer *room)
{
	if (first == 0)
		return (struct batch){rows, batch->column_count, batch->columns};

	struct vector *columns = buffer_reserve(room, batch->column_count * sizeof(*columns));

	columns_slice(batch->columns, batch->column_count, first, columns);
	return (struct batch){rows, batch->column_count, columns};
}

size_t chunk_rows(const struct batch *batch, size_t first)
{
	return batch_rows_within(batch, first, CHUNK_BLOBS_MAX);
}

size_t chunk_write(const struct batch *batch, size_t first, struct buffer *bytes)
{
	struct buffer room = {0};
	struct batch part = batch_part(batch, first, chunk_rows(batch, first), &room);

	batch_encode(&part, bytes);
	buffer_free(&room);
	return part.rows;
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
