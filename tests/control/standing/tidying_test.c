#include "control/standing/tidying.h"

#include "tests/support/test.h"

#define FIRST 100
#define KEPT 50

static const struct tidying_case {
	const char *name;
	struct bounds times;
	size_t rewritten_count;
	size_t removed_count;
} cases[] = {
	{"open panes stay", {100, 120}, 0, 0},
	{"closed panes are dropped unread", {10, 99}, 0, 1},
	{"a segment that is mostly open stays", {90, 120}, 0, 0},
	{"one that is mostly closed is written again", {70, 120}, 1, 1},
	{"a far future row keeps no closed pane", {40, INT64_MAX}, 1, 1},
	{"rows with no time are not dropped", {10, 99, .has_null = true}, 1, 1},
	{"nor written again and again", {INT64_MAX, INT64_MIN, .has_null = true}, 0, 0},
};

static void test_one_segment(void **state)
{
	const struct tidying_case *test = *state;
	struct segment_info segment = {.rows = 1, .bounds_count = 1, .bounds = &test->times};
	struct arena arena = {0};
	struct tidying tidying =
		tidying_plan(&(struct catalog_table){.segment_count = 1, .segments = &segment},
			     FIRST, KEPT, &arena);

	assert_int_equal(tidying.rewritten_count, test->rewritten_count);
	assert_int_equal(tidying.removed_count, test->removed_count);
	arena_free(&arena);
}

static void a_stream_of_loads_leaves_few_segments_and_is_seldom_rewritten(void **state)
{
	enum {
		LOADS = 500,
		LOAD_ROWS = 2000
	};
	struct segment_info segments[LOADS];
	struct catalog_table table = {.segments = segments};
	uint64_t rows_written = 0;

	(void)state;
	for (uint64_t load = 0; load < LOADS; load++) {
		struct arena arena = {0};
		struct tidying tidying = tidying_plan(&table, INT64_MIN, KEPT, &arena);
		struct segment_info added = {{load}, .rows = LOAD_ROWS};

		for (size_t i = 0; i < tidying.removed_count; i++) {
			size_t at = 0;

			while (segments[at].id.write != tidying.removed[i].id.write)
				at++;
			added.rows += segments[at].rows;
			segments[at] = segments[--table.segment_count];
		}
		segments[table.segment_count++] = added;
		rows_written += added.rows;
		assert_in_range(table.segment_count, 1, 16);
		arena_free(&arena);
	}
	assert_in_range(rows_written, LOADS * LOAD_ROWS, 10 * LOADS * LOAD_ROWS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_of_loads_leaves_few_segments_and_is_seldom_rewritten),
	};

	return run_cases(cases, test_one_segment) + cmocka_run_group_tests(tests, NULL, NULL);
}
