/* Kills a member at each step of a migration, while loads and queries go on. It tries
 * each step with one member, or with --all, with each. */
#include <libpq-fe.h>
#include <sqlite3.h>
#include <stdatomic.h>

#include "tests/e2e/members.h"

#define SOURCE "node1"
#define TARGET "node2"
#define BYSTANDER "node4"
#define BASE_ROWS 60000
#define KEYS 10000
#define BATCH_ROWS 100
#define ATTEMPTS_MAX 5
#define BY_KEY "WITH (distribute_by = k, buckets = 64)"

static const struct kill_case {
	const char *name;
	const char *victim;
	const char *step;
	const char *options;
	bool asks_again; /* and does not wait for it to resume by itself */
} kill_cases[] =
	{
		{"the appliance, while copying", "appliance", "copying", BY_KEY},
		{"the target, while verifying, and the drain is asked for again", TARGET,
		 "verifying", BY_KEY, true},
		{"the target, while copying", TARGET, "copying", BY_KEY},
		{"the source, while switching", SOURCE, "switching", BY_KEY},
		{"the appliance, while collecting", "appliance", "collecting", BY_KEY},
		{"the appliance, while copying round-robin rows, and the drain is asked for again",
		 "appliance", "copying", "", true},
},
  further_cases[] = {
	  {"the source, while copying", SOURCE, "copying", BY_KEY},
	  {"the target, while verifying", TARGET, "verifying", BY_KEY},
	  {"the source, while verifying", SOURCE, "verifying", BY_KEY},
	  {"the appliance, while verifying", "appliance", "verifying", BY_KEY},
	  {"the target, while switching", TARGET, "switching", BY_KEY},
	  {"the appliance, while switching", "appliance", "switching", BY_KEY},
	  {"the source, while collecting", SOURCE, "collecting", BY_KEY},
	  {"the target, while collecting", TARGET, "collecting", BY_KEY},
	  {"the appliance, while copying round-robin rows", "appliance", "copying", ""},
	  {"the target, while copying round-robin rows", TARGET, "copying", ""},
};

static struct target *target;

/* Every batch has the same keys as the first load, so a key on two nodes must not count twice. */
struct traffic {
	GThread *threads[2];
	atomic_bool stops;
	atomic_long batches_tried;
	atomic_long batches_acknowledged;
	atomic_long answers;
	atomic_long wrong_answers;
};

/* A failure is expected while a member is down. */
static PGresult *attempt(PGconn **connection, const char *sql)
{
	if (PQstatus(*connection) != CONNECTION_OK) {
		PQfinish(*connection);
		*connection = PQconnectdb(target->url);
	}
	return PQexec(*connection, sql);
}

static void *load_batches(void *context)
{
	struct traffic *traffic = context;
	PGconn *connection = NULL;

	for (; !traffic->stops; g_usleep(30000)) {
		g_autoptr(GString) sql = g_string_new("INSERT INTO t VALUES ");
		long batch = ++traffic->batches_tried;

		for (int n = 0; n < BATCH_ROWS; n++)
			g_string_append_printf(sql, "%s(%ld, %d, %d)", n ? "," : "", batch, n, n);

		PGresult *result = attempt(&connection, sql->str);

		traffic->batches_acknowledged += PQresultStatus(result) == PGRES_COMMAND_OK;
		PQclear(result);
	}
	PQfinish(connection);
	return NULL;
}

static long cell(const PGresult *result, int column)
{
	return strtol(PQgetvalue(result, 0, column), NULL, 10);
}

/* Counts the answer, if there is one. It must be that of whole batches, the acknowledged among
 * them. */
static void check_table(struct traffic *traffic, PGconn **connection)
{
	long least = traffic->batches_acknowledged;
	PGresult *result = attempt(
		connection,
		"SELECT count(DISTINCT batch) - 1, count(*), sum(n), "
		"count(DISTINCT k), (SELECT count(*) FROM (SELECT DISTINCT k FROM t) keys) FROM t");

	if (PQresultStatus(result) == PGRES_TUPLES_OK) {
		long batches = cell(result, 0);

		traffic->answers++;
		traffic->wrong_answers +=
			batches < least || batches > traffic->batches_tried ||
			cell(result, 1) != BASE_ROWS + batches * BATCH_ROWS ||
			cell(result, 2) != ((long)BASE_ROWS * (BASE_ROWS - 1) +
					    batches * BATCH_ROWS * (BATCH_ROWS - 1)) /
						   2 ||
			cell(result, 3) != KEYS || cell(result, 4) != KEYS;
	} else {
		traffic->wrong_answers += strstr(PQresultErrorMessage(result), ".seg") != NULL;
	}
	PQclear(result);
}

static void *run_queries(void *traffic)
{
	PGconn *connection = NULL;

	for (; !((struct traffic *)traffic)->stops; g_usleep(10000))
		check_table(traffic, &connection);
	PQfinish(connection);
	return NULL;
}

static void make_table(const char *options)
{
	g_autoptr(GString) script = g_string_new(NULL);

	g_string_printf(script,
			"CALL resume_node('" SOURCE "'); DROP TABLE IF EXISTS t;"
			"CREATE TABLE t (batch int, k int, n int) %s; COPY t FROM STDIN;\n",
			options);
	for (int n = 0; n < BASE_ROWS; n++)
		g_string_append_printf(script, "0\t%d\t%d\n", n % KEYS,
				       (int)((long)n * 7919 % BASE_ROWS));
	assert_ends(weir_run(script->str, "sql", target->argument), 0, "");
}

/* Returns false if the latest migration after `last` went by before it was seen in the state. */
static bool await_state(PGconn *connection, int64_t last, const char *state)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT state FROM weir.migrations WHERE id > %" PRId64
				" AND row_count > 0 ORDER BY id",
				last);

	for (int tries = 0; tries < 10000; tries++, g_usleep(2000)) {
		PGresult *result = PQexec(connection, sql);
		const char *now = PQntuples(result) ? PQgetvalue(result, 0, 0) : "";
		bool is_there = strcmp(now, state) == 0, is_over = strcmp(now, "done") == 0;

		PQclear(result);
		if (is_there || is_over)
			return is_there;
	}
	fail_msg("no migration reached the state %s", state);
	return false;
}

/* The slow rate stretches the first two steps, and a lock on the catalog holds up the switch. A
 * stopped node draws out the collection, and an open COPY, with its snapshot, keeps the old files
 * till then. */
static bool kill_at_step(const struct kill_case *test)
{
	g_autofree char *path = cluster_path(target, "appliance/catalog.db");
	int64_t last = target_number(target, "SELECT coalesce(max(id), 0) FROM weir.migrations");
	PGconn *watcher = PQconnectdb(target->url);
	PGconn *reader = PQconnectdb(target->url);

	PQclear(PQexec(reader, "COPY t FROM STDIN"));

	struct process drain = start_sql(target, "CALL drain_node('" SOURCE "')");
	bool locks = strcmp(test->step, "switching") == 0,
	     stops = strcmp(test->step, "collecting") == 0;
	bool is_there = !(locks || stops) || await_state(watcher, last, "verifying");
	sqlite3 *catalog = NULL;

	if (locks) {
		assert_int_equal(sqlite3_open(path, &catalog), SQLITE_OK);
		sqlite3_busy_timeout(catalog, 10000);
		assert_int_equal(sqlite3_exec(catalog, "BEGIN IMMEDIATE", NULL, NULL, NULL),
				 SQLITE_OK);
	}
	if (stops)
		member_signal(target, BYSTANDER, SIGSTOP);
	is_there = is_there && await_state(watcher, last, test->step);
	if (is_there)
		member_signal(target, test->victim, SIGKILL);
	member_signal(target, BYSTANDER, SIGCONT);
	PQfinish(reader);
	sqlite3_close(catalog);
	PQfinish(watcher);

	struct outcome outcome = process_wait(&drain);

	outcome_free(&outcome);
	return is_there;
}

static bool has_no_stray_file(void)
{
	return member_segment_files(target, SOURCE) == 0 &&
	       member_segment_files(target, TARGET) + member_segment_files(target, "node3") ==
		       target_number(target, "SELECT segments FROM weir.tables");
}

static bool survives(const struct kill_case *test)
{
	static struct traffic traffic; /* its threads outlive a failed assertion */
	PGconn *connection = NULL;

	make_table(test->options);
	traffic = (struct traffic){0};
	traffic.threads[0] = g_thread_new("loads", load_batches, &traffic);
	traffic.threads[1] = g_thread_new("queries", run_queries, &traffic);

	bool was_killed = kill_at_step(test);

	cluster_run(target, "up", NULL);
	if (test->asks_again)
		assert_rows(target, "CALL drain_node('" SOURCE "')", "");
	await_rows(target, "SELECT state, row_count FROM weir.nodes WHERE name = '" SOURCE "'",
		   "draining,0\n");
	await(traffic.batches_acknowledged > 0);
	traffic.stops = true;
	g_thread_join(traffic.threads[0]);
	g_thread_join(traffic.threads[1]);

	long answers = traffic.answers;

	check_table(&traffic, &connection);
	PQfinish(connection);
	assert_int_equal(traffic.answers, answers + 1);
	assert_int_equal(traffic.wrong_answers, 0);
	await_rows(target, "SELECT count(*) FROM weir.buckets WHERE node <> home", "0\n");
	await(has_no_stray_file());
	return was_killed;
}

static void nothing_is_lost_or_doubled_and_the_migration_finishes(void **state)
{
	const struct kill_case *test = *state;

	/* The lock that holds up the switch is SQLite's. */
	if (strcmp(test->step, "switching") == 0 && getenv("WEIR_TEST_CATALOG"))
		skip();
	for (int attempts = 1; !survives(test); attempts++)
		assert_true(attempts < ATTEMPTS_MAX);
}

int main(int argc, char **argv)
{
	target = target_open_cluster(4, ARGUMENTS("--link=udp"));
	cluster_reconfigure(target, "rebalance", "rate", "1M");
	assert_rows(target, "CALL drain_node('" BYSTANDER "')", "");

	int failures = run_cases(kill_cases, nothing_is_lost_or_doubled_and_the_migration_finishes);

	if (argc > 1 && strcmp(argv[1], "--all") == 0)
		failures += run_cases(further_cases,
				      nothing_is_lost_or_doubled_and_the_migration_finishes);
	target_close(target);
	return failures;
}
