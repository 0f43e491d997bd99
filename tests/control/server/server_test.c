/* Logging in, TLS, cancelling, and the limits that keep one client from holding up another. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/server/clients.h"
#include "tests/control/server/fixture.h"
#include "tests/support/await.h"

#define STARTUP RAW(0, "\0\0\0\x13\0\3\0\0user\0weir\0\0")
#define SASL(size, first) RAW('p', "SCRAM-SHA-256\0\0\0\0" size first)

static struct fixture fixture;
static struct server_options tls_options;

static const struct login_case {
	const char *name;
	const char *settings;
	const char *refusal;
} login_cases[] = {
	{"the password is enough on loopback", "sslmode=disable"},
	{"a wrong one is refused", "password=wrong", "authentication failed for user \"weir\""},
	{"a stranger hears the same", "user=who", "authentication failed for user \"who\""},
	{"the proof is bound to the channel", "sslmode=require channel_binding=require"},
	{"or need not be", "sslmode=require channel_binding=disable"},
	{"TLS 1.2 is the oldest", "sslmode=require ssl_max_protocol_version=TLSv1.2"},
	{"a bad setting is refused", "options='-c TimeZone=Mars'", "Mars"},
	{"so is a bad option", "options=-x", "invalid option \"-x\""},
	{"so is another encoding", "client_encoding=LATIN1", "LATIN1"},
	{"so is replication", "replication=true", "replication is not supported"},
};

static void check_login(const struct fixture *server, const char *settings, const char *refusal)
{
	PGconn *connection = fixture_connect(server, settings);

	if (!refusal)
		run_sql(connection, "SELECT 1");
	else if (PQstatus(connection) == CONNECTION_OK ||
		 !strstr(PQerrorMessage(connection), refusal))
		fail_msg("no \"%s\" in: %s", refusal, PQerrorMessage(connection));
	PQfinish(connection);
}

static void test_login(void **state)
{
	const struct login_case *row = *state;

	check_login(&fixture, row->settings, row->refusal);
}

static const struct startup_case {
	const char *name;
	struct raw_message sent[4];
	const char *transcript;
} startup_cases[] = {
	{"HTTP is not spoken", {RAW(0, "GET / HTTP/1.1\r\n\r\n")}, "E(08P01) closed"},
	{"a packet is too short", {RAW(0, "\0\0\0\4")}, "E(08P01) closed"},
	{"protocol 2 is refused", {RAW(0, "\0\0\0\x08\0\2\0\0")}, "E(0A000) closed"},
	{"a parameter is cut short", {RAW(0, "\0\0\0\x0b\0\3\0\0use")}, "E(08P01) closed"},
	{"there is no user", {RAW(0, "\0\0\0\x09\0\3\0\0\0")}, "E(28000) closed"},
	{"a later protocol is negotiated down",
	 {RAW(0, "\0\0\0\x13\0\3\0\2user\0weir\0\0"), RAW('X', "")},
	 "v R E(08P01) closed"},
	{"a query cannot come first", {STARTUP, RAW('Q', "SELECT 1\0")}, "R E(08P01) closed"},
	{"a plain password is not taken",
	 {STARTUP, RAW('p', FIXTURE_PASSWORD "\0")},
	 "R E(08P01) closed"},
	{"a login message is small", {STARTUP, RAW(0, "p\0\1\0\0")}, "R E(54000) closed"},
	{"SCRAM needs a nonce", {STARTUP, SASL("\5", "n,,n=")}, "R E(08P01) closed"},
	{"and the server's half of it",
	 {STARTUP, SASL("\x09", "n,,n=,r=a"), RAW('p', "c=biws,r=a,p=AAAA")},
	 "R R E(08P01) closed"},
	{"text ahead of the TLS handshake is refused",
	 {RAW(0, "\0\0\0\x08\x04\xd2\x16\x2f"), STARTUP},
	 "E(08P01) closed"},
	{"a cancel request gets no answer",
	 {RAW(0, "\0\0\0\x10\x04\xd2\x16\x2e\0\0\0\1\0\0\0\0")},
	 "closed"},
};

static void assert_transcript(int socket, char last_type, const char *expected)
{
	g_autofree char *transcript = raw_receive(socket, last_type);

	assert_string_equal(transcript, expected);
}

static void test_startup(void **state)
{
	const struct startup_case *row = *state;
	int socket = fixture_dial(&fixture);

	raw_send(socket, row->sent);
	assert_transcript(socket, 0, row->transcript);
	close(socket);
}

static void settings_are_taken_and_reported(void **state)
{
	PGconn *connection = fixture_connect(
		&fixture, "options='-c TimeZone=Asia/Tokyo --application-name=a\\\\ b'");

	(void)state;
	assert_int_equal(PQserverVersion(connection) / 10000, 15);
	assert_string_equal(PQparameterStatus(connection, "TimeZone"), "Asia/Tokyo");
	assert_string_equal(PQparameterStatus(connection, "application_name"), "a b");
	run_sql(connection, "SET TIME ZONE 'Europe/Paris'");
	assert_string_equal(PQparameterStatus(connection, "TimeZone"), "Europe/Paris");
	PQfinish(connection);
}

static void await_running(const struct fixture *server, const char *count)
{
	PGconn *connection = fixture_connect(server, "");
	bool reached = false;

	for (int tries = 0; !reached; tries++) {
		PGresult *result =
			PQexec(connection, "SELECT count(*) FROM weir.queries WHERE state = "
					   "'running' AND query LIKE '%i < 0'");

		assert_int_equal(PQntuples(result), 1);
		assert_in_range(tries, 0, 3000);
		reached = strcmp(PQgetvalue(result, 0, 0), count) == 0;
		PQclear(result);
		g_usleep(10000);
	}
	PQfinish(connection);
}

static PGconn *start_endless_query(const struct fixture *server)
{
	PGconn *connection = fixture_connect(server, "");

	assert_true(PQsendQuery(connection, ENDLESS_QUERY));
	await_running(server, "1");
	return connection;
}

static void only_the_right_key_cancels(void **state)
{
	PGconn *connection = start_endless_query(&fixture);
	uint32_t request[] = {htobe32(16), htobe32(80877102), htobe32(PQbackendPID(connection)), 0};
	PGcancel *cancel = PQgetCancel(connection);
	int socket = fixture_dial(&fixture);
	char message[256];

	(void)state;
	raw_send(socket, (struct raw_message[]){{0, (char *)request, sizeof(request)}, {0}});
	assert_transcript(socket, 0, "closed");
	close(socket);
	await_running(&fixture, "1");
	assert_true(PQcancel(cancel, message, sizeof(message)));

	PGresult *result = PQgetResult(connection);

	assert_string_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), "57014");
	PQclear(result);
	run_sql(connection, "SELECT count(*) FROM n");
	PQfreeCancel(cancel);
	PQfinish(connection);
}

static void hanging_up_stops_the_query(void **state)
{
	(void)state;
	PQfinish(start_endless_query(&fixture));
	await_running(&fixture, "0");
}

static void stalled_clients_hold_up_no_one(void **state)
{
	PGconn *stalled[10];
	int silent[LOGINS_MAX + 1];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(stalled); i++) {
		stalled[i] = fixture_connect(&fixture, "sslmode=disable");
		assert_true(PQsendQuery(
			stalled[i], "SELECT a.i, repeat('x', 200) FROM n a, n b WHERE b.i < 50"));
		g_free(raw_receive(PQsocket(stalled[i]), 'D'));
	}
	for (size_t i = 0; i < COUNT_OF(silent); i++)
		silent[i] = fixture_dial(&fixture);
	assert_transcript(silent[0], 0, "closed");

	PGconn *connection = fixture_connect(&fixture, "");

	run_sql(connection, "SELECT count(DISTINCT i) FROM n");
	PQfinish(connection);
	for (size_t i = 0; i < COUNT_OF(silent); i++)
		close(silent[i]);
	for (size_t i = 0; i < COUNT_OF(stalled); i++)
		PQfinish(stalled[i]);
}

static bool reconnects(PGconn *connection)
{
	if (PQstatus(connection) != CONNECTION_OK)
		PQreset(connection);
	return PQstatus(connection) == CONNECTION_OK;
}

/* On a busy machine, a login too can outlast a hasty server's patience. */
static PGconn *insist_on_connecting(const struct fixture *server)
{
	PGconn *connection = fixture_connect(server, "");

	await(reconnects(connection));
	return connection;
}

static void silent_logins_and_copies_run_out_of_time(void **state)
{
	struct fixture hasty = fixture_start((struct server_options){.patience_ms = 1000});
	PGconn *copies[8]; /* more than the memory holds */

	(void)state;
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		copies[i] = insist_on_connecting(&hasty);
	run_sql(copies[0], "CREATE TABLE t (i int)");
	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		assert_true(PQsendQuery(copies[i], "COPY t FROM STDIN"));
		assert_transcript(PQsocket(copies[i]), 'G', "G");
	}

	int unnamed = fixture_dial(&hasty);
	int last = PQsocket(copies[COUNT_OF(copies) - 1]);

	/* A login that never comes is dropped, and by then the last COPY is past its time too;
	 * but no one waits for it. */
	assert_transcript(unnamed, 0, "closed");
	close(unnamed);
	raw_send(last, (struct raw_message[]){RAW('d', "1\n"), RAW('c', ""), {0}});
	assert_transcript(last, 'Z', "C(COPY 1) Z(I)");
	/* The earlier ones ran out together, and whichever woke first gave way. */
	size_t dropped = 0;

	while (poll(&(struct pollfd){PQsocket(copies[dropped]), POLLIN}, 1, 100) == 0)
		assert_in_range(++dropped, 0, COUNT_OF(copies) - 2);
	assert_transcript(PQsocket(copies[dropped]), 0, "closed");
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		PQfinish(copies[i]);
	fixture_stop(&hasty);
}

static void a_copy_that_trickles_gives_way(void **state)
{
	struct fixture hasty = fixture_start((struct server_options){.patience_ms = 300});
	PGconn *copies[8]; /* more than the memory holds */
	struct pollfd last = {.events = POLLIN};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		copies[i] = insist_on_connecting(&hasty);
	run_sql(copies[0], "CREATE TABLE t (i int)");
	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		last.fd = PQsocket(copies[i]);
		assert_true(PQsendQuery(copies[i], "COPY t FROM STDIN"));
		for (int round = 0; poll(&last, 1, 20) == 0; round++) {
			assert_in_range(round, 0, 1000);
			for (size_t earlier = 0; earlier < i; earlier++)
				send(PQsocket(copies[earlier]), "d\0\0\0\0061\n", 7, MSG_NOSIGNAL);
		}
		assert_transcript(last.fd, 'G', "G");
	}
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		PQfinish(copies[i]);
	fixture_stop(&hasty);
}

static void large_messages_share_a_part_of_the_memory(void **state)
{
	static const struct raw_message promise[] = {RAW(0, "Q\0\xff\0\0"), {0}};
	struct budget *pool = database_budget(fixture.database);
	PGconn *connections[4]; /* one more than fit */
	struct pollfd sockets[COUNT_OF(connections)];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(connections); i++) {
		connections[i] = fixture_connect(&fixture, "sslmode=disable");
		sockets[i] = (struct pollfd){PQsocket(connections[i]), POLLIN};
		raw_send(sockets[i].fd, promise);
	}
	assert_true(poll(sockets, COUNT_OF(sockets), 60000) > 0);
	await(pool->used < pool->limit / 2);
	for (size_t i = 0; i < COUNT_OF(connections); i++) {
		if (sockets[i].revents)
			assert_transcript(sockets[i].fd, 'Z', "E(53200) Z(I)");
		PQfinish(connections[i]);
	}
}

static void connections_are_limited_and_end_with_the_server(void **state)
{
	struct fixture small = fixture_start((struct server_options){.connections_max = 3});
	PGconn *idle = fixture_connect(&small, "");

	(void)state;
	create_numbers(idle);

	PGconn *busy = start_endless_query(&small);
	/* The connection that watched the query may still be leaving. */
	PGconn *last = insist_on_connecting(&small);
	int silent = fixture_dial(&small);

	check_login(&small, "", "too many clients");
	fixture_stop(&small);
	assert_transcript(PQsocket(idle), 0, "E(57P01) closed");
	assert_transcript(PQsocket(busy), 0, "T(20/0) E(57P01) closed");
	PQfinish(idle);
	PQfinish(busy);
	PQfinish(last);
	close(silent);
}

static void the_reason_for_stopping_crosses_tls(void **state)
{
	struct fixture stopping = fixture_start(tls_options);
	PGconn *connection = fixture_connect(&stopping, "sslmode=require");

	(void)state;
	create_numbers(connection);
	assert_true(PQsendQuery(connection, ENDLESS_QUERY));
	await_running(&stopping, "1");
	fixture_stop(&stopping);

	PGresult *result = PQgetResult(connection);

	assert_string_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE) ?: "", "57P01");
	PQclear(result);
	PQfinish(connection);
}

static void check_refused(struct server_options options, const char *fragment)
{
	struct error err;

	assert_int_equal(server_check(&options, &err), -EINVAL);
	if (!strstr(err.message, fragment))
		fail_msg("no \"%s\" in: %s", fragment, err.message);
}

static void unsafe_or_broken_options_are_refused(void **state)
{
	const char *certificate = tls_options.tls_certificate_file;

	(void)state;
	check_refused((struct server_options){"0.0.0.0"}, "need TLS");
	check_refused((struct server_options){"::"}, "need TLS");
	check_refused((struct server_options){"::1", 0, certificate},
		      "both a certificate and a key");
	check_refused((struct server_options){"::1", 0, certificate, certificate},
		      "as the TLS key");
	check_refused((struct server_options){"::1", 0, "missing", "missing"}, "No such file");
}

/* It stays in the namespace, so it runs last. */
static void a_listener_off_loopback_insists_on_tls(void **state)
{
	struct server_options options = tls_options;

	(void)state;
	enter_private_network();
	options.host = "0.0.0.0";

	struct fixture open = fixture_start(options);

	check_login(&open, "sslmode=disable", "needs TLS");
	check_login(&open, "sslmode=require", NULL);
	fixture_stop(&open);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_are_taken_and_reported),
		cmocka_unit_test(only_the_right_key_cancels),
		cmocka_unit_test(hanging_up_stops_the_query),
		cmocka_unit_test(stalled_clients_hold_up_no_one),
		cmocka_unit_test(large_messages_share_a_part_of_the_memory),
		cmocka_unit_test(silent_logins_and_copies_run_out_of_time),
		cmocka_unit_test(a_copy_that_trickles_gives_way),
		cmocka_unit_test(connections_are_limited_and_end_with_the_server),
		cmocka_unit_test(the_reason_for_stopping_crosses_tls),
		cmocka_unit_test(unsafe_or_broken_options_are_refused),
		cmocka_unit_test(a_listener_off_loopback_insists_on_tls),
	};
	char *folder = test_make_folder();

	tls_options = make_tls_files(folder);
	fixture = fixture_start(tls_options);

	PGconn *connection = fixture_connect(&fixture, "");

	create_numbers(connection);
	PQfinish(connection);

	int failures = run_cases(login_cases, test_login);

	failures += run_cases(startup_cases, test_startup);
	failures += cmocka_run_group_tests(tests, NULL, NULL);
	fixture_stop(&fixture);
	test_remove_folder(folder);
	return failures;
}
