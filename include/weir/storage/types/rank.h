/* Ranks put the values of any type on one line, so that indexes and layouts need no code for each.
 *
 * Values that are equal in SQL have one rank, and a lesser value never has a greater one. Different
 * values may share a rank: texts with the same first 16 bytes, or networks at the same address. A
 * cast that changes no datum changes no rank. Segments store ranks, so they never change. */
#pragma once

#include "weir/storage/types/batch.h"

typedef unsigned __int128 value_rank __attribute__((aligned(8)));

#define RANK_MAX (~(value_rank)0)

/* Both ends are included. It is empty if low > high. */
struct rank_range {
	value_rank low;
	value_rank high;
};

#define RANK_RANGE_EMPTY ((struct rank_range){RANK_MAX, 0})
#define RANK_RANGE_WHOLE ((struct rank_range){0, RANK_MAX})

value_rank rank_of(enum type type, datum value);
/* Whether no other value has this one's rank. */
bool rank_is_exact(enum type type, datum value);

/* The ranks of the addresses and networks that lie within a network. */
struct rank_range ranks_within(datum network);
/* The ranks of the texts that start with these bytes. */
struct rank_range ranks_of_prefix(struct span prefix);

/* Whether the type's inline datums, as integers, are in the order of their values. */
static inline bool type_orders_as_datums(enum type type)
{
	return !type_is_float(type) && type != TYPE_TEXT && type != TYPE_VARCHAR;
}

/* Widens the range to the rows that are not NULL: all of them, or only those that are boxed. */
void rank_range_add(struct rank_range *range, const struct vector *vector, size_t rows,
		    bool only_boxed);
