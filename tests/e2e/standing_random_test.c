/* Seeded histories of loads, views, deletions, crashes and moves, after each step of which every
 * view must equal its SELECT run afresh. WEIR_TEST_SEED picks another history, and an argument
 * gives its number of steps. */
#include <stdlib.h>

#include "tests/e2e/members.h"
#include "weir/storage/base/random.h"

#define VIEWS_MAX 12
#define DISORDER_S 100 /* under every view's lateness */
#define FEW_ROWS 150
#define MANY_ROWS 140000 /* enough for filters and sets to be shared */
#define BATCHES_BEFORE_CRASH 6

#define MINUTE "tumble(ts, interval '1 minute')"
#define TIME_AT "(timestamptz '2024-01-01' + %" PRId64 " * interval '1 second')"

/* Each has its window first, as w. Neighbours are the same or share a part. */
static const char *const queries[] = {
	"SELECT " MINUTE " w, k, count(DISTINCT ip) FROM a GROUP BY 1, 2",
	"SELECT w, k, n FROM (SELECT hop(ts, '1 min', '1 min') w, count(DISTINCT ip) n, k FROM a"
	" GROUP BY k, 1) s",
	"SELECT " MINUTE " w, k, count(DISTINCT ip) FROM a GROUP BY 1, 2"
	" HAVING count(DISTINCT ip) > 8",
	"SELECT tumble(ts, '3 minutes') w, k, count(DISTINCT ip) FROM a GROUP BY 1, 2",
	"SELECT hop(ts, '4 minutes', '2 minutes') w, k, count(DISTINCT ip) FROM a GROUP BY 1, 2",
	"SELECT hop(ts, '150 seconds', '1 minute') w, count(*), sum(n), min(tag), avg(n) FROM a"
	" GROUP BY 1",
	"SELECT " MINUTE " w, count(DISTINCT tag) t, count(n) c, sum(DISTINCT k) s, max(ip) m,"
	" count(DISTINCT (k, n % 3)) FILTER (WHERE n > 50) p FROM a WHERE n < 200 GROUP BY 1",
	"SELECT " MINUTE " w, tag, sum(n::bigint) FROM a WHERE n < 40 GROUP BY 1, 2",
	"SELECT " MINUTE " w, tag, sum(n::bigint) FROM a WHERE n <= 39 GROUP BY 1, 2",
	"SELECT " MINUTE " w, count(DISTINCT ip) FROM a WHERE n < 20 AND k > 2 GROUP BY 1",
	"SELECT " MINUTE " w, count(DISTINCT ip) FILTER (WHERE n = 7) seven,"
	" count(DISTINCT k) FILTER (WHERE n = 8) eight FROM a WHERE n < 100 GROUP BY 1",
	"SELECT " MINUTE " w, half, count(DISTINCT ip) FROM (SELECT ts, k / 2 half, ip FROM a"
	" UNION ALL SELECT ts, k, ip FROM b WHERE n > 100) u GROUP BY 1, 2",
	"SELECT tumble(a.ts, '2 minutes') w, b.k, count(*), count(DISTINCT a.ip) ips FROM a JOIN b"
	" ON a.n = b.n AND tumble(a.ts, '2 minutes') = tumble(b.ts, '2 minutes') AND a.ts < b.ts"
	" GROUP BY 1, 2",
	"SELECT w, count(*) FROM (SELECT hop(ts, '2 min', '1 min') w, n FROM a WHERE k = 1) x"
	" JOIN (SELECT hop(ts, '2 min', '1 min') w, n FROM b) y USING (w, n) GROUP BY 1",
	"SELECT w, count(*), max(c) FROM (SELECT " MINUTE " w, k, count(DISTINCT ip) c FROM b"
	" GROUP BY 1, 2) s GROUP BY 1",
	"SELECT DISTINCT tumble(ts + interval '10 seconds', '1 minute') w, tag FROM b",
	"SELECT " MINUTE " w, k FROM b WHERE n < 300",
};

struct view {
	const char *query; /* NULL if there is none in this place */
	/* Windows that start before this may have missed late rows, or kept deleted ones. */
	int64_t exact_from_s;
};

static struct history {
	struct target *target;
	uint64_t random;
	int64_t now_s;
	struct view views[VIEWS_MAX];
	bool is_draining;
} history;

static uint64_t seed;
static unsigned step_count;

static int64_t draw(uint64_t bound)
{
	return (int64_t)random_below(&history.random, bound);
}

/* The rows' times are scattered over the DISORDER_S before `latest_s`. A few values are NULL. */
static void append_load(GString *sql, const char *table, unsigned rows, int64_t latest_s)
{
	g_string_append_printf(
		sql,
		"INSERT INTO %s SELECT " TIME_AT " - x %% %d * interval '1 second',"
		" nullif(x / 7 %% 12, 11), nullif(x / 101 %% 1000, 3),"
		" CASE WHEN x %% 53 = 0 THEN inet '2001:db8::' ELSE inet '10.0.0.0' END + x / 3 %% "
		"40,"
		" 'a longer tag ' || x / 11 %% 5 FROM (SELECT ((l.i * 400::bigint + r.i) * %" PRId64
		" + %" PRId64 ") %% 1000003 x FROM numbers l, numbers r"
		" WHERE l.i * 400 + r.i < %u) s;",
		table, latest_s, DISORDER_S, 1000 + draw(900000), draw(1000000), rows);
}

static void append_loads(GString *sql, unsigned rows)
{
	history.now_s += draw(150);
	append_load(sql, "a", rows, history.now_s);
	if (draw(4))
		append_load(sql, "b", FEW_ROWS, history.now_s);
}

static void distrust_before(int64_t time_s)
{
	for (struct view *view = history.views; view < history.views + VIEWS_MAX; view++)
		view->exact_from_s = MAX(view->exact_from_s, time_s);
}

static void load_few(GString *sql)
{
	append_loads(sql, FEW_ROWS);
	append_loads(sql, FEW_ROWS);
}

static void load_many(GString *sql)
{
	append_loads(sql, MANY_ROWS);
}

/* No window that starts in the last DISORDER_S is closed. */
static void load_late(GString *sql)
{
	append_load(sql, draw(2) ? "a" : "b", FEW_ROWS, history.now_s - draw(600));
	distrust_before(history.now_s - DISORDER_S);
}

static void delete_some(GString *sql)
{
	int64_t end_s = history.now_s - draw(400);

	g_string_append_printf(sql, "DELETE FROM %s WHERE n %% 3 = 0 AND ts < " TIME_AT ";",
			       draw(2) ? "a" : "b", end_s);
	distrust_before(end_s + 10);
}

static void compact(GString *sql)
{
	g_string_append(sql, "CALL optimize('a');");
}

static void replace_view(GString *sql, size_t place, size_t query)
{
	history.views[place] = (struct view){queries[query], INT32_MIN};
	g_string_append_printf(
		sql,
		"DROP MATERIALIZED VIEW IF EXISTS v%zu; CREATE MATERIALIZED VIEW v%zu"
		" WITH (lateness = '%d minutes') AS %s;",
		place, place, draw(5) ? 2 : 3, queries[query]);
}

static void change_views(GString *sql)
{
	size_t place = (size_t)draw(VIEWS_MAX), query = (size_t)draw(COUNT_OF(queries));

	g_string_append_printf(sql, "DROP MATERIALIZED VIEW IF EXISTS v%zu;", place);
	history.views[place].query = NULL;
	for (size_t i = 0; i < 3; i++)
		replace_view(sql, (size_t)draw(VIEWS_MAX), (query + i) % COUNT_OF(queries));
}

/* Until the appliance has noticed a node's end, `cluster up` would take it for the new one. */
static void kill_member(const char *name)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT state FROM weir.nodes WHERE name = '%s'", name);

	member_signal(history.target, name, SIGKILL);
	if (g_str_has_prefix(name, "node"))
		await_rows(history.target, sql, "down\n");
}

/* Kills some process a random time into a series of loads, and leaves the views as they are. */
static void crash(GString *sql)
{
	static const char *const members[] = {"appliance", "node1", "appliance", "node2"};
	struct target *target = history.target;
	g_autoptr(GString) loads = g_string_new(NULL);

	(void)sql;
	for (int i = 0; i < BATCHES_BEFORE_CRASH; i++)
		append_loads(loads, FEW_ROWS);
	struct process loader = start_sql(target, loads->str);

	g_usleep(20000 + (gulong)draw(150000));
	if (target->url)
		kill_member(members[draw(COUNT_OF(members))]);
	else
		kill(loader.pid, SIGKILL);

	struct outcome outcome = process_wait(&loader);

	outcome_free(&outcome);
	if (target->url)
		cluster_run(target, "up", NULL);
}

/* A node that has been drained is stopped, so that nothing can be left on it. */
static void move_rows(GString *sql)
{
	if (!history.target->url)
		return;
	if (history.is_draining) {
		cluster_run(history.target, "up", NULL);
		g_string_append(sql, "CALL resume_node('node3'); CALL rebalance('a');");
	} else {
		assert_rows(history.target, "CALL drain_node('node3')", "");
		kill_member("node3");
	}
	history.is_draining = !history.is_draining;
}

static void (*const actions[])(GString *sql) = {
	load_few,     load_few,	   load_few, load_many, load_late, change_views,
	change_views, delete_some, compact,  crash,	crash,	   move_rows,
};

/* Each side is asked for by itself, in order. */
static void check_views(unsigned step)
{
	g_autoptr(GString) kept = g_string_new("SELECT 'kept' AS view;");
	g_autoptr(GString) afresh = g_string_new("SELECT 'kept' AS view;");

	for (size_t i = 0; i < VIEWS_MAX; i++) {
		const struct view *view = &history.views[i];

		if (!view->query)
			continue;
		g_autofree char *end = g_strdup_printf(" WHERE w >= " TIME_AT " ORDER BY 2, 3;",
						       view->exact_from_s);

		g_string_append_printf(kept, "SELECT %zu place, * FROM v%zu%s", i, i, end);
		g_string_append_printf(afresh, "SELECT %zu place, * FROM (%s) v%s", i, view->query,
				       end);
	}

	g_autofree char *expected = target_rows(history.target, afresh->str);
	g_autofree char *found = target_rows(history.target, kept->str);

	if (strcmp(found, expected) != 0) {
		print_error("seed %" PRIu64 ", step %u\n", seed, step);
		assert_rows(history.target, kept->str, expected);
		fail_msg("the views differed, and then did not");
	}
}

static void make_tables(GString *sql)
{
	g_string_append(sql, "CREATE TABLE a (ts timestamptz, k int, n int, ip inet, tag text)"
			     " WITH (distribute_by = 'ip', buckets = 16);"
			     "CREATE TABLE b (ts timestamptz, k int, n int, ip inet, tag text);"
			     "CREATE TABLE numbers (i int); INSERT INTO numbers VALUES (0)");
	for (int i = 1; i < 400; i++)
		g_string_append_printf(sql, ", (%d)", i);
	g_string_append(sql, ";");
	load_few(sql);

	size_t first = history.target->url ? COUNT_OF(queries) - VIEWS_MAX : 0;

	for (size_t i = 0; i < VIEWS_MAX; i++)
		replace_view(sql, i, first + i);
}

static const struct scenario {
	const char *name;
	unsigned nodes;
} scenarios[] = {{"embedded", 0}, {"on a cluster", 3}};

/* Every action comes once in each run of as many steps, in a random order. */
static void test_scenario(void **state)
{
	const struct scenario *scenario = *state;
	g_autoptr(GString) sql = g_string_new(NULL);
	size_t order[COUNT_OF(actions)] = {0};

	history = (struct history){scenario->nodes ? target_open_cluster(scenario->nodes, NULL)
						   : target_open_embedded(),
				   seed * 2 + !scenario->nodes};
	make_tables(sql);
	for (unsigned step = 0; step <= step_count; step++) {
		if (sql->len)
			assert_rows(history.target, sql->str, "");
		check_views(step);
		for (size_t i = 0; step % COUNT_OF(order) == 0 && i < COUNT_OF(order); i++) {
			size_t other = (size_t)draw(i + 1);

			order[i] = order[other];
			order[other] = i;
		}
		g_string_truncate(sql, 0);
		if (step < step_count)
			actions[order[step % COUNT_OF(order)]](sql);
	}
	assert_rows(history.target, "SELECT name, error FROM weir.standing WHERE state = 'stopped'",
		    "");
	target_close(history.target);
}

int main(int argc, char **argv)
{
	seed = strtoull(g_getenv("WEIR_TEST_SEED") ?: "1", NULL, 10);
	step_count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : COUNT_OF(actions);
	return run_cases(scenarios, test_scenario);
}
