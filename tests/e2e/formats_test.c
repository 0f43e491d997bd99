/* Databases that earlier versions wrote must open for ever. */
#include <glib.h>

#include "tests/e2e/harness.h"

#define FORMATS "tests/e2e/formats"
#define ALL_ROWS "SELECT * FROM t ORDER BY n"

static const char rows_script[] = FORMATS "/rows.sql";

static const struct format_case {
	const char *name;
	const char *folder;
} format_cases[] = {
	{"format 1", FORMATS "/1"},
};

static void succeed(struct outcome outcome)
{
	assert_status(&outcome, 0);
	outcome_free(&outcome);
}

static void a_stored_database_reads_as_a_new_one_does(void **state)
{
	const struct format_case *test = *state;
	struct target *fresh = target_open_embedded();
	struct target *stored = target_open_embedded();

	succeed(weir_run(NULL, "sql", fresh->argument, "-f", rows_script));
	succeed(process_run(
		ARGUMENTS("cp", "-rT", "--no-preserve=mode", test->folder, stored->data), NULL));

	g_autofree char *rows = target_rows(fresh, ALL_ROWS);

	assert_rows(stored, ALL_ROWS, rows);
	assert_rows(stored, "INSERT INTO t (n) VALUES (101); SELECT count(*), sum(n) FROM t",
		    "102,5151\n");
	target_close(stored);
	target_close(fresh);
}

static const struct format_case backup_cases[] = {
	{"backup format 1", FORMATS "/backup-1"},
};

static void a_stored_backup_is_restored(void **state)
{
	const struct format_case *test = *state;
	struct target *fresh = target_open_embedded();
	struct target *restored = target_open_embedded();

	succeed(weir_run(NULL, "sql", fresh->argument, "-f", rows_script));
	succeed(weir_run(NULL, "restore", restored->argument, test->folder));

	g_autofree char *rows = target_rows(fresh, ALL_ROWS);

	assert_rows(restored, ALL_ROWS, rows);
	assert_rows(restored, "SELECT source FROM weir.loads", "one.csv\n");
	target_close(restored);
	target_close(fresh);
}

int main(void)
{
	return run_cases(format_cases, a_stored_database_reads_as_a_new_one_does) +
	       run_cases(backup_cases, a_stored_backup_is_restored);
}
