/* Sorts 32-bit keys with AVX2. One radix pass, on the top digit, leaves small buckets in order.
 * Each run of buckets that fits eight vectors then goes through a bitonic network, in registers.
 * That takes a third of the scattered stores that a whole radix sort does. */
#include <immintrin.h>

#include "dataplane/group/sort.h"
#include "dataplane/group/together.h"

#define LANES 8
#define ROWS 8
#define NETWORK_KEYS (LANES * ROWS)
#define DIGIT_BITS_MAX 12
/* A bucket has about 2 to this power keys. */
#define BUCKET_BITS 4

_Static_assert(SORT_SLACK_KEYS >= NETWORK_KEYS, "a network reads and writes all its keys");

WEIR_AVX2 WEIR_INLINE void put_in_order(__m256i *low, __m256i *high)
{
	__m256i least = _mm256_min_epu32(*low, *high);

	*high = _mm256_max_epu32(*low, *high);
	*low = least;
}

/* Lane i takes lane i ^ `bits`. */
WEIR_AVX2 WEIR_INLINE __m256i swap_lanes(__m256i row, int bits)
{
	if (bits == 1)
		return _mm256_shuffle_epi32(row, 0xb1);
	if (bits == 2)
		return _mm256_shuffle_epi32(row, 0x4e);
	if (bits == 3)
		return _mm256_shuffle_epi32(row, 0x1b);
	return _mm256_permutevar8x32_epi32(row, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

/* Takes from `with` the lanes whose numbers have the bit. */
WEIR_AVX2 WEIR_INLINE __m256i mix_lanes(__m256i without, __m256i with, int bit)
{
	if (bit == 1)
		return _mm256_blend_epi32(without, with, 0xaa);
	return bit == 2 ? _mm256_blend_epi32(without, with, 0xcc)
			: _mm256_blend_epi32(without, with, 0xf0);
}

/* Batcher's odd-even merge sort. */
WEIR_AVX2 WEIR_INLINE void sort_each_lane(__m256i *rows)
{
	static const uint8_t pairs[][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
					   {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
					   {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};

#pragma GCC unroll 19
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		put_in_order(&rows[pairs[i][0]], &rows[pairs[i][1]]);
}

/* Keys rise down each lane and on into the next. Merges runs of `width` lanes in pairs. */
WEIR_AVX2 WEIR_INLINE void merge_lanes(__m256i *rows, int width)
{
	UNROLLED
	for (int row = 0; row < ROWS / 2; row++) {
		__m256i low = rows[row];
		__m256i high = swap_lanes(rows[ROWS - 1 - row], 2 * width - 1);

		put_in_order(&low, &high);
		rows[row] = mix_lanes(low, high, width);
		rows[ROWS - 1 - row] = swap_lanes(mix_lanes(high, low, width), 2 * width - 1);
	}
	UNROLLED
	for (int apart = width / 2; apart > 0; apart /= 2) {
		UNROLLED
		for (int row = 0; row < ROWS; row++) {
			__m256i high = swap_lanes(rows[row], apart);

			put_in_order(&rows[row], &high);
			rows[row] = mix_lanes(rows[row], high, apart);
		}
	}
	UNROLLED
	for (int apart = ROWS / 2; apart > 0; apart /= 2) {
		UNROLLED
		for (int row = 0; row < ROWS; row++)
			if (!(row & apart))
				put_in_order(&rows[row], &rows[row + apart]);
	}
}

WEIR_AVX2 WEIR_INLINE void store_by_lane(const __m256i *rows, __m256i *to)
{
	__m256i pairs[ROWS];
	__m256i fours[ROWS];

	UNROLLED
	for (int row = 0; row < ROWS; row += 2) {
		pairs[row] = _mm256_unpacklo_epi32(rows[row], rows[row + 1]);
		pairs[row + 1] = _mm256_unpackhi_epi32(rows[row], rows[row + 1]);
	}
	UNROLLED
	for (int row = 0; row < ROWS; row += 2) {
		int from = row / 4 * 4 + row / 2 % 2;

		fours[row] = _mm256_unpacklo_epi64(pairs[from], pairs[from + 2]);
		fours[row + 1] = _mm256_unpackhi_epi64(pairs[from], pairs[from + 2]);
	}
	UNROLLED
	for (int lane = 0; lane < LANES / 2; lane++) {
		_mm256_storeu_si256(to + lane,
				    _mm256_permute2x128_si256(fours[lane], fours[lane + 4], 0x20));
		_mm256_storeu_si256(to + lane + 4,
				    _mm256_permute2x128_si256(fours[lane], fours[lane + 4], 0x31));
	}
}

WEIR_AVX2 static void sort_few(const uint32_t *from, size_t count, uint32_t *to)
{
	static const uint32_t fillers[2 * NETWORK_KEYS] = {[NETWORK_KEYS... 2 * NETWORK_KEYS - 1] =
								   UINT32_MAX};
	__m256i rows[ROWS];

	UNROLLED
	for (int row = 0; row < ROWS; row++)
		rows[row] =
			_mm256_loadu_si256((const __m256i *)from + row) |
			_mm256_loadu_si256((const __m256i *)(fillers + NETWORK_KEYS - count) + row);
	sort_each_lane(rows);
	merge_lanes(rows, 1);
	merge_lanes(rows, 2);
	merge_lanes(rows, 4);
	store_by_lane(rows, (__m256i *)to);
}

/* A digit is (key - base) >> shift. */
struct digit {
	uint32_t base;
	unsigned shift;
	uint32_t *tallies;
};

/* Adds each key to its digit's tally. If `to` is given, the key goes where the tally was. */
WEIR_AVX2 WEIR_INLINE void tally_some(const uint32_t *keys, size_t some, struct digit digit,
				      uint32_t *to)
{
	size_t places[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		places[i] = (keys[i] - digit.base) >> digit.shift;
		PIN(places[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++)
		places[i] = digit.tallies[places[i]]++;
	UNROLLED
	for (size_t i = 0; to && i < some; i++)
		to[places[i]] = keys[i];
}

WEIR_AVX2 __attribute__((nonnull)) void sort_narrow_avx2(uint32_t *keys, uint32_t *spare,
							 size_t count)
{
	uint32_t ends[(1 << DIGIT_BITS_MAX) + 1];
	uint32_t least = UINT32_MAX;
	uint32_t most = 0;

	for (size_t i = 0; i < count; i++) {
		least = MIN(least, keys[i]);
		most = MAX(most, keys[i]);
	}
	if (least >= most)
		return;

	unsigned bits = MIN(MAX(bit_width(count), 2 * BUCKET_BITS) - BUCKET_BITS, DIGIT_BITS_MAX);
	struct digit digit = {least, MAX(bit_width(most - least), bits) - bits, ends};
	size_t buckets = ((most - least) >> digit.shift) + 1;

	memset(ends, 0, buckets * sizeof(*ends));
	FOR_EACH_RUN(at, some, count, tally_some(keys + at, some, digit, NULL));
	for (uint32_t bucket = 0, total = 0; bucket < buckets; bucket++) {
		total += ends[bucket];
		ends[bucket] = total - ends[bucket];
	}
	FOR_EACH_RUN(at, some, count, tally_some(keys + at, some, digit, spare));
	ends[buckets] = UINT32_MAX;
	if (digit.shift == 0) {
		memcpy(keys, spare, count * sizeof(*keys));
		return;
	}
	for (size_t first = 0, end = 0, bucket = 0; first < count; first = end) {
		while (ends[bucket] <= first + NETWORK_KEYS)
			end = ends[bucket++];
		if (end > first) {
			sort_few(spare + first, end - first, keys + first);
			continue;
		}
		end = ends[bucket++];
		sort_narrow_avx2(memcpy(keys + first, spare + first, (end - first) * sizeof(*keys)),
				 spare + first, end - first);
	}
}
