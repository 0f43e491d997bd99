/* Holds a capture in memory, so that replays measure the merge and not the disk. */
#include "tools/replay/recording.h"

static unsigned hash_id(const void *id)
{
	unsigned hash;

	memcpy(&hash, id, sizeof(hash));
	return hash;
}

static int ids_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct stage_id)) == 0;
}

static void free_stage(void *pointer)
{
	struct recorded_stage *stage = pointer;

	buffer_free(&stage->frames);
	buffer_free(&stage->head);
}

void recording_init(struct recording *recording, struct span secret, struct budget *budget)
{
	*recording = (struct recording){{budget},
					secret,
					g_hash_table_new(hash_id, ids_equal),
					g_ptr_array_new_with_free_func(free_stage)};
}

void recording_add(struct recording *recording, const struct captured_frame *frame)
{
	struct budget *budget = recording->arena.budget;
	struct recorded_stage *stage = g_hash_table_lookup(recording->stages_by_id, &frame->id);
	struct captured_frame copy = *frame;

	if (!stage) {
		stage = ARENA_NEW(&recording->arena, struct recorded_stage, 1);
		*stage = (struct recorded_stage){frame->id, {budget}, {budget}};
		g_hash_table_insert(recording->stages_by_id, &stage->id, stage);
		g_ptr_array_add(recording->stages, stage);
	}
	copy.bytes.data = arena_copy(&recording->arena, frame->bytes.data, frame->bytes.size);
	buffer_append(&stage->frames, &copy, sizeof(copy));
}

void recording_free(struct recording *recording)
{
	g_hash_table_unref(recording->stages_by_id);
	g_ptr_array_unref(recording->stages);
	arena_free(&recording->arena);
}

/* A consumer that keeps only the preamble. */
struct verifier {
	struct stream_consumer consumer;
	struct recorded_stage *stage;
};

static int gather_preamble(struct stream_consumer *consumer, unsigned stream, const void *bytes,
			   size_t size, struct error *err)
{
	struct recorded_stage *stage = CONTAINER_OF(consumer, struct verifier, consumer)->stage;

	if (stream != 0 || stage->has_preamble)
		return 0;
	buffer_append(&stage->head, bytes, size);

	int rc = preamble_decode((struct span){stage->head.data, stage->head.size},
				 &stage->preamble, err);

	stage->has_preamble = rc > 0;
	return MIN(rc, 0);
}

static int ignore_end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	(void)consumer, (void)stream, (void)err;
	return 0;
}

int recording_verify(const struct recording *recording, struct recorded_stage *stage,
		     struct error *err)
{
	struct verifier verifier = {{gather_preamble, ignore_end}, stage};
	struct playback *playback =
		playback_create(&stage->id, recording->secret, &verifier.consumer);
	int rc = 0;

	for (size_t i = 0; rc >= 0 && i < recorded_frame_count(stage); i++)
		rc = playback_feed(playback, recorded_frame(stage, i), err);
	if (rc >= 0)
		rc = playback_finish(playback, stage->preamble.stream_count, err);
	playback_destroy(playback);
	if (rc >= 0 && !stage->has_preamble)
		return error_set(err, -EBADMSG, "the capture is incomplete: it lacks the plan");
	stage->is_whole = rc >= 0;
	return rc;
}

static bool is_of_query(const struct recorded_stage *stage, const struct stage_id *query)
{
	return stage->has_preamble && ids_equal(&stage->preamble.query, query);
}

bool recording_starts_query(const struct recording *recording, const struct recorded_stage *stage)
{
	for (unsigned i = 0; stage->is_whole && i < recording->stages->len; i++) {
		const struct recorded_stage *other = recording->stages->pdata[i];

		if (is_of_query(other, &stage->preamble.query) &&
		    (!other->is_whole || other->preamble.stage_index < stage->preamble.stage_index))
			return false;
	}
	return stage->is_whole;
}

const struct recorded_stage *recording_find(const struct recording *recording,
					    const struct stage_id *query, uint32_t index)
{
	for (unsigned i = 0; i < recording->stages->len; i++) {
		const struct recorded_stage *stage = recording->stages->pdata[i];

		if (stage->is_whole && is_of_query(stage, query) &&
		    stage->preamble.stage_index == index)
			return stage;
	}
	return NULL;
}
