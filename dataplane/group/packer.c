#include "dataplane/group/packer.h"

#include "dataplane/group/block.h"
#include "dataplane/group/range.h"
#include "dataplane/group/sort.h"
#include "dataplane/group/together.h"

/* A partition with more tuples than this has them through repeats. */
#define LISTED_MAX (4 * RANGE_TUPLES)
/* Coded tuples are sent as they are, unless more than one in this many may be a repeat. */
#define REPEAT_RATIO 4

struct packer {
	struct tuple_sink sink;
	const struct layout *layout;
	struct budget *budget;
	struct interval interval;
	struct buffer scratch;

	/* The tuples being collected go to this table, if there is one. */
	struct tuple_table *table;
	struct tuple_table values;
	struct tuple_table groups;
	/* The table halved the track's last partition, so it is filled before the sort. */
	bool repeats[TRACKS_MAX];

	/* Otherwise they are listed, as columns of `capacity` words. */
	struct buffer list;
	size_t capacity;
	size_t count;
	/* Whether bare heads are listed as 32-bit offsets from `base`. */
	bool narrow;
	uint64_t base;
};

static uint64_t *column(const struct packer *packer, size_t word)
{
	return (uint64_t *)packer->list.data + word * packer->capacity;
}

static uint32_t *extend_offsets(struct packer *packer, size_t count)
{
	packer->count += count;
	return (uint32_t *)packer->list.data + packer->count - count;
}

static int collect(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		   struct error *err)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);
	const uint64_t *words[CODED_WORDS_MAX];

	if (packer->table)
		return tuple_table_absorb(packer->table, tuples, err);
	if (packer->narrow) {
		unsigned shift = packer->layout->tracks[track].shift;
		uint32_t *offsets = extend_offsets(packer, tuples->count);

		for (size_t i = 0; i < tuples->count; i++)
			offsets[i] = (uint32_t)((tuples->heads[i] >> shift) - packer->base);
		return 0;
	}
	for (size_t word = tuples_to_words(packer->layout, tuples, words); word-- > 0;)
		memcpy(column(packer, word) + packer->count, words[word],
		       tuples->count * sizeof(uint64_t));
	packer->count += tuples->count;
	return 0;
}

static bool collect_lows(struct tuple_sink *sink, unsigned track, const struct lows *lows)
{
	struct packer *packer = CONTAINER_OF(sink, struct packer, sink);

	(void)track;
	if (packer->narrow)
		lows_copy(lows, (uint32_t)packer->base, extend_offsets(packer, lows->count));
	return packer->narrow;
}

static struct order order_heads(struct packer *packer, const uint64_t *heads, size_t count)
{
	return sort_places(heads, count, packer->interval.low, packer->interval.high,
			   &packer->scratch);
}

static int pack_bare(struct packer *packer, const struct partition *partition, unsigned track,
		     struct buffer *blocks, struct error *err)
{
	unsigned shift = packer->layout->tracks[track].shift;

	packer->base = partition->interval.low >> shift;
	packer->narrow = (partition->interval.high >> shift) - packer->base <= UINT32_MAX;

	size_t key_size = packer->narrow ? sizeof(uint32_t) : sizeof(uint64_t);
	size_t size = packer->capacity * key_size + SORT_SLACK_SIZE;
	void *keys = buffer_reserve(&packer->list, size);

	TRY(partition_read(partition, track, &packer->sink, err));
	sort_keys(keys, key_size, packer->count, buffer_reserve(&packer->scratch, size));
	if (packer->narrow)
		blocks_write_offsets(packer->layout, track, packer->base, keys,
				     drop_narrow_repeats(keys, packer->count), blocks);
	else
		blocks_write_bare(packer->layout, track, keys, drop_repeats(keys, packer->count),
				  blocks);
	return 0;
}

static void open_table(struct packer *packer, unsigned track)
{
	bool own_lane = packer->layout->tracks[track].lane == packer->layout->lane_count;

	packer->table = own_lane ? &packer->groups : &packer->values;
	tuple_table_reset(packer->table, MIN(packer->capacity, RANGE_TUPLES));
}

static int close_table(struct packer *packer, unsigned track, struct buffer *blocks,
		       struct error *err)
{
	const struct track *kind = &packer->layout->tracks[track];
	const struct tuple_table *table = packer->table;

	packer->repeats[track] = table->count <= packer->capacity / 2;
	return blocks_write_table(
		packer->layout, kind->has_arguments ? record_track(kind->lane) : track, table,
		order_heads(packer, table->heads, table->count).places, blocks, err);
}

WEIR_VECTORISED
static size_t count_ties(const uint64_t *heads, size_t count)
{
	size_t ties = 0;

	for (size_t i = 1; i < count; i++)
		ties += heads[i - 1] == heads[i];
	return ties;
}

/* Hands on `count` listed tuples from `at`, in the order of their heads. */
static int pass_listed(struct packer *packer, unsigned track, struct order order, size_t at,
		       size_t count, struct buffer *blocks, struct error *err)
{
	uint64_t gathered[CODED_WORDS_MAX][BLOCK_TUPLES];
	const uint64_t *words[CODED_WORDS_MAX] = {order.keys + at};
	struct vector arguments[CODED_ARGUMENTS_MAX];

	for (size_t word = 1; word < track_words(packer->layout, track); word++) {
		const uint64_t *listed = column(packer, word);

		UNROLLED
		for (size_t i = 0; i < count; i++)
			gathered[word][i] = listed[order.places[at + i]];
		words[word] = gathered[word];
	}

	struct tuples tuples = tuples_of_words(packer->layout, track, words, count, arguments);

	if (packer->table)
		return tuple_table_absorb(packer->table, &tuples, err);
	blocks_write_coded(packer->layout, track, &tuples, blocks);
	return 0;
}

static int pack_coded(struct packer *packer, const struct partition *partition, unsigned track,
		      struct buffer *blocks, struct error *err)
{
	size_t words = track_words(packer->layout, track) * packer->capacity;
	uint64_t *heads = buffer_reserve(&packer->list, words * sizeof(*heads));

	TRY(partition_read(partition, track, &packer->sink, err));

	size_t count = packer->count;
	struct order order = order_heads(packer, heads, count);

	if (count_ties(order.keys, count) > count / REPEAT_RATIO)
		open_table(packer, track);
	for (size_t at = 0; at < count; at += BLOCK_TUPLES)
		TRY(pass_listed(packer, track, order, at, MIN(count - at, BLOCK_TUPLES), blocks,
				err));
	return packer->table ? close_table(packer, track, blocks, err) : 0;
}

int packer_pack(struct packer *packer, const struct partition *partition, unsigned track,
		struct buffer *blocks, struct error *err)
{
	const struct track *kind = &packer->layout->tracks[track];

	packer->interval = partition->interval;
	packer->table = NULL;
	packer->narrow = false;
	packer->count = 0;
	packer->capacity = partition_tuples(partition, track);
	if (packer->capacity == 0)
		return 0;
	if (kind->bare)
		return pack_bare(packer, partition, track, blocks, err);
	if (kind->coded && !packer->repeats[track] && packer->capacity <= LISTED_MAX)
		return pack_coded(packer, partition, track, blocks, err);
	open_table(packer, track);
	TRY(partition_read(partition, track, &packer->sink, err));
	return close_table(packer, track, blocks, err);
}

struct packer *packer_create(const struct layout *layout, struct budget *budget)
{
	struct packer *packer = memory_alloc(budget, sizeof(*packer));

	*packer = (struct packer){.sink = {collect, collect_lows},
				  .layout = layout,
				  .budget = budget,
				  .scratch = {budget},
				  .list = {budget}};
	tuple_table_init(&packer->values, layout, 0, budget);
	tuple_table_init(&packer->groups, layout, layout->partial_words, budget);
	return packer;
}

void packer_destroy(struct packer *packer)
{
	buffer_free(&packer->scratch);
	buffer_free(&packer->list);
	tuple_table_free(&packer->values);
	tuple_table_free(&packer->groups);
	memory_free(packer->budget, packer);
}
