#include <stdlib.h>

#include "dataplane/group/cuts.h"
#include "dataplane/group/head_set.h"
#include "dataplane/group/sort.h"
#include "dataplane/group/tuple_table.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"

#define KEYS_MAX 20000

struct keys_case {
	const char *name;
	uint64_t low;
	unsigned bits;	/* in which the keys differ */
	unsigned shift; /* low bits that are zero */
	bool skewed;
};

static const struct keys_case cases[] = {
	{"equal keys", 12345, 0, 0},
	{"dense keys from zero", 0, 12, 0},
	{"32-bit keys across a 32-bit edge", (uint64_t)3 << 55, 32, 24},
	{"skewed 32-bit keys", 0, 32, 0, true},
	{"33-bit keys", 0, 33, 31},
	{"keys up to the last", UINT64_MAX << 20, 20, 0},
	{"64-bit keys", 0, 64, 0},
	{"skewed 64-bit keys", 0, 64, 0, true},
};

static struct interval interval_of(const struct keys_case *row)
{
	return (struct interval){
		row->low,
		row->low + (row->bits ? UINT64_MAX >> (64 - row->bits) << row->shift : 0)};
}

/* A third are repeats, and both ends of the interval are among them. */
static void make_keys(const struct keys_case *row, uint64_t seed, uint64_t *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = row->bits ? random_next(&seed) >> (64 - row->bits) : 0;

		offset >>= row->skewed ? random_below(&seed, 64) : 0;
		keys[i] = row->low + (offset << row->shift);
		if (i < 2)
			keys[i] = i ? interval_of(row).low : interval_of(row).high;
		else if (random_below(&seed, 3) == 0)
			keys[i] = keys[random_below(&seed, i)];
	}
}

static int compare_keys(const void *left, const void *right)
{
	uint64_t one = *(const uint64_t *)left;
	uint64_t other = *(const uint64_t *)right;

	return (one > other) - (one < other);
}

static uint64_t keys[KEYS_MAX];
static uint64_t sorted[KEYS_MAX];
static uint64_t spare[KEYS_MAX];

static void check_narrow_sort(const struct keys_case *row, size_t count,
			      void (*sort)(uint32_t *, uint32_t *, size_t))
{
	static uint32_t narrow[2][KEYS_MAX + SORT_SLACK_KEYS];

	make_keys(row, count, keys, count);
	for (size_t i = 0; i < count; i++)
		narrow[0][i] = (uint32_t)((keys[i] - row->low) >> row->shift);
	sort(narrow[0], narrow[1], count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(narrow[0][i], (sorted[i] - row->low) >> row->shift);
}

static void check_sort(const struct keys_case *row, size_t count)
{
	make_keys(row, count, sorted, count);
	qsort(sorted, count, sizeof(*sorted), compare_keys);
	make_keys(row, count, keys, count);
	sort_keys(keys, spare, count);
	assert_memory_equal(keys, sorted, count * sizeof(*keys));
	if (row->bits > 32)
		return;

	check_narrow_sort(row, count, sort_narrow_scalar);
	check_narrow_sort(row, count, sort_narrow_keys);
}

/* The vector kernel and its scalar twin must find the same new keys, and the right number. */
static void check_sets(const struct keys_case *row, size_t count, size_t expected)
{
	struct head_set vector = {0};
	struct head_set scalar = {.scalar = true};
	struct head_set by_lows = {0};
	uint32_t lows[BATCH_ROWS];

	make_keys(row, count, keys, count);
	head_set_reset(&vector, interval_of(row), row->shift, expected);
	head_set_reset(&by_lows, interval_of(row), row->shift, expected);
	head_set_reset(&scalar, interval_of(row), row->shift, expected);
	for (size_t at = 0; at < count; at += BATCH_ROWS) {
		size_t batch = MIN(count - at, BATCH_ROWS);
		size_t fresh = head_set_insert(&scalar, keys + at, batch, sorted);

		assert_int_equal(head_set_insert(&vector, keys + at, batch, spare), fresh);
		assert_memory_equal(spare, sorted, fresh * sizeof(*spare));
		for (size_t i = 0; i < batch; i++)
			lows[i] = (uint32_t)(keys[at + i] >> row->shift) - 5;
		if (row->bits <= 32)
			head_set_insert_lows(&by_lows, &(struct lows){batch, lows, 5});
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	assert_int_equal(vector.count, drop_repeats(keys, count));
	assert_int_equal(by_lows.count, row->bits <= 32 ? vector.count : 0);
	head_set_free(&by_lows);
	head_set_free(&vector);
	head_set_free(&scalar);
}

static void check_cuts(const struct keys_case *row, size_t count, size_t wanted)
{
	static struct cuts cuts;
	struct cuts_request request = {INTERVAL_ALL, interval_of(row), sorted, .wanted = wanted};

	make_keys(row, count, sorted, count);
	qsort(sorted, count, sizeof(*sorted), compare_keys);
	request.sample_count = drop_repeats(sorted, count);
	cuts_choose(&cuts, &request);
	assert_in_range(cuts.count, request.sample_count > 1 ? 2 : 1, 3 * wanted);
	make_keys(row, ~count, keys, KEYS_MAX);
	for (size_t i = 0; i < KEYS_MAX; i++) {
		uint16_t partition;

		cuts_locate(&cuts, &keys[i], 1, &partition);
		assert_in_range(partition, 0, cuts.count - 1);
		assert_in_range(keys[i], cuts_interval(&cuts, partition).low,
				cuts_interval(&cuts, partition).high);
	}
}

static void test_keys(void **state)
{
	static const size_t counts[] = {0, 1, 2, 33, 200, 3000, KEYS_MAX};

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		check_sort(*state, counts[i]);
		check_sets(*state, counts[i], 0);
		check_sets(*state, counts[i], counts[i]);
		check_cuts(*state, counts[i], 4);
		check_cuts(*state, counts[i], CUTS_WANTED_MAX);
	}
}

/* A table of this many slots leaves its tags 6 bits, so many tuples share one. Tuple n differs from
 * its neighbours in just one of its head, its rest and its tail. */
static void tuples_with_one_tag_stay_apart(void **state)
{
	static uint32_t first_numbers[1 << 19];
	static const struct layout layout;
	struct tuple_table table;

	(void)state;
	tuple_table_init(&table, &layout, 0, NULL);
	tuple_table_reset(&table, 1 << 22);
	for (size_t first = 0; first < 2 * COUNT_OF(first_numbers); first += BATCH_ROWS) {
		struct tail tails[BATCH_ROWS];
		uint32_t numbers[BATCH_ROWS];

		for (size_t i = 0; i < BATCH_ROWS; i++) {
			size_t tuple = (first + i) % COUNT_OF(first_numbers);

			keys[i] = tuple % 2;
			spare[i] = tuple / 2 % 2;
			sorted[i] = tuple / 4;
			tails[i] = (struct tail){(const uint8_t *)&sorted[i], sorted[i] ? 3 : 0};
		}
		tuple_table_find(&table, &(struct tuples){BATCH_ROWS, keys, tails, spare}, numbers);
		if (first < COUNT_OF(first_numbers))
			memcpy(first_numbers + first, numbers, sizeof(numbers));
		else
			assert_memory_equal(first_numbers + first - COUNT_OF(first_numbers),
					    numbers, sizeof(numbers));
	}
	assert_int_equal(table.count, COUNT_OF(first_numbers));
	tuple_table_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(tuples_with_one_tag_stay_apart)};

	return run_cases(cases, test_keys) + cmocka_run_group_tests(tests, NULL, NULL);
}
