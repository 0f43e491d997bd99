/* The merge. Each shard claims a range, inserts the blocks that any stream has for it as they
 * arrive, and closes it when every stream has passed it. A shard's maps are behind its own lock,
 * which it takes once for each batch of blocks. The merge's lock covers only the lists of blocks
 * and ranges, never decoding or inserting. */
#include "weir/dataplane/merge/merge.h"

#include "dataplane/merge/inserter.h"
#include "dataplane/merge/schedule.h"

/* What a stream that the merge waits for may send when memory and spill are both full. */
#define AWAITED_ROOM (256 * KIB)
/* As much as the transport grants at once. */
#define AMPLE_ROOM (4 * MIB)
/* A range that proves this many times heavier than it was expected to be is cut again. */
#define OVERFLOW_FACTOR 3
/* Percentages of the memory that the job has left when the merge starts. */
#define BACKLOG_SHARE 40
#define RANGES_SHARE 25

struct shard {
	pthread_mutex_t lock;
	struct stretch *stretch; /* the range that it has claimed, if any */
	struct backlog_cursor *cursors;
	size_t load;
	uint64_t idle_at; /* the merge's `changes` when it last found nothing to do */
	struct range range;
	struct inserter inserter;
} __attribute__((aligned(64)));

/* The blocks that a shard inserts in one step. */
struct batch_of_blocks {
	size_t count;
	bool opens;  /* they are the range's first */
	bool closes; /* they are its last */
	size_t expected[TRACKS_MAX];
	const struct held_block *blocks[BATCH_BLOCKS];
};

struct merge {
	struct stream_consumer consumer;
	struct job *job;
	struct layout layout;
	struct outlet *outlet;
	struct shard *shards;

	pthread_mutex_t lock;
	struct page_pool pool;
	struct backlog *backlogs;
	struct schedule schedule;
	/* Counts whatever could give a shard work. Written under the lock; it is only a hint. */
	_Atomic uint64_t changes;
};

static struct merge *merge_of(struct stream_consumer *consumer)
{
	return CONTAINER_OF(consumer, struct merge, consumer);
}

static int merge_feed(struct stream_consumer *consumer, unsigned stream, const void *bytes,
		      size_t size, struct error *err)
{
	struct merge *merge = merge_of(consumer);

	pthread_mutex_lock(&merge->lock);
	int rc = backlog_feed(&merge->backlogs[stream], (struct span){bytes, size}, err);
	merge->changes++;
	pthread_mutex_unlock(&merge->lock);
	return rc < 0 ? rc : job_check(merge->job, err);
}

static int merge_end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	struct merge *merge = merge_of(consumer);

	pthread_mutex_lock(&merge->lock);
	int rc = backlog_end(&merge->backlogs[stream], err);
	merge->changes++;
	pthread_mutex_unlock(&merge->lock);
	return rc;
}

/* Whether the shards, and not some stream, are what the merge waits for. */
static bool is_behind(const struct merge *merge)
{
	for (unsigned stream = 0; stream < merge->schedule.stream_count; stream++)
		if (!merge->backlogs[stream].ended && !backlog_is_ahead(&merge->backlogs[stream]))
			return false;
	return true;
}

/* The disk is for getting ahead of a slow stream. If all are ahead, it would only add work. */
static size_t merge_room(struct stream_consumer *consumer, unsigned stream)
{
	struct merge *merge = merge_of(consumer);
	unsigned streams = merge->schedule.stream_count;
	size_t resident = merge->pool.resident;
	size_t memory = merge->pool.resident_limit - MIN(resident, merge->pool.resident_limit);
	uint64_t disk = merge->job->spill ? spill_area_room(merge->job->spill) : 0;

	if (memory / streams >= AMPLE_ROOM)
		return memory / streams;
	/* A merge takes no more of the disk than it leaves for results and for other queries. */
	disk = (disk - MIN(disk, merge->job->counters.spill_bytes)) / 2;
	pthread_mutex_lock(&merge->lock);

	size_t room = (memory + (is_behind(merge) ? 0 : disk)) / streams;

	if (room < AWAITED_ROOM && schedule_awaits(&merge->schedule, stream))
		room = AWAITED_ROOM;
	pthread_mutex_unlock(&merge->lock);
	return room;
}

/* Adds a stream's new blocks to the batch. Returns 1 if the stream has passed the range. */
static int gather_stream(struct merge *merge, struct shard *shard, unsigned stream,
			 struct batch_of_blocks *batch, struct error *err)
{
	struct interval interval = shard->stretch->interval;
	struct backlog *backlog = &merge->backlogs[stream];

	while (batch->count < BATCH_BLOCKS) {
		const struct held_block *block;

		TRY(backlog_seek(backlog, &shard->cursors[stream], interval.low, &block, err));
		if (!block || block->header.first > interval.high)
			return block || backlog->ended;
		batch->blocks[batch->count++] = block;
		shard->cursors[stream].block++;
		shard->load += block_load(&merge->layout, &block->header);
	}
	return 0;
}

/* The caller holds the merge's lock. */
static int gather(struct merge *merge, struct shard *shard, struct batch_of_blocks *batch,
		  struct error *err)
{
	struct schedule *schedule = &merge->schedule;

	batch->count = 0;
	batch->closes = false;
	batch->opens = !shard->stretch;
	if (batch->opens) {
		TRY(schedule_claim(schedule, &shard->stretch, batch->expected, err));
		if (!shard->stretch)
			return 0;
		memcpy(shard->cursors, shard->stretch->starts,
		       schedule->stream_count * sizeof(*shard->cursors));
		shard->load = 0;
	}
	batch->closes = true;
	for (unsigned stream = 0; stream < schedule->stream_count; stream++) {
		int passed = gather_stream(merge, shard, stream, batch, err);

		TRY(passed);
		batch->closes &= passed;
	}
	if (shard->load <= OVERFLOW_FACTOR * MAX(shard->stretch->load, schedule->range_load))
		return 0;
	/* A fresh claim knows of every block that is here, so it does not overflow at once. */
	shard->stretch->claimed = false;
	shard->stretch = NULL;
	merge->changes++;
	return gather(merge, shard, batch, err);
}

static int insert(struct merge *merge, unsigned number, const struct batch_of_blocks *batch,
		  struct error *err)
{
	struct shard *shard = &merge->shards[number];
	struct range *range = &shard->range;

	if (batch->opens)
		range_open(range, shard->stretch->interval, batch->expected);
	TRY(inserter_add(&shard->inserter, range, batch->blocks, batch->count, err));
	if (!batch->closes)
		return 0;
	merge->job->counters.tuples_merged += range->tuples_taken;
	TRY(range_close(range, merge->outlet, number, err));
	pthread_mutex_lock(&merge->lock);
	schedule_retire(&merge->schedule, shard->stretch);
	merge->changes++;
	pthread_mutex_unlock(&merge->lock);
	shard->stretch = NULL;
	return 0;
}

static int step_shard(struct merge *merge, unsigned number, struct error *err)
{
	struct shard *shard = &merge->shards[number];
	struct batch_of_blocks batch;

	TRY(job_check(merge->job, err));
	if (shard->idle_at == merge->changes)
		return CONSUMER_WAITING;
	pthread_mutex_lock(&merge->lock);

	bool done = !merge->schedule.stretches;
	int rc = gather(merge, shard, &batch, err);
	uint64_t changes = merge->changes;

	pthread_mutex_unlock(&merge->lock);
	TRY(rc);
	if (done)
		return CONSUMER_DONE;
	if (shard->stretch && (batch.count || batch.opens || batch.closes)) {
		TRY(insert(merge, number, &batch, err));
		return CONSUMER_BUSY;
	}
	shard->idle_at = changes;
	return CONSUMER_WAITING;
}

static int merge_step(struct stream_consumer *consumer, unsigned shard, struct error *err)
{
	struct merge *merge = merge_of(consumer);

	pthread_mutex_lock(&merge->shards[shard].lock);
	int rc = step_shard(merge, shard, err);
	pthread_mutex_unlock(&merge->shards[shard].lock);
	return rc;
}

static void merge_destroy(struct stream_consumer *consumer)
{
	struct merge *merge = merge_of(consumer);
	unsigned streams = merge->schedule.stream_count;

	for (unsigned number = 0; number < merge->job->workers; number++) {
		struct shard *shard = &merge->shards[number];

		range_free(&shard->range);
		inserter_free(&shard->inserter);
		memory_free(NULL, shard->cursors);
		pthread_mutex_destroy(&shard->lock);
	}
	schedule_free(&merge->schedule);
	for (unsigned stream = 0; stream < streams; stream++)
		backlog_free(&merge->backlogs[stream]);
	page_pool_free(&merge->pool);
	outlet_destroy(merge->outlet);
	layout_free(&merge->layout);
	pthread_mutex_destroy(&merge->lock);
	memory_free(NULL, merge->backlogs);
	memory_free(NULL, merge->shards);
	memory_free(NULL, merge);
}

/* A range is sized for the cache, unless memory is too short even for that. */
static size_t choose_range_load(const struct layout *layout, size_t shard_memory)
{
	size_t each = range_memory(layout, INTERVAL_ALL, RANGE_TUPLES, 0) / RANGE_TUPLES;

	return MAX(MIN(RANGE_TUPLES, shard_memory / each / OVERFLOW_FACTOR), BLOCK_TUPLES);
}

static void start(struct merge *merge, unsigned stream_count, struct row_sink *sink)
{
	struct job *job = merge->job;
	size_t percent = budget_room(&job->budget) / 100;

	/* It is held so briefly that spinning costs less than sleeping. */
	merge->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	merge->changes = 1;
	merge->outlet = outlet_create(job, &merge->layout, sink);
	page_pool_init(&merge->pool, job, &merge->layout, BACKLOG_SHARE * percent);
	merge->backlogs = memory_alloc(NULL, stream_count * sizeof(*merge->backlogs));
	for (unsigned stream = 0; stream < stream_count; stream++)
		backlog_init(&merge->backlogs[stream], &merge->pool);
	schedule_init(&merge->schedule, merge->backlogs, stream_count,
		      choose_range_load(&merge->layout, RANGES_SHARE * percent / job->workers));
	merge->shards = memory_zalloc(NULL, job->workers * sizeof(*merge->shards));
	for (unsigned number = 0; number < job->workers; number++) {
		struct shard *shard = &merge->shards[number];

		pthread_mutex_init(&shard->lock, NULL);
		shard->cursors = memory_alloc(NULL, stream_count * sizeof(*shard->cursors));
		range_init(&shard->range, &merge->layout, &job->budget);
		inserter_init(&shard->inserter, &merge->layout, &job->budget);
	}
}

int merge_create(struct job *job, const struct grouping *grouping, const struct row_source *input,
		 unsigned stream_count, struct row_sink *sink, struct stream_consumer **consumer,
		 struct error *err)
{
	struct merge *merge = memory_zalloc(NULL, sizeof(*merge));
	int rc = layout_init(&merge->layout, grouping, input, err);

	if (rc < 0) {
		layout_free(&merge->layout);
		memory_free(NULL, merge);
		return rc;
	}
	merge->job = job;
	merge->consumer = (struct stream_consumer){.feed = merge_feed,
						   .end = merge_end,
						   .room = merge_room,
						   .step = merge_step,
						   .destroy = merge_destroy};
	start(merge, stream_count, sink);
	*consumer = &merge->consumer;
	return 0;
}
