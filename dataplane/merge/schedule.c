#include "dataplane/merge/schedule.h"

/* A stream's place in a walk over all the streams' blocks in the order of their first heads. */
struct walker {
	struct backlog_cursor cursor;
	const struct held_block *block;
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

/* Finds the stream whose block is earliest, if any has one, and counts the streams that have one
 * and those that may yet get one. */
static struct walker *survey(const struct schedule *schedule, unsigned *ready, unsigned *awaited)
{
	struct walker *earliest = NULL;

	*ready = *awaited = 0;
	for (unsigned stream = 0; stream < schedule->stream_count; stream++) {
		struct walker *walker = &schedule->walkers[stream];

		*ready += walker->block != NULL;
		*awaited += !walker->block && !schedule->backlogs[stream].ended;
		if (walker->block &&
		    (!earliest || walker->block->header.first < earliest->block->header.first))
			earliest = walker;
	}
	return earliest;
}

/* Finds where the stretch's first range should end. Returns 1, or 0 if it is too soon to say. */
static int find_cut(struct schedule *schedule, struct stretch *stretch, uint64_t *high,
		    size_t *expected, struct error *err)
{
	uint64_t low = stretch->interval.low;
	size_t load = 0;
	size_t carried = 0; /* of blocks that began in earlier ranges */

	for (unsigned stream = 0; stream < schedule->stream_count; stream++) {
		struct walker *walker = &schedule->walkers[stream];

		TRY(backlog_seek(&schedule->backlogs[stream], &stretch->starts[stream], low,
				 &walker->block, err));
		walker->cursor = stretch->starts[stream];
	}
	for (;;) {
		unsigned ready;
		unsigned awaited;
		struct walker *walker = survey(schedule, &ready, &awaited);

		*high = stretch->interval.high;
		stretch->load = load / SCALE;
		if (!walker)
			return awaited == 0 || *high < UINT64_MAX;
		if (walker->block->header.first > *high)
			return 1;
		/* A block is decoded by every range that it reaches, so those must not be most. */
		if (load - carried >= MAX(schedule->range_load * SCALE, carried) &&
		    walker->block->header.first > low) {
			*high = walker->block->header.first - 1;
			return 1;
		}

		struct backlog *backlog = &schedule->backlogs[walker - schedule->walkers];
		size_t scale = SCALE * (ready + awaited) / ready;

		load += scale * block_load(backlog->pool->layout, &walker->block->header);
		if (walker->block->header.first < low)
			carried = load;
		expected[walker->block->header.track] +=
			scale * walker->block->header.count / SCALE;
		walker->cursor.block++;
		TRY(backlog_seek(backlog, &walker->cursor, low, &walker->block, err));
	}
}

int schedule_claim(struct schedule *schedule, struct stretch **claimed, size_t *expected,
		   struct error *err)
{
	struct stretch *stretch = schedule->stretches;
	uint64_t high;

	*claimed = NULL;
	while (stretch && stretch->claimed)
		stretch = stretch->next;
	if (!stretch)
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
