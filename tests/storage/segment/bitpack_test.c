#include "weir/storage/segment/bitpack.h"

#include <glib.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"

static const struct count_case {
	const char *name;
	size_t count;
} count_cases[] = {
	{"no numbers", 0},	{"one number", 1},    {"less than a vector step", 7},
	{"one vector step", 8}, {"a ragged end", 29}, {"a whole batch", 1024},
};

static uint64_t read_bit_by_bit(const uint8_t *packed, size_t index, unsigned width)
{
	uint64_t number = 0;

	for (size_t i = 0, bit = index * width; i < width; i++, bit++)
		number |= (uint64_t)(packed[bit / 8] >> bit % 8 & 1) << i;
	return number;
}

static void check_width(size_t count, unsigned width)
{
	uint64_t seed = width;
	uint64_t base = random_next(&seed);
	uint64_t mask = width ? UINT64_MAX >> (64 - width) : 0;
	g_autofree uint64_t *values = g_new(uint64_t, count + 1);
	g_autofree uint64_t *fast = g_new0(uint64_t, count + 1);
	g_autofree uint64_t *plain = g_new0(uint64_t, count + 1);
	g_autofree uint8_t *packed = g_malloc(bitpack_size(count, width) + BITPACK_SLACK);

	memset(packed, 0xff, bitpack_size(count, width) + BITPACK_SLACK);
	for (size_t i = 0; i < count; i++)
		values[i] = base + (i % 5 ? random_next(&seed) & mask : mask);
	bitpack_pack(values, count, base, width, packed);
	bitpack_unpack(packed, count, base, width, fast);
	bitpack_unpack_scalar(packed, count, base, width, plain);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(base + read_bit_by_bit(packed, i, width), values[i]);
		assert_int_equal(fast[i], values[i]);
		assert_int_equal(plain[i], values[i]);
	}
	assert_int_equal(fast[count], 0);
	if (width > BITPACK_SUMMED_WIDTH_MAX)
		return;

	g_autofree uint32_t *sums = g_new0(uint32_t, count + 1);
	uint32_t sum = 0;

	bitpack_unpack_sums(packed, count, width, sums);
	for (size_t i = 0; i < count; i++) {
		sum += (uint32_t)(values[i] - base);
		assert_int_equal(sums[i], sum);
	}
	assert_int_equal(sums[count], 0);
}

static void check_differences(size_t count, unsigned width)
{
	g_autofree uint32_t *sums = g_new(uint32_t, count);
	g_autofree uint8_t *packed = g_malloc(bitpack_size(count, width) + BITPACK_SLACK);
	uint64_t seed = width;

	for (size_t i = 0; i < count; i++)
		sums[i] = i ? sums[i - 1] + random_below(&seed, UINT64_C(1) << width) : 77;
	bitpack_pack_differences(sums, count, width, packed);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(read_bit_by_bit(packed, i, width), i ? sums[i] - sums[i - 1] : 0);
}

static void every_width_round_trips(void **state)
{
	const struct count_case *test = *state;

	for (unsigned width = 0; width <= 64; width++)
		check_width(test->count, width);
	for (unsigned width = 0; width <= 32; width++)
		check_differences(test->count, width);
}

int main(void)
{
	return run_cases(count_cases, every_width_round_trips);
}
