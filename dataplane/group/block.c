#include "dataplane/group/block.h"

#include "dataplane/group/field_bytes.h"
#include "weir/storage/segment/bitpack.h"
#include "weir/storage/types/value.h"

/* A block of records ends at the first tuple that takes it past this. */
#define RECORD_BYTES_USUAL (32 * KIB)
/* Stands for a boxed word, whose blob follows the tails. */
#define BOXED UINT64_MAX

_Static_assert(BLOCK_SLACK >= BITPACK_SLACK, "unpacking reads past a block too");

struct column_header {
	uint64_t base;
	uint8_t bits;
} __attribute__((packed));

static void pack(const uint64_t *values, size_t count, uint64_t base, unsigned bits,
		 struct buffer *blocks)
{
	size_t size = bitpack_size(count, bits);

	bitpack_pack(values, count, base, bits, buffer_reserve(blocks, size + BITPACK_SLACK));
	blocks->size += size;
}

WEIR_VECTORISED
static unsigned take_deltas(const uint64_t *heads, size_t count, unsigned shift,
			    uint64_t *restrict deltas)
{
	uint64_t all = 0;

	deltas[0] = 0;
	for (size_t i = 1; i < count; i++) {
		deltas[i] = (heads[i] - heads[i - 1]) >> shift;
		all |= deltas[i];
	}
	return bit_width(all);
}

/* Returns where the block starts. */
static size_t begin_block(const struct layout *layout, unsigned track, const uint64_t *heads,
			  size_t count, struct buffer *blocks)
{
	uint64_t deltas[BLOCK_TUPLES];
	size_t start = blocks->size;
	struct block_header header = {.first = heads[0],
				      .last = heads[count - 1],
				      .count = (uint16_t)count,
				      .track = (uint8_t)track,
				      .delta_bits = (uint8_t)take_deltas(
					      heads, count, layout->tracks[track].shift, deltas)};

	buffer_append(blocks, &header, sizeof(header));
	pack(deltas, count, 0, header.delta_bits, blocks);
	return start;
}

static void end_block(struct buffer *blocks, size_t start)
{
	((struct block_header *)(blocks->data + start))->size = (uint32_t)(blocks->size - start);
}

void blocks_write_bare(const struct layout *layout, unsigned track, const uint64_t *heads,
		       size_t count, struct buffer *blocks)
{
	for (size_t at = 0; at < count; at += BLOCK_TUPLES)
		end_block(blocks, begin_block(layout, track, heads + at,
					      MIN(count - at, BLOCK_TUPLES), blocks));
}

static void write_column(const uint64_t *values, size_t count, struct buffer *blocks)
{
	struct bounds bounds = BOUNDS_EMPTY;

	bounds_add_vector(&bounds, &(struct vector){TYPE_INT8, (const datum *)values}, count);

	struct column_header header = {
		(uint64_t)bounds.min,
		(uint8_t)bit_width((uint64_t)bounds.max - (uint64_t)bounds.min)};

	buffer_append(blocks, &header, sizeof(header));
	pack(values, count, header.base, header.bits, blocks);
}

static struct tail tail_of(const struct tuple_table *table, size_t number)
{
	return table->has_tails ? table->tails[number] : (struct tail){0};
}

/* The number of boxed words that a track's tuples have. */
static size_t boxed_words(const struct layout *layout, unsigned track)
{
	return layout->tracks[track].state_words ? layout->boxed_count : 0;
}

static const struct blob *blob_of(const struct tuple_table *table, size_t number, size_t boxed)
{
	return state_blob(table->layout, table->states.words + number * table->states.stride,
			  boxed);
}

static void write_states(const struct tuple_table *table, const uint64_t *order, size_t count,
			 struct buffer *blocks)
{
	const struct layout *layout = table->layout;
	uint64_t column[BLOCK_TUPLES];
	size_t boxed = 0;

	for (size_t word = 0; word < table->states.stride; word++) {
		bool boxable = boxed < layout->boxed_count && layout->boxed[boxed].word == word;

		for (size_t i = 0; i < count; i++) {
			datum value = table->states.words[order[i] * table->states.stride + word];

			column[i] = boxable && value < 0 ? BOXED : (uint64_t)value;
		}
		write_column(column, count, blocks);
		boxed += boxable;
	}
}

static void write_records(const struct layout *layout, unsigned track,
			  const struct tuple_table *table, const uint64_t *order, size_t count,
			  struct buffer *blocks)
{
	uint64_t sizes[BLOCK_TUPLES];
	uint64_t group_sizes[BLOCK_TUPLES];

	for (size_t i = 0; i < count; i++) {
		sizes[i] = tail_of(table, order[i]).size;
		group_sizes[i] = tail_of(table, order[i]).group_size;
	}
	write_column(sizes, count, blocks);
	write_column(group_sizes, count, blocks);
	write_states(table, order, count, blocks);
	for (size_t i = 0; table->has_tails && i < count; i++) {
		tail_copy(&table->tails[order[i]], buffer_reserve(blocks, sizes[i] + TAIL_SLACK));
		blocks->size += sizes[i];
	}
	for (size_t boxed = 0; boxed < boxed_words(layout, track); boxed++) {
		for (size_t i = 0; i < count; i++) {
			const struct blob *blob = blob_of(table, order[i], boxed);

			if (blob)
				buffer_append(blocks, blob, blob_footprint(blob));
		}
	}
}

static void write_block(const struct layout *layout, unsigned track,
			const struct tuple_table *table, const uint64_t *order, size_t count,
			struct buffer *blocks)
{
	uint64_t words[BLOCK_TUPLES] = {0};

	for (size_t i = 0; i < count; i++)
		words[i] = table->heads[order[i]];

	size_t start = begin_block(layout, track, words, count, blocks);

	if (table->has_rests) {
		for (size_t i = 0; i < count; i++)
			words[i] = table->rests[order[i]];
		write_column(words, count, blocks);
	}
	if (!layout->tracks[track].coded)
		write_records(layout, track, table, order, count, blocks);
	end_block(blocks, start);
}

int blocks_write_table(const struct layout *layout, unsigned track, const struct tuple_table *table,
		       const uint64_t *order, struct buffer *blocks, struct error *err)
{
	for (size_t first = 0, end = 0; first < table->count; first = end) {
		size_t start = blocks->size;
		size_t bytes = 0;

		for (; end < MIN(table->count, first + BLOCK_TUPLES) && bytes < RECORD_BYTES_USUAL;
		     end++) {
			bytes += tail_of(table, order[end]).size;
			for (size_t boxed = 0; boxed < boxed_words(layout, track); boxed++) {
				const struct blob *blob = blob_of(table, order[end], boxed);

				bytes += blob ? blob->size : 0;
			}
		}
		write_block(layout, track, table, order + first, end - first, blocks);
		if (blocks->size - start > BLOCK_SIZE_MAX)
			return error_set(err, -E2BIG,
					 "a group's key and aggregates take more than %zu MiB",
					 BLOCK_SIZE_MAX / MIB);
	}
	return 0;
}

bool block_header_is_valid(const struct layout *layout, const struct block_header *header)
{
	if (header->track >= layout->track_count || !layout->tracks[header->track].used ||
	    layout->tracks[header->track].has_arguments)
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

/* The number of sorted heads that are below `limit`. */
static size_t count_below(const uint64_t *heads, size_t count, uint64_t limit)
{
	size_t first = 0;

	for (; count > 1; count -= count / 2)
		first += heads[first + count / 2 - 1] < limit ? count / 2 : 0;
	return first + (heads[first] < limit);
}

int block_read(struct block_reader *reader, const struct block_header *block,
	       struct interval interval, struct tuples *tuples, struct error *err)
{
	const struct track *track = &reader->layout->tracks[block->track];
	struct span bytes = {block + 1, block->size - sizeof(*block)};
	size_t first = 0;

	*tuples = (struct tuples){block->count, reader->heads,
				  .rests = track->has_rests ? reader->rests : NULL};
	if (!read_heads(block, track->shift, &bytes, reader->heads) ||
	    (track->has_rests && !read_column(&bytes, block->count, reader->rests)) ||
	    (!track->coded && !read_records(reader, track->state_words, &bytes, tuples)) ||
	    bytes.size)
		return damaged_tuples(err);
	if (block->last > interval.high)
		tuples->count = count_below(reader->heads, block->count, interval.high + 1);
	if (block->first < interval.low)
		first = count_below(reader->heads, block->count, interval.low);
	tuples->count -= first;
	tuples->heads += first;
	if (tuples->rests)
		tuples->rests += first;
	if (tuples->tails)
		tuples->tails += first;
	if (tuples->states)
		tuples->states += first * track->state_words;
	return 0;
}
