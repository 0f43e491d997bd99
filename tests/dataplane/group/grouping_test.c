/* Groupings against the model, in one process and through the merge. */
#include <stdlib.h>

#include "tests/dataplane/group/model.h"
#include "tests/support/test.h"
#include "weir/dataplane/merge/merge.h"
#include "weir/storage/base/random.h"

#define AGGREGATES_MAX 6
#define STREAMS_MOST 5
#define ROOMY GIB
#define TIGHT (20 * MIB)
#define MANY UINT32_MAX
#define QUICK_SEEDS 120

struct grouping_case {
	const char *name;
	size_t rows;
	struct column_plan columns[TABLE_COLUMNS_MAX];
	size_t key_count;
	size_t aggregate_count;
	struct aggregate aggregates[AGGREGATES_MAX];
	size_t memory; /* for each worker */
	bool spills;
};

// clang-format off
static const struct grouping_case cases[] = {
	{"the headline shape", 300000,
	 {{SHAPE_SMALL, 8}, {SHAPE_SMALL, 16}, {SHAPE_IPV4, 200000}, {SHAPE_IPV4, 5000}},
	 2, 2, {COUNT_DISTINCT(2), COUNT_DISTINCT(3)}, ROOMY},
	{"no rows and no keys give one row", 0, {{SHAPE_ADDRESS, 9}},
	 0, 3, {COUNT_DISTINCT(0), COUNT_ROWS, PLAIN(MIN, 0)}, ROOMY},
	{"no rows give no groups", 0, {{SHAPE_SMALL, 9}}, 1, 1, {COUNT_ROWS}, ROOMY},
	{"no keys and no aggregates give one row", 9, {{SHAPE_SMALL, 9}}, 0, 0, {{0}}, ROOMY},
	{"a group of NULL values appears", 5000,
	 {{SHAPE_ADDRESS, 900, 5}, {SHAPE_IPV4, 9, 100}}, 1, 1, {COUNT_DISTINCT(1)}, ROOMY},
	{"NULL is a group beside every address and bigint", 9000,
	 {{SHAPE_IPV4, 4, 20}, {SHAPE_EXTREME, 4, 20}}, 2, 0, {{0}}, ROOMY},
	{"sums do not wrap", 50000, {{SHAPE_SMALL, 3}, {SHAPE_EXTREME, 5}},
	 1, 2, {PLAIN(SUM, 1), {AGGREGATE_SUM, true, COLUMN(1)}}, ROOMY},
	{"long text keys count apart", 3000, {{SHAPE_LONG_TEXT, 40, 3}, {SHAPE_LONG_TEXT, 900}},
	 1, 2, {COUNT_DISTINCT(1), PLAIN(MAX, 1)}, TIGHT, true},
	{"tuples count with their NULLs", 90000,
	 {{SHAPE_SMALL, 5}, {SHAPE_TRUE, 1, 30}, {SHAPE_ADDRESS, 300, 9}, {SHAPE_SMALL, 40, 9}},
	 1, 1, {{AGGREGATE_COUNT, true, 3, (const uint32_t[]){1, 2, 3}}}, ROOMY},
	{"keys of two words, with one field in both", 200000,
	 {{SHAPE_IPV4, 900, 2}, {SHAPE_IPV4, 30}, {SHAPE_SMALL, 5}, {SHAPE_IPV4, 40, 9}, {SHAPE_ADDRESS, 40}},
	 3, 4, {COUNT_DISTINCT(3), COUNT_DISTINCT(4), {AGGREGATE_SUM, true, COLUMN(2)}, PLAIN(MIN, 1)}, ROOMY},
	{"groups that differ only in their second words spill", 1200000,
	 {{SHAPE_CLUSTERED, 2}, {SHAPE_EXTREME, MANY}, {SHAPE_SMALL, 99}},
	 2, 2, {PLAIN(SUM, 2), COUNT_ROWS}, TIGHT, true},
	{"one giant group spills", 2000000, {{SHAPE_EXTREME, MANY}},
	 0, 1, {COUNT_DISTINCT(0)}, TIGHT, true},
	{"a million tiny groups spill", 1200000, {{SHAPE_IPV4, MANY}, {SHAPE_IPV4, 3}},
	 1, 2, {COUNT_DISTINCT(1), COUNT_ROWS}, TIGHT, true},
	{"repeats are compacted, not spilled", 2500000, {{SHAPE_EXTREME, 90000}},
	 0, 1, {COUNT_DISTINCT(0)}, TIGHT},
	{"clusters that the cuts cannot part are cut again", 700000, {{SHAPE_CLUSTERED, 500000}},
	 1, 0, {{0}}, 2 * TIGHT},
	{"sorted input gives each stream its own keys", 400000, {{SHAPE_SERIAL, 2}, {SHAPE_ADDRESS, 99}},
	 1, 1, {COUNT_DISTINCT(1)}, ROOMY},
};
// clang-format on

/* Feeds the streams in random order and pieces, and steps the shards at random between. */
static void merge_streams(struct job *job, const struct grouping *grouping, struct slice *input,
			  const struct buffer *streams, unsigned count, uint64_t seed,
			  struct answer *answer)
{
	struct stream_consumer *merge;
	size_t fed[STREAMS_MOST] = {0};
	struct error err;
	int state = CONSUMER_BUSY;

	assert_ok(merge_create(job, grouping, &input->source, count, &answer->sink, &merge, &err),
		  &err);
	while (state != CONSUMER_DONE) {
		unsigned stream = (unsigned)random_below(&seed, random_below(&seed, count) + 1);
		size_t size = 1 + random_below(&seed, random_below(&seed, 2) ? 40 : 40000);

		size = MIN(size, streams[stream].size - fed[stream]);
		if (size)
			assert_ok(merge->feed(merge, stream, streams[stream].data + fed[stream],
					      size, &err),
				  &err);
		fed[stream] += size;
		if (size && fed[stream] == streams[stream].size)
			assert_ok(merge->end(merge, stream, &err), &err);
		state = merge->step(merge, (unsigned)random_below(&seed, job->workers), &err);
		assert_ok(state, &err);
	}
	merge->destroy(merge);
}

static void check_case(const struct grouping_case *row, uint64_t seed, unsigned workers,
		       unsigned stream_count)
{
	struct grouping grouping = {row->key_count, row->aggregate_count, row->aggregates};
	struct buffer streams[STREAMS_MOST] = {{0}};
	struct answer expected;
	struct answer answer;
	struct test_job test;
	struct table table;
	struct error err;

	table_init(&table, row->columns, row->rows, seed);
	model_group(&table, &grouping, &expected);

	struct slice whole = table_slice(&table, 0, 1);

	answer_init(&answer);
	test_job_open(&test, row->memory * workers, UINT64_MAX, workers);
	assert_ok(grouping_run(&test.job, &grouping, &whole.source, &answer.sink, &err), &err);
	assert_same_answer(&answer, &expected);
	assert_int_equal(test.job.counters.spill_bytes > 0, row->spills);

	answer_init(&answer);
	for (unsigned stream = 0; stream < stream_count; stream++) {
		struct slice slice = table_slice(&table, stream, stream_count);

		slice_send(&slice, &test.job, &grouping, &streams[stream]);
	}
	merge_streams(&test.job, &grouping, &whole, streams, stream_count, seed, &answer);
	assert_same_answer(&answer, &expected);
	for (unsigned stream = 0; stream < stream_count; stream++)
		buffer_free(&streams[stream]);
	test_job_close(&test);
	table_free(&table);
}

static void test_case(void **state)
{
	const struct grouping_case *row = *state;

	check_case(row, 1, row->memory == ROOMY ? 3 : 1, 3);
}

static void choose_aggregate(struct aggregate *aggregate, const struct column_plan *plans,
			     uint32_t *columns, uint64_t *seed)
{
	columns[0] = (uint32_t)random_below(seed, TABLE_COLUMNS_MAX);
	columns[1] = (uint32_t)random_below(seed, TABLE_COLUMNS_MAX);
	*aggregate = (struct aggregate){AGGREGATE_COUNT, true, 1 + !random_below(seed, 4), columns};
	if (random_below(seed, 2))
		return;

	enum shape shape = plans[columns[0]].shape;

	*aggregate =
		(struct aggregate){random_below(seed, AGGREGATE_KIND_COUNT), false, 1, columns};
	aggregate->distinct = aggregate->kind != AGGREGATE_COUNT_ROWS && !random_below(seed, 3);
	if (aggregate->kind == AGGREGATE_SUM &&
	    (shape == SHAPE_TRUE || shape == SHAPE_HOURS || shape >= SHAPE_IPV4))
		aggregate->kind = AGGREGATE_MAX;
}

static void check_seed(uint64_t seed)
{
	static const uint32_t distincts[] = {1, 2, 3, 20, 256, 3000, 100000};
	struct grouping_case row = {.memory = ROOMY};
	uint32_t columns[AGGREGATES_MAX][2];

	row.rows = random_below(&seed, random_below(&seed, 12) ? 4000 : 130000);
	for (size_t i = 0; i < TABLE_COLUMNS_MAX; i++) {
		row.columns[i].shape = 1 + random_below(&seed, SHAPE_LONG_TEXT - 1);
		row.columns[i].distinct = distincts[random_below(&seed, COUNT_OF(distincts))];
		row.columns[i].null_percent = random_below(&seed, 2) ? 0 : random_below(&seed, 101);
	}
	row.key_count = random_below(&seed, 4);
	row.aggregate_count = random_below(&seed, AGGREGATES_MAX);
	for (size_t i = 0; i < row.aggregate_count; i++)
		choose_aggregate(&row.aggregates[i], row.columns, columns[i], &seed);

	unsigned workers = 1 + random_below(&seed, 3);
	unsigned streams = 1 + random_below(&seed, STREAMS_MOST);

	check_case(&row, seed, workers, streams);
}

static uint64_t current_seed;

/* WEIR_SEEDS asks for a longer run. */
static void random_groupings_match_the_model(void **state)
{
	const char *asked = getenv("WEIR_SEEDS");
	uint64_t seeds = asked ? strtoull(asked, NULL, 10) : QUICK_SEEDS;

	(void)state;
	for (current_seed = 1; current_seed <= seeds; current_seed++)
		check_seed(current_seed);
	current_seed = 0;
}

static int print_failed_seed(void **state)
{
	(void)state;
	if (current_seed)
		print_error("the seed was %" PRIu64 "\n", current_seed);
	return 0;
}

static void a_value_outside_its_bounds_is_an_error(void **state)
{
	struct column_plan columns[] = {{SHAPE_SMALL, 9}, {SHAPE_END}};
	struct grouping grouping = {.key_count = 1};
	struct answer answer;
	struct test_job test;
	struct table table;
	struct error err;

	(void)state;
	table_init(&table, columns, 1000, 1);
	table.bounds[0].max--;
	answer_init(&answer);
	test_job_open(&test, ROOMY, 0, 1);

	struct slice whole = table_slice(&table, 0, 1);

	assert_int_equal(grouping_run(&test.job, &grouping, &whole.source, &answer.sink, &err),
			 -ENOTRECOVERABLE);
	assert_int_equal(answer.rows, 0);
	test_job_close(&test);
	table_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(random_groupings_match_the_model, print_failed_seed),
		cmocka_unit_test(a_value_outside_its_bounds_is_an_error),
	};

	return run_cases(cases, test_case) + cmocka_run_group_tests(tests, NULL, NULL);
}
