#include "weir/storage/capture/netflow.h"

#include "tests/storage/ingest/rig.h"
#include "tests/support/packets.h"
#include "weir/storage/base/random.h"
#include "weir/storage/ingest/adapter.h"

static const struct table_column columns[] = {
	{"ts", TYPE_TIMESTAMPTZ, -1},
	{"src_ip", TYPE_INET, -1},
	{"bytes", TYPE_INT8, -1},
};

struct decoding {
	struct rig rig;
	struct adapter adapter;
	struct netflow_output output;
	struct netflow_decoder *decoder;
};

/* Faults appear among the rows. */
static int reject(struct netflow_output *output, uint64_t tag, struct span bytes, struct error *err)
{
	(void)bytes;
	g_string_append_printf(CONTAINER_OF(output, struct decoding, output)->rig.rows,
			       "%" PRIu64 ": %s\n", tag, err->message);
	return 0;
}

static void begin(struct decoding *decoding)
{
	struct rig *rig = &decoding->rig;

	rig_open(rig, (struct span){0}, columns, COUNT_OF(columns));
	assert_ok(adapter_init(&decoding->adapter, netflow_columns, netflow_column_count,
			       &rig->target, &rig->err),
		  &rig->err);
	decoding->output = (struct netflow_output){&decoding->adapter.sink, reject};
	decoding->decoder = netflow_decoder_create(&decoding->output);
}

/* The bytes are copied to a block of their own size, so that a sanitizer sees any read past it. */
static void feed(struct decoding *decoding, uint8_t host, struct span bytes, uint64_t tag)
{
	g_autofree void *exact = g_memdup2(bytes.data, bytes.size);
	struct datagram datagram = {{{4, {192, 0, 2, host}}}, {exact, bytes.size}};

	assert_ok(netflow_decode(decoding->decoder, &datagram, tag, &decoding->rig.err),
		  &decoding->rig.err);
}

static void drain(struct decoding *decoding)
{
	struct error *err = &decoding->rig.err;

	assert_ok(netflow_flush(decoding->decoder, err), err);
	assert_ok(netflow_give_up(decoding->decoder, UINT64_MAX, err), err);
}

static void end(struct decoding *decoding)
{
	netflow_decoder_destroy(decoding->decoder);
	adapter_free(&decoding->adapter);
	rig_close(&decoding->rig);
}

#define NOW "2026-01-01 00:00:00+00|"
#define EARLIER "2025-12-31 23:59:50+00|"
#define ROW NOW "10.0.0.1|100\n"
#define OTHER_ROW NOW "10.0.0.2|100\n"
#define FAULT(tag) tag ": exporter 192.0.2.1: "
#define IPFIX_TEMPLATE(count, fields) "0002 ( 0100 000" count " 0008 0004 " fields " ) "

static const struct export_case {
	const char *name;
	const char *datagrams[4]; /* one that starts with * is from a second exporter */
	const char *expected;
	uint64_t missed;
} cases[] = {
	{"v5", {V5("00")}, EARLIER "10.0.0.1|300\n"},
	{"v9", {V9("00", "01") V9_TEMPLATE DATA}, ROW},
	{"data before its template",
	 {V9("00", "01") DATA, V9("01", "01") DATA V9_TEMPLATE},
	 ROW ROW},
	{"two exporters share an id",
	 {V9("00", "01") V9_TEMPLATE, "*" V9("00", "01") V9_OTHER_TEMPLATE, V9("01", "01") DATA,
	  "*" V9("01", "01") DATA},
	 ROW OTHER_ROW},
	{"two domains share an id",
	 {V9("00", "01") V9_TEMPLATE, V9("00", "02") V9_OTHER_TEMPLATE DATA, V9("01", "01") DATA},
	 OTHER_ROW ROW},
	{"a template is replaced",
	 {V9("00", "01") V9_TEMPLATE DATA V9_OTHER_TEMPLATE DATA},
	 ROW OTHER_ROW},
	{"another exporter's template is not borrowed",
	 {"*" V9("00", "01") V9_TEMPLATE, V9("00", "01") DATA},
	 FAULT("1") "data came for template 256 of domain 1, but not the template\n"},
	{"an uptime that has wrapped",
	 {"0009 0000 00001388 6955b900 00000000 00000001 0000 ( 0100 0002 0008 0004 0016 0004 ) "
	  "0100 ( 0a000001 ffffec78 )"},
	 EARLIER "10.0.0.1|~\n"},
	{"options records are no flows",
	 {V9("00",
	     "01") "0001 ( 0101 0004 0004 0001 0004 0008 0004 0000 ) 0101 ( 00000001 0a000009 )"},
	 ""},
	{"padding",
	 {V9("00", "01") V9_TEMPLATE "0100 ( 0a000001 0a000002 00000064 0000 ) 0000"},
	 ROW},
	{"IPv6 beside an empty IPv4 address",
	 {IPFIX("00", "01") IPFIX_TEMPLATE(
		 "2", "001b 0010") "0100 ( 00000000 20010db8000000000000000000000001 ) )"},
	 NOW "2001:db8::1|~\n"},
	{"variable and enterprise fields",
	 {IPFIX("00", "01") IPFIX_TEMPLATE(
		 "4", "0060 ffff 8001 0002 00000009 0001 0001") "0100 ( 0a000001 02aaaa 7777 64 "
								"0a000001 ff0001aa 7777 64 ) )"},
	 ROW ROW},
	{"milliseconds",
	 {IPFIX("00", "01")
		  IPFIX_TEMPLATE("2", "0098 0008") "0100 ( 0a000001 0000019b76da80f0 ) )"},
	 EARLIER "10.0.0.1|~\n"},
	{"NTP time",
	 {IPFIX("00", "01")
		  IPFIX_TEMPLATE("2", "009a 0008") "0100 ( 0a000001 ed00378080000000 ) )"},
	 "2026-01-01 00:00:00.5+00|10.0.0.1|~\n"},
	{"an uptime with the boot time in an options record",
	 {IPFIX("00", "01") "0003 ( 0101 0002 0001 008f 0004 00a0 0008 ) 0101 ( 00000001 "
			    "0000019b76d92160 ) " IPFIX_TEMPLATE(
				    "2", "0016 0004") "0100 ( 0a000001 00015f90 ) )"},
	 EARLIER "10.0.0.1|~\n"},
	{"a gap is counted", {V9("00", "01") V9_TEMPLATE, V9("04", "01") DATA}, ROW, 3},
	{"a late datagram is not lost",
	 {V9("00", "01") V9_TEMPLATE, V9("02", "01") DATA, V9("01", "01") DATA,
	  V9("03", "01") DATA},
	 ROW ROW ROW},
	{"numbers that count their own datagram",
	 {IPFIX("01", "01") IPFIX_TEMPLATE("3", "000c 0004 0001 0004") DATA ")",
	  IPFIX("03", "01") DATA DATA ")"},
	 ROW ROW ROW},
	{"v5 counts flows",
	 {V5("00"), V5("06")},
	 EARLIER "10.0.0.1|300\n" EARLIER "10.0.0.1|300\n",
	 5},
	{"another version",
	 {"0007 0000"},
	 FAULT("0") "the datagram is not NetFlow v5, v9 or IPFIX\n"},
	{"a set that is too long",
	 {V9("00", "01") V9_TEMPLATE "0100 0020 0a000001 0a000002 00000064"},
	 FAULT("0") "a set's length does not fit the datagram\n"},
	{"a template of no bytes",
	 {V9("00", "01") "0000 ( 0100 0001 0008 0000 )"},
	 FAULT("0") "template 256 is cut short or is not valid\n"},
	{"a count past bigint",
	 {IPFIX("00", "01")
		  IPFIX_TEMPLATE("2", "0001 0008") "0100 ( 0a000001 ffffffffffffffff ) )"},
	 FAULT("0") "a record has a field of an impossible size or value\n"},
	{"a set that ends within a record",
	 {V9("00", "01") V9_TEMPLATE "0100 ( 0a000001 0a000002 )"},
	 FAULT("0") "a set ends within a record, so its template may be out of date\n"},
};

static void datagrams_give_their_rows(void **state)
{
	const struct export_case *test = *state;
	struct decoding decoding;

	begin(&decoding);
	for (size_t i = 0; i < COUNT_OF(test->datagrams) && test->datagrams[i]; i++) {
		bool is_second = *test->datagrams[i] == '*';
		g_autoptr(GByteArray) bytes = bytes_from_hex(test->datagrams[i] + is_second);

		feed(&decoding, 1 + is_second, (struct span){bytes->data, bytes->len}, i);
	}
	drain(&decoding);

	const struct netflow_counts *counts = netflow_counts(decoding.decoder);

	assert_string_equal(decoding.rig.rows->str, test->expected);
	assert_int_equal(counts->missed_datagrams + counts->missed_records, test->missed);
	end(&decoding);
}

/* Each line that comes out is a flow or a fault, and is counted as one. */
static void damaged_datagrams_are_all_accounted_for(void **state)
{
	struct decoding decoding;
	uint64_t seed = 6;
	uint64_t lines = 0;

	(void)state;
	begin(&decoding);
	for (uint64_t round = 0; round < 30000; round++) {
		const char *hex = cases[random_below(&seed, COUNT_OF(cases))].datagrams[0];
		g_autoptr(GByteArray) bytes = bytes_from_hex(hex + (*hex == '*'));

		for (uint64_t count = random_below(&seed, 4); count > 0; count--)
			bytes->data[random_below(&seed, bytes->len)] =
				(uint8_t)random_below(&seed, round % 2 ? 256 : 20);
		feed(&decoding, 1,
		     (struct span){bytes->data,
				   round % 9 ? bytes->len : 1 + random_below(&seed, bytes->len)},
		     round);
	}
	drain(&decoding);
	for (size_t i = 0; i < decoding.rig.rows->len; i++)
		lines += decoding.rig.rows->str[i] == '\n';

	const struct netflow_counts *counts = netflow_counts(decoding.decoder);

	assert_true(counts->flows > 1000 && counts->undecodable > 1000);
	assert_int_equal(lines, counts->flows + counts->undecodable);
	end(&decoding);
}

static void data_with_no_template_is_not_held_without_end(void **state)
{
	g_autofree char *filler = g_strnfill(120000, '1');
	g_autofree char *hex = g_strconcat(V9("00", "01") "0100 (", filler, ")", NULL);
	g_autoptr(GByteArray) bytes = bytes_from_hex(hex);
	struct decoding decoding;

	(void)state;
	begin(&decoding);
	for (uint64_t tag = 0; tag < 1000; tag++)
		feed(&decoding, 1, (struct span){bytes->data, bytes->len}, tag);
	assert_in_range(netflow_counts(decoding.decoder)->undecodable, 400, 500);
	end(&decoding);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_datagrams_are_all_accounted_for),
		cmocka_unit_test(data_with_no_template_is_not_held_without_end),
	};

	return run_cases(cases, datagrams_give_their_rows) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
