/* A chunk is some rows of one column, as bytes that make sense wherever they lie. A segment's block
 * and an encoded batch are both a chunk for each column. docs/storage.md has the layout.
 *
 * Every row has a place among the inline datums. A NULL or boxed row repeats a neighbour there, so
 * that it widens nothing, and is patched after unpacking. */
#pragma once

#include "storage/segment/packed.h"
#include "weir/storage/segment/rank_set.h"
#include "weir/storage/types/builder.h"

#define CHUNK_ROWS_MAX ((size_t)16 * BATCH_ROWS)
#define CHUNK_DICTIONARY_MAX 256
/* Larger heaps are not compressed, so that few bytes cannot ask for much memory. */
#define CHUNK_COMPRESSED_HEAP_MAX (8 * MIB)

/* A chunk's first byte is an encoding and flags. */
enum chunk_encoding {
	CHUNK_PLAIN,
	CHUNK_DELTAS,
	CHUNK_RUNS,
	CHUNK_DICTIONARY,
};

#define CHUNK_IS_DECIMAL 0x20
#define CHUNK_HAS_NULLS 0x40
#define CHUNK_HAS_BOXED 0x80

/* A decimal chunk holds doubles as whole numbers over a power of ten. */
#define CHUNK_PLACES_MAX 15

static inline double chunk_power_of_ten(int places)
{
	double power = 1;

	while (places-- > 0)
		power *= 10;
	return power;
}

static inline datum chunk_unscale(datum whole, double power)
{
	return datum_from_double((double)whole / power);
}

/* A bitmap is whole 64-bit words. */
static inline size_t chunk_bitmap_size(size_t rows)
{
	return align_up(rows, 64) / 8;
}

enum chunk_effort {
	CHUNK_QUICK, /* for bytes that are read once */
	CHUNK_SMALL,
};

#define CHUNK_SCRATCH_COUNT(rows) (4 * (rows))

/* Appends from 1 to CHUNK_ROWS_MAX rows, and returns their bounds. `scratch` has room for
 * CHUNK_SCRATCH_COUNT(rows). */
struct bounds chunk_encode(const struct vector *vector, size_t rows, enum chunk_effort effort,
			   datum *scratch, struct buffer *bytes);

/* Decodes a chunk a batch at a time, so that what it writes stays in the cache. */
struct chunk_reader {
	enum type type;
	enum chunk_encoding encoding;
	size_t rows_done;
	struct packed numbers;
	struct buffer table; /* the dictionary, or the runs' values and then their lengths */
	size_t run_count;
	size_t run;
	datum previous;
	double power; /* 0 unless the chunk is decimal */
	const uint8_t *null_bitmap;
	const uint8_t *boxed_bitmap;
	struct buffer heap;
	struct buffer boxed; /* the boxed rows' datums, then the distinct ones */
	size_t boxed_done;
	struct vector_store *store;
};

void chunk_reader_init(struct chunk_reader *reader, struct budget *budget, enum type type);
void chunk_reader_free(struct chunk_reader *reader);

/* Starts on the chunk that comes next in untrusted `bytes`, which stay put while it is read and
 * have BITPACK_SLACK after them. These two return false if the chunk is malformed. */
WEIR_MUST_CHECK bool chunk_reader_open(struct chunk_reader *reader, struct field_reader *bytes,
				       size_t rows);
/* `count` is BATCH_ROWS, or all the rows that are left. The vector lives until the next call. */
WEIR_MUST_CHECK bool chunk_reader_next(struct chunk_reader *reader, size_t count,
				       struct vector *vector);
/* Passes over what chunk_reader_next() would give, and returns true, if it is cheap to tell that
 * none of those rows is in the set. The last vector dies either way. */
bool chunk_reader_rule_out(struct chunk_reader *reader, size_t count, const struct rank_set *set);
/* Passes over BATCH_ROWS rows, which the chunk has. */
void chunk_reader_skip(struct chunk_reader *reader);
