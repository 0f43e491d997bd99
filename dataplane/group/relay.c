#include "dataplane/group/relay.h"

#include "weir/storage/base/clock.h"

#define PLACES_PER_WORKER 4
/* A failed job wakes no one, so waiters look at it this often. */
#define RECHECK_NS (10 * NS_PER_MS)

struct place {
	struct buffer bytes;
	bool ended;
};

struct relay {
	struct job *job;
	struct stream_writer *writer;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t turn; /* only this turn's bytes may be written */
	size_t place_count;
	struct place places[];
};

struct relay *relay_create(struct job *job, struct stream_writer *writer)
{
	size_t count = PLACES_PER_WORKER * job->workers;
	struct relay *relay = memory_zalloc(NULL, sizeof(*relay) + count * sizeof(struct place));

	relay->job = job;
	relay->writer = writer;
	relay->place_count = count;
	pthread_mutex_init(&relay->lock, NULL);
	pthread_cond_init(&relay->turn_passed, NULL);
	for (size_t i = 0; i < count; i++)
		relay->places[i].bytes.budget = &job->budget;
	return relay;
}

void relay_destroy(struct relay *relay)
{
	for (size_t i = 0; i < relay->place_count; i++)
		buffer_free(&relay->places[i].bytes);
	pthread_cond_destroy(&relay->turn_passed);
	pthread_mutex_destroy(&relay->lock);
	memory_free(NULL, relay);
}

static int await_turn(struct relay *relay, size_t turn, struct error *err)
{
	int rc = 0;

	pthread_mutex_lock(&relay->lock);
	while (relay->turn < turn && (rc = job_check(relay->job, err)) == 0) {
		uint64_t until_ns = clock_now_ns() + RECHECK_NS;
		struct timespec until = {(time_t)(until_ns / NS_PER_S),
					 (long)(until_ns % NS_PER_S)};

		pthread_cond_clockwait(&relay->turn_passed, &relay->lock, CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&relay->lock);
	return rc;
}

static int flush(struct relay *relay, struct buffer *bytes, struct error *err)
{
	size_t size = bytes->size;

	bytes->size = 0;
	return size ? relay->writer->write(relay->writer, bytes->data, size, err) : 0;
}

int relay_write(struct relay *relay, size_t turn, struct buffer *bytes, struct error *err)
{
	TRY(await_turn(relay, turn, err));
	return flush(relay, bytes, err);
}

int relay_end_turn(struct relay *relay, size_t turn, struct buffer *bytes, struct error *err)
{
	struct place *place = &relay->places[turn % relay->place_count];

	if (turn >= relay->place_count)
		TRY(await_turn(relay, turn - relay->place_count + 1, err));

	struct buffer empty = place->bytes;
	int rc = 0;

	place->bytes = *bytes;
	*bytes = empty;
	pthread_mutex_lock(&relay->lock);
	place->ended = true;
	while (relay->turn == turn && place->ended) {
		pthread_mutex_unlock(&relay->lock);
		rc = flush(relay, &place->bytes, err);
		pthread_mutex_lock(&relay->lock);
		if (rc < 0)
			break;
		place->ended = false;
		relay->turn = ++turn;
		place = &relay->places[turn % relay->place_count];
		pthread_cond_broadcast(&relay->turn_passed);
	}
	pthread_mutex_unlock(&relay->lock);
	return rc;
}
