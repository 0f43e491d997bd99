/* DELETE, TRUNCATE, retention, optimize and clones, as the sessions of one process see them. */

#include "control/coordinator/state.h"
#include "tests/control/coordinator/client.h"

#define STEPS_MAX 12
#define FILES "files"
#define SEGMENTS "SELECT segments FROM weir.tables WHERE name = 't'"
#define AGO(days) "(now() - interval '" #days " days', " #days ")"
#define ALL "SELECT n FROM t"

struct fixture {
	char *folder;
	struct database *database;
	struct client client;
	struct client other;
};

static void open_database(struct fixture *fixture)
{
	struct error err;

	assert_ok(database_open(&(struct database_options){fixture->folder, {.threads = 2}},
				&fixture->database, &err),
		  &err);
	client_open(&fixture->client, fixture->database, NULL);
	client_open(&fixture->other, fixture->database, NULL);
}

static void close_database(struct fixture *fixture)
{
	client_close(&fixture->client);
	client_close(&fixture->other);
	database_close(fixture->database);
}

/* Three segments, each of two rows. */
static void begin(struct fixture *fixture)
{
	fixture->folder = test_make_folder();
	open_database(fixture);
	assert_answer(&fixture->client, "CREATE TABLE t (ts timestamptz, n int)", "CREATE TABLE");
	assert_answer(&fixture->client, "INSERT INTO t VALUES " AGO(60) ", " AGO(50), "INSERT 0 2");
	assert_answer(&fixture->client, "INSERT INTO t VALUES " AGO(40) ", " AGO(30), "INSERT 0 2");
	assert_answer(&fixture->client, "INSERT INTO t VALUES " AGO(20) ", " AGO(10), "INSERT 0 2");
}

static void end(struct fixture *fixture)
{
	close_database(fixture);
	test_remove_folder(fixture->folder);
}

static GHashTable *list_files(const struct fixture *fixture)
{
	g_autofree char *path = g_build_filename(fixture->folder, "segments", NULL);
	g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
	GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (const char *name; (name = g_dir_read_name(listing));)
		g_hash_table_add(files, g_strdup(name));
	return files;
}

/* "2 old, 1 new", for g_free(). */
static char *compare_files(const struct fixture *fixture, GHashTable *before)
{
	g_autoptr(GHashTable) now = list_files(fixture);
	g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(now, NULL);
	unsigned old = 0;

	for (const char **name = names; *name; name++)
		old += g_hash_table_contains(before, *name);
	return g_strdup_printf("%u old, %u new", old, g_hash_table_size(now) - old);
}

/* A step is SQL, FILES, or "reopen". After "2 " it is the other session's; after "~ " it is
 * repeated until it gives the answer. So is FILES, since a snapshot of the tender's can keep some.
 */
static const struct script_case {
	const char *name;
	struct step {
		const char *action;
		const char *answer;
	} steps[STEPS_MAX];
} script_cases[] = {
	{"dropping a time range rewrites only its boundary, in place",
	 {{"DELETE FROM t WHERE ts < now() - interval '35 days'", "DELETE 3"},
	  {FILES, "1 old, 1 new"},
	  {ALL, "30;20;10;SELECT 3"}}},
	{"a DELETE of nothing writes nothing",
	 {{"DELETE FROM t WHERE n = 35 OR NULL", "DELETE 0"}, {FILES, "3 old, 0 new"}}},
	{"a DELETE that fails deletes nothing",
	 {{"DELETE FROM t WHERE 600 / (n - 10) > 11", "ERROR 22012"},
	  {FILES, "3 old, 0 new"},
	  {"SELECT count(*) FROM t", "6;SELECT 1"}}},
	{"a reader keeps its rows and their files, until it ends",
	 {{"2 BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY", "BEGIN"},
	  {"DELETE FROM t WHERE n = 10", "DELETE 1"},
	  {"TRUNCATE t", "TRUNCATE TABLE"},
	  {ALL, "SELECT 0"},
	  {"2 SELECT sum(n) FROM t", "210;SELECT 1"},
	  {"2 SHOW transaction_isolation", "repeatable read;SHOW"},
	  {"2 SET TRANSACTION READ WRITE", "SET"},
	  {"2 TRUNCATE t", "ERROR 25006"},
	  {"2 COMMIT", "ROLLBACK"},
	  {"2 " ALL, "SELECT 0"},
	  {FILES, "0 old, 0 new"}}},
	{"a DELETE cannot be rolled back, and says so",
	 {{"BEGIN", "BEGIN"}, {"DELETE FROM t", "DELETE 6"}, {"ROLLBACK", "ERROR 0A000"}}},
	{"optimize merges segments in their order, with columns that were added since",
	 {{"ALTER TABLE t ADD note text", "ALTER TABLE"},
	  {"INSERT INTO t (n, note) VALUES (0, 'a long last note')", "INSERT 0 1"},
	  {"CALL optimize('t')", "CALL"},
	  {FILES, "0 old, 1 new"},
	  {"SELECT n, note FROM t", "60,;50,;40,;30,;20,;10,;0,a long last note;SELECT 7"}}},
	{"a new order applies once the table is rewritten",
	 {{"CALL optimize('t')", "CALL"},
	  {"ALTER TABLE t SET (order_by = 'n')", "ALTER TABLE"},
	  {"CALL optimize('t')", "CALL"},
	  {ALL " LIMIT 1", "60;SELECT 1"},
	  {"CALL optimize('t', rewrite => true)", "CALL"},
	  {ALL " LIMIT 1", "10;SELECT 1"}}},
	{"a shallow clone shares files, and outlives its source",
	 {{"CALL clone_table('t', 'copy')", "CALL"},
	  {FILES, "3 old, 0 new"},
	  {"DELETE FROM copy WHERE n = 10", "DELETE 1"},
	  {"CALL optimize('t')", "CALL"},
	  {"SELECT sum(n) FROM t", "210;SELECT 1"},
	  {"DROP TABLE t", "DROP TABLE"},
	  {FILES, "2 old, 1 new"},
	  {"SELECT sum(n) FROM copy", "200;SELECT 1"},
	  {"DROP TABLE copy", "DROP TABLE"},
	  {FILES, "0 old, 0 new"}}},
	{"a deep clone shares none",
	 {{"CALL clone_table('t', 'copy', deep => true)", "CALL"},
	  {"DROP TABLE t", "DROP TABLE"},
	  {FILES, "0 old, 3 new"},
	  {"SELECT n FROM copy", "60;50;40;30;20;10;SELECT 6"}}},
	{"rows expire by themselves, unless they have no time or are in a clone",
	 {{"INSERT INTO t VALUES (NULL, 1), " AGO(99), "INSERT 0 2"},
	  {"CALL clone_table('t', 'copy')", "CALL"},
	  {"ALTER TABLE t SET (retention = '35 days')", "ALTER TABLE"},
	  {"~ " ALL, "30;20;10;1;SELECT 4"},
	  {"CALL clone_table('t', 'later')", "[NOTICE] CALL"},
	  {"SELECT name FROM weir.definitions WHERE kind = 'retention'", "t;SELECT 1"},
	  {"SELECT count(*) FROM copy", "8;SELECT 1"}}},
	{"as time passes, with no further write",
	 {{"TRUNCATE t", "TRUNCATE TABLE"},
	  {"ALTER TABLE t SET (retention = '1 second')", "ALTER TABLE"},
	  {"INSERT INTO t VALUES (now() - interval '0.8 s', 1), (now() + interval '1 hour', 2)",
	   "INSERT 0 2"},
	  {"~ " ALL, "2;SELECT 1"}}},
	{"and before a short-lived process ends",
	 {{"ALTER TABLE t SET (retention = '35 days')", "ALTER TABLE"},
	  {"reopen"},
	  {FILES, "1 old, 1 new"},
	  {"ALTER TABLE t RESET (retention)", "ALTER TABLE"},
	  {"INSERT INTO t VALUES " AGO(99), "INSERT 0 1"},
	  {"CALL optimize('t')", "CALL"},
	  {ALL, "30;20;10;99;SELECT 4"}}},
	{"retention_by names another column",
	 {{"ALTER TABLE t ADD seen timestamp", "ALTER TABLE"},
	  {"INSERT INTO t VALUES (now(), 1, '2001-01-01')", "INSERT 0 1"},
	  {"ALTER TABLE t SET (retention = '1 month', retention_by = seen)", "ALTER TABLE"},
	  {"CALL optimize('t')", "CALL"},
	  {"SELECT sum(n) FROM t", "210;SELECT 1"}}},
	{"bad options are refused",
	 {{"ALTER TABLE t SET (retention = 30)", "ERROR 22023"},
	  {"ALTER TABLE t SET (retention = '-1 day')", "ERROR 22023"},
	  {"ALTER TABLE t SET (retention = '0 days')", "ERROR 22023"},
	  {"ALTER TABLE t SET (retention = 'soon')", "ERROR 22007"},
	  {"ALTER TABLE t SET (retention = '1 day', retention_by = 'n')", "ERROR 42703"},
	  {"ALTER TABLE t SET (auto_compact = 'maybe')", "ERROR 22P02"},
	  {"ALTER TABLE t SET (distribute_by = 'n')", "ERROR 0A000"},
	  {"ALTER TABLE t RESET (other)", "ERROR 0A000"},
	  {"ALTER TABLE t RESET (retention = '1 day')", "ERROR 42601"},
	  {"ALTER TABLE IF EXISTS u SET (retention = '1 day')", "[NOTICE] ALTER TABLE"},
	  {"CREATE TABLE u (n int) WITH (retention = '1 day')", "ERROR 22023"}}},
	{"procedures read names as statements do, or as they are stored",
	 {{"CALL optimize('public.t')", "CALL"},
	  {"CALL rebalance('PUBLIC.T')", "CALL"},
	  {"CALL clone_table('\"public\".\"t\"', 'public.Copy')", "CALL"},
	  {"CALL clone_table('copy', '\"A.\"\"b\"')", "CALL"},
	  {"SELECT count(*) FROM \"A.\"\"b\"", "6;SELECT 1"},
	  {"CALL check_table('A.\"b')", "[NOTICE] CALL"},
	  {"CALL optimize('\"T\"')", "ERROR 42P01"},
	  {"CALL clone_table('t', 'other.t')", "ERROR 0A000"}}},
	{"bad calls are refused",
	 {{"CALL optimize('u')", "ERROR 42P01"},
	  {"CALL optimize('t', zorder_by => 'n, other')", "ERROR 42703"},
	  {"CALL clone_table('t')", "ERROR 22023"},
	  {"CALL clone_table('t', 't')", "ERROR 42P07"},
	  {"CALL clone_table('t', '')", "ERROR 42602"},
	  {"CALL clone_table('t', 'u', deep => 'very')", "ERROR 22P02"},
	  {"CALL check_table('u')", "ERROR 42P01"},
	  {"DELETE FROM weir.tables", "ERROR 42809"},
	  {FILES, "3 old, 0 new"}}},
};

static char *take_step(struct fixture *fixture, const char *action, GHashTable *first_files)
{
	if (strcmp(action, FILES) == 0)
		return compare_files(fixture, first_files);
	if (g_str_has_prefix(action, "2 "))
		return g_strdup(client_ask(&fixture->other, action + 2));
	if (strcmp(action, "reopen") != 0)
		return g_strdup(client_ask(&fixture->client, action));
	close_database(fixture);
	open_database(fixture);
	return NULL;
}

static void expect(struct fixture *fixture, struct step step, GHashTable *first_files)
{
	bool repeats = g_str_has_prefix(step.action, "~ ");

	for (int tries = repeats || strcmp(step.action, FILES) == 0 ? 2000 : 1;; g_usleep(10000)) {
		g_autofree char *answer =
			take_step(fixture, step.action + (repeats ? 2 : 0), first_files);

		if (g_strcmp0(answer, step.answer) == 0)
			return;
		if (--tries == 0)
			fail_msg("%s\ngave %s\nnot %s", step.action, answer, step.answer);
	}
}

static void a_script_gives_its_answers(void **state)
{
	const struct script_case *row = *state;
	struct fixture fixture;

	begin(&fixture);

	g_autoptr(GHashTable) first_files = list_files(&fixture);

	for (size_t i = 0; i < STEPS_MAX && row->steps[i].action; i++)
		expect(&fixture, row->steps[i], first_files);
	end(&fixture);
}

static void add_segments(struct fixture *fixture, int count)
{
	while (count-- > 0)
		assert_answer(&fixture->client, "INSERT INTO t VALUES (now(), 1)", "INSERT 0 1");
}

static void small_segments_are_merged_unasked_unless_that_is_turned_off(void **state)
{
	struct fixture fixture;

	(void)state;
	begin(&fixture);
	add_segments(&fixture, 5);
	expect(&fixture, (struct step){"~ " SEGMENTS, "1;SELECT 1"}, NULL);
	assert_answer(&fixture.client, "ALTER TABLE t SET (auto_compact = off)", "ALTER TABLE");
	add_segments(&fixture, 9);
	expect(&fixture, (struct step){"reopen"}, NULL);
	assert_answer(&fixture.client, SEGMENTS, "10;SELECT 1");
	assert_answer(&fixture.client, "ALTER TABLE t RESET (auto_compact)", "ALTER TABLE");
	expect(&fixture, (struct step){"reopen"}, NULL);
	assert_answer(&fixture.client, SEGMENTS, "1;SELECT 1");
	assert_answer(&fixture.client, "SELECT count(*), sum(n) FROM t", "20,224;SELECT 1");
	end(&fixture);
}

/* The test holds the turn, as a step that removes expired rows does until it has committed. */
static void a_change_of_retention_waits_for_a_running_step(void **state)
{
	static const char *const changes[] = {"ALTER TABLE t SET (retention = '2 years')",
					      "ALTER TABLE t SET (retention_by = ts)",
					      "ALTER TABLE t RESET (retention)"};
	struct catalog_snapshot *snapshot;
	const struct catalog_table *table;
	struct catalog_turn *turn;
	struct fixture fixture;
	struct error err;

	(void)state;
	begin(&fixture);
	assert_ok(catalog_snapshot_open(fixture.database->catalog, &snapshot, &err), &err);
	assert_ok(catalog_find_table(snapshot, "t", &table, &err), &err);
	assert_ok(catalog_turn_take(fixture.database->catalog, table->id, NULL, &turn, &err), &err);
	assert_non_null(turn);
	catalog_snapshot_close(snapshot);
	assert_answer(&fixture.client, "ALTER TABLE t SET (auto_compact = off)", "ALTER TABLE");
	assert_answer(&fixture.other, "SET statement_timeout = 50", "SET");
	for (size_t i = 0; i < COUNT_OF(changes); i++)
		assert_answer(&fixture.other, changes[i], "ERROR 57014");
	catalog_turn_end(turn);
	for (size_t i = 0; i < COUNT_OF(changes); i++)
		assert_answer(&fixture.client, changes[i], "ALTER TABLE");
	end(&fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_segments_are_merged_unasked_unless_that_is_turned_off),
		cmocka_unit_test(a_change_of_retention_waits_for_a_running_step),
	};

	return run_cases(script_cases, a_script_gives_its_answers) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
