/* The wire format, its protection, and the headers around it. */
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "dataplane/stream/packet.h"
#include "dataplane/stream/receiver.h"
#include "tests/dataplane/stream/pattern.h"
#include "tests/support/test.h"

#define SECRET ((struct span){"secret", 6})
#define BODY ((struct span){"some tuples", 11})

static const struct frame_header header = {
	.kind = FRAME_DATA, .stream = 3, .id = {{9, 8}}, .sequence = 5, .offset = 7, .extent = 11};
static uint8_t scratch[FRAME_SIZE_MAX];

static bool opens(const uint8_t *bytes, size_t size, const struct frame_key *key)
{
	struct span datagram = {bytes, size};
	struct frame frame;

	return frame_next(&datagram, &frame) && frame_open(&frame, key, scratch);
}

static const struct protection_case {
	const char *name;
	struct span secret;
} protections[] = {
	{"a checksummed frame with any bit flipped or any end cut is refused"},
	{"an encrypted frame with any bit flipped or any end cut is refused", {"secret", 6}},
};

static void test_protection(void **state)
{
	const struct protection_case *row = *state;
	struct frame_key *key = frame_key_derive(row->secret, &header.id, header.stream);
	uint8_t bytes[128];
	size_t size = frame_write(bytes, header, BODY, key);

	assert_true(opens(bytes, size, key));
	for (size_t bit = 0; bit < size * 8; bit++) {
		assert_false(opens(bytes, bit / 8, key));
		bytes[bit / 8] ^= 1 << bit % 8;
		assert_false(opens(bytes, size, key));
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	frame_key_free(key);
}

static void test_a_key_opens_only_its_own_stream(void **state)
{
	struct frame_key *keys[] = {
		frame_key_derive(SECRET, &header.id, header.stream),
		frame_key_derive(SECRET, &header.id, header.stream + 1),
		frame_key_derive(SECRET, &(struct stage_id){{9, 7}}, header.stream),
		frame_key_derive((struct span){"secrets", 7}, &header.id, header.stream),
		NULL,
	};
	uint8_t bytes[128];

	(void)state;
	for (size_t writer = 0; writer < COUNT_OF(keys); writer++) {
		size_t size = frame_write(bytes, header, BODY, keys[writer]);

		for (size_t reader = 0; reader < COUNT_OF(keys); reader++)
			assert_int_equal(opens(bytes, size, keys[reader]), reader == writer);
	}
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		frame_key_free(keys[i]);
}

/* The manual's recipe, with OpenSSL's cipher. */
static void test_another_library_reads_both_directions(void **state)
{
	const uint8_t input[36] = "weir frame key\0\0"
				  "\x09\x08\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
				  "\x03";
	struct frame_key *key = frame_key_derive(SECRET, &header.id, header.stream);
	uint8_t raw_key[32];

	(void)state;
	HMAC(EVP_sha256(), SECRET.data, SECRET.size, input, sizeof(input), raw_key, NULL);
	for (uint8_t is_grant = 0; is_grant < 2; is_grant++) {
		EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
		const uint8_t nonce[12] = {is_grant, [4] = 5};
		struct frame_header written = header;
		uint8_t bytes[128];
		int size;

		written.kind = is_grant ? FRAME_GRANT : FRAME_DATA;
		frame_write(bytes, written, BODY, key);
		EVP_DecryptInit(cipher, EVP_aes_256_gcm(), raw_key, nonce);
		EVP_DecryptUpdate(cipher, NULL, &size, bytes, 44);
		EVP_DecryptUpdate(cipher, scratch, &size, bytes + 44, BODY.size);
		EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, 16, bytes + 44 + BODY.size);
		assert_int_equal(EVP_DecryptFinal(cipher, scratch, &size), 1);
		assert_memory_equal(scratch, BODY.data, BODY.size);
		EVP_CIPHER_CTX_free(cipher);
	}
	frame_key_free(key);
}

static int receive(struct receiver *receiver, struct frame_header sent, struct span body,
		   struct error *err)
{
	uint8_t bytes[128];
	struct span datagram = {bytes, frame_write(bytes, sent, body, NULL)};
	struct frame frame;

	assert_true(frame_next(&datagram, &frame));
	return receiver_on_frame(receiver, &frame, scratch, 0, err);
}

static void test_a_stream_with_a_wrong_digest_never_ends(void **state)
{
	struct credit_stage credit = {&(struct credit_pool){0}};
	struct pattern_consumer pattern;
	struct receiver_settings settings = {.node_name = "ash",
					     .consumer = &pattern.consumer,
					     .credit = &credit,
					     .frame_size = FRAME_SIZE_MIN,
					     .reorder_size = KIB};
	struct receiver *receiver = receiver_create(&settings, 0);
	struct frame_header data = {.kind = FRAME_DATA, .sequence = 1, .extent = 8};
	struct frame_header end = {.kind = FRAME_END, .sequence = 2, .offset = 8};
	uint8_t bytes[8];
	struct span body = {bytes, sizeof(bytes)};
	struct error err;

	(void)state;
	pattern_consumer_init(&pattern, 1);
	pattern_fill(0, 0, bytes, sizeof(bytes));
	assert_int_equal(receive(receiver, data, body, &err), VERDICT_ACCEPTED);
	assert_int_equal(receive(receiver, data, body, &err), VERDICT_REPLAYED);
	assert_int_equal(receive(receiver, end, body, &err), -EBADMSG);
	assert_non_null(strstr(err.message, "node ash"));
	assert_int_equal(pattern.ended, 0);
	receiver_destroy(receiver);
}

static const struct packet_case {
	const char *name;
	size_t size;
	size_t changed_at;
	uint8_t changed_to;
	bool accepted;
} packets[] = {
	{"a whole packet is read", 46, 0, 0, true},
	{"padding is not payload", 60, 0, 0, true},
	{"a cut packet is refused", 45},
	{"another protocol is refused", 46, 23, IPPROTO_TCP},
	{"a fragment is refused", 46, 20, 0x20},
	{"IP options past the end are refused", 46, 14, 0x4f},
	{"a UDP length under its header's is refused", 46, 39, 7},
};

static void test_packet(void **state)
{
	const struct packet_case *row = *state;
	const struct station node = {{{2, 1}}, htons(1), {htonl(0xc0000201)}};
	const struct station appliance = {{{2, 2}}, htons(2), {htonl(0xc0000202)}};
	uint8_t bytes[60] = {0};
	struct station from;
	struct station to;
	struct span payload;

	packet_write_headers(bytes, &node, &appliance, 4);
	if (row->changed_at)
		bytes[row->changed_at] = row->changed_to;
	assert_int_equal(packet_read((struct span){bytes, row->size}, &from, &to, &payload),
			 row->accepted);
	if (!row->accepted)
		return;
	assert_memory_equal(&from, &node, sizeof(node));
	assert_memory_equal(&to, &appliance, sizeof(appliance));
	assert_int_equal(payload.size, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_key_opens_only_its_own_stream),
		cmocka_unit_test(test_another_library_reads_both_directions),
		cmocka_unit_test(test_a_stream_with_a_wrong_digest_never_ends),
	};
	int failures = run_cases(protections, test_protection) + run_cases(packets, test_packet) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	return failures > 0;
}
