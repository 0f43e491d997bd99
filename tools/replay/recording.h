/* A capture's frames, held in memory and sorted into stages. */
#pragma once

#include <glib.h>

#include "weir/control/rpc/preamble.h"
#include "weir/dataplane/stream/playback.h"
#include "weir/storage/base/arena.h"

struct recorded_stage {
	struct stage_id id;
	struct buffer frames; /* of struct captured_frame, in the order of the capture */
	struct buffer head;   /* the start of stream 0 */
	bool has_preamble;
	struct preamble preamble;
	bool is_whole; /* it has passed recording_verify() */
};

struct recording {
	struct arena arena;
	struct span secret;
	GHashTable *stages_by_id;
	GPtrArray *stages; /* by their first frames */
};

/* The secret may be empty, and outlives the recording. */
void recording_init(struct recording *recording, struct span secret, struct budget *budget);
void recording_add(struct recording *recording, const struct captured_frame *frame);
void recording_free(struct recording *recording);

/* Finds the stage's preamble. Fails unless the capture holds all of each of its streams. */
WEIR_MUST_CHECK int recording_verify(const struct recording *recording,
				     struct recorded_stage *stage, struct error *err);

/* For these two, every stage has been through recording_verify(). */

/* Whether the stage is the first of a query, none of whose stages failed. */
bool recording_starts_query(const struct recording *recording, const struct recorded_stage *stage);
/* NULL unless the capture holds the whole of that stage. */
const struct recorded_stage *recording_find(const struct recording *recording,
					    const struct stage_id *query, uint32_t index);

static inline size_t recorded_frame_count(const struct recorded_stage *stage)
{
	return stage->frames.size / sizeof(struct captured_frame);
}

static inline const struct captured_frame *recorded_frame(const struct recorded_stage *stage,
							  size_t index)
{
	return (const struct captured_frame *)stage->frames.data + index;
}
