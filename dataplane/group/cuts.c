#include "dataplane/group/cuts.h"

/* The last partitions are kept for the grid's cuts, which are not optional. */
#define OPTIONAL_MAX (2 * CUTS_WANTED_MAX)

static void cut_at(struct cuts *cuts, uint64_t low)
{
	if (low > cuts->lows[cuts->count - 1])
		cuts->lows[cuts->count++] = low;
}

/* Strays at the ends must not stretch the division, so it covers the middle samples and a margin.
 */
static void divide_cell(struct cuts *cuts, struct cell *cell, struct interval bounds,
			const uint64_t *sample, size_t count, size_t wanted)
{
	uint64_t low = sample[count / 32];
	uint64_t high = sample[count - 1 - count / 32];
	uint64_t margin = (high - low) / 16;

	low -= MIN(margin, low - bounds.low);
	high += MIN(margin, bounds.high - high);
	cell->low = low;
	cell->shift = (uint8_t)bit_width((high - low) / (wanted + wanted / 2));
	cell->extra = (uint16_t)MIN((high - low) >> cell->shift,
				    OPTIONAL_MAX - MIN(cuts->count, OPTIONAL_MAX));
	for (uint64_t piece = 1; piece <= cell->extra; piece++)
		cut_at(cuts, low + (piece << cell->shift));
}

void cuts_choose(struct cuts *cuts, const struct cuts_request *request)
{
	uint64_t span = request->occupied.high - request->occupied.low;
	size_t share = MAX(request->sample_count / request->wanted, 1);
	const uint64_t *sample = request->sample;
	const uint64_t *sample_end = sample + request->sample_count;
	size_t load = 0;

	cuts->whole = request->whole;
	cuts->base = request->occupied.low;
	cuts->cell_shift = MAX(bit_width(span), CUTS_CELL_BITS) - CUTS_CELL_BITS;
	cuts->lows[0] = request->whole.low;
	cuts->count = 1;
	for (uint64_t index = 0; index <= span >> cuts->cell_shift; index++) {
		uint64_t offset = index << cuts->cell_shift;
		uint64_t reach = MIN(((uint64_t)1 << cuts->cell_shift) - 1, span - offset);
		struct interval bounds = {cuts->base + offset, cuts->base + offset + reach};
		size_t count = 0;

		while (sample + count < sample_end && sample[count] <= bounds.high)
			count++;

		bool heavy = count > share + share / 2;
		bool full = load > 0 && count > 0 && (heavy || load + (count + 1) / 2 > share);

		if ((request->grid && offset % request->grid == 0) ||
		    (full && cuts->count < OPTIONAL_MAX)) {
			cut_at(cuts, bounds.low);
			load = 0;
		}
		cuts->cells[index] = (struct cell){bounds.low, (uint16_t)(cuts->count - 1)};
		if (heavy)
			divide_cell(cuts, &cuts->cells[index], bounds, sample, count,
				    (count + share / 2) / share);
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

WEIR_VECTORISED
static void locate(const struct cuts *cuts, const uint64_t *restrict heads, size_t count,
		   uint16_t *restrict partitions)
{
	uint64_t base = cuts->base;
	unsigned cell_shift = cuts->cell_shift;

	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &cuts->cells[(heads[i] - base) >> cell_shift];
		uint64_t piece = (MAX(heads[i], cell->low) - cell->low) >> cell->shift;

		partitions[i] = (uint16_t)(cell->first + MIN(piece, cell->extra));
	}
}

void cuts_locate(const struct cuts *cuts, const uint64_t *heads, size_t count, uint16_t *partitions)
{
	locate(cuts, heads, count, partitions);
}
