/* A set of the bare heads of one track within one interval: a bitmap where they are dense, and
 * otherwise a hash table whose buckets are compared eight keys at a time. One thread owns a set.
 * Start with `{.budget = budget}`. */
#pragma once

#include "dataplane/group/layout.h"

struct probes;

struct head_set {
	struct budget *budget;
	void (*insert)(struct head_set *set, struct probes *probes, size_t count);
	unsigned shift;
	uint64_t base; /* a key is (head >> shift) - base */
	uint32_t seed; /* keeps traffic from being chosen to collide */
	size_t count;

	size_t key_size; /* 4 or 8 bytes; 0 for a bitmap */
	size_t bucket_count;
	unsigned bucket_zeros; /* so many low bits of that are zero */
	bool has_zero;
	void *memory;
	size_t memory_size;
	bool scalar; /* set it to use the scalar kernels whatever the CPU */
};

/* Empties the set, and sizes it for `expected` heads. It grows if more come. */
void head_set_reset(struct head_set *set, struct interval interval, unsigned shift,
		    size_t expected);
void head_set_free(struct head_set *set);

/* Adds heads from the interval, lists in `fresh` those that are new, and counts them.
 * `fresh` has room for `count`, or is NULL if the count is enough. */
size_t head_set_insert(struct head_set *set, const uint64_t *heads, size_t count, uint64_t *fresh);

static inline bool head_set_takes_lows(const struct head_set *set)
{
	return set->key_size < sizeof(uint64_t);
}

void head_set_insert_lows(struct head_set *set, const struct lows *lows);

/* A bitmap has room for every head of its interval. */
static inline bool head_set_is_bitmap(const struct head_set *set)
{
	return set->key_size == 0;
}
