/* Some of a segment's blocks. */
#pragma once

#include "weir/storage/base/common.h"

#define SEGMENT_BLOCKS_MAX 256

struct block_mask {
	uint64_t words[SEGMENT_BLOCKS_MAX / 64];
};

static inline bool block_mask_has(const struct block_mask *mask, size_t block)
{
	return mask->words[block / 64] >> block % 64 & 1;
}

static inline void block_mask_add(struct block_mask *mask, size_t block)
{
	mask->words[block / 64] |= UINT64_C(1) << block % 64;
}

static inline void block_mask_remove(struct block_mask *mask, size_t block)
{
	mask->words[block / 64] &= ~(UINT64_C(1) << block % 64);
}

static inline void block_mask_subtract(struct block_mask *mask, const struct block_mask *other)
{
	for (size_t i = 0; i < COUNT_OF(mask->words); i++)
		mask->words[i] &= ~other->words[i];
}

static inline size_t block_mask_count(const struct block_mask *mask)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(mask->words); i++)
		count += (size_t)__builtin_popcountll(mask->words[i]);
	return count;
}

/* The first that it has from `block` on, or SEGMENT_BLOCKS_MAX. */
static inline size_t block_mask_next(const struct block_mask *mask, size_t block)
{
	for (; block < SEGMENT_BLOCKS_MAX; block = (block | 63) + 1)
		if (mask->words[block / 64] >> block % 64)
			return block +
			       (size_t)__builtin_ctzll(mask->words[block / 64] >> block % 64);
	return SEGMENT_BLOCKS_MAX;
}
