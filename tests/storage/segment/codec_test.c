#include "weir/storage/segment/codec.h"

#include "storage/segment/chunk.h"
#include "tests/storage/segment/shapes.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/segment/bitpack.h"
#include "weir/storage/types/value.h"

static struct error err;

static struct batch make_rows(const struct shape *shape, size_t first, size_t rows,
			      struct batch_builder *builder)
{
	batch_builder_init(builder, NULL, &shape->type, 1);
	for (size_t row = first; row < first + rows; row++) {
		shape_set(shape, row, builder, 0);
		batch_builder_end_row(builder);
	}
	return batch_builder_view(builder);
}

static void batches_round_trip(void **state)
{
	static const size_t sizes[] = {0, 1, 2, 63, 64, 65, BATCH_ROWS};
	const struct shape *shape = *state;
	struct batch_decoder *decoder = batch_decoder_create(NULL, &shape->type, 1);

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct batch_builder builder;
		struct batch batch = make_rows(shape, 0, sizes[i], &builder);
		struct buffer bytes = {0};

		batch_encode(&batch, &bytes);
		batch_builder_free(&builder);
		assert_int_equal(batch_encoded_size(bytes.data), bytes.size);
		assert_true(batch_decode(decoder, (struct span){bytes.data, bytes.size - 1}, &batch,
					 &err) < 0);
		assert_ok(
			batch_decode(decoder, (struct span){bytes.data, bytes.size}, &batch, &err),
			&err);
		buffer_free(&bytes);
		assert_ok(batch_validate(&batch, &err), &err);
		assert_int_equal(batch.rows, sizes[i]);
		for (size_t row = 0; row < batch.rows; row++)
			assert_true(shape_matches(shape, row, batch.columns, row));
	}
	batch_decoder_destroy(decoder);
}

static void assert_safe(const struct chunk_reader *reader, const struct vector *vector, size_t rows)
{
	for (size_t row = 0; row < rows; row++) {
		datum value = vector->values[row];

		if (datum_is_boxed(vector->type, value)) {
			const uint8_t *start = (const uint8_t *)datum_blob(value);

			assert_true(start >= reader->heap.data &&
				    start + blob_footprint(datum_blob(value)) <=
					    reader->heap.data + reader->heap.capacity);
		} else if (vector->type == TYPE_TEXT) {
			assert_true(datum_to_text(&value).size <= TEXT_INLINE_MAX);
		}
	}
}

static void changed_bytes_never_give_a_wild_value(void **state)
{
	enum {
		ROWS = 200
	};
	const struct shape *shape = *state;
	datum scratch[CHUNK_SCRATCH_COUNT(ROWS)];
	struct batch_builder builder;
	struct batch batch = make_rows(shape, 400, ROWS, &builder);
	struct buffer bytes = {0};
	struct chunk_reader reader;
	uint64_t seed = 1;
	size_t refused = 0;

	chunk_reader_init(&reader, NULL, shape->type);
	chunk_encode(batch.columns, ROWS, CHUNK_SMALL, scratch, &bytes);
	buffer_reserve(&bytes, BITPACK_SLACK);
	for (int round = 0; round < 3000; round++) {
		size_t at = random_below(&seed, round % 2 ? bytes.size : MIN(bytes.size, 40));
		uint8_t change = (uint8_t)random_next(&seed);
		struct field_reader fields = {bytes.data, bytes.size};
		struct vector vector;

		bytes.data[at] ^= change;
		if (chunk_reader_open(&reader, &fields, ROWS) &&
		    chunk_reader_next(&reader, ROWS, &vector))
			assert_safe(&reader, &vector, ROWS);
		else
			refused++;
		bytes.data[at] ^= change;
	}
	assert_true(refused > 0);
	chunk_reader_free(&reader);
	buffer_free(&bytes);
	batch_builder_free(&builder);
}

static const struct stray_case {
	const char *name;
	enum type type;
	datum value;
} stray_cases[] = {
	{"a boolean of 2", TYPE_BOOL, 2},
	{"a smallint of 17 bits", TYPE_INT2, 1 << 16},
	{"an address of 33 bits", TYPE_INET, INT64_C(1) << 32},
	{"a number that passes for a pointer", TYPE_INET, -8},
	{"inline text of 8 bytes", TYPE_TEXT, INT64_C(8) << 56},
	{"text that is not UTF-8", TYPE_TEXT, INT64_C(1) << 56 | 0xff},
};

static void a_value_outside_its_type_is_refused(void **state)
{
	const struct stray_case *test = *state;
	struct batch batch = {1, 1, &(struct vector){TYPE_INT8, &test->value}};
	struct batch_decoder *decoder = batch_decoder_create(NULL, &test->type, 1);
	struct buffer bytes = {0};

	batch_encode(&batch, &bytes);

	int rc = batch_decode(decoder, (struct span){bytes.data, bytes.size}, &batch, &err);

	assert_int_equal(rc < 0 ? rc : batch_validate(&batch, &err), -EBADMSG);
	buffer_free(&bytes);
	batch_decoder_destroy(decoder);
}

#define SLOPE_ROWS ((size_t)3 * BATCH_ROWS + 100)

static const struct slope_case {
	const char *name;
	datum start, step;
	size_t wanted_row;
	size_t batches_ruled_out; /* of four */
} slope_cases[] = {
	{"the very first row", -5000, 7, 0, 3},
	{"the first row of a batch", -5000, 7, BATCH_ROWS, 3},
	{"the last row of a batch", 0, 1000, 2 * BATCH_ROWS - 1, 2},
	{"the very last row", 0, 7, SLOPE_ROWS - 1, 3},
	{"values that fall", 0, -7, 1500, 0},
	{"values that wrap around", INT64_MAX - 10000, 7, 2000, 3},
};

static void only_unwanted_batches_are_ruled_out(void **state)
{
	static datum values[SLOPE_ROWS], scratch[CHUNK_SCRATCH_COUNT(SLOPE_ROWS)];
	const struct slope_case *test = *state;
	struct buffer bytes = {0};
	struct chunk_reader reader;
	struct vector vector;
	size_t ruled_out = 0;

	for (size_t row = 0; row < SLOPE_ROWS; row++)
		values[row] = (datum)((uint64_t)test->start + row * (uint64_t)test->step + row % 3);
	chunk_encode(&(struct vector){TYPE_INT8, values}, SLOPE_ROWS, CHUNK_SMALL, scratch, &bytes);
	buffer_reserve(&bytes, BITPACK_SLACK);

	value_rank rank = rank_of(TYPE_INT8, values[test->wanted_row]);
	struct rank_range range = {rank, rank};
	struct rank_set set = rank_set_of_ranges(&range, 1);

	chunk_reader_init(&reader, NULL, TYPE_INT8);
	assert_true(chunk_reader_open(&reader, &(struct field_reader){bytes.data, bytes.size},
				      SLOPE_ROWS));
	for (size_t first = 0; first < SLOPE_ROWS; first += BATCH_ROWS) {
		size_t count = MIN(BATCH_ROWS, SLOPE_ROWS - first);

		if (chunk_reader_rule_out(&reader, count, &set)) {
			assert_int_not_equal(first / BATCH_ROWS, test->wanted_row / BATCH_ROWS);
			ruled_out++;
			continue;
		}
		assert_true(chunk_reader_next(&reader, count, &vector));
		assert_memory_equal(vector.values, values + first, count * sizeof(datum));
	}
	assert_int_equal(ruled_out, test->batches_ruled_out);
	chunk_reader_free(&reader);
	buffer_free(&bytes);
}

int main(void)
{
	return run_cases(slope_cases, only_unwanted_batches_are_ruled_out) +
	       run_cases(shapes, batches_round_trip) +
	       run_cases(shapes, changed_bytes_never_give_a_wild_value) +
	       run_cases(stray_cases, a_value_outside_its_type_is_refused);
}
