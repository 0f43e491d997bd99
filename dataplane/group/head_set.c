/* A bucket holds eight keys, filled from the front; zero marks an empty place. The vector kernels
 * have no branch that depends on whether a key is new. They write the whole bucket back either way,
 * since a store whose address waits for the comparison would hold up the loads behind it. Buckets
 * are half full on average, so few overflow into the next. */
#include "dataplane/group/head_set.h"

#include <immintrin.h>

#include "dataplane/group/sort.h"
#include "weir/storage/base/random.h"

#define BUCKET_KEYS 8
#define USUAL_FILL 4
#define FULLEST_FILL 6
/* A bitmap is cleared whole, which must cost less than the probes that it saves. */
#define BITMAP_BITS_PER_HEAD 128

/* A batch of heads, made ready for the buckets. */
struct probes {
	union {
		uint32_t narrow[BATCH_ROWS];
		uint64_t wide[BATCH_ROWS];
	};
	uint32_t homes[BATCH_ROWS];
};

/* Puts probe `index` in the bucket, unless that is full of others: then it returns false. */
typedef bool bucket_insert(void *bucket, const struct probes *probes, size_t index, size_t *is_new);

WEIR_INLINE bool put_scalar(void *bucket, uint64_t key, size_t key_size, size_t *is_new)
{
	for (size_t i = 0; i < BUCKET_KEYS; i++) {
		uint64_t held = key_at(bucket, i, key_size);

		if (held == key || held == 0) {
			memcpy((uint8_t *)bucket + i * key_size, &key, key_size);
			*is_new = held != key;
			return true;
		}
	}
	return false;
}

WEIR_INLINE bool put_narrow(void *bucket, const struct probes *probes, size_t index, size_t *is_new)
{
	return put_scalar(bucket, probes->narrow[index], sizeof(uint32_t), is_new);
}

WEIR_INLINE bool put_wide(void *bucket, const struct probes *probes, size_t index, size_t *is_new)
{
	return put_scalar(bucket, probes->wide[index], sizeof(uint64_t), is_new);
}

#define ONE_PLACE_EACH                                                                             \
	{                                                                                          \
		{-1}, {[1] = -1}, {[2] = -1}, {[3] = -1}, {[4] = -1}, {[5] = -1}, {[6] = -1},      \
			{[7] = -1},                                                                \
	}

WEIR_AVX2 WEIR_INLINE bool put_narrow_avx2(void *bucket, const struct probes *probes, size_t index,
					   size_t *is_new)
{
	static const _Alignas(32) int32_t places[BUCKET_KEYS][BUCKET_KEYS] = ONE_PLACE_EACH;
	__m256i key = _mm256_set1_epi32((int)probes->narrow[index]);
	__m256i held = _mm256_load_si256(bucket);
	__m256i same = _mm256_cmpeq_epi32(held, key);
	__m256i empty = _mm256_cmpeq_epi32(held, _mm256_setzero_si256());
	unsigned usable = (unsigned)_mm256_movemask_ps((__m256)(same | empty));

	if (__builtin_expect(!usable, 0))
		return false;
	*(__m256i *)bucket = held | (key & *(const __m256i *)places[__builtin_ctz(usable)]);
	*is_new = _mm256_movemask_ps((__m256)same) == 0;
	return true;
}

WEIR_AVX2 WEIR_INLINE bool put_wide_avx2(void *bucket, const struct probes *probes, size_t index,
					 size_t *is_new)
{
	static const _Alignas(32) int64_t places[BUCKET_KEYS][BUCKET_KEYS] = ONE_PLACE_EACH;
	__m256i *halves = bucket;
	__m256i key = _mm256_set1_epi64x((long long)probes->wide[index]);
	__m256i zero = _mm256_setzero_si256();
	__m256i front = halves[0];
	__m256i back = halves[1];
	__m256i same_front = _mm256_cmpeq_epi64(front, key);
	__m256i same_back = _mm256_cmpeq_epi64(back, key);
	unsigned usable =
		(unsigned)_mm256_movemask_pd(
			(__m256d)(same_front | _mm256_cmpeq_epi64(front, zero))) |
		(unsigned)_mm256_movemask_pd((__m256d)(same_back | _mm256_cmpeq_epi64(back, zero)))
			<< 4;

	if (__builtin_expect(!usable, 0))
		return false;

	const __m256i *place = (const __m256i *)places[__builtin_ctz(usable)];

	halves[0] = front | (key & place[0]);
	halves[1] = back | (key & place[1]);
	*is_new = _mm256_movemask_pd((__m256d)(same_front | same_back)) == 0;
	return true;
}

/* Returns whether any key is zero. The hash uses 32-bit products, which AVX2 has. */
WEIR_INLINE bool prepare(const struct head_set *set, const uint64_t *restrict heads, size_t count,
			 struct probes *restrict probes, size_t key_size)
{
	const struct head_set local = *set;
	uint32_t buckets = (uint32_t)local.bucket_count;
	uint32_t any_zero = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t key = (heads[i] >> local.shift) - local.base;
		uint32_t hash = ((uint32_t)key ^ local.seed) * 0x9e3779b1U;

		if (key_size == sizeof(uint32_t)) {
			probes->narrow[i] = (uint32_t)key;
			any_zero |= (uint32_t)key == 0;
		} else {
			probes->wide[i] = key;
			any_zero |= ((uint32_t)key | (uint32_t)(key >> 32)) == 0;
			hash = ((hash ^ hash >> 15) + (uint32_t)(key >> 32)) * 0xc2b2ae35U;
		}
		hash = (hash ^ hash >> 15) * 0x85ebca6bU;
		probes->homes[i] = (uint32_t)((uint64_t)hash * buckets >> 32);
	}
	return any_zero;
}

WEIR_INLINE size_t list_new(const uint64_t *heads, const uint8_t *are_new, size_t count,
			    uint64_t *fresh)
{
	uint32_t total = 0;
	size_t found = 0;

	if (!fresh) {
		for (size_t i = 0; i < count; i++)
			total += are_new[i];
		return total;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		fresh[found] = heads[i];
		found += are_new[i];
	}
	return found;
}

WEIR_INLINE size_t insert_hashed(struct head_set *set, const uint64_t *heads, size_t count,
				 uint64_t *fresh, size_t key_size, bucket_insert *put)
{
	uint8_t *buckets = set->memory;
	size_t bucket_count = set->bucket_count;
	struct probes probes;
	bool any_zero = prepare(set, heads, count, &probes, key_size);
	uint8_t are_new[BATCH_ROWS];

	for (size_t i = 0; i < count; i++) {
		size_t bucket = probes.homes[i];
		size_t is_new;

		while (!put(buckets + bucket * BUCKET_KEYS * key_size, &probes, i, &is_new))
			bucket = bucket + 1 == bucket_count ? 0 : bucket + 1;
		are_new[i] = (uint8_t)is_new;
	}
	/* To the buckets, the key zero is always there. */
	for (size_t i = 0; any_zero && !set->has_zero && i < count; i++)
		if (key_at(&probes, i, key_size) == 0)
			are_new[i] = set->has_zero = true;
	return list_new(heads, are_new, count, fresh);
}

#define KERNEL(name, key_size, target)                                                             \
	target static size_t insert_##name(struct head_set *set, const uint64_t *heads,            \
					   size_t count, uint64_t *fresh)                          \
	{                                                                                          \
		return insert_hashed(set, heads, count, fresh, key_size, put_##name);              \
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
	uint8_t are_new[BATCH_ROWS];

	for (size_t i = 0; i < count; i++) {
		uint64_t key = (heads[i] >> local.shift) - local.base;
		uint64_t word = words[key / 64];

		words[key / 64] = word | UINT64_C(1) << key % 64;
		are_new[i] = ~word >> key % 64 & 1;
	}
	return list_new(heads, are_new, count, fresh);
}

static void clear(struct head_set *set, size_t size)
{
	if (!set->memory || size > set->memory_size || set->memory_size > MAX(4 * size, MIB)) {
		memory_free(set->budget, set->memory);
		set->memory_size = size + size / 4;
		set->memory = memory_alloc(set->budget, set->memory_size);
	}
	memset(set->memory, 0, size);
}

static void clear_buckets(struct head_set *set, size_t expected)
{
	set->bucket_count = expected / USUAL_FILL + 1;
	clear(set, set->bucket_count * BUCKET_KEYS * set->key_size);
}

void head_set_reset(struct head_set *set, struct interval interval, unsigned shift, size_t expected)
{
	uint64_t largest = (interval.high >> shift) - (interval.low >> shift);
	bool avx2 = cpu_has_avx2() && !set->scalar;

	set->shift = shift;
	set->base = interval.low >> shift;
	set->seed = (uint32_t)random_mix((uintptr_t)set);
	set->count = 0;
	set->has_zero = false;
	if (largest / BITMAP_BITS_PER_HEAD <= expected) {
		set->key_size = 0;
		clear(set, (largest / 64 + 1) * sizeof(uint64_t));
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
	memory_free(set->budget, set->memory);
	set->memory = NULL;
}

static void grow(struct head_set *set, size_t expected)
{
	struct head_set old = *set;
	size_t places = old.bucket_count * BUCKET_KEYS;
	uint64_t heads[BATCH_ROWS];
	size_t count = 0;

	set->memory = NULL;
	clear_buckets(set, expected);
	for (size_t place = 0; place < places; place++) {
		uint64_t key = key_at(old.memory, place, old.key_size);

		heads[count] = (key + old.base) << old.shift;
		count += key != 0;
		if (count == BATCH_ROWS || place + 1 == places) {
			set->insert(set, heads, count, NULL);
			count = 0;
		}
	}
	head_set_free(&old);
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
