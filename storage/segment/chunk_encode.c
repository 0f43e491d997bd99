/* Chooses a chunk's encoding, and writes it. */
#include <lz4.h>
#include <math.h>

#include "storage/segment/chunk.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

/* About what one more packed array costs, in bits. */
#define ARRAY_OVERHEAD_BITS ((size_t)128)
/* Looking up a dictionary slows a scan, so it is for values that are wider than this. */
#define DICTIONARY_WIDTH_MIN 16
#define SLOTS_PER_VALUE 4

/* Of a hash table of distinct values. */
struct slot {
	uint16_t tag; /* some bits of the hash; 0 if the slot is free */
	uint16_t code;
};

static struct packing tightest_packing(const datum *numbers, size_t count)
{
	struct packing packing = packing_measure(numbers, count);

	packing_find_step(&packing, numbers, count);
	return packing;
}

static void put_array(const datum *numbers, size_t count, struct buffer *bytes)
{
	struct packing packing = tightest_packing(numbers, count);

	packed_write(numbers, count, &packing, bytes);
}

WEIR_VECTORISED
static size_t count_runs(const datum *values, size_t rows)
{
	size_t runs = 1;

	for (size_t row = 1; row < rows; row++)
		runs += values[row] != values[row - 1];
	return runs;
}

static void put_runs(const datum *values, size_t rows, datum *scratch, struct buffer *bytes)
{
	datum *lengths = scratch + rows;
	size_t count = 0;

	for (size_t start = 0, end = 0; start < rows; start = end, count++) {
		while (end < rows && values[end] == values[start])
			end++;
		scratch[count] = values[start];
		lengths[count] = (datum)(end - start);
	}
	field_put(bytes, count, 4);
	put_array(scratch, count, bytes);
	put_array(lengths, count, bytes);
}

/* The first row has no difference of its own, so it borrows the second's. */
WEIR_VECTORISED
static void take_deltas(const datum *values, size_t rows, datum *deltas)
{
	for (size_t row = 1; row < rows; row++)
		deltas[row] = (datum)((uint64_t)values[row] - (uint64_t)values[row - 1]);
	deltas[0] = deltas[1];
}

/* Unordered values have wide differences from the start, which spares a pass over the rest. */
static unsigned delta_width(const datum *values, size_t rows, unsigned plain_width, datum *deltas)
{
	size_t sample = MIN(rows, 64);

	take_deltas(values, sample, deltas);
	if (tightest_packing(deltas, sample).width >= plain_width)
		return plain_width;
	take_deltas(values, rows, deltas);
	return tightest_packing(deltas, rows).width;
}

/* Numbers the distinct values in order of appearance. Returns how many there are, or 0 if that is
 * more than `most`. There are SLOTS_PER_VALUE * `most` slots. */
WEIR_INLINE size_t find_distinct(enum type type, const datum *values, size_t count, size_t most,
				 struct slot *slots, datum *distinct, datum *codes)
{
	size_t slot_count = SLOTS_PER_VALUE * most;
	bool boxed = type_is_boxable(type);
	size_t found = 0;

	memset(slots, 0, slot_count * sizeof(*slots));
	for (size_t i = 0; i < count; i++) {
		datum value = values[i];
		uint64_t hash = boxed ? value_hash(type, value) : random_mix((uint64_t)value);
		uint16_t tag = (uint16_t)(hash >> 48 | 1);
		size_t at = (uint32_t)hash * slot_count >> 32;

		for (; slots[at].tag; at = at + 1 < slot_count ? at + 1 : 0)
			if (slots[at].tag == tag &&
			    (distinct[slots[at].code] == value ||
			     (boxed && value_identical(type, distinct[slots[at].code], value))))
				break;
		if (!slots[at].tag) {
			if (found == most)
				return 0;
			slots[at] = (struct slot){tag, (uint16_t)found};
			distinct[found++] = value;
		}
		codes[i] = slots[at].code;
	}
	return found;
}

/* Writes a dictionary if that takes under `bits`. */
static bool try_dictionary(const datum *values, size_t rows, unsigned plain_width, size_t bits,
			   datum *codes, struct buffer *bytes)
{
	struct slot slots[SLOTS_PER_VALUE * CHUNK_DICTIONARY_MAX];
	datum distinct[CHUNK_DICTIONARY_MAX];
	size_t count = find_distinct(TYPE_INT8, values, rows, CHUNK_DICTIONARY_MAX, slots, distinct,
				     codes);

	if (!count ||
	    count * plain_width + rows * bit_width(count - 1) + ARRAY_OVERHEAD_BITS >= bits)
		return false;
	field_put(bytes, count, 4);
	put_array(distinct, count, bytes);
	put_array(codes, rows, bytes);
	return true;
}

/* Plain is the fastest to read, so another encoding must save a quarter. */
static enum chunk_encoding put_smallest(const datum *values, size_t rows,
					const struct packing *plain, datum *scratch,
					struct buffer *bytes)
{
	size_t worthwhile = rows * plain->width * 3 / 4;
	size_t as_runs =
		count_runs(values, rows) * (plain->width + bit_width(rows)) + ARRAY_OVERHEAD_BITS;
	size_t as_deltas =
		rows * delta_width(values, rows, plain->width, scratch) + ARRAY_OVERHEAD_BITS;
	size_t least = MIN(worthwhile, MIN(as_runs, as_deltas));

	if (plain->width > DICTIONARY_WIDTH_MIN && least > rows &&
	    try_dictionary(values, rows, plain->width, least, scratch + rows, bytes))
		return CHUNK_DICTIONARY;
	if (least == worthwhile) {
		packed_write(values, rows, plain, bytes);
		return CHUNK_PLAIN;
	}
	if (least == as_runs) {
		put_runs(values, rows, scratch, bytes);
		return CHUNK_RUNS;
	}
	field_put(bytes, (uint64_t)values[0] - (uint64_t)scratch[0], 8);
	put_array(scratch, rows, bytes);
	return CHUNK_DELTAS;
}

static bool scale_exactly(datum value, double power, datum *whole)
{
	double scaled = rint(datum_to_double(value) * power);

	*whole = fabs(scaled) < 0x1p53 ? (datum)scaled : 0;
	return chunk_unscale(*whole, power) == value;
}

/* Most doubles were read from short decimals. Returns the fewest decimal places that make every
 * value a whole number, or -1. */
static int scale_to_whole(const datum *values, size_t rows, datum *wholes)
{
	for (int places = 0; places <= CHUNK_PLACES_MAX; places++) {
		double power = chunk_power_of_ten(places);
		size_t row = 0;

		while (row < rows && scale_exactly(values[row], power, &wholes[row]))
			row++;
		if (row == rows)
			return places;
	}
	return -1;
}

/* Returns the encoding and its flags. `values` may be the start of `scratch`. */
static unsigned put_small(enum type type, const datum *values, size_t rows, struct packing *plain,
			  datum *scratch, struct buffer *bytes)
{
	int places = type == TYPE_FLOAT8 ? scale_to_whole(values, rows, scratch + rows) : -1;

	if (places < 0) {
		packing_find_step(plain, values, rows);
		return put_smallest(values, rows, plain, scratch + 2 * rows, bytes);
	}

	struct packing scaled = tightest_packing(scratch + rows, rows);

	field_put(bytes, (uint64_t)places, 1);
	return CHUNK_IS_DECIMAL |
	       put_smallest(scratch + rows, rows, &scaled, scratch + 2 * rows, bytes);
}

/* Returns false, and fills in zeros, if no row is inline. */
static bool fill_holes(const struct vector *vector, size_t rows, datum *filled)
{
	size_t first = 0;

	if (vector->nulls && !memchr(vector->nulls, 0, rows)) {
		memset(filled, 0, rows * sizeof(*filled));
		return false;
	}
	while (first < rows && (vector_is_null(vector, first) ||
				datum_is_boxed(vector->type, vector->values[first])))
		first++;

	datum last = first < rows ? vector->values[first] : 0;

	for (size_t row = 0; row < rows; row++) {
		datum value = vector->values[row];
		bool hole = vector_is_null(vector, row) | datum_is_boxed(vector->type, value);

		filled[row] = last = hole ? last : value;
	}
	return first < rows;
}

/* `flags` are 0 or 1. The multiplication gathers eight of them into the top byte. */
static void put_bitmap(const uint8_t *flags, size_t rows, struct buffer *bytes)
{
	size_t size = chunk_bitmap_size(rows);
	uint8_t *bitmap = memset(buffer_extend(bytes, size), 0, size);
	size_t row = 0;

	for (; row + 8 <= rows; row += 8) {
		uint64_t eight;

		memcpy(&eight, flags + row, sizeof(eight));
		bitmap[row / 8] = (uint8_t)(eight * UINT64_C(0x0102040810204080) >> 56);
	}
	for (; row < rows; row++)
		bitmap[row / 8] |= (uint8_t)(flags[row] << row % 8);
}

/* Compresses the last `size` bytes where they lie, if that saves an eighth. Returns their size. */
static size_t compress_tail(struct buffer *bytes, size_t size)
{
	size_t most = size - size / 8 - 1;
	char *compressed = buffer_reserve(bytes, most);
	int stored = LZ4_compress_default(compressed - size, compressed, (int)size, (int)most);

	if (stored <= 0)
		return size;
	memcpy(compressed - size, compressed, (size_t)stored);
	bytes->size -= size - (size_t)stored;
	return (size_t)stored;
}

static void put_heap(const datum *boxed, size_t count, enum chunk_effort effort,
		     struct buffer *bytes)
{
	uint32_t sizes[2] = {0};
	size_t sizes_at = bytes->size;

	buffer_extend(bytes, sizeof(sizes));
	for (size_t i = 0; i < count; i++) {
		const struct blob *blob = datum_blob(boxed[i]);
		size_t footprint = blob_footprint(blob);

		buffer_append(bytes, blob, footprint);
		field_put(bytes, 0, align_up(footprint, 4) - footprint);
		sizes[0] += align_up(footprint, 4);
	}
	sizes[1] = sizes[0];
	if (effort == CHUNK_SMALL && sizes[0] <= CHUNK_COMPRESSED_HEAP_MAX)
		sizes[1] = (uint32_t)compress_tail(bytes, sizes[0]);
	memcpy(bytes->data + sizes_at, sizes, sizeof(sizes));
}

static void put_boxed(const struct vector *vector, size_t rows, enum chunk_effort effort,
		      datum *scratch, struct buffer *bytes)
{
	datum *codes = scratch;
	datum *distinct = scratch + rows;
	struct slot *slots = (struct slot *)(scratch + 2 * rows);
	uint8_t *flags = (uint8_t *)distinct;
	size_t count = 0;

	for (size_t row = 0; row < rows; row++) {
		codes[count] = vector->values[row];
		flags[row] = vector->values[row] < 0 && !vector_is_null(vector, row);
		count += flags[row];
	}
	put_bitmap(flags, rows, bytes);

	size_t found = find_distinct(vector->type, codes, count, count, slots, distinct, codes);

	field_put(bytes, found, 4);
	if (found < count)
		put_array(codes, count, bytes);
	put_heap(distinct, found, effort, bytes);
}

static bool any_boxed(const struct vector *vector, size_t rows)
{
	for (size_t row = 0; row < rows; row++)
		if (datum_is_boxed(vector->type, vector->values[row]) &&
		    !vector_is_null(vector, row))
			return true;
	return false;
}

struct bounds chunk_encode(const struct vector *vector, size_t rows, enum chunk_effort effort,
			   datum *scratch, struct buffer *bytes)
{
	const datum *values = vector->values;
	struct packing plain = packing_measure(values, rows);
	struct bounds bounds = BOUNDS_EMPTY;
	bool has_inline = true;

	bounds.has_null = vector->nulls && memchr(vector->nulls, 1, rows);
	bounds.has_boxed = datum_is_boxed(vector->type, plain.min) && any_boxed(vector, rows);
	if (bounds.has_null || bounds.has_boxed) {
		has_inline = fill_holes(vector, rows, scratch);
		values = scratch;
		plain = packing_measure(values, rows);
	}

	size_t tag_at = bytes->size;
	unsigned encoding = CHUNK_PLAIN;

	field_put(bytes, 0, 1);
	if (effort == CHUNK_SMALL && plain.width > 0)
		encoding = put_small(vector->type, values, rows, &plain, scratch, bytes);
	else
		packed_write(values, rows, &plain, bytes);
	bytes->data[tag_at] = encoding | (bounds.has_null ? CHUNK_HAS_NULLS : 0) |
			      (bounds.has_boxed ? CHUNK_HAS_BOXED : 0);
	if (bounds.has_null)
		put_bitmap(vector->nulls, rows, bytes);
	if (bounds.has_boxed)
		put_boxed(vector, rows, effort, scratch, bytes);
	if (has_inline) {
		bounds.min = plain.min;
		bounds.max = plain.max;
		bounds.step = plain.step;
	}
	return bounds;
}
