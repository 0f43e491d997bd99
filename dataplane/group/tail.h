/* The bytes of a key that its head cannot hold. Tails vary in length, and a loop that ends at no
 * set time costs more than its work. So they are handled in steps that most fit in. Wherever a tail
 * lies, the rest of its last step can be read. */
#pragma once

#include "dataplane/group/hash.h"
#include "dataplane/group/together.h"

#define TAIL_STEP 32
#define TAIL_SLACK TAIL_STEP

struct tail {
	const uint8_t *bytes;
	uint32_t size;
	uint32_t group_size; /* the first bytes are the group's, and the rest the value's */
};

/* Word `index` of the step at `offset`, with zeros past the tail's end. */
WEIR_INLINE uint64_t tail_word(const struct tail *tail, size_t offset, size_t index)
{
	static const uint8_t masks[2 * TAIL_STEP] = {[0 ... TAIL_STEP - 1] = 0xff};
	uint64_t word;
	uint64_t mask;

	memcpy(&word, tail->bytes + offset + index * sizeof(word), sizeof(word));
	memcpy(&mask,
	       masks + TAIL_STEP - MIN(tail->size - offset, TAIL_STEP) + index * sizeof(mask),
	       sizeof(mask));
	return word & mask;
}

/* Writes whole steps. */
WEIR_INLINE void tail_copy(const struct tail *tail, uint8_t *to)
{
	for (size_t offset = 0; offset < tail->size; offset += TAIL_STEP) {
		memcpy(to + offset, tail->bytes + offset, TAIL_STEP);
		/* Or the compiler would make the loop a call, which costs more. */
		PIN(offset);
	}
}

WEIR_INLINE bool tail_equals(const struct tail *left, const struct tail *right)
{
	uint64_t difference = 0;

	if (left->size != right->size || left->group_size != right->group_size)
		return false;

	struct tail other = {right->bytes, left->size};

	for (size_t offset = 0; offset < left->size; offset += TAIL_STEP) {
		UNROLLED
		for (size_t i = 0; i < TAIL_STEP / sizeof(uint64_t); i++)
			difference |= tail_word(left, offset, i) ^ tail_word(&other, offset, i);
	}
	return difference == 0;
}

/* An empty tail's hash is the seed. */
WEIR_INLINE uint64_t tail_hash(const struct tail *tail, uint64_t seed)
{
	uint64_t hash = seed;

	for (size_t offset = 0; offset < tail->size; offset += TAIL_STEP)
		hash = hash_fold(tail_word(tail, offset, 0) ^ ~seed,
				 tail_word(tail, offset, 1) ^ hash) ^
		       hash_fold(tail_word(tail, offset, 2) ^ hash_stir(seed),
				 tail_word(tail, offset, 3) ^ ~hash);
	return hash;
}
