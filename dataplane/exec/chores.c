/* A new file's rows are pushed by one worker, in their stored order, so that its blocks span as
 * little time as those that they came from. Workers share out segments, not blocks, unless the
 * rows are to be sorted anyway. */
#include "dataplane/exec/chores.h"

#include "dataplane/exec/inputs.h"
#include "dataplane/exec/outcome.h"
#include "weir/dataplane/exec/table_writer.h"
#include "weir/storage/base/pace.h"
#include "weir/storage/segment/transfer.h"

static const struct segment_set *set_of(const struct errand *errand)
{
	return &errand->environment->tables[errand->stage->inputs->source.index];
}

/* Counts the rows on their way to the next sink, if there is one. */
struct counter {
	struct row_sink sink;
	struct row_sink *next;
	_Atomic uint64_t rows;
};

static int count_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *err)
{
	struct counter *counter = CONTAINER_OF(sink, struct counter, sink);

	counter->rows += batch->rows;
	return counter->next ? counter->next->push(counter->next, worker, batch, err) : 0;
}

struct feed {
	struct job *job;
	struct row_source *source;
	struct counter counter;
	struct pace pace;
	uint64_t piece_bytes;
};

static int feed_piece(void *context, unsigned worker, size_t piece, struct error *err)
{
	struct feed *feed = context;

	TRY(job_check(feed->job, err));
	TRY(pace_wait(&feed->pace, feed->job, feed->piece_bytes, err));
	return feed->source->read(feed->source, worker, piece, &feed->counter.sink, err);
}

static int feed_in_order(struct feed *feed, unsigned worker, struct error *err)
{
	for (size_t piece = 0; piece < feed->source->piece_count; piece++)
		TRY(feed_piece(feed, worker, piece, err));
	return 0;
}

/* Writes the feed's rows, which must be so many, in place of `source`. */
static int rewrite(const struct errand *errand, const struct segment_info *source,
		   struct feed *feed, uint64_t rows, unsigned worker, struct error *err)
{
	const struct chore *chore = errand->stage->chore;
	const struct segment_set *set = set_of(errand);
	struct table_writer *writer =
		table_writer_create(feed->job, set->store, chore->write, set->columns,
				    set->column_count, &chore->arrangement, chore->splits);
	const struct segment_info *made;
	size_t count;

	feed->counter = (struct counter){{count_rows}, table_writer_sink(writer)};

	int rc = chore->arrangement.order.count && !chore->rate
			 ? job_run(feed->job, feed->source->piece_count, feed_piece, feed, err)
			 : feed_in_order(feed, worker, err);

	if (rc == 0 && feed->counter.rows != rows)
		rc = error_set(err, -EBADMSG,
			       "a rewrite found %" PRIu64 " rows where there should be %" PRIu64,
			       feed->counter.rows, rows);
	if (rc == 0)
		rc = table_writer_finish(writer, &made, &count, err)
			     ?: outcome_push_made(errand->outcomes, worker, source, made, count,
						  err);
	table_writer_destroy(writer);
	return rc;
}

static int merge_set(const struct errand *errand, const struct segment_set *set,
		     const uint32_t *all_columns, struct error *err)
{
	struct job *job = errand->environment->job;
	struct feed feed = {job, segment_scan_create(job, set, all_columns, set->column_count),
			    .pace.rate = errand->stage->chore->rate};
	uint64_t bytes = 0;

	for (size_t i = 0; i < set->segment_count; i++)
		bytes += set->segments[i].bytes;
	feed.piece_bytes = bytes / MAX(feed.source->piece_count, 1);

	int rc = rewrite(errand, set->segments, &feed, feed.source->rows, 0, err);

	segment_scan_destroy(feed.source);
	for (size_t i = 1; rc == 0 && i < set->segment_count; i++)
		rc = outcome_push_made(errand->outcomes, 0, &set->segments[i], NULL, 0, err);
	errand->progress->pieces_done += set->segment_count;
	return rc;
}

/* A node that stands in for another has the segments of both, and keeps them apart. */
static int merge_segments(const struct errand *errand, struct arena *arena, struct error *err)
{
	const struct segment_set *all = set_of(errand);
	uint32_t *columns = ARENA_NEW(arena, uint32_t, all->column_count);
	struct segment_set part = *all;

	for (uint32_t i = 0; i < all->column_count; i++)
		columns[i] = i;
	for (size_t first = 0, end = 0; first < all->segment_count; first = end) {
		while (end < all->segment_count &&
		       all->segments[end].node == all->segments[first].node)
			end++;
		part.segments = all->segments + first;
		part.segment_count = end - first;
		TRY(merge_set(errand, &part, columns, err));
	}
	return 0;
}

/* One segment's part in a DELETE. */
struct sifting {
	const struct errand *errand;
	const struct segment_info *segment;
	struct inputs doomed; /* gives no columns, and so reads only the condition's */
	struct inputs spared;
};

static int sift(void *context, unsigned worker, size_t index, struct error *err)
{
	struct sifting *sifting = (struct sifting *)context + index;
	const struct errand *errand = sifting->errand;
	struct job *job = errand->environment->job;
	struct feed doomed = {job, &sifting->doomed.source, {{count_rows}}};

	TRY(feed_in_order(&doomed, worker, err));
	errand->progress->pieces_done++;
	if (doomed.counter.rows == 0)
		return 0;
	if (doomed.counter.rows == sifting->segment->rows)
		return outcome_push_made(errand->outcomes, worker, sifting->segment, NULL, 0, err);
	return rewrite(errand, sifting->segment, &(struct feed){job, &sifting->spared.source},
		       sifting->segment->rows - doomed.counter.rows, worker, err);
}

static const struct plan_stage *stage_of_input(struct plan_input input, bool drops_columns,
					       struct arena *arena)
{
	struct plan_step *steps = ARENA_NEW(arena, struct plan_step, input.steps.count + 1);
	struct plan_stage *stage = ARENA_NEW(arena, struct plan_stage, 1);

	for (size_t i = 0; i < input.steps.count; i++)
		steps[i] = input.steps.items[i];
	steps[input.steps.count].kind = STEP_PROJECT;
	input.steps = (struct plan_steps){input.steps.count + drops_columns, steps};
	*stage = (struct plan_stage){.input_count = 1,
				     .inputs = arena_copy(arena, &input, sizeof(input))};
	return stage;
}

/* Opens the inputs as if the table had only the one segment. They must be freed even if it fails.
 */
static int open_sifting(struct sifting *sifting, struct arena *arena, struct error *err)
{
	struct environment *environment = sifting->errand->environment;
	const struct plan_input *inputs = sifting->errand->stage->inputs;
	const struct segment_set *whole = environment->tables;
	struct segment_set *tables =
		arena_copy(arena, whole, environment->plan->table_count * sizeof(*whole));
	struct progress *unheeded = ARENA_NEW(arena, struct progress, 1);

	tables[inputs->source.index].segments = sifting->segment;
	tables[inputs->source.index].segment_count = 1;
	environment->tables = tables;
	inputs_init(&sifting->doomed, environment, stage_of_input(inputs[0], true, arena));
	inputs_init(&sifting->spared, environment, stage_of_input(inputs[1], false, arena));

	int rc = inputs_open(&sifting->doomed, unheeded, err);

	/* A file that the condition rules out is never opened. */
	if (rc == 0 && sifting->doomed.source.piece_count)
		rc = inputs_open(&sifting->spared, unheeded, err);
	environment->tables = whole;
	return rc;
}

/* Only this thread may open inputs, so the segments go in waves, one for each worker. */
static int delete_rows(const struct errand *errand, struct arena *arena, struct error *err)
{
	const struct segment_set *set = set_of(errand);
	struct job *job = errand->environment->job;
	int rc = 0;

	for (size_t next = 0; rc == 0 && next < set->segment_count; arena_reset(arena)) {
		struct sifting *wave = ARENA_NEW(arena, struct sifting, job->workers);
		size_t count = 0;

		while (rc == 0 && count < job->workers && next < set->segment_count) {
			wave[count] = (struct sifting){errand, &set->segments[next++]};
			rc = open_sifting(&wave[count++], arena, err);
		}
		if (rc == 0)
			rc = job_run(job, count, sift, wave, err);
		while (count-- > 0) {
			inputs_free(&wave[count].doomed);
			inputs_free(&wave[count].spared);
		}
	}
	return rc;
}

static int copy_segment(void *context, unsigned worker, size_t index, struct error *err)
{
	const struct errand *errand = context;
	const struct segment_set *set = set_of(errand);
	const struct segment_info *segment = &set->segments[index];
	struct job *job = errand->environment->job;
	struct segment_import *import =
		segment_import_create(job, set->store, errand->stage->chore->write, segment);
	size_t step = segment_parcel_blocks(segment);
	struct buffer parcel = {.budget = &job->budget};
	struct segment_info copy;
	int rc = 0;

	for (size_t first = 0; rc == 0 && first < segment->block_count; first += step) {
		parcel.size = 0;
		rc = segment_export(job, set->store, segment, first, step, &parcel, err)
			     ?: segment_import_add(import, (struct span){parcel.data, parcel.size},
						   err);
	}
	if (rc == 0)
		rc = segment_import_finish(import, &copy, err)
			     ?: outcome_push_made(errand->outcomes, worker, segment, &copy, 1, err);
	buffer_free(&parcel);
	segment_import_destroy(import);
	errand->progress->pieces_done++;
	return rc;
}

static int check_segment(void *context, unsigned worker, size_t index, struct error *err)
{
	const struct errand *errand = context;
	const struct segment_set *set = set_of(errand);
	struct job *job = errand->environment->job;
	struct error damage;
	int rc = segment_verify(job, set->store, &set->segments[index], &damage);

	errand->progress->pieces_done++;
	TRY(job_check(job, err));
	return rc < 0 ? outcome_push_damage(errand->outcomes, worker, &set->segments[index],
					    damage.message, err)
		      : 0;
}

int errand_run(const struct errand *errand, struct error *err)
{
	enum chore_kind kind = errand->stage->chore->kind;
	struct job *job = errand->environment->job;
	size_t count = set_of(errand)->segment_count;

	if (set_of(errand)->column_count !=
	    errand->environment->plan->tables[errand->stage->inputs->source.index].column_count)
		return error_set(err, -EBADMSG, "the plan does not fit the columns of its table");
	errand->progress->piece_count += count;
	if (kind == CHORE_COPY || kind == CHORE_CHECK)
		return job_run(job, count, kind == CHORE_COPY ? copy_segment : check_segment,
			       (void *)errand, err);

	struct arena arena = {.budget = &job->budget};
	int rc = (kind == CHORE_MERGE ? merge_segments : delete_rows)(errand, &arena, err);

	arena_free(&arena);
	return rc;
}
