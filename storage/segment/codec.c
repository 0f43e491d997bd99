/* An encoded batch is its size, its numbers of rows and columns, and a chunk for each column. */
#include "weir/storage/segment/codec.h"

#include "storage/segment/chunk.h"
#include "weir/storage/segment/bitpack.h"
#include "weir/storage/types/value.h"

struct batch_decoder {
	size_t column_count;
	struct buffer padded; /* the bytes, with the slack that unpacking needs */
	struct vector *columns;
	struct chunk_reader readers[];
};

void batch_encode(const struct batch *batch, struct buffer *bytes)
{
	datum scratch[CHUNK_SCRATCH_COUNT(BATCH_ROWS)];
	size_t start = bytes->size;

	field_put(bytes, 0, BATCH_PREFIX_SIZE);
	field_put(bytes, batch->rows, 2);
	field_put(bytes, batch->column_count, 2);
	for (size_t i = 0; i < batch->column_count && batch->rows > 0; i++)
		chunk_encode(&batch->columns[i], batch->rows, CHUNK_QUICK, scratch, bytes);

	uint32_t size = (uint32_t)(bytes->size - start);

	memcpy(bytes->data + start, &size, sizeof(size));
}

struct batch_decoder *batch_decoder_create(struct budget *budget, const enum type *types,
					   size_t column_count)
{
	struct batch_decoder *decoder = memory_zalloc(
		budget, sizeof(*decoder) + column_count * sizeof(decoder->readers[0]));

	decoder->column_count = column_count;
	decoder->padded.budget = budget;
	decoder->columns = memory_alloc(budget, column_count * sizeof(*decoder->columns));
	for (size_t i = 0; i < column_count; i++) {
		chunk_reader_init(&decoder->readers[i], budget, types[i]);
		decoder->columns[i] = (struct vector){types[i], decoder->readers[i].store->values};
	}
	return decoder;
}

void batch_decoder_destroy(struct batch_decoder *decoder)
{
	if (!decoder)
		return;

	struct budget *budget = decoder->padded.budget;

	for (size_t i = 0; i < decoder->column_count; i++)
		chunk_reader_free(&decoder->readers[i]);
	buffer_free(&decoder->padded);
	memory_free(budget, decoder->columns);
	memory_free(budget, decoder);
}

int batch_decode(struct batch_decoder *decoder, struct span bytes, struct batch *batch,
		 struct error *err)
{
	struct field_reader fields = {buffer_reserve(&decoder->padded, bytes.size + BITPACK_SLACK),
				      bytes.size};

	buffer_append(&decoder->padded, bytes.data, bytes.size);
	decoder->padded.size = 0;

	size_t size = field_get(&fields, BATCH_PREFIX_SIZE);
	size_t rows = field_get(&fields, 2);
	bool sound = field_get(&fields, 2) == decoder->column_count && size == bytes.size &&
		     rows <= BATCH_ROWS;

	for (size_t i = 0; sound && i < decoder->column_count && rows > 0; i++)
		sound = chunk_reader_open(&decoder->readers[i], &fields, rows) &&
			chunk_reader_next(&decoder->readers[i], rows, &decoder->columns[i]);
	if (!sound || fields.failed || fields.left > 0)
		return error_set(err, -EBADMSG, "a batch of rows is malformed");
	*batch = (struct batch){rows, decoder->column_count, decoder->columns};
	return 0;
}

/* For these types, whatever lies between two valid inline datums is valid. */
static bool is_valid_by_range(enum type type)
{
	return type <= TYPE_INT8 || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ ||
	       type == TYPE_INET;
}

static bool vector_is_valid(const struct vector *vector, size_t rows)
{
	struct packing range = packing_measure(vector->values, rows);

	/* The extremes stand for infinity, and have a gap beside them. */
	if (is_valid_by_range(vector->type) && !datum_is_boxed(vector->type, range.min) &&
	    range.min > INT64_MIN && range.max < INT64_MAX)
		return value_is_valid(vector->type, range.min) &&
		       value_is_valid(vector->type, range.max);
	for (size_t row = 0; row < rows; row++)
		if (!vector_is_null(vector, row) &&
		    !value_is_valid(vector->type, vector->values[row]))
			return false;
	return true;
}

int batch_validate(const struct batch *batch, struct error *err)
{
	for (size_t i = 0; i < batch->column_count && batch->rows > 0; i++)
		if (!vector_is_valid(&batch->columns[i], batch->rows))
			return error_set(err, -EBADMSG, "a batch of rows holds an invalid %s",
					 type_name(batch->columns[i].type));
	return 0;
}
