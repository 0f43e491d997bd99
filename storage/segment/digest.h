/* What the indexes keep of one column of one block. One thread at a time uses a digest. */
#pragma once

#include "storage/segment/index.h"

#define MARKS_MAX 256

/* Different marks, numbered in the order in which they came. */
struct marks {
	size_t count;
	size_t limit;
	struct mark *items;
	uint16_t *slots; /* a hash table of their numbers, from 1 */
};

/* The limit is lower in a table with very many columns. */
void marks_init(struct marks *marks, size_t column_count, struct arena *arena);
/* Gives the mark's number, and adds it if it is new. Returns false if there is no room for that. */
bool marks_find(struct marks *marks, struct mark mark, size_t *number);

struct digest {
	struct summary summary;
	bool is_listed; /* the block has few values, and `marks` has them all */
	struct marks marks;
	size_t marks_limit;	  /* for this block */
	struct bloom_line *lines; /* absent if the column has no Bloom filter */
	size_t line_count;
};

/* Makes one for each column, in `arena`, for blocks of up to `rows_max` rows. */
struct digest *digests_create(size_t column_count, struct column_positions blooms, size_t rows_max,
			      struct arena *arena);
void digest_begin(struct digest *digest, size_t block_rows);
/* `bounds` are those of these rows. */
void digest_add(struct digest *digest, const struct vector *vector, size_t rows,
		const struct bounds *bounds);
void digest_end(struct digest *digest);
