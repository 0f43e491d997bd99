#include "weir/storage/io/spill.h"

#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/small_disk.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"

#define NO_NAMESPACE 77

struct rig {
	char *folder;
	struct spill_area *area;
	struct job job;
	struct spill *spill;
	size_t size_max;
	struct spill_extent *extents;
};

static void rig_open(struct rig *rig, uint64_t limit, unsigned workers, size_t size_max,
		     size_t count)
{
	struct error err;

	*rig = (struct rig){.folder = test_make_folder(), .size_max = size_max};
	rig->extents = g_new0(struct spill_extent, count);
	assert_ok(spill_area_open(rig->folder, limit, &rig->area, &err), &err);
	job_init(&rig->job, NULL, 2 * MIB, workers, rig->area);
	rig->spill = spill_create(&rig->job);
}

static void rig_close(struct rig *rig)
{
	spill_destroy(rig->spill);
	assert_int_equal(rig->job.budget.used, 0);
	job_finish(&rig->job);
	spill_area_close(rig->area);
	test_remove_folder(rig->folder);
	g_free(rig->extents);
}

static uint8_t *make_piece(const struct rig *rig, uint64_t seed, size_t *size)
{
	*size = random_below(&seed, rig->size_max + 1);

	uint64_t *words = g_new(uint64_t, *size / 8 + 1);

	for (size_t i = 0; i <= *size / 8; i++)
		words[i] = random_next(&seed);
	return (uint8_t *)words;
}

static int read_piece(void *context, unsigned worker, size_t index, struct error *err)
{
	struct rig *rig = context;
	size_t size;
	g_autofree uint8_t *expected = make_piece(rig, index, &size);
	g_autofree uint8_t *got = g_malloc(size + 1);

	(void)worker;
	spill_prefetch(rig->spill, &rig->extents[index]);
	TRY(spill_read(rig->spill, &rig->extents[index], got, err));
	if (rig->extents[index].size != size || memcmp(got, expected, size) != 0)
		return error_set(err, -EINVAL, "piece %zu came back changed", index);
	return 0;
}

/* Some pieces are read back at once, while they are in a window or on their way to the disk. */
static int write_piece(void *context, unsigned worker, size_t index, struct error *err)
{
	struct rig *rig = context;
	size_t size;
	g_autofree uint8_t *bytes = make_piece(rig, index, &size);
	struct span parts[] = {{bytes, size / 3}, {NULL, 0}, {bytes + size / 3, size - size / 3}};

	TRY(spill_write(rig->spill, parts, COUNT_OF(parts), &rig->extents[index], err));
	return index % 7 == 3 ? read_piece(rig, worker, index, err) : 0;
}

static const struct round_trip_case {
	const char *name;
	unsigned workers;
	size_t size_max;
	size_t count;
} round_trips[] = {
	{"empty pieces come back", 1, 0, 10},
	{"pieces that never fill a window come back", 1, 100, 100},
	{"small pieces come back", 1, 5000, 2000},
	{"pieces larger than all the windows come back", 1, 3 * MIB, 8},
	{"writes outlive the threads that started them", 8, 200000, 200},
};

static void test_round_trip(void **state)
{
	const struct round_trip_case *row = *state;
	struct rig rig;
	struct error err;
	uint64_t total = 0;

	rig_open(&rig, GIB, row->workers, row->size_max, row->count);
	assert_ok(job_run(&rig.job, row->count, write_piece, &rig, &err), &err);
	assert_ok(job_run(&rig.job, row->count, read_piece, &rig, &err), &err);
	for (size_t i = 0; i < row->count; i++)
		total += rig.extents[i].size;
	assert_int_equal(rig.job.counters.spill_bytes, total);
	assert_int_equal(spill_area_room(rig.area), GIB - total);
	rig_close(&rig);
}

static void the_limit_refuses_and_its_room_comes_back(void **state)
{
	struct rig rig;
	struct error err;

	(void)state;
	rig_open(&rig, 2 * MIB, 1, 100000, 100);
	assert_int_equal(job_run(&rig.job, 100, write_piece, &rig, &err), -ENOSPC);
	assert_non_null(strstr(err.message, "limit of 2 MiB"));
	assert_ok(read_piece(&rig, 0, 0, &err), &err);
	spill_destroy(g_steal_pointer(&rig.spill));
	assert_int_equal(spill_area_room(rig.area), 2 * MIB);
	rig_close(&rig);
}

static int find_spill_file(const struct rig *rig)
{
	for (int fd = 0; fd < 256; fd++) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
		g_autofree char *target = g_file_read_link(link, NULL);

		if (target && g_str_has_prefix(target, rig->folder))
			return fd;
	}
	return -1;
}

static void a_changed_or_cut_file_is_reported(void **state)
{
	struct rig rig;
	struct error err;

	(void)state;
	rig_open(&rig, GIB, 1, 100000, 100);
	assert_ok(job_run(&rig.job, 100, write_piece, &rig, &err), &err);
	assert_ok(job_run(&rig.job, 100, read_piece, &rig, &err), &err);

	int fd = find_spill_file(&rig);

	assert_int_equal(pwrite(fd, "damage", 6, (off_t)rig.extents[5].offset + 1), 6);
	assert_int_equal(read_piece(&rig, 0, 5, &err), -EBADMSG);
	assert_ok(read_piece(&rig, 0, 6, &err), &err);
	assert_int_equal(ftruncate(fd, (off_t)rig.extents[6].offset + 1), 0);
	assert_int_equal(read_piece(&rig, 0, 6, &err), -EBADMSG);
	rig_close(&rig);
}

static int status_of_child(int (*body)(struct rig *), struct rig *rig)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(body(rig));
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

static int write_and_die(struct rig *rig)
{
	struct error err;

	return job_run(&rig->job, 100, write_piece, rig, &err) < 0 ? 1 : raise(SIGKILL);
}

static void a_crash_leaves_no_file(void **state)
{
	struct rig rig;

	(void)state;
	rig_open(&rig, GIB, 1, 100000, 100);
	assert_int_equal(WTERMSIG(status_of_child(write_and_die, &rig)), SIGKILL);

	g_autoptr(GDir) folder = g_dir_open(rig.folder, 0, NULL);

	assert_null(g_dir_read_name(folder));
	rig_close(&rig);
}

static int fill_small_disk(struct rig *rig)
{
	struct error err;
	int rc = 0;

	if (!small_disk_prepare() || !small_disk_mount(rig->folder, 1100 * KIB))
		return NO_NAMESPACE;
	for (size_t i = 0; i < 100 && rc == 0; i++)
		rc = write_piece(rig, 0, i, &err);
	if (rc != -ENOSPC || strcmp(err.sqlstate, "53100") != 0)
		return 1;
	if (read_piece(rig, 0, 0, &err) != -ENOSPC)
		return 2;
	spill_destroy(rig->spill);
	rig->spill = spill_create(&rig->job);
	return job_run(&rig->job, 15, write_piece, rig, &err) < 0 ||
	       job_run(&rig->job, 15, read_piece, rig, &err) < 0;
}

static void a_full_disk_fails_one_spill_and_not_the_next(void **state)
{
	struct rig rig;

	(void)state;
	rig_open(&rig, GIB, 1, 100000, 100);

	int status = status_of_child(fill_small_disk, &rig);

	rig_close(&rig);
	if (WEXITSTATUS(status) == NO_NAMESPACE) {
		print_message("this user may not mount a small disk in a namespace\n");
		skip();
	}
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_disk_fails_one_spill_and_not_the_next),
		cmocka_unit_test(the_limit_refuses_and_its_room_comes_back),
		cmocka_unit_test(a_changed_or_cut_file_is_reported),
		cmocka_unit_test(a_crash_leaves_no_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) + run_cases(round_trips, test_round_trip);
}
