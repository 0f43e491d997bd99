/* A hash set of 32-bit or of 64-bit keys, in memory that its owner provides. */
#pragma once

#include "weir/storage/types/batch.h"

/* A batch of keys, with room for a kernel to write a vector past them. */
#define KEY_BATCH_ROOM (BATCH_ROWS + 8)

union key_batch {
	uint32_t narrow[KEY_BATCH_ROOM];
	uint64_t wide[KEY_BATCH_ROOM];
} __attribute__((aligned(32)));

struct key_slots {
	void *memory;	 /* of `count` slots */
	size_t count;	 /* from key_slots_round_up() */
	size_t key_size; /* 4 or 8 bytes */
	/* A slot that holds less than this is empty, so raising it empties the set. It is at least
	 * 1, and no key but zero is less. */
	uint64_t floor;
	bool has_zero; /* which no slot can hold, and so is slow to insert */
	uint32_t seed; /* keeps traffic from being chosen to collide */
};

/* The least number of slots that a set can have, of at least `wanted`. */
size_t key_slots_round_up(size_t wanted);

/* Adds `count` keys, for all of which there must be slots to spare, and overwrites them. Returns
 * how many were new, and lists those in `fresh`, in no set order, unless that is NULL. */
typedef size_t key_slots_insert(struct key_slots *slots, union key_batch *keys, size_t count,
				union key_batch *fresh);
key_slots_insert key_slots_insert_scalar, key_slots_insert_avx2;
