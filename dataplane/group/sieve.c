#include "dataplane/group/sieve.h"

#define HEADS_MAX (64 * KIB)
#define BYTES_PER_HEAD 24
#define TABLE_SIZE_MAX (6 * MIB)
/* Filing a tuple and merging it later costs about twice as much as sieving it. */
#define WORTHWHILE_FACTOR 2
/* After a trial that did not pay, this many times as many tuples pass before the next. */
#define PASS_FACTOR 100
/* A table is not judged until it has this part of its size. */
#define EARLY_DIVISOR 8

static int empty_track(struct sieve *sieve, unsigned number, struct error *err)
{
	struct sieve_track *track = &sieve->tracks[number];

	for (size_t first = 0; track->started && first < track->table.count; first += BATCH_ROWS) {
		struct tuples tuples = tuple_table_slice(&track->table, first);

		TRY(sieve->output->add(sieve->output, number, &tuples, err));
	}
	track->started = false;
	track->seen = 0;
	return 0;
}

static size_t heads_limit(const struct sieve *sieve)
{
	return MIN(HEADS_MAX, sieve->track_memory / BYTES_PER_HEAD);
}

/* A first batch that is mostly empty has been through a filter, and the rest will have been too. */
static void start_track(struct sieve *sieve, unsigned number, size_t first_count)
{
	const struct track *kind = &sieve->layout->tracks[number];
	struct sieve_track *track = &sieve->tracks[number];
	size_t expected = MIN(sieve->expected * first_count / BATCH_ROWS + 1, heads_limit(sieve));

	track->started = true;
	if (kind->bare)
		head_set_reset(&track->set, sieve->interval, kind->shift, expected);
	else if (kind->lane == sieve->layout->lane_count)
		tuple_table_reset_groups(&track->table, sieve->interval, expected / 2);
	else
		tuple_table_reset(&track->table, expected / 8);
}

/* A record has no place for arguments, so each row becomes the state of a group of one. */
static int pass_as_states(struct sieve *sieve, unsigned number, struct tuples tuples,
			  struct error *err)
{
	size_t size = tuples.count * sieve->layout->partial_words * sizeof(datum);
	uint32_t groups[BATCH_ROWS];

	arena_reset(&sieve->arena);

	struct states states = {arena_zalloc(&sieve->arena, size), sieve->layout->partial_words,
				&sieve->arena};

	for (uint32_t i = 0; i < tuples.count; i++)
		groups[i] = i;
	TRY(layout_fold(sieve->layout, &tuples, &states, groups, err));
	tuples.arguments = NULL;
	tuples.states = states.words;
	return sieve->output->add(sieve->output, number, &tuples, err);
}

/* Keys that come at random, and are few enough to pay, have repeated this often by the time that
 * the table is so full. Keys that come in turn have not, so the next trial runs to its end, as does
 * one that has a single partition to remember. */
static bool is_hopeless(const struct sieve *sieve, const struct sieve_track *track, size_t size,
			size_t limit)
{
	size_t repeats = track->seen - track->table.count;

	return !track->gave_up && sieve->interval.high - sieve->interval.low == UINT64_MAX &&
	       size >= limit / EARLY_DIVISOR && repeats * 5 < track->seen * 2 * size / limit;
}

static int sift(struct tuple_sink *sink, unsigned from, const struct tuples *tuples,
		struct error *err)
{
	struct sieve *sieve = CONTAINER_OF(sink, struct sieve, sink);
	const struct track *kind = &sieve->layout->tracks[from];
	/* Arguments that are folded come out as states. */
	unsigned number = kind->has_arguments ? record_track(kind->lane) : from;
	struct sieve_track *track = &sieve->tracks[number];
	size_t kept;

	if (track->to_pass > 0) {
		track->to_pass -= MIN(track->to_pass, tuples->count);
		return tuples->arguments && !kind->has_arguments
			       ? pass_as_states(sieve, number, *tuples, err)
			       : sieve->output->add(sieve->output, from, tuples, err);
	}
	if (!track->started)
		start_track(sieve, number, tuples->count);
	track->seen += tuples->count;

	size_t tried = track->seen;

	if (sieve->layout->tracks[number].bare) {
		uint64_t fresh[BATCH_ROWS];
		size_t count = head_set_insert(&track->set, tuples->heads, tuples->count, fresh);

		TRY(sieve->output->add(sieve->output, number, &(struct tuples){count, fresh}, err));
		kept = track->set.count;
		if (kept < heads_limit(sieve) || head_set_is_bitmap(&track->set))
			return 0;
	} else {
		TRY(tuple_table_absorb(&track->table, tuples, err));
		kept = track->table.count;

		/* A table may have half as much again in reserve, and more while it grows. */
		size_t limit = MIN(sieve->track_memory / 2 + 1, TABLE_SIZE_MAX);
		size_t size = tuple_table_size(&track->table);

		if (size < limit && !is_hopeless(sieve, track, size, limit))
			return 0;
		track->gave_up = size < limit;
		/* About as many pass as if the trial had run to its end. */
		tried *= track->gave_up ? EARLY_DIVISOR : 1;
	}
	if (track->seen < WORTHWHILE_FACTOR * kept)
		track->to_pass = PASS_FACTOR * tried;
	return empty_track(sieve, number, err);
}

void sieve_init(struct sieve *sieve, const struct layout *layout, struct budget *budget,
		size_t memory, uint64_t expected, struct tuple_sink *output)
{
	*sieve = (struct sieve){
		.sink = {sift},
		.layout = layout,
		.budget = budget,
		.output = output,
		.arena = {budget},
		.interval = INTERVAL_ALL,
		.track_memory = memory / layout->tracks_used,
		.expected = expected,
		.tracks = memory_zalloc(budget, layout->track_count * sizeof(*sieve->tracks))};
	for (unsigned track = 0; track < layout->track_count; track++) {
		sieve->tracks[track].set.budget = budget;
		tuple_table_init(&sieve->tracks[track].table, layout,
				 layout->tracks[track].state_words, budget);
	}
}

void sieve_free(struct sieve *sieve)
{
	for (unsigned track = 0; sieve->tracks && track < sieve->layout->track_count; track++) {
		head_set_free(&sieve->tracks[track].set);
		tuple_table_free(&sieve->tracks[track].table);
	}
	arena_free(&sieve->arena);
	memory_free(sieve->budget, sieve->tracks);
	sieve->tracks = NULL;
}

int sieve_flush(struct sieve *sieve, struct interval interval, struct error *err)
{
	for (unsigned track = 0; track < sieve->layout->track_count; track++) {
		TRY(empty_track(sieve, track, err));
		sieve->tracks[track].to_pass = 0;
	}
	sieve->interval = interval;
	return 0;
}
