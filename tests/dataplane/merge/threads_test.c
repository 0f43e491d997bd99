/* The merge with a thread for each stream and for each shard, which is what TSan needs to see. */
#include <glib.h>

#include "tests/dataplane/group/model.h"
#include "tests/support/test.h"
#include "weir/dataplane/merge/merge.h"

#define STREAMS 3
#define SHARDS 3
#define FRAME_SIZE 1400
#define IDLE_US 100
#define TIGHT (12 * MIB)

static const struct aggregate aggregates[] = {COUNT_DISTINCT(1), COUNT_ROWS};
static const struct grouping grouping = {1, COUNT_OF(aggregates), aggregates};

// clang-format off
static const struct threads_case {
	const char *name;
	size_t rows;
	struct column_plan columns[3];
	bool straggles; /* the last stream starts when the others have ended, and memory is short */
} cases[] = {
	{"shards stitch one giant group", 300000, {{SHAPE_TRUE, 1}, {SHAPE_EXTREME, UINT32_MAX}}},
	{"shards give out many tiny groups", 150000, {{SHAPE_IPV4, UINT32_MAX}, {SHAPE_ADDRESS, 30}}},
	{"shards read back what was spilled for a straggler", 3000,
	 {{SHAPE_SMALL, 9}, {SHAPE_LONG_TEXT, UINT32_MAX}}, true},
};
// clang-format on

struct rig {
	const struct threads_case *row;
	struct buffer streams[STREAMS];
	struct test_job test;
	struct stream_consumer *merge;
	atomic_uint ended_count;
};

static int feed(struct rig *rig, unsigned stream, struct error *err)
{
	struct stream_consumer *merge = rig->merge;
	struct span rest = {rig->streams[stream].data, rig->streams[stream].size};

	while (rest.size) {
		size_t size = MIN(rest.size, FRAME_SIZE);
		bool is_held = rig->row->straggles && stream == STREAMS - 1 &&
			       rig->ended_count < STREAMS - 1;

		TRY(job_check(&rig->test.job, err));
		if (is_held || merge->room(merge, stream) < size)
			g_usleep(IDLE_US);
		else
			TRY(merge->feed(merge, stream, span_take(&rest, size), size, err));
	}
	rig->ended_count++;
	return merge->end(merge, stream, err);
}

static int step(struct rig *rig, unsigned shard, struct error *err)
{
	for (int state; (state = rig->merge->step(rig->merge, shard, err)) != CONSUMER_DONE;) {
		TRY(state);
		if (state == CONSUMER_WAITING)
			g_usleep(IDLE_US);
	}
	return 0;
}

struct part {
	struct rig *rig;
	unsigned number;
	GThread *thread;
};

static void *play_part(void *argument)
{
	const struct part *part = argument;
	struct error err;
	int rc = part->number < STREAMS ? feed(part->rig, part->number, &err)
					: step(part->rig, part->number - STREAMS, &err);

	if (rc < 0)
		job_fail(&part->rig->test.job, rc, &err);
	return NULL;
}

static void merge_on_threads(struct rig *rig, struct slice *whole, struct answer *answer)
{
	size_t withheld = rig->row->straggles ? GIB - TIGHT : 0;
	struct part parts[STREAMS + SHARDS];
	struct error err;

	test_job_open(&rig->test, GIB, GIB, SHARDS);
	/* The merge plans for what is left now. Its peak varies with timing, and must not fail it.
	 */
	budget_charge(&rig->test.job.budget, withheld);
	assert_ok(merge_create(&rig->test.job, &grouping, &whole->source, STREAMS, &answer->sink,
			       &rig->merge, &err),
		  &err);
	budget_refund(&rig->test.job.budget, withheld);
	for (unsigned i = 0; i < COUNT_OF(parts); i++) {
		parts[i] = (struct part){rig, i};
		parts[i].thread = g_thread_new("part", play_part, &parts[i]);
	}
	for (unsigned i = 0; i < COUNT_OF(parts); i++)
		g_thread_join(parts[i].thread);
	assert_ok(job_check(&rig->test.job, &err), &err);
	assert_int_equal(rig->test.job.counters.spill_bytes > 0, rig->row->straggles);
	rig->merge->destroy(rig->merge);
	test_job_close(&rig->test);
}

static void test_case(void **state)
{
	struct rig rig = {*state};
	struct answer expected, answer;
	struct table table;

	table_init(&table, rig.row->columns, rig.row->rows, 7);
	model_group(&table, &grouping, &expected);
	test_job_open(&rig.test, GIB, 0, SHARDS);
	for (unsigned stream = 0; stream < STREAMS; stream++) {
		struct slice slice = table_slice(&table, stream, STREAMS);

		slice_send(&slice, &rig.test.job, &grouping, &rig.streams[stream]);
	}
	test_job_close(&rig.test);

	struct slice whole = table_slice(&table, 0, 1);

	answer_init(&answer);
	merge_on_threads(&rig, &whole, &answer);
	assert_same_answer(&answer, &expected);
	for (unsigned stream = 0; stream < STREAMS; stream++)
		buffer_free(&rig.streams[stream]);
	table_free(&table);
}

int main(void)
{
	return run_cases(cases, test_case);
}
