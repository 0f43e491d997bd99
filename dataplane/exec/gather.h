/* Plain rows from the nodes to the appliance. A stream is a version, and then chunks. */
#pragma once

#include "dataplane/exec/chunk.h"
#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/job.h"

/* The node's end. */
struct row_sender {
	struct row_sink sink;
	struct job *job;
	struct stream_writer *writer;
	pthread_mutex_t lock;  /* for the writer */
	struct buffer *chunks; /* one for each worker */
};

/* Writes the start of the stream. The sender must be freed even if that fails. */
WEIR_MUST_CHECK int row_sender_init(struct row_sender *sender, struct job *job,
				    struct stream_writer *writer, struct error *err);
void row_sender_free(struct row_sender *sender);

/* The appliance's end. The job, the shape and the sink outlive the consumer. */
struct stream_consumer *gather_create(struct job *job, struct shape shape, unsigned stream_count,
				      struct row_sink *sink);
