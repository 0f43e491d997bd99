#include "tests/dataplane/stream/pattern.h"

#include <pthread.h>

#include "weir/storage/base/random.h"

/* A prime, so that no buffer's size divides it. */
#define PERIOD 262139
#define PIECE_MAX (128 * KIB)

static uint8_t noise[PERIOD + PIECE_MAX];

static void make_noise(void)
{
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = (uint8_t)random_mix(i % PERIOD);
}

/* PIECE_MAX bytes of a stream. */
static const uint8_t *piece_at(unsigned stream, uint64_t offset)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_noise);
	return noise + (offset + stream * 7919) % PERIOD;
}

void pattern_fill(unsigned stream, uint64_t offset, uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += PIECE_MAX)
		memcpy(bytes + done, piece_at(stream, offset + done), MIN(size - done, PIECE_MAX));
}

int pattern_write(struct stream_writer *writer, unsigned stream, uint64_t size, struct error *err)
{
	uint64_t state = stream;

	for (uint64_t offset = 0, part; offset < size; offset += part) {
		part = 1 + random_below(&state, random_below(&state, 4) ? PIECE_MAX : 100);
		part = MIN(part, size - offset);
		TRY(writer->write(writer, piece_at(stream, offset), part, err));
	}
	return 0;
}

static struct pattern_consumer *pattern_of(struct stream_consumer *consumer)
{
	return CONTAINER_OF(consumer, struct pattern_consumer, consumer);
}

static int feed(struct stream_consumer *consumer, unsigned stream, const void *bytes, size_t size,
		struct error *err)
{
	_Atomic uint64_t *fed = &pattern_of(consumer)->fed[stream];

	for (size_t done = 0; done < size; done += PIECE_MAX)
		if (memcmp((const uint8_t *)bytes + done, piece_at(stream, *fed + done),
			   MIN(size - done, PIECE_MAX)) != 0)
			return error_set(err, -EILSEQ, "stream %u is wrong after %" PRIu64, stream,
					 *fed + done);
	*fed += size;
	return 0;
}

static int end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	(void)stream;
	(void)err;
	pattern_of(consumer)->ended++;
	return 0;
}

static size_t room(struct stream_consumer *consumer, unsigned stream)
{
	struct pattern_consumer *pattern = pattern_of(consumer);
	uint64_t limit = pattern->limit;

	return limit - MIN(limit, pattern->fed[stream]);
}

static int step(struct stream_consumer *consumer, unsigned shard, struct error *err)
{
	struct pattern_consumer *pattern = pattern_of(consumer);

	(void)shard;
	(void)err;
	return pattern->ended == pattern->stream_count ? CONSUMER_DONE : CONSUMER_WAITING;
}

void pattern_consumer_init(struct pattern_consumer *pattern, unsigned stream_count)
{
	*pattern = (struct pattern_consumer){
		.consumer = {.feed = feed, .end = end, .room = room, .step = step},
		.stream_count = stream_count,
		.limit = UINT64_MAX,
	};
}
