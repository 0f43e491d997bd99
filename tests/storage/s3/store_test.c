/* The store against a real server, through a proxy that spoils requests. */
#include "storage/s3/upload.h"
#include "tests/support/await.h"
#include "tests/support/s3_server.h"

#define LARGE_SIZE (3 * UPLOAD_PART_SIZE + 12345)
#define TWO_PARTS (UPLOAD_PART_SIZE + 1)
#define FILE_COUNT 1003 /* more than a page of a listing */
#define COMPLETING "^POST [^ ]*uploadId"
#define READING "Range:"
#define ERROR(code) "  <Error><Code>" code "</Code></Error>"

static struct s3_server *server;
static uint8_t *contents;
static struct error err;

static struct {
	struct arena arena;
	struct s3_settings settings;
	struct s3 *s3;
	struct store *store;
	struct job job;
} rig;

static void rig_close(void)
{
	store_close(rig.store);
	s3_close(rig.s3);
	arena_free(&rig.arena);
	memset(&rig, 0, sizeof(rig));
}

/* Each test has a folder of its own. */
static void rig_open(uint64_t cache_size, unsigned timeout_s)
{
	g_autofree char *folder = g_uuid_string_random();

	if (!server)
		skip();
	rig_close();
	s3_proxy_reset(server->proxy);
	job_init(&rig.job, NULL, SIZE_MAX, 8, NULL);
	rig.settings = (struct s3_settings){TEST_BUCKET_URL "/é=(+)", .timeout_s = timeout_s};
	assert_ok(s3_settings_complete(&rig.settings, &rig.arena, &err), &err);
	assert_ok(s3_open(&rig.settings, folder, &rig.s3, &err), &err);
	assert_ok(s3_store_open(rig.s3,
				&(struct s3_cache_settings){server->folder, cache_size, GIB},
				&rig.store, &err),
		  &err);
}

static int write_file(const char *name, size_t size, bool finishes)
{
	struct store_file file;
	int rc = store_create(rig.store, &rig.job, name, &file, &err);

	for (size_t at = 0; rc == 0 && at < size; at += 300001)
		rc = store_append(&file, (struct span){contents + at, MIN(size - at, 300001)},
				  &err);
	if (rc == 0 && finishes)
		rc = store_finish(&file, &err);
	store_file_close(&file);
	return rc;
}

static int read_range(const char *name, size_t size, struct store_range range)
{
	uint8_t *bytes = g_malloc(range.size);
	struct store_file file;
	int rc = store_open(rig.store, &rig.job, name, size, &file, &err)
			 ?: store_read(&file, range.offset, bytes, range.size, &err);

	store_file_close(&file);
	assert_true(rc < 0 || memcmp(bytes, contents + range.offset, range.size) == 0);
	g_free(bytes);
	return rc;
}

static void write_uncached(const char *name, size_t size)
{
	assert_ok(write_file(name, size, true), &err);
	store_forget(rig.store, name, (struct store_range){0, size});
}

static void count_file(void *counts, const char *name, bool is_readable)
{
	(void)name;
	((unsigned *)counts)[is_readable]++;
}

static void assert_holds(unsigned objects, unsigned uploads)
{
	unsigned counts[2] = {0};

	assert_ok(store_list(rig.store, count_file, counts, &err), &err);
	assert_int_equal(counts[true], objects);
	assert_int_equal(counts[false], uploads);
}

static const struct trip_case {
	const char *name;
	size_t size;
	struct fault fault;
	unsigned requests; /* that match the fault's pattern */
} trip_cases[] = {
	{"a file of one part is one PUT", UPLOAD_PART_SIZE, {"^PUT", .spared = 1, .times = 1}, 1},
	{"a PUT whose answer is lost is repeated", 1, {"^PUT", FAULT_DROP, 1}, 2},
	{"a part that fails is sent again", LARGE_SIZE, {"partNumber=2", FAULT_ANSWER, 2, 500}, 3},
	{"an error inside a 200 is no success",
	 TWO_PARTS,
	 {COMPLETING, FAULT_ANSWER, 1, 200, ERROR("InternalError")},
	 2},
	{"a completion whose answer is lost is a success",
	 TWO_PARTS,
	 {COMPLETING, FAULT_DROP, 1},
	 2},
	{"an upload that is gone has its object looked for",
	 TWO_PARTS,
	 {COMPLETING, FAULT_REPLACE, 1, 404, ERROR("NoSuchUpload")},
	 1},
	{"a body that is cut is read again", 100000, {READING, FAULT_CUT, 2}, 3},
};

static void test_trip(void **state)
{
	const struct trip_case *test = *state;

	rig_open(MIB, 60);
	s3_proxy_add_fault(server->proxy, test->fault);
	write_uncached("a", test->size);
	assert_ok(read_range("a", test->size, (struct store_range){0, test->size}), &err);
	assert_int_equal(s3_proxy_count(server->proxy, test->fault.pattern), test->requests);
	assert_holds(1, 0);
}

static void a_stall_is_given_up(void **state)
{
	(void)state;
	rig_open(MIB, 60);
	write_uncached("a", 10);
	rig.settings.timeout_s = 1;
	s3_proxy_add_fault(server->proxy, (struct fault){READING, FAULT_HOLD});
	assert_int_equal(read_range("a", 10, (struct store_range){0, 10}), -EIO);
	assert_non_null(strstr(err.message, "it does not answer"));
	rig.settings.timeout_s = 60;
	s3_proxy_reset(server->proxy);
	assert_ok(read_range("a", 10, (struct store_range){0, 10}), &err);
}

static void what_was_written_or_read_is_not_fetched(void **state)
{
	struct store_range range = {100000, 200000};

	(void)state;
	rig_open(2 * MIB, 60);
	assert_ok(write_file("a", MIB + 7, true), &err);
	assert_ok(read_range("a", MIB + 7, (struct store_range){0, MIB + 7}), &err);
	assert_int_equal(s3_proxy_count(server->proxy, READING), 0);
	store_forget(rig.store, "a", range);
	assert_ok(read_range("a", MIB + 7, range), &err);
	assert_ok(read_range("a", MIB + 7, range), &err);
	assert_int_equal(s3_proxy_count(server->proxy, READING), 1);
	assert_in_range(s3_proxy_bytes(server->proxy), range.size, range.size + 40 * KIB);
}

static void ranges_are_fetched_side_by_side_and_once(void **state)
{
	const struct store_range ranges[] = {{0, 1000}, {20000, 30000}, {500000, 10}, {900000, 1}};

	(void)state;
	rig_open(8 * MIB, 60);
	write_uncached("a", MIB);
	s3_proxy_add_fault(server->proxy, (struct fault){READING, FAULT_HOLD});
	store_prefetch(rig.store, "a", MIB, ranges, COUNT_OF(ranges));
	await(s3_proxy_count(server->proxy, READING) == 3);
	store_prefetch(rig.store, "a", MIB, ranges, COUNT_OF(ranges));
	s3_proxy_reset(server->proxy);
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		assert_ok(read_range("a", MIB, ranges[i]), &err);
	assert_int_equal(s3_proxy_count(server->proxy, READING), 0);
}

static void a_missing_or_changed_object_is_named(void **state)
{
	(void)state;
	rig_open(MIB, 60);
	write_uncached("a", 50000);
	assert_int_equal(read_range("a", 50001, (struct store_range){0, 1}), -EBADMSG);
	assert_int_equal(read_range("a", 90000, (struct store_range){80000, 1}), -EBADMSG);
	assert_int_equal(read_range("lost", 1, (struct store_range){0, 1}), -ENOENT);
	assert_non_null(strstr(err.message, "/lost"));
}

static void a_wrong_secret_is_refused(void **state)
{
	(void)state;
	rig_open(MIB, 60);
	g_setenv("AWS_SECRET_ACCESS_KEY", "wrong", true);

	int rc = write_file("a", 1, true);

	g_setenv("AWS_SECRET_ACCESS_KEY", TEST_SECRET, true);
	assert_int_equal(rc, -EIO);
	assert_non_null(strstr(err.message, "SignatureDoesNotMatch"));
}

static void only_the_uploads_that_are_named_are_aborted(void **state)
{
	(void)state;
	rig_open(MIB, 60);
	s3_proxy_add_fault(server->proxy, (struct fault){"partNumber", FAULT_ANSWER, 0, 503});
	assert_ok(write_file("a", TWO_PARTS, false), &err);
	assert_ok(write_file("ab", TWO_PARTS, false), &err);
	assert_holds(0, 2);
	assert_ok(store_remove(rig.store, ARGUMENTS("a", "never"), 2, &err), &err);
	assert_holds(0, 1);
}

static int put_numbered(void *context, unsigned worker, size_t index, struct error *failure)
{
	g_autofree char *name = g_strdup_printf("%zu", index);

	(void)context, (void)worker;
	return s3_put(rig.s3, NULL, name, (struct span){0}, failure);
}

static void a_long_listing_comes_whole(void **state)
{
	(void)state;
	rig_open(MIB, 60);
	assert_ok(job_run(&rig.job, FILE_COUNT, put_numbered, NULL, &err), &err);
	assert_holds(FILE_COUNT, 0);
	assert_int_equal(s3_proxy_count(server->proxy, "continuation-token"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_is_given_up),
		cmocka_unit_test(what_was_written_or_read_is_not_fetched),
		cmocka_unit_test(ranges_are_fetched_side_by_side_and_once),
		cmocka_unit_test(a_missing_or_changed_object_is_named),
		cmocka_unit_test(a_wrong_secret_is_refused),
		cmocka_unit_test(only_the_uploads_that_are_named_are_aborted),
		cmocka_unit_test(a_long_listing_comes_whole),
	};

	server = s3_server_start();
	contents = g_malloc(LARGE_SIZE);
	for (uint32_t i = 0; i < LARGE_SIZE; i++)
		contents[i] = (uint8_t)((uint64_t)i * i * 2654435761U >> 24);

	int failures = run_cases(trip_cases, test_trip) + cmocka_run_group_tests(tests, NULL, NULL);

	rig_close();
	g_free(contents);
	g_clear_pointer(&server, s3_server_stop);
	return failures;
}
