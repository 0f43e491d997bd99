/* The two ends of a stream, as a query sees them. A stream carries bytes from one node to the
 * appliance, in order and exactly once; the transport knows nothing of what they mean. */
#pragma once

#include "weir/storage/base/clock.h"
#include "weir/storage/base/error.h"

#define STREAMS_MAX 4096
/* Either end fails a stream when it has heard nothing from the other for this long. */
#define STREAM_SILENCE_NS (7 * NS_PER_S)

/* Names one run of one stage. Frames carry it and their keys derive from it, so it is random and
 * is never used again, not even for a retry. */
struct stage_id {
	uint8_t bytes[16];
};

struct stage_id stage_id_random(void);

/* The node's end. One thread at a time writes. */
struct stream_writer {
	/* Copies the bytes, and waits while the stream has no room for them. */
	int (*write)(struct stream_writer *writer, const void *bytes, size_t size,
		     struct error *err);
};

enum consumer_state {
	CONSUMER_WAITING, /* this shard can do nothing until more arrives or another shard works */
	CONSUMER_BUSY,	  /* it did some work */
	CONSUMER_DONE,	  /* every stream has ended and every row is in the sink */
};

/* The appliance's end of all the streams of one stage, numbered from 0. It never waits for the
 * network. Calls for one stream do not overlap; any others may. */
struct stream_consumer {
	/* The stream's next bytes, untrusted and cut anywhere. */
	int (*feed)(struct stream_consumer *consumer, unsigned stream, const void *bytes,
		    size_t size, struct error *err);
	/* The stream has ended, and its count and digest are right. */
	int (*end)(struct stream_consumer *consumer, unsigned stream, struct error *err);
	/* How many more bytes the stream may be granted. Feeding more than that is no error. */
	size_t (*room)(struct stream_consumer *consumer, unsigned stream);
	/* Does about a millisecond of work at most. A shard is a worker number of the stage's job.
	 * Returns a consumer_state or a negative errno. */
	int (*step)(struct stream_consumer *consumer, unsigned shard, struct error *err);
	void (*destroy)(struct stream_consumer *consumer);
};
