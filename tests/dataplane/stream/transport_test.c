/* The transport under chosen faults, in simulated time, and playback of what it sent. */
#include "tests/dataplane/stream/pattern.h"
#include "tests/dataplane/stream/simulation.h"
#include "tests/support/test.h"
#include "weir/dataplane/stream/playback.h"

#define FRAME_SIZE 1472
#define SECRET ((struct span){"the cluster's secret", 20})
#define GIGABIT_PORT .delay_ns = 50 * NS_PER_US, .megabits = 1000, .switch_buffer = 512000

struct rig {
	struct simulation simulation;
	struct pattern_consumer patterns[SIMULATION_STAGES_MAX];
	GPtrArray *captured; /* of GBytes */
};

static int set_up(void **state)
{
	struct rig *rig = memory_zalloc(NULL, sizeof(*rig));

	rig->simulation.secret = SECRET;
	rig->simulation.pool.size = 384000;
	rig->simulation.frame_size = FRAME_SIZE;
	rig->simulation.reorder_size = 512 * KIB;
	rig->captured = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	*state = rig;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	for (unsigned i = 0; i < rig->simulation.node_count; i++)
		memory_free(NULL, (void *)rig->simulation.nodes[i].bytes.data);
	g_ptr_array_unref(rig->captured);
	memory_free(NULL, rig);
	return 0;
}

static void add_stage(struct rig *rig, unsigned nodes, size_t size)
{
	struct simulation *simulation = &rig->simulation;
	unsigned stage = simulation->stage_count++;

	pattern_consumer_init(&rig->patterns[stage], nodes);
	simulation->stages[stage] = (struct simulated_stage){&rig->patterns[stage].consumer, 1};
	for (unsigned stream = 0; stream < nodes; stream++) {
		uint8_t *bytes = memory_alloc(NULL, size);

		pattern_fill(stream, 0, bytes, size);
		simulation->nodes[simulation->node_count++] =
			(struct simulated_node){stage, {bytes, size}, FRAME_SIZE, 256 * KIB};
	}
}

/* Returns the number of frames that were resent. */
static uint64_t run_exactly(struct rig *rig)
{
	struct simulation *simulation = &rig->simulation;
	uint64_t resent = 0;

	assert_true(simulation_run(simulation));
	for (unsigned i = 0; i < simulation->node_count; i++) {
		struct simulated_node *node = &simulation->nodes[i];
		struct simulated_stage *stage = &simulation->stages[node->stage];

		assert_ok(stage->rc, &stage->err);
		assert_ok(node->rc, &node->err);
		assert_int_equal(rig->patterns[node->stage].fed[node->stream], node->bytes.size);
		resent += node->frames_resent;
	}
	assert_int_equal(simulation->pool.taken + simulation->pool.hungry_stages, 0);
	return resent;
}

#define REPEATED(kind) .faults = {.repeated_kinds = 1 << (kind)}
#define LATE(kind)                                                                                 \
	.faults = {.late_kinds = 1 << (kind), .lateness_ns = NS_PER_MS, .delay_ns = NS_PER_MS}

static const struct fault_case {
	const char *name;
	struct faults faults;
	struct outage node_outage;
	struct outage appliance_outage;
	unsigned least_resent;
	unsigned most_resent;
	enum verdict counted;
} faults[] = {
	{"a clean link resends nothing"},
	{"a long delay resends nothing", {.delay_ns = 400 * NS_PER_MS}},
	{"a node stopped for 3 s resends nothing", .node_outage = {30, 3 * NS_PER_S}},
	{"an appliance stopped for 3 s gets no resends", .appliance_outage = {3, 3 * NS_PER_S}},
	{"only the frames that were lost are resent",
	 {.first_lost[FRAME_DATA] = 5},
	 {0},
	 {0},
	 5,
	 5},
	{"lost status frames are made up for", {.first_lost[FRAME_STATUS] = 10}},
	{"lost end frames are made up for", {.first_lost[FRAME_END] = 10}},
	{"lost last acknowledgements are made up for", {.first_lost[FRAME_GRANT] = 10}},
	{"a cable that is out for 3 s", .node_outage = {30, 3 * NS_PER_S, true}, {0}, 1, 400},
	{"repeats are counted and dropped", {.repeated = 300}, .counted = VERDICT_REPLAYED},
	{"damage is counted and mended", {.damaged = 100}, {0}, {0}, 1, 200, VERDICT_DAMAGED},
	{"a third of all frames are lost", {.lost = 333}, {0}, {0}, 200, 600},
	{"frames overtake each other", {.late = 300, .lateness_ns = NS_PER_MS}, {0}, {0}, 0, 700},
	{"each data frame comes twice", REPEATED(FRAME_DATA), .counted = VERDICT_REPLAYED},
	{"each end frame comes twice", REPEATED(FRAME_END), .counted = VERDICT_REPLAYED},
	{"each grant comes twice", REPEATED(FRAME_GRANT)},
	{"the end frame overtakes the data", LATE(FRAME_DATA), .most_resent = 4000},
	{"the end frames are late", LATE(FRAME_END)},
	{"grants overtake each other", LATE(FRAME_GRANT)},
};

static void test_fault(void **state)
{
	const struct fault_case *row = *state;

	for (int encrypted = 0; encrypted < 2; encrypted++) {
		void *fixture;

		set_up(&fixture);

		struct rig *rig = fixture;

		add_stage(rig, 1, 1000000);
		rig->simulation.secret.size *= encrypted;
		rig->simulation.faults = row->faults;
		rig->simulation.outage = row->appliance_outage;
		rig->simulation.nodes[0].outage = row->node_outage;
		assert_in_range(run_exactly(rig), row->least_resent, row->most_resent);
		assert_true(rig->simulation.verdicts[row->counted] > 0);
		tear_down(&fixture);
	}
}

static const struct incast_case {
	const char *name;
	unsigned lost;
	unsigned least_percent;
} incasts[] = {
	{"16 nodes fill one port and never overflow it", 0, 92},
	{"they keep it full with 1% lost", 10, 90},
	{"they keep it busy with 10% lost", 100, 70},
};

static void test_incast(void **state)
{
	const struct incast_case *row = *state;
	void *fixture;

	set_up(&fixture);

	struct rig *rig = fixture;

	add_stage(rig, 16, MIB);
	rig->simulation.faults = (struct faults){.lost = row->lost, GIGABIT_PORT};
	run_exactly(rig);
	assert_int_equal(rig->simulation.network.overflows, 0);
	assert_in_range(16 * MIB * 8 * 100 / rig->simulation.stages[0].settled_ns,
			row->least_percent, 100);
	tear_down(&fixture);
}

static void test_a_query_of_one_stream_gets_as_much_as_one_of_twelve(void **state)
{
	struct rig *rig = *state;
	const struct simulated_stage *stages = rig->simulation.stages;

	add_stage(rig, 12, MIB);
	add_stage(rig, 1, 12 * MIB);
	rig->simulation.faults = (struct faults){GIGABIT_PORT};
	run_exactly(rig);
	assert_in_range(100 * stages[0].settled_ns / stages[1].settled_ns, 90, 110);
}

/* Tells the sender that none of its frames up to `seen` brought any bytes. Returns the offset of
 * the first frame that it then sends. */
static uint64_t report_nothing_arrived(struct sender *sender, uint64_t seen)
{
	struct frame_header header = {.kind = FRAME_GRANT, .sequence = seen, .extent = MIB};
	struct grant grant = {.seen_sequence = seen, .frame_size = FRAME_SIZE};
	uint8_t bytes[FRAME_SIZE];
	struct span datagram = {bytes, frame_write(bytes, header, grant_body(&grant), NULL)};
	struct frame frame;

	assert_true(frame_next(&datagram, &frame));
	assert_int_equal(sender_on_frame(sender, &frame, NULL, 0), VERDICT_ACCEPTED);
	datagram = (struct span){bytes, sender_poll_frame(sender, bytes, 0)};
	assert_true(frame_next(&datagram, &frame));
	while (sender_poll_frame(sender, bytes, 0))
		continue;
	return frame.header.offset;
}

/* Otherwise a full port could drop the same frame from the end of every round. */
static void test_the_earliest_bytes_are_resent_first(void **state)
{
	static uint8_t buffers[3][8 * KIB];
	struct sender_settings settings = {.frame_size = FRAME_SIZE,
					   .probe_ns = NS_PER_S,
					   .halves = {buffers[0], buffers[1]},
					   .half_size = sizeof(buffers[0])};
	struct sender *sender = sender_create(&settings, 0);

	(void)state;
	sender_copy(sender, buffers[2], sizeof(buffers[2]));
	sender_commit(sender, sizeof(buffers[2]), 0);
	assert_true(sender_poll_frame(sender, buffers[2], 0) > 0); /* frame 1 asks for a grant */
	assert_int_equal(report_nothing_arrived(sender, 1), 0);	   /* 2 to 7 are the data */
	assert_int_equal(report_nothing_arrived(sender, 2), 0);	   /* 8 repeats 2 */
	assert_int_equal(report_nothing_arrived(sender, 8), 0);
	sender_destroy(sender);
}

static void test_streams_get_through_a_port_far_smaller_than_their_grants(void **state)
{
	struct rig *rig = *state;

	add_stage(rig, 16, 200000);
	rig->simulation.pool.per_stream = true;
	rig->simulation.reorder_size = 20000;
	rig->simulation.faults = (struct faults){GIGABIT_PORT};
	rig->simulation.faults.switch_buffer = 64000;
	run_exactly(rig);
	assert_true(rig->simulation.network.overflows > 0);
}

static void test_a_stopped_node_leaves_its_credit_to_the_others(void **state)
{
	struct rig *rig = *state;
	struct simulated_node *nodes = rig->simulation.nodes;

	add_stage(rig, 2, MIB);
	/* It is granted the whole pool before the other has started. */
	nodes[0].outage = (struct outage){1, 3 * NS_PER_S};
	nodes[1].outage = (struct outage){0, NS_PER_MS};
	assert_int_equal(run_exactly(rig), 0);
	assert_true(nodes[1].settled_ns < NS_PER_S / 2);
}

static void test_a_node_that_writes_rarely_is_not_taken_for_dead(void **state)
{
	struct rig *rig = *state;

	add_stage(rig, 1, 30);
	rig->simulation.nodes[0].write_size = 10;
	rig->simulation.nodes[0].write_pause_ns = 3 * STREAM_SILENCE_NS;
	run_exactly(rig);
}

static void test_a_dead_node_is_named_within_ten_seconds(void **state)
{
	struct rig *rig = *state;
	const struct simulated_stage *stage = &rig->simulation.stages[0];

	add_stage(rig, 3, MIB);
	rig->simulation.nodes[1].outage = (struct outage){100, FOREVER};
	assert_true(simulation_run(&rig->simulation));
	assert_int_equal(stage->rc, -ETIMEDOUT);
	assert_non_null(strstr(stage->err.message, "node n01"));
	assert_in_range(stage->settled_ns, 3 * NS_PER_S, 10 * NS_PER_S);
	assert_int_equal(rig->patterns[0].ended, 2);
}

static void test_a_node_gives_up_on_a_dead_appliance(void **state)
{
	struct rig *rig = *state;

	add_stage(rig, 1, MIB);
	rig->simulation.outage = (struct outage){2, FOREVER, true};
	assert_true(simulation_run(&rig->simulation));
	assert_int_equal(rig->simulation.nodes[0].rc, -ETIMEDOUT);
}

static void test_a_path_with_a_smaller_mtu_is_a_clear_error(void **state)
{
	struct rig *rig = *state;
	const struct simulated_node *node = &rig->simulation.nodes[0];

	add_stage(rig, 1, 20000);
	rig->simulation.faults.largest_frame = FRAME_SIZE - 1;
	assert_true(simulation_run(&rig->simulation));
	assert_int_equal(node->rc, -EMSGSIZE);
	assert_non_null(strstr(node->err.message, "1472 bytes"));
	assert_true(rig->simulation.stages[0].rc < 0);
}

static void keep_frame(void *captured, struct span frame)
{
	g_ptr_array_add(captured, g_bytes_new(frame.data, frame.size));
}

static void capture_lossy_run(struct rig *rig)
{
	add_stage(rig, 2, 300000);
	rig->simulation.faults = (struct faults){
		.lost = 50, .repeated = 50, .damaged = 50, .late = 50, .lateness_ns = NS_PER_MS};
	rig->simulation.capture = keep_frame;
	rig->simulation.capture_context = rig->captured;
	run_exactly(rig);
}

static bool captured_frame(struct rig *rig, unsigned index, struct captured_frame *frame)
{
	struct span datagram;

	datagram.data = g_bytes_get_data(rig->captured->pdata[index], &datagram.size);
	return playback_next_frame(&datagram, frame);
}

/* Returns the error's message, or "exact". */
static const char *play(struct rig *rig, struct span secret, unsigned frames, unsigned streams)
{
	static struct error err;
	struct stage_id id = simulation_stage_id(&rig->simulation, 0);
	struct playback *playback = playback_create(&id, secret, &rig->patterns[1].consumer);
	struct captured_frame frame;
	int rc = 0;

	pattern_consumer_init(&rig->patterns[1], 2);
	for (unsigned i = 0; i < frames && rc == 0; i++)
		if (captured_frame(rig, i, &frame))
			rc = playback_feed(playback, &frame, &err);
	if (rc == 0)
		rc = playback_finish(playback, streams, &err);
	playback_destroy(playback);
	return rc < 0 ? err.message : "exact";
}

static void test_a_capture_plays_back_only_whole_and_with_the_secret(void **state)
{
	struct rig *rig = *state;

	capture_lossy_run(rig);

	unsigned all = rig->captured->len;

	assert_string_equal(play(rig, SECRET, all, 2), "exact");
	assert_int_equal(rig->patterns[1].fed[0] + rig->patterns[1].fed[1], 600000);
	assert_non_null(strstr(play(rig, SECRET, all / 2, 2), "incomplete"));
	assert_non_null(strstr(play(rig, SECRET, all, 3), "incomplete: stream 2"));
	assert_non_null(strstr(play(rig, SECRET, 0, 0), "incomplete"));
	assert_non_null(strstr(play(rig, (struct span){"guess", 5}, all, 2), "secret is wrong"));
	assert_non_null(strstr(play(rig, (struct span){0}, all, 2), "needs the cluster's secret"));
}

static void test_frames_are_described(void **state)
{
	static const char *const expected[] = {
		" data sequence=", " bytes=1412", " size=300000 digest=", " has=", " complete",
		" damaged",	   " encrypted"};
	struct rig *rig = *state;
	struct captured_frame frame;
	struct buffer text = {0};

	capture_lossy_run(rig);
	for (unsigned i = 0; i < rig->captured->len; i++)
		if (captured_frame(rig, i, &frame))
			playback_describe(&frame, i % 50 == 49 ? (struct span){0} : SECRET, &text);
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		assert_true(text.data && strstr((char *)text.data, expected[i]));
	buffer_free(&text);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIGGED(test_a_query_of_one_stream_gets_as_much_as_one_of_twelve),
		cmocka_unit_test(test_the_earliest_bytes_are_resent_first),
		RIGGED(test_streams_get_through_a_port_far_smaller_than_their_grants),
		RIGGED(test_a_stopped_node_leaves_its_credit_to_the_others),
		RIGGED(test_a_node_that_writes_rarely_is_not_taken_for_dead),
		RIGGED(test_a_dead_node_is_named_within_ten_seconds),
		RIGGED(test_a_node_gives_up_on_a_dead_appliance),
		RIGGED(test_a_path_with_a_smaller_mtu_is_a_clear_error),
		RIGGED(test_a_capture_plays_back_only_whole_and_with_the_secret),
		RIGGED(test_frames_are_described),
	};
	int failures = run_cases(faults, test_fault) + run_cases(incasts, test_incast) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	return failures > 0;
}
