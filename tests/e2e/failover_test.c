/* A cluster whose catalog is in PostgreSQL, when its leader or the catalog fails. */
#include <libpq-fe.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/members.h"
#include "tests/support/postgres.h"

#define LOADERS 2
#define FILE_ROWS 100
#define TOTALS "SELECT count(*), count(DISTINCT n) FROM t"
#define ROLES "SELECT role, epoch FROM weir.appliances"

static struct postgres *postgres;
static char *catalog_url;

static struct target *open_cluster(const char *database, const char *const *options)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (!postgres)
		skip();
	g_free(catalog_url);
	catalog_url = postgres_make_database(postgres, database);
	g_strv_builder_add_many(builder, "--catalog", catalog_url, "--memory-limit=256M", NULL);
	g_strv_builder_addv(builder, (const char **)options);

	g_auto(GStrv) all = g_strv_builder_end(builder);
	struct target *target = target_open_cluster(2, (const char *const *)all);

	assert_rows(target, "CREATE TABLE t (file int, n int)", "");
	return target;
}

static char *write_file(const struct target *target, unsigned number)
{
	char *path = g_strdup_printf("%s/%u.csv", target->folder, number);
	g_autoptr(GString) text = g_string_new("file,n\n");

	for (unsigned row = 0; row < FILE_ROWS; row++)
		g_string_append_printf(text, "%u,%u\n", number, number * FILE_ROWS + row);
	g_file_set_contents_full(path, text->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
	return path;
}

static struct process start_load(const struct target *target, unsigned number)
{
	g_autofree char *path = write_file(target, number);

	return process_start(ARGUMENTS(weir_program(), "load", target->argument, "t", path), "");
}

static void assert_files_are_in_once(const struct target *target, unsigned count)
{
	g_autofree char *totals = g_strdup_printf("%u,%u\n", count * FILE_ROWS, count * FILE_ROWS);

	assert_rows(target, TOTALS, totals);
}

/* Loads go on side by side while the leader is killed, and while its successor is. */
static void every_load_is_in_once_after_the_leader_is_killed(void **state)
{
	static const char *const leaders[] = {"appliance", "standby"};
	struct target *target = open_cluster("killed", ARGUMENTS("--standby"));
	struct process loads[LOADERS];
	unsigned started = 0;

	(void)state;
	for (; started < LOADERS; started++)
		loads[started] = start_load(target, started);
	for (size_t round = 0; round < COUNT_OF(leaders); round++) {
		int64_t killed_us = 0;

		for (unsigned i = 0; i < 4 * LOADERS; i++, started++) {
			if (i == LOADERS) {
				member_signal(target, leaders[round], SIGKILL);
				killed_us = g_get_monotonic_time();
			}
			assert_ends(process_wait(&loads[started % LOADERS]), 0, "");
			loads[started % LOADERS] = start_load(target, started);
			if (i == 2 * LOADERS)
				print_message("a load was committed %" PRId64
					      " ms after the kill\n",
					      (g_get_monotonic_time() - killed_us) / 1000);
		}
		cluster_run(target, "up", NULL);
	}
	for (unsigned i = 0; i < LOADERS; i++)
		assert_ends(process_wait(&loads[i]), 0, "");
	assert_files_are_in_once(target, started);
	assert_rows(target, ROLES, "leader,3\nstandby,3\n");
	cluster_close(target);
}

/* Stands in for a leader that asks for the password, and dies before the answer comes. */
static void die_during_login(int listener)
{
	static const char offer[] = "R\0\0\0\27\0\0\0\12SCRAM-SHA-256\0";
	int client = accept(listener, NULL, NULL);
	char heard[512];

	close(listener);
	assert_true(read(client, heard, sizeof(heard)) > 0);
	assert_int_equal(write(client, offer, sizeof(offer)), sizeof(offer));
	assert_true(read(client, heard, sizeof(heard)) > 0);
	close(client);
}

static void a_login_that_is_cut_off_goes_on_to_the_next_appliance(void **state)
{
	struct target *target = target_open_cluster(1, ARGUMENTS("--link=udp"));
	uint16_t port = (uint16_t)test_free_port();
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const char *hosts = strchr(target->url, '@') + 1;
	g_autofree char *url =
		g_strdup_printf("%.*s127.0.0.1:%u,%s?sslmode=disable&gssencmode=disable"
				"&connect_timeout=60",
				(int)(hosts - target->url), target->url, port, hosts);

	(void)state;
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int));
	assert_int_equal(bind(listener, &address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 1), 0);

	struct process client = process_start(
		ARGUMENTS(weir_program(), "sql", "--connect", url, "-c", "SELECT 1"), "");

	die_during_login(listener);
	assert_ends(process_wait(&client), 0, "");
	cluster_close(target);
}

static PGconn *begin_copy(const struct target *target)
{
	PGconn *connection = PQconnectdb(target->url);
	PGresult *result = PQexec(connection, "COPY t FROM STDIN CSV");

	assert_int_equal(PQresultStatus(result), PGRES_COPY_IN);
	PQclear(result);
	assert_int_equal(PQputCopyData(connection, "-1,-1\n", 6), 1);
	return connection;
}

static bool has_stopped(const struct target *target, const char *log_name)
{
	g_autofree char *path = cluster_path(target, log_name);
	g_autofree char *log = file_text(path);

	return g_str_has_suffix(log, "stopped\n");
}

static void a_leader_that_was_paused_cannot_commit(void **state)
{
	struct target *target = open_cluster("paused", ARGUMENTS("--standby"));
	struct process load = start_load(target, 0);

	(void)state;
	assert_ends(process_wait(&load), 0, "");
	assert_files_are_in_once(target, 1);

	PGconn *doomed = begin_copy(target);
	struct process waiting = process_start(
		ARGUMENTS(weir_program(), "sql", target->argument, "-c", "COPY t FROM STDIN"),
		NULL);

	await_rows(
		target,
		"SELECT count(*) FROM weir.queries WHERE state = 'running' AND query LIKE 'COPY%'",
		"2\n");
	member_signal(target, "appliance", SIGSTOP);

	int64_t paused_us = g_get_monotonic_time();

	assert_int_equal(PQputCopyEnd(doomed, NULL), 1);
	load = start_load(target, 1);
	/* A client of the paused leader gives up on it, and a new one passes it by. */
	assert_ends(process_wait(&waiting), 1, "closed the connection");
	assert_ends(process_wait(&load), 0, "");
	print_message("a load was committed within %" PRId64 " ms of the pause\n",
		      (g_get_monotonic_time() - paused_us) / 1000);
	member_signal(target, "appliance", SIGCONT);

	PGresult *verdict = PQgetResult(doomed);

	assert_int_equal(PQresultStatus(verdict), PGRES_FATAL_ERROR);
	PQclear(verdict);
	PQfinish(doomed);
	await_rows(target, ROLES, "leader,2\nstandby,2\n");
	assert_files_are_in_once(target, 2);

	/* It has become a standby that can lead again. */
	member_signal(target, "standby", SIGTERM);
	await(has_stopped(target, "standby.log"));
	assert_files_are_in_once(target, 2);
	cluster_close(target);
}

static bool answers(const struct target *target)
{
	struct outcome outcome = target_sql(target, TOTALS);

	outcome_free(&outcome);
	return outcome.status == 0;
}

static void assert_password_is_hidden(const struct target *target)
{
	g_autoptr(GDir) folder = g_dir_open(target->data, 0, NULL);
	g_autofree char *appliances = target_rows(target, "SELECT * FROM weir.appliances");
	struct stat status;

	assert_null(strstr(appliances, POSTGRES_PASSWORD));
	for (const char *name; (name = g_dir_read_name(folder));) {
		g_autofree char *path = cluster_path(target, name);
		g_autofree char *text = NULL;

		if (g_file_get_contents(path, &text, NULL, NULL) &&
		    strstr(text, POSTGRES_PASSWORD)) {
			assert_string_equal(name, "catalog_url");
			assert_int_equal(stat(path, &status), 0);
			assert_int_equal(status.st_mode & 077, 0);
		}
	}
}

static void a_restart_of_postgresql_gives_errors_and_then_service(void **state)
{
	struct target *target = open_cluster("restarted", ARGUMENTS("--link=udp"));
	struct process load = start_load(target, 0);

	(void)state;
	assert_ends(process_wait(&load), 0, "");
	postgres_crash(postgres);
	assert_refused(target, TOTALS, "cannot reach the catalog 127.0.0.1:");
	cluster_run(target, "up", "cannot reach the catalog");
	postgres_resume(postgres);
	await(answers(target));
	load = start_load(target, 1);
	assert_ends(process_wait(&load), 0, "");
	assert_files_are_in_once(target, 2);
	assert_rows(target, ROLES, "leader,1\n");
	assert_password_is_hidden(target);
	cluster_close(target);
}

static void assert_up_is_refused(const char *folder, const char *url, const char *fragment)
{
	assert_ends(weir_run(NULL, "cluster", "up", "--dir", folder, "--catalog", url), 1,
		    fragment);
}

static void the_wrong_catalog_destroys_nothing(void **state)
{
	struct target *target = open_cluster("kept", ARGUMENTS("--link=udp"));
	g_autofree char *empty_url = postgres_make_database(postgres, "empty");
	g_autofree char *stranger = g_build_filename(target->folder, "stranger", NULL);
	g_autofree char *copy_url = g_strconcat(catalog_url, "_copy", NULL);
	g_autofree char *wrong_password = g_strconcat(catalog_url, "?password=wrong", NULL);
	g_autofree char *appliance_folder = cluster_path(target, "appliance");
	g_autofree char *memory = g_build_filename(appliance_folder, "catalog.identity", NULL);

	(void)state;
	cluster_run(target, "down", NULL);
	postgres_run(postgres, "postgres", "CREATE DATABASE kept_copy OWNER kept TEMPLATE kept");
	cluster_run(target, "up", NULL);

	struct process load = start_load(target, 0);

	assert_ends(process_wait(&load), 0, "");
	cluster_run(target, "down", NULL);
	assert_up_is_refused(stranger, catalog_url, "holds another cluster's catalog");
	assert_up_is_refused(target->data, wrong_password, "password authentication failed");
	assert_up_is_refused(target->data, empty_url, "is empty");
	assert_up_is_refused(target->data, copy_url, "the catalog is an old copy");
	cluster_run(target, "down", NULL);

	/* An appliance on a new host knows no better, but the nodes do. */
	assert_int_equal(unlink(memory), 0);
	assert_up_is_refused(target->data, empty_url, "belongs to another cluster");
	cluster_run(target, "down", NULL);
	assert_int_equal(unlink(memory), 0);
	assert_ends(weir_run(NULL, "cluster", "up", "--dir", target->data, "--catalog", catalog_url,
			     "--standby"),
		    0, "its standby");
	assert_files_are_in_once(target, 1);
	cluster_close(target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_load_is_in_once_after_the_leader_is_killed),
		cmocka_unit_test(a_login_that_is_cut_off_goes_on_to_the_next_appliance),
		cmocka_unit_test(a_leader_that_was_paused_cannot_commit),
		cmocka_unit_test(a_restart_of_postgresql_gives_errors_and_then_service),
		cmocka_unit_test(the_wrong_catalog_destroys_nothing),
	};

	postgres = postgres_start_on_loopback();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	postgres_stop(postgres);
	g_free(catalog_url);
	return failures;
}
