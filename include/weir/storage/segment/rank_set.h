/* The values that a condition lets a column have, in the form that indexes are asked about. A set
 * can be too wide, never too narrow, and never has NULL. It lives in the arena that is passed. */
#pragma once

#include "weir/storage/types/rank.h"

struct rank_set {
	size_t range_count;
	const struct rank_range *ranges; /* rising, and apart */
	/* If the set is a list of values, their stored_hash()es, rising. Otherwise absent. */
	size_t hash_count;
	const uint64_t *hashes;
	struct bounds datums; /* of the column's, if it has one of the values */
};

/* Sorts the ranges, which may overlap or be empty, and keeps them. */
struct rank_set rank_set_of_ranges(struct rank_range *ranges, size_t count);
/* The rows of a vector of any length. A long one gives only the range that it spans. */
struct rank_set rank_set_of_values(const struct vector *values, size_t rows, struct arena *arena);
/* All but those. */
struct rank_set rank_set_without(const struct vector *values, size_t rows, struct arena *arena);
/* What lies within any of the networks. */
struct rank_set rank_set_within(const struct vector *networks, size_t rows, struct arena *arena);

bool rank_set_meets(const struct rank_set *set, struct rank_range range);
/* For a type that orders as its datums. Ends that are boxed or reversed may meet anything. */
bool rank_set_may_meet_between(const struct rank_set *set, enum type type, datum low, datum high);
/* False only if none of the rows, of which there is at least one, is in the set. It looks at them
 * all only if they seem to be in order, so it costs little where it cannot help. */
bool rank_set_may_meet_rows(const struct rank_set *set, const struct vector *vector, size_t rows);
bool rank_set_may_have_hash(const struct rank_set *set, uint64_t hash);
