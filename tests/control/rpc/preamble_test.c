#include "weir/control/rpc/preamble.h"

#include "tests/support/test.h"

static const struct preamble sample = {{{1, 2, 3}}, 5, 2, {"the plan", 8}};

static void no_prefix_decodes_and_the_whole_does(void **state)
{
	struct buffer bytes = {0};
	struct preamble decoded;
	struct error err;

	(void)state;
	preamble_encode(&sample, &bytes);
	for (size_t size = 0; size < bytes.size; size++)
		assert_int_equal(preamble_decode((struct span){bytes.data, size}, &decoded, &err),
				 0);
	assert_int_equal(preamble_decode((struct span){bytes.data, bytes.size}, &decoded, &err),
			 bytes.size);
	assert_memory_equal(&decoded.query, &sample.query, sizeof(sample.query));
	assert_int_equal(decoded.stage_index, 5);
	assert_int_equal(decoded.stream_count, 2);
	assert_memory_equal(decoded.plan.data, "the plan", 8);
	bytes.data[0]++;
	assert_int_equal(preamble_decode((struct span){bytes.data, bytes.size}, &decoded, &err),
			 -ENOTSUP);
	buffer_free(&bytes);
}

static struct buffer fed[2];

static int keep(struct stream_consumer *consumer, unsigned stream, const void *bytes, size_t size,
		struct error *err)
{
	(void)consumer, (void)err;
	buffer_printf(&fed[stream], "%.*s", (int)size, (const char *)bytes);
	return 0;
}

static void the_filter_drops_it_wherever_the_stream_is_cut(void **state)
{
	struct stream_consumer inner = {keep};
	struct buffer bytes = {0};
	struct error err;

	(void)state;
	preamble_encode(&sample, &bytes);
	buffer_append(&bytes, "tuples", 6);
	for (size_t cut = 0; cut <= bytes.size; cut++) {
		struct preamble_filter filter = preamble_filter(&sample, &inner);
		struct stream_consumer *outer = &filter.consumer;

		fed[0].size = fed[1].size = 0;
		assert_int_equal(outer->end(outer, 0, &err), -EBADMSG);
		assert_ok(outer->feed(outer, 0, bytes.data, cut, &err), &err);
		assert_ok(outer->feed(outer, 1, "more", 4, &err), &err);
		assert_ok(outer->feed(outer, 0, bytes.data + cut, bytes.size - cut, &err), &err);
		assert_int_equal(outer->feed(outer, 2, "stray", 5, &err), -EBADMSG);
		assert_string_equal(fed[0].data, "tuples");
		assert_string_equal(fed[1].data, "more");
	}
	buffer_free(&fed[0]);
	buffer_free(&fed[1]);
	buffer_free(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_prefix_decodes_and_the_whole_does),
		cmocka_unit_test(the_filter_drops_it_wherever_the_stream_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
