/* Plays a recorded stage into the real merge. Each worker steps its shard, and one that has nothing
 * to do feeds the next frames, so that they arrive no faster than the merge takes them. */
#include "tools/replay/replayer.h"

#include <sched.h>

#define FRAMES_PER_TURN 64

struct play {
	struct job *job;
	const struct recorded_stage *stage;
	struct preamble_filter filter;
	struct playback *playback;
	pthread_mutex_t feed_lock;
	size_t next_frame;
};

static int feed_frames(struct play *play, struct error *err)
{
	size_t end = MIN(play->next_frame + FRAMES_PER_TURN, recorded_frame_count(play->stage));
	int fed = 0;

	for (; play->next_frame < end; fed++) {
		const struct captured_frame *frame =
			recorded_frame(play->stage, play->next_frame++);

		play->job->counters.wire_bytes += frame->bytes.size;
		TRY(playback_feed(play->playback, frame, err));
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
		int fed = 0;

		TRY(state);
		TRY(job_check(play->job, err));
		if (state == CONSUMER_BUSY)
			continue;
		if (pthread_mutex_trylock(&play->feed_lock) == 0) {
			fed = feed_frames(play, err);
			pthread_mutex_unlock(&play->feed_lock);
		}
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
			    .feed_lock = PTHREAD_MUTEX_INITIALIZER};

	play.playback =
		playback_create(&stage->id, replayer->recording->secret, &play.filter.consumer);

	int rc = job_run(play.job, play.job->workers, run_shard, &play, err);

	playback_destroy(play.playback);
	return rc;
}

struct replayer replayer_for(const struct recording *recording, const struct recorded_stage *stage)
{
	return (struct replayer){
		{stage->preamble.stream_count, run_stage}, recording, stage->preamble.query};
}
