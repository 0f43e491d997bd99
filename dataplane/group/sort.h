#pragma once

#include "weir/storage/base/common.h"

/* For code that serves arrays of 32-bit and of 64-bit keys. */
WEIR_INLINE uint64_t key_at(const void *keys, size_t index, size_t key_size)
{
	return key_size == sizeof(uint32_t) ? ((const uint32_t *)keys)[index]
					    : ((const uint64_t *)keys)[index];
}

WEIR_INLINE void key_put(void *keys, size_t index, uint64_t key, size_t key_size)
{
	if (key_size == sizeof(uint32_t))
		((uint32_t *)keys)[index] = (uint32_t)key;
	else
		((uint64_t *)keys)[index] = key;
}

/* Sorts `keys`, with `spare` as scratch space for as many. */
void sort_keys(uint64_t *keys, uint64_t *spare, size_t count);

/* The same for 32-bit keys. Both arrays have room for this many more, which may be overwritten. */
#define SORT_SLACK_KEYS 64
void sort_narrow_scalar(uint32_t *keys, uint32_t *spare, size_t count);
void sort_narrow_avx2(uint32_t *keys, uint32_t *spare, size_t count);

static inline void sort_narrow_keys(uint32_t *keys, uint32_t *spare, size_t count)
{
	(cpu_has_avx2() ? sort_narrow_avx2 : sort_narrow_scalar)(keys, spare, count);
}

/* Drops repeats from sorted keys, and returns how many are left. */
size_t drop_repeats(uint64_t *keys, size_t count);
size_t drop_narrow_repeats(uint32_t *keys, size_t count);
