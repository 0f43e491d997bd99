/* Plays a recorded stage into the real merge, as an appliance with a receive queue for each poller
 * would take it. Each worker steps its shard, and one that has nothing to do feeds a queue's next
 * frames, so that they arrive no faster than the merge takes them. */
#include "tools/replay/replayer.h"

#include <sched.h>

#define BYTES_PER_TURN (256 * KIB)

/* The frames of every stream whose number, modulo the number of queues, is the queue's. */
struct queue {
	_Alignas(64) pthread_mutex_t lock;
	struct playback *playback;
	atomic_size_t next_frame; /* of the stage's; written under the lock */
};

struct play {
	struct job *job;
	const struct recorded_stage *stage;
	struct preamble_filter filter;
	unsigned queue_count;
	struct queue *queues;
};

/* Returns 1, or 0 if the queue has no more frames. The caller holds its lock. */
static int feed_queue(struct play *play, struct queue *queue, struct error *err)
{
	size_t next = queue->next_frame;
	size_t fed = 0;

	for (; next < recorded_frame_count(play->stage) && fed < BYTES_PER_TURN; next++) {
		const struct captured_frame *frame = recorded_frame(play->stage, next);

		if (&play->queues[frame->stream % play->queue_count] != queue)
			continue;
		fed += frame->bytes.size;
		TRY(playback_feed(queue->playback, frame, err));
	}
	queue->next_frame = next;
	play->job->counters.wire_bytes += fed;
	return fed > 0;
}

/* Feeds the queue that is furthest behind, or if that is taken another. Returns whether it did. */
static int feed_any_queue(struct play *play, struct error *err)
{
	unsigned first = 0;
	int fed = 0;

	for (unsigned i = 1; i < play->queue_count; i++)
		if (play->queues[i].next_frame < play->queues[first].next_frame)
			first = i;
	for (unsigned i = 0; i < play->queue_count && !fed; i++) {
		struct queue *queue = &play->queues[(first + i) % play->queue_count];

		if (pthread_mutex_trylock(&queue->lock) != 0)
			continue;
		fed = feed_queue(play, queue, err);
		pthread_mutex_unlock(&queue->lock);
	}
	return fed;
}

static int run_shard(void *context, unsigned worker, size_t index, struct error *err)
{
	struct play *play = context;
	struct stream_consumer *consumer = &play->filter.consumer;
	int state;

	(void)index;
	while ((state = consumer->step(consumer, worker, err)) != CONSUMER_DONE) {
		TRY(state);
		TRY(job_check(play->job, err));
		if (state == CONSUMER_BUSY)
			continue;

		int fed = feed_any_queue(play, err);

		TRY(fed);
		if (!fed)
			sched_yield();
	}
	return 0;
}

static int run_stage(struct remote *remote, const struct remote_stage *request, struct error *err)
{
	const struct replayer *replayer = CONTAINER_OF(remote, struct replayer, remote);
	const struct recorded_stage *stage =
		recording_find(replayer->recording, &replayer->query, request->index);

	if (!stage || stage->preamble.stream_count != remote->node_count)
		return error_set(err, -EBADMSG, "the capture is incomplete: it lacks stage %u",
				 request->index + 1);

	struct play play = {request->job, stage,
			    preamble_filter(&stage->preamble, request->consumer),
			    MIN(request->job->workers, remote->node_count)};

	play.queues = memory_zalloc(NULL, play.queue_count * sizeof(*play.queues));
	for (unsigned i = 0; i < play.queue_count; i++) {
		pthread_mutex_init(&play.queues[i].lock, NULL);
		play.queues[i].playback = playback_create(&stage->id, replayer->recording->secret,
							  &play.filter.consumer);
	}

	int rc = job_run(play.job, play.job->workers, run_shard, &play, err);

	for (unsigned i = 0; i < play.queue_count; i++) {
		playback_destroy(play.queues[i].playback);
		pthread_mutex_destroy(&play.queues[i].lock);
	}
	memory_free(NULL, play.queues);
	return rc;
}

struct replayer replayer_for(const struct recording *recording, const struct recorded_stage *stage)
{
	return (struct replayer){
		{stage->preamble.stream_count, run_stage}, recording, stage->preamble.query};
}
