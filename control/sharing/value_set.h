/* Sets of values of one type, as sorted ranges. Where a type has a next value (booleans, integers,
 * times and addresses), equal sets are spelled alike. */
#pragma once

#include "weir/storage/types/value.h"

/* A place in a type's order: just before a value, or just after it. */
struct cut {
	datum value;
	bool is_after;
};

/* Going up the order, each cut leads into the set or out of it. */
struct value_set {
	bool starts_inside;
	size_t count;
	const struct cut *cuts;
};

/* Whether the type's datums are whole numbers, in their own order. */
static inline bool type_is_counted(enum type type)
{
	return !type_is_boxable(type) && !type_is_float(type);
}

/* The values between two cuts. Either may be NULL, for no bound. */
struct value_set value_set_between(struct arena *arena, enum type type, const struct cut *low,
				   const struct cut *high);
/* The addresses for which `address <<= network` holds, or if strict, `address << network`. */
struct value_set value_set_within(struct arena *arena, datum network, bool is_strict);
/* The values that are in all the sets, or in any. */
struct value_set value_set_merge(struct arena *arena, enum type type, const struct value_set *sets,
				 size_t count, bool needs_all);
/* For a counted type: drops the cuts that tell apart no two values from `min` to `max`. */
struct value_set value_set_clamp(struct value_set set, datum min, datum max);

static inline struct value_set value_set_complement(struct value_set set)
{
	set.starts_inside ^= true;
	return set;
}

bool value_set_has(enum type type, struct value_set set, datum value);
bool value_set_covers(enum type type, struct value_set outer, struct value_set inner);
bool value_set_equal(enum type type, struct value_set left, struct value_set right);
uint64_t value_set_hash(enum type type, struct value_set set);
