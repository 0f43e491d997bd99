#include "dataplane/group/range.h"

#include "dataplane/group/decoder.h"

/* Past this a partition is large because of repeats, so its maps start smaller and grow. */
#define EXPECTED_MAX (4 * RANGE_TUPLES)

struct range_lane {
	struct head_set heads;
	/* The set is cleared at its first head, since that also brings it into the cache. */
	bool started;
	size_t expected;
	bool only_counted;	      /* no aggregate needs its values */
	struct tuple_table tables[2]; /* for its two tracks, unless the first is bare */
};

size_t range_memory(const struct layout *layout, struct interval interval, size_t tuples,
		    size_t record_bytes)
{
	size_t group_size = 32 + layout->state_words * sizeof(datum);

	/* Maps and arrays have room in reserve, and are copied as they grow. */
	return tuples * 32 + layout_groups_within(layout, interval, tuples) * group_size * 2 +
	       record_bytes * 4;
}

WEIR_VECTORISED
static void mask_words(const uint64_t *words, size_t count, uint64_t mask,
		       uint64_t *restrict masked)
{
	for (size_t i = 0; i < count; i++)
		masked[i] = words[i] & mask;
}

static void find_groups(struct range *range, const struct tuples *values, uint32_t *numbers)
{
	const struct key_part *part = &range->layout->group;
	uint64_t heads[BATCH_ROWS];
	uint64_t rests[BATCH_ROWS];
	struct tail tails[BATCH_ROWS];
	struct tuples groups = {range->one_group ? 1 : values->count, heads,
				.rests = values->rests && part->rest_mask ? rests : NULL};

	mask_words(values->heads, groups.count, part->head_mask, heads);
	if (groups.rests)
		mask_words(values->rests, groups.count, part->rest_mask, rests);
	for (size_t i = 0; values->tails && i < groups.count; i++) {
		uint32_t size = values->tails[i].group_size;

		tails[i] = (struct tail){values->tails[i].bytes, size, size};
		if (size)
			groups.tails = tails;
	}
	tuple_table_find(&range->groups, &groups, numbers);
}

/* Folds a lane's values, each of which is new, into their groups. */
static int add_fresh(struct range *range, unsigned lane, const struct tuples *fresh,
		     struct error *err)
{
	const struct layout *layout = range->layout;
	uint32_t numbers[BATCH_ROWS];

	if (fresh->count == 0)
		return 0;
	find_groups(range, fresh, numbers);
	for (size_t i = 0; i < layout->grouping->aggregate_count; i++) {
		bool reads = layout->grouping->aggregates[i].kind != AGGREGATE_COUNT;
		struct vector values;

		if (layout->fold_lanes[i] != lane)
			continue;
		if (reads && !range->decoder)
			range->decoder = decoder_create(layout, range->budget);
		if (reads)
			TRY(decoder_values(range->decoder, lane, fresh, &values, err));
		TRY(fold_update(&layout->folds[i], &range->groups.states,
				range->one_group ? NULL : numbers, reads ? &values : NULL,
				fresh->count, err));
	}
	return 0;
}

static struct tuple_table *table_of(const struct range *range, unsigned track)
{
	return &range->lanes[track / 2].tables[track % 2];
}

static int add_to_table(struct range *range, unsigned track, const struct tuples *tuples,
			struct error *err)
{
	struct tuple_table *table = table_of(range, track);
	size_t before = table->count;

	TRY(tuple_table_absorb(table, tuples, err));

	struct tuples fresh = tuple_table_slice(table, before);

	return add_fresh(range, range->layout->tracks[track].lane, &fresh, err);
}

static struct head_set *set_of(struct range *range, const struct track *track)
{
	struct range_lane *lane = &range->lanes[track->lane];

	if (!lane->started)
		head_set_reset(&lane->heads, range->interval, track->shift, lane->expected);
	lane->started = true;
	return &lane->heads;
}

/* If so, the lane's bare heads are counted when the range closes. */
static bool count_is_enough(const struct range *range, unsigned lane)
{
	return range->one_group && range->lanes[lane].only_counted;
}

bool range_takes_lows(struct range *range, unsigned number)
{
	const struct track *track = &range->layout->tracks[number];

	return track->bare && count_is_enough(range, track->lane) &&
	       head_set_takes_lows(set_of(range, track));
}

static int add_tuples(struct tuple_sink *sink, unsigned number, const struct tuples *tuples,
		      struct error *err)
{
	struct range *range = CONTAINER_OF(sink, struct range, sink);
	const struct layout *layout = range->layout;
	const struct track *track = &layout->tracks[number];
	bool own_lane = track->lane == layout->lane_count;

	range->tuples_taken += tuples->count;
	if (own_lane && (!track->bare || layout->lane_count > 0))
		return tuple_table_absorb(&range->groups, tuples, err);
	if (!track->bare)
		return add_to_table(range, number, tuples, err);

	struct head_set *set = set_of(range, track);

	if (count_is_enough(range, track->lane)) {
		head_set_add(set, tuples->heads, tuples->count);
		return 0;
	}

	/* With no aggregates a new head is a finished group, and stays where it is written. */
	uint64_t *fresh = buffer_reserve(&range->bare_groups, tuples->count * sizeof(uint64_t));
	size_t count = head_set_insert(set, tuples->heads, tuples->count, fresh);

	if (!own_lane)
		return add_fresh(range, track->lane, &(struct tuples){count, fresh}, err);
	range->bare_groups.size += count * sizeof(uint64_t);
	return 0;
}

static bool add_lows(struct tuple_sink *sink, unsigned number, const struct lows *lows)
{
	struct range *range = CONTAINER_OF(sink, struct range, sink);

	if (!range_takes_lows(range, number))
		return false;
	head_set_add_lows(set_of(range, &range->layout->tracks[number]), lows);
	range->tuples_taken += lows->count;
	return true;
}

void range_init(struct range *range, const struct layout *layout, struct budget *budget)
{
	*range = (struct range){
		.sink = {add_tuples, add_lows},
		.layout = layout,
		.budget = budget,
		.lanes = memory_zalloc(budget, (layout->lane_count + 1) * sizeof(*range->lanes)),
		.bare_groups = {budget}};
	tuple_table_init(&range->groups, layout, layout->state_words, budget);
	for (unsigned lane = 0; lane <= layout->lane_count; lane++) {
		range->lanes[lane].heads.budget = budget;
		range->lanes[lane].only_counted = lane < layout->lane_count;
	}
	for (unsigned track = 0; track < layout->track_count; track++)
		tuple_table_init(table_of(range, track), layout, 0, budget);
	for (size_t i = 0; i < layout->grouping->aggregate_count; i++)
		if (layout->grouping->aggregates[i].kind != AGGREGATE_COUNT)
			range->lanes[layout->fold_lanes[i]].only_counted = false;
}

void range_free(struct range *range)
{
	for (unsigned lane = 0; lane <= range->layout->lane_count; lane++)
		head_set_free(&range->lanes[lane].heads);
	for (unsigned track = 0; track < range->layout->track_count; track++)
		tuple_table_free(table_of(range, track));
	memory_free(range->budget, range->lanes);
	tuple_table_free(&range->groups);
	buffer_free(&range->bare_groups);
	decoder_destroy(range->decoder);
}

void range_open(struct range *range, struct interval interval, const size_t *expected)
{
	const struct layout *layout = range->layout;
	/* The range before is the best guide to how many tuples make a group. */
	size_t tuples_per_group = range->most_expected / (range->groups.count + 1) + 1;

	range->most_expected = 0;
	range->interval = interval;
	range->one_group = layout_groups_within(layout, interval, 2) == 1;
	range->tuples_taken = 0;
	range->bare_groups.size = 0;
	for (unsigned number = 0; number < layout->track_count; number++) {
		const struct track *track = &layout->tracks[number];
		struct range_lane *lane = &range->lanes[track->lane];
		size_t count = MIN(expected[number], EXPECTED_MAX);
		bool own_lane = track->lane == layout->lane_count;

		lane->started = false;
		if (track->bare)
			lane->expected = count;
		else if (track->used && !own_lane)
			tuple_table_reset(table_of(range, number), count);
		if (!track->bare || layout->lane_count > 0)
			range->most_expected = MAX(range->most_expected, count);
	}
	tuple_table_reset_groups(&range->groups, interval, range->most_expected / tuples_per_group);
}

static void find_only_group(struct range *range)
{
	uint64_t head = range->interval.low & range->layout->group.head_mask;
	uint32_t number;

	tuple_table_find(&range->groups, &(struct tuples){1, &head}, &number);
}

static int add_counts(struct range *range, struct error *err)
{
	const struct layout *layout = range->layout;

	for (size_t i = 0; i < layout->grouping->aggregate_count; i++) {
		struct range_lane *lane = &range->lanes[layout->fold_lanes[i]];

		if (!count_is_enough(range, layout->fold_lanes[i]) || !lane->started ||
		    head_set_count(&lane->heads) == 0)
			continue;
		find_only_group(range);
		TRY(fold_update(&layout->folds[i], &range->groups.states, NULL, NULL,
				head_set_count(&lane->heads), err));
	}
	return 0;
}

int range_close(struct range *range, struct outlet *outlet, unsigned worker, struct error *err)
{
	/* A grouping with no keys has its one row even if no tuple came. */
	if (range->layout->grouping->key_count == 0 && range->bare_groups.size == 0 &&
	    range->interval.low == 0)
		find_only_group(range);
	TRY(add_counts(range, err));
	TRY(outlet_add_bare(outlet, worker, (const uint64_t *)range->bare_groups.data,
			    range->bare_groups.size / sizeof(uint64_t), err));
	return outlet_add_range(outlet, worker, range->interval, &range->groups, err);
}
