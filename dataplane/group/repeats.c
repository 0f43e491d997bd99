/* Dropping repeats from sorted keys. */
#include "dataplane/group/sort.h"
#include "weir/storage/types/lanes.h"

/* Goes on from key `at`, when `kept` are kept. */
WEIR_INLINE size_t keep_firsts(void *keys, size_t key_size, size_t at, size_t kept, size_t count)
{
	for (uint64_t last = kept ? key_at(keys, kept - 1, key_size) : 0; at < count; at++) {
		uint64_t key = key_at(keys, at, key_size);

		key_put(keys, kept, key, key_size);
		kept += key != last;
		last = key;
	}
	return kept;
}

size_t drop_repeats(uint64_t *keys, size_t count)
{
	return keep_firsts(keys, sizeof(*keys), 1, MIN(count, 1), count);
}

size_t drop_narrow_repeats_scalar(uint32_t *keys, size_t count)
{
	return keep_firsts(keys, sizeof(*keys), 1, MIN(count, 1), count);
}

WEIR_AVX2 size_t drop_narrow_repeats_avx2(uint32_t *keys, size_t count)
{
	if (count < 1 + 2 * LANES)
		return drop_narrow_repeats_scalar(keys, count);

	__m256i before = _mm256_loadu_si256((const __m256i *)keys);
	uint32_t *end = keys + 1;
	size_t at = 1;

	for (; at + LANES + LANES <= count; at += LANES) {
		__m256i some = _mm256_loadu_si256((const __m256i *)(keys + at));
		unsigned repeats = lanes_where(_mm256_cmpeq_epi32(some, before));

		/* They are read now, since the store may spoil the first. */
		before = _mm256_loadu_si256((const __m256i *)(keys + at + LANES - 1));
		end = lanes_append(end, some, repeats ^ UINT8_MAX);
	}
	return keep_firsts(keys, sizeof(*keys), at, (size_t)(end - keys), count);
}
