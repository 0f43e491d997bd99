/* Whatever befalls a member, an answer is exact or an error. A stopped node holds a query at a
 * known point, so no test here depends on timing. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/members.h"

#define ROWS 200000
#define QUERY "SELECT count(DISTINCT src_ip), count(*), sum(bytes) FROM event_base"
#define RUNNING "FROM weir.queries WHERE state = 'running' AND query LIKE 'SELECT %event_base'"

static struct target *target;
static char *answer;
static unsigned loaded_files[2]; /* of node1 and node2, with no table but event_base */

static void assert_healthy(void)
{
	assert_rows(target, QUERY, answer);
}

/* Returns once the other nodes have scanned all their rows for the query. */
static struct process start_held(const char *sql)
{
	int64_t others = target_number(target, "SELECT sum(row_count) FROM weir.nodes "
					       "WHERE name <> 'node2'");
	g_autofree char *scanned = g_strdup_printf("%" PRId64 "\n", others);

	member_signal(target, "node2", SIGSTOP);

	struct process query = start_sql(target, sql);

	await_rows(target, "SELECT rows_scanned " RUNNING, scanned);
	return query;
}

static void assert_answers(struct process *query)
{
	struct outcome outcome = process_wait(query);

	assert_status(&outcome, 0);
	assert_true(g_str_has_suffix(outcome.output, answer));
	outcome_free(&outcome);
}

static void a_node_stopped_for_three_seconds_holds_up_no_other(void **state)
{
	struct process query = start_held(QUERY);

	(void)state;
	sleep(3);
	/* Had the others not finished their streams, they would now be missed. */
	member_signal(target, "node1", SIGKILL);
	member_signal(target, "node3", SIGKILL);
	member_signal(target, "node2", SIGCONT);
	assert_answers(&query);
	cluster_run(target, "up", NULL);
}

static void a_killed_node_is_named_and_rejoins(void **state)
{
	struct process query = start_held(QUERY);
	pid_t bystander = member_pid(target, "node1");

	(void)state;
	member_signal(target, "node2", SIGKILL);
	assert_ends(process_wait(&query), 1, "58030: node node2 went down");
	await_rows(target, "SELECT name FROM weir.nodes WHERE state = 'down'", "node2\n");
	assert_refused(target, QUERY, "58030: node node2 is down");
	assert_refused(target, "CALL drain_node('node2')", "58030: node node2 is down");
	assert_rows(target, "CALL resume_node('node2')", "");
	cluster_run(target, "up", NULL);
	assert_int_equal(member_pid(target, "node1"), bystander);
	assert_healthy();
}

static bool has_output(const struct process *process)
{
	struct stat status;

	return fstat(process->output, &status) == 0 && status.st_size > 1000;
}

static void rows_that_were_streamed_are_followed_by_the_error(void **state)
{
	struct process query = start_held("SELECT src_ip FROM event_base");

	(void)state;
	await(has_output(&query));
	member_signal(target, "node2", SIGKILL);
	assert_ends(process_wait(&query), 1, "node node2 went down");
	cluster_run(target, "up", NULL);
}

static void queries_run_side_by_side(void **state)
{
	struct process queries[4] = {start_held(QUERY)};

	(void)state;
	for (size_t i = 1; i < COUNT_OF(queries); i++)
		queries[i] = start_sql(target, QUERY);
	await_rows(target, "SELECT count(*) " RUNNING " AND rows_scanned > 0", "4\n");
	member_signal(target, "node2", SIGCONT);
	for (size_t i = 0; i < COUNT_OF(queries); i++)
		assert_answers(&queries[i]);
}

static bool is_idle(const char *name)
{
	uint64_t before = member_cpu_ticks(target, name);

	g_usleep(200000);
	return member_cpu_ticks(target, name) == before;
}

/* It would keep the nodes busy for hours, with nothing to send. */
#define ENDLESS "SELECT count(DISTINCT bytes + a.p * b.p) FROM ports a, ports b, event_base"

static void a_cancel_and_a_timeout_reach_the_nodes(void **state)
{
	(void)state;
	assert_rows(target,
		    "CREATE TABLE ports AS SELECT DISTINCT src_port AS p FROM event_base "
		    "WHERE src_port < 4000",
		    "");

	uint64_t before = member_cpu_ticks(target, "node1");
	struct process query = start_sql(target, ENDLESS);

	await(member_cpu_ticks(target, "node1") > before + 10);

	g_autofree char *id = g_strchomp(target_rows(target, "SELECT id " RUNNING));

	assert_ends(weir_run(NULL, "ctl", target->argument, "cancel", id), 0, "Cancelled");
	assert_ends(process_wait(&query), 1, "cancel");
	assert_refused(target, "SET statement_timeout = 200; " ENDLESS, "timeout");
	await(is_idle("node1"));
	assert_rows(target, "DROP TABLE ports", "");
	await(member_segment_files(target, "node2") == loaded_files[1]);
	assert_healthy();
}

static void an_error_in_the_data_is_not_blamed_on_a_node(void **state)
{
	(void)state;
	assert_refused(target, "SELECT sum(1 / (proto - 17)) FROM event_base",
		       "22012: division by zero");
	assert_healthy();
}

static const struct victim {
	const char *name;
	const char *member;
} victims[] = {
	{"a load leaves no trace when a node is killed", "node2"},
	{"a load leaves no trace when the appliance is killed", "appliance"},
	{"a load leaves no trace when its client is killed", NULL},
};

static void test_kill_during_load(void **state)
{
	const struct victim *victim = *state;
	unsigned files = loaded_files[1];
	struct outcome rows = weir_run(NULL, "gen", "--rows=100000");
	const char *body = strchr(rows.output, '\n') + 1;
	struct process load = process_start(
		ARGUMENTS(weir_program(), "load", target->argument, "event_base", "-"), NULL);

	assert_true(write(load.input, rows.output, (size_t)(body - rows.output)) > 0);
	await(write(load.input, body, strlen(body)) < 0 ||
	      member_segment_files(target, "node2") > files);
	outcome_free(&rows);
	assert_true(member_segment_files(target, "node2") > files);
	if (victim->member)
		member_signal(target, victim->member, SIGKILL);
	else
		kill(load.pid, SIGKILL);
	assert_ends(process_wait(&load), victim->member ? 1 : 128 + SIGKILL, "");
	cluster_run(target, "up", NULL);
	assert_healthy();
	await(member_segment_files(target, "node2") == files);
}

static void dropped_files_go_even_from_a_node_that_was_down(void **state)
{
	(void)state;
	assert_rows(target, "CREATE TABLE copy AS SELECT * FROM event_base", "");
	member_signal(target, "node2", SIGKILL);
	assert_rows(target, "DROP TABLE copy", "");
	await(member_segment_files(target, "node1") == loaded_files[0]);
	assert_true(member_segment_files(target, "node2") > loaded_files[1]);
	cluster_run(target, "up", NULL);
	await(member_segment_files(target, "node2") == loaded_files[1]);
	assert_healthy();
}

static const struct mistake {
	const char *name;
	const char *section;
	const char *key;
	const char *wrong;
	const char *right;
	const char *refusal;
} mistakes[] = {
	{"a wrong secret", "cluster", "secret_file", "password", "secret",
	 "the same cluster secret"},
	{"an empty folder", "storage", "folder", "fresh", "node2",
	 "not the one that it joined with"},
	{"a folder in use", "storage", "folder", "node1", "node2", "another process is using"},
	{"a copy of another node's folder", "storage", "folder", "copy", "node2",
	 "was given the folder of node1"},
	{"another cluster's folder", "storage", "folder", "foreign", "node2", "another cluster"},
	{"another node's memif port", "link", "port", "0", "1", "the same memif port"},
};

static void make_wrong_folders(void)
{
	const char *script = "cd \"$0\" && cp -r node1 copy && cp -r node2 foreign && "
			     "sed -i 's/^database=.*/database=other/' foreign/identity";

	assert_ends(process_run(ARGUMENTS("sh", "-c", script, target->data), NULL), 0, "");
}

static void test_mistake(void **state)
{
	const struct mistake *mistake = *state;

	member_signal(target, "node2", SIGKILL);
	member_configure(target, "node2", mistake->section, mistake->key, mistake->wrong);
	cluster_run(target, "up", mistake->refusal);
	assert_refused(target, QUERY, "node node2 is down");
	member_configure(target, "node2", mistake->section, mistake->key, mistake->right);
	cluster_run(target, "up", NULL);
	assert_healthy();
}

static void a_missing_segment_file_is_an_error(void **state)
{
	g_autofree char *segments = cluster_path(target, "node3/segments");
	g_autofree char *away = cluster_path(target, "away");

	(void)state;
	assert_int_equal(rename(segments, away), 0);
	assert_refused(target, QUERY, "node node3");
	assert_int_equal(rename(away, segments), 0);
	assert_healthy();
}

static void a_full_spill_folder_fails_that_query_alone(void **state)
{
	(void)state;
	member_signal(target, "node3", SIGKILL);
	member_configure(target, "node3", "resources", "memory_limit", "128M");
	member_configure(target, "node3", "storage", "spill_limit", "1M");
	cluster_run(target, "up", NULL);

	struct process large = start_sql(
		target, "SELECT count(DISTINCT (src_ip, dst_ip, p)) FROM event_base, "
			"(SELECT DISTINCT src_port AS p FROM event_base WHERE src_port < 1224) s");

	assert_healthy();
	assert_ends(process_wait(&large), 1, "53100: node node3");
	assert_healthy();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_node_stopped_for_three_seconds_holds_up_no_other),
		cmocka_unit_test(a_killed_node_is_named_and_rejoins),
		cmocka_unit_test(rows_that_were_streamed_are_followed_by_the_error),
		cmocka_unit_test(queries_run_side_by_side),
		cmocka_unit_test(a_cancel_and_a_timeout_reach_the_nodes),
		cmocka_unit_test(an_error_in_the_data_is_not_blamed_on_a_node),
		cmocka_unit_test(dropped_files_go_even_from_a_node_that_was_down),
		cmocka_unit_test(a_missing_segment_file_is_an_error),
		cmocka_unit_test(a_full_spill_folder_fails_that_query_alone),
	};

	signal(SIGPIPE, SIG_IGN);
	target = cluster_open_steady(3, NULL);
	load_events(target, ROWS);
	answer = target_rows(target, QUERY);
	loaded_files[0] = member_segment_files(target, "node1");
	loaded_files[1] = member_segment_files(target, "node2");
	make_wrong_folders();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	failures += run_cases(victims, test_kill_during_load);
	failures += run_cases(mistakes, test_mistake);
	cluster_close(target);
	g_free(answer);
	return failures;
}
