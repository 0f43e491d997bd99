/* A cluster of any size gives the answers of an embedded database. */
#include "tests/e2e/members.h"

#define ROWS 300000

static const char *const queries[] = {
	"SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip) FROM event_base "
	"GROUP BY 1, 2 ORDER BY 1, 2",
	"SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip) FROM event_base "
	"WHERE proto = 6 AND bytes > 100 GROUP BY 1, 2 ORDER BY 1, 2",
	"SELECT count(DISTINCT src_ip) FROM event_base",
	"SELECT src_ip, count(DISTINCT dst_ip) AS n FROM event_base GROUP BY src_ip "
	"ORDER BY n DESC, src_ip LIMIT 20",
	"SELECT dst_port, count(DISTINCT src_ip) AS n, count(*), sum(bytes) FROM event_base "
	"GROUP BY dst_port ORDER BY n DESC, dst_port LIMIT 20",
	"SELECT date_trunc('hour', ts) AS h, count(DISTINCT src_ip) FROM event_base GROUP BY h "
	"ORDER BY h",
	"SELECT count(*) FROM (SELECT DISTINCT src_ip, dst_ip FROM event_base) t",
	/* A side that is too large for one socket buffer, and plain rows. */
	"SELECT count(*) FROM event_base WHERE src_ip IN (SELECT src_ip FROM event_base "
	"WHERE proto = 17)",
	"SELECT * FROM event_base ORDER BY bytes DESC, ts, src_ip, src_port LIMIT 5",
	"SELECT count(*) FROM (SELECT ts FROM event_base LIMIT 7) t",
	"SELECT count(*), count(DISTINCT a) FROM empty",
};

static const struct shape {
	const char *name;
	unsigned nodes;
	const char *link;
} shapes[] = {
	{"one node", 1, "memif"},
	{"four nodes", 4, "memif"},
	{"sixteen nodes", 16, "memif"},
	{"four nodes over UDP", 4, "udp"},
};

static char *expected;

static char *load_and_ask(const struct target *target)
{
	GString *script = g_string_new("CREATE TABLE empty (a int);");

	load_events(target, ROWS);
	for (size_t i = 0; i < COUNT_OF(queries); i++)
		g_string_append_printf(script, "%s;", queries[i]);

	char *rows = target_rows(target, script->str);

	g_string_free(script, true);
	return rows;
}

static void test_shape(void **state)
{
	const struct shape *shape = *state;
	struct target *target = target_open_cluster(shape->nodes, ARGUMENTS("--link", shape->link));
	g_autofree char *rows = load_and_ask(target);
	g_autofree char *nodes = g_strdup_printf("%u,%s,%u,t\n", shape->nodes, shape->link, ROWS);
	g_autofree char *analyze = g_strconcat("EXPLAIN ANALYZE ", queries[0], NULL);
	g_autofree char *explained = target_rows(target, analyze);
	g_autofree char *last_node = g_strdup_printf("node%u", shape->nodes);

	assert_string_equal(rows, expected);
	assert_rows(target,
		    "SELECT count(*), min(link), sum(row_count), max(row_count) - min(row_count) < "
		    "40000 FROM weir.nodes WHERE state = 'up' AND row_count > 0",
		    nodes);
	assert_rows(
		target,
		"SELECT rows_scanned, tuples_merged > 0, wire_bytes > 0, last_frame_ms > 0 FROM "
		"weir.queries WHERE query LIKE 'SELECT count(DISTINCT src_ip)%'",
		G_STRINGIFY(ROWS) ",t,t,t\n");
	assert_non_null(strstr(explained, last_node));
	cluster_close(target);
}

/* The nodes get a batch of such rows in slices. */
static void rows_of_long_text_arrive_whole(void **state)
{
	struct target *target = target_open_cluster(2, NULL);
	g_autofree char *filler = g_strnfill(100000, 'x');
	g_autoptr(GString) csv = g_string_new("n,t\n");

	(void)state;
	for (int row = 1; row <= 200; row++)
		g_string_append_printf(csv, "%d,%s%03d\n", row, filler, row);
	assert_rows(target, "CREATE TABLE t (n int, t text); CREATE TABLE u (t text)", "");
	assert_ends(weir_run(csv->str, "load", target->argument, "t", "-"), 0, "");
	assert_rows(target,
		    "INSERT INTO u SELECT t || n::text FROM t; "
		    "SELECT count(DISTINCT t), sum(length(t)) FROM u",
		    "200,20001092\n");
	cluster_close(target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(rows_of_long_text_arrive_whole)};
	struct target *embedded = target_open_embedded();

	expected = load_and_ask(embedded);
	target_close(embedded);

	int failures = run_cases(shapes, test_shape) + cmocka_run_group_tests(tests, NULL, NULL);

	g_free(expected);
	return failures;
}
