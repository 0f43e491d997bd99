#include "tests/dataplane/group/model.h"

#include <stdlib.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/io/spill.h"
#include "weir/storage/types/value.h"

struct order {
	const struct table *table;
	const uint32_t *columns;
	size_t count;
};

static uint64_t add_value(uint64_t hash, enum type type, datum value, bool null)
{
	return random_mix(hash + type + (null ? 1 : random_mix(value_hash(type, value))));
}

static int add_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		    struct error *err)
{
	struct answer *answer = CONTAINER_OF(sink, struct answer, sink);
	uint64_t digest = 0;

	(void)worker, (void)err;
	for (size_t row = 0; row < batch->rows; row++) {
		uint64_t hash = 0;

		for (size_t i = 0; i < batch->column_count; i++) {
			const struct vector *column = &batch->columns[i];

			hash = add_value(hash, column->type, column->values[row],
					 vector_is_null(column, row));
		}
		digest += hash;
	}
	answer->rows += batch->rows;
	answer->digest += digest;
	return 0;
}

void answer_init(struct answer *answer)
{
	*answer = (struct answer){.sink = {add_rows}};
}

void assert_same_answer(const struct answer *actual, const struct answer *expected)
{
	assert_int_equal(actual->rows, expected->rows);
	assert_int_equal(actual->digest, expected->digest);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct order *order = context;
	uint32_t one = *(const uint32_t *)left;
	uint32_t other = *(const uint32_t *)right;
	int result = 0;

	for (size_t i = 0; result == 0 && i < order->count; i++) {
		const struct vector *column = &order->table->columns[order->columns[i]];

		result = vector_is_null(column, one) - vector_is_null(column, other);
		if (result == 0 && !vector_is_null(column, one))
			result = value_compare(column->type, column->values[one],
					       column->values[other]);
	}
	return result;
}

static datum fold_value(enum aggregate_kind kind, enum type type, datum so_far, datum value,
			struct arena *arena)
{
	struct error err;

	if (kind != AGGREGATE_SUM)
		return (value_compare(type, value, so_far) < 0) == (kind == AGGREGATE_MIN) ? value
											   : so_far;
	if (type == TYPE_FLOAT8)
		return datum_from_double(datum_to_double(so_far) + datum_to_double(value));
	if (type == TYPE_NUMERIC)
		assert_ok(value_add(type, so_far, value, arena, &value, &err), &err);
	return value;
}

static uint64_t add_aggregate(uint64_t hash, const struct table *table,
			      const struct aggregate *aggregate, uint32_t *rows, size_t count,
			      struct arena *arena)
{
	if (aggregate->kind == AGGREGATE_COUNT_ROWS)
		return add_value(hash, TYPE_INT8, (datum)count, false);

	struct order order = {table, aggregate->columns, aggregate->column_count};
	const struct vector *column = &table->columns[aggregate->columns[0]];
	enum type type = column->type;
	__int128 sum = 0;
	datum result = 0;
	datum seen = 0;

	if (aggregate->distinct)
		qsort_r(rows, count, sizeof(*rows), compare_rows, &order);
	for (size_t i = 0; i < count; i++) {
		datum value = column->values[rows[i]];

		if (vector_is_null(column, rows[i]) ||
		    (aggregate->distinct && i > 0 &&
		     compare_rows(&rows[i - 1], &rows[i], &order) == 0))
			continue;
		sum += value;
		result = seen++ ? fold_value(aggregate->kind, type, result, value, arena) : value;
	}
	if (aggregate->kind == AGGREGATE_COUNT)
		return add_value(hash, TYPE_INT8, seen, false);
	if (aggregate->kind == AGGREGATE_SUM && type == TYPE_INT4)
		return add_value(hash, TYPE_INT8, (datum)sum, !seen);
	if (aggregate->kind == AGGREGATE_SUM && type == TYPE_INT8)
		return add_value(hash, TYPE_NUMERIC, numeric_from_int128(sum, arena), !seen);
	return add_value(hash, type, result, !seen);
}

static void add_group(const struct table *table, const struct grouping *grouping, uint32_t *rows,
		      size_t count, struct answer *answer)
{
	struct arena arena = {0};
	uint64_t hash = 0;

	for (size_t i = 0; i < grouping->key_count; i++)
		hash = add_value(hash, table->types[i], table->columns[i].values[rows[0]],
				 vector_is_null(&table->columns[i], rows[0]));
	for (size_t i = 0; i < grouping->aggregate_count; i++)
		hash = add_aggregate(hash, table, &grouping->aggregates[i], rows, count, &arena);
	answer->rows++;
	answer->digest += hash;
	arena_free(&arena);
}

void model_group(const struct table *table, const struct grouping *grouping, struct answer *answer)
{
	static const uint32_t keys[TABLE_COLUMNS_MAX] = {0, 1, 2, 3, 4, 5, 6, 7};
	struct order order = {table, keys, grouping->key_count};
	uint32_t *rows = memory_alloc(NULL, table->rows * sizeof(*rows));

	answer_init(answer);
	for (uint32_t row = 0; row < table->rows; row++)
		rows[row] = row;
	if (grouping->key_count)
		qsort_r(rows, table->rows, sizeof(*rows), compare_rows, &order);
	else if (table->rows == 0)
		add_group(table, grouping, rows, 0, answer);
	for (size_t first = 0, end = 0; first < table->rows; first = end) {
		while (end < table->rows && compare_rows(&rows[first], &rows[end], &order) == 0)
			end++;
		add_group(table, grouping, rows + first, end - first, answer);
	}
	memory_free(NULL, rows);
}

void test_job_open(struct test_job *test, size_t memory_limit, uint64_t spill_limit,
		   unsigned workers)
{
	struct spill_area *area;
	struct error err;

	test->folder = test_make_folder();
	assert_ok(spill_area_open(test->folder, spill_limit, &area, &err), &err);
	job_init(&test->job, NULL, memory_limit, workers, area);
}

void test_job_close(struct test_job *test)
{
	assert_int_equal(test->job.budget.used, 0);
	assert_in_range(test->job.budget.peak, 0, test->job.budget.limit);
	job_finish(&test->job);
	spill_area_close(test->job.spill);
	test_remove_folder(test->folder);
}
