/* The tuples that a node sends: a preamble, then blocks in the order of their first heads. A block
 * holds sorted tuples of one track and decodes on its own. docs/architecture.md gives the format.
 */
#pragma once

#include "dataplane/group/tuple_table.h"

#define BLOCK_FORMAT_VERSION 3
#define BLOCK_TUPLES 256
#define BLOCK_SIZE_MAX (64 * MIB)
/* Reading a block may touch this many bytes past it. */
#define BLOCK_SLACK TAIL_SLACK

struct block_preamble {
	uint32_t version;
	uint64_t fingerprint; /* the layout's */
} __attribute__((packed));

struct block_header {
	uint64_t first;
	uint64_t last;
	uint32_t size; /* with this header */
	uint16_t count;
	uint8_t track;
	uint8_t delta_bits;
} __attribute__((packed));

_Static_assert(sizeof(struct block_header) == 24, "the header is part of the wire format");

struct column_header {
	uint64_t base;
	uint8_t bits;
} __attribute__((packed));

/* Decoded tuples live here until the next block. Start with block_reader_init(). */
struct block_reader {
	const struct layout *layout;
	struct arena arena;
	uint64_t heads[BLOCK_TUPLES];
	uint32_t offsets[BLOCK_TUPLES];
	uint64_t rests[BLOCK_TUPLES];
	struct tail tails[BLOCK_TUPLES];
	struct vector arguments[CODED_ARGUMENTS_MAX];
};

/* Appends blocks of heads that are sorted and differ. */
void blocks_write_bare(const struct layout *layout, unsigned track, const uint64_t *heads,
		       size_t count, struct buffer *blocks);
/* The same for heads that are (base + offset) << the track's shift. */
void blocks_write_offsets(const struct layout *layout, unsigned track, uint64_t base,
			  const uint32_t *offsets, size_t count, struct buffer *blocks);
/* Appends one block of coded tuples that are sorted by head. */
void blocks_write_coded(const struct layout *layout, unsigned track, const struct tuples *tuples,
			struct buffer *blocks);
/* Appends blocks of all of a table's tuples; `order` has their numbers, sorted by head. */
WEIR_MUST_CHECK int blocks_write_table(const struct layout *layout, unsigned track,
				       const struct tuple_table *table, const uint32_t *order,
				       struct buffer *blocks, struct error *err);

/* Whether an untrusted header can be acted on. */
bool block_header_is_valid(const struct layout *layout, const struct block_header *header);

void block_reader_init(struct block_reader *reader, const struct layout *layout,
		       struct budget *budget);
void block_reader_free(struct block_reader *reader);
/* Decodes an untrusted block that has a valid header and reaches `interval`, and gives those of its
 * tuples that lie there. Their tails point into the body, which is what follows the header. */
WEIR_MUST_CHECK int block_read(struct block_reader *reader, const struct block_header *block,
			       const void *body, struct interval interval, struct tuples *tuples,
			       struct error *err);
/* A short cut for bare heads. Returns false if the block must be left to block_read(). */
bool block_read_lows(struct block_reader *reader, const struct block_header *block,
		     const void *body, struct interval interval, struct lows *lows);
