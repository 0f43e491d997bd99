#include "weir/storage/ingest/flow_files.h"

#include "tests/storage/ingest/rig.h"
#include "tests/support/packets.h"
#include "weir/storage/types/flow.h"
#include "weir/storage/types/value.h"

struct reading_rig {
	struct rig rig;
	struct file_listener listener;
	GString *heard;
	struct arena arena;
	bool keeps_all_columns; /* or else only the flow columns */
};

static void notice(struct file_listener *listener, const char *message)
{
	g_string_append_printf(CONTAINER_OF(listener, struct reading_rig, listener)->heard, "%s\n",
			       message);
}

static int reject(struct file_listener *listener, struct span header, struct span row,
		  struct error *err)
{
	(void)listener, (void)header, (void)row, (void)err;
	return -EINVAL;
}

static int read_file(struct reading_rig *reading, struct flow_files *files,
		     struct input_file *input)
{
	struct ingest_target *target = &reading->rig.target;
	struct error *err = &reading->rig.err;
	struct table_column *columns;
	size_t count;

	TRY(flow_files_open(files, input, false, err));
	TRY(flow_files_infer(files, &reading->arena, &columns, &count, err));
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(reading->heard, "%s %s;", columns[i].name,
				       type_short_name(columns[i].type));
	target->columns = columns;
	target->column_count = reading->keeps_all_columns ? count : MIN(count, FLOW_COLUMN_COUNT);
	TRY(flow_files_read(files, target, err));
	return flow_files_finish(files, err);
}

struct rig_file {
	struct input_file input;
	struct rig *rig;
};

static int read_rig(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct rig *rig = CONTAINER_OF(source, struct rig_file, input.source)->rig;

	return rig->source.read(&rig->source, bytes, capacity, err);
}

static void check(struct span input, bool keeps_all_columns, const char *expected,
		  const char *heard)
{
	static const struct file_options options;
	struct reading_rig reading = {.listener = {notice, reject},
				      g_string_new(""),
				      .keeps_all_columns = keeps_all_columns};
	struct rig_file file = {{{read_rig}, "f"}, &reading.rig};

	rig_open(&reading.rig, input, NULL, 0);

	struct flow_files *files = flow_files_create(&reading.rig.job, &options, &reading.listener);

	rig_expect(&reading.rig, read_file(&reading, files, &file.input), expected);
	if (heard && !strstr(reading.heard->str, heard))
		fail_msg("wanted to hear \"%s\" in: %s", heard, reading.heard->str);
	flow_files_destroy(files);
	g_string_free(reading.heard, true);
	arena_free(&reading.arena);
	rig_close(&reading.rig);
}

struct text_case {
	const char *name;
	const char *input;
	const char *expected;
	const char *heard; /* a part of the inferred columns and the notices */
};

#define TS "2026-01-01 00:00:00+00|"
#define ENDS TS "10.0.0.1|10.0.0.2|"
#define FLOW(flags) ENDS "1234|80|6|3|300|" flags "\n"
#define ZEEK_FIELDS                                                                                \
	"ts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\torig_pkts\tresp_pkts\torig_ip_"    \
	"bytes\tresp_ip_bytes\n"
#define ZEEK_HEADER "#separator \\x09\n#path\tconn\n#fields\t" ZEEK_FIELDS
#define ZEEK_ROW "1767225600.000000\t10.0.0.1\t1234\t10.0.0.2\t80\ttcp\t2\t1\t300\t-\n"
#define ZEEK_JSON(ts, mark)                                                                        \
	"{\"ts\":" ts ",\"id" mark "orig_h\":\"10.0.0.1\",\"id" mark "orig_p\":1234,\"id" mark     \
	"resp_h\":\"10.0.0.2\","                                                                   \
	"\"id" mark "resp_p\":80,\"proto\":\"tcp\",\"resp_pkts\":3,\"orig_pkts\":null,\"orig_ip_"  \
	"bytes\":100,\"resp_ip_bytes\":200}\n"
#define EVE(type)                                                                                  \
	"{\"timestamp\":\"2026-03-03T00:00:00.0+0000\",\"flow_id\":1,\"event_type\":\"" type       \
	"\",\"src_ip\":\"10.0.0.1\","                                                              \
	"\"src_port\":1234,\"dest_ip\":\"10.0.0.2\",\"dest_port\":80,\"proto\":\"TCP\",\"flow\":{" \
	"\"pkts_toserver\":2,"                                                                     \
	"\"pkts_toclient\":1,\"bytes_toserver\":300,\"start\":\"2026-01-01T02:00:00.000000+"       \
	"0200\"},\"tcp\":{\"tcp_flags\":\"12\"}}\n"
#define EVE_STATS                                                                                  \
	"{\"timestamp\":\"2026-01-01T00:00:00.0+0000\",\"event_type\":\"stats\",\"stats\":{"       \
	"\"uptime\":8}}\n"
#define NFDUMP_HEADER "ts,te,sa,da,sp,dp,pr,flg,ipkt,ibyt\n"
#define NFDUMP_START "2026-01-01 00:00:00,2025-01-01 00:00:00,10.0.0.1,10.0.0.2,"
#define ARGUS_HEADER "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,TotPkts,TotBytes\n"
#define ARGUS_START "2026/01/01 00:00:00.000000,0.1,"
#define VPC_ROW                                                                                    \
	"2 012345678901 eni-1 10.0.0.1 10.0.0.2 1234 80 6 3 300 1767225600 1767225660 ACCEPT OK\n"
#define VPC_NODATA "2 012345678901 eni-1 - - - - - - - 1767225600 1767225660 - NODATA\n"

static const struct text_case flow_cases[] = {
	{"Zeek", ZEEK_HEADER ZEEK_ROW "#close\t2026-01-01-00-00-00\n", FLOW("~")},
	{"Zeek with a site's column first",
	 "#fields\tnode\t" ZEEK_FIELDS "#types\tstring\ttime\n\"7\t" ZEEK_ROW, FLOW("~"),
	 "node text;"},
	{"Zeek logs that were joined, with other fields",
	 ZEEK_HEADER ZEEK_ROW ZEEK_HEADER ZEEK_ROW
	 "#path\tconn\n#fields\tid_resp_h\tid_orig_h\tts\thistory\n10.0.0.2\t10.0.0."
	 "1\t1767225600\tS\n",
	 FLOW("~") FLOW("~") ENDS "~|~|~|~|~|~\n"},
	{"rows above the header", ZEEK_ROW ZEEK_HEADER ZEEK_ROW, "!rows come before the header"},
	{"Zeek with no address", "#path\tconn\n#fields\tts\tid.resp_h\n",
	 "!has no field for src_ip"},
	{"Zeek with a cut row",
	 ZEEK_HEADER ZEEK_ROW "1767225600\t10.0.0.1\t1\t10.0.0.2\t80\ttcp\t2\t1\t3",
	 "!f, line 5: missing data"},
	{"Zeek with a bad port", ZEEK_HEADER "1\t10.0.0.1\t65536\t10.0.0.2\t80\ttcp\t2\t1\t3\t4\n",
	 "!f, line 4, column src_port: \"65536\" is not a port"},
	{"Zeek with a bad protocol", ZEEK_HEADER "1\t10.0.0.1\t1\t10.0.0.2\t80\ttpc\t2\t1\t3\t4\n",
	 "!\"tpc\" is not an IP protocol"},
	{"Zeek JSON",
	 ZEEK_JSON("1767225600.0", ".") ZEEK_JSON("\"2026-01-01T00:00:00.000000Z\"", "_")
		 ZEEK_JSON("1767225600000", "."),
	 FLOW("~") FLOW("~") FLOW("~"), "tunnel_parents text;"},
	{"Zeek JSON with no address",
	 "{\"ts\":1767225600,\"orig\":\"10.0.0.1\",\"id.resp_h\":\"10.0.0.2\",\"history\":\"S\"}\n",
	 "!has no field for src_ip"},
	{"a time with an exponent", ZEEK_JSON("1.7672256E+09", "."), FLOW("~")},
	{"a time of a doubtful unit", ZEEK_JSON("20260101000000", "."), "!wrong number of digits"},
	{"Suricata", EVE_STATS EVE("alert") EVE("flow"), FLOW("18"), "skipped 2 non-flow records"},
	{"Suricata with no flow yet", EVE_STATS, "", "ts timestamptz;src_ip inet;"},
	{"Suricata with no address",
	 "{\"timestamp\":\"2026-01-01T00:00:00Z\",\"flow_id\":1,\"event_type\":\"flow\",\"src_ip\":"
	 "\"::1\"}\n",
	 "!has no field for dst_ip"},
	{"Suricata with no event type", EVE("flow") EVE(""),
	 "!line 2: the record has no event_type"},
	{"Suricata that is cut", EVE("flow") "{\"event_type\":\"stats\",",
	 "!f, line 2: the line ends within"},
	{"nfdump",
	 NFDUMP_HEADER NFDUMP_START "1234,80,TCP,...AP.SF,3,300\nSummary\nflows,bytes,packets,avg_"
				    "bps,avg_pps,avg_bpp\n1,300,3,0,0,100\n",
	 FLOW("27"), "skipped 3 non-flow records"},
	{"nfdump with its fields in another order",
	 "ibyt,da,ra,dp,pr,sp,sa,ipkt,te,ts\n"
	 "300,10.0.0.2,10.9.9.9,80,TCP,1234,10.0.0.1,3,,2026-01-01 00:00:00\n",
	 FLOW("~")},
	{"nfdump with a short row", NFDUMP_HEADER NFDUMP_START "1234,80\n",
	 "!line 2: missing data"},
	{"nfdump with bad flags", NFDUMP_HEADER NFDUMP_START "1234,80,TCP,..Z,3,300\n",
	 "!not a set of TCP flags"},
	{"nfdump with a negative count", NFDUMP_HEADER NFDUMP_START "1234,80,TCP,0x12,-3,300\n",
	 "!is not a count"},
	{"newer nfdump",
	 "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n2026-01-01 "
	 "00:00:00.000,1.000,1,10.0.0.1,0,10.0.0.2,3.1,3,300,1\n",
	 ENDS "0|769|1|3|300|~\n"},
	{"a title, semicolons, capitals and CRLF",
	 "Flows\r\n\r\nTS;TE;SA;DA;PR\r\n2026-01-01T00:00:00Z;; 10.0.0.1 "
	 ";\"10.0.0.2\";ICMP6\r\n;;;;\r\n",
	 ENDS "~|~|58|~|~|~\n"},
	{"a spreadsheet's count of days", NFDUMP_HEADER "46023.5,,::1,::2,1,2,TCP,,3,300\n",
	 "!wrong number of digits"},
	{"names in words, and padding within quotes",
	 "S IP,D IP,S Time\n\" 10.0.0.1\",10.0.0.2,1767225600\n", ENDS "~|~|~|~|~|~\n"},
	{"a doubtful date", NFDUMP_HEADER "01/02/2026 00:00:00,,::1,::2,1,2,TCP,,3,300\n",
	 "!give --date-order"},
	{"Argus",
	 ARGUS_HEADER ARGUS_START "icmp,10.0.0.1,0x0303,   ->,10.0.0.2,0x0050,3,300\n" ARGUS_START
				  "llc,00:11:22:33:44:55,0,   ->,ff:ff:ff:ff:ff:ff,0,1,60\n",
	 ENDS "771|80|1|3|300|~\n" TS "~|~|0|0|~|1|60|~\n", "src_station text;"},
	{"Argus with a bad address",
	 ARGUS_HEADER ARGUS_START "tcp,10.0.0.256,1,->,10.0.0.2,80,3,300\n",
	 "!line 2, column src_ip"},
	{"rwcut",
	 "     sIP|     dIP|sPort|dPort|pro|packets|bytes|   flags|                  "
	 "sTime|sen|\n10.0.0.1|10.0.0.2| 1234|   80|  6|      3|  300|FS PA   "
	 "|2026/01/01T00:00:00.000| S0|\n",
	 FLOW("27"), "sensor text;"},
	{"rwcut with commas", "dIP,sIP,protocol,sTime\n10.0.0.2,10.0.0.1,17,1767225600.000\n",
	 ENDS "~|~|17|~|~|~\n"},
	{"VPC with no header", VPC_NODATA VPC_ROW, FLOW("~"), "skipped 1 non-flow record"},
	{"VPC under a damaged header", "srcaddr;x dstaddr;y\n" VPC_ROW,
	 "!line 1: the file starts as an AWS"},
	{"VPC from CloudWatch", "2026-01-01T00:00:00.000Z " VPC_ROW, FLOW("~"), "account_id text;"},
	{"VPC files that were joined, in other orders",
	 VPC_ROW "tcp-flags dstaddr start srcaddr log-status\n19 10.0.0.2 1767225600 10.0.0.1 "
		 "OK\n- - 1 - SKIPDATA\n",
	 FLOW("~") ENDS "~|~|~|~|~|19\n"},
};

static void a_format_gives_the_flow_columns(void **state)
{
	const struct text_case *test = *state;

	check((struct span){test->input, strlen(test->input)}, false, test->expected, test->heard);
}

static const struct text_case json_cases[] = {
	{"types",
	 "{\"a\":1,\"B "
	 "c\":\"::1\",\"d\":true}\n\n{\"e\":\"2026-01-01T00:00:00Z\",\"a\":1.5,\"d\":null}",
	 "1|::1|t|~\n1.5|~|~|2026-01-01 00:00:00+00\n", "a float8;b_c inet;d bool;e timestamptz;"},
	{"nesting", "{\"a\":{\"b\":{\"c\":1},\"d\":[1, {\"x\":\"]\"}]},\"e\":{},\"f\":2}\n",
	 "1|[1, {\"x\":\"]\"}]|2\n", "a_b_c int8;a_d text;f int8;"},
	{"escapes", "{\"a\":\"x\\ty\\u00e9\",\"b\":\"\\\"q\",\"c\":\"\"}\r\n", "x\tyé|\"q|\n"},
	{"a key twice", "{\"a\":1,\"A\":2}\n", "!line 1: two keys are both named a"},
	{"two objects on a line", "{\"a\":1}\n{\"a\":1}{\"a\":2}\n",
	 "!line 2: the line holds more than one"},
	{"a line that is no object", "{\"a\":1}\n[1]\n", "!line 2: the line is not a JSON object"},
	{"a syntax error", "{\"a\":1}\n{\"a\":1,}\n", "!line 2: the JSON is not valid near byte"},
	{"a NUL", "{\"a\":\"\\u0000\"}\n", "!line 1, column a"},
	{"an array", "[\n{\"a\":1}]\n", "!this is a JSON array"},
	{"an object over several lines", "{\n\"a\":1\n}\n", "!one object on each line"},
};

static void json_lines_keep_their_values(void **state)
{
	const struct text_case *test = *state;

	check((struct span){test->input, strlen(test->input)}, true, test->expected, test->heard);
}

static void a_key_that_comes_late_is_pointed_out(void **state)
{
	g_autofree char *blanks = g_strnfill(MIB, '\n');
	g_autofree char *input = g_strconcat("{\"a\":1}", blanks, "{\"late\":1}\n", NULL);

	(void)state;
	check((struct span){input, strlen(input)}, true, "1\n", "such as late, from 1 of the rows");
}

#define STATIONS "020000000001 020000000002 "
#define TCP "04d2 0050 00000000 00000000 5012 0000 0000 0000"
#define IPV4_TCP "4500 012c 0000 4000 4006 0000 0a000001 0a000002 " TCP
#define IPV6(next)                                                                                 \
	"60000000 0064 " next                                                                      \
	"40 20010db8000000000000000000000001 20010db8000000000000000000000002 "
#define FRAGMENT(place) "4500 ( 0007 " place " 4011 0000 c0000201 c0000264 "
#define FIRST_FRAGMENT FRAGMENT("2000") "c000 0807 0040 0000 " V9("00", "01") V9_TEMPLATE ")"
#define LAST_FRAGMENT FRAGMENT("0006") DATA ")"

static const struct capture_case {
	const char *name;
	int link;
	const char *frames[4];
	const char *expected;
	const char *heard;
} capture_cases[] = {
	{"a packet that the capture cut",
	 LINK_ETHERNET,
	 {STATIONS "0800" IPV4_TCP},
	 ENDS "1234|80|6|1|300|18\n"},
	{"two VLAN tags, and ARP",
	 LINK_ETHERNET,
	 {STATIONS "88a8 0001 8100 0002 0800" IPV4_TCP, STATIONS "0806 0001"},
	 ENDS "1234|80|6|1|300|18\n",
	 "skipped 1 non-IP packet"},
	{"MPLS",
	 LINK_ETHERNET,
	 {STATIONS "8847 00001040 00002140" IPV4_TCP},
	 ENDS "1234|80|6|1|300|18\n"},
	{"IPv6 with an extension",
	 LINK_RAW,
	 {IPV6("00") "0600 0000 0000 0000" TCP},
	 TS "2001:db8::1|2001:db8::2|1234|80|6|1|140|18\n"},
	{"a later fragment has no ports",
	 LINK_RAW,
	 {LAST_FRAGMENT},
	 TS "192.0.2.1|192.0.2.100|~|~|17|1|36|~\n"},
	{"a cut IP header",
	 LINK_ETHERNET,
	 {STATIONS "0800 4500 0014"},
	 "!f, packet 1: the IP header is cut short"},
	{"an export in fragments",
	 LINK_RAW,
	 {LAST_FRAGMENT, IPV4_TCP, FIRST_FRAGMENT},
	 ENDS "~|~|~|~|100|~\n",
	 "skipped 1 packet of other traffic"},
	{"an export that lacks a fragment",
	 LINK_RAW,
	 {FIRST_FRAGMENT},
	 "!the datagram is cut short"},
	{"another link layer", 105, {"00"}, "!not of Ethernet or IP"},
};

static void a_capture_gives_its_rows(void **state)
{
	const struct capture_case *test = *state;
	g_autoptr(GByteArray) file = capture_from_hex(test->link, test->frames);

	check((struct span){file->data, file->len}, false, test->expected, test->heard);
	if (*test->expected != '!')
		check((struct span){file->data, file->len - 1}, false, "!the capture is incomplete",
		      NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_key_that_comes_late_is_pointed_out),
	};

	return run_cases(flow_cases, a_format_gives_the_flow_columns) +
	       run_cases(json_cases, json_lines_keep_their_values) +
	       run_cases(capture_cases, a_capture_gives_its_rows) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
