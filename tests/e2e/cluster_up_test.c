/* `weir cluster`, the daemons' own options, and `weir ctl`. */
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/members.h"

static struct target *target;

static void assert_private(const char *name, mode_t mode)
{
	g_autofree char *path = cluster_path(target, name);
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, mode);
}

static void only_the_owner_can_read_the_secrets(void **state)
{
	(void)state;
	assert_private("secret", 0600);
	assert_private("password", 0600);
	assert_private("link", 0700);
	assert_private("node1", 0700);
}

static void running_it_again_starts_nothing(void **state)
{
	struct outcome outcome = weir_run(NULL, "cluster", "up", "--dir", target->data);

	(void)state;
	assert_string_equal(g_strchomp(outcome.output), target->url);
	assert_ends(outcome, 0, "0 started now");
}

static void an_added_node_takes_its_share_of_new_rows(void **state)
{
	(void)state;
	load_events(target, 1000);
	cluster_run(target, "add-node", NULL);
	load_events(target, 100000);
	assert_rows(target, "SELECT name FROM weir.nodes WHERE row_count > 10000 ORDER BY 1",
		    "node1\nnode2\nnode3\n");
	assert_ends(weir_run(NULL, "cluster", "up", "--dir", target->data, "--nodes=2"), 1,
		    "cannot shrink");
	assert_ends(weir_run(NULL, "sql", "--db", target->data, "-c", "SELECT 1"), 2,
		    "a cluster's folder");
}

static void ctl_lists_nodes_and_queries(void **state)
{
	struct outcome status = weir_run(NULL, "ctl", target->argument, "--json", "status");
	struct outcome link = weir_run(NULL, "ctl", target->argument, "--json", "link");
	struct outcome queries = weir_run(NULL, "ctl", target->argument, "queries");
	g_autofree char *pid = g_strdup_printf("\"pid\":%d,", member_pid(target, "node2"));

	(void)state;
	assert_non_null(strstr(status.output, pid));
	assert_non_null(strstr(queries.output, "FROM weir.nodes"));
	assert_ends(status, 0, "");
	assert_ends(queries, 0, "");
	assert_non_null(strstr(link.output, "\"frames_damaged\":0,"));
	assert_ends(link, 0, "");
	assert_ends(weir_run(NULL, "ctl", target->argument, "cancel", "999999"), 1, "999999");
	assert_ends(weir_run(NULL, "ctl", target->argument, "cancel", "1); DROP TABLE t"), 2, "ID");
}

/* A tick is a hundredth of a second. */
static bool idles_for(unsigned seconds)
{
	uint64_t appliance = member_cpu_ticks(target, "appliance");
	uint64_t node = member_cpu_ticks(target, "node1");
	uint64_t allowed = 2 * (uint64_t)seconds;

	sleep(seconds);
	return member_cpu_ticks(target, "appliance") - appliance < allowed &&
	       member_cpu_ticks(target, "node1") - node < allowed;
}

/* It may first have rows to move to the new node. */
static void an_idle_cluster_uses_under_two_percent_of_a_core(void **state)
{
	(void)state;
	await(idles_for(4));
}

static void settings_change_only_while_it_is_down_and_data_stays(void **state)
{
	const char *const *change = ARGUMENTS(weir_program(), "cluster", "up", "--dir",
					      target->data, "--link=udp", "--memory-limit=300M");

	(void)state;
	assert_ends(process_run(change, NULL), 1, "weir cluster down");
	cluster_run(target, "down", NULL);
	assert_refused(target, "SELECT 1", "refused");
	assert_ends(process_run(change, NULL), 0, "4 started now");
	assert_rows(target, "SELECT DISTINCT link FROM weir.nodes", "udp\n");
	assert_rows(target, "SELECT count(*) FROM event_base", "101000\n");
}

static void a_recycled_pid_is_never_signalled(void **state)
{
	struct process bystander = process_start(ARGUMENTS("cat"), NULL);
	g_autofree char *path = cluster_path(target, "node1.pid");
	g_autofree char *pid = g_strdup_printf("%d\n", bystander.pid);

	(void)state;
	cluster_run(target, "down", NULL);
	assert_true(g_file_set_contents(path, pid, -1, NULL));
	cluster_run(target, "down", NULL);
	cluster_run(target, "up", NULL);
	assert_ends(process_wait(&bystander), 0, "");
}

static void check_names_the_line_and_starts_nothing(void **state)
{
	g_autofree char *path = cluster_path(target, "node1.conf");

	(void)state;
	assert_ends(weir_run(NULL, "node", "--config", path, "--check"), 0, "is sound");
	assert_ends(weir_run(NULL, "appliance", "--config", path, "--check"), 1,
		    "node1.conf:4: name: only a node");
	member_configure(target, "appliance", "clients", "listen", "0.0.0.0:5433");
	g_free(path);
	path = cluster_path(target, "appliance.conf");
	assert_ends(weir_run(NULL, "appliance", "--config", path, "--check"), 1, "TLS");
}

static void a_port_in_use_is_reported(void **state)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	g_autofree char *folder = g_build_filename(target->folder, "taken", NULL);
	int taken = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	(void)state;
	assert_int_equal(bind(taken, &address, sizeof(address)), 0);
	assert_int_equal(getsockname(taken, &address, &(socklen_t){sizeof(address)}), 0);

	g_autofree char *port = g_strdup_printf("--port=%u", ntohs(address.sin_port));

	assert_ends(weir_run(NULL, "cluster", "up", "--dir", folder, port), 1, "in use");
	close(taken);
}

/* Far longer than a socket's path may be, and with characters that DPDK's options reserve. */
static void any_path_will_do(void **state)
{
	g_autofree char *name = g_strnfill(200, 'x');
	g_autofree char *folder = g_strdup_printf("%s/%s/a b,c=[d] ;#e", target->folder, name);
	struct outcome outcome = weir_run(NULL, "cluster", "up", "--dir", folder, "--nodes=1");
	struct outcome answer = weir_run(NULL, "sql", "--connect", g_strchomp(outcome.output), "-c",
					 "CREATE TABLE t AS SELECT 41 AS a; SELECT a + 1 FROM t");

	(void)state;
	assert_ends(weir_run(NULL, "cluster", "down", "--dir", folder), 0, "");
	assert_ends(outcome, 0, "");
	assert_non_null(strstr(answer.output, "42"));
	assert_ends(answer, 0, "");
	assert_ends(weir_run(NULL, "cluster", "down", "--dir", target->folder), 1, "no cluster");
}

int main(void)
{
	/* In this order, on one cluster. */
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_owner_can_read_the_secrets),
		cmocka_unit_test(running_it_again_starts_nothing),
		cmocka_unit_test(an_added_node_takes_its_share_of_new_rows),
		cmocka_unit_test(ctl_lists_nodes_and_queries),
		cmocka_unit_test(an_idle_cluster_uses_under_two_percent_of_a_core),
		cmocka_unit_test(settings_change_only_while_it_is_down_and_data_stays),
		cmocka_unit_test(a_recycled_pid_is_never_signalled),
		cmocka_unit_test(check_names_the_line_and_starts_nothing),
		cmocka_unit_test(a_port_in_use_is_reported),
		cmocka_unit_test(any_path_will_do),
	};

	target = target_open_cluster(2, NULL);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	cluster_close(target);
	return failures;
}
