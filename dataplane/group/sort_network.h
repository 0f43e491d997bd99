/* A bitonic network that sorts eight AVX2 vectors of keys, of 4 or 8 bytes each, in registers. */
#pragma once

#include <immintrin.h>

#include "dataplane/group/together.h"
#include "weir/storage/base/common.h"

#define NETWORK_ROWS 8
#define NETWORK_SIZE (NETWORK_ROWS * sizeof(__m256i))

/* AVX2 compares 8-byte keys only as signed numbers, so they have their top bit flipped here. */
WEIR_AVX2 WEIR_INLINE __m256i flip_signs(__m256i row, size_t key_size)
{
	return _mm256_xor_si256(row,
				_mm256_set1_epi64x(key_size == sizeof(uint32_t) ? 0 : INT64_MIN));
}

WEIR_AVX2 WEIR_INLINE void put_in_order(__m256i *low, __m256i *high, size_t key_size)
{
	__m256i one = *low;
	__m256i other = *high;

	if (key_size == sizeof(uint32_t)) {
		*low = _mm256_min_epu32(one, other);
		*high = _mm256_max_epu32(one, other);
		return;
	}

	__m256d swaps = (__m256d)_mm256_cmpgt_epi64(one, other);

	*low = (__m256i)_mm256_blendv_pd((__m256d)one, (__m256d)other, swaps);
	*high = (__m256i)_mm256_blendv_pd((__m256d)other, (__m256d)one, swaps);
}

/* The key at byte i of the row takes the one at byte i ^ `bits`. */
WEIR_AVX2 WEIR_INLINE __m256i swap_lanes(__m256i row, size_t bits)
{
	if (bits == 4)
		return _mm256_shuffle_epi32(row, 0xb1);
	if (bits == 8)
		return _mm256_shuffle_epi32(row, 0x4e);
	if (bits == 12)
		return _mm256_shuffle_epi32(row, 0x1b);
	if (bits == 24)
		return _mm256_permute4x64_epi64(row, 0x1b);
	return _mm256_permutevar8x32_epi32(row, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

/* Takes from `with` the bytes whose numbers have the bit. */
WEIR_AVX2 WEIR_INLINE __m256i mix_lanes(__m256i without, __m256i with, size_t bit)
{
	if (bit == 4)
		return _mm256_blend_epi32(without, with, 0xaa);
	return bit == 8 ? _mm256_blend_epi32(without, with, 0xcc)
			: _mm256_blend_epi32(without, with, 0xf0);
}

/* Batcher's odd-even merge sort. */
WEIR_AVX2 WEIR_INLINE void sort_each_lane(__m256i *rows, size_t key_size)
{
	static const uint8_t pairs[][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
					   {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
					   {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};

#pragma GCC unroll 19
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		put_in_order(&rows[pairs[i][0]], &rows[pairs[i][1]], key_size);
}

/* Keys rise down each lane and on into the next. Merges runs that are `width` bytes of each row, in
 * pairs. */
WEIR_AVX2 WEIR_INLINE void merge_lanes(__m256i *rows, size_t width, size_t key_size)
{
	UNROLLED
	for (int row = 0; row < NETWORK_ROWS / 2; row++) {
		__m256i low = rows[row];
		__m256i high = swap_lanes(rows[NETWORK_ROWS - 1 - row], 2 * width - key_size);

		put_in_order(&low, &high, key_size);
		rows[row] = mix_lanes(low, high, width);
		rows[NETWORK_ROWS - 1 - row] =
			swap_lanes(mix_lanes(high, low, width), 2 * width - key_size);
	}
	UNROLLED
	for (size_t apart = width / 2; apart >= key_size; apart /= 2) {
		UNROLLED
		for (int row = 0; row < NETWORK_ROWS; row++) {
			__m256i high = swap_lanes(rows[row], apart);

			put_in_order(&rows[row], &high, key_size);
			rows[row] = mix_lanes(rows[row], high, apart);
		}
	}
	UNROLLED
	for (int apart = NETWORK_ROWS / 2; apart > 0; apart /= 2) {
		UNROLLED
		for (int row = 0; row < NETWORK_ROWS; row++)
			if (!(row & apart))
				put_in_order(&rows[row], &rows[row + apart], key_size);
	}
}

/* Each half of a row comes to hold 16 bytes of one lane. */
WEIR_AVX2 WEIR_INLINE void store_by_lane(__m256i *rows, size_t key_size, __m256i *to)
{
	__m256i halves[NETWORK_ROWS];

	UNROLLED
	for (int row = 0; key_size == sizeof(uint32_t) && row < NETWORK_ROWS; row += 2) {
		__m256i first = rows[row];

		rows[row] = _mm256_unpacklo_epi32(first, rows[row + 1]);
		rows[row + 1] = _mm256_unpackhi_epi32(first, rows[row + 1]);
	}
	UNROLLED
	for (int row = 0; row < NETWORK_ROWS; row += 2) {
		int from = key_size == sizeof(uint32_t) ? row / 4 * 4 + row / 2 % 2 : row;
		int with = from + (key_size == sizeof(uint32_t) ? 2 : 1);

		halves[row] = _mm256_unpacklo_epi64(rows[from], rows[with]);
		halves[row + 1] = _mm256_unpackhi_epi64(rows[from], rows[with]);
	}
	UNROLLED
	for (int row = 0; row < NETWORK_ROWS / 2; row++) {
		int from = key_size == sizeof(uint32_t) ? row : row % 2 * 4 + row / 2;
		int with = from + (key_size == sizeof(uint32_t) ? 4 : 2);

		_mm256_storeu_si256(to + row,
				    _mm256_permute2x128_si256(halves[from], halves[with], 0x20));
		_mm256_storeu_si256(to + row + 4,
				    _mm256_permute2x128_si256(halves[from], halves[with], 0x31));
	}
}

/* Sorts the first `size` bytes. It reads and writes NETWORK_SIZE. */
WEIR_AVX2 WEIR_INLINE void network_sort(const void *from, size_t size, size_t key_size, void *to)
{
	static const uint8_t fillers[2 * NETWORK_SIZE] = {[NETWORK_SIZE... 2 * NETWORK_SIZE - 1] =
								  UINT8_MAX};
	__m256i rows[NETWORK_ROWS];

	UNROLLED
	for (int row = 0; row < NETWORK_ROWS; row++)
		rows[row] = flip_signs(
			_mm256_loadu_si256((const __m256i *)from + row) |
				_mm256_loadu_si256(
					(const __m256i *)(fillers + NETWORK_SIZE - size) + row),
			key_size);
	sort_each_lane(rows, key_size);
	UNROLLED
	for (size_t width = key_size; width < sizeof(__m256i); width *= 2)
		merge_lanes(rows, width, key_size);
	UNROLLED
	for (int row = 0; row < NETWORK_ROWS; row++)
		rows[row] = flip_signs(rows[row], key_size);
	store_by_lane(rows, key_size, to);
}
