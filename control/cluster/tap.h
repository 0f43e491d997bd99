/* Turns the frames of a query into the bytes of a pcap file. */
#pragma once

#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/job.h"

/* Start with the first two. A failure to write fails the job. */
struct tap {
	struct job *job;
	struct stream_writer *writer;
	bool has_header;
	struct buffer pending;
};

/* For an inflow, with the tap as its context. */
void tap_packet(void *context, struct span packet);
/* Writes what is held back, and frees it. */
void tap_flush(struct tap *tap);
