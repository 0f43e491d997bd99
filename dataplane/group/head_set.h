/* A set of the bare heads of one track within one interval: a bitmap where they are dense, and
 * otherwise a hash set. One thread owns a set. Start with `{.budget = budget}`. */
#pragma once

#include "dataplane/group/key_slots.h"
#include "dataplane/group/layout.h"

struct head_set {
	struct budget *budget;
	key_slots_insert *insert;
	unsigned shift;
	struct interval interval; /* shifted */
	uint64_t origin;	  /* a head's key is (head >> shift) - origin, in the slots' size */
	size_t count;		  /* without the keys that are waiting */

	bool is_bitmap;
	struct key_slots slots; /* a bitmap uses its memory */
	size_t memory_size;
	/* So many bytes hold only zeros and the keys of intervals from `cleared_low` on. */
	size_t cleared_size;
	uint64_t cleared_low;
	/* Keys go in fastest by whole batches. */
	union key_batch *waiting;
	size_t waiting_count;
};

/* Empties the set, and sizes it for `expected` heads. It grows if more come. */
void head_set_reset(struct head_set *set, struct interval interval, unsigned shift,
		    size_t expected);
void head_set_free(struct head_set *set);

/* Adds heads from the interval. Lists in `fresh`, which has room for `count`, those that are new,
 * in no set order, and returns their number. */
size_t head_set_insert(struct head_set *set, const uint64_t *heads, size_t count, uint64_t *fresh);

/* These two are faster, where only head_set_count() is wanted. */
void head_set_add(struct head_set *set, const uint64_t *heads, size_t count);
void head_set_add_lows(struct head_set *set, const struct lows *lows);
size_t head_set_count(struct head_set *set);

static inline bool head_set_takes_lows(const struct head_set *set)
{
	return set->slots.key_size == sizeof(uint32_t);
}

/* A bitmap has room for every head of its interval. */
static inline bool head_set_is_bitmap(const struct head_set *set)
{
	return set->is_bitmap;
}
