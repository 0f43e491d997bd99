/* Databases that earlier versions wrote must open for ever. */
#include <glib.h>

#include "tests/e2e/harness.h"

#define FORMATS "tests/e2e/formats"
#define ALL_ROWS "SELECT * FROM t ORDER BY n"

static const char rows_script[] = FORMATS "/rows.sql";

static const struct format_case {
	const char *name;
	const char *folder;
	const char *features; /* a script that ran after the rows' */
} format_cases[] = {
	{"format 1", FORMATS "/1"},
	{"format 2", FORMATS "/2", FORMATS "/features-2.sql"},
};

static void succeed(struct outcome outcome)
{
	assert_status(&outcome, 0);
	outcome_free(&outcome);
}

/* The load adds to an open window, with addresses that its stored sets have and one that they lack.
 */
static void assert_same_features(const struct target *stored, const struct target *fresh)
{
	static const char *const statements[] = {
		"SELECT * FROM indexed ORDER BY n",
		"SELECT n FROM indexed WHERE address = '10.0.0.20' OR word = 'icmp' ORDER BY n",
		"SELECT n FROM twin WHERE address = '10.0.0.95'",
		"SELECT n FROM indexed WHERE address = '2001:db8::9'",
		"SELECT * FROM per_minute ORDER BY w",
		("INSERT INTO events SELECT ts, n, address + n / 99 * 1000 FROM events;"
		 " SELECT * FROM per_minute ORDER BY w; SELECT * FROM per_minute_even ORDER BY w"),
		"DROP TABLE indexed; SELECT * FROM twin ORDER BY n",
		"SELECT * FROM weir.definitions",
	};

	for (size_t i = 0; i < COUNT_OF(statements); i++) {
		g_autofree char *rows = target_rows(fresh, statements[i]);

		assert_string_not_equal(rows, "");
		assert_rows(stored, statements[i], rows);
	}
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
	if (test->features) {
		succeed(weir_run(NULL, "sql", fresh->argument, "-f", test->features));
		assert_same_features(stored, fresh);
		succeed(weir_run(NULL, "check", stored->argument));
	}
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
