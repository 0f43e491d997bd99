/* Reads captured frames, and puts their streams together again through the real receiver.
 * One thread owns a playback. */
#pragma once

#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/memory.h"

/* A frame as it was captured. Nothing in it has been authenticated. */
struct captured_frame {
	struct span bytes;
	struct stage_id id;
	unsigned stream;
	bool encrypted;
};

/* Finds the payload of an Ethernet packet. Returns false unless it is a whole UDP/IPv4 datagram. */
bool playback_datagram(struct span packet, struct span *datagram);
/* Takes the next frame off a datagram, which holds several where the kernel offloads
 * segmentation. Returns false if what is left is no frame. */
bool playback_next_frame(struct span *datagram, struct captured_frame *frame);
/* Appends one line, with no newline, that says what the frame is. `secret` may be empty. */
void playback_describe(const struct captured_frame *frame, struct span secret, struct buffer *text);

struct playback;

/* Plays one stage into the consumer's feed() and end(), which must check the stream's number;
 * the caller steps it. `secret` may be empty, and outlives the playback. */
struct playback *playback_create(const struct stage_id *id, struct span secret,
				 struct stream_consumer *consumer);
void playback_destroy(struct playback *playback);
/* Skips grants, repeats, damaged frames and those of other stages. Fails if the consumer does,
 * if a digest is wrong, or if the frame is encrypted and there is no secret. */
WEIR_MUST_CHECK int playback_feed(struct playback *playback, const struct captured_frame *frame,
				  struct error *err);
/* Fails, saying that the capture is incomplete or the secret wrong, unless streams 0 to
 * `stream_count` - 1 have all ended. With 0, it asks for one stream at least. */
WEIR_MUST_CHECK int playback_finish(struct playback *playback, unsigned stream_count,
				    struct error *err);
