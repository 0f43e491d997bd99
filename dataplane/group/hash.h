/* The steps from which the grouping's hashes are made. Each mixes best into its result's top bits.
 * Heads hold such hashes, so changing one needs a new BLOCK_FORMAT_VERSION. */
#pragma once

#include "weir/storage/base/common.h"

WEIR_INLINE uint64_t hash_stir(uint64_t hash)
{
	return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

/* With a 128-bit type, GCC moves the product through the stack in a crowded loop. */
WEIR_INLINE uint64_t hash_fold(uint64_t left, uint64_t right)
{
	uint64_t high;

	__asm__("mulq %2" : "+a"(left), "=d"(high) : "r"(right) : "cc");
	return left ^ high;
}

/* The two products must not cancel out for words that can be chosen without knowing `hash`. */
WEIR_INLINE uint64_t hash_add_words(uint64_t hash, const uint64_t words[4])
{
	uint64_t other = hash_stir(hash);

	return hash_fold(words[0] ^ ~other, words[1] ^ hash) ^
	       hash_fold(words[2] ^ hash_stir(other), words[3] ^ ~hash);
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
