#include "dataplane/group/sample.h"

#include "dataplane/group/encoder.h"
#include "dataplane/group/sort.h"

/* Reading a piece costs the same however few of its rows are wanted. */
#define PIECES_MAX 128
#define PIECES_PER_SAMPLED_PIECE 8

struct sampler {
	struct row_sink sink;
	struct sample sample;
	struct encoder *encoder;
	uint64_t stop_at;
};

struct sampling {
	struct row_source *source;
	struct sampler *samplers;
	size_t piece_count;
	size_t tuples_per_piece;
};

static void thin(struct sample *sample)
{
	uint64_t *heads = (uint64_t *)sample->heads.data;
	size_t kept = sample->heads.size / sizeof(*heads) / 2;

	for (size_t i = 0; i < kept; i++)
		heads[i] = heads[2 * i];
	sample->heads.size = kept * sizeof(*heads);
	sample->stride *= 2;
}

static int take_heads(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		      struct error *err)
{
	struct sample *sample = CONTAINER_OF(sink, struct sample, sink);

	(void)track, (void)err;
	for (size_t i = 0; i < tuples->count; i++) {
		sample->occupied.low = MIN(sample->occupied.low, tuples->heads[i]);
		sample->occupied.high = MAX(sample->occupied.high, tuples->heads[i]);
	}
	for (size_t i = (sample->stride - sample->seen % sample->stride) % sample->stride;
	     i < tuples->count; i += sample->stride)
		buffer_append(&sample->heads, &tuples->heads[i], sizeof(uint64_t));
	while (sample->heads.size / sizeof(uint64_t) > 2 * sample->wanted)
		thin(sample);
	sample->seen += tuples->count;
	sample->seen_with_more += tuples->tails || tuples->rests ? tuples->count : 0;
	return 0;
}

void sample_init(struct sample *sample, struct budget *budget, size_t wanted)
{
	*sample = (struct sample){.sink = {take_heads},
				  .heads = {budget},
				  .wanted = wanted,
				  .stride = 1,
				  .occupied = {UINT64_MAX, 0}};
}

void sample_free(struct sample *sample)
{
	buffer_free(&sample->heads);
}

static int take_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		     struct error *err)
{
	struct sampler *sampler = CONTAINER_OF(sink, struct sampler, sink);

	(void)worker;
	TRY(encoder_encode(sampler->encoder, batch, &sampler->sample.sink, err));
	return sampler->sample.seen >= sampler->stop_at ? SINK_FULL : 0;
}

static int sample_piece(void *context, unsigned worker, size_t index, struct error *err)
{
	struct sampling *sampling = context;
	struct row_source *source = sampling->source;
	struct sampler *sampler = &sampling->samplers[worker];
	size_t piece = (2 * index + 1) * source->piece_count / (2 * sampling->piece_count);

	sampler->stop_at = sampler->sample.seen + sampling->tuples_per_piece;
	return source->read(source, worker, piece, &sampler->sink, err);
}

int sample_source(struct sample *sample, struct job *job, const struct layout *layout,
		  struct row_source *source, struct error *err)
{
	size_t wanted = sample->wanted;
	size_t pieces = MIN(source->piece_count / PIECES_PER_SAMPLED_PIECE + 1, PIECES_MAX);
	struct sampling sampling = {
		.source = source,
		.samplers = memory_alloc(NULL, job->workers * sizeof(struct sampler)),
		.piece_count = MIN(pieces, source->piece_count),
		.tuples_per_piece = wanted / pieces + 1};

	for (unsigned worker = 0; worker < job->workers; worker++) {
		struct sampler *sampler = &sampling.samplers[worker];

		*sampler = (struct sampler){.sink = {take_rows},
					    .encoder = encoder_create(layout, &job->budget)};
		sample_init(&sampler->sample, &job->budget, wanted / job->workers + 1);
	}

	int rc = job_run(job, sampling.piece_count, sample_piece, &sampling, err);

	for (unsigned worker = 0; worker < job->workers; worker++) {
		struct sample *part = &sampling.samplers[worker].sample;

		buffer_append(&sample->heads, part->heads.data, part->heads.size);
		sample->seen += part->seen;
		sample->seen_with_more += part->seen_with_more;
		sample_free(part);
		encoder_destroy(sampling.samplers[worker].encoder);
	}
	memory_free(NULL, sampling.samplers);
	return rc;
}

void sample_finish(struct sample *sample, struct cuts_request *request)
{
	size_t count = sample->heads.size / sizeof(uint64_t);
	uint8_t *slack = buffer_reserve(&sample->heads, sample->heads.size + 2 * SORT_SLACK_SIZE);
	uint64_t *heads = (uint64_t *)sample->heads.data;

	sort_keys(heads, sizeof(*heads), count, slack + SORT_SLACK_SIZE);
	request->sample = heads;
	request->sample_count = drop_repeats(heads, count);
}
