/* The steps from which the grouping's hashes are made. Each mixes best into its result's top bits.
 */
#pragma once

#include "weir/storage/base/common.h"

WEIR_INLINE uint64_t hash_stir(uint64_t hash)
{
	return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

WEIR_INLINE uint64_t hash_fold(uint64_t left, uint64_t right)
{
	unsigned __int128 product = (unsigned __int128)left * right;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* For loops that are vectorised: AVX2 has only 32-bit products. */
WEIR_INLINE uint32_t hash_stir_narrow(uint32_t hash)
{
	return (hash ^ hash >> 15) * 0x85ebca6bU;
}

WEIR_INLINE uint32_t hash_add_word(uint32_t hash, uint64_t word)
{
	return hash_stir_narrow((hash ^ (uint32_t)word) * 0x9e3779b1U) + (uint32_t)(word >> 32);
}
