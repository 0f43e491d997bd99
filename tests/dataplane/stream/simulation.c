#include "tests/dataplane/stream/simulation.h"

#include <stdio.h>

#define START_NS NS_PER_S
#define TIME_LIMIT_NS (600 * NS_PER_S)
#define SHORTEST_STEP_NS (20 * NS_PER_US)
#define LONGEST_STEP_NS (50 * NS_PER_MS)
#define PROBE_NS (2 * NS_PER_MS)

/* When the outage ends if it is under way, and otherwise 0. */
static uint64_t out_until_ns(struct outage *outage, uint64_t frames_sent, uint64_t now_ns)
{
	if (!outage->start_ns && frames_sent >= outage->after_frames)
		outage->start_ns = now_ns;

	uint64_t end_ns = outage->start_ns + outage->length_ns;

	return outage->start_ns && now_ns < end_ns ? end_ns : 0;
}

static uint64_t node_out_until_ns(struct simulation *simulation, struct simulated_node *node)
{
	return out_until_ns(&node->outage, node->frames_sent, simulation->now_ns);
}

static uint64_t appliance_out_until_ns(struct simulation *simulation)
{
	return out_until_ns(&simulation->outage, simulation->frames_sent, simulation->now_ns);
}

struct stage_id simulation_stage_id(const struct simulation *simulation, unsigned stage)
{
	struct stage_id id = {{(uint8_t)stage}};

	memcpy(id.bytes + 1, &simulation->seed, sizeof(simulation->seed));
	return id;
}

static void start_node(struct simulation *simulation, struct simulated_node *node)
{
	struct simulated_stage *stage = &simulation->stages[node->stage];

	node->stream = stage->stream_count++;
	node->buffer = memory_alloc(NULL, 2 * node->half_size);
	snprintf(node->name, sizeof(node->name), "n%02d", (int)(node - simulation->nodes));
	stage->credit.pool = &simulation->pool;

	struct sender_settings sender = {
		.id = simulation_stage_id(simulation, node->stage),
		.stream = node->stream,
		.secret = simulation->secret,
		.frame_size = node->frame_size,
		.probe_ns = PROBE_NS,
		.halves = {node->buffer, node->buffer + node->half_size},
		.half_size = node->half_size,
	};
	struct receiver_settings receiver = {
		.id = sender.id,
		.stream = node->stream,
		.secret = simulation->secret,
		.node_name = node->name,
		.consumer = stage->consumer,
		.credit = &stage->credit,
		.frame_size = simulation->frame_size,
		.reorder_size = simulation->reorder_size,
	};

	node->sender = sender_create(&sender, START_NS);
	node->receiver = receiver_create(&receiver, START_NS);
}

static void settle_stage(struct simulation *simulation, struct simulated_stage *stage, int rc)
{
	if (rc == 0 || stage->rc != 0)
		return;
	stage->rc = rc;
	stage->settled_ns = simulation->now_ns - START_NS;
}

static struct simulated_node *find_node(struct simulation *simulation, const struct frame *frame)
{
	for (unsigned i = 0; i < simulation->node_count; i++) {
		struct simulated_node *node = &simulation->nodes[i];
		struct stage_id id = simulation_stage_id(simulation, node->stage);

		if (node->stream == frame->header.stream && stage_id_equal(&id, &frame->header.id))
			return node;
	}
	return NULL;
}

static enum verdict hand_over(struct simulation *simulation, const struct packet *packet)
{
	struct span bytes = {packet->bytes, packet->size};
	struct frame frame;

	if (packet->to == NETWORK_APPLIANCE && simulation->capture)
		simulation->capture(simulation->capture_context, bytes);
	if (!frame_next(&bytes, &frame))
		return VERDICT_DAMAGED;

	struct simulated_node *node = find_node(simulation, &frame);

	if (!node)
		return VERDICT_STRAY;
	if (packet->to != NETWORK_APPLIANCE)
		return sender_on_frame(node->sender, &frame, simulation->scratch,
				       simulation->now_ns);

	struct simulated_stage *stage = &simulation->stages[node->stage];

	if (stage->rc < 0)
		return VERDICT_STRAY;

	int verdict = receiver_on_frame(node->receiver, &frame, simulation->scratch,
					simulation->now_ns, &stage->err);

	settle_stage(simulation, stage, MIN(verdict, 0));
	return MAX(verdict, VERDICT_ACCEPTED);
}

static void deliver_packets(struct simulation *simulation)
{
	while (network_next_ns(&simulation->network) <= simulation->now_ns) {
		struct packet *packet = network_take(&simulation->network);
		struct simulated_node *node =
			packet->to == NETWORK_APPLIANCE ? NULL : &simulation->nodes[packet->to];
		uint64_t until_ns = node ? node_out_until_ns(simulation, node)
					 : appliance_out_until_ns(simulation);

		if (until_ns && !(node ? node->outage : simulation->outage).cable) {
			network_hold(&simulation->network, packet, until_ns);
			continue;
		}
		if (!until_ns)
			simulation->verdicts[hand_over(simulation, packet)]++;
		g_free(packet);
	}
}

static void write_more(struct simulated_node *node, uint64_t now_ns)
{
	size_t size = MIN(node->bytes.size - node->written, sender_room(node->sender));

	if (now_ns < node->write_ns)
		return;
	size = MIN(size, node->write_size ?: SIZE_MAX);
	if (size) {
		sender_copy(node->sender, (const uint8_t *)node->bytes.data + node->written, size);
		sender_commit(node->sender, size, now_ns);
		node->written += size;
		node->write_ns = now_ns + node->write_pause_ns;
	}
	if (node->written == node->bytes.size) {
		sender_end(node->sender);
		node->write_ns = UINT64_MAX;
	}
}

/* Returns when the node next has something to do. */
static uint64_t run_node(struct simulation *simulation, struct simulated_node *node)
{
	uint64_t now_ns = simulation->now_ns;

	for (bool first = true; node->rc == 0; first = false) {
		uint64_t until_ns = node_out_until_ns(simulation, node);

		if (until_ns && !node->outage.cable)
			return until_ns;
		if (first)
			write_more(node, now_ns);

		size_t size = sender_poll_frame(node->sender, simulation->scratch, now_ns);

		if (size == 0) {
			node->rc = sender_check(node->sender, now_ns, &node->err);
			node->settled_ns = now_ns - START_NS;
			return MIN(sender_deadline_ns(node->sender),
				   sender_room(node->sender) ? node->write_ns : UINT64_MAX);
		}
		node->frames_sent++;
		if (!until_ns)
			network_send(&simulation->network, NETWORK_APPLIANCE,
				     (struct span){simulation->scratch, size}, false, now_ns);
	}
	return UINT64_MAX;
}

static void step_consumer(struct simulation *simulation, struct simulated_stage *stage)
{
	for (unsigned shard = 0, waiting = 0; stage->rc == 0 && waiting < stage->shards; shard++) {
		int state =
			stage->consumer->step(stage->consumer, shard % stage->shards, &stage->err);

		waiting = state == CONSUMER_WAITING ? waiting + 1 : 0;
		settle_stage(simulation, stage, state == CONSUMER_DONE ? 1 : MIN(state, 0));
	}
}

static void serve_stream(struct simulation *simulation, int number, bool cable_is_out)
{
	struct simulated_node *node = &simulation->nodes[number];
	struct simulated_stage *stage = &simulation->stages[node->stage];

	if (stage->rc == 0)
		settle_stage(simulation, stage,
			     receiver_check(node->receiver, simulation->now_ns, &stage->err));
	if (!receiver_poll(node->receiver, simulation->now_ns) || stage->rc < 0)
		return;

	struct span grant = {simulation->scratch,
			     receiver_write_grant(node->receiver, simulation->scratch)};

	simulation->frames_sent++;
	if (simulation->capture)
		simulation->capture(simulation->capture_context, grant);
	if (!cable_is_out)
		network_send(&simulation->network, number, grant,
			     receiver_is_complete(node->receiver), simulation->now_ns);
}

static void run_appliance(struct simulation *simulation)
{
	bool out = appliance_out_until_ns(simulation);

	if (out && !simulation->outage.cable)
		return;
	for (unsigned i = 0; i < simulation->stage_count; i++)
		step_consumer(simulation, &simulation->stages[i]);
	for (unsigned i = 0; i < simulation->node_count; i++)
		serve_stream(simulation, (int)i, out);
}

static bool is_settled(struct simulation *simulation)
{
	for (unsigned i = 0; i < simulation->stage_count; i++)
		if (simulation->stages[i].rc == 0)
			return false;
	for (unsigned i = 0; i < simulation->node_count; i++) {
		struct simulated_node *node = &simulation->nodes[i];

		if (node->rc == 0 &&
		    (node->outage.cable || node_out_until_ns(simulation, node) < FOREVER))
			return false;
	}
	return true;
}

bool simulation_run(struct simulation *simulation)
{
	network_init(&simulation->network, &simulation->faults, simulation->seed);
	for (unsigned i = 0; i < simulation->node_count; i++)
		start_node(simulation, &simulation->nodes[i]);
	simulation->now_ns = START_NS;
	while (!is_settled(simulation) && simulation->now_ns < TIME_LIMIT_NS) {
		uint64_t next_ns = simulation->now_ns + LONGEST_STEP_NS;

		deliver_packets(simulation);
		run_appliance(simulation);
		for (unsigned i = 0; i < simulation->node_count; i++) {
			uint64_t due_ns = run_node(simulation, &simulation->nodes[i]);

			next_ns = MIN(next_ns, due_ns);
		}
		next_ns = MIN(next_ns, network_next_ns(&simulation->network));
		simulation->now_ns = MAX(next_ns, simulation->now_ns + SHORTEST_STEP_NS);
	}
	for (unsigned i = 0; i < simulation->node_count; i++) {
		struct simulated_node *node = &simulation->nodes[i];

		node->frames_resent = sender_frames_resent(node->sender);
		sender_destroy(node->sender);
		receiver_destroy(node->receiver);
		memory_free(NULL, node->buffer);
	}
	network_free(&simulation->network);
	return simulation->now_ns < TIME_LIMIT_NS;
}
