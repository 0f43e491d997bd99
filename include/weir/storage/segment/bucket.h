/* The hash of a value, which gives its bucket and its place in indexes. Stored tables depend on it,
 * so it never changes: docs/placement.md defines it. */
#pragma once

#include "weir/storage/types/batch.h"

#define BUCKETS_DEFAULT 1024
#define BUCKETS_MAX 16384

/* How a table's rows fall into buckets. A table that is spread round-robin has none. */
struct distribution {
	uint32_t bucket_count;
	uint32_t column; /* the key's position */
};

/* Values that are equal in SQL have the same hash. */
void stored_hashes(enum type type, const datum *values, size_t count, uint64_t *hashes);

static inline uint64_t stored_hash(enum type type, datum value)
{
	uint64_t hash;

	stored_hashes(type, &value, 1, &hash);
	return hash;
}

/* Gives each row's bucket. NULL has the first. */
void buckets_of(const struct vector *keys, size_t rows, uint32_t bucket_count, uint16_t *buckets);
