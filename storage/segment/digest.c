#include "storage/segment/digest.h"

#include "weir/storage/types/value.h"

/* Of all the columns together. */
#define TABLE_MARKS_MAX ((size_t)16384)
/* With fewer rows to a value, the list would be large beside the rows. */
#define ROWS_PER_MARK_MIN 64
#define SLOTS_PER_MARK 4
#define RECENT_BITS 10
/* Sixteen bits for each value, which passes about one absent value in 800. */
#define ROWS_PER_LINE 16
#define LINE_BITS_SET_MAX 104

void marks_init(struct marks *marks, size_t column_count, struct arena *arena)
{
	size_t limit = MIN(MARKS_MAX, TABLE_MARKS_MAX / column_count);

	*marks = (struct marks){0, limit, arena_alloc(arena, limit * sizeof(struct mark)),
				ARENA_NEW(arena, uint16_t, limit * SLOTS_PER_MARK)};
}

bool marks_find(struct marks *marks, struct mark mark, size_t *number)
{
	size_t slot_count = marks->limit * SLOTS_PER_MARK;
	size_t at = (uint32_t)mark.hash * slot_count >> 32;

	for (; marks->slots[at]; at = at + 1 < slot_count ? at + 1 : 0) {
		*number = marks->slots[at] - 1U;
		if (marks->items[*number].hash == mark.hash &&
		    marks->items[*number].rank == mark.rank)
			return true;
	}
	if (marks->count == marks->limit)
		return false;
	*number = marks->count++;
	marks->items[*number] = mark;
	marks->slots[at] = (uint16_t)marks->count;
	return true;
}

static size_t lines_for(size_t rows)
{
	return (size_t)1 << bit_width((rows - 1) / ROWS_PER_LINE);
}

struct digest *digests_create(size_t column_count, struct column_positions blooms, size_t rows_max,
			      struct arena *arena)
{
	struct digest *digests = ARENA_NEW(arena, struct digest, column_count);

	for (size_t i = 0; i < column_count; i++)
		marks_init(&digests[i].marks, column_count, arena);
	for (size_t i = 0; i < blooms.count; i++)
		digests[blooms.positions[i]].lines =
			ARENA_NEW(arena, struct bloom_line, lines_for(rows_max));
	return digests;
}

void digest_begin(struct digest *digest, size_t block_rows)
{
	struct marks *marks = &digest->marks;

	digest->summary = (struct summary){BOUNDS_EMPTY, RANK_RANGE_EMPTY};
	digest->is_listed = true;
	digest->marks_limit = block_rows / ROWS_PER_MARK_MIN;
	marks->count = 0;
	memset(marks->slots, 0, marks->limit * SLOTS_PER_MARK * sizeof(*marks->slots));
	if (digest->lines) {
		digest->line_count = lines_for(block_rows);
		memset(digest->lines, 0, digest->line_count * sizeof(*digest->lines));
	}
}

static bool list_value(struct digest *digest, enum type type, datum value)
{
	size_t number;

	return marks_find(&digest->marks,
			  (struct mark){rank_of(type, value), stored_hash(type, value)}, &number) &&
	       number < digest->marks_limit;
}

/* A table of the datums that were met lately lets most rows by without a hash. */
static bool list_values(struct digest *digest, const struct vector *vector, size_t rows)
{
	datum recent[1 << RECENT_BITS];
	size_t row = 0;

	while (row < rows && vector_is_null(vector, row))
		row++;
	if (row == rows)
		return true;
	if (!list_value(digest, vector->type, vector->values[row]))
		return false;
	for (size_t i = 0; i < COUNT_OF(recent); i++)
		recent[i] = vector->values[row];
	for (const datum *values = vector->values; row < rows; row++) {
		datum *met = &recent[(uint64_t)values[row] * UINT64_C(0x9e3779b97f4a7c15) >>
				     (64 - RECENT_BITS)];

		if (*met == values[row] || vector_is_null(vector, row))
			continue;
		*met = values[row];
		if (!list_value(digest, vector->type, values[row]))
			return false;
	}
	return true;
}

WEIR_VECTORISED
static void set_bits(struct digest *digest, const uint64_t *hashes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t hash = hashes[i];
		uint32_t *words = digest->lines[bloom_line_of(hash, digest->line_count)].words;

		for (size_t word = 0; word < BLOOM_LINE_WORDS; word++)
			words[word] |= bloom_bit_of(hash, word);
	}
}

/* A NULL row goes in as the datum that it holds, which costs no more than a false pass. */
static void add_to_bloom(struct digest *digest, const struct vector *vector, size_t rows)
{
	uint64_t hashes[BATCH_ROWS];

	for (size_t first = 0; first < rows; first += BATCH_ROWS) {
		size_t count = MIN(rows - first, BATCH_ROWS);

		stored_hashes(vector->type, vector->values + first, count, hashes);
		set_bits(digest, hashes, count);
	}
}

void digest_add(struct digest *digest, const struct vector *vector, size_t rows,
		const struct bounds *bounds)
{
	struct vector plain = {vector->type, vector->values,
			       bounds->has_null ? vector->nulls : NULL};
	bool is_ordered = type_orders_as_datums(vector->type);
	bool is_constant = bounds->min == bounds->max && !bounds->has_null && !bounds->has_boxed;

	if (is_constant)
		rows = 1;
	bounds_add_bounds(&digest->summary.bounds, bounds);
	if (bounds->has_boxed || !is_ordered)
		rank_range_add(&digest->summary.rest, &plain, rows, is_ordered);
	if (digest->is_listed)
		digest->is_listed = list_values(digest, &plain, rows);
	if (digest->lines)
		add_to_bloom(digest, &plain, rows);
}

static bool fits_half(const struct bloom_line *lines, size_t half)
{
	size_t bits = 0;

	for (size_t line = 0; line < half; line++)
		for (size_t word = 0; word < BLOOM_LINE_WORDS; word++)
			bits += (size_t)__builtin_popcount(lines[line].words[word] |
							   lines[half + line].words[word]);
	return bits <= half * LINE_BITS_SET_MAX;
}

/* Where values repeat, the filter is folded in half for as long as that leaves it sparse. */
void digest_end(struct digest *digest)
{
	struct bloom_line *lines = digest->lines;

	while (lines && digest->line_count > 1 && fits_half(lines, digest->line_count / 2)) {
		size_t half = digest->line_count /= 2;

		for (size_t line = 0; line < half; line++)
			for (size_t word = 0; word < BLOOM_LINE_WORDS; word++)
				lines[line].words[word] |= lines[half + line].words[word];
	}
}
