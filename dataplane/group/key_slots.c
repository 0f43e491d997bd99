/* Linear probing, done breadth first. In a round, each key of a batch looks at one slot, and takes
 * it if it is empty. The keys that met another key are then picked out, eight at a time, to look
 * one slot further in the next round. No branch depends on a key, and a slot never changes once it
 * is taken, so the order in which keys go is of no account. */
#include "dataplane/group/key_slots.h"

#include "dataplane/group/hash.h"
#include "dataplane/group/sort.h"
#include "dataplane/group/together.h"
#include "weir/storage/types/lanes.h"

/* The number of slots has this many significant bits, so that 32-bit products can choose one. */
#define COUNT_BITS 8

_Static_assert(KEY_BATCH_ROOM - BATCH_ROWS >= LANES, "a batch is padded by one vector");

/* For each key in a round: its slot, and what that held. */
struct round {
	union key_batch held;
	uint32_t slots[KEY_BATCH_ROOM];
};

static unsigned low_zeros(size_t count)
{
	return MAX(bit_width(count), COUNT_BITS) - COUNT_BITS;
}

size_t key_slots_round_up(size_t wanted)
{
	return align_up(wanted, (size_t)1 << low_zeros(wanted));
}

/* The slot that a key looks at in a round. */
WEIR_INLINE uint32_t slot_of(const struct key_slots *slots, unsigned zeros, uint64_t key,
			     uint32_t round, size_t key_size)
{
	uint32_t count = (uint32_t)slots->count;
	uint32_t hash = hash_add_word(slots->seed, key);

	if (key_size > sizeof(uint32_t))
		hash = hash_stir_narrow(hash_stir_narrow(hash));

	uint32_t home = (hash >> COUNT_BITS) * (count >> zeros) >> (32 - COUNT_BITS - zeros);

	return round ? MIN(home + round, home + round - count) : home;
}

/* Returns whether the key is new. */
WEIR_INLINE bool insert_key(struct key_slots *slots, uint64_t key, uint32_t round, size_t key_size)
{
	size_t slot = slot_of(slots, low_zeros(slots->count), key, round, key_size);
	uint64_t held;

	if (key == 0) {
		held = slots->has_zero;
		slots->has_zero = true;
		return !held;
	}
	while ((held = key_at(slots->memory, slot, key_size)) != key && held >= slots->floor)
		slot = slot + 1 == slots->count ? 0 : slot + 1;
	key_put(slots->memory, slot, key, key_size);
	return held != key;
}

/* For keys that have lost `round` rounds, after `total` others were new. Returns the new total. */
WEIR_INLINE size_t insert_singly(struct key_slots *slots, const union key_batch *keys, size_t count,
				 uint32_t round, union key_batch *fresh, size_t total,
				 size_t key_size)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_at(keys, i, key_size);

		if (fresh)
			key_put(fresh, total, key, key_size);
		total += insert_key(slots, key, round, key_size);
	}
	return total;
}

size_t key_slots_insert_scalar(struct key_slots *slots, union key_batch *keys, size_t count,
			       union key_batch *fresh)
{
	return slots->key_size == sizeof(uint32_t)
		       ? insert_singly(slots, keys, count, 0, fresh, 0, sizeof(uint32_t))
		       : insert_singly(slots, keys, count, 0, fresh, 0, sizeof(uint64_t));
}

/* Fills the last eight with repeats, which change nothing. Returns the new count. */
WEIR_INLINE size_t pad(union key_batch *keys, size_t count, size_t key_size)
{
	uint64_t last = key_at(keys, count - 1, key_size);

	for (size_t i = 0; i < LANES; i++)
		key_put(keys, count + i, last, key_size);
	return align_up(count, LANES);
}

/* Returns false if some key is zero. */
WEIR_INLINE bool find_slots(const struct key_slots *slots, const union key_batch *keys,
			    size_t count, uint32_t round, uint32_t *restrict found, size_t key_size)
{
	unsigned zeros = low_zeros(slots->count);
	uint32_t least = UINT32_MAX;

	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_size == sizeof(uint32_t) ? keys->narrow[i] : keys->wide[i];
		uint32_t halves = (uint32_t)key | (uint32_t)(key >> 32);

		least = MIN(least, halves);
		found[i] = slot_of(slots, zeros, key, round, key_size);
	}
	return least != 0;
}

/* The compiler would branch, or take seven instructions in place of these five. */
#define TAKE_IF_EMPTY(slot, floor, key, held)                                                      \
	do {                                                                                       \
		typeof(floor) kept;                                                                \
		__asm__("mov %1, %0; mov %0, %2; cmp %4, %0; cmovb %3, %0; mov %0, %1"             \
			: "=&r"(kept), "+m"(slot), "=m"(held)                                      \
			: "m"(key), "r"(floor)                                                     \
			: "cc");                                                                   \
	} while (0)

/* Gives eight keys their slots, if those are empty, and notes what each slot held before. */
WEIR_INLINE void take_eight(void *memory, uint64_t floor, struct round *round, size_t at,
			    const void *keys, size_t key_size)
{
	size_t slots[LANES];

	UNROLLED
	for (size_t i = 0; i < LANES; i++) {
		// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the batch is padded
		slots[i] = round->slots[at + i];
		PIN(slots[i]);
	}
	UNROLLED
	for (size_t i = 0; i < LANES; i++) {
		if (key_size == sizeof(uint32_t))
			TAKE_IF_EMPTY(((uint32_t *)memory)[slots[i]], (uint32_t)floor,
				      ((const uint32_t *)keys)[at + i], round->held.narrow[at + i]);
		else
			TAKE_IF_EMPTY(((uint64_t *)memory)[slots[i]], floor,
				      ((const uint64_t *)keys)[at + i], round->held.wide[at + i]);
	}
}

/* It needs every register. */
__attribute__((noinline)) static void take_slots(const struct key_slots *slots,
						 const union key_batch *keys, size_t count,
						 struct round *round)
{
	void *memory = slots->memory;
	uint64_t floor = slots->floor;

	if (slots->key_size == sizeof(uint32_t))
		for (size_t at = 0; at < count; at += LANES)
			take_eight(memory, floor, round, at, keys, sizeof(uint32_t));
	else
		for (size_t at = 0; at < count; at += LANES)
			take_eight(memory, floor, round, at, keys, sizeof(uint64_t));
}

WEIR_AVX2 WEIR_INLINE __m256i below(__m256i keys, uint64_t floor, size_t key_size)
{
	return key_size == sizeof(uint32_t) ? (__m256i)((__v8su)keys <= (uint32_t)floor - 1)
					    : (__m256i)((__v4du)keys < floor);
}

WEIR_AVX2 WEIR_INLINE __m256i equal(__m256i left, __m256i right, size_t key_size)
{
	return key_size == sizeof(uint32_t) ? _mm256_cmpeq_epi32(left, right)
					    : _mm256_cmpeq_epi64(left, right);
}

/* Adds the keys that took a slot to `total` and to `fresh`. Keeps, and counts, those that met
 * another key. */
WEIR_AVX2 WEIR_INLINE size_t keep_losers(uint64_t floor, union key_batch *keys,
					 const union key_batch *held, size_t count,
					 union key_batch *fresh, size_t *total, size_t key_size)
{
	size_t width = key_size / sizeof(uint32_t);
	uint32_t *losers = keys->narrow;
	uint32_t *winners = fresh ? (uint32_t *)fresh + *total * width : NULL;
	__v8su won = {0};

	UNROLLED
	for (size_t at = 0; at < count * width / LANES; at++) {
		__m256i key = ((const __m256i *)keys)[at];
		__m256i before = ((const __m256i *)held)[at];
		__m256i empty = below(before, floor, key_size);

		won -= (__v8su)empty;
		if (fresh)
			winners = lanes_append(winners, key, lanes_where(empty));
		losers = lanes_append(losers, key,
				      lanes_where(empty | equal(before, key, key_size)) ^ 0xff);
	}
	for (size_t lane = 0; lane < LANES; lane += width)
		*total += won[lane];
	return (size_t)(losers - keys->narrow) / width;
}

WEIR_AVX2 WEIR_INLINE size_t insert_in_rounds(struct key_slots *slots, union key_batch *keys,
					      size_t count, union key_batch *fresh, size_t key_size)
{
	struct round round;
	size_t total = 0;
	uint32_t number = 0;

	for (; count > LANES; number++) {
		size_t padded = pad(keys, count, key_size);

		/* The first round has most of the keys, and less to compute. */
		if (number > 0)
			find_slots(slots, keys, padded, number, round.slots, key_size);
		else if (!find_slots(slots, keys, padded, 0, round.slots, key_size))
			break;
		take_slots(slots, keys, padded, &round);
		count = fresh ? keep_losers(slots->floor, keys, &round.held, padded, fresh, &total,
					    key_size)
			      : keep_losers(slots->floor, keys, &round.held, padded, NULL, &total,
					    key_size);
	}
	return insert_singly(slots, keys, count, number, fresh, total, key_size);
}

WEIR_AVX2 size_t key_slots_insert_avx2(struct key_slots *slots, union key_batch *keys, size_t count,
				       union key_batch *fresh)
{
	return slots->key_size == sizeof(uint32_t)
		       ? insert_in_rounds(slots, keys, count, fresh, sizeof(uint32_t))
		       : insert_in_rounds(slots, keys, count, fresh, sizeof(uint64_t));
}
