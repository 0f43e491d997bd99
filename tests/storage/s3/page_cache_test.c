#include "storage/s3/page_cache.h"

#include <glib.h>
#include <unistd.h>

#include "tests/support/test.h"
#include "weir/storage/io/file.h"

#define PAGE (16 * KIB)
#define SLOTS 16
#define OBJECT_SIZE (20 * PAGE + 100)

static char *folder;
static uint8_t contents[OBJECT_SIZE + 8]; /* object n is these bytes from n on */
static atomic_llong furthest_write;
static long long disk_size = LLONG_MAX;

static ssize_t watched_write(int fd, const void *bytes, size_t size, off_t offset)
{
	long long end = offset + (off_t)size;

	if (end > disk_size) {
		errno = ENOSPC;
		return -1;
	}
	if (end > furthest_write)
		furthest_write = end;
	return pwrite(fd, bytes, size, offset);
}

static struct page_cache *open_cache(void)
{
	struct page_cache *cache;
	struct error err;

	assert_ok(page_cache_open(&(struct s3_cache_settings){folder, SLOTS * PAGE, GIB}, &cache,
				  &err),
		  &err);
	assert_int_equal(page_cache_page_size(cache), PAGE);
	return cache;
}

static void put(struct page_cache *cache, uint64_t object, size_t page, size_t count)
{
	page_cache_put(cache, object, page * PAGE,
		       (struct span){contents + object + page * PAGE,
				     MIN(count * PAGE, OBJECT_SIZE - page * PAGE)});
}

static int use_at_random(void *cache, unsigned worker, size_t seed, struct error *err)
{
	g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)seed);
	uint8_t bytes[3 * PAGE];
	size_t found = 0;

	(void)worker;
	for (int round = 0; round < 3000; round++) {
		uint64_t object = (uint64_t)g_rand_int_range(random, 0, 3);
		size_t offset = (size_t)g_rand_int_range(random, 0, OBJECT_SIZE);
		size_t size = (size_t)g_rand_int_range(random, 1, sizeof(bytes));
		struct store_range range = {offset, MIN(size, OBJECT_SIZE - offset)};
		size_t read = page_cache_read(cache, object, range, bytes);

		if (memcmp(bytes, contents + object + offset, read) != 0)
			return error_set(err, -EBADMSG, "wrong bytes with the seed %zu", seed);
		found += read;
		if (round % 16 == 0)
			page_cache_forget(cache, object, range);
		else if (read < range.size)
			put(cache, object, offset / PAGE, 1 + size % 4);
	}
	return found ? 0 : error_set(err, -ENOENT, "nothing was kept with the seed %zu", seed);
}

static void threads_get_the_right_bytes_within_the_size(void **state)
{
	struct page_cache *cache = open_cache();
	struct error err;
	struct job job;

	(void)state;
	job_init(&job, NULL, SIZE_MAX, 4, NULL);
	assert_ok(job_run(&job, 4, use_at_random, cache, &err), &err);
	assert_in_range(furthest_write, PAGE, SLOTS * PAGE);
	job_finish(&job);
	page_cache_close(cache);
}

static void a_page_in_use_outlasts_a_stream_of_others(void **state)
{
	struct page_cache *cache = open_cache();

	(void)state;
	put(cache, 0, 0, 2);
	for (size_t i = 0; i < 5 * (size_t)SLOTS; i++) {
		assert_true(page_cache_has(cache, 0, 0));
		put(cache, 1 + i / 20, i % 20, 1);
	}
	assert_false(page_cache_has(cache, 0, PAGE));
	page_cache_close(cache);
}

static void a_full_disk_only_makes_it_smaller(void **state)
{
	struct page_cache *cache = open_cache();

	(void)state;
	disk_size = 4 * PAGE;
	for (size_t page = 0; page < 6; page++)
		put(cache, 0, page, 1);
	disk_size = LLONG_MAX;
	assert_false(page_cache_has(cache, 0, 4 * PAGE));
	assert_true(page_cache_has(cache, 0, 5 * PAGE));
	page_cache_close(cache);
}

static void a_huge_cache_keeps_a_small_index(void **state)
{
	(void)state;
	assert_in_range(page_cache_resident_bytes(
				&(struct s3_cache_settings){folder, 4096 * GIB, 256 * MIB}),
			1, 4 * MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_get_the_right_bytes_within_the_size),
		cmocka_unit_test(a_page_in_use_outlasts_a_stream_of_others),
		cmocka_unit_test(a_full_disk_only_makes_it_smaller),
		cmocka_unit_test(a_huge_cache_keeps_a_small_index),
	};

	for (uint32_t i = 0; i < sizeof(contents); i++)
		contents[i] = (uint8_t)(i * i * 2654435761U >> 24);
	file_calls.pwrite = watched_write;
	folder = test_make_folder();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	test_remove_folder(folder);
	return failures;
}
