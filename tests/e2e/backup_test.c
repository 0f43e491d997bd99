/* `weir backup` and `weir restore`. */
#include <glib/gstdio.h>

#include "tests/e2e/members.h"

#define ODD "\"a \"\"b';\n\t\\ \""
#define DEFINITIONS "SELECT kind, name, rtrim(statement, ';') FROM weir.definitions ORDER BY 1, 2"
#define TABLES "SELECT count(*) FROM weir.tables"

static const char *const questions[] = {
	DEFINITIONS,
	"SELECT table_name, source, digest FROM weir.loads ORDER BY 1, 2",
	"SELECT count(*), sum(bytes), count(DISTINCT (src_ip, ts)) FROM event_base",
	"SELECT count(*), sum(bytes), count(DISTINCT src_ip) FROM hashed",
	("SELECT * FROM " ODD " ORDER BY 1"),
	"TABLE hollow",
	"SELECT * FROM hourly ORDER BY 1",
};

static struct target *source;
static char *backup;

/* Its first name sorts after its second. */
static void load_growing_file(void)
{
	static const char *const stages[][2] = {{"z.csv", "n\n1\n"}, {"a.csv", "n\n1\n2\n"}};

	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		g_autofree char *path = g_build_filename(source->folder, stages[i][0], NULL);

		assert_true(g_file_set_contents(path, stages[i][1], -1, NULL));
		assert_ends(weir_run(NULL, "load", source->argument, "grown", path), 0, "");
	}
	assert_rows(source, "CALL clone_table('grown', 'grown_too'); TABLE grown_too", "1\n2\n");
}

static int make_backup(void **state)
{
	(void)state;
	source = target_open_embedded();
	backup = g_build_filename(source->folder, "backup", NULL);
	load_events(source, 40000);
	load_growing_file();
	assert_rows(source,
		    "CREATE TABLE hashed WITH (distribute_by = 'src_ip', buckets = 64, order_by = "
		    "'ts') AS TABLE event_base;"
		    "CREATE TABLE hollow (ts timestamp(3)) WITH (retention = '1 week');"
		    "CREATE TABLE " ODD " (" ODD
		    " varchar(20) NOT NULL, n numeric(6, 2), f real, i interval);"
		    "INSERT INTO " ODD
		    " VALUES ('it''s long enough', 1.5, 'NaN', '1 month'), ('', NULL, '-0', NULL);"
		    "ALTER TABLE " ODD " ADD added inet;"
		    "SET TIME ZONE 'Asia/Kolkata';"
		    "CREATE MATERIALIZED VIEW hourly AS SELECT tumble(ts, interval '1 hour') AS w,"
		    " count(DISTINCT src_ip) FROM event_base GROUP BY 1;"
		    "CREATE USER grafana NOSUPERUSER PASSWORD 'secret'; CREATE USER nobody",
		    "");
	assert_ends(weir_run(NULL, "backup", source->argument, backup), 0,
		    "event_base: 40000 rows");
	return 0;
}

static int remove_backup(void **state)
{
	(void)state;
	target_close(source);
	g_free(backup);
	return 0;
}

static void assert_as_source(const struct target *target)
{
	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		g_autofree char *expected = target_rows(source, questions[i]);

		assert_rows(target, questions[i], expected);
	}
}

static void a_database_goes_through_a_cluster_and_back(void **state)
{
	struct target *cluster = target_open_cluster(3, NULL), *copy = target_open_embedded();
	g_autofree char *second = g_build_filename(copy->folder, "second", NULL);
	g_autofree char *partial = g_build_filename(copy->folder, "partial", NULL);
	g_autofree char *reader = g_strconcat("--connect=postgresql://grafana:secret",
					      strchr(cluster->url, '@'), NULL);

	(void)state;
	assert_ends(weir_run(NULL, "restore", cluster->argument, backup), 0,
		    "expire by its retention");
	assert_as_source(cluster);
	assert_rows(cluster, "SELECT count(DISTINCT node) FROM weir.buckets", "3\n");
	assert_ends(weir_run(NULL, "backup", cluster->argument, second), 0, "hashed: 40000 rows");
	assert_ends(weir_run(NULL, "restore", copy->argument, second), 0, "");
	assert_as_source(copy);

	assert_ends(weir_run(NULL, "backup", reader, partial), 0,
		    "users and foreign servers are left out");

	g_autofree char *path = g_build_filename(partial, "manifest", NULL);
	g_autofree char *manifest = file_text(path);

	assert_null(strstr(manifest, "SCRAM"));
	assert_ends(weir_run(NULL, "restore", reader, backup), 1, "permission denied");
	cluster_close(cluster);
	target_close(copy);
}

static void a_failed_restore_leaves_no_table_and_replaces_none(void **state)
{
	struct target *target = target_open_embedded();

	(void)state;
	assert_rows(target, "CREATE TABLE hollow AS SELECT 7; CREATE USER grafana", "");
	assert_ends(weir_run(NULL, "restore", target->argument, backup), 1,
		    "\"hollow\" already exists");
	assert_rows(target, TABLES, "1\n");
	assert_rows(target, "TABLE hollow; DROP TABLE hollow", "7\n");
	assert_ends(weir_run(NULL, "restore", target->argument, "--no-retention", backup), 0,
		    "user \"grafana\" already exists");
	assert_rows(target, "SELECT count(*) FROM weir.definitions WHERE kind = 'retention'",
		    "0\n");
	target_close(target);
}

static void a_restore_that_fails_late_can_be_tried_again(void **state)
{
	struct target *sharded = target_open_embedded(), *copy = target_open_embedded();
	g_autofree char *folder = g_build_filename(copy->folder, "backup", NULL);

	(void)state;
	assert_rows(sharded,
		    "CREATE USER kept; CREATE USER made;"
		    "CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw;"
		    "CREATE USER MAPPING FOR kept SERVER s; CREATE USER MAPPING FOR made SERVER s;"
		    "CREATE TABLE a (n int) PARTITION BY LIST (n);"
		    "CREATE FOREIGN TABLE b PARTITION OF a DEFAULT SERVER s;"
		    "CREATE FOREIGN TABLE z (n int) SERVER s",
		    "");
	assert_rows(copy, "CREATE USER kept; CREATE TABLE z (n int)", "");
	assert_ends(weir_run(NULL, "backup", sharded->argument, folder), 0, "");
	assert_ends(weir_run(NULL, "restore", copy->argument, folder), 1, "\"z\" already exists");
	assert_rows(copy, "SELECT name FROM weir.definitions ORDER BY 1; DROP TABLE z",
		    "kept\nz\n");
	assert_ends(weir_run(NULL, "restore", copy->argument, folder), 0, "");

	g_autofree char *expected = target_rows(sharded, DEFINITIONS ", 3");

	assert_rows(copy, DEFINITIONS ", 3", expected);
	target_close(sharded);
	target_close(copy);
}

static void windows_whose_rows_were_deleted_are_kept_in_a_table(void **state)
{
	struct target *pruned = target_open_embedded(), *copy = target_open_embedded();
	g_autofree char *folder = g_build_filename(copy->folder, "backup", NULL);

	(void)state;
	assert_rows(pruned,
		    "CREATE TABLE t (ts timestamp, n int);"
		    "CREATE MATERIALIZED VIEW v AS SELECT tumble(ts, interval '1 day') AS w, "
		    "sum(n) FROM t GROUP BY 1;"
		    "INSERT INTO t VALUES ('2024-01-01', 1), ('2024-01-02', 2); DELETE FROM t "
		    "WHERE n = 1",
		    "");
	assert_ends(weir_run(NULL, "backup", pruned->argument, folder), 0, "v: 2 rows");
	assert_ends(weir_run(NULL, "restore", copy->argument, folder), 0,
		    "is in the table \"v_at_backup\"");
	assert_rows(copy, "SELECT sum FROM v_at_backup ORDER BY w", "1\n2\n");
	assert_rows(copy, "SELECT sum FROM v", "2\n");

	g_autofree char *second = g_build_filename(copy->folder, "second", NULL);

	assert_rows(copy, "DELETE FROM t", "");
	assert_rows(pruned, "DROP TABLE t CASCADE", "");
	assert_ends(weir_run(NULL, "backup", copy->argument, second), 0, "v: 1 rows");
	assert_ends(weir_run(NULL, "restore", pruned->argument, second), 0,
		    "is in the table \"v_at_backup_2\"");
	assert_rows(pruned, "SELECT count(*) FROM v_at_backup", "2\n");
	assert_rows(pruned, "SELECT sum FROM v_at_backup_2", "2\n");
	target_close(pruned);
	target_close(copy);
}

static void a_view_that_added_columns_upset_does_not_stop_a_restore(void **state)
{
	struct target *grown = target_open_embedded(), *copy = target_open_embedded();
	g_autofree char *folder = g_build_filename(copy->folder, "backup", NULL);

	(void)state;
	assert_rows(grown,
		    "CREATE TABLE t (ts timestamp(3), n numeric(4, 1), s varchar(5));"
		    "CREATE MATERIALIZED VIEW v AS SELECT tumble(ts, interval '1 day') AS w, n, s,"
		    " sum(m) FROM (SELECT *, n + 1 AS m FROM t) AS more GROUP BY 1, 2, 3;"
		    "CREATE MATERIALIZED VIEW wide AS SELECT DISTINCT * FROM"
		    " (SELECT tumble(ts, interval '1 day') AS w, * FROM t) AS more;"
		    "INSERT INTO t VALUES ('2024-01-01', 1, 'a'); ALTER TABLE t ADD m int",
		    "");
	assert_ends(weir_run(NULL, "backup", grown->argument, folder), 0, "v: 1 rows");
	assert_ends(weir_run(NULL, "restore", copy->argument, folder), 0,
		    "the view \"v\" cannot be made again (column reference \"m\" is ambiguous)");
	assert_rows(copy, "SELECT n FROM t", "1.0\n");
	assert_rows(copy, "SELECT sum FROM v_at_backup", "2.0\n");
	assert_rows(copy, "SELECT s FROM wide_at_backup", "a\n");
	target_close(grown);
	target_close(copy);
}

static void a_view_that_exists_does_not_pass_for_the_backups(void **state)
{
	static const char view[] = "CREATE MATERIALIZED VIEW IF NOT EXISTS v AS SELECT tumble(ts, "
				   "interval '1 day') AS w, count(*) FROM ";
	struct target *one = target_open_embedded(), *other = target_open_embedded();
	g_autofree char *folder = g_build_filename(one->folder, "backup", NULL);
	g_autofree char *first =
		g_strconcat("CREATE TABLE a (ts timestamp);", view, "a GROUP BY 1", NULL);
	g_autofree char *second =
		g_strconcat("CREATE TABLE b (ts timestamp);", view, "b GROUP BY 1", NULL);

	(void)state;
	assert_rows(one, first, "");
	assert_rows(other, second, "");
	assert_ends(weir_run(NULL, "backup", one->argument, folder), 0, "");
	assert_ends(weir_run(NULL, "restore", other->argument, folder), 1, "\"v\" already exists");
	assert_rows(other, "SELECT name FROM weir.definitions WHERE kind <> 'setting' ORDER BY 1",
		    "b\nv\n");
	target_close(one);
	target_close(other);
}

/* Closes the original, and returns the copy. */
static struct target *copy_by_backup(struct target *original, const char *warning)
{
	struct target *copy = target_open_embedded();
	g_autofree char *folder = g_build_filename(copy->folder, "backup", NULL);

	assert_ends(weir_run(NULL, "backup", original->argument, folder), 0, "");
	assert_ends(weir_run(NULL, "restore", copy->argument, folder), 0, warning);
	target_close(original);
	return copy;
}

static void a_view_that_fails_stops_no_backup_or_restore(void **state)
{
	struct target *target = target_open_embedded();

	(void)state;
	assert_rows(target,
		    "CREATE TABLE t (ts timestamp, n int);"
		    "CREATE MATERIALIZED VIEW good AS"
		    " SELECT tumble(ts, '1 day') w, sum(n) FROM t GROUP BY 1;"
		    "CREATE MATERIALIZED VIEW stopped AS"
		    " SELECT tumble(ts, '1 day') w, sum(6 / n) FROM t GROUP BY 1;"
		    "CREATE MATERIALIZED VIEW unread AS"
		    " SELECT tumble(ts, '1 day') w, 1 / (sum(n) - 1) FROM t GROUP BY 1;"
		    "CREATE MATERIALIZED VIEW star AS SELECT tumble(ts, '1 day') w, * FROM t;"
		    "INSERT INTO t VALUES ('2024-01-01', 1), ('2024-01-03', 2);"
		    "ALTER TABLE t ADD COLUMN note text",
		    "");
	assert_ends(target_sql(target, "INSERT INTO t VALUES ('2024-01-03', 0)"), 0, "has stopped");
	target = copy_by_backup(target, "\"stopped\" cannot be made again");
	assert_rows(target, "SELECT name FROM weir.standing ORDER BY 1", "good\nstar\nunread\n");
	assert_rows(target, "SELECT sum FROM good ORDER BY w", "1\n2\n");
	assert_rows(target, "SELECT sum FROM stopped_at_backup", "6\n");
	assert_rows(target, "SELECT n FROM star_at_backup ORDER BY 1", "0\n1\n2\n");
	assert_rows(target, "DELETE FROM t WHERE n = 1", "");
	target = copy_by_backup(target, "\"star_at_backup_2\"");
	assert_rows(target, "SELECT n FROM star_at_backup_2 ORDER BY 1", "0\n1\n2\n");
	target_close(target);
}

static void damage_is_found_before_anything_is_restored(void **state)
{
	static const char *const names[] = {"manifest", "4.rows"};
	struct target *target = target_open_embedded();

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		g_autofree char *path = g_build_filename(backup, names[i], NULL);
		g_autofree char *bytes = NULL;
		size_t size;

		assert_true(g_file_get_contents(path, &bytes, &size, NULL));
		bytes[size / 2] ^= 1;
		assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
		assert_ends(weir_run(NULL, "restore", target->argument, backup), 1, path);
		bytes[size / 2] ^= 1;
		assert_true(g_file_set_contents(path, bytes, (gssize)size - 1, NULL));
		assert_ends(weir_run(NULL, "restore", target->argument, backup), 1, path);
		assert_int_equal(g_remove(path), 0);
		assert_ends(weir_run(NULL, "restore", target->argument, backup), 1, path);
		assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
	}
	assert_ends(weir_run(NULL, "backup", target->argument, target->folder), 1,
		    "there is no database");
	assert_ends(weir_run(NULL, "backup", source->argument, backup), 1, "is not empty");
	assert_ends(weir_run(NULL, "backup", source->argument), 2, "give one folder");
	target_close(target);
}

/* Each row goes to one table and then to the other, which is backed up later. */
static void a_backup_is_one_snapshot_while_loads_go_on(void **state)
{
	struct target *busy = target_open_embedded(), *copy = target_open_embedded();
	g_autofree char *folder = g_build_filename(copy->folder, "backup", NULL);
	g_autoptr(GString) script = g_string_new("");

	(void)state;
	assert_rows(busy, "CREATE TABLE a (n int); CREATE TABLE z (n int)", "");
	load_events(busy, 200000);
	for (int i = 0; i < 1000; i++)
		g_string_append(script, "INSERT INTO a VALUES (1); INSERT INTO z VALUES (1);");

	struct process writer = start_sql(busy, script->str);

	await(target_number(busy, "SELECT count(*) FROM z") > 0);
	assert_ends(weir_run(NULL, "backup", busy->argument, folder), 0, "");
	kill(writer.pid, SIGKILL);

	struct outcome outcome = process_wait(&writer);

	outcome_free(&outcome);
	assert_ends(weir_run(NULL, "restore", copy->argument, folder), 0, "");
	assert_in_range(target_number(copy, "SELECT (SELECT count(*) FROM a) - count(*) FROM z"), 0,
			1);
	target_close(busy);
	target_close(copy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_database_goes_through_a_cluster_and_back),
		cmocka_unit_test(a_failed_restore_leaves_no_table_and_replaces_none),
		cmocka_unit_test(a_restore_that_fails_late_can_be_tried_again),
		cmocka_unit_test(windows_whose_rows_were_deleted_are_kept_in_a_table),
		cmocka_unit_test(a_view_that_added_columns_upset_does_not_stop_a_restore),
		cmocka_unit_test(a_view_that_exists_does_not_pass_for_the_backups),
		cmocka_unit_test(a_view_that_fails_stops_no_backup_or_restore),
		cmocka_unit_test(damage_is_found_before_anything_is_restored),
		cmocka_unit_test(a_backup_is_one_snapshot_while_loads_go_on),
	};

	return cmocka_run_group_tests(tests, make_backup, remove_backup);
}
