#include "dataplane/merge/inserter.h"

#define FETCHED_BYTES_MAX (2 * KIB)

void inserter_init(struct inserter *inserter, const struct layout *layout, struct budget *budget)
{
	block_reader_init(&inserter->reader, layout, budget);
	inserter->count = 0;
}

void inserter_free(struct inserter *inserter)
{
	block_reader_free(&inserter->reader);
}

/* Each track has a map of its own, and only one of them need then be in the cache. */
static void order_by_track(const struct layout *layout, const struct held_block *const *blocks,
			   size_t count, const struct held_block **ordered)
{
	uint16_t starts[TRACKS_MAX + 1] = {0};

	for (size_t i = 0; i < count; i++)
		starts[blocks[i]->header.track + 1]++;
	for (unsigned track = 1; track < layout->track_count; track++)
		starts[track] += starts[track - 1];
	for (size_t i = 0; i < count; i++)
		ordered[starts[blocks[i]->header.track]++] = blocks[i];
}

static void fetch_body(const struct held_block *block)
{
	for (size_t at = 0; at < MIN(block->header.size, FETCHED_BYTES_MAX); at += 64)
		__builtin_prefetch(held_body(block) + at);
}

static int flush_heads(struct inserter *inserter, struct range *range, unsigned track,
		       struct error *err)
{
	struct tuples tuples = {inserter->count, inserter->heads};

	inserter->count = 0;
	return tuples.count ? range->sink.add(&range->sink, track, &tuples, err) : 0;
}

static int insert_block(struct inserter *inserter, struct range *range,
			const struct held_block *block, struct error *err)
{
	struct block_reader *reader = &inserter->reader;
	unsigned track = block->header.track;
	struct tuples tuples;
	struct lows lows;

	if (range_takes_lows(range, track) &&
	    block_read_lows(reader, &block->header, held_body(block), range->interval, &lows) &&
	    range->sink.add_lows(&range->sink, track, &lows))
		return 0;
	TRY(block_read(reader, &block->header, held_body(block), range->interval, &tuples, err));
	if (!range->layout->tracks[track].bare)
		return tuples.count ? range->sink.add(&range->sink, track, &tuples, err) : 0;
	if (inserter->count + tuples.count > BATCH_ROWS)
		TRY(flush_heads(inserter, range, track, err));
	memcpy(inserter->heads + inserter->count, tuples.heads, tuples.count * sizeof(uint64_t));
	inserter->count += tuples.count;
	return 0;
}

int inserter_add(struct inserter *inserter, struct range *range,
		 const struct held_block *const *blocks, size_t count, struct error *err)
{
	const struct held_block **ordered = inserter->ordered;

	order_by_track(range->layout, blocks, count, ordered);
	for (size_t i = 0; i < count; i++) {
		const struct held_block *next = i + 1 < count ? ordered[i + 1] : NULL;
		unsigned track = ordered[i]->header.track;

		if (next)
			fetch_body(next);
		TRY(insert_block(inserter, range, ordered[i], err));
		if (!next || next->header.track != track)
			TRY(flush_heads(inserter, range, track, err));
	}
	return 0;
}
