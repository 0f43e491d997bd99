/* The hash table is made of buckets of eight places, which one AVX2 instruction compares. A
 * bucket's keys are at its front, and zero marks an empty place. Buckets are half full on
 * average, so few overflow into the next.
 *
 * The vector kernels have no branch that depends on whether a key is new. They write the whole
 * bucket back either way, since a store whose address waits for the comparison would hold up the
 * loads behind it. */
#include "dataplane/group/head_set.h"

#include <immintrin.h>

#include "dataplane/group/sort.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/builder.h"

#define BUCKET_PLACES 8
#define BUCKET_USUAL_FILL 4
#define BUCKET_FULLEST_FILL 6
/* Fewer than TOGETHER, since each key takes so many registers. */
#define BUCKETS_TOGETHER 4
/* The number of buckets has this many significant bits, so that 32-bit products can choose one. */
#define BUCKET_COUNT_BITS 8
/* A bitmap is cleared whole, which must cost less than the probes that it saves. */
#define BITMAP_BITS_PER_HEAD 128

/* A batch of heads, made ready for the buckets. */
struct probes {
	union {
		uint32_t narrow[BATCH_ROWS];
		uint64_t wide[BATCH_ROWS];
	};
	uint32_t homes[BATCH_ROWS +
		       LOOK_AHEAD]; /* where each one's bucket starts, in 8-byte words */
	uint8_t found[BATCH_ROWS];  /* 0 for those that were new */
};

/* Puts probe `index` in the bucket, unless that is full of others. */
typedef bool bucket_insert(void *bucket, struct probes *probes, size_t index);

/* Goes on to the next buckets if need be. */
__attribute__((noinline)) static void put_anywhere(const struct head_set *set,
						   struct probes *probes, size_t index)
{
	size_t key_size = set->key_size;
	uint64_t key = key_at(probes, index, key_size);
	size_t place = probes->homes[index] * sizeof(uint64_t) / key_size;
	uint64_t held;

	while ((held = key_at(set->memory, place, key_size)) != key && held != 0)
		place = place + 1 == set->bucket_count * BUCKET_PLACES ? 0 : place + 1;
	memcpy((uint8_t *)set->memory + place * key_size, &key, key_size);
	probes->found[index] = held == key;
}

/* The key moves to the front, and pushes back those that were before it. */
WEIR_AVX2 WEIR_INLINE bool put_narrow_avx2(void *bucket, struct probes *probes, size_t index)
{
	/* By the bit of the place that has the key: where each place's key comes from. */
	static const uint8_t sources[65][BUCKET_PLACES] = {
		[0] = {0, 0, 1, 2, 3, 4, 5, 6},	 [1] = {0, 1, 2, 3, 4, 5, 6, 7},
		[2] = {0, 0, 2, 3, 4, 5, 6, 7},	 [4] = {0, 0, 1, 3, 4, 5, 6, 7},
		[8] = {0, 0, 1, 2, 4, 5, 6, 7},	 [16] = {0, 0, 1, 2, 3, 5, 6, 7},
		[32] = {0, 0, 1, 2, 3, 4, 6, 7}, [64] = {0, 0, 1, 2, 3, 4, 5, 7}};
	__m256i key = _mm256_set1_epi32((int)probes->narrow[index]);
	__m256i held = _mm256_load_si256(bucket);
	unsigned found = (unsigned)_mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(held, key));

	probes->found[index] = (uint8_t)found;
	if (__builtin_expect(((const uint32_t *)bucket)[BUCKET_PLACES - 1] != 0, 0))
		return found;

	__m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)sources[found]));

	*(__m256i *)bucket = _mm256_blend_epi32(_mm256_permutevar8x32_epi32(held, order), key, 1);
	return true;
}

WEIR_AVX2 WEIR_INLINE bool put_wide_avx2(void *bucket, struct probes *probes, size_t index)
{
	static const _Alignas(32) int64_t places[BUCKET_PLACES][BUCKET_PLACES] = {
		{-1},	    {[1] = -1}, {[2] = -1}, {[3] = -1},
		{[4] = -1}, {[5] = -1}, {[6] = -1}, {[7] = -1}};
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
	probes->found[index] = (uint8_t)_mm256_movemask_pd((__m256d)(same_front | same_back));
	return true;
}

/* Finds the homes of keys that are in place. Returns whether any key is zero. */
WEIR_INLINE bool find_homes(const struct head_set *set, size_t count, struct probes *probes,
			    size_t key_size)
{
	uint32_t seed = set->seed;
	uint32_t scale = (uint32_t)(set->bucket_count >> set->bucket_zeros);
	unsigned shift = 32 - BUCKET_COUNT_BITS - set->bucket_zeros;
	uint32_t least = UINT32_MAX;

	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_size == sizeof(uint32_t) ? probes->narrow[i] : probes->wide[i];
		uint32_t hash = hash_add_word(seed, key);

		if (key_size > sizeof(uint32_t))
			hash = hash_stir_narrow(hash_stir_narrow(hash));
		least = MIN(least, (uint32_t)key | (uint32_t)(key >> 32));
		probes->homes[i] =
			((hash >> BUCKET_COUNT_BITS) * scale >> shift) * (uint32_t)key_size;
	}
	return least == 0;
}

/* Returns where it stopped, with fewer than BUCKETS_TOGETHER left. */
WEIR_INLINE size_t put_most(const struct head_set *set, struct probes *probes, size_t count,
			    bucket_insert *put)
{
	uint64_t *words = set->memory;
	size_t at = 0;

	memset(probes->homes + count, 0, LOOK_AHEAD * sizeof(*probes->homes));
	for (; at + BUCKETS_TOGETHER <= count; at += BUCKETS_TOGETHER) {
		size_t homes[BUCKETS_TOGETHER];

		UNROLLED
		for (size_t i = 0; i < BUCKETS_TOGETHER; i++) {
			homes[i] = probes->homes[at + i];
			PIN(homes[i]);
			if (put == put_wide_avx2)
				__builtin_prefetch(words + probes->homes[at + i + LOOK_AHEAD], 1);
		}
		UNROLLED
		for (size_t i = 0; i < BUCKETS_TOGETHER; i++)
			if (__builtin_expect(!put(words + homes[i], probes, at + i), 0))
				put_anywhere(set, probes, at + i);
	}
	return at;
}

/* The buckets cannot hold the key zero, so those probes are made to look for the key 1 in a bucket
 * of their own, past the others. Returns the first of them. */
static size_t divert_zeros(const struct head_set *set, struct probes *probes, size_t count)
{
	size_t key_size = set->key_size;
	uint32_t home = (uint32_t)(set->bucket_count * key_size);
	size_t first = 0;

	memcpy((uint64_t *)set->memory + home, &(uint64_t){1}, key_size);
	for (size_t i = count; i-- > 0;) {
		if (key_at(probes, i, key_size) != 0)
			continue;
		*((uint8_t *)probes + i * key_size) = 1;
		probes->homes[i] = home;
		first = i;
	}
	return first;
}

/* With no `put`, this is the scalar twin. */
WEIR_INLINE void insert_hashed(struct head_set *set, struct probes *probes, size_t count,
			       size_t key_size, bucket_insert *put)
{
	bool any_zero = find_homes(set, count, probes, key_size);
	size_t first_zero = any_zero ? divert_zeros(set, probes, count) : 0;

	for (size_t i = put ? put_most(set, probes, count, put) : 0; i < count; i++)
		put_anywhere(set, probes, i);
	if (any_zero)
		probes->found[first_zero] = set->has_zero;
	set->has_zero |= any_zero;
}

#define KERNEL(name, key_size, put, target)                                                        \
	target static void insert_##name(struct head_set *set, struct probes *probes,              \
					 size_t count)                                             \
	{                                                                                          \
		insert_hashed(set, probes, count, key_size, put);                                  \
	}

KERNEL(narrow, 4, NULL, )
KERNEL(wide, 8, NULL, )
KERNEL(narrow_avx2, 4, put_narrow_avx2, WEIR_AVX2)
KERNEL(wide_avx2, 8, put_wide_avx2, WEIR_AVX2)

WEIR_INLINE void set_some(uint32_t *words, struct probes *probes, size_t at, size_t some)
{
	size_t homes[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		homes[i] = probes->homes[at + i];
		PIN(homes[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++) {
		uint32_t word = words[homes[i]];
		uint32_t bit = probes->narrow[at + i];

		words[homes[i]] = word | bit;
		probes->found[at + i] = (word & bit) != 0;
	}
}

WEIR_VECTORISED
static void insert_bitmap(struct head_set *set, struct probes *probes, size_t count)
{
	uint32_t *words = set->memory;

	for (size_t i = 0; i < count; i++) {
		probes->homes[i] = probes->narrow[i] / 32;
		probes->narrow[i] = UINT32_C(1) << probes->narrow[i] % 32;
	}
	FOR_EACH_RUN(at, some, count, set_some(words, probes, at, some));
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
	size_t wanted = expected / BUCKET_USUAL_FILL + 1;

	set->bucket_zeros = MAX(bit_width(wanted), BUCKET_COUNT_BITS) - BUCKET_COUNT_BITS;
	set->bucket_count = align_up(wanted, (size_t)1 << set->bucket_zeros);
	clear(set, (set->bucket_count + 1) * BUCKET_PLACES * set->key_size);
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
	if (largest / BITMAP_BITS_PER_HEAD <= expected && largest <= UINT32_MAX) {
		set->key_size = 0;
		set->insert = insert_bitmap;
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
	size_t places = old.bucket_count * BUCKET_PLACES;
	struct probes probes;
	size_t count = 0;

	set->memory = NULL;
	clear_buckets(set, expected);
	for (size_t place = 0; place < places; place++) {
		uint64_t key = key_at(old.memory, place, old.key_size);

		if (old.key_size == sizeof(uint32_t))
			probes.narrow[count] = (uint32_t)key;
		else
			probes.wide[count] = key;
		count += key != 0;
		if (count == BATCH_ROWS || place + 1 == places) {
			set->insert(set, &probes, count);
			count = 0;
		}
	}
	head_set_free(&old);
}

/* Inserts keys that are in place, and counts those that were new. */
WEIR_INLINE size_t insert_probes(struct head_set *set, struct probes *probes, size_t count)
{
	uint16_t total = 0;

	if (!head_set_is_bitmap(set) &&
	    set->count + count > set->bucket_count * BUCKET_FULLEST_FILL)
		grow(set, 2 * (set->count + count));
	set->insert(set, probes, count);
	for (size_t i = 0; i < count; i++)
		total += !probes->found[i];
	set->count += total;
	return total;
}

WEIR_VECTORISED
static size_t insert_heads(struct head_set *set, const uint64_t *heads, size_t count,
			   uint64_t *fresh)
{
	uint64_t base = set->base;
	unsigned shift = set->shift;
	struct probes probes;
	uint16_t chosen[BATCH_ROWS];

	if (head_set_takes_lows(set))
		for (size_t i = 0; i < count; i++)
			probes.narrow[i] = (uint32_t)(heads[i] >> shift) - (uint32_t)base;
	else
		for (size_t i = 0; i < count; i++)
			probes.wide[i] = (heads[i] >> shift) - base;

	size_t total = insert_probes(set, &probes, count);

	if (fresh)
		words_gather(heads, chosen, marks_select(probes.found, 0, count, chosen), fresh);
	return total;
}

size_t head_set_insert(struct head_set *set, const uint64_t *heads, size_t count, uint64_t *fresh)
{
	return insert_heads(set, heads, count, fresh);
}

WEIR_VECTORISED
static void insert_lows(struct head_set *set, struct lows lows)
{
	uint32_t bias = lows.origin - (uint32_t)set->base;
	struct probes probes;

	for (size_t i = 0; i < lows.count; i++)
		probes.narrow[i] = lows.values[i] + bias;
	insert_probes(set, &probes, lows.count);
}

void head_set_insert_lows(struct head_set *set, const struct lows *lows)
{
	insert_lows(set, *lows);
}
