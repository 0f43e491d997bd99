/* The sections that index one column of a segment. Each may be absent, and then rules out no block.
 * docs/storage.md has their layout. */
#pragma once

#include "storage/segment/block_mask.h"
#include "storage/segment/layout.h"
#include "weir/storage/types/rank.h"

/* These numbers are stored: add new kinds at the end. */
enum index_kind {
	INDEX_SUMMARIES, /* a summary for each block */
	INDEX_POSTINGS,	 /* the blocks whose values are not listed, then a posting for each value */
	INDEX_STRIPES,	 /* where the Bloom filters are */
	INDEX_KIND_COUNT,
};

/* As the directory has it. `column` is a position in the file. */
static inline uint64_t index_section_kind(enum index_kind kind, size_t column)
{
	return (uint64_t)column << 32 | (SECTION_INDEX_FIRST + kind);
}

/* What some rows of a column hold. */
struct summary {
	struct bounds bounds;
	/* Of the values that the bounds do not order: those that are boxed, or in a type that does
	 * not order as its datums, all. */
	struct rank_range rest;
};

struct __attribute__((packed)) stored_summary {
	datum min;
	datum max;
	uint8_t has_null : 1;
	uint8_t has_boxed : 1;
	struct rank_range rest; /* left out for the types that have none */
};

static inline size_t stored_summary_size(enum type type)
{
	return type_is_boxable(type) || !type_orders_as_datums(type)
		       ? sizeof(struct stored_summary)
		       : offsetof(struct stored_summary, rest);
}

/* Stands for a value in an inverted index. Values that share a mark share a posting. */
struct mark {
	value_rank rank;
	uint64_t hash; /* stored_hash() */
};

struct stored_posting {
	struct mark mark;
	struct block_mask blocks;
};

/* A Bloom filter is a power of two of lines, and a value sets a bit in each word of one line. */
#define BLOOM_LINE_WORDS 8

struct bloom_line {
	uint32_t words[BLOOM_LINE_WORDS];
};

/* The top bits of a hash choose its bucket, so they are alike throughout a block. */
static inline size_t bloom_line_of(uint64_t hash, size_t line_count)
{
	return hash & (line_count - 1);
}

WEIR_INLINE uint32_t bloom_bit_of(uint64_t hash, size_t word)
{
	static const uint32_t multipliers[BLOOM_LINE_WORDS] = {
		0x9e3779b1, 0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f,
		0x165667b1, 0xd3a2646d, 0xfd7046c5, 0xb55a4f09,
	};

	return UINT32_C(1) << ((uint32_t)(hash >> 16) * multipliers[word] >> 27);
}

/* The filters of neighbouring blocks, stored line by line so that one read tries a value against
 * them all. Page n is line n of each block, and then a checksum. */
struct stored_stripe {
	uint64_t offset;
	uint32_t line_count;
	uint16_t first_block;
	uint16_t block_count;
};

static inline size_t stripe_page_size(const struct stored_stripe *stripe)
{
	return stripe->block_count * sizeof(struct bloom_line) + sizeof(uint32_t);
}

/* A page's checksum goes on from this, so that it holds only in its own place. */
static inline uint32_t stripe_page_seed(const struct stored_stripe *stripe, size_t line)
{
	return (uint32_t)(stripe->offset + line * stripe_page_size(stripe));
}

_Static_assert(sizeof(struct stored_summary) == 49 && sizeof(struct stored_posting) == 56 &&
		       sizeof(struct stored_stripe) == 16,
	       "these are stored as they are");
