/* The HTTP server: who may have what, and the limits that keep one client from holding up another.
 */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/monitor/callers.h"
#include "control/monitor/monitor.h"
#include "tests/control/server/fixture.h"
#include "tests/support/http.h"

#define LOGIN "--user", "weir:" FIXTURE_PASSWORD
#define FOREIGN "--header", "Sec-Fetch-Site: cross-site"

static struct fixture fixture;
static struct server_options tls_options;
static struct monitor *monitor;

static struct monitor *start_monitor(struct server_options options)
{
	struct monitor *started;
	struct error err;

	assert_ok(monitor_start(&options, &started, &err), &err);
	monitor_watch(started, fixture.database);
	return started;
}

static char *url_of(const struct monitor *server, const char *scheme, const char *path)
{
	return g_strdup_printf("%s://localhost:%u%s", scheme, monitor_port(server), path);
}

static void check(const char *path, const char *const *options, int status, const char *fragment)
{
	g_autofree char *url = url_of(monitor, "http", path);
	g_autofree char *reply = http_ask(url, options);

	assert_reply(reply, status, fragment);
}

static const struct request_case {
	const char *name;
	const char *path;
	const char *options[5];
	int status;
	const char *fragment;
} request_cases[] = {
	{"the page needs no login from its own user", "/", {0}, 200, "<h1>Weir</h1>"},
	{"it may not be framed", "/", {"--head"}, 200, "frame-ancestors 'none'"},
	{"query text is a JSON string", "/status.json", {0}, 200, "TABLE \\\"a\\\"\\\"\\\\\\n"},
	{"a password is not in it", "/status.json", {0}, 200, "\"CREATE ROLE viewer\""},
	{"a label is escaped",
	 "/metrics",
	 {0},
	 200,
	 "\nweir_table_rows{table=\"a\\\"\\\\\\n\"} 1\n"},
	{"times are a histogram", "/metrics", {0}, 200, "seconds_bucket{le=\"+Inf\"} 3\n"},
	{"a query string is ignored", "/leader?x=1", {0}, 200, "leader"},
	{"with no node it is not healthy", "/health", {0}, 503, "no node is up"},
	{"it serves no file", "/../../etc/passwd", {"--path-as-is"}, 404, "there is only"},
	{"it takes nothing in", "/", {"--data", ""}, 501, ""},
	{"not even with a GET", "/", {"--request", "GET", "--data", "x"}, 413, ""},
	{"another site's name is refused", "/", {"--header", "Host: site.test"}, 403, "localhost"},
	{"so is one that starts as ours", "/", {"--header", "Host: localhost.test"}, 403, ""},
	{"an address is its name", "/", {"--header", "Host: [::1]:80"}, 200, ""},
	{"another site may not fetch", "/status.json", {FOREIGN}, 403, "another site"},
	{"nor may another port", "/metrics", {"--header", "Sec-Fetch-Site: same-site"}, 403, ""},
	{"nor an old browser", "/status.json", {"--header", "Origin: null"}, 403, ""},
	{"it may link to the page",
	 "/",
	 {FOREIGN, "--header", "Sec-Fetch-Dest: document"},
	 200,
	 ""},
	{"but not frame it", "/", {FOREIGN, "--header", "Sec-Fetch-Dest: iframe"}, 403, ""},
};

static void test_request(void **state)
{
	const struct request_case *row = *state;

	check(row->path, row->options, row->status, row->fragment);
}

static void other_local_users_log_in_to_see_queries(void **state)
{
	g_autofree char *url = NULL;

	(void)state;
	if (geteuid() != 0) {
		print_message("skipped: becoming another user needs root\n");
		skip();
	}
	need_program("curl");
	url = url_of(monitor, "http", "");

	const char *script =
		"ask() { curl -qs --noproxy '*' -o /dev/null -w '%{http_code} ' \"$@\"; }\n"
		"ask $0/; ask $0/status.json; ask $0/metrics; ask -u viewer:p:w $0/status.json";
	struct outcome outcome =
		process_run(ARGUMENTS("setpriv", "--reuid=65534", "sh", "-c", script, url), NULL);

	assert_string_equal(outcome.output, "401 401 200 200 ");
	outcome_free(&outcome);
}

static void with_no_database_it_stands_by(void **state)
{
	(void)state;
	monitor_watch(monitor, NULL);
	check("/health", NULL, 503, "standby");
	check("/leader", NULL, 503, "standby");
	monitor_watch(monitor, fixture.database);
}

static int dial(const struct monitor *server)
{
	return fixture_dial(&(struct fixture){.port = monitor_port(server)});
}

static bool ends_within(int socket, int timeout_ms)
{
	return poll(&(struct pollfd){socket, POLLRDHUP}, 1, timeout_ms) == 1;
}

static void silent_clients_hold_up_no_one(void **state)
{
	int silent[CALLERS_MAX + 1];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(silent); i++)
		silent[i] = dial(monitor);
	assert_true(ends_within(silent[0], 60000));
	check("/leader", NULL, 200, "leader");
	assert_false(ends_within(silent[CALLERS_MAX], 0));
	for (size_t i = 0; i < COUNT_OF(silent); i++)
		close(silent[i]);
}

static void a_request_that_trickles_runs_out_of_time(void **state)
{
	struct monitor *hasty =
		start_monitor((struct server_options){"127.0.0.1", .patience_ms = 200});
	int socket = dial(hasty);

	(void)state;
	for (int sent = 0; !ends_within(socket, 20); sent++) {
		assert_in_range(sent, 0, 3000);
		send(socket, "G", 1, MSG_NOSIGNAL);
	}
	close(socket);
	monitor_stop(hasty);
}

static void a_request_has_a_size(void **state)
{
	g_autofree char *fits = g_strdup_printf("Cookie: %0*d", (int)REQUEST_SIZE_MAX - 1000, 0);
	g_autofree char *endless = g_strnfill(REQUEST_SIZE_MAX + 1, 'G');
	int socket = dial(monitor);
	char reply[64] = "";

	(void)state;
	check("/leader", ARGUMENTS("--header", fits), 200, "leader");
	assert_int_equal(send(socket, endless, strlen(endless), 0), strlen(endless));
	assert_true(recv(socket, reply, sizeof(reply) - 1, 0) > 0);
	assert_reply(reply, 400, "");
	close(socket);
}

static const struct request_case remote_cases[] = {
	{"", "/", {0}, 401, "WWW-Authenticate: Basic"},
	{"", "/status.json", {0}, 401, "log in"},
	{"", "/metrics", {0}, 401, "log in"},
	{"", "/leader", {0}, 200, "leader"},
	{"", "/metrics", {LOGIN}, 200, "weir_queries_total"},
	{"", "/status.json", {"--user", "viewer:p:w"}, 200, "\"queries\":["},
	{"", "/status.json", {"--user", "viewer:p"}, 401, "the user or the password is wrong"},
	{"", "/status.json", {"--user", "stranger:"}, 401, "the user or the password is wrong"},
	{"", "/status.json", {"--header", "Authorization: Basic !"}, 401, "log in"},
	{"", "/status.json", {LOGIN, FOREIGN}, 403, "another site"},
};

/* It stays in the namespace, so it runs last. */
static void off_loopback_it_needs_tls_and_a_login(void **state)
{
	struct server_options options = tls_options;
	struct monitor *open;
	struct error err;

	(void)state;
	need_program("curl");
	enter_private_network();
	options.host = "0.0.0.0";
	assert_int_equal(monitor_start(&(struct server_options){options.host}, &open, &err),
			 -EINVAL);
	open = start_monitor(options);

	int silent = dial(open);

	for (size_t i = 0; i < COUNT_OF(remote_cases); i++) {
		const struct request_case *row = &remote_cases[i];
		g_autofree char *url = url_of(open, "https", row->path);
		g_autofree char *reply = http_ask(
			url, ARGUMENTS("--cacert", options.tls_certificate_file, row->options[0],
				       row->options[1], row->options[2], row->options[3]));

		assert_reply(reply, row->status, row->fragment);
	}

	g_autofree char *plain_url = url_of(open, "http", "/metrics");
	g_autofree char *plain_reply = http_ask(plain_url, ARGUMENTS(LOGIN));

	assert_string_equal(plain_reply, "");
	monitor_stop(open);
	close(silent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_local_users_log_in_to_see_queries),
		cmocka_unit_test(with_no_database_it_stands_by),
		cmocka_unit_test(silent_clients_hold_up_no_one),
		cmocka_unit_test(a_request_that_trickles_runs_out_of_time),
		cmocka_unit_test(a_request_has_a_size),
		cmocka_unit_test(off_loopback_it_needs_tls_and_a_login),
	};
	char *folder = test_make_folder();

	tls_options = make_tls_files(folder);
	fixture = fixture_start((struct server_options){0});
	monitor = start_monitor((struct server_options){"127.0.0.1", .patience_ms = 60000});

	PGconn *connection = fixture_connect(&fixture, "");

	run_sql(connection,
		"CREATE USER viewer NOSUPERUSER PASSWORD 'p:w';"
		"CREATE TABLE \"a\"\"\\\n\" (i int); INSERT INTO \"a\"\"\\\n\" VALUES (1)");
	PQfinish(connection);

	int failures = run_cases(request_cases, test_request);

	failures += cmocka_run_group_tests(tests, NULL, NULL);
	monitor_stop(monitor);
	fixture_stop(&fixture);
	test_remove_folder(folder);
	return failures;
}
