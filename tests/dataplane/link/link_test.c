/* Real links between real processes. DPDK starts once in a process, so this program runs copies
 * of itself as the nodes, and is the appliance of every memif test through one intake. */
#include <arpa/inet.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/dataplane/stream/pattern.h"
#include "tests/support/await.h"
#include "weir/dataplane/link/intake.h"
#include "weir/dataplane/link/uplink.h"
#include "weir/dataplane/stream/playback.h"

#define POLLERS 2
#define NODES_MAX 4
#define SECRET ((struct span){"the cluster's secret", 20})

/* What a node's process reads from its standard input. */
struct order {
	enum link_kind kind;
	char folder[90];
	unsigned mtu;
	unsigned stream;
	struct stage_id id;
	struct sockaddr_in appliance;
	uint64_t size;
};

struct stage {
	struct job job;
	struct pattern_consumer pattern;
	struct inflow_settings settings;
	struct inflow *inflow;
	pid_t nodes[NODES_MAX];
};

static char *folder;
static struct intake *memif_intake;

static struct link_settings settings_for(enum link_kind kind, const char *path, unsigned mtu)
{
	return (struct link_settings){
		.kind = kind,
		.folder = path,
		.secret = SECRET,
		.address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}},
		.mtu = mtu,
		.queues = POLLERS,
	};
}

static int send_stream(struct uplink *uplink, struct job *job, const struct order *order,
		       struct error *err)
{
	struct outflow *outflow =
		outflow_open(uplink, job, &order->id, order->stream, &order->appliance);
	int rc = pattern_write(outflow_writer(outflow), order->stream, order->size, err);

	if (rc == 0)
		rc = outflow_finish(outflow, err);
	outflow_close(outflow);
	return rc;
}

static int run_node(void)
{
	struct order order;
	struct uplink *uplink;
	struct error err;
	struct job job;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (fread(&order, sizeof(order), 1, stdin) != 1)
		return 1;

	struct link_settings settings = settings_for(order.kind, order.folder, order.mtu);

	settings.memif_port = order.stream;
	job_init(&job, NULL, GIB, 1, NULL);

	int rc = uplink_open(&settings, &uplink, &err);

	if (rc == 0) {
		rc = send_stream(uplink, &job, &order, &err);
		/* However the processes were scheduled, a link that loses nothing repeats nothing.
		 */
		if (rc == 0 && order.kind == LINK_MEMIF && uplink_counters(uplink).frames_resent)
			rc = error_set(&err, -EIO, "frames were resent");
		uplink_close(uplink);
	}
	if (rc < 0)
		fprintf(stderr, "node %u: %s\n", order.stream, err.message);
	return rc < 0;
}

static pid_t start_node(const struct order *order)
{
	char *arguments[] = {"/proc/self/exe", "node", NULL};
	GPid pid;
	int input;

	assert_true(g_spawn_async_with_pipes(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
					     NULL, &pid, &input, NULL, NULL, NULL));
	assert_int_equal(write(input, order, sizeof(*order)), sizeof(*order));
	close(input);
	return pid;
}

static struct intake *open_intake(enum link_kind kind, unsigned mtu)
{
	struct link_settings settings = settings_for(kind, folder, mtu);
	struct intake *intake = kind == LINK_MEMIF ? memif_intake : NULL;
	struct error err;

	if (!intake)
		assert_ok(intake_open(&settings, POLLERS, NULL, &intake, &err), &err);
	if (kind == LINK_MEMIF)
		memif_intake = intake;
	for (unsigned port = 0; port < NODES_MAX; port++)
		assert_ok(intake_add_port(intake, port, &err), &err);
	return intake;
}

static void close_intake(struct intake *intake)
{
	if (intake != memif_intake)
		intake_close(intake);
}

static void stage_init(struct stage *stage, unsigned nodes)
{
	static const char *const names[NODES_MAX] = {"ash", "birch", "cedar", "elm"};

	*stage = (struct stage){.settings = {.job = &stage->job,
					     .id = stage_id_random(),
					     .stream_count = nodes,
					     .node_names = names,
					     .consumer = &stage->pattern.consumer,
					     .lead_ns = AWAIT_US * NS_PER_US}};
	job_init(&stage->job, NULL, GIB, MIN(nodes, POLLERS), NULL);
	pattern_consumer_init(&stage->pattern, nodes);
}

static void stage_start(struct stage *stage, struct intake *intake, unsigned node_mtu,
			uint64_t size)
{
	struct order order = {.kind = intake == memif_intake ? LINK_MEMIF : LINK_UDP,
			      .mtu = node_mtu,
			      .id = stage->settings.id,
			      .appliance = intake_address(intake),
			      .size = size};

	g_strlcpy(order.folder, folder, sizeof(order.folder));
	stage->inflow = inflow_open(intake, &stage->settings);
	for (; order.stream < stage->settings.stream_count; order.stream++)
		stage->nodes[order.stream] = start_node(&order);
}

static void stage_close(struct stage *stage)
{
	inflow_close(stage->inflow);
	assert_int_equal(stage->job.budget.used, 0);
	job_finish(&stage->job);
}

static void stage_complete(struct stage *stage, uint64_t size)
{
	struct error err;
	int status;

	assert_ok(inflow_wait(stage->inflow, &err), &err);
	for (unsigned i = 0; i < stage->settings.stream_count; i++) {
		assert_int_equal(waitpid(stage->nodes[i], &status, 0), stage->nodes[i]);
		assert_int_equal(status, 0);
		assert_int_equal(stage->pattern.fed[i], size);
	}
	assert_true(stage->job.counters.wire_bytes > size * stage->settings.stream_count);
	assert_int_equal(inflow_last_data_ns(stage->inflow) > 0, size > 0);
	stage_close(stage);
}

static void await_bytes(struct stage *stage, unsigned stream, uint64_t size)
{
	struct error err;

	while (stage->pattern.fed[stream] < size) {
		assert_ok(job_check(&stage->job, &err), &err);
		g_usleep(1000);
	}
}

static const struct transfer_case {
	const char *name;
	enum link_kind kind;
	unsigned nodes;
	uint64_t size;
	unsigned appliance_mtu;
	unsigned node_mtu;
} transfers[] = {
	{"memif carries streams longer than every buffer", LINK_MEMIF, 4, 20 * MIB},
	{"memif carries an empty stream from a node that restarted", LINK_MEMIF, 1, 0},
	{"udp carries streams longer than every buffer", LINK_UDP, 4, 9 * MIB},
	{"udp carries one byte", LINK_UDP, 1, 1},
	{"udp carries jumbo frames", LINK_UDP, 2, 9 * MIB, 9000, 9000},
	{"a node with the larger MTU takes the appliance's", LINK_UDP, 1, MIB, 1500, 9000},
	{"a node with the smaller MTU keeps it", LINK_UDP, 1, MIB, 9000, 1500},
};

static void test_transfer(void **state)
{
	const struct transfer_case *row = *state;
	struct intake *intake = open_intake(row->kind, row->appliance_mtu);
	struct stage stage;

	stage_init(&stage, row->nodes);
	stage_start(&stage, intake, row->node_mtu, row->size);
	stage_complete(&stage, row->size);
	assert_int_equal(intake_counters(intake).frames_damaged, 0);
	close_intake(intake);
}

static const struct kind_case {
	const char *name;
	enum link_kind kind;
} stalls[] = {
	{"on memif the others finish while a node is stopped", LINK_MEMIF},
	{"on udp the others finish while a node is stopped", LINK_UDP},
};

static void test_stall(void **state)
{
	struct intake *intake = open_intake(((const struct kind_case *)*state)->kind, 0);
	struct stage stage;

	stage_init(&stage, 3);
	stage.pattern.limit = MIB;
	stage_start(&stage, intake, 0, 12 * MIB);
	await_bytes(&stage, 0, MIB);
	kill(stage.nodes[0], SIGSTOP);
	waitpid(stage.nodes[0], NULL, WUNTRACED);
	assert_int_equal(stage.pattern.fed[0], MIB);
	stage.pattern.limit = UINT64_MAX;
	await_bytes(&stage, 1, 12 * MIB);
	await_bytes(&stage, 2, 12 * MIB);
	kill(stage.nodes[0], SIGCONT);
	stage_complete(&stage, 12 * MIB);
	close_intake(intake);
}

/* The driver unmaps a dead node's rings, which the pollers are reading. */
static void test_the_appliance_outlives_nodes_killed_in_mid_stream(void **state)
{
	struct intake *intake = open_intake(LINK_MEMIF, 0);
	struct stage stage;
	struct error err;

	(void)state;
	stage_init(&stage, NODES_MAX);
	stage_start(&stage, intake, 0, 1024 * GIB);
	for (unsigned i = 0; i < NODES_MAX; i++) {
		await_bytes(&stage, i, 4 * MIB);
		kill(stage.nodes[i], SIGKILL);
		waitpid(stage.nodes[i], NULL, 0);
	}
	job_fail(&stage.job, error_set(&err, -ECANCELED, "cancelled"), &err);
	assert_int_equal(inflow_wait(stage.inflow, &err), -ECANCELED);
	stage_close(&stage);

	stage_init(&stage, NODES_MAX);
	stage_start(&stage, intake, 0, MIB);
	stage_complete(&stage, MIB);
}

static void play_packet(void *playback, struct span packet)
{
	struct captured_frame frame;
	struct span datagram;
	struct error err;

	if (playback_datagram(packet, &datagram) && playback_next_frame(&datagram, &frame) &&
	    playback_feed(playback, &frame, &err) < 0)
		fprintf(stderr, "%s\n", err.message);
}

static void test_a_tap_plays_back_without_the_secret(void **state)
{
	struct intake *intake = open_intake(LINK_UDP, 0);
	struct pattern_consumer played;
	struct stage stage;
	struct error err;

	(void)state;
	stage_init(&stage, 2);
	pattern_consumer_init(&played, 2);

	struct playback *playback =
		playback_create(&stage.settings.id, (struct span){0}, &played.consumer);

	stage.settings.tap = play_packet;
	stage.settings.tap_context = playback;
	stage_start(&stage, intake, 0, MIB);
	stage_complete(&stage, MIB);
	assert_ok(playback_finish(playback, 2, &err), &err);
	assert_int_equal(played.fed[0] + played.fed[1], 2 * MIB);
	playback_destroy(playback);
	close_intake(intake);
}

struct stranger {
	struct job job;
	struct intake *intake;
	bool knows_id;
};

static void *cancel_once_counted(void *context)
{
	struct stranger *stranger = context;
	struct error err;

	await(stranger->knows_id ? intake_counters(stranger->intake).frames_damaged
				 : intake_counters(stranger->intake).frames_stray);
	job_fail(&stranger->job, error_set(&err, -ECANCELED, "cancelled"), &err);
	return NULL;
}

static void test_a_stranger_is_counted_and_its_blocked_writer_can_be_cancelled(void **state)
{
	struct intake *intake = open_intake(LINK_UDP, 0);
	struct link_settings settings = settings_for(LINK_UDP, NULL, 0);
	struct order order = {.appliance = intake_address(intake), .size = 8 * MIB};
	struct uplink *uplink;
	struct stage stage;
	struct error err;

	(void)state;
	stage_init(&stage, 1);
	stage.inflow = inflow_open(intake, &stage.settings);
	settings.secret = (struct span){"another secret", 14};
	assert_ok(uplink_open(&settings, &uplink, &err), &err);
	for (int knows_id = 0; knows_id < 2; knows_id++) {
		struct stranger stranger = {.intake = intake, knows_id};

		order.id = knows_id ? stage.settings.id : stage_id_random();
		job_init(&stranger.job, NULL, GIB, 1, NULL);

		GThread *canceller = g_thread_new("cancel", cancel_once_counted, &stranger);

		assert_int_equal(send_stream(uplink, &stranger.job, &order, &err), -ECANCELED);
		g_thread_join(canceller);
		job_finish(&stranger.job);
	}
	uplink_close(uplink);
	stage_close(&stage);

	struct link_counters counters = intake_counters(intake);

	assert_true(counters.frames_stray > 0 && counters.frames_damaged > 0);
	assert_int_equal(counters.frames_received + counters.frames_sent, 0);
	close_intake(intake);
}

static const struct refusal_case {
	const char *name;
	struct link_settings settings;
	const char *message;
} refusals[] = {
	{"a network link needs a secret", {LINK_UDP}, "secret"},
	{"an MTU past 9000 is refused", {LINK_UDP, .secret = {"s", 1}, .mtu = 9001}, "MTU"},
	{"32 queues are refused", {LINK_UDP, .secret = {"s", 1}, .queues = 32}, "queues"},
	{"a DPDK link needs a device", {LINK_DPDK, .secret = {"s", 1}}, "device"},
	{"a folder cannot add driver arguments", {LINK_MEMIF, "/tmp/a,role=client"}, "folder"},
};

static void test_refusal(void **state)
{
	const struct refusal_case *row = *state;
	struct intake *intake;
	struct error err;

	assert_int_equal(intake_open(&row->settings, 1, NULL, &intake, &err), -EINVAL);
	assert_non_null(strstr(err.message, row->message));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_appliance_outlives_nodes_killed_in_mid_stream),
		cmocka_unit_test(test_a_tap_plays_back_without_the_secret),
		cmocka_unit_test(
			test_a_stranger_is_counted_and_its_blocked_writer_can_be_cancelled),
	};

	(void)argv;
	if (argc > 1)
		return run_node();
	folder = test_make_folder();

	int failures = run_cases(transfers, test_transfer) + run_cases(stalls, test_stall) +
		       run_cases(refusals, test_refusal) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	if (memif_intake)
		intake_close(memif_intake);
	test_remove_folder(folder);
	return failures > 0;
}
