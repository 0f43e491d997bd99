/* Selecting, gathering and building batches, and their bounds. */
#include "weir/storage/types/builder.h"

#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

static void selection_keeps_the_true_rows(void **state)
{
	static struct vector_store store;
	uint64_t seed = 1;

	(void)state;
	for (size_t rows = 0; rows <= BATCH_ROWS; rows++) {
		datum truths[BATCH_ROWS];
		uint16_t selection[BATCH_ROWS];
		size_t kept = 0;

		for (size_t row = 0; row < rows; row++) {
			truths[row] = random_below(&seed, 4) < (rows + 2) % 5;
			store.nulls[row] = row % 7 == 0;
			store.values[row] = store.nulls[row] ? 0 : (datum)row;
		}

		size_t count = vector_select(&(struct vector){TYPE_BOOL, truths}, rows, selection);
		struct vector gathered =
			vector_gather(&(struct vector){TYPE_INT8, store.values, store.nulls},
				      selection, count, &store);

		for (size_t row = 0; row < rows; row++) {
			if (!truths[row])
				continue;
			assert_int_equal(vector_is_null(&gathered, kept), row % 7 == 0);
			assert_int_equal(gathered.values[kept++], row % 7 ? row : 0);
		}
		assert_int_equal(kept, count);
	}
}

static void marks_choose_and_clear_rows_as_plain_loops_do(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t rows = 0; rows <= BATCH_ROWS; rows += 1 + rows / 8) {
		uint8_t marks[BATCH_ROWS] = {0};
		datum values[BATCH_ROWS] = {0};
		uint16_t marked[BATCH_ROWS];
		uint16_t boxed[BATCH_ROWS];
		size_t found = 0;

		for (size_t row = 0; row < rows; row++) {
			marks[row] = random_below(&seed, 3) == 0;
			values[row] = marks[row] ? -1 - (datum)row : 1 + (datum)row;
		}

		size_t count = marks_select(marks, 1, rows, marked);

		assert_int_equal(boxed_select(values, rows, boxed), count);
		assert_memory_equal(boxed, marked, count * sizeof(*marked));
		values_clear_nulls(values, marks, rows);
		for (size_t row = 0; row < rows; row++) {
			assert_int_equal(values[row], marks[row] ? 0 : 1 + row);
			if (marks[row])
				assert_int_equal(marked[found++], row);
		}
		assert_int_equal(found, count);
	}
}

static void builder_owns_its_blobs(void **state)
{
	static struct vector_store store;
	static const char text[] = "too long to lie inline";
	struct budget budget;
	struct arena arena = {0};
	struct batch_builder builder;
	struct vector column = vector_repeat(TYPE_TEXT, datum_from_text(&arena, text, strlen(text)),
					     false, BATCH_ROWS, &store);
	struct batch batch = {BATCH_ROWS, 1, &column};

	(void)state;
	budget_init(&budget, NULL, SIZE_MAX);
	batch_builder_init(&builder, &budget, &column.type, 1);
	assert_int_equal(batch_builder_append(&builder, &batch, 1000), 24);
	assert_null(batch_builder_view(&builder).columns->nulls);
	batch_builder_set_null(&builder, 0);
	assert_false(batch_builder_end_row(&builder));
	assert_int_equal(batch_builder_append(&builder, &batch, 0), BATCH_ROWS - 25);
	memset((void *)datum_blob(store.values[0])->bytes, 0, strlen(text));
	arena_free(&arena);
	batch = batch_builder_view(&builder);
	assert_int_equal(batch.rows, BATCH_ROWS);
	assert_true(vector_is_null(batch.columns, 24));
	assert_memory_equal(datum_to_text(&batch.columns->values[BATCH_ROWS - 1]).data, text,
			    strlen(text));
	batch_builder_free(&builder);
	assert_int_equal(budget.used, 0);
}

static const struct union_case {
	const char *name;
	struct bounds one;
	struct bounds other;
	struct bounds both;
} union_cases[] = {
	{"steps that line up are kept", {0, 60, 20}, {100, 200, 20}, {0, 200, 20}},
	{"steps that do not are divided", {0, 60, 20}, {5, 45, 20}, {0, 60, 5}},
	{"one value does not spoil a step", {0, 60, 20}, {80, 80, 1}, {0, 80, 20}},
	{"one value twice has a step of 1", {7, 7, 1}, {7, 7, 1}, {7, 7, 1}},
	{"no values change nothing", {INT64_MAX, INT64_MIN, 1}, {3, 9, 3}, {3, 9, 3}},
	{"the extremes are far apart",
	 {INT64_MIN, INT64_MIN, 1},
	 {INT64_MAX, INT64_MAX, 1},
	 {INT64_MIN, INT64_MAX, UINT64_MAX}},
};

static void bounds_unite(void **state)
{
	const struct union_case *test = *state;
	struct bounds bounds = test->one;

	bounds_add_bounds(&bounds, &test->other);
	assert_int_equal(bounds.min, test->both.min);
	assert_int_equal(bounds.max, test->both.max);
	assert_int_equal(bounds.step, test->both.step);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(selection_keeps_the_true_rows),
		cmocka_unit_test(marks_choose_and_clear_rows_as_plain_loops_do),
		cmocka_unit_test(builder_owns_its_blobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) + run_cases(union_cases, bounds_unite) !=
	       0;
}
