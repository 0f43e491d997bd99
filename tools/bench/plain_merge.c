/* The heap and the locked-map baselines. They keep the streams whole, and merge them once all have
 * ended, which costs `weir replay` nothing. */
#include "dataplane/group/outlet.h"
#include "dataplane/merge/backlog.h"
#include "tools/bench/baselines.h"

/* Reads one track of one stream. */
struct cursor {
	struct backlog *backlog;
	unsigned track;
	struct backlog_cursor place;
	struct block_reader reader;
	struct tuples left; /* of the block in hand; none at the end */
};

struct heap_entry {
	uint64_t head;
	struct cursor *cursor;
};

struct plain {
	struct stream_consumer consumer;
	struct job *job;
	struct layout layout;
	struct page_pool pool;
	struct outlet *outlet;
	bool uses_heap;
	unsigned stream_count;
	struct backlog *backlogs;
	atomic_uint ended;
	atomic_uint tasks_taken;
	atomic_uint tasks_done;
	atomic_bool is_done;

	pthread_mutex_t lock;
	struct tuple_table groups;
	struct tuple_table sets[GROUPING_LANES_MAX];
};

static struct plain *plain_of(struct stream_consumer *consumer)
{
	return CONTAINER_OF(consumer, struct plain, consumer);
}

static int next_block(struct plain *plain, struct cursor *cursor, struct error *err)
{
	const struct held_block *block;

	cursor->left.count = 0;
	do {
		TRY(backlog_seek(cursor->backlog, &cursor->place, 0, &block, err));
		if (!block)
			return 0;
		cursor->place.block++;
	} while (block->header.track != cursor->track);
	plain->job->counters.tuples_merged += block->header.count;
	return block_read(&cursor->reader, &block->header, held_body(block), INTERVAL_ALL,
			  &cursor->left, err);
}

static struct cursor *open_cursors(struct plain *plain, unsigned lane, unsigned first,
				   unsigned count)
{
	struct cursor *cursors = memory_zalloc(NULL, count * sizeof(*cursors));

	for (unsigned i = 0; i < count; i++) {
		cursors[i].backlog = &plain->backlogs[first + i];
		cursors[i].track = coded_track(lane);
		block_reader_init(&cursors[i].reader, &plain->layout, NULL);
	}
	return cursors;
}

/* Adds `count` new values to the group of `head`. The caller holds the lock. */
static int add_count(struct plain *plain, unsigned lane, uint64_t head, size_t count,
		     struct error *err)
{
	struct states states = plain->groups.states;
	uint32_t number;

	head &= plain->layout.group.head_mask;
	tuple_table_find(&plain->groups, &(struct tuples){1, &head}, &number);
	states.words = plain->groups.states.words + number * states.stride;
	return fold_update(&plain->layout.folds[lane], &states, NULL, NULL, count, err);
}

static void sift_down(struct heap_entry *heap, size_t count, size_t at)
{
	struct heap_entry moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].head < heap[child].head;
		if (moving.head <= heap[child].head)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static int drain_heap(struct plain *plain, unsigned lane, struct heap_entry *heap, size_t count,
		      struct error *err)
{
	uint64_t previous = heap->head;
	size_t distinct = 1;

	while (count > 0) {
		struct tuples *left = &heap->cursor->left;

		distinct += heap->head != previous;
		previous = heap->head;
		left->heads++;
		if (--left->count == 0)
			TRY(next_block(plain, heap->cursor, err));
		*heap = left->count ? (struct heap_entry){*left->heads, heap->cursor}
				    : heap[--count];
		sift_down(heap, count, 0);
		if (count && !((heap->head ^ previous) & plain->layout.group.head_mask))
			continue;
		pthread_mutex_lock(&plain->lock);
		int rc = add_count(plain, lane, previous, distinct, err);
		pthread_mutex_unlock(&plain->lock);
		TRY(rc);
		distinct = 0;
	}
	return 0;
}

static int merge_by_heap(struct plain *plain, unsigned lane, struct error *err)
{
	struct cursor *cursors = open_cursors(plain, lane, 0, plain->stream_count);
	struct heap_entry *heap = memory_alloc(NULL, plain->stream_count * sizeof(*heap));
	size_t count = 0;
	int rc = 0;

	for (struct cursor *cursor = cursors; rc == 0 && cursor < cursors + plain->stream_count;
	     cursor++) {
		rc = next_block(plain, cursor, err);
		if (cursor->left.count)
			heap[count++] = (struct heap_entry){*cursor->left.heads, cursor};
	}
	for (size_t at = count; at-- > 0;)
		sift_down(heap, count, at);
	if (rc == 0 && count > 0)
		rc = drain_heap(plain, lane, heap, count, err);
	memory_free(NULL, heap);
	memory_free(NULL, cursors);
	return rc;
}

/* The caller holds the lock. */
static int insert_block(struct plain *plain, unsigned lane, const struct tuples *tuples,
			struct error *err)
{
	struct tuple_table *set = &plain->sets[lane];
	size_t first = set->count;

	TRY(tuple_table_absorb(set, tuples, err));
	for (size_t end = first; first < set->count; first = end) {
		while (end < set->count &&
		       !((set->heads[end] ^ set->heads[first]) & plain->layout.group.head_mask))
			end++;
		TRY(add_count(plain, lane, set->heads[first], end - first, err));
	}
	return 0;
}

static int insert_stream(struct plain *plain, unsigned lane, unsigned stream, struct error *err)
{
	struct cursor *cursor = open_cursors(plain, lane, stream, 1);
	int rc = 0;

	while (rc == 0 && (rc = next_block(plain, cursor, err)) == 0 && cursor->left.count) {
		pthread_mutex_lock(&plain->lock);
		rc = insert_block(plain, lane, &cursor->left, err);
		pthread_mutex_unlock(&plain->lock);
	}
	memory_free(NULL, cursor);
	return rc;
}

static int step(struct stream_consumer *consumer, unsigned shard, struct error *err)
{
	struct plain *plain = plain_of(consumer);
	unsigned lanes = plain->layout.lane_count;
	unsigned tasks = lanes * (plain->uses_heap ? 1 : plain->stream_count);
	unsigned task = plain->tasks_taken;

	if (plain->ended < plain->stream_count || task == tasks ||
	    !atomic_compare_exchange_strong(&plain->tasks_taken, &task, task + 1))
		return plain->is_done ? CONSUMER_DONE : CONSUMER_WAITING;
	TRY(plain->uses_heap ? merge_by_heap(plain, task, err)
			     : insert_stream(plain, task % lanes, task / lanes, err));
	if (++plain->tasks_done == tasks) {
		TRY(outlet_add_range(plain->outlet, shard, INTERVAL_ALL, &plain->groups, err));
		plain->is_done = true;
	}
	return CONSUMER_BUSY;
}

static int feed(struct stream_consumer *consumer, unsigned stream, const void *bytes, size_t size,
		struct error *err)
{
	struct plain *plain = plain_of(consumer);

	pthread_mutex_lock(&plain->lock);
	int rc = backlog_feed(&plain->backlogs[stream], (struct span){bytes, size}, err);
	pthread_mutex_unlock(&plain->lock);
	return rc;
}

static int end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	TRY(backlog_end(&plain_of(consumer)->backlogs[stream], err));
	plain_of(consumer)->ended++;
	return 0;
}

static size_t room(struct stream_consumer *consumer, unsigned stream)
{
	(void)consumer, (void)stream;
	return GIB;
}

static void destroy(struct stream_consumer *consumer)
{
	struct plain *plain = plain_of(consumer);

	for (unsigned stream = 0; stream < plain->stream_count; stream++)
		backlog_free(&plain->backlogs[stream]);
	for (unsigned lane = 0; lane < plain->layout.lane_count; lane++)
		tuple_table_free(&plain->sets[lane]);
	tuple_table_free(&plain->groups);
	page_pool_free(&plain->pool);
	outlet_destroy(plain->outlet);
	layout_free(&plain->layout);
	memory_free(NULL, plain->backlogs);
	memory_free(NULL, plain);
}

static bool only_counts_bare_heads(const struct layout *layout)
{
	bool fits = layout->lane_count && layout->lane_count == layout->grouping->aggregate_count;

	for (unsigned lane = 0; fits && lane < layout->lane_count; lane++)
		fits = layout->tracks[coded_track(lane)].bare &&
		       !layout->tracks[record_track(lane)].used &&
		       layout->grouping->aggregates[lane].kind == AGGREGATE_COUNT;
	return fits;
}

int plain_merge_create(struct job *job, const struct grouping *grouping,
		       const struct row_source *input, unsigned stream_count, struct row_sink *sink,
		       bool uses_heap, struct stream_consumer **consumer, struct error *err)
{
	struct plain *plain = memory_alloc(NULL, sizeof(*plain));
	struct layout *layout = &plain->layout;

	*plain = (struct plain){{feed, end, room, step, destroy},
				job,
				.uses_heap = uses_heap,
				.stream_count = stream_count,
				.lock = PTHREAD_MUTEX_INITIALIZER};

	int rc = layout_init(layout, grouping, input, err);

	page_pool_init(&plain->pool, job, layout, SIZE_MAX);
	plain->outlet = outlet_create(job, layout, sink);
	plain->backlogs = memory_alloc(NULL, stream_count * sizeof(*plain->backlogs));
	for (unsigned stream = 0; stream < stream_count; stream++)
		backlog_init(&plain->backlogs[stream], &plain->pool);
	tuple_table_init(&plain->groups, layout, layout->state_words, &job->budget);
	tuple_table_reset(&plain->groups, 0);
	for (unsigned lane = 0; lane < layout->lane_count; lane++) {
		tuple_table_init(&plain->sets[lane], layout, 0, &job->budget);
		tuple_table_reset(&plain->sets[lane], 0);
	}
	if (rc == 0 && !only_counts_bare_heads(layout))
		rc = error_set(err, -ENOTSUP,
			       "this baseline only counts distinct values of 64-bit keys");
	if (rc < 0)
		destroy(&plain->consumer);
	else
		*consumer = &plain->consumer;
	return rc;
}
