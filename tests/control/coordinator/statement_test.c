/* Conversations with a fresh database that has a table t (a int NOT NULL, b text) of two rows. */
#include "tests/control/coordinator/client.h"

struct exchange {
	const char *sql;
	const char *answer;
	const char *copy_data;
};

#define COUNT_T "SELECT count(*) FROM t"
#define AWKWARD "VALUES (E'a\\tb\\\\\\n', '', NULL, 'x,\"y\"', 'é')"

static const struct conversation {
	const char *name;
	struct exchange exchanges[14];
} conversations[] = {
	{"text with no statement is empty", {{" -- ping", ""}, {"", ""}}},
	{"tables are made and dropped",
	 {{"CREATE TABLE t (x int)", "ERROR 42P07"},
	  {"CREATE TABLE IF NOT EXISTS t (x int)", "[NOTICE] CREATE TABLE"},
	  {"DROP TABLE t, missing", "ERROR 42P01"},
	  {COUNT_T, "2;SELECT 1"},
	  {"DROP TABLE IF EXISTS t, missing, t", "[NOTICE] DROP TABLE"},
	  {COUNT_T, "ERROR 42P01"}}},
	{"an insert reads the table as it was",
	 {{"INSERT INTO t SELECT a + 2, b FROM t", "INSERT 0 2"},
	  {"INSERT INTO t SELECT * FROM t WHERE a > 9", "INSERT 0 0"},
	  {"SELECT * FROM t ORDER BY a", "1,one;2,;3,one;4,;SELECT 4"}}},
	{"a failed insert adds nothing",
	 {{"INSERT INTO t VALUES (3, 'x'), (NULL, 'y')", "ERROR 23502"},
	  {"INSERT INTO t SELECT 1 / (a - 2) FROM t", "ERROR 22012"},
	  {COUNT_T, "2;SELECT 1"}}},
	{"a table is made from a query, or not at all",
	 {{"CREATE TABLE u AS SELECT 1 / (a - 2) AS x FROM t", "ERROR 22012"},
	  {"CREATE TABLE u AS SELECT a * 2 AS x FROM t", "SELECT 2"},
	  {"CREATE TABLE IF NOT EXISTS u AS SELECT 1", "[NOTICE] CREATE TABLE AS"},
	  {"SELECT sum(x) FROM u", "6;SELECT 1"},
	  {"CREATE TABLE v AS SELECT a FROM t WHERE false", "SELECT 0"},
	  {"SELECT name, row_count FROM weir.tables ORDER BY 1", "t,2;u,2;v,0;SELECT 3"}}},
	{"an added column is NULL in old rows",
	 {{"ALTER TABLE t ADD COLUMN c inet", "ALTER TABLE"},
	  {"ALTER TABLE t ADD COLUMN c inet", "ERROR 42701"},
	  {"ALTER TABLE t ADD COLUMN IF NOT EXISTS c inet", "[NOTICE] ALTER TABLE"},
	  {"ALTER TABLE IF EXISTS u ADD COLUMN c inet", "[NOTICE] ALTER TABLE"},
	  {"INSERT INTO t VALUES (3, 'x', '::1')", "INSERT 0 1"},
	  {"SELECT a, c FROM t ORDER BY a", "1,;2,;3,::1;SELECT 3"}}},
	{"COPY FROM is all or nothing",
	 {{"COPY t FROM STDIN", "COPY 2", "3\tx\n4\t\\N\n"},
	  {"COPY t (b, a) FROM STDIN (FORMAT csv, HEADER)", "COPY 1", "b,a\n\"y,z\",5\n"},
	  {"COPY t FROM STDIN", "ERROR 22P02", "6\tx\nseven\ty\n"},
	  {"SELECT count(*), count(b), max(b) FROM t", "5,3,y,z;SELECT 1"}}},
	{"COPY TO escapes and quotes",
	 {{"COPY (" AWKWARD ") TO STDOUT", "a\\tb\\\\\\n\t\t\\N\tx,\"y\"\té\nCOPY 1"},
	  {"COPY (" AWKWARD ") TO STDOUT (FORMAT csv)",
	   "\"a\tb\\\n\",\"\",,\"x,\"\"y\"\"\",é\nCOPY 1"},
	  {"COPY (SELECT '::1'::inet, NULL) TO STDOUT (DELIMITER ':', NULL '-')",
	   "\\:\\:1:-\nCOPY 1"},
	  {"COPY (SELECT '\\.' AS \"a,b\") TO STDOUT (FORMAT csv, HEADER)",
	   "\"a,b\"\n\"\\.\"\nCOPY 1"},
	  {"COPY t TO STDOUT (FORMAT csv, FORCE_QUOTE *)", "\"1\",\"one\"\n\"2\",\nCOPY 2"}}},
	{"the time zone is honoured",
	 {{"SET TIME ZONE 'asia/tokyo'", "SET"},
	  {"SHOW timezone", "Asia/Tokyo;SHOW"},
	  {"SELECT timestamptz '2024-01-01 00:00Z'", "2024-01-01 09:00:00+09;SELECT 1"},
	  {"SET TimeZone = 'Atlantis'", "ERROR 22023"},
	  {"RESET ALL", "RESET"},
	  {"SELECT current_setting('TimeZone')", "UTC;SELECT 1"}}},
	{"what drivers set is accepted",
	 {{"SET extra_float_digits = 3", "SET"},
	  {"SET application_name = 'it''s'", "SET"},
	  {"SHOW application_name", "it's;SHOW"},
	  {"SET DateStyle = iso, mdy", "SET"},
	  {"SET NAMES 'utf-8'", "SET"},
	  {"SET search_path = public, pg_catalog", "SET"},
	  {"SHOW TRANSACTION ISOLATION LEVEL", "read committed;SHOW"},
	  {"SET statement_timeout = 120000", "SET"},
	  {"SHOW statement_timeout", "2min;SHOW"},
	  {"DISCARD ALL", "DISCARD ALL"},
	  {"SHOW statement_timeout", "0;SHOW"}}},
	{"a setting that is not honoured is refused",
	 {{"SET extra_float_digits = 0", "ERROR 0A000"},
	  {"SET DateStyle = 'ISO, DMY'", "ERROR 0A000"},
	  {"SET IntervalStyle = iso_8601", "ERROR 0A000"},
	  {"SET client_encoding = LATIN1", "ERROR 0A000"},
	  {"SET standard_conforming_strings = off", "ERROR 0A000"},
	  {"SET search_path = weir", "ERROR 0A000"},
	  {"BEGIN ISOLATION LEVEL REPEATABLE READ", "ERROR 0A000"},
	  {"SET transform_null_equals = on", "ERROR 0A000"},
	  {"SET server_version = '9'", "ERROR 55P02"},
	  {"SET statement_timeout = '-1'", "ERROR 22023"},
	  {"SET statement_timeout = '1 week'", "ERROR 22023"},
	  {"SHOW work_mem", "ERROR 0A000"}}},
	{"settings follow their transaction",
	 {{"BEGIN", "BEGIN"},
	  {"SET application_name = kept", "SET"},
	  {"SET LOCAL application_name = brief", "SET"},
	  {"SHOW application_name", "brief;SHOW"},
	  {"COMMIT", "COMMIT"},
	  {"START TRANSACTION", "START TRANSACTION"},
	  {"SET application_name = undone", "SET"},
	  {"ROLLBACK", "ROLLBACK"},
	  {"SET LOCAL application_name = ignored", "[WARNING] SET"},
	  {"SHOW application_name", "kept;SHOW"}}},
	{"notices can be turned off",
	 {{"SET client_min_messages = warning", "SET"},
	  {"DROP TABLE IF EXISTS u", "DROP TABLE"},
	  {"COMMIT", "[WARNING] COMMIT"}}},
	{"a failed block takes nothing but its end",
	 {{"BEGIN", "BEGIN"},
	  {"BEGIN", "[WARNING] BEGIN"},
	  {"SELECT 1 / (a - 2) FROM t", "ERROR 22012"},
	  {COUNT_T, "ERROR 25P02"},
	  {"SELECT missing", "ERROR 25P02"},
	  {"COMMIT", "ROLLBACK"},
	  {COUNT_T, "2;SELECT 1"}}},
	{"ROLLBACK does not claim to undo a write",
	 {{"BEGIN", "BEGIN"},
	  {"INSERT INTO t VALUES (3)", "INSERT 0 1"},
	  {"ROLLBACK", "ERROR 0A000"},
	  {COUNT_T, "3;SELECT 1"},
	  {"BEGIN", "BEGIN"},
	  {"INSERT INTO t VALUES (NULL)", "ERROR 23502"},
	  {"ROLLBACK", "ROLLBACK"}}},
	{"nor does the COMMIT of a failed block",
	 {{"BEGIN", "BEGIN"},
	  {"DROP TABLE t", "DROP TABLE"},
	  {COUNT_T, "ERROR 42P01"},
	  {"COMMIT", "ERROR 0A000"},
	  {"SELECT 1", "1;SELECT 1"}}},
	{"a read-only transaction cannot write",
	 {{"BEGIN READ ONLY", "BEGIN"},
	  {"INSERT INTO t VALUES (3)", "ERROR 25006"},
	  {"ROLLBACK", "ROLLBACK"},
	  {"INSERT INTO t VALUES (3)", "INSERT 0 1"},
	  {"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", "SET"},
	  {"DROP TABLE t", "ERROR 25006"},
	  {"CREATE USER ann", "ERROR 25006"},
	  {"BEGIN READ WRITE", "BEGIN"},
	  {"DROP TABLE t", "DROP TABLE"}}},
	{"weir.queries lists what has run, without passwords",
	 {{"CREATE USER ann PASSWORD 'hunter2'", "CREATE ROLE"},
	  {"ALTER USER ann PASSWORD 'hunter3'", "ALTER ROLE"},
	  {"SELECT 1 / (a - 2) FROM t", "ERROR 22012"},
	  {"SELECT sum(a) FROM t", "3;SELECT 1"},
	  {"SELECT id, query, state, error FROM weir.queries WHERE id BETWEEN 3 AND 5 ORDER BY 1",
	   "3,CREATE ROLE ann,done,;4,ALTER ROLE ann,done,;"
	   "5,SELECT 1 / (a - 2) FROM t,failed,division by zero;SELECT 3"},
	  {"SELECT rows_scanned, segments_read, first_row_ms <= elapsed_ms, last_frame_ms "
	   "FROM weir.queries WHERE id = 6",
	   "2,1,t,;SELECT 1"},
	  {"SELECT id FROM weir.queries WHERE state = 'running'", "9;SELECT 1"}}},
	{"an embedded database has no nodes or traffic",
	 {{"SELECT * FROM weir.nodes", "SELECT 0"},
	  {"SELECT * FROM weir.link", "SELECT 0"},
	  {"SELECT * FROM weir.t", "ERROR 42P01"},
	  {"EXPLAIN (CAPTURE) " COUNT_T, "ERROR 0A000"}}},
	{"only a running query can be cancelled",
	 {{"CALL cancel_query(1)", "ERROR 42704"},
	  {"CALL cancel_query('x')", "ERROR 22023"},
	  {"CALL other()", "ERROR 0A000"}}},
};

static void test_conversation(void **state)
{
	const struct conversation *conversation = *state;
	struct database *database;
	struct client client;
	struct error err;

	assert_ok(database_open(&(struct database_options){0}, &database, &err), &err);
	client_open(&client, database, NULL);
	assert_answer(&client, "CREATE TABLE t (a int NOT NULL, b text)", "CREATE TABLE");
	assert_answer(&client, "INSERT INTO t VALUES (1, 'one'), (2, NULL)", "INSERT 0 2");
	for (const struct exchange *next = conversation->exchanges; next->sql; next++) {
		client.copy_data = next->copy_data;
		if (strcmp(client_ask(&client, next->sql), next->answer) != 0)
			fail_msg("%s\ngave\n%s\nand not\n%s", next->sql, client.said->str,
				 next->answer);
	}
	client_close(&client);
	assert_int_equal(database_budget(database)->used, 0);
	database_close(database);
}

int main(void)
{
	return run_cases(conversations, test_conversation);
}
