/* A cluster as its operator sees it: metrics, health, the status page in a browser, logs, and
 * stopping. */
#include <libpq-fe.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/e2e/members.h"
#include "tests/support/http.h"

#define HEADLINE "SELECT dev_id, count(DISTINCT src_ip) FROM event_base GROUP BY 1"
#define MARKUP "<img src=x onerror=document.title=1>"
#define MARKUP_AS_TEXT "&lt;img src=x onerror=document.title=1&gt;"
#define ENDLESS                                                                                    \
	"SELECT '" MARKUP "', count(*) FROM n a, n b, n c, n d WHERE a.i + b.i + c.i + d.i < 0"

static struct target *cluster;
static char *status_url;

static char *ask(const char *path)
{
	g_autofree char *url = g_strconcat(status_url, path, NULL);

	return http_ask(url, NULL);
}

static void assert_holds(const char *text, const char *fragment)
{
	if (!strstr(text, fragment))
		fail_msg("there is no \"%s\" in:\n%s", fragment, text);
}

static int64_t metric(const char *series)
{
	g_autofree char *reply = ask("metrics");
	g_autofree char *start = g_strdup_printf("\nweir_%s ", series);

	assert_reply(reply, 200, start);
	return g_ascii_strtoll(strstr(reply, start) + strlen(start), NULL, 10);
}

static void metrics_agree_with_the_views(void **state)
{
	static const char *const pairs[][2] = {
		{"scanned_rows_total", "SELECT sum(rows_scanned) FROM weir.queries"},
		{"merged_tuples_total", "SELECT sum(tuples_merged) FROM weir.queries"},
		{"wire_bytes_total", "SELECT sum(wire_bytes) FROM weir.queries"},
		{"queries_total{state=\"failed\"}", "SELECT 1"},
		{"query_duration_seconds_count", "SELECT max(id) - 1 FROM weir.queries"},
		{"node_rows{node=\"node1\"}",
		 "SELECT row_count FROM weir.nodes WHERE name = 'node1'"},
		{"table_rows{table=\"event_base\"}", "SELECT count(*) FROM event_base"},
	};

	(void)state;
	g_free(target_rows(cluster, HEADLINE));
	assert_refused(cluster, "SELECT 1 / (dev_id - dev_id) FROM event_base", "division by zero");
	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		int64_t value = metric(pairs[i][0]);

		assert_true(value > 0);
		assert_int_equal(value, target_number(cluster, pairs[i][1]));
	}
	g_free(target_rows(cluster,
			   "CREATE MATERIALIZED VIEW v AS SELECT tumble(ts, interval '1 day'), "
			   "count(*) FROM event_base GROUP BY 1"));
	assert_int_equal(metric("view_running{view=\"v\"}"), 1);
	assert_true(metric("frames_received_total") > 0);
	assert_int_equal(metric("frames_dropped_total{reason=\"damaged\"}"), 0);
	await(metric("node_frames_sent_total{node=\"node2\"}") > 0);
}

/* Without root, its sandbox needs user namespaces, which containers often lack. */
static void need_browser(void)
{
	need_program("chromium");

	struct outcome probe = process_run(ARGUMENTS("unshare", "--user", "true"), NULL);
	bool can_start = geteuid() == 0 || probe.status == 0;

	outcome_free(&probe);
	if (!can_start) {
		print_message("skipped: Chromium needs root or user namespaces\n");
		skip();
	}
}

/* Gives the page as it stands after its scripts have run, for g_free(). */
static char *browse(const char *url)
{
	g_autofree char *profile = g_strdup_printf("--user-data-dir=%s/profile", cluster->folder);
	struct outcome outcome = process_run(
		ARGUMENTS("chromium", "--headless", "--disable-gpu", "--disable-quic",
			  "--no-first-run", "--disable-background-networking",
			  "--disable-component-update", "--disable-sync", "--no-proxy-server",
			  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", profile,
			  "--virtual-time-budget=2500", "--dump-dom", url,
			  geteuid() == 0 ? "--no-sandbox" : NULL),
		NULL);
	char *page = g_strdup(outcome.output);

	assert_status(&outcome, 0);
	outcome_free(&outcome);
	return page;
}

static PGconn *start_endless_query(void)
{
	PGconn *connection = PQconnectdb(cluster->url);

	assert_true(PQsendQuery(connection, ENDLESS));
	await_rows(cluster,
		   "SELECT progress BETWEEN 0 AND 1 FROM weir.queries "
		   "WHERE state = 'running' AND query LIKE '%i < 0'",
		   "t\n");
	return connection;
}

static void the_page_shows_the_cluster_and_text_stays_text(void **state)
{
	(void)state;
	need_browser();
	g_free(target_rows(cluster, "CREATE TABLE \"" MARKUP "\" (i int)"));

	PGconn *connection = start_endless_query();
	g_autofree char *page = browse(status_url);

	PQfinish(connection);
	assert_holds(page, "<title>Weir</title>");
	assert_holds(page, ">healthy<");
	assert_holds(page, ">2 of 2<");
	assert_holds(page, ">node2</td>");
	assert_holds(page, ">event_base</h3>");
	assert_holds(page, "class=\"bar");
	assert_holds(page, "<polyline points=\"");
	assert_holds(page, "bit/s · ");
	assert_holds(page,
		     ">running</span></td><td class=\"\"><span class=\"\"><span class=\"track\">");
	assert_holds(page, ">SELECT '" MARKUP_AS_TEXT "', count");
	assert_holds(page, ">" MARKUP_AS_TEXT "</h3>");
}

static void another_page_cannot_read_it(void **state)
{
	(void)state;
	need_browser();

	g_autofree char *path = g_build_filename(cluster->folder, "other.html", NULL);
	g_autofree char *url = g_strconcat("file://", path, NULL);
	g_autofree char *other = g_strdup_printf(
		"<body><script>const say = (text) => () => document.body.append(text + '.');"
		"fetch('%1$sstatus.json').then(say('read'), say('not read'));"
		"fetch('%1$sstatus.json', {mode: 'no-cors'}).then(say('held'), say('not held'));"
		"</script><script src='%1$spage.js' onerror=\"say('not run')()\"></script>",
		status_url);

	assert_true(g_file_set_contents(path, other, -1, NULL));

	g_autofree char *page = browse(url);

	assert_holds(page, "not read.");
	assert_holds(page, "not held.");
	assert_holds(page, "not run.");
}

static void assert_health(int status, const char *fragment)
{
	g_autofree char *reply = ask("health");

	assert_reply(reply, status, fragment);
}

static void health_follows_the_nodes(void **state)
{
	(void)state;
	assert_health(200, "\r\n\r\nok\n");
	member_signal(cluster, "node1", SIGKILL);
	await(metric("node_up{node=\"node1\"}") == 0);
	assert_health(503, "rows are on 1 node that is down");
	cluster_run(cluster, "up", NULL);
	assert_health(200, "ok");
}

static void silent_peers_keep_no_node_out(void **state)
{
	g_autofree char *path = cluster_path(cluster, "node1.conf");
	g_autofree char *config = file_text(path);
	const char *port = strchr(strstr(config, "appliance="), ':') + 1;
	struct sockaddr_in address = {
		AF_INET, htons((uint16_t)strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}};
	int silent[100]; /* more than are let wait */

	(void)state;
	member_signal(cluster, "node1", SIGKILL);
	for (size_t i = 0; i < COUNT_OF(silent); i++) {
		silent[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		assert_int_equal(connect(silent[i], (struct sockaddr *)&address, sizeof(address)),
				 0);
	}
	cluster_run(cluster, "up", NULL);
	assert_rows(cluster, "SELECT count(*) FROM event_base", "100000\n");
	assert_int_equal(poll(&(struct pollfd){silent[0], POLLRDHUP}, 1, 60000), 1);
	for (size_t i = 0; i < COUNT_OF(silent); i++)
		close(silent[i]);
}

static void assert_told_of_shutdown(PGconn *connection)
{
	PGresult *result = PQgetResult(connection);

	assert_string_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE) ?: "", "57P01");
	PQclear(result);
	PQfinish(connection);
}

static void sigterm_tells_clients_and_leaves_a_log(void **state)
{
	g_autofree char *path = cluster_path(cluster, "appliance.log");
	g_autofree char *wrong = g_strconcat(cluster->url, "?password=wrong&user=a%0Ab", NULL);
	PGconn *loading = PQconnectdb(cluster->url);

	(void)state;
	PQfinish(PQconnectdb(wrong));
	assert_refused(cluster, "CREATE USER weir PASSWORD 'hidden'", "already exists");
	PQclear(PQexec(loading, "COPY n FROM STDIN"));
	assert_int_equal(PQputCopyData(loading, "7\n", 2), 1);
	assert_int_equal(PQflush(loading), 0);

	PGconn *querying = start_endless_query();

	member_signal(cluster, "appliance", SIGTERM);
	assert_told_of_shutdown(querying);
	PQfinish(loading);
	cluster_run(cluster, "down", NULL);

	g_autofree char *log = file_text(path);

	assert_holds(log, "info: weir " WEIR_VERSION " starts as process ");
	assert_holds(log, " ms: division by zero (22012): SELECT 1 / (dev_id");
	assert_holds(log, "at 127.0.0.1: password authentication failed for user \"a b\"\n");
	assert_null(strstr(log, "hidden"));
	assert_true(g_str_has_suffix(log, "info: stopped\n"));

	member_configure(cluster, "appliance", "status", "slow_ms", "1");
	cluster_run(cluster, "up", NULL);
	assert_rows(cluster, "SELECT count(*) FROM n", "1000\n");
	g_free(target_rows(cluster, HEADLINE));
	g_free(log);
	log = file_text(path);
	assert_holds(log, " ms, scanned 100000 rows and spilled 0 bytes: " HEADLINE);
}

static int start_cluster(void **state)
{
	g_autoptr(GString) numbers =
		g_string_new("CREATE TABLE n (i int); INSERT INTO n VALUES (1)");

	(void)state;
	cluster = cluster_open_steady(2, NULL);
	load_events(cluster, 100000);
	for (int i = 2; i <= 1000; i++)
		g_string_append_printf(numbers, ", (%d)", i);
	g_free(target_rows(cluster, numbers->str));

	struct outcome outcome = weir_run(NULL, "cluster", "up", "--dir", cluster->data);

	assert_holds(outcome.errors, "http://");
	status_url = g_strchomp(g_strdup(strstr(outcome.errors, "http://")));
	outcome_free(&outcome);
	return 0;
}

static int stop_cluster(void **state)
{
	(void)state;
	cluster_close(cluster);
	g_free(status_url);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(metrics_agree_with_the_views),
		cmocka_unit_test(the_page_shows_the_cluster_and_text_stays_text),
		cmocka_unit_test(another_page_cannot_read_it),
		cmocka_unit_test(health_follows_the_nodes),
		cmocka_unit_test(silent_peers_keep_no_node_out),
		cmocka_unit_test(sigterm_tells_clients_and_leaves_a_log),
	};

	return cmocka_run_group_tests(tests, start_cluster, stop_cluster);
}
