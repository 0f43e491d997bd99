/* The appliance's end of the link: pinned pollers that receive frames, feed and step the running
 * stages' consumers, and send grants. Any thread may call these. */
#pragma once

#include "weir/dataplane/link/link.h"
#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/job.h"

struct intake;
struct inflow; /* the streams of one stage */

/* Starts `pollers` threads, each pinned to its CPU in `cores`. If that is NULL they take the
 * process's CPUs in turn, those nearest the port first. */
WEIR_MUST_CHECK int intake_open(const struct link_settings *settings, unsigned pollers,
				const unsigned *cores, struct intake **intake, struct error *err);
/* Every inflow has been closed. */
void intake_close(struct intake *intake);
/* With memif, listens for the node whose `memif_port` this is, across its restarts. It does
 * nothing for a port that is there already, or on another kind of link. */
WEIR_MUST_CHECK int intake_add_port(struct intake *intake, unsigned memif_port, struct error *err);
/* Where nodes send to, with the port that the kernel chose if the settings had none. */
struct sockaddr_in intake_address(const struct intake *intake);
struct link_counters intake_counters(struct intake *intake);

/* Everything that it points to outlives the inflow. */
struct inflow_settings {
	struct job
		*job; /* has no more workers than there are pollers; wire_bytes is counted there */
	struct stage_id id;
	unsigned stream_count;
	const char *const *node_names; /* one for each stream, for errors */
	struct stream_consumer *consumer;
	/* If set, gets each sound frame from a node as an Ethernet packet, decrypted, so that
	 * playback needs no secret. Pollers call it, one at a time. */
	void (*tap)(void *context, struct span packet);
	void *tap_context;
	uint64_t lead_ns; /* how long the nodes may take to get their requests; it is no silence */
};

/* Call it before the nodes are told to send. */
struct inflow *inflow_open(struct intake *intake, const struct inflow_settings *settings);
/* Waits until the consumer is done or the job fails: job_fail() cancels a stage. A stream that
 * is silent for STREAM_SILENCE_NS fails the job with an error that names its node. */
WEIR_MUST_CHECK int inflow_wait(struct inflow *inflow, struct error *err);
/* By clock_now_ns(), when the latest frame with new data arrived; 0 if none has. */
uint64_t inflow_last_data_ns(const struct inflow *inflow);
/* After this no poller touches the consumer, which the caller destroys. A node whose last
 * acknowledgement was lost asks again, so close only once the nodes have reported, or cancel
 * them. */
void inflow_close(struct inflow *inflow);
