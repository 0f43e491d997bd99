/* SQL that PostgreSQL takes and Weir does not gets SQLSTATE 0A000, and changes nothing. */
#include <libpq-fe.h>

#include "tests/e2e/harness.h"

static struct target *cluster;
static PGconn *connection;

static const struct refusal {
	const char *name;
	const char *sql;
} refusals[] = {
	{"UPDATE", "UPDATE t SET a = 2"},
	{"DELETE with RETURNING", "DELETE FROM t RETURNING a"},
	{"a write inside WITH", "WITH gone AS (DELETE FROM t RETURNING a) SELECT * FROM gone"},
	{"RETURNING", "INSERT INTO t VALUES (2) RETURNING a"},
	{"ON CONFLICT", "INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING"},
	{"EXPLAIN of a write", "EXPLAIN ANALYZE INSERT INTO t VALUES (2)"},
	{"a window function", "SELECT row_number() OVER () FROM t"},
	{"an aggregate over a window", "SELECT count(*) OVER (PARTITION BY a) FROM t"},
	{"a correlated subquery", "SELECT (SELECT max(a) FROM t u WHERE u.a < t.a) FROM t"},
	{"a recursive query", "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n FROM r) TABLE r"},
	{"DISTINCT ON", "SELECT DISTINCT ON (a) a, ip FROM t"},
	{"WITH TIES", "SELECT a FROM t ORDER BY a FETCH FIRST 1 ROW WITH TIES"},
	{"a sample", "SELECT count(*) FROM t TABLESAMPLE SYSTEM (50)"},
	{"a row lock", "SELECT a FROM t FOR UPDATE"},
	{"an ordered-set aggregate", "SELECT mode() WITHIN GROUP (ORDER BY a) FROM t"},
	{"another collation", "SELECT 'a' < 'B' COLLATE \"en-US-x-icu\""},
	{"another type", "CREATE TABLE u (document jsonb)"},
	{"an array column", "CREATE TABLE u (ports int[])"},
	{"a primary key", "CREATE TABLE u (a int PRIMARY KEY)"},
	{"a check", "CREATE TABLE u (a int CHECK (a > 0))"},
	{"a temporary table", "CREATE TEMPORARY TABLE u (a int)"},
	{"an index", "CREATE INDEX ON t (a)"},
	{"a view", "CREATE VIEW u AS SELECT 1"},
	{"dropping a column", "ALTER TABLE t DROP COLUMN a"},
	{"a new column with a default", "ALTER TABLE t ADD COLUMN b int DEFAULT 1"},
	{"a savepoint", "SAVEPOINT here"},
	{"a stricter isolation", "BEGIN ISOLATION LEVEL SERIALIZABLE"},
	{"a grant", "GRANT SELECT ON t TO PUBLIC"},
};

static void test_refusal(void **state)
{
	const struct refusal *refusal = *state;
	PGresult *result = PQexec(connection, refusal->sql);
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	assert_string_equal(sqlstate ?: "no error", SQLSTATE_UNSUPPORTED);
	PQclear(result);
	result = PQexec(connection,
			"SELECT count(*), max(a), (SELECT count(*) FROM weir.tables) FROM t");
	for (int column = 0; column < 3; column++)
		assert_string_equal(PQgetvalue(result, 0, column), "1");
	PQclear(result);
}

int main(void)
{
	cluster = target_open_cluster(1, NULL);
	assert_rows(cluster, "CREATE TABLE t (a int, ip inet); INSERT INTO t VALUES (1)", "");
	connection = PQconnectdb(cluster->url);

	int failures = run_cases(refusals, test_refusal);

	PQfinish(connection);
	return failures;
}
