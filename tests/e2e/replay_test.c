/* `weir ctl capture` and `weir replay`. */
#include <stdio.h>
#include <unistd.h>

#include "tests/e2e/members.h"
#include "weir/storage/base/memory.h"

/* Two stages run on the nodes, and one more on the appliance. */
static const char query[] =
	"SELECT n / 100 AS size, count(*) FROM (SELECT dev_id, inout_id, count(DISTINCT src_ip) "
	"AS n FROM event_base WHERE bytes < (SELECT avg(bytes) FROM event_base) GROUP BY 1, 2) s "
	"GROUP BY 1 ORDER BY 1";

#define PCAP_HEADER_SIZE 24
#define PACKET_HEADER_SIZE 16

static struct target *target;
static char *answer;
static char *capture_path;
static char *scratch_path;
static char *capture;
static size_t capture_size;

static void assert_answer(struct outcome outcome, const char *note)
{
	assert_status(&outcome, 0);
	assert_string_equal(strchr(outcome.output, '\n') + 1, answer);
	assert_ends(outcome, 0, note);
}

static struct outcome replay_bytes(const void *bytes, size_t size)
{
	assert_true(g_file_set_contents(scratch_path, bytes, (ssize_t)size, NULL));
	return weir_run(NULL, "replay", scratch_path, "--format=csv");
}

/* With its header. */
static size_t packet_size(size_t at)
{
	uint32_t size;

	memcpy(&size, capture + at + 8, sizeof(size));
	return PACKET_HEADER_SIZE + size;
}

static void a_capture_gives_the_answer(void **state)
{
	(void)state;
	assert_ends(weir_run(NULL, "ctl", target->argument, "capture", "-c", query, capture_path),
		    0, "Captured");
	assert_true(g_file_get_contents(capture_path, &capture, &capture_size, NULL));
	assert_answer(weir_run(NULL, "replay", capture_path, "--format=csv"), "tuples/s");
}

static uint64_t tuples_merged(const char *loops)
{
	struct outcome outcome = weir_run(NULL, "replay", capture_path, "--format=csv", loops);
	uint64_t tuples = g_ascii_strtoull(outcome.errors + strlen("Merged "), NULL, 10);

	assert_answer(outcome, "Merged ");
	return tuples;
}

static void a_loop_merges_again_and_prints_once(void **state)
{
	uint64_t once = tuples_merged("--loop=1");

	(void)state;
	assert_true(once > 10000);
	assert_int_equal(tuples_merged("--loop=3"), 3 * once);
}

static void a_dump_has_a_line_for_each_frame(void **state)
{
	struct outcome outcome = weir_run(NULL, "replay", capture_path, "--dump");
	g_auto(GStrv) lines = g_strsplit(g_strchomp(outcome.output), "\n", 0);
	unsigned packets = 0;

	(void)state;
	for (size_t at = PCAP_HEADER_SIZE; at < capture_size; at += packet_size(at))
		packets++;
	assert_int_equal(g_strv_length(lines), packets);
	assert_ends(outcome, 0, "");
}

static void add_block(struct buffer *file, uint32_t type, const void *head, size_t head_size,
		      struct span body)
{
	uint32_t size = (uint32_t)(12 + head_size + align_up(body.size, 4));

	buffer_append(file, (uint32_t[]){type, size}, 8);
	buffer_append(file, head, head_size);
	buffer_append(file, body.data, body.size);
	buffer_append(file, "\0\0\0", -body.size % 4);
	buffer_append(file, &size, sizeof(size));
}

static void pcapng_with_each_packet_twice_gives_the_answer(void **state)
{
	struct buffer file = {0};

	(void)state;
	add_block(&file, 0x0a0d0d0a, (uint32_t[]){0x1a2b3c4d, 1, ~0U, ~0U}, 16, (struct span){0});
	add_block(&file, 1, (uint32_t[]){1, 65535}, 8, (struct span){0});
	for (size_t at = PCAP_HEADER_SIZE; at < capture_size; at += packet_size(at)) {
		uint32_t size = (uint32_t)packet_size(at) - PACKET_HEADER_SIZE;

		for (int copy = 0; copy < 2; copy++)
			add_block(&file, 6, (uint32_t[]){0, 0, 0, size, size}, 20,
				  (struct span){capture + at + PACKET_HEADER_SIZE, size});
	}
	assert_answer(replay_bytes(file.data, file.size), "");
	buffer_free(&file);
}

static void assert_incomplete(struct outcome outcome)
{
	assert_string_equal(outcome.output, "");
	assert_ends(outcome, 1, "incomplete");
}

/* A cut may fall after the last frame that matters, and then changes nothing. */
static void a_capture_cut_anywhere_is_incomplete(void **state)
{
	size_t whole_from = 0;

	(void)state;
	assert_incomplete(replay_bytes(capture, 10));
	assert_incomplete(replay_bytes(capture, capture_size - 1));
	for (size_t at = PCAP_HEADER_SIZE; at < capture_size; at += packet_size(at)) {
		struct outcome outcome = replay_bytes(capture, at);

		if (outcome.status == 0 || whole_from) {
			whole_from = whole_from ?: at;
			assert_answer(outcome, "");
		} else {
			assert_incomplete(outcome);
		}
	}
	assert_true(!whole_from || whole_from > capture_size - 1000);
}

static void a_damaged_frame_is_a_missing_one(void **state)
{
	g_autofree char *damaged = g_memdup2(capture, capture_size);
	size_t at = PCAP_HEADER_SIZE;

	(void)state;
	while (packet_size(at) < 5000)
		at += packet_size(at);
	damaged[at + 1000] ^= 1;
	assert_incomplete(replay_bytes(damaged, capture_size));
}

static void a_failed_capture_leaves_the_old_file(void **state)
{
	(void)state;
	assert_ends(weir_run(NULL, "ctl", target->argument, "capture", "-c",
			     "SELECT sum(1 / (proto - 17)) FROM event_base", capture_path),
		    1, "division by zero");
	assert_ends(
		weir_run(NULL, "ctl", target->argument, "capture", "-c", "SELECT 1", capture_path),
		1, "no traffic");
	assert_answer(weir_run(NULL, "replay", capture_path, "--format=csv"), "");
}

/* The cluster has a network namespace to itself, so that tcpdump sees nothing else. */
static void tcpdump_needs_the_secret(void **state)
{
	g_autofree char *folder = g_build_filename(target->folder, "sniffed", NULL);
	g_autofree char *secret = g_build_filename(folder, "secret", NULL);
	g_autofree char *wrong_secret = cluster_path(target, "secret");
	static const char *const files[] = {"lo.pcap", "any.pcap"};

	(void)state;
	if (geteuid() != 0 || access("/usr/bin/tcpdump", X_OK) < 0) {
		print_message("skipped: this needs root and tcpdump\n");
		skip();
	}
	assert_ends(process_run(ARGUMENTS("unshare", "--net", "tests/e2e/tcpdump-query",
					  weir_program(), folder, query),
				NULL),
		    0, "");
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		g_autofree char *path = g_build_filename(folder, files[i], NULL);

		assert_answer(
			weir_run(NULL, "replay", path, "--format=csv", "--secret-file", secret),
			"");
		assert_ends(weir_run(NULL, "replay", path), 1, "secret");
		assert_ends(weir_run(NULL, "replay", path, "--secret-file", wrong_secret), 1,
			    "secret");
	}
}

int main(void)
{
	/* The first takes the capture. */
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_capture_gives_the_answer),
		cmocka_unit_test(a_loop_merges_again_and_prints_once),
		cmocka_unit_test(a_dump_has_a_line_for_each_frame),
		cmocka_unit_test(pcapng_with_each_packet_twice_gives_the_answer),
		cmocka_unit_test(a_capture_cut_anywhere_is_incomplete),
		cmocka_unit_test(a_damaged_frame_is_a_missing_one),
		cmocka_unit_test(a_failed_capture_leaves_the_old_file),
		cmocka_unit_test(tcpdump_needs_the_secret),
	};

	target = target_open_cluster(2, ARGUMENTS("--link=udp"));
	load_events(target, 40000);
	answer = target_rows(target, query);
	capture_path = g_build_filename(target->folder, "query.pcap", NULL);
	scratch_path = g_build_filename(target->folder, "changed.pcap", NULL);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	cluster_close(target);
	g_free(answer);
	g_free(capture_path);
	g_free(scratch_path);
	g_free(capture);
	return failures;
}
