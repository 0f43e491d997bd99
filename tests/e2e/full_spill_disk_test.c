/* A query that fills the spill disk fails alone: those beside it and after it do not notice. */
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "tests/e2e/members.h"
#include "tests/support/small_disk.h"

#define DISK_SIZE (4 * MIB)
#define MEMORY_LIMIT "--memory-limit=128M"

/* Values that neither pack nor repeat, more than memory holds. */
#define SPREAD "(a.n * 8192 + b.n) * 100000000003"
#define HUGE_SET "SELECT count(DISTINCT " SPREAD ") FROM t a, t b"
#define HUGE_SORT "SELECT " SPREAD " FROM t a, t b ORDER BY 1 OFFSET 60000000"
/* It takes long enough to overlap a failure, and needs no disk. */
#define BYSTANDER "SELECT count(DISTINCT a.n + b.n) AS n FROM t a, t b WHERE a.n < 4096"

static const struct disk_case {
	const char *name;
	const char *member; /* whose disk is small; NULL if embedded */
	const char *sql;
	const char *complaint;
} cases[] = {
	{"a grouping fills the disk", NULL, HUGE_SET, "No space left on device"},
	{"a sort fills the disk", NULL, HUGE_SORT, "No space left on device"},
	{"a node fills its disk", "node1", HUGE_SET, "node node1: cannot write a spill file"},
	{"the appliance fills its disk", "appliance", HUGE_SORT, "No space left on device"},
};

static bool may_mount;

/* Members see the mount at once, since they share the test's namespace. */
static char *mount_spill_folder(const struct target *target, const char *member)
{
	char *folder = g_build_filename(target->data, member ?: ".", "spill", NULL);

	assert_true(small_disk_mount(folder, DISK_SIZE));
	return folder;
}

static bool is_empty(const char *folder)
{
	struct statvfs disk;

	return statvfs(folder, &disk) == 0 && disk.f_bfree == disk.f_blocks;
}

static void create_numbers(const struct target *target)
{
	g_autoptr(GString) sql =
		g_string_new("CREATE TABLE t (n bigint); INSERT INTO t VALUES (0)");

	for (int n = 1; n < 8192; n++)
		g_string_append_printf(sql, ", (%d)", n);
	assert_rows(target, sql->str, "");
}

static void test_full_disk(void **state)
{
	const struct disk_case *row = *state;

	if (!may_mount) {
		print_message("this user may not mount a small disk in a namespace\n");
		skip();
	}

	struct target *target = row->member ? target_open_cluster(1, ARGUMENTS(MEMORY_LIMIT))
					    : target_open_embedded();

	create_numbers(target);

	g_autofree char *folder = mount_spill_folder(target, row->member);
	struct process bystander = start_sql(target, BYSTANDER);

	assert_ends(weir_run(NULL, "sql", target->argument, "-c", row->sql,
			     row->member ? NULL : MEMORY_LIMIT),
		    1, row->complaint);

	struct outcome beside = process_wait(&bystander);

	assert_status(&beside, 0);
	assert_string_equal(beside.output, "n\n12287\n");
	outcome_free(&beside);
	await(is_empty(folder));
	assert_int_equal(target_number(target, "SELECT count(DISTINCT n) FROM t"), 8192);

	assert_int_equal(umount2(folder, MNT_DETACH), 0);
	target_close(target);
}

int main(void)
{
	may_mount = small_disk_prepare();
	return run_cases(cases, test_full_disk);
}
