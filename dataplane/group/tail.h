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

typedef uint64_t tail_step __attribute__((vector_size(TAIL_STEP), aligned(1), may_alias));

/* Has ones in the first `size` bytes. */
WEIR_INLINE const tail_step *tail_mask(size_t size)
{
	static const uint8_t masks[2 * TAIL_STEP]
		__attribute__((aligned(64))) = {[0 ... TAIL_STEP - 1] = 0xff};

	return (const tail_step *)(masks + TAIL_STEP - MIN(size, TAIL_STEP));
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

/* Gathers the differences between tails, so that many need only one test. Start with zeros. */
struct tail_difference {
	tail_step bytes;
	uint32_t sizes;
};

WEIR_INLINE void tail_compare(const struct tail *left, const struct tail *right,
			      struct tail_difference *difference)
{
	size_t size = MIN(left->size, right->size);

	difference->sizes |= (left->size ^ right->size) | (left->group_size ^ right->group_size);
	for (size_t offset = 0; offset < size; offset += TAIL_STEP)
		difference->bytes |= (*(const tail_step *)(left->bytes + offset) ^
				      *(const tail_step *)(right->bytes + offset)) &
				     *tail_mask(size - offset);
}

WEIR_INLINE bool tails_differed(const struct tail_difference *difference)
{
	return difference->sizes | difference->bytes[0] | difference->bytes[1] |
	       difference->bytes[2] | difference->bytes[3];
}

WEIR_INLINE bool tail_equals(const struct tail *left, const struct tail *right)
{
	struct tail_difference difference = {0};

	tail_compare(left, right, &difference);
	return !tails_differed(&difference);
}

/* An empty tail's hash is the seed. */
WEIR_INLINE uint64_t tail_hash(const struct tail *tail, uint64_t seed)
{
	for (size_t offset = 0; offset < tail->size; offset += TAIL_STEP) {
		tail_step step = *(const tail_step *)(tail->bytes + offset) &
				 *tail_mask(tail->size - offset);

		seed = hash_add_words(seed, (uint64_t[]){step[0], step[1], step[2], step[3]});
	}
	return seed;
}
