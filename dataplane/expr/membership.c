/* The items of an IN list, as a set of their canonical values. */
#include "dataplane/expr/membership.h"

#include "weir/storage/base/random.h"

#define SHORT_LIST_MAX 12

/* The slot that holds the value, or the empty one where it would go. */
WEIR_INLINE uint32_t *find_slot(const struct membership *set, datum value)
{
	bool is_boxed = datum_is_boxed(set->type, value);

	for (uint64_t at = is_boxed ? value_hash(set->type, value) : random_mix((uint64_t)value);;
	     at++) {
		uint32_t *slot = &set->slots[at & set->slot_mask];

		if (!*slot || set->items[*slot - 1] == value ||
		    (is_boxed && value_identical(set->type, set->items[*slot - 1], value)))
			return slot;
	}
}

struct membership *membership_create(const struct expr *in, struct arena *arena)
{
	struct membership *set = ARENA_NEW(arena, struct membership, 1);
	size_t slot_count = (size_t)4 << bit_width(in->argument_count);

	set->type = in->arguments[0]->type;
	set->is_short = in->argument_count - 1 <= SHORT_LIST_MAX && type_is_canonical(set->type);
	set->items = ARENA_NEW(arena, datum, in->argument_count);
	set->slots = ARENA_NEW(arena, uint32_t, slot_count);
	set->slot_mask = slot_count - 1;
	for (size_t i = 1; i < in->argument_count; i++) {
		datum item = value_canonical(set->type, in->arguments[i]->value, arena);
		uint32_t *slot = find_slot(set, item);

		set->has_null |= in->arguments[i]->is_null;
		set->is_short &= !datum_is_boxed(set->type, item);
		if (!in->arguments[i]->is_null && !*slot) {
			set->items[set->count++] = item;
			*slot = (uint32_t)set->count;
		}
	}
	return set;
}

WEIR_VECTORISED
static void try_each_item(const struct membership *set, const datum *values, size_t rows,
			  datum *restrict found)
{
	memset(found, 0, rows * sizeof(*found));
	for (size_t i = 0; i < set->count; i += 2) {
		datum one = set->items[i];
		datum other = set->items[MIN(i + 1, set->count - 1)];

		for (size_t row = 0; row < rows; row++)
			found[row] |= (values[row] == one) | (values[row] == other);
	}
}

void membership_test(const struct membership *set, const datum *values, size_t rows,
		     struct arena *scratch, datum *found)
{
	bool is_canonical = type_is_canonical(set->type);

	if (set->is_short) {
		try_each_item(set, values, rows, found);
		return;
	}
	for (size_t row = 0; row < rows; row++) {
		datum value = is_canonical ? values[row]
					   : value_canonical(set->type, values[row], scratch);

		found[row] = *find_slot(set, value) != 0;
	}
}
