/* The algebra of ranges. In PostgreSQL's order of addresses a network comes just before all that it
 * contains, so containment is a range too. */
#include "control/sharing/value_set.h"

#include <stdlib.h>

#include "weir/storage/base/random.h"
#include "weir/storage/types/inet.h"

static int compare_cuts(enum type type, struct cut left, struct cut right)
{
	return value_compare(type, left.value, right.value) ?: left.is_after - right.is_after;
}

/* Returns false for the last of all. */
static bool advance_address(struct inet *inet)
{
	unsigned __int128 host_mask = inet_host_mask(*inet);

	if ((inet->address & host_mask) != host_mask) {
		inet->address++;
	} else if (host_mask) {
		*inet = inet_network_of(*inet);
		inet->mask_length++;
	} else if (inet->address != inet_bits_after(*inet, 0)) {
		inet->address++;
		while (!(inet->address >> (inet->width - inet->mask_length) & 1))
			inet->mask_length--;
	} else if (inet->width == IPV4_BITS) {
		*inet = (struct inet){.width = IPV6_BITS};
	} else {
		return false;
	}
	return true;
}

/* The values above a cut. Where there is a next value, the cut goes before that. */
static struct value_set values_above(struct arena *arena, enum type type, struct cut cut)
{
	if (type == TYPE_INET) {
		struct inet inet = datum_to_inet(cut.value);

		if (cut.is_after && !advance_address(&inet))
			return (struct value_set){false};
		if (inet.width == IPV4_BITS && !inet.mask_length && !inet.address)
			return (struct value_set){true};
		cut = (struct cut){datum_from_inet(arena, inet)};
	} else if (type_is_counted(type) && cut.is_after) {
		if (cut.value == INT64_MAX)
			return (struct value_set){false};
		cut = (struct cut){cut.value + 1};
	}
	cut.value = value_canonical(type, cut.value, arena);
	return (struct value_set){false, 1, arena_copy(arena, &cut, sizeof(cut))};
}

struct value_set value_set_between(struct arena *arena, enum type type, const struct cut *low,
				   const struct cut *high)
{
	struct value_set ends[] = {{true}, {true}};

	if (low)
		ends[0] = values_above(arena, type, *low);
	if (high)
		ends[1] = value_set_complement(values_above(arena, type, *high));
	return low && high ? value_set_merge(arena, type, ends, 2, true) : ends[!low];
}

struct value_set value_set_within(struct arena *arena, datum network, bool is_strict)
{
	struct inet first = inet_network_of(datum_to_inet(network));
	struct inet last = {first.address | inet_host_mask(first), first.width, first.width};

	first.mask_length += is_strict;
	if (first.mask_length > first.width)
		return (struct value_set){false};
	return value_set_between(arena, TYPE_INET, &(struct cut){datum_from_inet(arena, first)},
				 &(struct cut){datum_from_inet(arena, last), true});
}

struct crossing {
	struct cut cut;
	int step; /* in the number of sets that hold the values */
};

static int compare_crossings(const void *left, const void *right, void *type)
{
	return compare_cuts(*(enum type *)type, ((const struct crossing *)left)->cut,
			    ((const struct crossing *)right)->cut);
}

struct value_set value_set_merge(struct arena *arena, enum type type, const struct value_set *sets,
				 size_t count, bool needs_all)
{
	size_t needed = needs_all ? count : 1, inside = 0, total = 0;

	for (size_t i = 0; i < count; i++)
		total += sets[i].count;
	struct crossing *crossings = ARENA_NEW(arena, struct crossing, total), *next = crossings;
	struct cut *cuts = ARENA_NEW(arena, struct cut, total);

	for (size_t i = 0; i < count; i++) {
		inside += sets[i].starts_inside;
		for (size_t at = 0; at < sets[i].count; at++)
			*next++ = (struct crossing){sets[i].cuts[at],
						    at % 2 == sets[i].starts_inside ? 1 : -1};
	}
	qsort_r(crossings, total, sizeof(*crossings), compare_crossings, &type);
	struct value_set merged = {inside >= needed, .cuts = cuts};

	for (size_t at = 0; at < total; at++) {
		inside += (size_t)crossings[at].step;
		if (at + 1 < total && !compare_cuts(type, crossings[at].cut, crossings[at + 1].cut))
			continue;
		if ((inside >= needed) != (merged.starts_inside ^ merged.count % 2))
			cuts[merged.count++] = crossings[at].cut;
	}
	return merged;
}

struct value_set value_set_clamp(struct value_set set, datum min, datum max)
{
	while (set.count && set.cuts->value <= min)
		set = (struct value_set){!set.starts_inside, set.count - 1, set.cuts + 1};
	while (set.count && set.cuts[set.count - 1].value > max)
		set.count--;
	return set;
}

/* How many of the set's cuts are at or below `cut`. */
static size_t count_passed(enum type type, struct value_set set, struct cut cut)
{
	size_t low = 0;

	for (size_t high = set.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (compare_cuts(type, set.cuts[middle], cut) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool value_set_has(enum type type, struct value_set set, datum value)
{
	return set.starts_inside ^ count_passed(type, set, (struct cut){value}) % 2;
}

bool value_set_covers(enum type type, struct value_set outer, struct value_set inner)
{
	for (size_t end = !inner.starts_inside; end <= inner.count; end += 2) {
		size_t passed = end ? count_passed(type, outer, inner.cuts[end - 1]) : 0;

		if (outer.starts_inside == passed % 2)
			return false;
		if (passed < outer.count &&
		    (end == inner.count ||
		     compare_cuts(type, outer.cuts[passed], inner.cuts[end]) < 0))
			return false;
	}
	return true;
}

bool value_set_equal(enum type type, struct value_set left, struct value_set right)
{
	if (left.starts_inside != right.starts_inside || left.count != right.count)
		return false;
	for (size_t i = 0; i < left.count; i++)
		if (compare_cuts(type, left.cuts[i], right.cuts[i]))
			return false;
	return true;
}

uint64_t value_set_hash(enum type type, struct value_set set)
{
	uint64_t hash = set.starts_inside;

	for (size_t i = 0; i < set.count; i++)
		hash = random_mix(hash + value_hash(type, set.cuts[i].value) +
				  set.cuts[i].is_after);
	return hash;
}
