/* weir collect, fed by weir replay on loopback. */
#include <signal.h>
#include <unistd.h>

#include "tests/e2e/members.h"
#include "tests/support/packets.h"
#include "tests/support/postgres.h"
#include "weir/storage/base/clock.h"

#define PATIENCE_NS (30 * NS_PER_S)
#define LISTENING "listening on "

struct collector {
	struct process process;
	char address[32];
	char *capture;
};

/* Four flows of two exporters that share a template's id; and a datagram that is no export. */
static char *make_capture(const char *folder)
{
	g_auto(GStrv) frames = g_new0(char *, 6);
	char *path = g_build_filename(folder, "exports.pcap", NULL);

	frames[0] = udp_hex(1, V9("00", "01") DATA);
	frames[1] = udp_hex(2, V9("00", "01") V9_OTHER_TEMPLATE DATA);
	frames[2] = udp_hex(1, V9("03", "01") V9_TEMPLATE DATA);
	frames[3] = udp_hex(3, V5("00"));
	frames[4] = udp_hex(3, "ffff");

	g_autoptr(GByteArray) file = capture_from_hex(LINK_RAW, (const char *const *)frames);

	assert_true(g_file_set_contents(path, (const char *)file->data, file->len, NULL));
	return path;
}

/* Returns what follows the words in the collector's log, for g_free(). */
static char *await_words(const struct collector *collector, const char *words)
{
	for (uint64_t end_ns = clock_now_ns() + PATIENCE_NS; clock_now_ns() < end_ns;
	     g_usleep(5000)) {
		char log[4096] = {0};

		assert_true(pread(collector->process.errors, log, sizeof(log) - 1, 0) >= 0);
		if (strstr(log, words))
			return g_strdup(strstr(log, words) + strlen(words));
	}
	fail_msg("the collector never said \"%s\"", words);
	return g_strdup("");
}

static struct collector start(const struct target *target, const char *backlog)
{
	struct collector collector = {
		process_start(ARGUMENTS(weir_program(), "collect", target->argument, "t",
					"--listen", "127.0.0.1:0", "--interval", "20", "--backlog",
					backlog),
			      ""),
		.capture = make_capture(target->folder)};
	g_autofree char *rest = await_words(&collector, LISTENING);

	g_strlcpy(collector.address, g_strdelimit(rest, "\n", '\0'), sizeof(collector.address));
	return collector;
}

static void succeed(struct outcome outcome)
{
	assert_status(&outcome, 0);
	outcome_free(&outcome);
}

static void send_capture(const struct collector *collector, const char *loops)
{
	succeed(weir_run(NULL, "replay", collector->capture, "--to", collector->address,
			 "--full-speed", "--loop", loops));
}

/* Returns the log, for g_free(). */
static char *stop(struct collector *collector)
{
	kill(collector->process.pid, SIGTERM);

	struct outcome outcome = process_wait(&collector->process);
	char *log = g_strdup(outcome.errors);

	succeed(outcome);
	g_free(collector->capture);
	return log;
}

static void flows_are_committed_as_they_come(void **state)
{
	struct target *target = target_open_embedded();
	struct collector collector = start(target, "1M");
	uint64_t end_ns = clock_now_ns() + PATIENCE_NS;

	(void)state;
	send_capture(&collector, "1");
	while (target_number(target, "SELECT count(*) FROM t") < 4 && clock_now_ns() < end_ns)
		g_usleep(20000);
	assert_rows(target, "SELECT src_ip, version, count(*) FROM t GROUP BY 1, 2 ORDER BY 1, 2",
		    "10.0.0.1,5,1\n10.0.0.1,9,2\n10.0.0.2,9,1\n");

	g_autofree char *log = stop(&collector);

	assert_non_null(strstr(
		log, "datagrams=5 flows=4 committed=4 waiting=0 dropped=0 refused=0 undecodable=1 "
		     "non_flow=0 missed_records=0 missed_datagrams=2 socket_drops=0"));
	target_close(target);
}

static void what_waits_in_the_socket_at_the_end_is_committed(void **state)
{
	struct target *target = target_open_embedded();
	struct collector collector = start(target, "1M");

	(void)state;
	kill(collector.process.pid, SIGSTOP);
	send_capture(&collector, "16");
	kill(collector.process.pid, SIGTERM);
	kill(collector.process.pid, SIGCONT);
	g_free(stop(&collector));
	assert_int_equal(target_number(target, "SELECT count(*) FROM t"), 4 * 16);
	target_close(target);
}

static int64_t last_count(const char *log, const char *name)
{
	return g_ascii_strtoll(g_strrstr(log, name) + strlen(name), NULL, 10);
}

static void a_bounded_backlog_waits_for_the_appliance(void **state)
{
	struct target *target = target_open_cluster(1, NULL);
	struct collector collector = start(target, "2K");

	(void)state;
	succeed(weir_run(NULL, "cluster", "down", "--dir", target->data));
	send_capture(&collector, "1");
	g_free(await_words(&collector, "flows wait"));
	for (int i = 0; i < 8; i++) {
		g_usleep(25000);
		send_capture(&collector, "10");
	}
	succeed(weir_run(NULL, "cluster", "up", "--dir", target->data));

	g_autofree char *log = stop(&collector);
	int64_t rows = target_number(target, "SELECT count(*) FROM t");

	assert_in_range(rows, 4, 323);
	assert_int_equal(last_count(log, "committed="), rows);
	assert_int_equal(last_count(log, "dropped="), 324 - rows);
	target_close(target);
}

static void flows_follow_a_new_leader(void **state)
{
	struct postgres *postgres = postgres_start_on_loopback();

	(void)state;
	if (!postgres)
		skip();

	g_autofree char *url = postgres_make_database(postgres, "catalog");
	struct target *target = target_open_cluster(1, ARGUMENTS("--catalog", url, "--standby"));
	struct collector collector = start(target, "1M");

	for (int i = 0; i < 6; i++) {
		send_capture(&collector, "1");
		if (i == 2)
			member_signal(target, "appliance", SIGKILL);
	}
	await_rows(target, "SELECT count(*) FROM t", "24\n");

	g_autofree char *log = stop(&collector);

	assert_int_equal(last_count(log, "committed="), 24);
	assert_rows(target, "SELECT count(*) FROM t", "24\n");
	target_close(target);
	postgres_stop(postgres);
}

static void flows_that_the_table_refuses_are_counted(void **state)
{
	struct target *target = target_open_embedded();

	(void)state;
	assert_rows(target, "CREATE TABLE t (src_ip inet, src_mac text NOT NULL); SELECT 1", "1\n");

	struct collector collector = start(target, "1M");

	send_capture(&collector, "1");

	g_autofree char *log = stop(&collector);

	assert_int_equal(last_count(log, "refused="), 4);
	target_close(target);
}

static void replay_keeps_the_recorded_pace(void **state)
{
	struct target *target = target_open_embedded();
	struct collector collector = start(target, "1M");
	g_autofree char *frame = udp_hex(1, V5("00"));
	g_autoptr(GByteArray) file = capture_from_hex(LINK_RAW, ARGUMENTS(frame, frame));
	uint64_t start_ns = clock_now_ns();

	(void)state;
	assert_true(
		g_file_set_contents(collector.capture, (const char *)file->data, file->len, NULL));
	succeed(weir_run(NULL, "replay", collector.capture, "--to", collector.address));
	assert_true(clock_now_ns() - start_ns >= NS_PER_S);
	g_free(stop(&collector));
	assert_rows(target, "SELECT count(*) FROM t", "2\n");
	target_close(target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flows_are_committed_as_they_come),
		cmocka_unit_test(what_waits_in_the_socket_at_the_end_is_committed),
		cmocka_unit_test(a_bounded_backlog_waits_for_the_appliance),
		cmocka_unit_test(flows_follow_a_new_leader),
		cmocka_unit_test(flows_that_the_table_refuses_are_counted),
		cmocka_unit_test(replay_keeps_the_recorded_pace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
