/* Keeps some of a vector's eight 32-bit lanes, for which AVX2 has no instruction. */
#pragma once

#include <immintrin.h>

#include "weir/storage/base/common.h"

#define LANES 8

/* For each set of lanes, as a bit mask, their numbers: one to a byte, lowest first. */
extern const uint64_t lane_lists[1 << LANES];

/* The set of lanes in which a comparison held. A 64-bit number counts as two lanes. */
WEIR_AVX2 WEIR_INLINE unsigned lanes_where(__m256i comparison)
{
	return (unsigned)_mm256_movemask_ps((__m256)comparison);
}

/* Appends the chosen lanes, in order, and returns the new end. It overwrites a whole vector. */
WEIR_AVX2 WEIR_INLINE uint32_t *lanes_append(uint32_t *end, __m256i lanes, unsigned chosen)
{
	__m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&lane_lists[chosen]));

	_mm256_storeu_si256((__m256i *)end, _mm256_permutevar8x32_epi32(lanes, order));
	return end + __builtin_popcountll(chosen);
}
