#include "dataplane/group/head_set.h"

#include "dataplane/group/sort.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/builder.h"

/* More slots mean fewer collisions, and more cache. */
#define NARROW_SLOTS_PER_HEAD 3
#define WIDE_SLOTS_PER_HEAD 2
#define FULLEST_PERCENT 66
/* A bitmap is cleared whole, which must cost less than the probes that it saves. */
#define BITMAP_BITS_PER_HEAD 128

WEIR_INLINE void set_some(uint32_t *words, const uint32_t *places, const uint32_t *bits,
			  uint8_t *found, size_t some)
{
	size_t pinned[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		pinned[i] = places[i];
		PIN(pinned[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++) {
		uint32_t word = words[pinned[i]];
		uint32_t bit = bits[i];

		words[pinned[i]] = word | bit;
		found[i] = (word & bit) != 0;
	}
}

WEIR_VECTORISED
static size_t insert_in_bitmap(struct key_slots *slots, union key_batch *keys, size_t count,
			       union key_batch *fresh)
{
	uint32_t *words = slots->memory;
	uint32_t places[BATCH_ROWS];
	uint32_t bits[BATCH_ROWS];
	uint8_t found[BATCH_ROWS];
	uint16_t chosen[BATCH_ROWS];
	uint16_t total = 0;

	for (size_t i = 0; i < count; i++) {
		places[i] = keys->narrow[i] / 32;
		bits[i] = UINT32_C(1) << keys->narrow[i] % 32;
	}
	FOR_EACH_RUN(at, some, count, set_some(words, places + at, bits + at, found + at, some));
	if (!fresh) {
		for (size_t i = 0; i < count; i++)
			total += !found[i];
		return total;
	}
	count = marks_select(found, 0, count, chosen);
	UNROLLED
	for (size_t i = 0; i < count; i++)
		fresh->narrow[i] = keys->narrow[chosen[i]];
	return count;
}

/* Makes sure of `size` bytes, and clears those of them that are not yet. */
static void clear(struct head_set *set, size_t size)
{
	if (!set->slots.memory || size > set->memory_size ||
	    set->memory_size > MAX(4 * size, MIB)) {
		memory_free(set->budget, set->slots.memory);
		set->memory_size = size + size / 4;
		set->slots.memory = memory_alloc(set->budget, set->memory_size);
		set->cleared_size = 0;
	}
	if (size > set->cleared_size)
		memset((uint8_t *)set->slots.memory + set->cleared_size, 0,
		       size - set->cleared_size);
	set->cleared_size = MAX(set->cleared_size, size);
}

static void clear_slots(struct head_set *set, size_t expected)
{
	size_t each = head_set_takes_lows(set) ? NARROW_SLOTS_PER_HEAD : WIDE_SLOTS_PER_HEAD;

	set->slots.count = key_slots_round_up(each * (expected + 1));
	clear(set, set->slots.count * set->slots.key_size);
}

static void start_bitmap(struct head_set *set, struct interval next)
{
	set->insert = insert_in_bitmap;
	set->slots.key_size = sizeof(uint32_t);
	set->origin = next.low;
	set->cleared_size = 0;
	clear(set, ((next.high - next.low) / 64 + 1) * sizeof(uint64_t));
}

/* Intervals mostly follow one another upwards. While their keys fit one origin, those of the
 * earlier ones lie below the floor, and the slots need no clearing. */
static void start_slots(struct head_set *set, struct interval next, size_t expected)
{
	size_t key_size = next.high - next.low <= UINT32_MAX ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t largest_key = key_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
	uint64_t random = random_mix((uintptr_t)set);
	bool takes_every_key = next.high - next.low == largest_key;

	if (head_set_is_bitmap(set) || key_size != set->slots.key_size ||
	    next.low <= set->interval.high || next.high - set->cleared_low >= largest_key) {
		set->cleared_size = 0;
		set->cleared_low = next.low;
	}
	/* If some head's key must be zero, that should not be a common head. */
	set->origin = takes_every_key ? random : set->cleared_low - 1;
	set->insert = cpu_has_avx2() ? key_slots_insert_avx2 : key_slots_insert_scalar;
	set->slots = (struct key_slots){set->slots.memory, .key_size = key_size,
					.floor = next.low - set->cleared_low + 1,
					.seed = (uint32_t)(random >> 32)};
	clear_slots(set, expected);
}

void head_set_reset(struct head_set *set, struct interval interval, unsigned shift, size_t expected)
{
	struct interval next = {interval.low >> shift, interval.high >> shift};
	uint64_t largest = next.high - next.low;
	bool is_dense = largest / BITMAP_BITS_PER_HEAD <= expected && largest <= UINT32_MAX;

	if (!set->waiting)
		set->waiting = memory_alloc(set->budget, sizeof(*set->waiting));
	if (is_dense)
		start_bitmap(set, next);
	else
		start_slots(set, next, expected);
	set->is_bitmap = is_dense;
	set->shift = shift;
	set->interval = next;
	set->count = set->waiting_count = 0;
}

void head_set_free(struct head_set *set)
{
	memory_free(set->budget, set->slots.memory);
	memory_free(set->budget, set->waiting);
	set->slots.memory = set->waiting = NULL;
}

static void grow(struct head_set *set, size_t expected)
{
	struct key_slots old = set->slots;
	union key_batch keys;
	size_t count = 0;

	set->slots.memory = NULL;
	clear_slots(set, expected);
	for (size_t slot = 0; slot < old.count; slot++) {
		uint64_t key = key_at(old.memory, slot, old.key_size);

		key_put(&keys, count, key, old.key_size);
		count += key >= old.floor;
		if (count == BATCH_ROWS || slot + 1 == old.count) {
			set->insert(&set->slots, &keys, count, NULL);
			count = 0;
		}
	}
	memory_free(set->budget, old.memory);
}

/* Returns how many of the keys were new. */
static size_t insert_waiting(struct head_set *set, union key_batch *fresh)
{
	size_t most = set->count + set->waiting_count;

	if (!set->is_bitmap && most * 100 > set->slots.count * FULLEST_PERCENT)
		grow(set, 2 * most);

	size_t added = set->insert(&set->slots, set->waiting, set->waiting_count, fresh);

	set->count += added;
	set->waiting_count = 0;
	return added;
}

size_t head_set_count(struct head_set *set)
{
	if (set->waiting_count)
		insert_waiting(set, NULL);
	return set->count;
}

/* Returns where `count` more keys are to wait. */
static size_t make_room(struct head_set *set, size_t count)
{
	if (set->waiting_count + count > BATCH_ROWS)
		insert_waiting(set, NULL);
	set->waiting_count += count;
	return set->waiting_count - count;
}

WEIR_VECTORISED
static void make_keys(const struct head_set *set, const uint64_t *heads, size_t count,
		      union key_batch *restrict keys, size_t at)
{
	uint64_t origin = set->origin;
	unsigned shift = set->shift;

	if (head_set_takes_lows(set))
		for (size_t i = 0; i < count; i++)
			keys->narrow[at + i] = (uint32_t)(heads[i] >> shift) - (uint32_t)origin;
	else
		for (size_t i = 0; i < count; i++)
			keys->wide[at + i] = (heads[i] >> shift) - origin;
}

WEIR_VECTORISED
static void make_heads(const struct head_set *set, const union key_batch *keys, size_t count,
		       uint64_t *restrict heads)
{
	uint64_t low = set->interval.low;
	uint64_t origin = set->origin;
	unsigned shift = set->shift;

	if (head_set_takes_lows(set))
		for (size_t i = 0; i < count; i++)
			heads[i] = (low + (keys->narrow[i] + (uint32_t)(origin - low))) << shift;
	else
		for (size_t i = 0; i < count; i++)
			heads[i] = (origin + keys->wide[i]) << shift;
}

void head_set_add(struct head_set *set, const uint64_t *heads, size_t count)
{
	make_keys(set, heads, count, set->waiting, make_room(set, count));
}

void head_set_add_lows(struct head_set *set, const struct lows *lows)
{
	lows_copy(lows, (uint32_t)set->origin, set->waiting->narrow + make_room(set, lows->count));
}

size_t head_set_insert(struct head_set *set, const uint64_t *heads, size_t count, uint64_t *fresh)
{
	union key_batch keys;

	head_set_count(set);
	head_set_add(set, heads, count);
	count = insert_waiting(set, &keys);
	make_heads(set, &keys, count, fresh);
	return count;
}
