/* The filter of repeated rows keeps one of each row, and little more where that is easy. */
#include "dataplane/group/repeat_filter.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/builder.h"

#define VALUES_MAX 64

static const struct repeats_case {
	const char *name;
	uint64_t values[2]; /* how many different ones each column has */
	bool has_nulls;
	size_t kept_max;
} cases[] = {
	{"equal rows become one", {1, 1}, false, 1},
	{"NULL is not zero", {1, 1}, true, BATCH_ROWS},
	{"rows that differ in the second column stay", {1, 9}, false, 9},
	{"frequent rows go", {4, 4}, false, BATCH_ROWS / 4},
	{"rows that share a slot stay", {VALUES_MAX, VALUES_MAX}, true, BATCH_ROWS},
};

typedef bool row_marks[VALUES_MAX][VALUES_MAX][2];

static void mark_rows(const struct batch *batch, row_marks marks)
{
	const struct vector *columns = batch->columns;

	for (size_t row = 0; row < batch->rows; row++)
		marks[columns[0].values[row]][columns[1].values[row]]
		     [vector_is_null(&columns[1], row)] = true;
}

static void keeps_every_distinct_row(void **state)
{
	const struct repeats_case *test = *state;
	struct repeat_filter *filter = repeat_filter_create(&(struct grouping){2}, NULL);
	static struct vector_store stores[2];
	struct vector columns[] = {{TYPE_INT8, stores[0].values},
				   {TYPE_INT8, stores[1].values, stores[1].nulls}};
	struct batch batch = {BATCH_ROWS, 2, columns};
	row_marks given = {0}, kept = {0};
	uint64_t seed = 1;

	for (size_t row = 0; row < BATCH_ROWS; row++) {
		stores[1].nulls[row] = test->has_nulls && random_below(&seed, 2);
		for (size_t i = 0; i < 2; i++)
			stores[i].values[row] =
				stores[i].nulls[row] ? 0
						     : (datum)random_below(&seed, test->values[i]);
	}
	mark_rows(&batch, given);
	batch = repeat_filter_apply(filter, &batch);
	mark_rows(&batch, kept);
	assert_memory_equal(given, kept, sizeof(given));
	assert_in_range(batch.rows, 1, test->kept_max);
	repeat_filter_destroy(filter);
}

int main(void)
{
	return run_cases(cases, keeps_every_distinct_row);
}
