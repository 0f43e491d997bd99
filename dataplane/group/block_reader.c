/* Decoding blocks, which are not trusted. */
#include "dataplane/group/block.h"
#include "dataplane/group/field_bytes.h"
#include "dataplane/group/sort.h"
#include "weir/storage/segment/bitpack.h"
#include "weir/storage/types/value.h"

_Static_assert((uint64_t)BLOCK_TUPLES << BITPACK_SUMMED_WIDTH_MAX <= UINT64_C(1) << 32,
	       "a block's sums do not wrap");
_Static_assert(BLOCK_SLACK >= BITPACK_SLACK, "unpacking reads past a block too");

bool block_header_is_valid(const struct layout *layout, const struct block_header *header)
{
	if (header->track >= layout->track_count || !layout->tracks[header->track].used)
		return false;

	unsigned shift = layout->tracks[header->track].shift;

	return header->size >= sizeof(*header) && header->size <= BLOCK_SIZE_MAX &&
	       header->count >= 1 && header->count <= BLOCK_TUPLES &&
	       header->first <= header->last && header->first >> shift << shift == header->first &&
	       header->delta_bits <= 64 - shift;
}

void block_reader_init(struct block_reader *reader, const struct layout *layout,
		       struct budget *budget)
{
	reader->layout = layout;
	reader->arena = (struct arena){budget};
}

void block_reader_free(struct block_reader *reader)
{
	arena_free(&reader->arena);
}

static bool unpack(struct span *bytes, size_t count, uint64_t base, unsigned bits, uint64_t *values)
{
	const uint8_t *packed = bits <= 64 ? span_take(bytes, bitpack_size(count, bits)) : NULL;

	if (packed)
		bitpack_unpack(packed, count, base, bits, values);
	return packed != NULL;
}

static bool read_column(struct span *bytes, size_t count, uint64_t *values)
{
	const struct column_header *header = span_take(bytes, sizeof(*header));

	return header && unpack(bytes, count, header->base, header->bits, values);
}

WEIR_VECTORISED
static uint64_t add_up(uint64_t *deltas, size_t count, uint64_t first, unsigned shift)
{
	uint64_t sum = 0;

	UNROLLED
	for (size_t i = 0; i < count; i++)
		deltas[i] = sum += deltas[i];
	for (size_t i = 0; i < count; i++)
		deltas[i] = first + (deltas[i] << shift);
	return sum;
}

/* The heads must rise without wrapping to the header's last, or they could leave their range. */
static bool read_heads(const struct block_header *block, unsigned shift, struct span *bytes,
		       uint64_t *heads)
{
	bool can_wrap = block->delta_bits + bit_width(BLOCK_TUPLES - 1) > 64;

	if (!unpack(bytes, block->count, 0, block->delta_bits, heads) ||
	    add_up(heads, block->count, block->first, shift) !=
		    (block->last - block->first) >> shift)
		return false;
	for (size_t i = 0; can_wrap && i < block->count; i++)
		if (heads[i] < (i ? heads[i - 1] : block->first))
			return false;
	return heads[block->count - 1] == block->last;
}

static bool read_blobs(struct block_reader *reader, struct span *bytes, size_t count, datum *states)
{
	const struct layout *layout = reader->layout;

	for (size_t boxed = 0; boxed < layout->boxed_count; boxed++) {
		enum type type = layout->boxed[boxed].type;

		for (size_t i = 0; i < count; i++) {
			datum *value =
				&states[i * layout->partial_words + layout->boxed[boxed].word];

			if (*value < 0 ? !field_read_blob(type, bytes, &reader->arena, value)
				       : !value_is_valid(type, *value))
				return false;
		}
	}
	return true;
}

static bool read_records(struct block_reader *reader, size_t words, struct span *bytes,
			 struct tuples *tuples)
{
	uint64_t sizes[BLOCK_TUPLES];
	uint64_t group_sizes[BLOCK_TUPLES];
	uint64_t column[BLOCK_TUPLES];
	size_t count = tuples->count;

	arena_reset(&reader->arena);

	datum *states = arena_alloc(&reader->arena, count * words * sizeof(datum));

	if (!read_column(bytes, count, sizes) || !read_column(bytes, count, group_sizes))
		return false;
	for (size_t word = 0; word < words; word++) {
		if (!read_column(bytes, count, column))
			return false;
		for (size_t i = 0; i < count; i++)
			states[i * words + word] = (datum)column[i];
	}
	for (size_t i = 0; i < count; i++) {
		reader->tails[i] =
			(struct tail){span_take(bytes, sizes[i]), sizes[i], group_sizes[i]};
		if (!reader->tails[i].bytes || group_sizes[i] > sizes[i])
			return false;
		if (sizes[i])
			tuples->tails = reader->tails;
	}
	tuples->states = words ? states : NULL;
	return words == 0 || read_blobs(reader, bytes, count, states);
}

static bool are_inline_values(enum type type, const datum *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] < 0 || !value_is_valid(type, values[i]))
			return false;
	return true;
}

static bool read_arguments(struct block_reader *reader, struct span *bytes, struct tuples *tuples)
{
	const struct layout *layout = reader->layout;

	arena_reset(&reader->arena);
	for (size_t i = 0; i < layout->argument_count; i++) {
		uint64_t *values = arena_alloc(&reader->arena, tuples->count * sizeof(*values));

		if (!read_column(bytes, tuples->count, values))
			return false;
		reader->arguments[i] = (struct vector){.values = (const datum *)values};
	}
	for (size_t i = 0; i < layout->boxed_count; i++)
		if (!are_inline_values(layout->boxed[i].type,
				       reader->arguments[layout->boxed[i].argument].values,
				       tuples->count))
			return false;
	tuples->arguments = reader->arguments;
	return true;
}

/* The number of sorted keys that are at most `limit`. */
WEIR_INLINE size_t count_up_to(const void *keys, size_t key_size, size_t count, uint64_t limit)
{
	size_t first = 0;

	for (; count > 1; count -= count / 2)
		first += key_at(keys, first + count / 2 - 1, key_size) <= limit ? count / 2 : 0;
	return first + (key_at(keys, first, key_size) <= limit);
}

bool block_read_lows(struct block_reader *reader, const struct block_header *block,
		     const void *body, struct interval interval, struct lows *lows)
{
	unsigned shift = reader->layout->tracks[block->track].shift;
	uint32_t *offsets = reader->offsets;
	size_t first = 0;
	size_t end = block->count;

	if (block->delta_bits > BITPACK_SUMMED_WIDTH_MAX ||
	    block->size != sizeof(*block) + bitpack_size(end, block->delta_bits))
		return false;
	bitpack_unpack_sums(body, end, block->delta_bits, offsets);
	if (offsets[end - 1] != (block->last - block->first) >> shift)
		return false;
	if (block->last > interval.high)
		end = count_up_to(offsets, sizeof(*offsets), end,
				  (interval.high - block->first) >> shift);
	if (block->first < interval.low)
		first = count_up_to(offsets, sizeof(*offsets), block->count,
				    (interval.low - 1 - block->first) >> shift);
	*lows = (struct lows){end - first, offsets + first, (uint32_t)(block->first >> shift)};
	return true;
}

int block_read(struct block_reader *reader, const struct block_header *block, const void *body,
	       struct interval interval, struct tuples *tuples, struct error *err)
{
	const struct track *track = &reader->layout->tracks[block->track];
	struct span bytes = {body, block->size - sizeof(*block)};
	size_t first = 0;

	*tuples = (struct tuples){block->count, reader->heads,
				  .rests = track->has_rests ? reader->rests : NULL};
	if (!read_heads(block, track->shift, &bytes, reader->heads) ||
	    (track->has_rests && !read_column(&bytes, block->count, reader->rests)) ||
	    (track->has_arguments && !read_arguments(reader, &bytes, tuples)) ||
	    (!track->coded && !read_records(reader, track->state_words, &bytes, tuples)) ||
	    bytes.size)
		return damaged_tuples(err);
	if (block->last > interval.high)
		tuples->count =
			count_up_to(reader->heads, sizeof(uint64_t), block->count, interval.high);
	if (block->first < interval.low)
		first = count_up_to(reader->heads, sizeof(uint64_t), block->count,
				    interval.low - 1);
	tuples->count -= first;
	tuples->heads += first;
	if (tuples->rests)
		tuples->rests += first;
	if (tuples->tails)
		tuples->tails += first;
	if (tuples->states)
		tuples->states += first * track->state_words;
	for (size_t i = 0; tuples->arguments && i < reader->layout->argument_count; i++)
		reader->arguments[i].values += first;
	return 0;
}
