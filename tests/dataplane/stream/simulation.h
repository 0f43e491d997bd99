/* Runs the real senders and receivers, and any consumers, over the simulated network. Fill in
 * what is marked as given, and clear the rest. */
#pragma once

#include "dataplane/stream/receiver.h"
#include "dataplane/stream/sender.h"
#include "tests/dataplane/stream/network.h"

#define SIMULATION_NODES_MAX 32
#define SIMULATION_STAGES_MAX 2
#define FOREVER (UINT64_MAX / 2)

/* A time when a process is stopped, or its cable is out. */
struct outage {
	uint64_t after_frames; /* given: it starts when the process has sent this many */
	uint64_t length_ns;    /* given: 0 for none, FOREVER for a death */
	bool cable;	       /* given */
	uint64_t start_ns;
};

struct simulated_node {
	/* Given. */
	unsigned stage;
	struct span bytes;
	size_t frame_size;
	size_t half_size;
	size_t write_size; /* 0: as much as fits */
	uint64_t write_pause_ns;
	struct outage outage;

	char name[16];
	unsigned stream;
	struct sender *sender;
	struct receiver *receiver;
	uint8_t *buffer;
	size_t written;
	uint64_t write_ns;
	uint64_t frames_sent;

	/* Results. */
	int rc; /* 1 once its stream has been acknowledged */
	struct error err;
	uint64_t settled_ns;
	uint64_t frames_resent;
};

struct simulated_stage {
	/* Given. */
	struct stream_consumer *consumer;
	unsigned shards;

	struct credit_stage credit;
	unsigned stream_count;

	/* Results. */
	int rc; /* 1 once its consumer is done */
	struct error err;
	uint64_t settled_ns;
};

struct simulation {
	/* Given. */
	uint64_t seed;
	struct faults faults;
	struct span secret;
	struct credit_pool pool;
	size_t frame_size;
	size_t reorder_size;
	struct outage outage;
	unsigned node_count;
	struct simulated_node nodes[SIMULATION_NODES_MAX];
	unsigned stage_count;
	struct simulated_stage stages[SIMULATION_STAGES_MAX];
	/* If set, gets each frame that reaches the appliance or leaves it. */
	void (*capture)(void *context, struct span frame);
	void *capture_context;

	struct network network;
	uint64_t now_ns;
	uint64_t frames_sent;
	uint64_t verdicts[VERDICT_COUNT];
	uint8_t scratch[FRAME_SIZE_MAX];
};

/* Runs until every stage and every living node has succeeded or failed. Returns false if that has
 * not happened in ten minutes of simulated time. */
bool simulation_run(struct simulation *simulation);
struct stage_id simulation_stage_id(const struct simulation *simulation, unsigned stage);
