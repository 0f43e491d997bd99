/* Frames: the unit that a link carries. A frame is a header, a body and a 16-byte trailer, with
 * numbers in little-endian order. On a network the body is encrypted and the trailer is the
 * AES-GCM tag of both; within one host the trailer is a checksum. */
#pragma once

#include "weir/dataplane/stream/endpoint.h"

#define FRAME_VERSION 1
#define FRAME_TRAILER_SIZE 16
#define FRAME_OVERHEAD (sizeof(struct frame_header) + FRAME_TRAILER_SIZE)
#define FRAME_SIZE_MAX UINT16_MAX
#define GRANT_RANGES_MAX 64
/* Every link carries the largest grant. */
#define FRAME_SIZE_MIN (FRAME_OVERHEAD + sizeof(struct grant))

enum frame_kind {
	FRAME_DATA,   /* the body is the stream's bytes from `offset` */
	FRAME_STATUS, /* asks for a grant; all before `offset` has been sent; no body */
	FRAME_END,    /* a status once the stream's size is known; the body is its 8-byte digest */
	FRAME_GRANT,  /* from the receiver, which has all before `offset`; see struct grant */
	FRAME_KIND_COUNT,
};

struct __attribute__((packed)) frame_header {
	uint8_t magic;
	uint8_t version;
	uint8_t kind;
	uint8_t encrypted;
	uint16_t size; /* of the whole frame */
	uint16_t stream;
	struct stage_id id;
	/* Counts one end's frames from 1. It is the nonce, so a resend takes a new one. */
	uint64_t sequence;
	uint64_t offset;
	/* Added to `offset`: how far the sender wants to go, or in a grant how far it may. */
	uint32_t extent;
};

_Static_assert(sizeof(struct frame_header) == 44, "the header's layout is the wire format");

/* The body of a grant, cut after the ranges that are in use. */
struct grant {
	uint64_t seen_sequence; /* the highest that has arrived */
	uint32_t frame_size;	/* the largest that the receiver takes */
	uint16_t complete;	/* the whole stream has arrived, and its digest is right */
	uint16_t range_count;
	/* All that has arrived past the header's offset, counted from there, in order. */
	struct {
		uint32_t start;
		uint32_t end;
	} ranges[GRANT_RANGES_MAX];
};

struct frame {
	struct frame_header header;
	struct span bytes; /* as it is on the wire */
	struct span body;  /* set by frame_open() */
};

/* What became of a frame that arrived. */
enum verdict {
	VERDICT_ACCEPTED,
	VERDICT_DAMAGED,
	VERDICT_REPLAYED,
	VERDICT_STRAY,
	VERDICT_COUNT,
};

/* One stream's key. NULL stands for a link that only checksums, and is what an empty secret
 * gives. Any thread may use a key. */
struct frame_key;

struct frame_key *frame_key_derive(struct span secret, const struct stage_id *id, unsigned stream);
void frame_key_free(struct frame_key *key);

/* Writes a frame and returns its size. It fills in the header's first fields and the size. */
size_t frame_write(uint8_t *out, struct frame_header header, struct span body,
		   const struct frame_key *key);

/* Takes the next frame off untrusted bytes. Returns false if what is left is no frame. */
bool frame_next(struct span *datagram, struct frame *frame);

/* Authenticates a frame and sets its body, which is decrypted into `scratch` (FRAME_SIZE_MAX
 * bytes) if there is a key. Returns false if it is damaged or is not protected as `key` asks. */
bool frame_open(struct frame *frame, const struct frame_key *key, uint8_t *scratch);

struct span grant_body(const struct grant *grant);
/* Returns false if the body is malformed. */
bool grant_read(struct span body, struct grant *grant);

static inline bool stage_id_equal(const struct stage_id *a, const struct stage_id *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
