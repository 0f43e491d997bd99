#include "dataplane/merge/schedule.h"

/* A stream's place in a walk. */
struct walker {
	uint64_t first; /* the block's */
	const struct held_block *block;
	struct backlog *backlog;
	struct backlog_cursor cursor;
};

/* A walk over all the streams' blocks that reach `low`, in the order of their first heads. */
struct walk {
	struct walker *walkers; /* for the streams that are ready */
	uint64_t low;
	unsigned ready;	  /* streams that have a block */
	unsigned awaited; /* streams that have none, and may yet get one */
	size_t scale;	  /* makes the ready streams stand for those too */
};

/* Loads are summed in these parts of one, since they are scaled by a ratio. */
#define SCALE 256

static struct stretch *new_stretch(const struct schedule *schedule, struct interval interval)
{
	struct stretch *stretch = memory_zalloc(
		NULL, sizeof(*stretch) + schedule->stream_count * sizeof(*stretch->starts));

	stretch->interval = interval;
	return stretch;
}

void schedule_init(struct schedule *schedule, struct backlog *backlogs, unsigned stream_count,
		   size_t range_load)
{
	*schedule = (struct schedule){
		.backlogs = backlogs,
		.stream_count = stream_count,
		.range_load = range_load,
		.walkers = memory_alloc(NULL, stream_count * sizeof(*schedule->walkers))};
	schedule->stretches = new_stretch(schedule, INTERVAL_ALL);
}

void schedule_free(struct schedule *schedule)
{
	while (schedule->stretches)
		schedule_retire(schedule, schedule->stretches);
	memory_free(NULL, schedule->walkers);
}

/* Moves a walker to its stream's next block that reaches `low`, and counts it out if it has none.
 */
static int advance(struct walk *walk, struct walker *walker, struct error *err)
{
	TRY(backlog_seek(walker->backlog, &walker->cursor, walk->low, &walker->block, err));
	if (walker->block) {
		walker->first = walker->block->header.first;
		return 0;
	}
	walk->awaited += !walker->backlog->ended;
	*walker = walk->walkers[--walk->ready];
	walk->scale = SCALE * (walk->ready + walk->awaited) / MAX(walk->ready, 1);
	return 0;
}

static int start_walk(struct schedule *schedule, struct stretch *stretch, struct walk *walk,
		      struct error *err)
{
	*walk = (struct walk){schedule->walkers, stretch->interval.low, schedule->stream_count,
			      .scale = SCALE};
	for (unsigned stream = schedule->stream_count; stream-- > 0;) {
		struct walker *walker = &walk->walkers[stream];

		walker->backlog = &schedule->backlogs[stream];
		TRY(backlog_seek(walker->backlog, &stretch->starts[stream], walk->low,
				 &walker->block, err));
		walker->cursor = stretch->starts[stream];
		TRY(advance(walk, walker, err));
	}
	return 0;
}

/* Without a branch, since the streams come in no set order. */
static struct walker *find_earliest(const struct walk *walk)
{
	struct walker *earliest = walk->walkers;
	uint64_t least = earliest->first;

	for (struct walker *walker = earliest + 1; walker < walk->walkers + walk->ready; walker++) {
		uint64_t first = walker->first;

		earliest = first < least ? walker : earliest;
		PIN(earliest);
		least = MIN(least, first);
	}
	return earliest;
}

/* Where a range from `low` should end, to leave out `head`. A range within one group is the fastest
 * to merge, and a group within one range needs no stitching, so the group's start is better. */
static uint64_t end_before(const struct layout *layout, uint64_t low, uint64_t head)
{
	uint64_t group_start = head & layout->group.head_mask;

	return (group_start > low ? group_start : head) - 1;
}

/* Finds where the stretch's first range should end. Returns 1, or 0 if it is too soon to say. */
static int find_cut(struct schedule *schedule, struct stretch *stretch, uint64_t *high,
		    size_t *expected, struct error *err)
{
	const struct layout *layout = schedule->backlogs->pool->layout;
	size_t load = 0;
	size_t carried = 0; /* of blocks that began in earlier ranges */
	struct walk walk;

	*high = stretch->interval.high;
	stretch->load = 0;
	TRY(start_walk(schedule, stretch, &walk, err));
	while (walk.ready) {
		struct walker *walker = find_earliest(&walk);
		const struct block_header *block = &walker->block->header;

		if (block->first > *high)
			return 1;
		/* A block is decoded by every range that it reaches, so those must not be most. */
		if (load - carried >= MAX(schedule->range_load * SCALE, carried) &&
		    block->first > walk.low) {
			*high = end_before(layout, walk.low, block->first);
			return 1;
		}
		load += walk.scale * block_load(layout, block);
		stretch->load = load / SCALE;
		if (block->first < walk.low)
			carried = load;
		expected[block->track] += walk.scale * block->count / SCALE;
		walker->cursor.block++;
		TRY(advance(&walk, walker, err));
	}
	return walk.awaited == 0 || *high < UINT64_MAX;
}

int schedule_claim(struct schedule *schedule, struct stretch **claimed, size_t *expected,
		   struct error *err)
{
	struct stretch *stretch = schedule->stretches;
	uint64_t high;

	*claimed = NULL;
	while (stretch && stretch->claimed)
		stretch = stretch->next;
	/* Pages go only once the lowest range has passed them, and its shard may be stalled. */
	if (!stretch ||
	    (stretch != schedule->stretches && page_pool_is_overfull(schedule->backlogs->pool)))
		return 0;
	memset(expected, 0, TRACKS_MAX * sizeof(*expected));

	int found = find_cut(schedule, stretch, &high, expected, err);

	if (found <= 0)
		return found;
	if (high < stretch->interval.high) {
		struct stretch *rest =
			new_stretch(schedule, (struct interval){high + 1, stretch->interval.high});

		memcpy(rest->starts, stretch->starts,
		       schedule->stream_count * sizeof(*rest->starts));
		rest->next = stretch->next;
		stretch->next = rest;
		stretch->interval.high = high;
	}
	stretch->claimed = true;
	*claimed = stretch;
	return 0;
}

void schedule_retire(struct schedule *schedule, struct stretch *stretch)
{
	struct stretch **link = &schedule->stretches;

	while (*link != stretch)
		link = &(*link)->next;
	*link = stretch->next;
	memory_free(NULL, stretch);
	for (unsigned stream = 0; schedule->stretches && stream < schedule->stream_count; stream++)
		backlog_release(&schedule->backlogs[stream], schedule->stretches->interval.low);
}

bool schedule_awaits(const struct schedule *schedule, unsigned stream)
{
	const struct stretch *lowest = schedule->stretches;
	uint64_t watermark = schedule->backlogs[stream].watermark;

	if (!lowest || lowest->claimed)
		return !lowest || watermark <= lowest->interval.high;
	if (backlog_is_ahead(&schedule->backlogs[stream]))
		return false;
	for (unsigned other = 0; other < schedule->stream_count; other++)
		if (!schedule->backlogs[other].ended &&
		    schedule->backlogs[other].watermark < watermark)
			return false;
	return true;
}
