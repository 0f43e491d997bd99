/* How the merge treats streams that are early, late, cut short or damaged. */
#include "weir/dataplane/merge/merge.h"

#include "tests/dataplane/group/model.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"

#define STREAMS 3
#define SHARDS 2
#define STRAGGLER (STREAMS - 1)
#define FRAME_SIZE 1400

static const struct aggregate aggregates[] = {COUNT_DISTINCT(1), PLAIN(MAX, 2), PLAIN(SUM, 0)};
static const struct grouping grouping = {1, COUNT_OF(aggregates), aggregates};

struct rig {
	struct table table;
	struct answer expected;
	struct buffer streams[STREAMS];

	struct test_job test;
	struct stream_consumer *merge;
	struct answer answer;
	size_t fed[STREAMS];
	struct error err;
};

static struct rig *make_rig(size_t rows, enum shape values)
{
	struct column_plan columns[] = {
		{SHAPE_SMALL, 64}, {values, UINT32_MAX, 1}, {SHAPE_TEXT, 99}, {SHAPE_END}};
	struct rig *rig = memory_zalloc(NULL, sizeof(*rig));

	table_init(&rig->table, columns, rows, 7);
	model_group(&rig->table, &grouping, &rig->expected);
	test_job_open(&rig->test, GIB, 0, SHARDS);
	for (unsigned stream = 0; stream < STREAMS; stream++) {
		struct slice slice = table_slice(&rig->table, stream, STREAMS);

		slice_send(&slice, &rig->test.job, &grouping, &rig->streams[stream]);
	}
	test_job_close(&rig->test);
	return rig;
}

static int set_up_large(void **state)
{
	*state = make_rig(2500000, SHAPE_EXTREME);
	return 0;
}

static int set_up_small(void **state)
{
	*state = make_rig(600, SHAPE_ADDRESS);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	for (unsigned stream = 0; stream < STREAMS; stream++)
		buffer_free(&rig->streams[stream]);
	table_free(&rig->table);
	memory_free(NULL, rig);
	return 0;
}

static void open_merge(struct rig *rig, size_t memory, uint64_t spill)
{
	struct slice input = table_slice(&rig->table, 0, 1);

	memset(rig->fed, 0, sizeof(rig->fed));
	answer_init(&rig->answer);
	test_job_open(&rig->test, memory, spill, SHARDS);
	assert_ok(merge_create(&rig->test.job, &grouping, &input.source, STREAMS, &rig->answer.sink,
			       &rig->merge, &rig->err),
		  &rig->err);
}

static void close_merge(struct rig *rig)
{
	rig->merge->destroy(rig->merge);
	test_job_close(&rig->test);
}

/* Steps every shard until none is busy, and returns the state. */
static int settle(struct rig *rig)
{
	for (unsigned shard = 0, waiting = 0; waiting < SHARDS; shard = (shard + 1) % SHARDS) {
		int state = rig->merge->step(rig->merge, shard, &rig->err);

		if (state < 0 || state == CONSUMER_DONE)
			return state;
		waiting = state == CONSUMER_WAITING ? waiting + 1 : 0;
	}
	return CONSUMER_WAITING;
}

/* Feeds a stream up to an offset, or until it has no room. Returns the merge's state. */
static int feed(struct rig *rig, unsigned stream, size_t until)
{
	const struct buffer *bytes = &rig->streams[stream];
	size_t *fed = &rig->fed[stream];

	for (until = MIN(until, bytes->size); *fed < until;) {
		size_t size =
			MIN(MIN(until - *fed, FRAME_SIZE), rig->merge->room(rig->merge, stream));

		if (size == 0)
			break;
		TRY(rig->merge->feed(rig->merge, stream, bytes->data + *fed, size, &rig->err));
		*fed += size;
		if (*fed == bytes->size)
			TRY(rig->merge->end(rig->merge, stream, &rig->err));
		TRY(settle(rig));
	}
	return settle(rig);
}

static int finish(struct rig *rig)
{
	int state = CONSUMER_WAITING;

	for (unsigned round = 0; state == CONSUMER_WAITING && round < 10000; round++)
		state = feed(rig, round % STREAMS, SIZE_MAX);
	return state;
}

static void finish_exactly(struct rig *rig)
{
	assert_int_equal(finish(rig), CONSUMER_DONE);
	assert_same_answer(&rig->answer, &rig->expected);
	close_merge(rig);
}

static void groups_are_final_before_the_streams_end(void **state)
{
	struct rig *rig = *state;

	open_merge(rig, GIB, 0);
	for (unsigned stream = 0; stream < STREAMS; stream++)
		assert_int_equal(feed(rig, stream, rig->streams[stream].size / 2),
				 CONSUMER_WAITING);
	assert_in_range(rig->answer.rows, rig->expected.rows / 3, rig->expected.rows * 2 / 3);
	finish_exactly(rig);
}

static void fast_streams_spill_and_finish_before_a_straggler_starts(void **state)
{
	struct rig *rig = *state;

	open_merge(rig, 12 * MIB, GIB);
	for (unsigned stream = 0; stream < STRAGGLER; stream++) {
		assert_int_equal(feed(rig, stream, SIZE_MAX), CONSUMER_WAITING);
		assert_int_equal(rig->fed[stream], rig->streams[stream].size);
	}
	assert_int_equal(rig->answer.rows, 0);
	assert_true(rig->test.job.counters.spill_bytes > 0);
	finish_exactly(rig);
}

/* Shard 0 keeps a low range open, so nothing that shard 1 reads back can be released. */
static void a_shard_does_not_run_out_of_memory_ahead_of_a_stalled_one(void **state)
{
	struct rig *rig = *state;
	const struct buffer *last = &rig->streams[STRAGGLER];
	int result;

	open_merge(rig, 12 * MIB, GIB);
	for (unsigned stream = 0; stream < STRAGGLER; stream++)
		assert_int_equal(feed(rig, stream, SIZE_MAX), CONSUMER_WAITING);
	rig->fed[STRAGGLER] = last->size - 1;
	assert_ok(rig->merge->feed(rig->merge, STRAGGLER, last->data, last->size - 1, &rig->err),
		  &rig->err);
	while ((result = rig->merge->step(rig->merge, 1, &rig->err)) == CONSUMER_BUSY)
		;
	assert_int_equal(result, CONSUMER_WAITING);
	finish_exactly(rig);
}

static void at_the_spill_limit_only_the_straggler_has_credit(void **state)
{
	struct rig *rig = *state;

	open_merge(rig, 12 * MIB, MIB);
	for (unsigned stream = 0; stream < STRAGGLER; stream++)
		assert_int_equal(feed(rig, stream, SIZE_MAX), CONSUMER_WAITING);
	assert_true(rig->fed[0] < rig->streams[0].size);
	assert_int_equal(rig->merge->room(rig->merge, 0), 0);
	assert_true(rig->merge->room(rig->merge, STRAGGLER) > 0);
	finish_exactly(rig);
}

static void streams_that_are_all_ahead_of_the_shards_wait_and_do_not_spill(void **state)
{
	struct rig *rig = *state;
	bool any_room = true;

	open_merge(rig, 12 * MIB, GIB);
	while (any_room) {
		any_room = false;
		for (unsigned stream = 0; stream < STREAMS; stream++) {
			if (rig->merge->room(rig->merge, stream) < FRAME_SIZE)
				continue;
			assert_true(rig->fed[stream] + FRAME_SIZE < rig->streams[stream].size);
			assert_ok(rig->merge->feed(rig->merge, stream,
						   rig->streams[stream].data + rig->fed[stream],
						   FRAME_SIZE, &rig->err),
				  &rig->err);
			rig->fed[stream] += FRAME_SIZE;
			any_room = true;
		}
	}
	assert_in_range(rig->test.job.counters.spill_bytes, 0, STREAMS * 64 * KIB);
	finish_exactly(rig);
}

static void a_stream_that_ends_within_a_block_is_an_error(void **state)
{
	struct rig *rig = *state;

	open_merge(rig, GIB, 0);
	assert_int_equal(feed(rig, 0, rig->streams[0].size - 1), CONSUMER_WAITING);
	assert_int_equal(rig->merge->end(rig->merge, 0, &rig->err), -EBADMSG);
	close_merge(rig);
}

static void tuples_packed_by_other_bounds_are_refused(void **state)
{
	struct rig *rig = *state;

	rig->table.bounds[0].min--;
	open_merge(rig, GIB, 0);
	rig->table.bounds[0].min++;
	assert_int_equal(finish(rig), -EPROTO);
	close_merge(rig);
}

/* The transport's checksums catch damage; a forged capture gets past them. */
static void damaged_bytes_never_crash_or_hang_the_merge(void **state)
{
	struct rig *rig = *state;
	uint64_t seed = 1;
	unsigned refused = 0;

	for (unsigned round = 0; round < 600; round++) {
		uint8_t *byte = rig->streams[0].data + random_below(&seed, rig->streams[0].size);
		uint8_t flip = (uint8_t)(1 << random_below(&seed, 8));

		*byte ^= flip;
		open_merge(rig, GIB, 0);

		int result = finish(rig);

		assert_true(result < 0 || result == CONSUMER_DONE);
		refused += result < 0;
		close_merge(rig);
		*byte ^= flip;
	}
	assert_true(refused > 0);
}

int main(void)
{
	const struct CMUnitTest timing[] = {
		cmocka_unit_test(groups_are_final_before_the_streams_end),
		cmocka_unit_test(fast_streams_spill_and_finish_before_a_straggler_starts),
		cmocka_unit_test(streams_that_are_all_ahead_of_the_shards_wait_and_do_not_spill),
		cmocka_unit_test(a_shard_does_not_run_out_of_memory_ahead_of_a_stalled_one),
		cmocka_unit_test(at_the_spill_limit_only_the_straggler_has_credit),
	};
	const struct CMUnitTest damage[] = {
		cmocka_unit_test(a_stream_that_ends_within_a_block_is_an_error),
		cmocka_unit_test(tuples_packed_by_other_bounds_are_refused),
		cmocka_unit_test(damaged_bytes_never_crash_or_hang_the_merge),
	};

	return cmocka_run_group_tests(timing, set_up_large, tear_down) +
	       cmocka_run_group_tests(damage, set_up_small, tear_down);
}
