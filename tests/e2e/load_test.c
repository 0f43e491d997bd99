/* weir load and weir gen, as a user runs them. */
#include <glib.h>
#include <glob.h>
#include <signal.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

static struct target *target;

static char *write_file(const char *name, const char *text)
{
	char *path = g_build_filename(target->folder, name, NULL);

	assert_true(g_file_set_contents(path, text, -1, NULL));
	return path;
}

static void assert_outcome(struct outcome outcome, int status, const char *fragment)
{
	assert_status(&outcome, status);
	assert_string_equal(outcome.output, "");
	if (!strstr(outcome.errors, fragment))
		fail_msg("wanted \"%s\" in: %s", fragment, outcome.errors);
	outcome_free(&outcome);
}

#define load(input, ...) weir_run(input, "load", target->argument, __VA_ARGS__)

static char *generate(const char *rows, const char *seed)
{
	struct outcome outcome = weir_run(NULL, "gen", "--rows", rows, "--seed", seed);
	char *text = g_strdup(outcome.output);

	assert_status(&outcome, 0);
	outcome_free(&outcome);
	return text;
}

static void files_and_standard_input_make_one_table(void **state)
{
	g_autofree char *first = write_file("first.csv", "Src IP,\"it's \"\"n\"\"\"\n10.0.0.1,1\n");

	(void)state;
	assert_outcome(load("\"it's \"\"n\"\"\";src_ip\r\n2;::1\r\n", "Made", first, "-"), 0,
		       "loaded 2 rows into made");
	assert_rows(target, "SELECT * FROM Made ORDER BY src_ip", "10.0.0.1,1\n::1,2\n");
}

static void a_table_keeps_its_rules(void **state)
{
	(void)state;
	g_free(target_rows(target, "CREATE TABLE ruled (a numeric(4, 1) NOT NULL, b varchar(2))"));
	assert_outcome(load("a,b\n1.25,xy\n", "ruled", "-"), 0, "loaded 1 row");
	assert_outcome(load("a,b\n,x\n", "ruled", "-"), 1, "line 2: null value in column \"a\"");
	assert_outcome(load("a,b\n1,xyz\n", "ruled", "-"), 1, "line 2, column b: value too long");
	g_free(target_rows(target, "ALTER TABLE ruled ADD COLUMN c inet"));
	assert_outcome(load("c,a\n::1,2\n", "ruled", "-"), 0, "loaded 1 row");
	assert_rows(target, "SELECT * FROM ruled ORDER BY a", "1.3,xy,\n2.0,,::1\n");
}

static void a_bad_row_loads_nothing(void **state)
{
	g_autofree char *events = generate("60000", "1");
	g_autofree char *good = write_file("good.csv", events);
	g_autofree char *spoilt = g_strconcat(events, "2026-01-01,1,1,1.2.3,::1,1,1,1,1\n", NULL);
	g_autofree char *bad = write_file("bad.csv", spoilt);
	const char *cause =
		"bad.csv, line 60002, column src_ip: invalid input syntax for type inet";

	(void)state;
	assert_outcome(load(NULL, "whole", good, bad), 1, cause);
	assert_refused(target, "SELECT count(*) FROM whole", "does not exist");
	assert_outcome(load(NULL, "whole", good), 0, "loaded 60000 rows");
	assert_outcome(load(NULL, "whole", good, bad), 1, cause);
	assert_outcome(load(NULL, "whole", good, "no-such.csv"), 1, "cannot read no-such.csv");
	assert_int_equal(target_number(target, "SELECT count(*) FROM whole"), 60000);
}

static void skipped_rows_are_kept(void **state)
{
	g_autofree char *input = write_file("mixed.csv", "bytes\n1\nx\n2\n\"y\nz\"\n3\n");
	g_autofree char *rejects = g_build_filename(target->folder, "rejects.csv", NULL);
	g_autofree char *kept = NULL;

	(void)state;
	assert_outcome(load(NULL, "some", input, "--max-errors=1"), 1, "--max-errors allows");
	assert_outcome(load(NULL, "some", input, "--max-errors=2", "--rejects", input), 1,
		       "would overwrite");
	assert_outcome(load(NULL, "some", input, "--max-errors=2", "--rejects=/dev/full"), 1,
		       "cannot write /dev/full");
	assert_outcome(load(NULL, "some", input, "--max-errors=2", "--rejects", rejects), 0,
		       "skipped 2 bad rows");
	assert_rows(target, "SELECT count(*), sum(bytes) FROM \"some\"", "3,6\n");
	assert_true(g_file_get_contents(rejects, &kept, NULL, NULL));
	assert_string_equal(kept, "bytes\nx\n\"y\nz\"\n");
}

static GStrv list_segments(void)
{
	g_autofree char *pattern = g_strconcat(target->data, "/{*,*/*}/*.seg", NULL);
	glob_t found;

	assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);

	GStrv paths = g_strdupv(found.gl_pathv);

	globfree(&found);
	return paths;
}

/* Goes by names, since the files of a dropped table may be collected at any time. */
static bool has_new_segment(GStrv before)
{
	g_auto(GStrv) now = list_segments();

	for (GStrv path = now; *path; path++)
		if (!g_strv_contains((const char *const *)before, *path))
			return true;
	return false;
}

/* Starts a load that has written to a segment, and is waiting for more rows. */
static struct process start_unfinished_load(const char *table, const char *events)
{
	g_auto(GStrv) before = list_segments();
	struct process loader = process_start(
		ARGUMENTS(weir_program(), "load", target->argument, "--threads=2", table, "-"),
		NULL);

	assert_int_equal(write(loader.input, events, strlen(events)), strlen(events));
	for (int tries = 0; !has_new_segment(before); tries++) {
		assert_true(tries < 3000);
		usleep(10000);
	}
	return loader;
}

static void a_killed_load_leaves_the_table_as_it_was(void **state)
{
	g_autofree char *few = generate("10", "1");
	g_autofree char *many = generate("200000", "2");

	(void)state;
	assert_outcome(load(few, "killed", "-"), 0, "loaded 10 rows");

	g_auto(GStrv) before = list_segments();
	struct process loader = start_unfinished_load("killed", many);

	kill(loader.pid, SIGKILL);
	assert_outcome(process_wait(&loader), 128 + SIGKILL, "");
	assert_int_equal(target_number(target, "SELECT count(*) FROM killed"), 10);
	for (int tries = 0; has_new_segment(before); tries++) {
		assert_true(tries < 3000);
		usleep(10000);
	}
}

static void other_processes_work_beside_a_load(void **state)
{
	g_autofree char *few = generate("10", "1");
	g_autofree char *many = generate("200000", "2");

	(void)state;
	assert_outcome(load(few, "shared", "-"), 0, "loaded 10 rows");

	struct process loader = start_unfinished_load("shared", many);

	assert_outcome(load(few, "shared", "-", "--force"), 0, "loaded 10 rows");
	g_free(target_rows(target, "CREATE TABLE brief AS SELECT * FROM shared; DROP TABLE brief"));
	assert_int_equal(target_number(target, "SELECT count(bytes) FROM shared"), 20);
	assert_outcome(process_wait(&loader), 0, "loaded 200000 rows");
	assert_int_equal(target_number(target, "SELECT count(bytes) FROM shared"), 200020);
}

static void generated_rows_have_the_reference_distributions(void **state)
{
	g_autofree char *events = generate("100000", "7");
	g_autofree char *again = generate("100000", "7");
	g_autofree char *other = generate("100000", "8");

	(void)state;
	assert_true(strcmp(events, again) == 0 && strcmp(events, other) != 0);
	assert_outcome(load(events, "generated", "-"), 0, "loaded 100000 rows");
	assert_rows(target,
		    "SELECT count(DISTINCT (inout_id, dev_id)), count(DISTINCT ts), min(bytes),"
		    " round(avg((proto = 6)::int), 1), round(avg((dst_port = 443)::int), 1),"
		    " round(avg((inout_id < 2)::int), 1), round(avg(bytes), -4),"
		    " min(src_port) >= 1024 AND max(src_port) < 65536 FROM generated",
		    "128,86400,40,0.8,0.5,0.4,110000,t\n");
}

static void only_a_reader_that_leaves_is_no_error_to_the_generator(void **state)
{
	struct outcome outcome = process_run(
		ARGUMENTS("sh", "-c", "\"$0\" gen --rows 1000000000 | head -c 3", weir_program()),
		NULL);

	(void)state;
	assert_string_equal(outcome.output, "ts,");
	assert_string_equal(outcome.errors, "");
	outcome_free(&outcome);
	assert_outcome(
		process_run(ARGUMENTS("sh", "-c", "\"$0\" gen --rows 9 >/dev/full", weir_program()),
			    NULL),
		1, "cannot write to standard output");
}

static void wrong_usage_is_told_apart(void **state)
{
	(void)state;
	assert_outcome(weir_run(NULL, "gen"), 2, "--rows is needed");
	assert_outcome(weir_run(NULL, "load", "t", "-"), 2, "--db or --connect");
	assert_outcome(load(NULL, "t"), 2, "at least one file");
	assert_outcome(load(NULL, "a.csv", "b.csv"), 2, "the table comes before the files");
	assert_outcome(weir_run(NULL, "cluster"), 2, "write up, add-node or down\n");
	assert_outcome(weir_run(NULL, "cluster", "over"), 2, "or down, not \"over\"");
	assert_outcome(weir_run(NULL, "cluster", "up", "up"), 2, "one argument too many");
	assert_outcome(weir_run(NULL, "cluster", "up"), 2, "--dir is needed");
	assert_outcome(weir_run(NULL, "ctl", "drain"), 2, "drain needs its NODE");
	assert_outcome(weir_run(NULL, "ctl", "drain", "a", "b"), 2,
		       "\"b\" is one argument too many");
}

int main(void)
{
	const struct CMUnitTest anywhere[] = {
		cmocka_unit_test(files_and_standard_input_make_one_table),
		cmocka_unit_test(a_table_keeps_its_rules),
		cmocka_unit_test(a_bad_row_loads_nothing),
		cmocka_unit_test(skipped_rows_are_kept),
		cmocka_unit_test(other_processes_work_beside_a_load),
		cmocka_unit_test(a_killed_load_leaves_the_table_as_it_was),
	};
	const struct CMUnitTest once[] = {
		cmocka_unit_test(generated_rows_have_the_reference_distributions),
		cmocka_unit_test(only_a_reader_that_leaves_is_no_error_to_the_generator),
		cmocka_unit_test(wrong_usage_is_told_apart),
	};

	target = target_open_embedded();

	int failures = cmocka_run_group_tests_name("embedded", anywhere, NULL, NULL) +
		       cmocka_run_group_tests(once, NULL, NULL);

	target_close(target);
	target = target_open_cluster(2, NULL);
	failures += cmocka_run_group_tests_name("cluster", anywhere, NULL, NULL);
	target_close(target);
	return failures;
}
