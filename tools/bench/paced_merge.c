/* The two-phase and the synchronous baselines. */
#include "tools/bench/baselines.h"

/* How far a stream of a synchronous pipeline may be ahead of the slowest. */
#define LEAD_BYTES (256 * KIB)
#define ENDED UINT64_MAX

struct paced {
	struct stream_consumer consumer;
	struct stream_consumer *merge;
	bool is_two_phase;
	unsigned stream_count;
	_Atomic uint64_t fed[];
};

static struct paced *paced_of(struct stream_consumer *consumer)
{
	return CONTAINER_OF(consumer, struct paced, consumer);
}

static uint64_t slowest(const struct paced *paced)
{
	uint64_t least = ENDED;

	for (unsigned stream = 0; stream < paced->stream_count; stream++) {
		uint64_t fed = paced->fed[stream];

		least = MIN(least, fed);
	}
	return least;
}

static int feed(struct stream_consumer *consumer, unsigned stream, const void *bytes, size_t size,
		struct error *err)
{
	struct paced *paced = paced_of(consumer);

	paced->fed[stream] += size;
	return paced->merge->feed(paced->merge, stream, bytes, size, err);
}

static int end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	struct paced *paced = paced_of(consumer);

	paced->fed[stream] = ENDED;
	return paced->merge->end(paced->merge, stream, err);
}

static size_t room(struct stream_consumer *consumer, unsigned stream)
{
	struct paced *paced = paced_of(consumer);
	uint64_t least = slowest(paced);
	uint64_t lead = paced->fed[stream] - least;

	return paced->is_two_phase ? paced->merge->room(paced->merge, stream)
				   : LEAD_BYTES - MIN(lead, LEAD_BYTES);
}

static int step(struct stream_consumer *consumer, unsigned shard, struct error *err)
{
	struct paced *paced = paced_of(consumer);

	if (paced->is_two_phase && slowest(paced) != ENDED)
		return CONSUMER_WAITING;
	return paced->merge->step(paced->merge, shard, err);
}

static void destroy(struct stream_consumer *consumer)
{
	struct paced *paced = paced_of(consumer);

	paced->merge->destroy(paced->merge);
	memory_free(NULL, paced);
}

struct stream_consumer *paced_merge_create(struct stream_consumer *merge, unsigned stream_count,
					   bool is_two_phase)
{
	struct paced *paced =
		memory_zalloc(NULL, sizeof(*paced) + stream_count * sizeof(*paced->fed));

	*paced =
		(struct paced){{feed, end, room, step, destroy}, merge, is_two_phase, stream_count};
	return &paced->consumer;
}
