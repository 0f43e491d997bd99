/* Whichever file operation of a statement fails, and wherever the power is cut, the database is
 * the old one or the new one, whole; and it is the new one if the statement succeeded.
 *
 * With --all, operations also fail for good, and more crashes follow each failure. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/control/coordinator/client.h"
#include "tests/control/maintain/disk.h"

#define TOTALS(table) "SELECT count(*), sum(n), count(DISTINCT a) FROM " table

static const struct fault_case {
	const char *name;
	const char *statement;
} fault_cases[] = {
	{"a load", "COPY t FROM STDIN"},

	{"a delete", "DELETE FROM t WHERE n BETWEEN 2 AND 5"},

	{"a compaction", "CALL optimize('t')"},
	{"a shallow clone", "CALL clone_table('t', 'copy')"},
	{"a deep clone", "CALL clone_table('t', 'copy', deep => true)"},
};

static const struct fault_case further_cases[] = {
	{"a load that makes its table", "COPY copy FROM STDIN (CREATE 'n bigint, a inet')"},
	{"a truncation", "TRUNCATE t"},
};

static struct {
	char *live;  /* the folder that the statement runs in */
	char *spare; /* where images are examined */
	GTree *original;
	/* What describe() gives before and after the statement. */
	char *old;
	char *new;
	GHashTable *images; /* by digest: those that are yet to be examined */
	GHashTable *acknowledged;
	GHashTable *examined; /* the description of each, by digest */
	bool has_succeeded;
	bool is_thorough;
} rig;

struct visit {
	struct database *database;
	struct client client;
};

static void enter(struct visit *visit, const char *folder)
{
	struct error err;

	assert_ok(
		database_open(&(struct database_options){folder,
							 {.threads = 1, .memory_limit = 160 * MIB}},
			      &visit->database, &err),
		&err);
	client_open(&visit->client, visit->database, NULL);
	visit->client.copy_data = "100\t10.0.0.1\n200\t::1\n";
}

static void leave(struct visit *visit)
{
	client_close(&visit->client);
	database_close(visit->database);
}

static char *describe(const char *folder)
{
	static const char *const questions[] = {TOTALS("t"), TOTALS("copy"),
						"SELECT name, segments FROM weir.tables",
						"CALL check_table()"};
	GString *answers = g_string_new("");
	struct visit visit;

	enter(&visit, folder);
	for (size_t i = 0; i < COUNT_OF(questions); i++)
		g_string_append_printf(answers, "%s | ", client_ask(&visit.client, questions[i]));
	leave(&visit);
	return g_string_free(answers, false);
}

static void take_image(enum loss loss)
{
	GTree *image = disk_take_image(loss);
	char *digest = disk_digest_image(image);

	if (rig.has_succeeded)
		g_hash_table_add(rig.acknowledged, g_strdup(digest));
	g_hash_table_replace(rig.images, digest, image);
}

static void take_images(void)
{
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
		take_image(loss);
}

static void examine_images(const struct disk_plan *plan)
{
	GHashTableIter images;
	void *digest, *image;

	g_hash_table_iter_init(&images, rig.images);
	while (g_hash_table_iter_next(&images, &digest, &image)) {
		if (!g_hash_table_contains(rig.examined, digest)) {
			disk_lay_image(image, rig.spare);
			g_hash_table_insert(rig.examined, g_strdup(digest), describe(rig.spare));
		}

		const char *found = g_hash_table_lookup(rig.examined, digest);

		if (strcmp(found, rig.new) != 0 &&
		    (strcmp(found, rig.old) != 0 ||
		     g_hash_table_contains(rig.acknowledged, digest)))
			fail_msg("with operations %u to %u failing, a crash "
				 "left\n%s\nbetween\n%s\nand\n%s",
				 plan->first_failure, plan->last_failure, found, rig.old, rig.new);
	}
	g_hash_table_remove_all(rig.images);
	g_hash_table_remove_all(rig.acknowledged);
}

/* Returns what standard error was. The log of faults that are meant would bury any other. */
static int replace_log(int fd)
{
	int old = dup(STDERR_FILENO);

	dup2(fd, STDERR_FILENO);
	close(fd);
	return old;
}

/* Runs the statement and closes the database. Returns how many operations that took. */
static unsigned attempt(const char *statement, struct disk_plan plan)
{
	struct visit visit;

	disk_lay_image(rig.original, rig.live);
	enter(&visit, rig.live);
	rig.has_succeeded = false;
	plan.folder = rig.live;
	disk_watch(plan);

	int log = replace_log(open("/dev/null", O_WRONLY));

	rig.has_succeeded = !strstr(client_ask(&visit.client, statement), "ERROR");
	if (rig.is_thorough)
		take_images();
	else
		take_image(rig.has_succeeded ? LOSES_CATALOG | LOSES_SEGMENTS : LOSES_SEGMENTS);
	leave(&visit);
	if (rig.is_thorough || plan.before_change)
		take_images();
	close(replace_log(log));

	unsigned operations = disk_unwatch();

	rig.new = rig.new ?: describe(rig.live);
	examine_images(&plan);
	return operations;
}

static void the_old_table_or_the_new_one_is_left(void **state)
{
	const struct fault_case *row = *state;
	unsigned failures = 0;

	g_clear_pointer(&rig.new, g_free);
	g_hash_table_remove_all(rig.images);
	g_hash_table_remove_all(rig.acknowledged);

	unsigned operations =
		attempt(row->statement, (struct disk_plan){.before_change = take_images});

	assert_true(rig.has_succeeded);
	assert_string_not_equal(rig.old, rig.new);
	assert_null(strstr(rig.new, "XX001"));
	for (unsigned n = 1; n <= operations; n++) {
		attempt(row->statement, (struct disk_plan){.first_failure = n, .last_failure = n});
		failures += !rig.has_succeeded;
		if (rig.is_thorough)
			attempt(row->statement,
				(struct disk_plan){.first_failure = n, .last_failure = UINT_MAX});
	}
	assert_in_range(failures, 3, operations);
	print_message("%u operations, of which %u fail the statement; %u states examined\n",
		      operations, failures, g_hash_table_size(rig.examined));
	g_hash_table_remove_all(rig.examined);
}

static void make_original(void)
{
	struct visit visit;

	enter(&visit, rig.live);
	assert_answer(&visit.client, "CREATE TABLE t (n bigint, a inet)", "CREATE TABLE");
	assert_answer(&visit.client, "INSERT INTO t VALUES (1, '10.0.0.1'), (2, '10.0.0.2')",
		      "INSERT 0 2");
	assert_answer(&visit.client, "INSERT INTO t VALUES (3, NULL), (4, '10.0.0.4')",
		      "INSERT 0 2");
	assert_answer(&visit.client, "INSERT INTO t VALUES (5, '::5'), (6, '::6')", "INSERT 0 2");
	leave(&visit);
	rig.old = describe(rig.live);
	assert_string_equal(rig.old,
			    "6,21,5;SELECT 1 | ERROR 42P01 | t,3;SELECT 1 | [NOTICE] CALL | ");
	disk_watch((struct disk_plan){rig.live});
	rig.original = disk_take_image(0);
	disk_unwatch();
}

int main(int argc, char **argv)
{
	g_autoptr(GHashTable) images = rig.images = g_hash_table_new_full(
		g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_tree_unref);
	g_autoptr(GHashTable) acknowledged = rig.acknowledged =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) examined = rig.examined =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

	rig.is_thorough = argc > 1 && strcmp(argv[1], "--all") == 0;
	/* Thousands of databases are made, and the real disk has no part in what is tested. */
	g_setenv("TMPDIR", "/dev/shm", true);
	disk_install();
	rig.live = test_make_folder();
	rig.spare = test_make_folder();
	make_original();

	int failures = run_cases(fault_cases, the_old_table_or_the_new_one_is_left);

	if (rig.is_thorough)
		failures += run_cases(further_cases, the_old_table_or_the_new_one_is_left);
	test_remove_folder(rig.live);
	test_remove_folder(rig.spare);
	return failures;
}
