/* The soak's judges must find the faults that they are there for. */
#include "tests/soak/question.h"
#include "tests/soak/trend.h"
#include "tests/support/test.h"

/* Batches 16 to 39 and 41 are known to be in. Up to 43 are being loaded, and up to 31 deleted. */
static const struct witness_case {
	const char *name;
	uint32_t first;
	uint32_t last;
	uint32_t missing;
	const char *fault;
} witnesses[] = {
	{"what is under way may not have happened", 16, 41, 40},
	{"or it may have", 32, 43},
	{"an old batch is lost", 16, 41, 20, "batch 20 is lost"},
	{"the latest acknowledged batch is lost", 16, 40, 0, "batch 41 is lost"},
	{"a deletion is half done", 24, 41, 0, "batch 16 is lost"},
	{"a deletion goes too far", 33, 41, 0, "batch 32 is lost"},
	{"deleted rows come back", 15, 41, 0, "batch 15 was deleted, and is back"},
	{"rows come from nowhere", 16, 44, 0, "batch 44 was never sent"},
};

static char *witness(struct history *history, const struct witness_case *test)
{
	uint32_t batches[64];
	size_t count = 0;

	for (uint32_t batch = test->first; batch <= test->last; batch++)
		if (batch != test->missing)
			batches[count++] = batch;
	return history_witness(history, history_known(history), batches, count,
			       &(struct contents){0});
}

static void test_witness(void **state)
{
	const struct witness_case *test = *state;
	struct history history = {.known = {16, 40, 2}, .tried = {32, 44}};
	g_autofree char *fault = witness(&history, test);

	assert_string_equal(fault ?: "", test->fault ?: "");
}

static void a_load_that_was_seen_is_in_for_good(void **state)
{
	struct history history = {.known = {16, 40}, .tried = {16, 41}};

	(void)state;
	assert_null(witness(&history, &(struct witness_case){.first = 16, .last = 40}));

	g_autofree char *fault = witness(&history, &(struct witness_case){.first = 16, .last = 39});

	assert_string_equal(fault, "batch 40 is lost");
}

/* Batch 1 has one row. */
static void one_row_makes_an_answer_differ(void **state)
{
	const struct question question = {MEASURE_BOTH, FIELD_TAG, 1, {FIELD_DEVICE}};
	const struct period always = {0, INT32_MAX};
	g_autoptr(GPtrArray) fewer = question_answer(&question, always, 1, (struct contents){0, 1});
	g_autoptr(GPtrArray) more = question_answer(&question, always, 1, (struct contents){0, 2});
	g_autofree char *difference = answers_differ(fewer, more);

	(void)state;
	assert_non_null(difference);
	assert_null(answers_differ(more, more));
}

static const struct trend_case {
	const char *name;
	double readings[3 * TREND_PARTS];
	bool is_flat;
} trends[] = {
	{"warming up and peaks are flat", {1, 9, 30, 50, 50, 50, 99, 51, 50, 52, 99, 50}, true},
	{"a steady leak is not", {50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61}, false},
	{"nor is one that a restart ends", {50, 50, 50, 50, 50, 50, 70, 80, 90, 50, 50, 50}, false},
};

static void test_trend(void **state)
{
	const struct trend_case *test = *state;

	assert_int_equal(trend_is_flat(trend_of(test->readings, COUNT_OF(test->readings)), 0.05, 2),
			 test->is_flat);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_load_that_was_seen_is_in_for_good),
		cmocka_unit_test(one_row_makes_an_answer_differ),
	};

	return run_cases(witnesses, test_witness) + run_cases(trends, test_trend) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
