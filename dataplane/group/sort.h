#pragma once

#include "weir/storage/base/memory.h"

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

/* Sorts keys of 4 or 8 bytes, with `spare` as scratch space for as many. Both arrays have this many
 * bytes more, which are read, and in `keys` may be overwritten. */
#define SORT_SLACK_SIZE 256
void sort_keys_scalar(void *keys, size_t key_size, size_t count, void *spare);
void sort_keys_avx2(void *keys, size_t key_size, size_t count, void *spare);

static inline void sort_keys(void *keys, size_t key_size, size_t count, void *spare)
{
	(cpu_has_avx2() ? sort_keys_avx2 : sort_keys_scalar)(keys, key_size, count, spare);
}

struct order {
	const uint64_t *keys;	/* sorted */
	const uint32_t *places; /* that each had */
};

/* For keys from `least` to `most`. The result lies in the spare room of `memory`. */
struct order sort_places(const uint64_t *keys, size_t count, uint64_t least, uint64_t most,
			 struct buffer *memory);

/* Drops repeats from sorted keys, and returns how many are left. */
size_t drop_repeats(uint64_t *keys, size_t count);
size_t drop_narrow_repeats_scalar(uint32_t *keys, size_t count);
size_t drop_narrow_repeats_avx2(uint32_t *keys, size_t count);

static inline size_t drop_narrow_repeats(uint32_t *keys, size_t count)
{
	return (cpu_has_avx2() ? drop_narrow_repeats_avx2 : drop_narrow_repeats_scalar)(keys,
											count);
}
