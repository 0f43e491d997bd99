#include "dataplane/group/partition.h"

#include "dataplane/group/encoder.h"
#include "dataplane/group/range.h"
#include "dataplane/group/repeat_filter.h"
#include "dataplane/group/sample.h"
#include "dataplane/group/scatter.h"

/* Percentages of the memory that the job has left when the grouping starts. */
#define FIRST_PASS_SHARE 50
#define RECUT_SHARE 10
#define VISIT_SHARE 15
/* Past this, cutting a partition again costs less than missing the cache in it. */
#define VISIT_MEMORY_MAX (64 * MIB)

#define SAMPLES_PER_PARTITION 48
#define SAMPLES_PER_PARTITION_MIN 8
/* A tuple with a rest or a tail takes about this many times the cache of a bare one. */
#define TAIL_WEIGHT 4

struct worker {
	struct row_sink sink;
	struct scatter *scatter;
	struct repeat_filter *repeats;
	struct encoder *encoder;
	struct shelf_reader *reader;
};

struct run {
	struct job *job;
	const struct layout *layout;
	struct row_source *source;
	struct partition_visitor *visitor;
	size_t percent; /* a hundredth of each worker's memory */
	struct filing filing;
	struct scatter *scatters;
	struct worker *workers;
};

static uint64_t track_size(const struct partition *partition, unsigned track)
{
	uint64_t size = 0;

	for (unsigned i = 0; i < partition->scatter_count; i++) {
		const struct shelf *shelf = &partition->scatters[i].shelf;

		size += bins_size(&shelf->bins, filing_bin(shelf->filing, partition->index, track));
	}
	return size;
}

size_t partition_tuples(const struct partition *partition, unsigned track)
{
	return filing_tuples(partition->scatters->shelf.filing, track,
			     track_size(partition, track));
}

int partition_read(const struct partition *partition, unsigned track, struct tuple_sink *sink,
		   struct error *err)
{
	for (unsigned i = 0; i < partition->scatter_count; i++)
		TRY(shelf_read(&partition->scatters[i].shelf, partition->index, track,
			       partition->reader, sink, err));
	return 0;
}

static int read_all_tracks(const struct layout *layout, const struct partition *partition,
			   struct tuple_sink *sink, struct error *err)
{
	for (unsigned track = 0; track < layout->track_count; track++)
		TRY(partition_read(partition, track, sink, err));
	return 0;
}

static void prefetch(const struct partition *partition, size_t index)
{
	const struct filing *filing = partition->scatters->shelf.filing;

	for (unsigned i = 0; index < filing->cuts.count && i < partition->scatter_count; i++)
		for (unsigned track = 0; track < filing->layout->track_count; track++)
			bins_prefetch(&partition->scatters[i].shelf.bins,
				      filing_bin(filing, index, track));
}

/* Returns the memory that visiting the partition may take, and counts its tuples. */
static size_t weigh(const struct run *run, const struct partition *partition, size_t *tuples)
{
	size_t record_bytes = 0;

	*tuples = 0;
	for (unsigned track = 0; track < run->layout->track_count; track++) {
		*tuples += partition_tuples(partition, track);
		record_bytes += run->layout->tracks[track].bare ? 0 : track_size(partition, track);
	}
	return range_memory(run->layout, partition->interval, *tuples, record_bytes);
}

static size_t visit_memory(const struct run *run)
{
	return MIN(VISIT_SHARE * run->percent, VISIT_MEMORY_MAX);
}

static bool too_large(const struct run *run, const struct partition *partition)
{
	size_t tuples;

	return weigh(run, partition, &tuples) > visit_memory(run);
}

static int recut(struct run *run, unsigned worker, const struct partition *partition,
		 struct error *err);

/* If every head is the same, no cut can help, and the sieve has done what can be done. */
static int visit_pieces(struct run *run, unsigned worker, const struct partition *whole,
			struct scatter *scatter, bool one_head, struct error *err)
{
	const struct cuts *cuts = &scatter->shelf.filing->cuts;
	struct partition piece = *whole;

	piece.scatters = scatter;
	piece.scatter_count = 1;
	TRY(read_all_tracks(run->layout, whole, &scatter->sink, err));
	TRY(scatter_finish(scatter, err));
	for (piece.index = 0; piece.index < cuts->count; piece.index++) {
		piece.interval = cuts_interval(cuts, piece.index);
		prefetch(&piece, piece.index + 1);
		TRY(job_check(run->job, err));
		if (one_head || !too_large(run, &piece)) {
			TRY(run->visitor->visit(run->visitor, worker, &piece, err));
			continue;
		}
		/* Only the deepest cut of a worker holds memory. */
		TRY(bins_spill(&scatter->shelf.bins, true, err));
		TRY(recut(run, worker, &piece, err));
	}
	return 0;
}

static int recut(struct run *run, unsigned worker, const struct partition *partition,
		 struct error *err)
{
	struct budget *budget = &run->job->budget;
	size_t memory = RECUT_SHARE * run->percent;
	size_t tuples;
	size_t times_too_large = weigh(run, partition, &tuples) / MAX(visit_memory(run), 1);
	size_t wanted = MAX(tuples / RANGE_TUPLES, 4 * (times_too_large + 1));
	struct cuts_request request = {
		.whole = partition->interval,
		.wanted = MIN(wanted,
			      MIN(scatter_partitions_max(run->layout, memory), CUTS_WANTED_MAX))};
	struct sample sample;

	sample_init(&sample, budget, request.wanted * SAMPLES_PER_PARTITION);

	int rc = read_all_tracks(run->layout, partition, &sample.sink, err);

	if (rc == 0) {
		struct filing *filing = memory_alloc(budget, sizeof(*filing));
		struct scatter scatter;

		/* With both ends in the sample some cut falls between them, so the cutting ends. */
		request.occupied = sample.occupied;
		buffer_append(&sample.heads, &sample.occupied, sizeof(sample.occupied));
		sample_finish(&sample, &request);
		filing_init(filing, run->layout, &request);
		sample_free(&sample);
		scatter_init(&scatter, run->job, filing, memory, tuples);
		rc = visit_pieces(run, worker, partition, &scatter, request.sample_count == 1, err);
		scatter_free(&scatter);
		memory_free(budget, filing);
	}
	sample_free(&sample);
	return rc;
}

static int visit_partition(void *context, unsigned worker, size_t index, struct error *err)
{
	struct run *run = context;
	struct partition partition = {.interval = cuts_interval(&run->filing.cuts, index),
				      .turn = index,
				      .scatters = run->scatters,
				      .scatter_count = run->job->workers,
				      .index = index,
				      .reader = run->workers[worker].reader};

	prefetch(&partition, index + run->job->workers);
	if (too_large(run, &partition))
		TRY(recut(run, worker, &partition, err));
	else
		TRY(run->visitor->visit(run->visitor, worker, &partition, err));
	return run->visitor->end_turn ? run->visitor->end_turn(run->visitor, worker, index, err)
				      : 0;
}

/* The coarsest grid that lets as many tracks as `partitions` allow keep their heads in 32 bits. */
static uint64_t choose_grid(const struct layout *layout, size_t partitions)
{
	unsigned finest = 64;

	for (unsigned track = 0; track < layout->track_count; track++) {
		unsigned bits = layout->tracks[track].shift + 32;

		if (layout->tracks[track].used && layout->tracks[track].bare && bits < finest &&
		    (uint64_t)1 << (64 - bits) <= partitions)
			finest = bits;
	}
	return finest < 64 ? (uint64_t)1 << finest : 0;
}

static int choose_filing(struct run *run, struct error *err)
{
	const struct layout *layout = run->layout;
	size_t most = MIN(scatter_partitions_max(layout, FIRST_PASS_SHARE * run->percent),
			  CUTS_WANTED_MAX);
	uint64_t wanted = run->source->rows / RANGE_TUPLES;
	struct cuts_request request = {
		.whole = INTERVAL_ALL, .occupied = INTERVAL_ALL, .wanted = 1};
	bool one_tuple = layout->lane_count == 0 && layout->group_bits == 0;
	struct sample sample;
	int rc = 0;

	sample_init(&sample, &run->job->budget, MIN(wanted, most) * SAMPLES_PER_PARTITION);
	if (wanted > 1 && !one_tuple)
		rc = sample_source(&sample, run->job, layout, run->source, err);
	sample_finish(&sample, &request);
	wanted += wanted * (TAIL_WEIGHT - 1) * sample.seen_with_more / MAX(sample.seen, 1);
	wanted = MIN(wanted, request.sample_count / SAMPLES_PER_PARTITION_MIN);
	request.wanted = MAX(MIN(wanted, most), 1);
	request.grid = choose_grid(layout, request.wanted);
	filing_init(&run->filing, layout, &request);
	sample_free(&sample);
	return rc;
}

static int scatter_rows(struct row_sink *sink, unsigned number, const struct batch *batch,
			struct error *err)
{
	struct worker *worker = CONTAINER_OF(sink, struct worker, sink);
	struct batch rows = repeat_filter_apply(worker->repeats, batch);

	(void)number;
	return encoder_encode(worker->encoder, &rows, &worker->scatter->sink, err);
}

static int scatter_piece(void *context, unsigned worker, size_t piece, struct error *err)
{
	struct run *run = context;

	return run->source->read(run->source, worker, piece, &run->workers[worker].sink, err);
}

static int finish_scatter(void *context, unsigned worker, size_t index, struct error *err)
{
	(void)worker;
	return scatter_finish(&((struct run *)context)->scatters[index], err);
}

static int run_passes(struct run *run, struct error *err)
{
	struct job *job = run->job;

	TRY(job_run(job, run->source->piece_count, scatter_piece, run, err));
	/* With one piece only worker 0 has worked, and the others need no thread to finish. */
	TRY(job_run(job, run->source->piece_count > 1 ? job->workers : 1, finish_scatter, run,
		    err));
	return job_run(job, run->filing.cuts.count, visit_partition, run, err);
}

static int run_with_workers(struct run *run, struct error *err)
{
	struct job *job = run->job;

	run->scatters = memory_alloc(NULL, job->workers * sizeof(*run->scatters));
	run->workers = memory_alloc(NULL, job->workers * sizeof(*run->workers));
	for (unsigned i = 0; i < job->workers; i++) {
		scatter_init(&run->scatters[i], job, &run->filing, FIRST_PASS_SHARE * run->percent,
			     run->source->rows);
		run->workers[i] = (struct worker){
			.sink = {scatter_rows},
			.scatter = &run->scatters[i],
			.repeats = repeat_filter_create(run->layout->grouping, &job->budget),
			.encoder = encoder_create(run->layout, &job->budget),
			.reader = shelf_reader_create(&job->budget)};
	}

	int rc = run_passes(run, err);

	for (unsigned i = 0; i < job->workers; i++) {
		scatter_free(&run->scatters[i]);
		repeat_filter_destroy(run->workers[i].repeats);
		encoder_destroy(run->workers[i].encoder);
		shelf_reader_destroy(run->workers[i].reader);
	}
	memory_free(NULL, run->scatters);
	memory_free(NULL, run->workers);
	return rc;
}

int partition_source(struct job *job, const struct layout *layout, struct row_source *source,
		     struct partition_visitor *visitor, struct error *err)
{
	struct run *run = memory_alloc(&job->budget, sizeof(*run));

	run->job = job;
	run->layout = layout;
	run->source = source;
	run->visitor = visitor;
	run->percent = budget_room(&job->budget) / 100 / job->workers;

	int rc = choose_filing(run, err);

	if (rc == 0)
		rc = run_with_workers(run, err);
	memory_free(&job->budget, run);
	return rc;
}
