/* The seeded simulator: a grouping's real tuples cross the real transport into the real merge,
 * under faults that the seed picks. Where they heal, the answer must be a naive model's. Where
 * they do not, it must be that or an error that names the cause.
 *
 * Usage: simulator_test [FIRST_SEED COUNT] */
#include <stdio.h>
#include <stdlib.h>

#include "tests/dataplane/group/model.h"
#include "tests/dataplane/stream/simulation.h"
#include "tests/support/test.h"
#include "weir/dataplane/merge/merge.h"
#include "weir/storage/base/random.h"

#define QUICK_SEEDS 100

/* A sum shows a repeated tuple, which a distinct count would forgive. */
static const struct aggregate aggregates[] = {COUNT_DISTINCT(1), PLAIN(SUM, 2), COUNT_ROWS};
static const struct grouping grouping = {1, COUNT_OF(aggregates), aggregates};

struct query {
	struct table table;
	struct test_job test;
	struct answer expected;
	struct answer answer;
};

struct trial {
	uint64_t random;
	struct simulation simulation;
	struct query queries[SIMULATION_STAGES_MAX];
	struct buffer streams[SIMULATION_NODES_MAX];
};

static struct {
	uint64_t first_seed;
	uint64_t count;
	uint64_t seed;
	uint64_t exact;
	uint64_t errors;
} batch = {.first_seed = 1, .count = QUICK_SEEDS};

#define PICK(trial, ...)                                                                           \
	({                                                                                         \
		const uint64_t choices[] = {__VA_ARGS__};                                          \
		choices[random_below(&(trial)->random, COUNT_OF(choices))];                        \
	})

static uint64_t below(struct trial *trial, uint64_t bound)
{
	return random_below(&trial->random, bound);
}

static void plan_network(struct trial *trial)
{
	struct simulation *simulation = &trial->simulation;
	struct faults *faults = &simulation->faults;

	faults->lost = PICK(trial, 0, 0, 10, 100, 300);
	faults->repeated = PICK(trial, 0, 0, 10, 300);
	faults->damaged = PICK(trial, 0, 0, 10, 100);
	faults->late = PICK(trial, 0, 0, 10, 500);
	faults->lateness_ns = PICK(trial, NS_PER_MS / 10, 10 * NS_PER_MS, 200 * NS_PER_MS);
	faults->delay_ns = PICK(trial, 0, NS_PER_MS / 20, NS_PER_MS, 30 * NS_PER_MS);
	for (int kind = 0; kind < FRAME_KIND_COUNT; kind++)
		faults->first_lost[kind] = PICK(trial, 0, 0, 1, 5);
	faults->megabits = PICK(trial, 0, 100, 1000);
	faults->switch_buffer = PICK(trial, 64000, 512000);
	faults->largest_frame = below(trial, 40) ? 0 : 1400;
	simulation->secret = (struct span){"secret", PICK(trial, 0, 6)};
	simulation->pool.size = PICK(trial, 16 * KIB, 64 * KIB, 384 * KIB);
	simulation->pool.per_stream = below(trial, 4) == 0;
	simulation->frame_size = PICK(trial, FRAME_SIZE_MIN, 1472, 8972);
	simulation->reorder_size = PICK(trial, 20000, 64 * KIB, MIB);
	simulation->outage.after_frames = below(trial, 40);
	simulation->outage.length_ns = PICK(trial, 0, 0, 20 * NS_PER_MS, NS_PER_S);
	simulation->outage.cable = below(trial, 2);
}

static void plan_node(struct trial *trial, unsigned stage, struct slice *slice)
{
	unsigned number = trial->simulation.node_count++;
	struct simulated_node *node = &trial->simulation.nodes[number];
	struct buffer *stream = &trial->streams[number];

	slice_send(slice, &trial->queries[stage].test.job, &grouping, stream);
	node->stage = stage;
	node->bytes = (struct span){stream->data, stream->size};
	node->frame_size = PICK(trial, 1472, 8972);
	node->half_size = PICK(trial, 3000, 40000, 256 * KIB);
	node->write_size = PICK(trial, 0, 700, 30000);
	node->write_pause_ns = PICK(trial, 0, NS_PER_MS / 10, 8 * NS_PER_MS);
	node->outage.after_frames = below(trial, stream->size / 1400 + 5);
	node->outage.length_ns =
		below(trial, 30) ? PICK(trial, 0, 0, 0, 300 * NS_PER_MS, 3 * NS_PER_S) : FOREVER;
	node->outage.cable = below(trial, 2);
}

static void plan_query(struct trial *trial)
{
	unsigned number = trial->simulation.stage_count++;
	struct simulated_stage *stage = &trial->simulation.stages[number];
	struct query *query = &trial->queries[number];
	unsigned nodes = PICK(trial, 1, 2, 3, 5, 16);
	struct column_plan columns[] = {{SHAPE_SMALL}, {0}, {SHAPE_SMALL, 1000, 5}, {SHAPE_END}};
	struct error err;

	columns[0].distinct = PICK(trial, 1, 30, 100000);
	columns[1].shape = PICK(trial, SHAPE_EXTREME, SHAPE_IPV4, SHAPE_ADDRESS, SHAPE_TEXT);
	columns[1].distinct = PICK(trial, 100, UINT32_MAX);
	columns[1].null_percent = PICK(trial, 0, 10);

	size_t rows = below(trial, 50) ? PICK(trial, 0, 10, 2000, 8000, 25000) : 200000;

	table_init(&query->table, columns, rows, random_next(&trial->random));
	model_group(&query->table, &grouping, &query->expected);
	stage->shards = 1 + below(trial, 3);
	/* One worker, so that the seed decides the bytes. */
	test_job_open(&query->test, GIB, GIB, 1);
	for (unsigned i = 0; i < nodes; i++) {
		struct slice slice = table_slice(&query->table, i, nodes);

		plan_node(trial, number, &slice);
	}
	test_job_close(&query->test);

	struct slice whole = table_slice(&query->table, 0, 1);

	answer_init(&query->answer);
	test_job_open(&query->test, GIB, GIB, stage->shards);
	assert_ok(merge_create(&query->test.job, &grouping, &whole.source, nodes,
			       &query->answer.sink, &stage->consumer, &err),
		  &err);
}

/* Whether the node, for a fault that never heals, is what the stage failed of in good time. */
static bool explains(const struct simulation *simulation, const struct simulated_node *node)
{
	const struct simulated_stage *stage = &simulation->stages[node->stage];

	if (stage->rc != -ETIMEDOUT || !strstr(stage->err.message, node->name))
		return false;
	if (node->rc == -EMSGSIZE)
		return simulation->faults.largest_frame;
	return node->outage.length_ns == FOREVER && node->outage.start_ns &&
	       stage->settled_ns < node->outage.start_ns + 10 * NS_PER_S;
}

static void judge(struct trial *trial, unsigned number)
{
	const struct simulation *simulation = &trial->simulation;
	const struct simulated_stage *stage = &simulation->stages[number];
	bool explained = false;

	for (unsigned i = 0; i < simulation->node_count; i++) {
		const struct simulated_node *node = &simulation->nodes[i];

		if (node->stage != number)
			continue;
		explained |= explains(simulation, node);
		if (stage->rc > 0 && node->outage.length_ns != FOREVER)
			assert_ok(node->rc, &node->err);
	}
	if (explained) {
		batch.errors++;
		return;
	}
	assert_ok(stage->rc, &stage->err);
	assert_same_answer(&trial->queries[number].answer, &trial->queries[number].expected);
	batch.exact++;
}

static void run_seed(uint64_t seed)
{
	struct trial *trial = memory_zalloc(NULL, sizeof(*trial));
	struct simulation *simulation = &trial->simulation;

	trial->random = simulation->seed = random_mix(seed);
	plan_network(trial);
	for (uint64_t queries = PICK(trial, 1, 1, 2); queries > 0; queries--)
		plan_query(trial);
	assert_true(simulation_run(simulation));
	assert_int_equal(simulation->pool.taken, 0);
	for (unsigned i = 0; i < simulation->stage_count; i++) {
		judge(trial, i);
		simulation->stages[i].consumer->destroy(simulation->stages[i].consumer);
		test_job_close(&trial->queries[i].test);
		table_free(&trial->queries[i].table);
	}
	for (unsigned i = 0; i < simulation->node_count; i++)
		buffer_free(&trial->streams[i]);
	memory_free(NULL, trial);
}

static void test_every_seed_is_exact_or_a_named_error(void **state)
{
	(void)state;
	for (batch.seed = batch.first_seed; batch.seed - batch.first_seed < batch.count;
	     batch.seed++)
		run_seed(batch.seed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_seed_is_exact_or_a_named_error)};

	if (argc == 3) {
		batch.first_seed = strtoull(argv[1], NULL, 10);
		batch.count = strtoull(argv[2], NULL, 10);
	}
	if (cmocka_run_group_tests(tests, NULL, NULL)) {
		printf("seed %" PRIu64 " failed; to run it again: %s %" PRIu64 " 1\n", batch.seed,
		       argv[0], batch.seed);
		return 1;
	}
	printf("%" PRIu64 " seeds: %" PRIu64 " queries were exact, and %" PRIu64
	       " failed by name of faults that never heal\n",
	       batch.count, batch.exact, batch.errors);
	return 0;
}
