/* With AVX2, one radix pass on the top digit leaves small buckets in order. Each run of buckets
 * that fits eight vectors then goes through a sorting network. That takes a third of the scattered
 * stores that a whole radix sort does. */
#include "dataplane/group/sort.h"

#include "dataplane/group/sort_network.h"

#define DIGIT_BITS_MAX 12
/* A bucket has about 2 to this power bytes. */
#define BUCKET_BITS 6

_Static_assert(SORT_SLACK_SIZE >= NETWORK_SIZE, "a network reads and writes all its keys");

/* A digit is (key - base) >> shift. */
struct digit {
	uint64_t base;
	unsigned shift;
	size_t values;
	uint32_t *tallies;
};

WEIR_AVX2 WEIR_INLINE struct digit choose_digit(const void *keys, size_t key_size, size_t count)
{
	uint32_t narrow[2] = {UINT32_MAX, 0};
	uint64_t wide[2] = {UINT64_MAX, 0};

	for (size_t i = 0; key_size == sizeof(uint32_t) && i < count; i++) {
		narrow[0] = MIN(narrow[0], ((const uint32_t *)keys)[i]);
		narrow[1] = MAX(narrow[1], ((const uint32_t *)keys)[i]);
	}
	for (size_t i = 0; key_size == sizeof(uint64_t) && i < count; i++) {
		wide[0] = MIN(wide[0], ((const uint64_t *)keys)[i]);
		wide[1] = MAX(wide[1], ((const uint64_t *)keys)[i]);
	}

	uint64_t least = key_size == sizeof(uint32_t) ? narrow[0] : wide[0];
	uint64_t span = MAX(narrow[1], wide[1]) - least;
	unsigned bits = MIN(MAX(bit_width(count * key_size >> BUCKET_BITS), 4), DIGIT_BITS_MAX);
	unsigned shift = MAX(bit_width(span), bits) - bits;

	return (struct digit){least, shift, (span >> shift) + 1};
}

/* Adds each key to its digit's tally. If `to` is given, the key goes where the tally was. */
WEIR_AVX2 WEIR_INLINE void tally_some(const uint8_t *keys, size_t key_size, size_t some,
				      struct digit digit, uint8_t *to)
{
	size_t places[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		places[i] = (key_at(keys, i, key_size) - digit.base) >> digit.shift;
		PIN(places[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++)
		places[i] = digit.tallies[places[i]]++;
	UNROLLED
	for (size_t i = 0; to && i < some; i++)
		memcpy(to + places[i] * key_size, keys + i * key_size, key_size);
}

/* Leaves each tally at the end of its bucket in `to`. */
WEIR_AVX2 WEIR_INLINE void fill_buckets(const uint8_t *keys, size_t key_size, size_t count,
					struct digit digit, uint8_t *to)
{
	uint32_t *tallies = memset(digit.tallies, 0, digit.values * sizeof(*tallies));

	FOR_EACH_RUN(at, some, count,
		     tally_some(keys + at * key_size, key_size, some, digit, NULL));
	for (uint32_t bucket = 0, total = 0; bucket < digit.values; bucket++) {
		total += tallies[bucket];
		tallies[bucket] = total - tallies[bucket];
	}
	FOR_EACH_RUN(at, some, count, tally_some(keys + at * key_size, key_size, some, digit, to));
}

/* Sorts more keys than a network takes. It may overwrite what follows `keys`, but not `spare`. */
WEIR_AVX2 WEIR_INLINE void sort_many(uint8_t *keys, size_t key_size, size_t count, uint8_t *spare)
{
	uint32_t ends[(1 << DIGIT_BITS_MAX) + 1];
	struct digit digit = choose_digit(keys, key_size, count);

	if (digit.values == 1)
		return;
	digit.tallies = ends;
	fill_buckets(keys, key_size, count, digit, spare);
	ends[digit.values] = UINT32_MAX;
	if (digit.shift == 0) {
		memcpy(keys, spare, count * key_size);
		return;
	}
	for (size_t first = 0, end = 0, bucket = 0; first < count; first = end) {
		uint8_t *from = spare + first * key_size;
		uint8_t *to = keys + first * key_size;

		while (ends[bucket] <= first + NETWORK_SIZE / key_size)
			end = ends[bucket++];
		if (end > first) {
			network_sort(from, (end - first) * key_size, key_size, to);
			continue;
		}
		end = ends[bucket++];
		sort_keys_avx2(memcpy(to, from, (end - first) * key_size), key_size, end - first,
			       from);
	}
}

WEIR_AVX2 WEIR_INLINE void sort_sized(void *keys, size_t key_size, size_t count, void *spare)
{
	if (count * key_size > NETWORK_SIZE)
		sort_many(keys, key_size, count, spare);
	else
		network_sort(keys, count * key_size, key_size, keys);
}

WEIR_AVX2 __attribute__((nonnull)) void sort_keys_avx2(void *keys, size_t key_size, size_t count,
						       void *spare)
{
	if (key_size == sizeof(uint32_t))
		sort_sized(keys, sizeof(uint32_t), count, spare);
	else
		sort_sized(keys, sizeof(uint64_t), count, spare);
}

/* A byte at a time, from the lowest. */
void sort_keys_scalar(void *keys, size_t key_size, size_t count, void *spare)
{
	for (size_t byte = 0; byte < key_size; byte++) {
		uint32_t starts[256 + 1] = {0};
		uint8_t *from = keys;

		for (size_t i = 0; i < count; i++)
			starts[from[i * key_size + byte] + 1]++;
		for (size_t value = 1; value < 256; value++)
			starts[value] += starts[value - 1];
		for (size_t i = 0; i < count; i++)
			memcpy((uint8_t *)spare + starts[from[i * key_size + byte]]++ * key_size,
			       from + i * key_size, key_size);
		keys = spare;
		spare = from;
	}
}
