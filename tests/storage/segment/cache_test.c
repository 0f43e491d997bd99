/* What the block cache takes in, keeps and gives back. */
#include "weir/storage/segment/cache.h"

#include "tests/support/test.h"

#define CAPACITY (4 * MIB)
#define BLOCK_SIZE (50 * KIB)

static struct budget root;
static struct block_cache *cache;

static int make_cache(void **state)
{
	(void)state;
	budget_init(&root, NULL, 16 * MIB);
	cache = block_cache_create(&root, CAPACITY);
	return 0;
}

static int destroy_cache(void **state)
{
	(void)state;
	block_cache_destroy(cache);
	return 0;
}

static struct cache_key key_of(uint64_t block)
{
	return (struct cache_key){{7, block / 100}, block % 100 * BLOCK_SIZE};
}

/* Reads each block twice, as a grouping does with its sample. Returns how many were cached. */
static size_t scan(uint64_t first, size_t count, uint64_t expected_bytes)
{
	static uint8_t bytes[BLOCK_SIZE];
	struct cache_pass pass;
	size_t found = 0;

	cache_pass_begin(&pass, &root, expected_bytes);
	for (size_t i = 0; i < 2 * count; i++) {
		uint64_t block = first + i % count;
		const uint8_t *cached = cache_find(&pass, key_of(block));

		memset(bytes, (int)block, sizeof(bytes));
		if (cached)
			assert_memory_equal(cached, bytes, sizeof(bytes));
		else
			cache_offer(&pass, key_of(block), (struct span){bytes, sizeof(bytes)});
		found += cached && i < count;
		cache_release(cached);
	}
	return found;
}

static void heat(uint64_t first)
{
	assert_int_equal(scan(first, 10, 10 * BLOCK_SIZE), 0);
	assert_int_equal(scan(first, 10, 10 * BLOCK_SIZE), 0);
	assert_int_equal(scan(first, 10, 10 * BLOCK_SIZE), 10);
}

static void large_and_one_off_scans_flush_nothing(void **state)
{
	(void)state;
	heat(0);
	for (int i = 0; i < 3; i++)
		assert_int_equal(scan(10, 200, 200 * BLOCK_SIZE), 0);
	for (uint64_t first = 1000; first < 1200; first += 10)
		assert_int_equal(scan(first, 10, 10 * BLOCK_SIZE), 0);
	assert_int_equal(scan(0, 10, 10 * BLOCK_SIZE), 10);
}

static void a_scan_that_proves_large_takes_only_a_part(void **state)
{
	(void)state;
	heat(0);
	scan(10, 200, 0);
	scan(10, 200, 0);
	assert_in_range(root.lodger->size, CAPACITY / 4, CAPACITY / 2);
	assert_int_equal(scan(0, 10, 10 * BLOCK_SIZE), 10);
}

static void the_least_recently_used_go_first(void **state)
{
	(void)state;
	heat(0);
	for (uint64_t first = 10; first < 200; first += 10) {
		heat(first);
		assert_int_equal(scan(0, 10, 10 * BLOCK_SIZE), 10);
		assert_in_range(root.lodger->size, 1, CAPACITY);
	}
	assert_int_equal(scan(10, 10, 10 * BLOCK_SIZE), 0);
}

static void it_gives_way_to_queries_but_a_block_in_use_stays_whole(void **state)
{
	struct cache_pass pass;
	struct budget query;

	(void)state;
	heat(0);
	budget_init(&query, &root, SIZE_MAX);
	assert_int_equal(budget_room(&query), root.limit);
	cache_pass_begin(&pass, &query, 0);

	const uint8_t *in_use = cache_find(&pass, key_of(3));

	budget_charge(&query, root.limit - 3 * BLOCK_SIZE);
	assert_in_range(root.lodger->size, 1, 3 * BLOCK_SIZE);
	budget_charge(&query, 3 * BLOCK_SIZE);
	scan(0, 10, 0);
	scan(0, 10, 0);
	assert_int_equal(root.lodger->size, 0);
	assert_int_equal(in_use[BLOCK_SIZE - 1], 3);
	cache_release(in_use);
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, make_cache, destroy_cache)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CACHE_TEST(large_and_one_off_scans_flush_nothing),
		CACHE_TEST(a_scan_that_proves_large_takes_only_a_part),
		CACHE_TEST(the_least_recently_used_go_first),
		CACHE_TEST(it_gives_way_to_queries_but_a_block_in_use_stays_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
