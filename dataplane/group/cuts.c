#include "dataplane/group/cuts.h"

#include "weir/storage/types/builder.h"

/* The last partitions are kept for the grid's cuts, which are not optional. */
#define OPTIONAL_MAX (2 * CUTS_WANTED_MAX)

#define CELL_IS_DIVIDED 0x8000

_Static_assert(CUTS_MAX < CELL_IS_DIVIDED, "the flag lies above a partition's number");

static void cut_at(struct cuts *cuts, uint64_t low)
{
	if (cuts->count > 0 && low <= cuts->lows[cuts->count - 1])
		return;
	cuts->divisions[cuts->count] = (struct division){0};
	cuts->lows[cuts->count++] = low;
}

/* Strays at the ends must not stretch the division, so it covers the middle samples and a margin.
 */
static void divide_cell(struct cuts *cuts, struct interval bounds, const uint64_t *sample,
			size_t count, size_t wanted)
{
	struct division *division = &cuts->divisions[cuts->count - 1];
	uint64_t low = sample[count / 32];
	uint64_t high = sample[count - 1 - count / 32];
	uint64_t margin = (high - low) / 16;

	low -= MIN(margin, low - bounds.low);
	high += MIN(margin, bounds.high - high);
	cuts->divided = true;
	division->low = low;
	division->shift = (uint8_t)bit_width((high - low) / (wanted + wanted / 2));
	division->extra = (uint16_t)MIN((high - low) >> division->shift,
					OPTIONAL_MAX - MIN(cuts->count, OPTIONAL_MAX));
	for (uint64_t piece = 1; piece <= division->extra; piece++)
		cut_at(cuts, low + (piece << division->shift));
}

void cuts_choose(struct cuts *cuts, const struct cuts_request *request)
{
	uint64_t span = request->occupied.high - request->occupied.low;
	size_t share = request->sample_count / request->wanted;
	const uint64_t *sample = request->sample;
	const uint64_t *sample_end = sample + request->sample_count;
	unsigned cell_bits = request->wanted > 1 ? CUTS_CELL_BITS : 1;
	size_t load = 0;

	share += share == 0;
	cuts->whole = request->whole;
	cuts->base = request->occupied.low;
	cuts->cell_shift = MAX(bit_width(span), cell_bits) - cell_bits;
	cuts->count = 0;
	cuts->divided = false;
	cut_at(cuts, request->whole.low);
	for (uint64_t index = 0; index <= span >> cuts->cell_shift; index++) {
		uint64_t offset = index << cuts->cell_shift;
		uint64_t reach = MIN(((uint64_t)1 << cuts->cell_shift) - 1, span - offset);
		struct interval bounds = {cuts->base + offset, cuts->base + offset + reach};
		size_t count = 0;

		while (sample + count < sample_end && sample[count] <= bounds.high)
			count++;

		bool heavy = count > 2 * share;
		bool full = load > 0 && count > 0 && (heavy || load + (count + 1) / 2 > share);

		if ((request->grid && (offset & (request->grid - 1)) == 0) ||
		    (full && cuts->count < OPTIONAL_MAX)) {
			cut_at(cuts, bounds.low);
			load = 0;
		}
		cuts->firsts[index] = (uint16_t)(cuts->count - 1) | (heavy ? CELL_IS_DIVIDED : 0);
		if (heavy)
			divide_cell(cuts, bounds, sample, count, (count + share / 2) / share);
		load += count;
		sample += count;
	}
}

struct interval cuts_interval(const struct cuts *cuts, size_t partition)
{
	bool last = partition + 1 == cuts->count;

	return (struct interval){cuts->lows[partition],
				 last ? cuts->whole.high : cuts->lows[partition + 1] - 1};
}

WEIR_INLINE void put_some(const uint16_t *values, const uint16_t *chosen, size_t some, uint16_t *to)
{
	size_t places[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		places[i] = chosen[i];
		PIN(places[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++)
		to[places[i]] = values[i];
}

WEIR_VECTORISED
static void locate(const struct cuts *cuts, const uint64_t *restrict heads, size_t count,
		   uint16_t *restrict partitions)
{
	uint64_t base = cuts->base;
	unsigned cell_shift = cuts->cell_shift;

	for (size_t i = 0; i < count; i++)
		partitions[i] = (uint16_t)((heads[i] - base) >> cell_shift);
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		partitions[i] = cuts->firsts[partitions[i]];
	if (!cuts->divided)
		return;

	uint8_t are_divided[BATCH_ROWS];
	uint16_t chosen[BATCH_ROWS];
	uint16_t pieces[BATCH_ROWS];

	for (size_t i = 0; i < count; i++) {
		are_divided[i] = partitions[i] / CELL_IS_DIVIDED;
		partitions[i] %= CELL_IS_DIVIDED;
	}
	count = marks_select(are_divided, 1, count, chosen);
	for (size_t i = 0; i < count; i++) {
		size_t first = partitions[chosen[i]];
		const struct division *division = &cuts->divisions[first];
		uint64_t piece =
			(MAX(heads[chosen[i]], division->low) - division->low) >> division->shift;

		pieces[i] = (uint16_t)(first + MIN(piece, division->extra));
	}
	FOR_EACH_RUN(at, some, count, put_some(pieces + at, chosen + at, some, partitions));
}

void cuts_locate(const struct cuts *cuts, const uint64_t *heads, size_t count, uint16_t *partitions)
{
	locate(cuts, heads, count, partitions);
}
