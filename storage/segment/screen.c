/* A screen is run over each segment twice: over its bounds in the catalog, as if it were one block,
 * and if that passes, over the indexes in its file. */
#include "weir/storage/segment/screen.h"

#include "storage/segment/probe.h"

/* Fewer are opened in less time than it takes to wake the other workers. */
#define PARALLEL_SEGMENTS_MIN 8

/* A screen's run over one segment. */
struct trial {
	const struct segment_set *set;
	const struct segment_info *segment;
	const struct segment_reader *reader; /* absent for the run over the catalog's bounds */
	struct arena arena;
	struct probe **probes; /* for each of the table's columns, from its first use */
};

struct screening {
	struct job *job;
	const struct segment_set *set;
	const struct screen *screen;
	size_t count;
	uint32_t *segments;	   /* that their bounds let pass */
	struct block_mask *passed; /* of each of those */
	_Atomic uint64_t rows;	   /* that the table has in those blocks */
};

static int find_probe(struct trial *trial, uint32_t position, struct probe **probe,
		      struct error *err)
{
	const struct table_column *column = &trial->set->columns[position];

	*probe = trial->probes[position];
	if (*probe)
		return 0;
	*probe = trial->probes[position] = ARENA_NEW(&trial->arena, struct probe, 1);
	probe_init(*probe, column->type, segment_bounds(trial->segment, position), &trial->arena);
	return trial->reader ? probe_open(*probe, trial->reader, column, err) : 0;
}

static int apply_bounds(struct trial *trial, const struct screen *screen, struct block_mask *blocks,
			struct error *err)
{
	size_t count = screen->columns.count;
	struct probe **probes = ARENA_NEW(&trial->arena, struct probe *, count);
	struct bounds *bounds = ARENA_NEW(&trial->arena, struct bounds, count);

	for (size_t i = 0; i < count; i++)
		TRY(find_probe(trial, screen->columns.positions[i], &probes[i], err));
	for (size_t block = 0; (block = block_mask_next(blocks, block)) < SEGMENT_BLOCKS_MAX;
	     block++) {
		for (size_t i = 0; i < count; i++)
			bounds[i] = probe_summary(probes[i], block).bounds;
		if (!screen->admits(screen, bounds))
			block_mask_remove(blocks, block);
	}
	return 0;
}

static int apply(struct trial *trial, const struct screen *screen, struct block_mask *blocks,
		 struct error *err);

static int apply_any(struct trial *trial, const struct screen *screen, struct block_mask *blocks,
		     struct error *err)
{
	struct block_mask failed = *blocks;

	for (size_t i = 0; i < screen->part_count; i++) {
		struct block_mask passed = failed;

		TRY(apply(trial, screen->parts[i], &passed, err));
		block_mask_subtract(&failed, &passed);
	}
	block_mask_subtract(blocks, &failed);
	return 0;
}

/* Takes the blocks that fail out of the mask. */
static int apply(struct trial *trial, const struct screen *screen, struct block_mask *blocks,
		 struct error *err)
{
	struct probe *probe;

	if (!block_mask_count(blocks))
		return 0;
	switch (screen->kind) {
	case SCREEN_ALL:
		for (size_t i = 0; i < screen->part_count; i++)
			TRY(apply(trial, screen->parts[i], blocks, err));
		return 0;
	case SCREEN_ANY:
		return apply_any(trial, screen, blocks, err);
	case SCREEN_VALUES:
		TRY(find_probe(trial, screen->columns.positions[0], &probe, err));
		return probe_values(probe, &screen->values, blocks, err);
	default:
		return apply_bounds(trial, screen, blocks, err);
	}
}

static int run_trial(const struct screening *screening, size_t segment,
		     const struct segment_reader *reader, struct block_mask *blocks,
		     struct error *err)
{
	const struct segment_set *set = screening->set;
	struct trial trial = {set, &set->segments[segment], reader, {&screening->job->budget}};

	trial.probes = ARENA_NEW(&trial.arena, struct probe *, set->column_count);

	int rc = apply(&trial, screening->screen, blocks, err);

	arena_free(&trial.arena);
	return rc < 0 ? rc : job_check(screening->job, err);
}

static int screen_by_file(void *context, unsigned worker, size_t index, struct error *err)
{
	struct screening *screening = context;
	size_t segment = screening->segments[index];
	struct segment_reader reader;

	(void)worker;
	for (size_t i = index ? index + SEGMENT_TAILS_AHEAD : 0;
	     i <= index + SEGMENT_TAILS_AHEAD && i < screening->count; i++)
		segment_prefetch_tail(screening->set->store,
				      &screening->set->segments[screening->segments[i]]);
	segment_reader_init(&reader, screening->job);

	int rc = segment_reader_open(&reader, screening->set->store,
				     &screening->set->segments[segment], err);

	for (size_t block = 0; rc == 0 && block < reader.block_count; block++)
		if (segment_reader_rows_held(&reader, &screening->set->segments[segment], block))
			block_mask_add(&screening->passed[index], block);
	if (rc == 0)
		rc = run_trial(screening, segment, &reader, &screening->passed[index], err);
	for (size_t block = 0; rc == 0 && block < reader.block_count; block++)
		if (block_mask_has(&screening->passed[index], block))
			screening->rows += segment_reader_rows_held(
				&reader, &screening->set->segments[segment], block);
	segment_reader_free(&reader);
	return rc;
}

static int screen_segments(struct screening *screening, struct arena *scratch, struct error *err)
{
	screening->segments = ARENA_NEW(scratch, uint32_t, screening->set->segment_count);
	for (uint32_t segment = 0; segment < screening->set->segment_count; segment++) {
		struct block_mask whole = {{1}};

		TRY(run_trial(screening, segment, NULL, &whole, err));
		if (block_mask_count(&whole))
			screening->segments[screening->count++] = segment;
	}
	screening->passed = ARENA_NEW(scratch, struct block_mask, screening->count);
	if (screening->count >= PARALLEL_SEGMENTS_MIN)
		return job_run(screening->job, screening->count, screen_by_file, screening, err);
	for (size_t i = 0; i < screening->count; i++)
		TRY(screen_by_file(screening, 0, i, err));
	return 0;
}

static size_t count_blocks(const struct segment_set *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->segment_count; i++)
		count += set->segments[i].block_count;
	return count;
}

static struct block_list list_passed(const struct screening *screening, struct arena *arena)
{
	struct job_counters *counters = &screening->job->counters;
	size_t skipped = screening->set->segment_count;
	struct block_list list = {.rows = screening->rows};

	for (size_t i = 0; i < screening->count; i++)
		list.count += block_mask_count(&screening->passed[i]);

	struct block_place *place = ARENA_NEW(arena, struct block_place, list.count);

	list.places = place;
	for (size_t i = 0; i < screening->count; i++) {
		const struct segment_info *info = &screening->set->segments[screening->segments[i]];
		const struct block_mask *passed = &screening->passed[i];

		for (uint32_t block = 0; block < info->block_count; block++)
			if (block_mask_has(passed, block))
				*place++ = (struct block_place){screening->segments[i], block};
		skipped -= block_mask_count(passed) > 0;
	}
	counters->segments_skipped += skipped;
	counters->blocks_skipped += count_blocks(screening->set) - list.count;
	return list;
}

struct block_list segment_set_blocks(const struct segment_set *set, struct arena *arena)
{
	struct block_place *places = ARENA_NEW(arena, struct block_place, count_blocks(set));
	struct block_list list = {.places = places};

	for (uint32_t segment = 0; segment < set->segment_count; segment++) {
		for (uint32_t block = 0; block < set->segments[segment].block_count; block++)
			places[list.count++] = (struct block_place){segment, block};
		list.rows += set->segments[segment].rows;
	}
	return list;
}

int segment_set_screen(struct job *job, const struct segment_set *set, const struct screen *screen,
		       struct arena *arena, struct block_list *list, struct error *err)
{
	struct screening screening = {job, set, screen};
	struct arena scratch = {.budget = &job->budget};
	int rc = screen_segments(&screening, &scratch, err);

	if (rc == 0)
		*list = list_passed(&screening, arena);
	arena_free(&scratch);
	return rc;
}
