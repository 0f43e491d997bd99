/* What standing views promise, case by case, with the answers worked out by hand. */
#include <libpq-fe.h>

#include "tests/e2e/members.h"

#define FRESH                                                                                      \
	"DROP TABLE IF EXISTS t, u CASCADE; CREATE TABLE t (ts timestamptz, k int);"               \
	"CREATE TABLE u (ts timestamptz, k int);"
#define VIEW(name, lateness)                                                                       \
	"CREATE MATERIALIZED VIEW " name " WITH (lateness = '" lateness "') AS "
#define BY_MINUTE "SELECT tumble(ts, '1 minute') w, count(DISTINCT k) n FROM t GROUP BY 1;"
#define OVER(least)                                                                                \
	"SELECT * FROM (SELECT tumble(ts, '1 minute') w, count(DISTINCT k) n FROM t GROUP BY 1) "  \
	"s WHERE n > " #least ";"
#define AT(time, k) "('2024-01-01 " time "', " #k ")"
#define ADD(...) "INSERT INTO t VALUES " __VA_ARGS__ ";"
#define SHOW(from) "SELECT extract(minute FROM w), n FROM " from " ORDER BY w;"
#define LATE "SELECT name, late_rows FROM weir.standing ORDER BY 1;"
#define CLOSED_UNTIL "SELECT closed_until FROM weir.standing;"

static struct target *targets[2];

static const struct story {
	const char *name;
	const char *script;
	const char *output; /* without its first line */
} stories[] = {
	{"a view covers the stored rows, and open windows",
	 ADD(AT("00:00:10", 1) "," AT("00:09", 1)) VIEW("v", "0")
		 BY_MINUTE ADD(AT("00:09:30", 1) "," AT("00:09:40", 2)) SHOW("v"),
	 "0,1\n9,2\n"},
	{"a load is never late against itself",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:30", 1) "," AT("00:00", 1)) SHOW("v") LATE,
	 "0,1\n30,1\nname,late_rows\nv,0\n"},
	{"a row that the filter removes is not late, and still moves time",
	 VIEW("v", "0") "SELECT tumble(ts, '1 minute') w, count(*) n FROM t WHERE k = 1 GROUP BY "
			"1;" ADD(AT("00:10", 2)) ADD(AT("00:00", 1) "," AT("00:00", 2)) LATE,
	 "v,1\n"},
	{"a row that misses one sliding window counts in the others",
	 VIEW("v", "0") "SELECT hop(ts, '3 min', '1 min') w, count(*) n FROM t GROUP BY 1;" ADD(
		 AT("00:11", 1)) ADD(AT("00:10:30", 1)) SHOW("v") LATE,
	 "9,2\n10,2\n11,1\nname,late_rows\nv,1\n"},
	{"a row from the future closes no window, and has its own",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:00", 1) ", ('9999-01-01 00:07', 1), ('infinity', 1)")
		 ADD("(now() + interval '1 hour', 1), (now() + interval '1 hour', 2)")
			 ADD(AT("00:00", 2))
				 SHOW("v WHERE w < now() OR extract(year FROM w) = 9999") LATE,
	 "0,2\n7,1\nname,late_rows\nv,0\n"},
	{"nor does one row that leaps ahead in a replay",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:03", 1)) ADD("('2024-06-01', 1)") CLOSED_UNTIL,
	 "2024-01-01 00:03:00+00\n"},
	{"nor do two, together or apart",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:03", 1) ", ('2024-06-01', 1), ('2025-06-01', 1)")
		 ADD("('2025-06-01', 2)") ADD(AT("00:03", 2)) LATE CLOSED_UNTIL,
	 "v,0\nclosed_until\n2024-01-01 00:03:00+00\n"},
	{"nor does one that is a view's first",
	 VIEW("v", "0") BY_MINUTE ADD("('2024-06-01 00:30', 1)")
		 ADD(AT("00:00", 1) "," AT("00:01", 1)) SHOW("v") SHOW("closed_windows('v')") LATE,
	 "0,1\n1,1\n30,1\nextract,n\n0,1\nname,late_rows\nv,0\n"},
	{"an aggregate that nothing reads cannot fail",
	 VIEW("v", "0") "SELECT w, n FROM (SELECT tumble(ts, '1 minute') w, sum(6 / k) x, count(*) "
			"n FROM t GROUP BY 1) s;" VIEW(
				"twice", "0") "SELECT w, n FROM (SELECT w, min(x) x, max(n) n FROM "
					      "(SELECT tumble(ts, '1 minute') w, k, sum(6 / k) x, "
					      "sum(k) n FROM t GROUP BY 1, 2) s GROUP BY 1 ORDER "
					      "BY 1 LIMIT 5) s;" ADD(AT("00:00", 0) "," AT(
						      "00:00", 7) "," AT("00:01", 0)) SHOW("v")
						      SHOW("twice"),
	 "0,2\n1,1\nextract,n\n0,7\n1,0\n"},
	{"one that only an ordering reads is kept",
	 VIEW("v", "0") "SELECT tumble(ts, '1 minute') w, count(*) n FROM t GROUP BY 1 ORDER BY "
			"sum(k) DESC LIMIT 1;" ADD(
				AT("00:00", 1) "," AT("00:00", 1) "," AT("00:01", 9)) SHOW("v"),
	 "1,1\n"},
	{"closed_windows() reads a name as CALL does",
	 VIEW("v", "0") BY_MINUTE VIEW("\"V\"", "0") OVER(1) ADD(AT("00:00", 1) "," AT(
		 "00:01",
		 1)) "SELECT (SELECT count(*) FROM closed_windows('public.V')), (SELECT count(*) "
		     "FROM closed_windows('V')), (SELECT count(*) FROM closed_windows('\"v\"'));",
	 "1,0,1\n"},
	{"rows with no time stay in an open window",
	 VIEW("v", "0") BY_MINUTE ADD("(NULL, 1), " AT("00:00", 1)) ADD(AT("00:09", 1))
		 ADD("(NULL, 1), (NULL, 2)") SHOW("v"),
	 "0,1\n9,1\n,2\n"},
	{"the slower of two tables sets the time",
	 VIEW("v", "0") "SELECT tumble(ts, '1 minute') w, count(*) n"
			" FROM (TABLE t UNION ALL TABLE u) s GROUP BY 1;" ADD(AT("00:00", 1) "," AT(
				"00:30", 1)) "INSERT INTO u VALUES " AT("00:00",
									1) "," AT("00:02",
										  1) ";" SHOW("v")
				CLOSED_UNTIL,
	 "0,2\n2,1\n30,1\nclosed_until\n2024-01-01 00:02:00+00\n"},
	{"deletion leaves a view's windows, and a later twin has none of those rows",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:00", 1) "," AT("00:00", 2) "," AT("00:05", 1) "," AT(
		 "00:05", 2)) "DELETE FROM t WHERE k = 2;" VIEW("twin", "0")
		 BY_MINUTE ADD(AT("00:05", 3)) ADD(AT("00:07", 1)) ADD(AT("00:07", 2)) SHOW("v")
			 SHOW("twin"),
	 "0,2\n5,3\n7,2\nextract,n\n0,1\n5,2\n7,2\n"},
	{"a later twin has the rows that were late for the first, and outlives it",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:05", 1)) ADD(AT("00:00", 1)) VIEW("twin", "0")
		 BY_MINUTE ADD(AT("00:01", 1) "," AT("00:08", 1)) LATE
	 "SELECT count(DISTINCT shared_plan) FROM weir.standing; DROP MATERIALIZED VIEW v;" ADD(
		 AT("00:08", 2)) SHOW("twin"),
	 "twin,1\nv,2\ncount\n1\nextract,n\n0,1\n5,1\n8,2\n"},
	{"a view shows the closed groups that an earlier one with its state left out",
	 VIEW("v", "0") OVER(1) ADD(AT("00:00", 1) "," AT("00:01", 1)) VIEW("wider", "0") OVER(0)
		 ADD(AT("00:02", 1) "," AT("00:02", 2)) ADD(AT("00:03", 1)) SHOW("v") SHOW("wider"),
	 "2,2\nextract,n\n0,1\n1,1\n2,2\n3,1\n"},
	{"a column that is added later does not change a view",
	 VIEW("v",
	      "0") "SELECT w, count(*) n FROM (SELECT DISTINCT tumble(ts, '1 minute') w, * FROM t) "
		   "s"
		   " GROUP BY 1; ALTER TABLE t ADD COLUMN w int;"
		   "INSERT INTO t VALUES ('2024-01-01', 1, 1), ('2024-01-01', 1, 2);" SHOW("v"),
	 "0,1\n"},
	{"a view keeps the time zone that it was made in",
	 "SET TIME ZONE 'Asia/Tokyo';" VIEW(
		 "v",
		 "0") "SELECT extract(hour FROM tumble(ts, '1 hour')) h, extract(day FROM ts) d"
		      " FROM t GROUP BY tumble(ts, '1 hour'), 2; SET TIME ZONE 'UTC';" ADD(
			      AT("20:00", 1)) "TABLE v;",
	 "5,2\n"},
	{"closed_windows() gives closed ones, in order",
	 VIEW("v", "0") BY_MINUTE ADD(AT("00:02", 1) "," AT("00:00", 1) "," AT("00:01", 1) "," AT(
		 "00:03",
		 1)) "SELECT extract(minute FROM w) FROM closed_windows('v', '2024-01-01 00:01');",
	 "1\n2\n"},
	{"a second grouping within each window closes with it",
	 VIEW("v", "0") "SELECT w, max(n) n FROM (SELECT k, count(*) n, tumble(ts, '1 minute') w"
			" FROM t GROUP BY 1, 3) s GROUP BY w ORDER BY 2;" ADD(AT("00:00", 1) "," AT(
				"00:00", 1) "," AT("00:00", 2) "," AT("00:01", 1))
				SHOW("closed_windows('v')"),
	 "0,2\n"},
	{"clients see a view, and not its state",
	 VIEW("v", "0") BY_MINUTE "SELECT relname, relkind FROM pg_class WHERE relnamespace = 2200"
				  " ORDER BY 1; SELECT count(*) FROM weir.tables;",
	 "t,r\nu,r\nv,m\ncount\n2\n"},
};

static void test_story(void **state)
{
	const struct story *story = *state;
	g_autofree char *script = g_strconcat(FRESH, story->script, NULL);

	for (size_t i = 0; i < COUNT_OF(targets); i++)
		assert_rows(targets[i], script, story->output);
}

static const struct refusal {
	const char *name;
	const char *sql;
	const char *fragment;
} refusals[] = {
	{"a name that is taken", VIEW("t", "0") BY_MINUTE, "42P07"},
	{"a table in a view's name", "CREATE TABLE v (k int)", "42P07"},
	{"a table in a hidden one's", "CREATE TABLE \"weir$999\" (k int)", "reserved"},
	{"dropping a table that a view reads", "DROP TABLE t", "view \"v\" depends on it"},
	{"dropping a view as a table", "DROP TABLE v", "42809"},
	{"dropping a table as a view", "DROP MATERIALIZED VIEW t", "42809"},
	{"inserting into a view", "INSERT INTO v VALUES (now(), 1)", "42809"},
	{"deleting from a view", "DELETE FROM v", "42809"},
	{"a wait for no time", "CALL await_windows('v')", "lacks its argument \"after\": the time"},
	{"a view of a view", VIEW("x", "0") "SELECT tumble(w, '1 day') FROM v GROUP BY 1", "0A000"},
	{"a view with no window", VIEW("x", "0") "SELECT k, count(*) FROM t GROUP BY 1", "0A000"},
	{"a view that reads the clock",
	 VIEW("x", "0") "SELECT tumble(ts, '1 day') FROM t WHERE ts < now() GROUP BY 1",
	 "cannot use now"},
	{"a lateness in months", VIEW("x", "1 month") BY_MINUTE, "lateness takes an interval"},
	{"a negative lateness", VIEW("x", "-1 second") BY_MINUTE, "lateness takes an interval"},
	{"a window of no size", "SELECT tumble(ts, '0') FROM t", "must be over zero"},
	{"a window of a column's size", "SELECT tumble(ts, ts - ts) FROM t", "must be a constant"},
	{"a hop with gaps", "SELECT hop(ts, '1 min', '2 min') FROM t", "more than its size"},
	{"a hop of too many slides", "SELECT hop(ts, '1 day', '1 second') FROM t", "54000"},
	{"a hop in WHERE", "SELECT FROM t WHERE hop(ts, '2 min', '1 min') > ts", "0A000"},
	{"two hops", "SELECT hop(ts, '2 min', '1 min'), hop(ts, '3 min', '1 min') FROM t",
	 "only one"},
	{"a view whose stored rows fail",
	 VIEW("x", "0") "SELECT tumble(ts, '1 day'), sum(1 / k) FROM t GROUP BY 1", "22012"},
};

static void test_refusal(void **state)
{
	const struct refusal *refusal = *state;

	assert_refused(targets[0], refusal->sql, refusal->fragment);
	assert_rows(targets[0], "SELECT name FROM weir.standing", "v\n");
}

static void one_views_error_stops_no_other(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		assert_rows(targets[i],
			    FRESH VIEW("bad",
				       "0") "SELECT tumble(ts, '1 minute') w, sum(6 / k) n FROM t"
					    " GROUP BY 1;" VIEW("good", "0") BY_MINUTE VIEW(
						    "ratio",
						    "0") "SELECT w, 1 / (n - 1) FROM (SELECT "
							 "tumble(ts, '1 minute') w, count(DISTINCT "
							 "k) n FROM t GROUP BY 1) s;" ADD(
								 AT("00:00", 2) "," AT("00:01", 1)),
			    "");
		assert_ends(target_sql(targets[i], ADD(AT("00:01", 0))), 0,
			    "\"bad\" has stopped: division by zero");
		assert_rows(targets[i], ADD(AT("00:02", 1)) SHOW("good"), "0,1\n1,2\n2,1\n");
		assert_rows(targets[i], "SELECT name, state, error FROM weir.standing ORDER BY 1",
			    "bad,stopped,division by zero\ngood,current,\nratio,current,\n");
		assert_refused(targets[i], "TABLE bad",
			       "22012: materialized view \"bad\" has stopped");
		assert_refused(targets[i], "TABLE ratio", "22012");
		assert_rows(targets[i], SHOW("closed_windows('bad')"), "0,3\n");
	}
}

static void a_warning_counts_all_the_views_that_stop_together(void **state)
{
	(void)state;
	assert_rows(targets[0],
		    FRESH VIEW("v", "0") "SELECT tumble(ts, '1 day'), 1 / k FROM t;" VIEW(
			    "twin", "0") "SELECT 1 / k, tumble(ts, '1 day') FROM t;",
		    "");
	assert_ends(target_sql(targets[0], ADD(AT("00:00", 0))), 0,
		    "and 1 more with the same state");
}

static void rows_of_several_windows_never_pass_for_closed(void **state)
{
	static const char *const finishes[][2] = {
		{"tumble(w, '1 hour') w, sum(n) n FROM s GROUP BY 1", "0,3\n"},
		{"min(w) w, sum(n) n FROM s", "0,3\n"},
		{"* FROM s ORDER BY n DESC LIMIT 1", "1,2\n"},
		{"* FROM s ORDER BY n OFFSET 1", "1,2\n"},
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(finishes); i++) {
		g_autofree char *script = g_strconcat(
			FRESH VIEW("v",
				   "0") "WITH s AS (SELECT tumble(ts, '1 minute') w, count(*) n"
					" FROM t GROUP BY 1) SELECT ",
			finishes[i][0],
			";" ADD(AT("00:00", 1) "," AT("00:01", 1) "," AT("00:01", 2)) SHOW("v"),
			NULL);

		assert_rows(targets[0], script, finishes[i][1]);
		assert_refused(targets[0], SHOW("closed_windows('v')"), "0A000: the rows of view");
	}
}

/* A file outlives its drop if background work was reading the catalog just then. Opening the
 * database again collects it. */
static void a_stopped_view_points_only_to_what_can_be_read(void **state)
{
	(void)state;
	assert_rows(targets[0],
		    FRESH VIEW("v", "0") "SELECT tumble(ts, '1 day'), 1 / k FROM t;" VIEW(
			    "top",
			    "0") "SELECT tumble(ts, '1 day'), 1 / k FROM t LIMIT 1;" ADD(AT("00:00",
											    0)),
		    "");
	assert_refused(targets[0], "TABLE v", "zero; closed_windows() still reads");
	assert_refused(targets[0], "TABLE top", "zero; drop it");
	assert_refused(targets[0], "CALL await_windows('top', 'infinity')", "zero; drop it");
}

static unsigned count_segment_files(const struct target *target)
{
	assert_rows(target, "SELECT 1", "1\n");

	g_autofree char *path = g_build_filename(target->data, "segments", NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	unsigned count = 0;

	while (g_dir_read_name(folder))
		count++;
	return count;
}

static void state_is_compacted_and_freed(void **state)
{
	struct target *target = target_open_embedded();
	g_autoptr(GString) loads = g_string_new(NULL);

	(void)state;
	load_events(target, 200000);
	assert_rows(target,
		    FRESH VIEW("v", "0") BY_MINUTE "INSERT INTO t SELECT '2024-01-01', src_port "
						   "FROM event_base; DROP TABLE event_base",
		    "");

	int64_t open_bytes = target_number(target, "SELECT state_bytes FROM weir.standing");

	for (int i = 1; i <= 40; i++)
		g_string_append_printf(loads, ADD("('2024-01-01 01:%02d', %d)"), i / 2, i);
	assert_rows(target, loads->str, "");
	assert_true(target_number(target, "SELECT state_bytes FROM weir.standing") <
		    open_bytes / 4);
	assert_rows(target, "TRUNCATE t; SELECT count(*), sum(n) FILTER (WHERE n < 3) FROM v",
		    "22,40\n");
	assert_in_range(count_segment_files(target), 2, 16);
	assert_rows(target, "DROP MATERIALIZED VIEW v", "");
	assert_int_equal(count_segment_files(target), 0);
	target_close(target);
}

/* The second node has the view's state, and is down while rows are loaded and deleted. */
static void leave_a_view_behind(const struct target *target)
{
	assert_rows(target,
		    FRESH "CALL drain_node('node1');" VIEW("v", "0")
			    BY_MINUTE ADD(AT("00:00", 1)) "CALL resume_node('node1'); TRUNCATE t;",
		    "");
	member_signal(target, "node2", SIGKILL);
	await_rows(target, "SELECT state FROM weir.nodes WHERE name = 'node2'", "down\n");
	assert_ends(target_sql(target, ADD(AT("00:00", 2) "," AT("00:01", 1)) "TRUNCATE t;"), 0,
		    "\"v\" is behind: node node2 is down");
	assert_refused(target, "TABLE v", "node2");
}

/* A ledger also goes when its views move to another. */
static void a_snapshot_keeps_the_untaken_rows_of_a_ledger_that_goes(void **state)
{
	struct target *target = targets[1];
	PGconn *connection = PQconnectdb(target->url);

	(void)state;
	leave_a_view_behind(target);
	PQclear(PQexec(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"));
	cluster_run(target, "up", NULL);
	assert_rows(target, "DROP MATERIALIZED VIEW v", "");

	PGresult *result = PQexec(connection, "SELECT sum(n) FROM v");

	assert_int_equal(PQntuples(result), 1);
	assert_string_equal(PQgetvalue(result, 0, 0), "3");
	PQclear(result);
	PQfinish(connection);
}

static void a_view_that_falls_behind_misses_nothing(void **state)
{
	struct target *target = targets[1];

	(void)state;
	leave_a_view_behind(target);
	cluster_run(target, "up", NULL);
	assert_rows(target, SHOW("v"), "0,2\n1,1\n");
	assert_rows(target, ADD(AT("00:01", 2)) SHOW("v") "SELECT state, error FROM weir.standing",
		    "0,2\n1,2\nstate,error\ncurrent,\n");
}

/* Each window's sets, and the join's side, are larger than the limit leaves room for. */
static void state_obeys_the_memory_limit(void **state)
{
	struct target *target = target_open_embedded();
	const char *script =
		"CREATE MATERIALIZED VIEW sets WITH (lateness = '1 day') AS SELECT tumble(ts, '1 "
		"day') w,"
		" count(DISTINCT (src_ip, dst_ip, src_port, bytes)) n FROM event_base GROUP BY 1;"
		"CREATE MATERIALIZED VIEW pairs WITH (lateness = '0') AS SELECT tumble(a.ts, '1 "
		"hour') w,"
		" count(*) n, max(a.bytes - b.bytes) FROM event_base a JOIN event_base b"
		" ON tumble(a.ts, '1 hour') = tumble(b.ts, '1 hour') AND a.ts = b.ts"
		" AND a.src_ip = b.src_ip AND a.dst_ip = b.dst_ip AND a.src_port = b.src_port "
		"GROUP BY 1;"
		"INSERT INTO event_base (ts) VALUES ('2026-01-03');"
		"SELECT (SELECT sum(n) FROM closed_windows('sets')) sets,"
		" (SELECT sum(n) FROM closed_windows('pairs')) pairs;";

	(void)state;
	load_events(target, 1500000);

	struct outcome outcome = weir_run(NULL, "sql", target->argument, "--memory-limit=64M",
					  "--format=csv", "-c", script);

	assert_status(&outcome, 0);
	assert_string_equal(outcome.output, "sets,pairs\n1500000,1500000\n");
#ifndef __SANITIZE_ADDRESS__
	assert_in_range(outcome.peak_memory_bytes, 1, 64 * MIB);
#endif
	outcome_free(&outcome);
	target_close(target);
}

/* The waits double from ten seconds, so the count of attempts holds on any machine. */
static void a_window_that_does_not_fit_is_not_tried_by_every_load(void **state)
{
	struct target *target = target_open_embedded();
	g_autoptr(GString) loads = g_string_new(NULL);

	(void)state;
	load_events(target, 1000000);
	assert_rows(target,
		    VIEW("v", "0") "SELECT tumble(a.ts, '1 day') w, max(a.bytes - b.bytes)"
				   " FROM event_base a JOIN event_base b ON tumble(a.ts, '1 day') "
				   "= tumble(b.ts, '1 day')"
				   " AND a.ts = b.ts AND a.src_ip = b.src_ip AND a.dst_ip = "
				   "b.dst_ip GROUP BY 1",
		    "");
	for (int i = 0; i < 12; i++)
		g_string_append(loads, "INSERT INTO event_base (ts) VALUES ('2026-01-02');");
	g_string_append(loads, "SELECT count(*) BETWEEN 2 AND 8 AS few FROM weir.queries"
			       " WHERE query LIKE 'upkeep%' AND error LIKE '%too large%'");

	struct outcome outcome = weir_run(NULL, "sql", target->argument, "--memory-limit=64M",
					  "--format=csv", "-c", loads->str);

	assert_string_equal(outcome.output, "few\nt\n");
	assert_ends(outcome, 0, "\"v\" is behind: the small side of a join");
	assert_rows(target,
		    "CALL await_windows('v', '2026-01-01'); SELECT state FROM weir.standing",
		    "current\n");
	target_close(target);
}

/* Each reader compares a view with its SELECT in one snapshot, in which loads may be untaken. */
static void loads_and_views_may_come_at_once(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		struct process clients[3];

		assert_rows(targets[i], FRESH, "");
		for (size_t at = 0; at < COUNT_OF(clients); at++) {
			g_autoptr(GString) sql = g_string_new(NULL);

			for (int step = 0; step < 8; step++) {
				g_string_append_printf(sql, ADD("('2024-01-01 00:%02d', %zu)"),
						       step, at);
				if (step % 3 == 0)
					g_string_append_printf(
						sql,
						"DROP MATERIALIZED VIEW IF EXISTS v%zu;" VIEW(
							"v%zu",
							"1 hour") "SELECT tumble(ts, '2 minutes'), "
								  "count(*) n FROM t GROUP BY 1;",
						at, at);
				g_string_append_printf(sql,
						       "SELECT 1 / ((SELECT sum(n) FROM v%zu) = "
						       "(SELECT count(*) FROM t))::int;",
						       at);
			}
			clients[at] = start_sql(targets[i], sql->str);
		}
		for (size_t at = 0; at < COUNT_OF(clients); at++)
			assert_ends(process_wait(&clients[at]), 0, "");
		assert_rows(targets[i],
			    "SELECT DISTINCT state, late_rows, sum(n) FROM weir.standing, v0 GROUP "
			    "BY name, 1, 2",
			    "current,0,24\n");
	}
}

static char *printed_by(const struct process *process)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", process->output);

	return file_text(path);
}

static bool has_printed(const struct process *process, const char *expected)
{
	g_autofree char *text = printed_by(process);

	return strcmp(text, expected) == 0;
}

static void watch_prints_windows_as_they_close(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		const char *argument = targets[i]->argument;

		assert_rows(targets[i],
			    FRESH VIEW("v", "0") BY_MINUTE ADD(AT("00:00", 1) "," AT("00:01", 1)),
			    "");

		struct process watch = process_start(
			ARGUMENTS(weir_program(), "watch", argument, "--format=csv", "v"), "");
		struct process all =
			process_start(ARGUMENTS(weir_program(), "watch", argument, "--format=json",
						"--from=-infinity", "v"),
				      "");

		assert_ends(weir_run(NULL, "watch", argument, "\"V\""), 1, "\"V\" does not exist");
		await(has_printed(&watch, "w,n\n"));
		await(has_printed(&all, "{\"w\":\"2024-01-01 00:00:00+00\",\"n\":1}\n"));
		assert_rows(targets[i], ADD(AT("00:01", 2) "," AT("00:02", 1)) ADD(AT("00:03", 1)),
			    "");
		await(has_printed(&watch,
				  "w,n\n2024-01-01 00:01:00+00,2\n2024-01-01 00:02:00+00,1\n"));
		kill(watch.pid, SIGINT);
		assert_ends(process_wait(&watch), 0, "");
		assert_rows(targets[i], "DROP MATERIALIZED VIEW v", "");
		assert_ends(process_wait(&all), 1, "\"v\" does not exist");
	}
}

static void a_reader_changes_no_view(void **state)
{
	struct target *target = targets[1];
	g_autofree char *url = g_strconcat("--connect=postgresql://reader:secret",
					   strrchr(target->url, '@'), NULL);

	(void)state;
	assert_rows(target,
		    FRESH VIEW("v", "0") BY_MINUTE
		    "CREATE USER reader NOSUPERUSER PASSWORD 'secret'",
		    "");
	assert_ends(weir_run(NULL, "sql", url, "-c", "TABLE v; EXPLAIN TABLE v"), 0, "");
	assert_ends(weir_run(NULL, "sql", url, "-c", "DROP MATERIALIZED VIEW v"), 1, "42501");
	assert_ends(weir_run(NULL, "sql", url, "-c", VIEW("x", "0") BY_MINUTE), 1, "42501");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_views_error_stops_no_other),
		cmocka_unit_test(a_warning_counts_all_the_views_that_stop_together),
		cmocka_unit_test(rows_of_several_windows_never_pass_for_closed),
		cmocka_unit_test(a_stopped_view_points_only_to_what_can_be_read),
		cmocka_unit_test(a_window_that_does_not_fit_is_not_tried_by_every_load),
		cmocka_unit_test(state_is_compacted_and_freed),
		cmocka_unit_test(state_obeys_the_memory_limit),
		cmocka_unit_test(loads_and_views_may_come_at_once),
		cmocka_unit_test(a_view_that_falls_behind_misses_nothing),
		cmocka_unit_test(a_snapshot_keeps_the_untaken_rows_of_a_ledger_that_goes),
		cmocka_unit_test(watch_prints_windows_as_they_close),
		cmocka_unit_test(a_reader_changes_no_view),
	};

	targets[0] = target_open_embedded();
	targets[1] = target_open_cluster(2, NULL);
	assert_rows(targets[0], FRESH VIEW("v", "0") BY_MINUTE ADD(AT("00:00", 0)), "");

	int failures = run_cases(refusals, test_refusal);

	failures += run_cases(stories, test_story);
	return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
