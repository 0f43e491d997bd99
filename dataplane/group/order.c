/* Orders keys that other words belong to. A key's tag has its top bits and its place, so sorting
 * the tags leaves the places nearly in order. Keys whose top bits tie are then tagged again, with
 * their other bits. */
#include "dataplane/group/sort.h"
#include "dataplane/group/together.h"

/* A key's top bits are (key - least) >> shift, and a place takes no fewer bits than that drops. */
struct tagging {
	const uint64_t *keys;
	uint64_t least;
	unsigned shift;
	unsigned place_bits;
};

WEIR_VECTORISED
static void make_tags(struct tagging tagging, size_t count, uint64_t *restrict tags)
{
	for (size_t place = 0; place < count; place++)
		tags[place] = (tagging.keys[place] - tagging.least) >>
				      tagging.shift << tagging.place_bits |
			      place;
}

/* Returns whether the keys came out in order. */
WEIR_VECTORISED
static bool follow_tags(struct tagging tagging, const uint64_t *tags, size_t count,
			uint32_t *restrict places, uint64_t *restrict sorted)
{
	uint32_t mask = (uint32_t)(((uint64_t)1 << tagging.place_bits) - 1);
	uint64_t descents = 0;

	for (size_t i = 0; i < count; i++)
		places[i] = (uint32_t)tags[i] & mask;
	UNROLLED
	for (size_t i = 0; i < count; i++)
		sorted[i] = tagging.keys[places[i]];
	for (size_t i = 1; tagging.shift && i < count; i++)
		descents |= sorted[i - 1] > sorted[i];
	return !descents;
}

/* Orders a run of keys that have the same top bits. */
static void break_tie(struct tagging tagging, size_t count, uint64_t *tags, uint32_t *places,
		      uint64_t *sorted)
{
	uint64_t low_bits = ((uint64_t)1 << tagging.shift) - 1;

	for (size_t i = 0; i < count; i++)
		tags[i] =
			((sorted[i] - tagging.least) & low_bits) << tagging.place_bits | places[i];
	sort_keys(tags, sizeof(*tags), count, sorted);
	follow_tags(tagging, tags, count, places, sorted);
}

struct order sort_places(const uint64_t *keys, size_t count, uint64_t least, uint64_t most,
			 struct buffer *memory)
{
	size_t room = count + SORT_SLACK_SIZE / sizeof(*keys);
	uint64_t *tags = buffer_reserve(memory, room * (2 * sizeof(*tags) + sizeof(uint32_t)));
	uint64_t *sorted = tags + room;
	uint32_t *places = (uint32_t *)(sorted + room);
	unsigned place_bits = bit_width(count);
	struct tagging tagging = {keys, least, MAX(bit_width(most - least) + place_bits, 64) - 64,
				  place_bits};

	make_tags(tagging, count, tags);
	sort_keys(tags, sizeof(*tags), count, sorted);
	if (follow_tags(tagging, tags, count, places, sorted))
		return (struct order){sorted, places};

	for (size_t i = 1; i < count; i++) {
		if (sorted[i - 1] <= sorted[i])
			continue;

		uint64_t top = (sorted[i] - least) >> tagging.shift;
		size_t first = i - 1;

		while (first > 0 && (sorted[first - 1] - least) >> tagging.shift == top)
			first--;
		while (i + 1 < count && (sorted[i + 1] - least) >> tagging.shift == top)
			i++;
		break_tie(tagging, i + 1 - first, tags, places + first, sorted + first);
	}
	return (struct order){sorted, places};
}
