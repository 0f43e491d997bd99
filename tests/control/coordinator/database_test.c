/* What sessions see of one another: snapshots, collection, cancelling, users and shared memory. */
#include "tests/control/coordinator/client.h"
#include "tests/support/await.h"
#include "weir/control/coordinator/load.h"

/* Counts to a million million, which no test waits for. */
#define ENDLESS "SELECT count(*) FROM t a, t b, t c, t d WHERE a.n + b.n + c.n + d.n < 0"
#define NUMBERS 1000

struct fixture {
	char *folder;
	struct database *database;
	struct client client;
	struct client other;
};

static struct database *open_folder(const char *folder)
{
	struct database_options options = {.folder = folder,
					   .resources = {.threads = 2, .memory_limit = 160 * MIB}};
	struct database *database;
	struct error err;

	assert_ok(database_open(&options, &database, &err), &err);
	return database;
}

static void open_fixture(struct fixture *fixture)
{
	struct error err;

	fixture->database = open_folder(fixture->folder);
	assert_ok(database_set_administrator(fixture->database, "root", "secret", &err), &err);
	client_open(&fixture->client, fixture->database, "root");
	client_open(&fixture->other, fixture->database, "root");
}

static void close_fixture(struct fixture *fixture)
{
	client_close(&fixture->client);
	client_close(&fixture->other);
	await(database_budget(fixture->database)->used == 0);
	database_close(fixture->database);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = g_new0(struct fixture, 1);
	g_autoptr(GString) numbers = g_string_new("");

	fixture->folder = test_make_folder();
	open_fixture(fixture);
	for (int n = 0; n < NUMBERS; n++)
		g_string_append_printf(numbers, "%d\n", n);
	fixture->client.copy_data = numbers->str;
	assert_answer(&fixture->client, "CREATE TABLE t (n bigint)", "CREATE TABLE");
	assert_answer(&fixture->client, "COPY t FROM STDIN", "COPY 1000");
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	close_fixture(fixture);
	test_remove_folder(fixture->folder);
	g_free(fixture);
	return 0;
}

static unsigned segment_files(const struct fixture *fixture)
{
	g_autofree char *path = g_build_filename(fixture->folder, "segments", NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	unsigned count = 0;

	while (g_dir_read_name(folder))
		count++;
	return count;
}

static void parameters_are_inferred_and_rebound(void **state)
{
	struct client *client = &((struct fixture *)*state)->client;
	struct statement *statement = client_prepare(client, "SELECT count(*) FROM t WHERE n < $1");
	const struct statement_shape *shape = statement_shape(statement);

	assert_int_equal(shape->parameter_count, 1);
	assert_int_equal(shape->parameter_types[0], TYPE_INT8);
	assert_string_equal(shape->columns[0].name, "count");
	assert_string_equal(client_run(client, statement, &(struct scalar){7}), "7;SELECT 1");
	assert_answer(client, "INSERT INTO t VALUES (-1)", "INSERT 0 1");
	assert_string_equal(client_run(client, statement, &(struct scalar){7}), "8;SELECT 1");
	assert_string_equal(client_run(client, statement, &(struct scalar){0, true}), "0;SELECT 1");
	statement_free(statement);
}

static void a_prepared_statement_keeps_its_columns(void **state)
{
	struct client *client = &((struct fixture *)*state)->client;
	struct statement *statement = client_prepare(client, "SELECT * FROM t");

	assert_answer(client, "ALTER TABLE t ADD COLUMN m int", "ALTER TABLE");
	assert_string_equal(client_run(client, statement, NULL), "ERROR 0A000");
	statement_free(statement);
}

static void a_query_keeps_its_snapshot_and_its_files(void **state)
{
	struct fixture *fixture = *state;
	struct cursor *cursor = client_start(&fixture->client, "SELECT sum(n) FROM t");

	assert_answer(&fixture->other, "INSERT INTO t VALUES (5)", "INSERT 0 1");
	assert_answer(&fixture->other, "DROP TABLE t", "DROP TABLE");
	database_close(open_folder(fixture->folder));
	assert_in_range(segment_files(fixture), 1, 2);
	assert_string_equal(client_read(&fixture->client, cursor), "499500;SELECT 1");
	await(segment_files(fixture) == 0);
}

static void files_that_outlive_their_drop_go_before_the_process_does(void **state)
{
	struct fixture *fixture = *state;
	struct database *brief = open_folder(fixture->folder);
	struct client reader, writer;

	client_open(&reader, brief, NULL);
	client_open(&writer, brief, NULL);
	assert_answer(&reader, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY", "BEGIN");
	assert_answer(&writer, "DROP TABLE t", "DROP TABLE");
	assert_int_equal(segment_files(fixture), 1);
	client_close(&reader);
	client_close(&writer);
	close_fixture(fixture);
	database_close(brief);

	unsigned left = segment_files(fixture);

	open_fixture(fixture);
	assert_int_equal(left, 0);
}

static void a_failed_write_leaves_no_file(void **state)
{
	struct fixture *fixture = *state;

	assert_answer(&fixture->client, "INSERT INTO t SELECT 1 / (a.n + b.n - 1998) FROM t a, t b",
		      "ERROR 22012");
	assert_int_equal(segment_files(fixture), 1);
}

static void a_large_copy_is_whole_or_absent(void **state)
{
	struct fixture *fixture = *state;
	struct client *client = &fixture->client;

	assert_answer(client,
		      "CREATE TABLE u AS SELECT a.n * 600 + b.n AS n FROM t a, t b WHERE b.n < 600",
		      "SELECT 600000");
	assert_answer(client, "CREATE TABLE v (n bigint NOT NULL, s text)", "CREATE TABLE");
	assert_answer(client, "INSERT INTO v SELECT nullif(n, 500000) FROM u", "ERROR 23502");
	assert_answer(client, "INSERT INTO v SELECT n / (n - 500000) FROM u", "ERROR 22012");
	assert_int_equal(segment_files(fixture), 2);
	assert_answer(client, "INSERT INTO v SELECT n, 'number ' || n::text FROM u",
		      "INSERT 0 600000");
	assert_answer(client, "SELECT count(*), sum(n) FROM v WHERE s = 'number ' || n::text",
		      "600000,179999700000;SELECT 1");
}

static struct load *begin_loading_one_row(struct client *client, const char *table)
{
	static const struct table_column column = {"n", TYPE_INT8, TYPE_NO_MODIFIER};
	struct vector vector = {TYPE_INT8, &(datum){42}};
	struct load *load;
	struct error err;

	assert_ok(load_begin(client->session, table, &load, &err), &err);
	if (!load_target(load)->table.sink)
		assert_ok(load_create_table(load, &column, 1, &err), &err);

	struct row_sink *sink = load_target(load)->table.sink;

	assert_ok(sink->push(sink, 0, &(struct batch){1, 1, &vector}, &err), &err);
	return load;
}

static void a_load_makes_its_table_as_it_commits(void **state)
{
	struct fixture *fixture = *state;
	struct error err;
	uint64_t rows;

	load_end(begin_loading_one_row(&fixture->client, "u"));

	struct load *load = begin_loading_one_row(&fixture->client, "u");

	assert_answer(&fixture->other, "SELECT * FROM u", "ERROR 42P01");
	assert_answer(&fixture->other, "DROP TABLE t", "DROP TABLE");
	assert_ok(load_commit(load, &rows, &err), &err);
	load_end(load);
	assert_int_equal(rows, 1);
	assert_answer(&fixture->other, "SELECT * FROM u", "42;SELECT 1");
}

static void a_load_does_not_reach_a_table_that_replaced_its_own(void **state)
{
	struct fixture *fixture = *state;
	struct load *load = begin_loading_one_row(&fixture->client, "t");
	struct error err;
	uint64_t rows;

	assert_answer(&fixture->other, "DROP TABLE t", "DROP TABLE");
	assert_answer(&fixture->other, "CREATE TABLE t (n text)", "CREATE TABLE");
	assert_true(load_commit(load, &rows, &err) < 0);
	load_end(load);
	assert_answer(&fixture->other, "SELECT * FROM t", "SELECT 0");
	await(segment_files(fixture) == 0);
}

static void slow_loads_keep_no_query_waiting(void **state)
{
	struct fixture *fixture = *state;
	struct load *first = begin_loading_one_row(&fixture->client, "t");
	struct load *second = begin_loading_one_row(&fixture->client, "t");

	assert_answer(&fixture->other, "SELECT count(*) FROM t", "1000;SELECT 1");
	load_end(first);
	load_end(second);
}

static void a_query_runs_beside_another_and_cancels_it(void **state)
{
	struct fixture *fixture = *state;
	struct cursor *cursor = client_start(&fixture->client, ENDLESS);

	assert_true(session_progress(fixture->client.session) >= 0);
	assert_answer(&fixture->other, "SELECT count(DISTINCT n) FROM t", "1000;SELECT 1");
	assert_answer(&fixture->other, "CALL cancel_query(3)", "CALL");
	assert_string_equal(client_read(&fixture->client, cursor), "ERROR 57014");
	assert_true(session_progress(fixture->client.session) < 0);
	assert_answer(&fixture->other, "SELECT state FROM weir.queries WHERE id = 3",
		      "cancelled;SELECT 1");
}

static void a_cancel_reaches_no_later_statement(void **state)
{
	struct client *client = &((struct fixture *)*state)->client;
	struct cursor *cursor = client_start(client, ENDLESS);

	session_cancel(client->session);
	assert_string_equal(client_read(client, cursor), "ERROR 57014");
	session_cancel(client->session);
	assert_answer(client, "SELECT max(n) FROM t", "999;SELECT 1");
	cursor_close(client_start(client, ENDLESS));
}

static void a_write_that_times_out_adds_nothing(void **state)
{
	struct fixture *fixture = *state;

	assert_answer(&fixture->client, "SET statement_timeout = 20", "SET");
	assert_answer(&fixture->client, "INSERT INTO t SELECT a.n FROM t a, t b, t c, t d",
		      "ERROR 57014");
	assert_answer(&fixture->other, "SELECT count(*) FROM t", "1000;SELECT 1");
	assert_int_equal(segment_files(fixture), 1);
}

/* Many seconds' worth of constants, and then an error that binding would reach after them. */
static char *slow_constants(const char *letter, const char *last)
{
	GString *sql = g_string_new("SELECT");

	for (int i = 0; i < 1000; i++)
		g_string_append_printf(
			sql, " repeat(%s, 6000) LIKE '%%' || repeat('a', 3000) || 'b',", letter);
	return g_string_free(g_string_append(sql, last), false);
}

static void folding_constants_can_be_cancelled(void **state)
{
	struct client *client = &((struct fixture *)*state)->client;
	g_autofree char *when_prepared = slow_constants("'a'", " absent");
	g_autofree char *when_run = slow_constants("$1", " current_setting($1)");
	struct statement *statement = client_prepare(client, when_run);

	assert_answer(client, "SET statement_timeout = 200", "SET");
	assert_answer(client, when_prepared, "ERROR 57014");
	assert_string_equal(
		client_run(client, statement, &(struct scalar){datum_from_text(NULL, "a", 1)}),
		"ERROR 57014");
	statement_free(statement);
}

static void unread_results_keep_no_one_waiting(void **state)
{
	struct client *client = &((struct fixture *)*state)->client;
	struct cursor *cursors[12];

	for (size_t i = 0; i < COUNT_OF(cursors); i++)
		cursors[i] = client_start(client, "SELECT count(DISTINCT n) FROM t");
	for (size_t i = 0; i < COUNT_OF(cursors); i++)
		assert_string_equal(client_read(client, cursors[i]), "1000;SELECT 1");
}

static void *count_pairs(void *client)
{
	client_ask(client, "SELECT count(DISTINCT a.n * 1000000007 + b.n) FROM t a, t b "
			   "WHERE b.n < 300");
	return NULL;
}

static void a_crowd_shares_the_memory_limit(void **state)
{
	struct fixture *fixture = *state;
	struct budget *root = database_budget(fixture->database);
	struct client clients[12];
	GThread *threads[COUNT_OF(clients)];

	for (size_t i = 0; i < COUNT_OF(clients); i++) {
		client_open(&clients[i], fixture->database, NULL);
		threads[i] = g_thread_new("client", count_pairs, &clients[i]);
	}
	for (size_t i = 0; i < COUNT_OF(clients); i++)
		g_thread_join(threads[i]);
	for (size_t i = 0; i < COUNT_OF(clients); i++) {
		assert_string_equal(clients[i].said->str, "300000;SELECT 1");
		client_close(&clients[i]);
	}
	assert_in_range(root->peak, 1, root->limit);
}

static void a_read_only_user_cannot_write(void **state)
{
	static const char *const refused[] = {"INSERT INTO t VALUES (1)",
					      "COPY t FROM STDIN",
					      "CREATE TABLE u (a int)",
					      "CREATE TABLE u AS SELECT 1",
					      "ALTER TABLE t ADD COLUMN m int",
					      "DROP TABLE t",
					      "DELETE FROM t WHERE n = 1",
					      "TRUNCATE t",
					      "ALTER TABLE t SET (auto_compact = off)",
					      "CALL optimize('t')",
					      "CALL clone_table('t', 'u')",
					      "CREATE USER eve",
					      "ALTER USER ann SUPERUSER",
					      "ALTER USER root PASSWORD 'x'",
					      "DROP USER ann"};
	struct fixture *fixture = *state;
	struct client ann;
	struct load *load;
	struct error err;

	assert_answer(&fixture->client, "CREATE USER ann", "CREATE ROLE");
	client_open(&ann, fixture->database, "ann");
	assert_answer(&ann, "INSERT INTO t VALUES (1)", "INSERT 0 1");
	assert_answer(&fixture->client, "ALTER USER ann NOSUPERUSER", "ALTER ROLE");
	assert_answer(&ann, "SET default_transaction_read_only = off", "SET");
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_answer(&ann, refused[i], "ERROR 42501");
	assert_true(load_begin(ann.session, "t", &load, &err) < 0);
	assert_answer(&ann, "SELECT current_user, count(*) FROM t", "ann,1001;SELECT 1");
	assert_answer(&ann, "ALTER USER ann PASSWORD 'new'", "ALTER ROLE");
	assert_answer(&ann, "INSERT INTO t VALUES (1)", "ERROR 42501");
	assert_answer(&fixture->client, "DROP USER ann", "DROP ROLE");
	assert_answer(&ann, "SELECT count(*) FROM t", "ERROR 28000");
	client_close(&ann);
}

static void the_administrator_cannot_be_locked_out(void **state)
{
	struct client *client = &((struct fixture *)*state)->client;

	assert_answer(client, "DROP USER root", "ERROR 55006");
	assert_answer(client, "ALTER USER root NOSUPERUSER", "ERROR 55006");
	assert_answer(client, "CREATE USER root", "ERROR 42710");
	assert_answer(client, "DROP USER IF EXISTS nobody", "[NOTICE] DROP ROLE");
}

#define KEY "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

static void passwords_are_kept_as_verifiers(void **state)
{
	struct fixture *fixture = *state;
	struct client *client = &fixture->client;
	struct scram_verifier first;
	struct scram_verifier second;
	struct error err;

	assert_answer(client, "CREATE USER ann PASSWORD 'secret'", "CREATE ROLE");
	assert_int_equal(database_find_verifier(fixture->database, "ann", &first, &err), 1);
	assert_int_equal(database_find_verifier(fixture->database, "root", &second, &err), 1);
	assert_memory_not_equal(first.stored_key, second.stored_key, SCRAM_KEY_SIZE);

	assert_answer(client, "ALTER USER ann PASSWORD 'SCRAM-SHA-256$7:c2FsdA==$" KEY ":" KEY "'",
		      "ALTER ROLE");
	assert_answer(client, "ALTER USER ann PASSWORD ''", "ERROR 22023");
	assert_answer(client, "ALTER USER ann PASSWORD 'ﬁ'", "ERROR 0A000");
	assert_int_equal(database_find_verifier(fixture->database, "ann", &first, &err), 1);
	assert_int_equal(first.iterations, 7);
	assert_memory_equal(first.salt, "salt", 4);
	assert_false(scram_verifier_parse("SCRAM-SHA-256$7:c2FsdA==$" KEY ":AAAA", &first));

	assert_answer(client, "ALTER USER ann PASSWORD NULL", "ALTER ROLE");
	assert_int_equal(database_find_verifier(fixture->database, "ann", &first, &err), 0);
	assert_int_equal(database_find_verifier(fixture->database, "eve", &first, &err), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(parameters_are_inferred_and_rebound),
		TEST(a_prepared_statement_keeps_its_columns),
		TEST(a_query_keeps_its_snapshot_and_its_files),
		TEST(files_that_outlive_their_drop_go_before_the_process_does),
		TEST(a_failed_write_leaves_no_file),
		TEST(a_large_copy_is_whole_or_absent),
		TEST(a_load_makes_its_table_as_it_commits),
		TEST(a_load_does_not_reach_a_table_that_replaced_its_own),
		TEST(slow_loads_keep_no_query_waiting),
		TEST(a_query_runs_beside_another_and_cancels_it),
		TEST(a_cancel_reaches_no_later_statement),
		TEST(folding_constants_can_be_cancelled),
		TEST(a_write_that_times_out_adds_nothing),
		TEST(unread_results_keep_no_one_waiting),
		TEST(a_crowd_shares_the_memory_limit),
		TEST(a_read_only_user_cannot_write),
		TEST(the_administrator_cannot_be_locked_out),
		TEST(passwords_are_kept_as_verifiers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
