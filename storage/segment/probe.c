/* The indexes are tried from the cheapest on: summaries, postings, and then Bloom filters. */
#include "storage/segment/probe.h"

#include "storage/io/checksum.h"

/* A page for each value costs more than the blocks that it might spare, past this many. */
#define PAGES_PER_BLOCK_MAX 8
#define PAGES_ALWAYS_WORTHWHILE 64

void probe_init(struct probe *probe, enum type type, struct bounds bounds, struct arena *arena)
{
	*probe = (struct probe){type, {bounds, RANK_RANGE_WHOLE}, .arena = arena};
	/* With no sign bit, a float's bits order as it does. */
	if (type_is_float(type) && bounds.min >= 0 && bounds.min <= bounds.max)
		probe->whole.rest =
			(struct rank_range){rank_of(type, bounds.min), rank_of(type, bounds.max)};
}

static int malformed(const struct segment_reader *reader, struct error *err)
{
	return segment_reader_damaged(reader, "an index is malformed", err);
}

static int load_section(struct probe *probe, enum index_kind kind, struct error *err)
{
	struct buffer bytes = {.budget = probe->arena->budget};

	if (probe->sections[kind].data)
		return 0;

	int rc = segment_reader_read_section(
		probe->reader, index_section_kind(kind, probe->stored_at), &bytes, err);

	probe->sections[kind] =
		(struct span){arena_copy(probe->arena, bytes.data, bytes.size), bytes.size};
	buffer_free(&bytes);
	return rc;
}

int probe_open(struct probe *probe, const struct segment_reader *reader,
	       const struct table_column *column, struct error *err)
{
	TRY(segment_reader_find_column(reader, column, &probe->stored_at, err));
	if (probe->stored_at == reader->column_count)
		return 0;
	probe->reader = reader;
	TRY(load_section(probe, INDEX_SUMMARIES, err));

	size_t size = probe->sections[INDEX_SUMMARIES].size;

	if (size && size != reader->block_count * stored_summary_size(probe->type))
		return malformed(reader, err);
	return 0;
}

struct summary probe_summary(const struct probe *probe, size_t block)
{
	const uint8_t *bytes = probe->sections[INDEX_SUMMARIES].data;
	size_t size = stored_summary_size(probe->type);
	struct stored_summary stored = {.rest = RANK_RANGE_EMPTY};

	if (!probe->sections[INDEX_SUMMARIES].size)
		return probe->whole;
	memcpy(&stored, bytes + block * size, size);
	return (struct summary){{stored.min, stored.max, 1, stored.has_null, stored.has_boxed},
				stored.rest};
}

static bool may_hold(enum type type, const struct summary *summary, const struct rank_set *values)
{
	const struct bounds *bounds = &summary->bounds;
	bool has_inline =
		MAX(bounds->min, values->datums.min) <= MIN(bounds->max, values->datums.max);
	bool has_boxed = bounds->has_boxed && values->datums.has_boxed;

	if (!type_orders_as_datums(type))
		return (has_inline || has_boxed) && rank_set_meets(values, summary->rest);
	if (has_boxed && rank_set_meets(values, summary->rest))
		return true;
	/* A negative datum of a boxable type would be taken for a pointer. */
	return has_inline &&
	       (datum_is_boxed(type, bounds->min) ||
		rank_set_meets(values, (struct rank_range){rank_of(type, bounds->min),
							   rank_of(type, bounds->max)}));
}

static int apply_postings(struct probe *probe, const struct rank_set *values,
			  struct block_mask *blocks, struct error *err)
{
	TRY(load_section(probe, INDEX_POSTINGS, err));

	struct span section = probe->sections[INDEX_POSTINGS];
	const struct block_mask *unlisted = span_take(&section, sizeof(*unlisted));
	const struct stored_posting *postings = section.data;
	struct block_mask without = *blocks;

	if (section.size % sizeof(*postings))
		return malformed(probe->reader, err);
	if (!unlisted)
		return 0;
	block_mask_subtract(&without, unlisted);
	for (size_t i = 0; i < section.size / sizeof(*postings); i++) {
		struct mark mark = postings[i].mark;

		if (rank_set_meets(values, (struct rank_range){mark.rank, mark.rank}) &&
		    rank_set_may_have_hash(values, mark.hash))
			block_mask_subtract(&without, &postings[i].blocks);
	}
	block_mask_subtract(blocks, &without);
	return 0;
}

static int load_stripes(struct probe *probe, const struct stored_stripe **stripes, size_t *count,
			struct error *err)
{
	TRY(load_section(probe, INDEX_STRIPES, err));
	*stripes = probe->sections[INDEX_STRIPES].data;
	*count = probe->sections[INDEX_STRIPES].size / sizeof(**stripes);
	for (const struct stored_stripe *stripe = *stripes; stripe < *stripes + *count; stripe++)
		if (__builtin_popcount(stripe->line_count) != 1 ||
		    (size_t)stripe->first_block + stripe->block_count > probe->reader->block_count)
			return malformed(probe->reader, err);
	return 0;
}

/* `page` has room for SEGMENT_BLOCKS_MAX + 1 lines. */
static int read_page(const struct segment_reader *reader, const struct stored_stripe *stripe,
		     size_t line, struct bloom_line *page, struct error *err)
{
	size_t size = stripe_page_size(stripe);
	uint64_t offset = stripe->offset + line * size;

	TRY(segment_reader_read(reader, offset, page, size, err));
	if (checksum(stripe_page_seed(stripe, line), page, size - sizeof(uint32_t)) !=
	    page[stripe->block_count].words[0])
		return segment_reader_fail_checksum(reader, offset, err);
	return 0;
}

/* Takes the blocks that may have the value out of `without`. */
WEIR_VECTORISED
static void try_page(const struct stored_stripe *stripe, const struct bloom_line *page,
		     uint64_t hash, struct block_mask *without)
{
	struct bloom_line bits;

	for (size_t word = 0; word < BLOOM_LINE_WORDS; word++)
		bits.words[word] = bloom_bit_of(hash, word);
	for (size_t i = 0; i < stripe->block_count; i++) {
		uint32_t missing = 0;

		for (size_t word = 0; word < BLOOM_LINE_WORDS; word++)
			missing |= bits.words[word] & ~page[i].words[word];
		if (!missing)
			block_mask_remove(without, stripe->first_block + i);
	}
}

static int apply_stripe(const struct segment_reader *reader, const struct stored_stripe *stripe,
			const struct rank_set *values, struct block_mask *blocks, struct error *err)
{
	struct bloom_line page[SEGMENT_BLOCKS_MAX + 1];
	struct block_mask without = {0};

	for (size_t i = 0; i < stripe->block_count; i++)
		if (block_mask_has(blocks, stripe->first_block + i))
			block_mask_add(&without, stripe->first_block + i);
	if (values->hash_count >
	    MAX(PAGES_ALWAYS_WORTHWHILE, PAGES_PER_BLOCK_MAX * block_mask_count(&without)))
		return 0;
	for (size_t i = 0; i < values->hash_count && block_mask_count(&without); i++) {
		uint64_t hash = values->hashes[i];

		TRY(read_page(reader, stripe, bloom_line_of(hash, stripe->line_count), page, err));
		try_page(stripe, page, hash, &without);
	}
	block_mask_subtract(blocks, &without);
	return 0;
}

int probe_values(struct probe *probe, const struct rank_set *values, struct block_mask *blocks,
		 struct error *err)
{
	const struct stored_stripe *stripes;
	size_t count;

	for (size_t block = 0; (block = block_mask_next(blocks, block)) < SEGMENT_BLOCKS_MAX;
	     block++) {
		struct summary summary = probe_summary(probe, block);

		if (!may_hold(probe->type, &summary, values))
			block_mask_remove(blocks, block);
	}
	if (!probe->reader || !block_mask_count(blocks))
		return 0;
	TRY(apply_postings(probe, values, blocks, err));
	if (!values->hashes)
		return 0;
	TRY(load_stripes(probe, &stripes, &count, err));
	for (size_t i = 0; i < count; i++)
		TRY(apply_stripe(probe->reader, &stripes[i], values, blocks, err));
	return 0;
}

int probe_verify(const struct segment_reader *reader, size_t stored_at, struct error *err)
{
	struct arena arena = {.budget = &reader->job->budget};
	struct probe probe = {.reader = reader, .stored_at = stored_at, .arena = &arena};
	struct bloom_line page[SEGMENT_BLOCKS_MAX + 1];
	const struct stored_stripe *stripes;
	size_t count;
	int rc = load_stripes(&probe, &stripes, &count, err);

	for (size_t i = 0; rc == 0 && i < count; i++)
		for (size_t line = 0; rc == 0 && line < stripes[i].line_count; line++)
			rc = read_page(reader, &stripes[i], line, page, err);
	arena_free(&arena);
	return rc;
}
