/* Encoding blocks. block_reader.c decodes them. */
#include "dataplane/group/block.h"

#include "weir/storage/segment/bitpack.h"

/* A block of records ends at the first tuple that takes it past this. */
#define RECORD_BYTES_USUAL (32 * KIB)
/* Stands for a boxed word, whose blob follows the tails. */
#define BOXED UINT64_MAX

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
	unsigned bits = take_deltas(heads, count, layout->tracks[track].shift, deltas);
	struct block_header header = {heads[0], heads[count - 1], .count = (uint16_t)count,
				      (uint8_t)track, (uint8_t)bits};
	size_t start = blocks->size;

	buffer_append(blocks, &header, sizeof(header));
	pack(deltas, count, 0, bits, blocks);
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

WEIR_VECTORISED
static unsigned narrow_delta_bits(const uint32_t *offsets, size_t count)
{
	uint32_t all = 0;

	for (size_t i = 1; i < count; i++)
		all |= offsets[i] - offsets[i - 1];
	return bit_width(all);
}

void blocks_write_offsets(const struct layout *layout, unsigned track, uint64_t base,
			  const uint32_t *offsets, size_t count, struct buffer *blocks)
{
	unsigned shift = layout->tracks[track].shift;

	for (size_t at = 0; at < count; at += BLOCK_TUPLES) {
		size_t some = MIN(count - at, BLOCK_TUPLES);
		unsigned bits = narrow_delta_bits(offsets + at, some);
		size_t size = sizeof(struct block_header) + bitpack_size(some, bits);
		struct block_header *header = buffer_reserve(blocks, size + BITPACK_SLACK);

		*header = (struct block_header){.first = (base + offsets[at]) << shift,
						.last = (base + offsets[at + some - 1]) << shift,
						.size = (uint32_t)size,
						.count = (uint16_t)some,
						.track = (uint8_t)track,
						.delta_bits = (uint8_t)bits};
		bitpack_pack_differences(offsets + at, some, bits, header + 1);
		blocks->size += size;
	}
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

void blocks_write_coded(const struct layout *layout, unsigned track, const struct tuples *tuples,
			struct buffer *blocks)
{
	const uint64_t *words[CODED_WORDS_MAX];
	size_t word_count = tuples_to_words(layout, tuples, words);
	size_t start = begin_block(layout, track, tuples->heads, tuples->count, blocks);

	for (size_t word = 1; word < word_count; word++)
		write_column(words[word], tuples->count, blocks);
	end_block(blocks, start);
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

static void write_states(const struct tuple_table *table, const uint32_t *order, size_t count,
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
			  const struct tuple_table *table, const uint32_t *order, size_t count,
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
			const struct tuple_table *table, const uint32_t *order, size_t count,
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
		       const uint32_t *order, struct buffer *blocks, struct error *err)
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
