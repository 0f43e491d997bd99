/* The node's half of the transport, for one stream. It touches no clock or device: the caller
 * brings frames and the time, and takes frames away. Calls do not overlap, but see sender_copy().
 */
#pragma once

#include "dataplane/stream/frame.h"

struct sender_settings {
	struct stage_id id;
	unsigned stream;
	struct span secret; /* empty where frames are only checksummed */
	size_t frame_size;
	/* How long to wait for an answer before asking for one. Asking resends nothing. */
	uint64_t probe_ns;
	/* The send buffer, which outlives the sender. */
	uint8_t *halves[2];
	size_t half_size;
};

struct sender;

struct sender *sender_create(const struct sender_settings *settings, uint64_t now_ns);
void sender_destroy(struct sender *sender);

/* Writing takes three steps. The copy, of no more than the room, may overlap the calls below. */
size_t sender_room(const struct sender *sender);
void sender_copy(struct sender *sender, const void *bytes, size_t size);
void sender_commit(struct sender *sender, size_t size, uint64_t now_ns);
/* Nothing more will be written. */
void sender_end(struct sender *sender);

/* Takes a frame that names this stream. `scratch` is for frame_open(). */
enum verdict sender_on_frame(struct sender *sender, struct frame *frame, uint8_t *scratch,
			     uint64_t now_ns);
/* Writes the next frame, of at most the settings' size. Returns its size, or 0 if none is due. */
size_t sender_poll_frame(struct sender *sender, uint8_t *out, uint64_t now_ns);
/* When a frame is next due, if nothing arrives or is written before. */
uint64_t sender_deadline_ns(const struct sender *sender);
/* Whether a grant would let it go on, so that the caller should look for one often. */
bool sender_awaits_grant(const struct sender *sender);
uint64_t sender_frames_resent(const struct sender *sender);

/* Returns 1 once the receiver has the whole stream, and 0 until then. Fails if the receiver is
 * silent or data cannot reach it. */
WEIR_MUST_CHECK int sender_check(const struct sender *sender, uint64_t now_ns, struct error *err);
