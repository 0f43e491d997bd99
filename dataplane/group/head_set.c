/* An insert has no branch that depends on whether the key is new: it always stores, into the
 * bucket or into a dummy. Buckets are half full on average, so few overflow into the next. */
#include "dataplane/group/head_set.h"

#include <immintrin.h>

#include "weir/storage/base/random.h"

#define BUCKET_KEYS 8
#define USUAL_FILL 4
#define FULLEST_FILL 6
/* A bitmap is cleared whole, which must cost less than the probes that it saves. */
#define BITMAP_BITS_PER_HEAD 128

/* Returns a bit for each of the bucket's eight places that holds `key`. */
typedef unsigned bucket_match(const void *bucket, uint64_t key);

WEIR_INLINE unsigned match_narrow(const void *bucket, uint64_t key)
{
	unsigned matches = 0;

	for (unsigned i = 0; i < BUCKET_KEYS; i++)
		matches |= (unsigned)(((const uint32_t *)bucket)[i] == key) << i;
	return matches;
}

WEIR_INLINE unsigned match_wide(const void *bucket, uint64_t key)
{
	unsigned matches = 0;

	for (unsigned i = 0; i < BUCKET_KEYS; i++)
		matches |= (unsigned)(((const uint64_t *)bucket)[i] == key) << i;
	return matches;
}

WEIR_AVX2 WEIR_INLINE unsigned match_narrow_avx2(const void *bucket, uint64_t key)
{
	__m256i equal = _mm256_cmpeq_epi32(_mm256_load_si256(bucket), _mm256_set1_epi32((int)key));

	return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(equal));
}

WEIR_AVX2 WEIR_INLINE unsigned match_wide_avx2(const void *bucket, uint64_t key)
{
	__m256i keys = _mm256_set1_epi64x((long long)key);
	__m256i low = _mm256_cmpeq_epi64(_mm256_load_si256(bucket), keys);
	__m256i high = _mm256_cmpeq_epi64(_mm256_load_si256((const __m256i *)bucket + 1), keys);

	return (unsigned)(_mm256_movemask_pd(_mm256_castsi256_pd(low)) |
			  _mm256_movemask_pd(_mm256_castsi256_pd(high)) << 4);
}

WEIR_INLINE size_t insert_hashed(const struct head_set *set, const uint64_t *heads, size_t count,
				 uint64_t *fresh, size_t key_size, bucket_match *match)
{
	const struct head_set local = *set;
	uint8_t *buckets = local.memory;
	uint32_t homes[BATCH_ROWS];
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t hash = spread_key((heads[i] >> local.shift) - local.base, local.seed);

		homes[i] = (uint32_t)((hash >> 32) * local.bucket_count >> 32);
		__builtin_prefetch(buckets + homes[i] * BUCKET_KEYS * key_size, 1);
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t head = heads[i];
		uint64_t key = (head >> local.shift) - local.base;
		size_t bucket = homes[i];
		size_t fill;
		size_t is_new;

		for (;;) {
			unsigned matches = match(buckets + bucket * BUCKET_KEYS * key_size, key);

			fill = local.fill[bucket];
			is_new = (matches & ((1U << fill) - 1)) == 0;
			if (__builtin_expect(fill + is_new <= BUCKET_KEYS, 1))
				break;
			bucket = bucket + 1 == local.bucket_count ? 0 : bucket + 1;
		}

		/* The dummy is the place just before the first bucket. */
		ptrdiff_t place = (ptrdiff_t)((bucket * BUCKET_KEYS + fill) | (is_new - 1));

		memcpy(buckets + place * (ptrdiff_t)key_size, &key, key_size);
		local.fill[bucket] = (uint8_t)(fill + is_new);
		fresh[found] = head;
		found += is_new;
	}
	return found;
}

#define KERNEL(name, key_size, target)                                                             \
	target static size_t insert_##name(struct head_set *set, const uint64_t *heads,            \
					   size_t count, uint64_t *fresh)                          \
	{                                                                                          \
		return insert_hashed(set, heads, count, fresh, key_size, match_##name);            \
	}

KERNEL(narrow, 4, )
KERNEL(wide, 8, )
KERNEL(narrow_avx2, 4, WEIR_AVX2)
KERNEL(wide_avx2, 8, WEIR_AVX2)

WEIR_VECTORISED
static size_t insert_bitmap(struct head_set *set, const uint64_t *heads, size_t count,
			    uint64_t *fresh)
{
	const struct head_set local = *set;
	uint64_t *words = local.memory;
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t key = (heads[i] >> local.shift) - local.base;
		uint64_t word = words[key / 64];

		words[key / 64] = word | UINT64_C(1) << key % 64;
		fresh[found] = heads[i];
		found += ~word >> key % 64 & 1;
	}
	return found;
}

#define DUMMY_SIZE 64

static void release(struct head_set *set)
{
	if (set->memory)
		memory_free(set->budget, (uint8_t *)set->memory - DUMMY_SIZE);
	set->memory = NULL;
	set->memory_size = 0;
}

static void reserve(struct head_set *set, size_t size)
{
	if (size <= set->memory_size && set->memory_size <= MAX(4 * size, 256 * KIB))
		return;
	release(set);
	set->memory_size = size + size / 4;
	set->memory =
		(uint8_t *)memory_alloc(set->budget, DUMMY_SIZE + set->memory_size) + DUMMY_SIZE;
}

static void clear_buckets(struct head_set *set, size_t expected)
{
	set->bucket_count = expected / USUAL_FILL + 1;

	size_t keys_size = set->bucket_count * BUCKET_KEYS * set->key_size;

	reserve(set, keys_size + set->bucket_count);
	set->fill = memset((uint8_t *)set->memory + keys_size, 0, set->bucket_count);
}

void head_set_reset(struct head_set *set, struct interval interval, unsigned shift, size_t expected)
{
	uint64_t largest = (interval.high >> shift) - (interval.low >> shift);
	bool avx2 = cpu_has_avx2() && !set->scalar;

	set->shift = shift;
	set->base = interval.low >> shift;
	set->seed = random_mix((uintptr_t)set);
	set->count = 0;
	if (largest / BITMAP_BITS_PER_HEAD <= expected) {
		size_t size = (largest / 64 + 1) * sizeof(uint64_t);

		reserve(set, size);
		memset(set->memory, 0, size);
		set->key_size = 0;
		return;
	}
	if (largest <= UINT32_MAX) {
		set->key_size = sizeof(uint32_t);
		set->insert = avx2 ? insert_narrow_avx2 : insert_narrow;
	} else {
		set->key_size = sizeof(uint64_t);
		set->insert = avx2 ? insert_wide_avx2 : insert_wide;
	}
	clear_buckets(set, expected);
}

void head_set_free(struct head_set *set)
{
	release(set);
}

static void grow(struct head_set *set, size_t expected)
{
	struct head_set old = *set;
	uint64_t heads[BATCH_ROWS];
	size_t count = 0;

	set->memory = NULL;
	set->memory_size = 0;
	clear_buckets(set, expected);
	for (size_t bucket = 0; bucket < old.bucket_count; bucket++) {
		for (size_t i = 0; i < old.fill[bucket]; i++) {
			size_t place = bucket * BUCKET_KEYS + i;
			uint64_t key = old.key_size == sizeof(uint32_t)
					       ? ((uint32_t *)old.memory)[place]
					       : ((uint64_t *)old.memory)[place];

			heads[count++] = (key + old.base) << old.shift;
		}
		if (count > BATCH_ROWS - BUCKET_KEYS || bucket + 1 == old.bucket_count) {
			set->insert(set, heads, count, heads);
			count = 0;
		}
	}
	release(&old);
}

size_t head_set_insert(struct head_set *set, const uint64_t *heads, size_t count, uint64_t *fresh)
{
	if (head_set_is_bitmap(set)) {
		count = insert_bitmap(set, heads, count, fresh);
	} else {
		if (set->count + count > set->bucket_count * FULLEST_FILL)
			grow(set, 2 * (set->count + count));
		count = set->insert(set, heads, count, fresh);
	}
	set->count += count;
	return count;
}
