/* The bytes of a key that its head cannot hold. Most tails are short, so they are handled a word at
 * a time, in line. Wherever a tail lies, the rest of its last word can be read. */
#pragma once

#include "dataplane/group/hash.h"
#include "dataplane/group/together.h"

#define TAIL_SLACK sizeof(uint64_t)

struct tail {
	const uint8_t *bytes;
	uint32_t size;
	uint32_t group_size; /* the first bytes are the group's, and the rest the value's */
};

WEIR_INLINE uint64_t tail_word(const struct tail *tail, size_t offset)
{
	uint64_t word;

	memcpy(&word, tail->bytes + offset, sizeof(word));
	return word;
}

/* Only the bytes of the last word that are the tail's. The tail is not empty. */
WEIR_INLINE uint64_t tail_last_word(const struct tail *tail)
{
	return tail_word(tail, (tail->size - 1) & ~(size_t)7) << (-tail->size * 8 & 63);
}

/* Writes whole words. */
WEIR_INLINE void tail_copy(const struct tail *tail, uint8_t *to)
{
	for (size_t offset = 0; offset < tail->size; offset += sizeof(uint64_t)) {
		uint64_t word = tail_word(tail, offset);

		/* Or the compiler would make the loop a call, which costs more. */
		PIN(word);
		memcpy(to + offset, &word, sizeof(word));
	}
}

WEIR_INLINE bool tail_equals(const struct tail *left, const struct tail *right)
{
	if (left->size != right->size || left->group_size != right->group_size)
		return false;
	if (left->size == 0)
		return true;

	uint64_t difference = tail_last_word(left) ^ tail_last_word(right);

	for (size_t offset = 0; offset + sizeof(uint64_t) < left->size; offset += sizeof(uint64_t))
		difference |= tail_word(left, offset) ^ tail_word(right, offset);
	return difference == 0;
}

/* Stir the result once more before use. An empty tail leaves the hash as it is. */
WEIR_INLINE uint64_t tail_hash(const struct tail *tail, uint64_t hash)
{
	if (tail->size == 0)
		return hash;
	for (size_t offset = 0; offset + sizeof(uint64_t) < tail->size; offset += sizeof(uint64_t))
		hash = hash_stir(hash + tail_word(tail, offset));
	return hash_stir(hash + tail_last_word(tail));
}
