/* The bytes of a key that its head cannot hold. Most tails are short, so they are handled a word at
 * a time, in line. Wherever a tail lies, the rest of its last word can be read. */
#pragma once

#include "weir/storage/base/common.h"

#define TAIL_SLACK sizeof(uint64_t)

struct tail {
	const uint8_t *bytes;
	uint32_t size;
	uint32_t group_size; /* the first bytes are the group's, and the rest the value's */
};

/* The word at an offset within the tail, with zeros past the tail's end. */
WEIR_INLINE uint64_t tail_word(const struct tail *tail, size_t offset)
{
	uint64_t word;

	memcpy(&word, tail->bytes + offset, sizeof(word));
	return word & UINT64_MAX >> 8 * (sizeof(word) - MIN(tail->size - offset, sizeof(word)));
}

/* Writes whole words. */
WEIR_INLINE void tail_copy(const struct tail *tail, uint8_t *to)
{
	for (size_t offset = 0; offset < tail->size; offset += sizeof(uint64_t)) {
		uint64_t word = tail_word(tail, offset);

		memcpy(to + offset, &word, sizeof(word));
	}
}

WEIR_INLINE bool tail_equals(const struct tail *left, const struct tail *right)
{
	uint64_t difference = 0;

	if (left->size != right->size || left->group_size != right->group_size)
		return false;
	for (size_t offset = 0; offset < left->size; offset += sizeof(uint64_t))
		difference |= tail_word(left, offset) ^ tail_word(right, offset);
	return difference == 0;
}
