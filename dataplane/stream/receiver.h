/* The appliance's half of the transport, for one stream. It touches no clock or device: the caller
 * brings frames and the time, and takes grants away. Calls for one receiver do not overlap. */
#pragma once

#include "dataplane/stream/credit.h"
#include "dataplane/stream/frame.h"
#include "weir/storage/base/memory.h"

#define RECEIVER_REORDER_MAX MIB

/* What it points to outlives the receiver, the secret apart. */
struct receiver_settings {
	struct stage_id id;
	unsigned stream;
	struct span secret; /* empty where frames are only checksummed */
	const char *node_name;
	struct stream_consumer *consumer;
	struct credit_stage *credit;
	size_t frame_size;   /* the largest that the link takes */
	size_t reorder_size; /* how far past a gap bytes are kept */
	struct budget *budget;
};

struct receiver;

/* Until a frame comes, silence counts from `now_ns`, which may lie ahead. */
struct receiver *receiver_create(const struct receiver_settings *settings, uint64_t now_ns);
void receiver_destroy(struct receiver *receiver);

/* Takes a frame that names this stream, and feeds the consumer. `scratch` is for frame_open().
 * Returns a verdict. Fails if the consumer does, or if the stream is not what its end says. */
WEIR_MUST_CHECK int receiver_on_frame(struct receiver *receiver, struct frame *frame,
				      uint8_t *scratch, uint64_t now_ns, struct error *err);
/* Grants what it can, and says whether a frame is due. Call it often, even if nothing arrives. */
bool receiver_poll(struct receiver *receiver, uint64_t now_ns);
/* Writes that frame, of at most FRAME_SIZE_MIN bytes, and returns its size. */
size_t receiver_write_grant(struct receiver *receiver, uint8_t *out);
/* Fails, naming the node, if the stream is unfinished and has been silent for too long. */
WEIR_MUST_CHECK int receiver_check(const struct receiver *receiver, uint64_t now_ns,
				   struct error *err);

/* How many bytes the consumer has been fed. */
uint64_t receiver_delivered(const struct receiver *receiver);
bool receiver_is_complete(const struct receiver *receiver);
