/* A node's part of a grouping. Each partition is sorted, rid of repeats, packed into blocks and
 * written as soon as those before it are, so the first are on the wire while later ones wait. */
#include "dataplane/group/block.h"
#include "dataplane/group/partition.h"
#include "dataplane/group/range.h"
#include "dataplane/group/relay.h"
#include "dataplane/group/sort.h"

/* A worker that holds more than this waits for its turn. */
#define HELD_BYTES_MAX (512 * KIB)

struct sender_worker {
	struct tuple_sink sink;
	const struct layout *layout;
	struct buffer keys;
	/* Whether the bare heads being collected are kept as 32-bit offsets from `base`. */
	bool narrow;
	uint64_t base;
	struct tuple_table values;
	struct tuple_table groups;
	struct buffer blocks; /* of one partition, track by track */
	struct buffer output;
};

struct sender {
	struct partition_visitor visitor;
	struct layout layout;
	struct relay *relay;
	struct sender_worker *workers;
};

static struct tuple_table *table_for(struct sender_worker *worker, unsigned track)
{
	bool own_lane = worker->layout->tracks[track].lane == worker->layout->lane_count;

	return own_lane ? &worker->groups : &worker->values;
}

static int collect(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		   struct error *err)
{
	struct sender_worker *worker = CONTAINER_OF(sink, struct sender_worker, sink);
	unsigned shift = worker->layout->tracks[track].shift;

	if (!worker->layout->tracks[track].bare)
		return tuple_table_absorb(table_for(worker, track), tuples, err);
	if (!worker->narrow) {
		buffer_append(&worker->keys, tuples->heads, tuples->count * sizeof(uint64_t));
		return 0;
	}

	uint32_t *offsets = buffer_extend(&worker->keys, tuples->count * sizeof(*offsets));

	for (size_t i = 0; i < tuples->count; i++)
		offsets[i] = (uint32_t)((tuples->heads[i] >> shift) - worker->base);
	return 0;
}

WEIR_VECTORISED
static void add_bias(const uint32_t *values, size_t count, uint32_t bias, uint32_t *restrict sums)
{
	for (size_t i = 0; i < count; i++)
		sums[i] = values[i] + bias;
}

static bool collect_lows(struct tuple_sink *sink, unsigned track, const struct lows *lows)
{
	struct sender_worker *worker = CONTAINER_OF(sink, struct sender_worker, sink);

	(void)track;
	if (worker->narrow)
		add_bias(lows->values, lows->count, lows->origin - (uint32_t)worker->base,
			 buffer_extend(&worker->keys, lows->count * sizeof(uint32_t)));
	return worker->narrow;
}

/* Leaves the tuples' numbers in `order`, sorted by head. A number rides in the low bits of its
 * head, so tuples that differ only there are sorted once more, by those bits. */
static void order_by_head(const struct tuple_table *table, uint64_t *order, uint64_t *spare)
{
	unsigned bits = bit_width(table->count);
	uint64_t mask = ((uint64_t)1 << bits) - 1;

	for (size_t number = 0; number < table->count; number++)
		order[number] = (table->heads[number] & ~mask) | number;
	sort_keys(order, spare, table->count);
	for (size_t first = 0, end = 0; first < table->count; first = end) {
		uint64_t tied = order[first] & ~mask;

		for (; end < table->count && (order[end] & ~mask) == tied; end++)
			order[end] = table->heads[order[end] & mask] << bits | (order[end] & mask);
		sort_keys(order + first, spare, end - first);
	}
	for (size_t i = 0; i < table->count; i++)
		order[i] &= mask;
}

/* Sends what the partition has on the tracks from `first` to `track`, as the last of them. */
static int pack_table(struct sender_worker *worker, const struct partition *partition,
		      unsigned first, unsigned track, struct error *err)
{
	struct tuple_table *table = table_for(worker, track);
	size_t most = 0;

	for (unsigned from = first; from <= track; from++)
		most += partition_tuples(partition, from);
	if (most == 0)
		return 0;
	tuple_table_reset(table, MIN(most, RANGE_TUPLES));
	for (unsigned from = first; from <= track; from++)
		TRY(partition_read(partition, from, &worker->sink, err));

	uint64_t *order = buffer_reserve(&worker->keys, 2 * table->count * sizeof(*order));

	order_by_head(table, order, order + table->count);
	return blocks_write_table(worker->layout, track, table, order, &worker->blocks, err);
}

static int pack_bare(struct sender_worker *worker, const struct partition *partition,
		     unsigned track, size_t count, struct error *err)
{
	unsigned shift = worker->layout->tracks[track].shift;

	worker->base = partition->interval.low >> shift;

	unsigned bits = bit_width((partition->interval.high >> shift) - worker->base);

	worker->narrow = bits <= 32;

	size_t size = (count + SORT_SLACK_KEYS) * (worker->narrow ? 4 : 8);
	void *keys = buffer_reserve(&worker->keys, 2 * size);
	void *spare = (uint8_t *)keys + size;

	TRY(partition_read(partition, track, &worker->sink, err));
	if (worker->narrow) {
		sort_narrow_keys(keys, spare, count);
		blocks_write_offsets(worker->layout, track, worker->base, keys,
				     drop_narrow_repeats(keys, count), &worker->blocks);
	} else {
		sort_keys(keys, spare, count);
		blocks_write_bare(worker->layout, track, keys, drop_repeats(keys, count),
				  &worker->blocks);
	}
	return 0;
}

static int pack_track(struct sender_worker *worker, const struct partition *partition,
		      unsigned track, struct error *err)
{
	const struct track *kind = &worker->layout->tracks[track];
	unsigned coded = coded_track(kind->lane);
	size_t tuples = partition_tuples(partition, track);

	worker->keys.size = 0;
	if (kind->bare)
		return tuples ? pack_bare(worker, partition, track, tuples, err) : 0;
	/* Arguments travel as states, with the records that follow them. */
	if (kind->has_arguments)
		return 0;
	return pack_table(worker, partition,
			  worker->layout->tracks[coded].has_arguments ? coded : track, track, err);
}

/* Merges the tracks' blocks by their first heads. Track t's lie from starts[t] to ends[t]. */
static void interleave(struct sender_worker *worker, size_t *starts, const size_t *ends)
{
	for (;;) {
		const struct block_header *earliest = NULL;

		for (unsigned track = 0; track < worker->layout->track_count; track++) {
			if (starts[track] == ends[track])
				continue;

			const struct block_header *block =
				(const void *)(worker->blocks.data + starts[track]);

			if (!earliest || block->first < earliest->first)
				earliest = block;
		}
		if (!earliest)
			return;
		buffer_append(&worker->output, earliest, earliest->size);
		starts[earliest->track] += earliest->size;
	}
}

static int send_partition(struct partition_visitor *visitor, unsigned number,
			  const struct partition *partition, struct error *err)
{
	struct sender *sender = CONTAINER_OF(visitor, struct sender, visitor);
	struct sender_worker *worker = &sender->workers[number];
	size_t starts[TRACKS_MAX] = {0};
	size_t ends[TRACKS_MAX] = {0};

	worker->blocks.size = 0;
	for (unsigned track = 0; track < sender->layout.track_count; track++) {
		starts[track] = worker->blocks.size;
		TRY(pack_track(worker, partition, track, err));
		ends[track] = worker->blocks.size;
	}
	if (worker->blocks.data)
		interleave(worker, starts, ends);
	if (worker->output.size <= HELD_BYTES_MAX)
		return 0;
	TRY(relay_write(sender->relay, partition->turn, &worker->output, err));
	buffer_free(&worker->output);
	return 0;
}

static int end_turn(struct partition_visitor *visitor, unsigned worker, size_t turn,
		    struct error *err)
{
	struct sender *sender = CONTAINER_OF(visitor, struct sender, visitor);

	return relay_end_turn(sender->relay, turn, &sender->workers[worker].output, err);
}

static int send_all(struct sender *sender, struct job *job, struct row_source *source,
		    struct stream_writer *writer, struct error *err)
{
	const struct layout *layout = &sender->layout;
	struct budget *budget = &job->budget;
	struct block_preamble preamble = {BLOCK_FORMAT_VERSION, layout->fingerprint};

	TRY(writer->write(writer, &preamble, sizeof(preamble), err));
	sender->relay = relay_create(job, writer);
	sender->workers = memory_alloc(NULL, job->workers * sizeof(*sender->workers));
	for (unsigned i = 0; i < job->workers; i++) {
		struct sender_worker *worker = &sender->workers[i];

		*worker = (struct sender_worker){.sink = {collect, collect_lows}, .layout = layout};
		worker->keys.budget = worker->blocks.budget = worker->output.budget = budget;
		tuple_table_init(&worker->values, layout, 0, budget);
		tuple_table_init(&worker->groups, layout, layout->partial_words, budget);
	}

	int rc = partition_source(job, layout, source, &sender->visitor, err);

	for (unsigned i = 0; i < job->workers; i++) {
		struct sender_worker *worker = &sender->workers[i];

		buffer_free(&worker->keys);
		buffer_free(&worker->blocks);
		buffer_free(&worker->output);
		tuple_table_free(&worker->values);
		tuple_table_free(&worker->groups);
	}
	memory_free(NULL, sender->workers);
	relay_destroy(sender->relay);
	return rc;
}

int grouping_send(struct job *job, const struct grouping *grouping, struct row_source *source,
		  struct stream_writer *writer, struct error *err)
{
	struct sender sender = {.visitor = {send_partition, end_turn}};
	int rc = layout_init(&sender.layout, grouping, source, err);

	if (rc == 0)
		rc = send_all(&sender, job, source, writer, err);
	layout_free(&sender.layout);
	return rc;
}
