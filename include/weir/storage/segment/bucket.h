/* The hash from a value to its bucket. Stored tables depend on it, so it never changes:
 * docs/placement.md defines it. */
#pragma once

#include "weir/storage/types/batch.h"

#define BUCKETS_DEFAULT 1024
#define BUCKETS_MAX 16384

/* How a table's rows fall into buckets. A table that is spread round-robin has none. */
struct distribution {
	uint32_t bucket_count;
	uint32_t column; /* the key's position */
};

/* Gives each row's bucket. Keys that are equal in SQL have the same one, and NULL has the first. */
void buckets_of(const struct vector *keys, size_t rows, uint32_t bucket_count, uint16_t *buckets);
