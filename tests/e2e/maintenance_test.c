/* Compaction, DELETE, clones and checks through the program, embedded and on a cluster. */
#include <glib/gstdio.h>

#include "tests/e2e/members.h"

#define TOTALS "SELECT count(*), sum(bytes), count(DISTINCT src_ip), min(ts) FROM "
#define SEGMENTS_OF "SELECT segments FROM weir.tables WHERE name = "
#define BATCH_ROWS_TEXT "300"
#define ROUNDS 2
#define BATCHES 10 /* in a round */

static struct target *targets[2];

static const struct place_case {
	const char *name;
	bool is_cluster;
	const char *options;
} place_cases[] = {
	{"embedded", false, ""},
	{"on a cluster", true, ""},
	{"on a cluster, with buckets", true, "WITH (distribute_by = 'src_ip')"},
};

static void execute(const struct target *target, const char *format, ...) WEIR_PRINTF(2, 3);

static void execute(const struct target *target, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *sql = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_free(target_rows(target, sql));
}

static void assert_same_rows(const struct target *target, const char *sql, const char *model)
{
	g_autofree char *expected = target_rows(target, model);

	assert_rows(target, sql, expected);
}

static void small_loads_end_in_few_segments(void **state)
{
	const struct place_case *row = *state;
	const struct target *target = targets[row->is_cluster];

	execute(target, "CREATE TABLE t %s AS TABLE event_base WITH NO DATA", row->options);
	for (int part = 0; part < 24; part++)
		execute(target, "INSERT INTO t SELECT * FROM event_base WHERE src_port %% 24 = %d",
			part);
	await(!row->is_cluster || target_number(target, SEGMENTS_OF "'t'") <= 21);
	if (!row->is_cluster)
		assert_in_range(target_number(target, SEGMENTS_OF "'t'"), 1, 7);
	assert_same_rows(target, TOTALS "t", TOTALS "event_base");
	execute(target, "CALL optimize('t')");
	assert_int_equal(target_number(target, SEGMENTS_OF "'t'"), row->is_cluster ? 3 : 1);
	execute(target,
		"CALL optimize('t', zorder_by => 'src_ip, dst_port'); CALL clone_table('t', "
		"'deep', true);"
		"DELETE FROM deep WHERE src_ip IN (SELECT src_ip FROM t WHERE dst_port = 22)");
	assert_same_rows(target, TOTALS "t", TOTALS "event_base");
	assert_same_rows(
		target, TOTALS "deep",
		TOTALS "event_base WHERE src_ip NOT IN (SELECT src_ip FROM t WHERE dst_port = 22)");
	if (*row->options) {
		g_autofree char *plan =
			target_rows(target, "EXPLAIN SELECT count(DISTINCT src_ip) FROM deep");

		assert_non_null(strstr(plan, "Finish locally"));
		/* The rows stayed on their nodes, where they take some 1 MB. */
		assert_in_range(target_number(target, "SELECT max(wire_bytes) FROM weir.queries "
						      "WHERE query LIKE 'CALL optimize%'"),
				1, 30000);
	}
	execute(target, "DROP TABLE t, deep");
}

static GString *repeat(const char *before, int first, int count, const char *after)
{
	GString *script = g_string_new("");

	for (int number = first; number < first + count; number++)
		g_string_append_printf(script, "%s%d%s;\n", before, number, after);
	return script;
}

/* Batches are added and deleted in order, so any snapshot has a range of whole ones. */
#define IS_CONSISTENT                                                                              \
	"SELECT count(*) = max(batch) - min(batch) + 1 AND min(n) = max(n) AND min(total) = "      \
	"max(total)"                                                                               \
	" AND sum(n) = (SELECT count(*) FROM t) AS t FROM (SELECT batch, count(*) AS n, "          \
	"sum(bytes) AS total FROM t"                                                               \
	" GROUP BY batch) AS batches WHERE 0 <= "

static void run_round(const struct target *target, int round)
{
	GString *scripts[] = {
		repeat("INSERT INTO t SELECT ", (round + 1) * BATCHES, BATCHES, ", * FROM seed"),
		repeat("DELETE FROM t WHERE batch = ", round * BATCHES, BATCHES - 1, ""),
		repeat("CALL optimize('t') /* ", 0, BATCHES / 2, " */"),
		repeat("CALL clone_table('t', 'copy'); DROP TABLE copy /* ", 0, BATCHES / 2, " */"),
		g_string_new(target->url ? "CALL drain_node('node2'); CALL resume_node('node2'); "
					   "CALL rebalance('t')"
					 : ""),
		repeat(IS_CONSISTENT, 0, 3 * BATCHES, ""),
	};
	struct process processes[COUNT_OF(scripts)];

	for (size_t i = 0; i < COUNT_OF(scripts); i++)
		processes[i] = start_sql(target, scripts[i]->str);
	for (size_t i = 0; i < COUNT_OF(scripts); i++) {
		struct outcome outcome = process_wait(&processes[i]);

		assert_status(&outcome, 0);
		if (strspn(outcome.output, "t\n") !=
		    (i + 1 < COUNT_OF(scripts) ? 0 : 3 * BATCHES * strlen("t\nt\n")))
			fail_msg("a query saw no one snapshot:\n%s", outcome.output);
		outcome_free(&outcome);
		g_string_free(scripts[i], true);
	}
	execute(target, "DELETE FROM t WHERE batch = %d", (round + 1) * BATCHES - 1);
}

static void writers_and_readers_together_each_see_one_snapshot(void **state)
{
	const struct place_case *row = *state;
	const struct target *target = targets[row->is_cluster];
	g_autoptr(GString) first = repeat("INSERT INTO t SELECT ", 0, BATCHES, ", * FROM seed");

	execute(target,
		"CREATE TABLE seed AS SELECT src_ip, bytes FROM event_base LIMIT " BATCH_ROWS_TEXT
		";"
		"CREATE TABLE t (batch int, src_ip inet, bytes bigint) %s; %s",
		row->options, first->str);
	for (int round = 0; round < ROUNDS; round++)
		run_round(target, round);
	assert_same_rows(target, "SELECT min(batch), max(batch), count(*), sum(bytes) FROM t",
			 "SELECT 20, 29, 10 * count(*), 10 * sum(bytes) FROM seed");
	execute(target, "DROP TABLE t, seed");
}

static void need_local_files(const struct target *target)
{
	if (!target->url || !getenv("WEIR_TEST_STORE"))
		return;
	print_message("skipped: the cluster's segments are in an object store\n");
	skip();
}

static bool has_no_garbage(const struct target *target)
{
	int64_t listed = target_number(target, "SELECT sum(segments) FROM weir.tables");

	if (!target->url)
		return listed == member_segment_files(target, ".");
	return listed == member_segment_files(target, "node1") +
				 member_segment_files(target, "node2") +
				 member_segment_files(target, "node3");
}

static char *any_file(const char *folder)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);

	return g_build_filename(folder, g_dir_read_name(listing), NULL);
}

static void flip_bit(const char *path, long offset)
{
	FILE *file = fopen(path, "r+");

	assert_non_null(file);
	assert_int_equal(fseek(file, offset, SEEK_SET), 0);

	int byte = fgetc(file);

	assert_int_equal(fseek(file, offset, SEEK_SET), 0);
	assert_int_not_equal(fputc(byte ^ 1, file), EOF);
	assert_int_equal(fclose(file), 0);
}

static void damage_is_named_and_never_counted(void **state)
{
	const struct place_case *row = *state;
	const struct target *target = targets[row->is_cluster];
	g_autofree char *folder =
		g_build_filename(target->data, row->is_cluster ? "node1" : "", "segments", NULL);
	GStatBuf status;

	need_local_files(target);

	execute(target, "CREATE TABLE t %s AS TABLE event_base; DROP TABLE event_base",
		row->options);
	await(has_no_garbage(target));

	g_autofree char *path = any_file(folder);
	g_autofree char *name = g_path_get_basename(path);

	assert_int_equal(g_stat(path, &status), 0);
	for (int part = 0; part <= 4; part++) {
		long offset = (status.st_size - 1) * part / 4;

		flip_bit(path, offset);
		assert_ends(weir_run(NULL, "check", target->argument), 1, name);
		if (part == 0) {
			assert_refused(target, TOTALS "t", name);
			assert_refused(target, "CALL optimize('t', rewrite => true)", name);
			assert_refused(target, "CALL clone_table('t', 'copy', deep => true)", name);
		}
		flip_bit(path, offset);
	}
	assert_ends(weir_run(NULL, "check", target->argument, "T"), 0, "are sound");
	execute(target, "CREATE TABLE event_base AS TABLE t");
	assert_int_equal(g_remove(path), 0);
	assert_ends(weir_run(NULL, "check", target->argument, "t"), 1, name);
	execute(target, "DROP TABLE t");
}

/* A file of the folder that is not among the `known`, to which all are added. */
static char *new_file(const char *folder, GHashTable *known)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	char *path = NULL;

	for (const char *name; (name = g_dir_read_name(listing));)
		if (g_hash_table_add(known, g_strdup(name)) && !path)
			path = g_build_filename(folder, name, NULL);
	return path;
}

static const struct obstacle_case {
	const char *name;
	bool is_cluster;
	bool is_missing;
	const char *options;
} obstacle_cases[] = {
	{"a damaged file, embedded", false, false, ""},
	{"a missing file, on a cluster", true, true, ""},
	{"a damaged file with rows that have expired", false, false, ", retention = '1 day'"},
};

static void a_bad_segment_does_not_stop_the_rest_from_merging(void **state)
{
	const struct obstacle_case *row = *state;
	const struct target *target = targets[row->is_cluster];
	g_autofree char *folder =
		g_build_filename(target->data, row->is_cluster ? "node1" : "", "segments", NULL);
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) loads = repeat("INSERT INTO t SELECT now(), src_port, ", 1, 9,
					  " FROM event_base LIMIT 300");

	need_local_files(target);
	g_free(new_file(folder, known));
	execute(target,
		"CREATE TABLE t (ts timestamptz, port int, batch int) WITH (distribute_by = 'port',"
		" auto_compact = off); INSERT INTO t SELECT CASE WHEN src_port %% 2 = 0 THEN ts "
		"- interval '20 years' END, src_port, 0 FROM event_base LIMIT 300");

	g_autofree char *path = new_file(folder, known);
	g_autofree char *name = g_path_get_basename(path);

	if (row->is_missing)
		assert_int_equal(g_remove(path), 0);
	else
		flip_bit(path, 0);
	execute(target, "%s ALTER TABLE t SET (auto_compact = on%s)", loads->str, row->options);
	/* An embedded database is tended as a process that has written to it exits. */
	await((execute(target, "DELETE FROM t WHERE batch = 99"),
	       target_number(target, SEGMENTS_OF "'t'") == (row->is_cluster ? 4 : 2)));
	assert_rows(target, "SELECT count(*) FROM t WHERE batch > 0", "2700\n");
	assert_ends(weir_run(NULL, "check", target->argument, "t"), 1, name);
	execute(target, "DROP TABLE t");
}

static void a_file_can_be_loaded_again_once_its_table_is_emptied(void **state)
{
	const struct target *target = targets[0];
	g_autofree char *path = g_build_filename(target->folder, "two.csv", NULL);

	(void)state;
	assert_true(g_file_set_contents(path, "n\n1\n2\n", -1, NULL));
	assert_ends(weir_run(NULL, "load", target->argument, "t", path), 0, "");
	execute(target, "CALL clone_table('t', 'copy'); DELETE FROM t WHERE n = 1");
	for (int emptying = 0; emptying < 3; emptying++) {
		assert_ends(weir_run(NULL, "load", target->argument, "t", path), 0, "already");
		execute(target, "%s",
			emptying ? emptying == 1 ? "DELETE FROM t" : "DELETE FROM t WHERE n > 0"
				 : "TRUNCATE t");
		assert_ends(weir_run(NULL, "load", target->argument, "t", path), 0, "");
		assert_rows(target, "TABLE t", "1\n2\n");
	}
	assert_ends(weir_run(NULL, "load", target->argument, "copy", path), 0, "already");
	execute(target, "DROP TABLE t, copy");
}

static void files_that_lost_rows_to_a_rebalancing_shrink_unasked(void **state)
{
	struct target *target = targets[1];

	(void)state;
	need_local_files(target);
	execute(target, "CREATE TABLE t WITH (distribute_by = 'src_ip', buckets = 64, auto_compact "
			"= off) AS TABLE event_base; DROP TABLE event_base");

	g_autofree char *totals = target_rows(target, TOTALS "t");

	cluster_run(target, "down", NULL);
	member_configure(target, "appliance", "compaction", "delay", "1");
	cluster_run(target, "add-node", NULL);
	execute(target, "CALL rebalance('t')");

	int64_t before = target_number(target, "SELECT sum(bytes) FROM weir.nodes");

	execute(target, "ALTER TABLE t RESET (auto_compact)");
	await(target_number(target, "SELECT sum(bytes) FROM weir.nodes") < before * 87 / 100);
	await(member_segment_files(target, "node1") == 1);
	assert_rows(target, TOTALS "t", totals);
}

static int run_everywhere(const char *name, CMUnitTestFunction test)
{
	return test_run_cases(name, place_cases, COUNT_OF(place_cases), sizeof(*place_cases), test);
}

#define RUN_EVERYWHERE(test) run_everywhere(#test, test)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_can_be_loaded_again_once_its_table_is_emptied),
		cmocka_unit_test(files_that_lost_rows_to_a_rebalancing_shrink_unasked),
	};

	targets[0] = target_open_embedded();
	targets[1] = cluster_open_steady(3, NULL);
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		load_events(targets[i], 60000);

	int failures = RUN_EVERYWHERE(small_loads_end_in_few_segments);

	failures += RUN_EVERYWHERE(damage_is_named_and_never_counted);
	failures += run_cases(obstacle_cases, a_bad_segment_does_not_stop_the_rest_from_merging);
	failures += RUN_EVERYWHERE(writers_and_readers_together_each_see_one_snapshot);
	failures += cmocka_run_group_tests(tests, NULL, NULL);
	target_close(targets[0]);
	cluster_close(targets[1]);
	return failures;
}
