#include "control/rpc/channel.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"

#define SECRET ((struct span){"the one secret", 14})
#define LARGE_SIZE (8 * MIB)

struct end {
	struct channel *channel;
	int rc;
	struct error err;
};

static int listen_on_loopback(struct sockaddr_in *address)
{
	struct error err;

	*address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};

	int listener = channel_listen(address, &err);

	assert_ok(listener, &err);
	assert_int_equal(getsockname(listener, address, &(socklen_t){sizeof(*address)}), 0);
	return listener;
}

static struct end accept_one(int listener)
{
	assert_int_equal(poll(&(struct pollfd){listener, POLLIN}, 1, 5000), 1);

	struct end end = {channel_accept(listener, SECRET)};

	assert_non_null(end.channel);
	close(listener);
	return end;
}

static void *shake_hands(void *pointer)
{
	struct end *end = pointer;

	end->rc = channel_handshake(end->channel, &end->err);
	return NULL;
}

static void connect_ends(struct span secret, struct end *node, struct end *appliance)
{
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);

	assert_ok(channel_dial(&address, secret, &node->channel, &node->err), &node->err);
	*appliance = accept_one(listener);

	GThread *thread = g_thread_new("node", shake_hands, node);

	shake_hands(appliance);
	g_thread_join(thread);
}

static uint64_t *large_payload(void)
{
	uint64_t *words = g_malloc(LARGE_SIZE);

	for (size_t i = 0; i < LARGE_SIZE / sizeof(*words); i++)
		words[i] = random_mix(i);
	return words;
}

static void *send_large(void *pointer)
{
	g_autofree uint64_t *payload = large_payload();
	Rpc__Empty rows = RPC__EMPTY__INIT;
	struct end *end = pointer;
	struct error err;

	if (channel_send(end->channel, RPC_MESSAGE(7, ROWS, rows, &rows),
			 (struct span){payload, LARGE_SIZE}, &err) < 0)
		return end;
	return NULL;
}

static void receive_large(struct end *end)
{
	g_autofree uint64_t *payload = large_payload();
	struct delivery delivery;

	assert_ok(channel_receive(end->channel, NULL, &delivery, &end->err), &end->err);
	assert_int_equal(delivery.message->call, 7);
	assert_int_equal(delivery.message->body_case, RPC__MESSAGE__BODY_ROWS);
	assert_int_equal(delivery.payload.size, LARGE_SIZE);
	assert_true(memcmp(delivery.payload.data, payload, LARGE_SIZE) == 0);
	delivery_free(&delivery);
}

static void threads_send_both_ways_at_once(void **state)
{
	struct end ends[2];
	GThread *senders[4];

	(void)state;
	connect_ends(SECRET, &ends[0], &ends[1]);
	for (size_t i = 0; i < COUNT_OF(senders); i++) {
		assert_ok(ends[i % 2].rc, &ends[i % 2].err);
		senders[i] = g_thread_new("sender", send_large, &ends[i % 2]);
	}
	for (size_t i = 0; i < COUNT_OF(senders); i++)
		receive_large(&ends[i % 2]);
	for (size_t i = 0; i < COUNT_OF(senders); i++)
		assert_null(g_thread_join(senders[i]));
	channel_free(ends[0].channel);
	channel_free(ends[1].channel);
}

static void another_secret_fails_both_ends(void **state)
{
	struct end ends[2];

	(void)state;
	connect_ends((struct span){"another secret", 14}, &ends[0], &ends[1]);
	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		assert_int_equal(ends[i].rc, -EACCES);
		channel_free(ends[i].channel);
	}
}

static void plain_text_is_refused(void **state)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);
	int client = socket(AF_INET, SOCK_STREAM, 0);

	(void)state;
	assert_int_equal(connect(client, &address, sizeof(address)), 0);
	assert_int_equal(write(client, request, sizeof(request)), sizeof(request));

	struct end end = accept_one(listener);

	assert_int_equal(channel_handshake(end.channel, &end.err), -EPROTO);
	channel_free(end.channel);
	close(client);
}

static void a_payload_past_the_limit_is_refused_and_the_end_is_seen(void **state)
{
	Rpc__Empty rows = RPC__EMPTY__INIT;
	struct delivery delivery;
	struct end ends[2];
	struct error err;

	(void)state;
	connect_ends(SECRET, &ends[0], &ends[1]);
	assert_int_equal(channel_send(ends[0].channel, RPC_MESSAGE(1, ROWS, rows, &rows),
				      (struct span){"", RPC_PAYLOAD_SIZE_MAX + 1}, &err),
			 -E2BIG);
	assert_false(channel_readable(ends[1].channel, -1, 0));
	channel_free(ends[0].channel);
	assert_int_equal(channel_receive(ends[1].channel, NULL, &delivery, &err), -ECONNRESET);
	channel_free(ends[1].channel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_send_both_ways_at_once),
		cmocka_unit_test(another_secret_fails_both_ends),
		cmocka_unit_test(plain_text_is_refused),
		cmocka_unit_test(a_payload_past_the_limit_is_refused_and_the_end_is_seen),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
