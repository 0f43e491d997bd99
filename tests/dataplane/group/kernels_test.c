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

static uint64_t keys[KEYS_MAX + SORT_SLACK_SIZE];
static uint64_t sorted[KEYS_MAX];
static uint64_t spare[KEYS_MAX + SORT_SLACK_SIZE];

typedef void key_sort(void *keys, size_t key_size, size_t count, void *spare);

static void check_narrow_sort(const struct keys_case *row, size_t count, key_sort *sort,
			      size_t (*drop)(uint32_t *, size_t))
{
	static uint32_t narrow[2][KEYS_MAX + SORT_SLACK_SIZE];

	make_keys(row, count, keys, count);
	for (size_t i = 0; i < count; i++)
		narrow[0][i] = (uint32_t)((keys[i] - row->low) >> row->shift);
	sort(narrow[0], sizeof(uint32_t), count, narrow[1]);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(narrow[0][i], (sorted[i] - row->low) >> row->shift);

	size_t kept = drop(narrow[0], count);
	size_t place = 0;

	for (size_t i = 0; i < count; i++)
		if (i == 0 || sorted[i] != sorted[i - 1])
			assert_int_equal(narrow[0][place++], (sorted[i] - row->low) >> row->shift);
	assert_int_equal(kept, place);
}

static void check_wide_sort(const struct keys_case *row, size_t count, key_sort *sort)
{
	make_keys(row, count, keys, count);
	sort(keys, sizeof(*keys), count, spare);
	assert_memory_equal(keys, sorted, count * sizeof(*keys));
}

static void check_places(const struct keys_case *row, size_t count)
{
	bool is_met[KEYS_MAX] = {0};
	struct buffer memory = {0};

	make_keys(row, count, keys, count);

	struct order order = sort_places(keys, count, row->low, interval_of(row).high, &memory);

	for (size_t i = 0; i < count; i++) {
		assert_true(order.keys[i] == sorted[i] && keys[order.places[i]] == sorted[i]);
		assert_false(is_met[order.places[i]]);
		is_met[order.places[i]] = true;
	}
	buffer_free(&memory);
}

static void check_sort(const struct keys_case *row, size_t count)
{
	make_keys(row, count, sorted, count);
	qsort(sorted, count, sizeof(*sorted), compare_keys);
	check_wide_sort(row, count, sort_keys_scalar);
	check_wide_sort(row, count, sort_keys);
	check_places(row, count);
	if (row->bits > 32)
		return;

	check_narrow_sort(row, count, sort_keys_scalar, drop_narrow_repeats_scalar);
	check_narrow_sort(row, count, sort_keys, drop_narrow_repeats);
}

static void add_as_lows(struct head_set *set, const uint64_t *heads, size_t count)
{
	uint32_t lows[BATCH_ROWS];

	for (size_t i = 0; i < count; i++)
		lows[i] = (uint32_t)(heads[i] >> set->shift) - 5;
	head_set_add_lows(set, &(struct lows){count, lows, 5});
}

/* One set lists its new heads and another only counts them. Both may have been used before. */
static void check_sets(struct head_set *sets, const struct keys_case *row, size_t count,
		       size_t expected)
{
	size_t fresh = 0;

	make_keys(row, count + expected, keys, count);
	head_set_reset(&sets[0], interval_of(row), row->shift, expected);
	head_set_reset(&sets[1], interval_of(row), row->shift, expected);
	for (size_t at = 0, batch; at < count; at += batch) {
		batch = MIN(count - at, at % 3 ? BATCH_ROWS : 203);
		fresh += head_set_insert(&sets[0], keys + at, batch, spare + fresh);
		if (head_set_takes_lows(&sets[1]) && at % 2)
			add_as_lows(&sets[1], keys + at, batch);
		else
			head_set_add(&sets[1], keys + at, batch);
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	qsort(spare, fresh, sizeof(*spare), compare_keys);
	assert_int_equal(fresh, drop_repeats(keys, count));
	assert_memory_equal(spare, keys, fresh * sizeof(*keys));
	assert_int_equal(head_set_count(&sets[1]), fresh);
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
	struct head_set sets[2] = {0};

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		check_sort(*state, counts[i]);
		check_sets(sets, *state, counts[i], 0);
		check_sets(sets, *state, counts[i], counts[i]);
		check_cuts(*state, counts[i], 4);
		check_cuts(*state, counts[i], CUTS_WANTED_MAX);
	}
	head_set_free(&sets[0]);
	head_set_free(&sets[1]);
}

/* Mostly the next interval up, so that the slots are not cleared and the keys run out of bits. */
static void a_set_forgets_its_earlier_intervals(void **state)
{
	static const unsigned widths[] = {30, 30, 30, 30, 30, 29, 28, 8, 31, 31, 32, 33, 40};
	struct head_set sets[2] = {0};
	struct keys_case row = {.shift = 3};
	uint64_t seed = 1;

	(void)state;
	for (size_t turn = 0; turn < 400; turn++) {
		size_t count = random_below(&seed, 1500);

		row.bits = widths[turn % 2 ? random_below(&seed, COUNT_OF(widths)) : turn / 2 % 8];
		check_sets(sets, &row, count, count >> random_below(&seed, 3));
		row.low = turn % 17 ? interval_of(&row).high + (1 << row.shift) : row.low;
	}
	head_set_free(&sets[0]);
	head_set_free(&sets[1]);
}

/* Fills slots to the last, so that keys wrap around. Zero comes in some batches. */
static void check_slots(key_slots_insert *insert, size_t key_size)
{
	static uint64_t memory[3072];
	static bool seen[COUNT_OF(memory)];
	struct key_slots slots = {memory, key_slots_round_up(COUNT_OF(memory)), key_size, 1};
	union key_batch batch;
	union key_batch fresh;
	uint64_t seed = 1;

	memset(memory, 0, sizeof(memory));
	memset(seen, 0, sizeof(seen));
	for (size_t turn = 0; turn < 60; turn++) {
		size_t count = random_below(&seed, BATCH_ROWS + 1);

		for (size_t i = 0; i < count; i++) {
			keys[i] = random_below(&seed, COUNT_OF(seen));
			key_put(&batch, i, keys[i] << (8 * key_size - 12), key_size);
		}
		for (size_t i = insert(&slots, &batch, count, &fresh); i-- > 0;) {
			size_t number = key_at(&fresh, i, key_size) >> (8 * key_size - 12);

			assert_false(seen[number]);
			seen[number] = true;
		}
		for (size_t i = 0; i < count; i++)
			assert_true(seen[keys[i]]);
	}
	assert_true(seen[0]);
}

static void both_kernels_list_each_key_once(void **state)
{
	(void)state;
	for (size_t key_size = 4; key_size <= 8; key_size += 4) {
		check_slots(key_slots_insert_scalar, key_size);
		if (cpu_has_avx2())
			check_slots(key_slots_insert_avx2, key_size);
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

static void tails_whose_halves_mirror_each_other_hash_apart(void **state)
{
	uint64_t words[] = {0, 0, 0, 0, 7, 9, ~UINT64_C(7), ~UINT64_C(9)};
	struct tail tail = {(const uint8_t *)words, sizeof(words)};

	(void)state;
	for (words[0] = 0; words[0] < 1000; words[0]++)
		keys[words[0]] = tail_hash(&tail, 12345);
	qsort(keys, 1000, sizeof(*keys), compare_keys);
	assert_int_equal(drop_repeats(keys, 1000), 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_set_forgets_its_earlier_intervals),
		cmocka_unit_test(both_kernels_list_each_key_once),
		cmocka_unit_test(tuples_with_one_tag_stay_apart),
		cmocka_unit_test(tails_whose_halves_mirror_each_other_hash_apart)};

	return run_cases(cases, test_keys) + cmocka_run_group_tests(tests, NULL, NULL);
}
