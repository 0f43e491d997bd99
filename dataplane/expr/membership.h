/* The items of an IN list, as a set. One thread owns a set. */
#pragma once

#include "weir/dataplane/expr/expr.h"

struct membership {
	enum type type;
	bool has_null;
	bool is_short; /* a few inline items, which are tried in turn */
	size_t count;
	datum *items;
	uint32_t *slots; /* a hash table of positions in `items`, from 1 */
	size_t slot_mask;
};

/* `in` is an EXPR_IN. The set lives in `arena`. */
struct membership *membership_create(const struct expr *in, struct arena *arena);
/* Gives 1 for each value that equals an item, and 0 for the others. */
void membership_test(const struct membership *set, const datum *values, size_t rows,
		     struct arena *scratch, datum *found);
