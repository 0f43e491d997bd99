/* The table of text formats. docs/flows.md describes each. */
#include "storage/ingest/format.h"

#define KEPT(field, type)                                                                          \
	{                                                                                          \
		field, NULL, READ_PLAIN, type                                                      \
	}
#define KEPT_TIME(field)                                                                           \
	{                                                                                          \
		field, NULL, READ_TIME, TYPE_TIMESTAMPTZ                                           \
	}
/* One direction's share of a flow column. */
#define SHARE(field, column) {field, column, READ_COUNT}, KEPT(field, TYPE_INT8)

#define ZEEK_ENDPOINTS                                                                             \
	{"ts", "ts", READ_EARLY_TIME}, KEPT("uid", TYPE_TEXT), {"id_orig_h", "src_ip"},            \
		{"id_resp_h", "dst_ip"}, {"id_orig_p", "src_port", READ_PORT},                     \
		{"id_resp_p", "dst_port", READ_PORT},                                              \
	{                                                                                          \
		"proto", "proto", READ_PROTOCOL                                                    \
	}

static const struct field_rule zeek_conn_rules[] = {
	ZEEK_ENDPOINTS,
	{"ip_proto", "proto", READ_PROTOCOL},
	KEPT("service", TYPE_TEXT),
	KEPT("duration", TYPE_FLOAT8),
	KEPT("orig_bytes", TYPE_INT8),
	KEPT("resp_bytes", TYPE_INT8),
	KEPT("conn_state", TYPE_TEXT),
	KEPT("local_orig", TYPE_BOOL),
	KEPT("local_resp", TYPE_BOOL),
	KEPT("missed_bytes", TYPE_INT8),
	KEPT("history", TYPE_TEXT),
	SHARE("orig_pkts", "packets"),
	SHARE("orig_ip_bytes", "bytes"),
	SHARE("resp_pkts", "packets"),
	SHARE("resp_ip_bytes", "bytes"),
	KEPT("tunnel_parents", TYPE_TEXT),
	{0},
};

static const struct field_rule zeek_other_rules[] = {ZEEK_ENDPOINTS, {0}};

static const struct field_rule suricata_rules[] = {
	{"flow_start", "ts", READ_TIME},
	{"netflow_start", "ts", READ_TIME},
	{"src_ip", "src_ip"},
	{"dest_ip", "dst_ip"},
	{"src_port", "src_port", READ_PORT},
	{"dest_port", "dst_port", READ_PORT},
	{"proto", "proto", READ_PROTOCOL},
	{"tcp_tcp_flags", "tcp_flags", READ_HEXADECIMAL},
	KEPT_TIME("timestamp"),
	KEPT("flow_id", TYPE_INT8),
	KEPT("event_type", TYPE_TEXT),
	KEPT("app_proto", TYPE_TEXT),
	KEPT("icmp_type", TYPE_INT2),
	KEPT("icmp_code", TYPE_INT2),
	SHARE("flow_pkts_toserver", "packets"),
	SHARE("flow_pkts_toclient", "packets"),
	SHARE("flow_bytes_toserver", "bytes"),
	SHARE("flow_bytes_toclient", "bytes"),
	{"netflow_pkts", "packets", READ_COUNT},
	{"netflow_bytes", "bytes", READ_COUNT},
	KEPT_TIME("flow_end"),
	KEPT("flow_age", TYPE_INT8),
	KEPT("flow_state", TYPE_TEXT),
	KEPT("flow_reason", TYPE_TEXT),
	KEPT("flow_alerted", TYPE_BOOL),
	KEPT("tcp_tcp_flags_ts", TYPE_TEXT),
	KEPT("tcp_tcp_flags_tc", TYPE_TEXT),
	KEPT("tcp_state", TYPE_TEXT),
	{0},
};

/* With the names of nfdump up to 1.7.4, and then those of later versions. */
static const struct field_rule nfdump_rules[] = {
	{"ts", "ts", READ_TIME},
	{"sa", "src_ip"},
	{"da", "dst_ip"},
	{"sp", "src_port", READ_PORT},
	{"dp", "dst_port", READ_PORT_OR_ICMP},
	{"pr", "proto", READ_PROTOCOL},
	{"ipkt", "packets", READ_COUNT},
	{"ibyt", "bytes", READ_COUNT},
	{"flg", "tcp_flags", READ_FLAGS},
	KEPT_TIME("te"),
	KEPT("td", TYPE_FLOAT8),
	KEPT("mpls*", TYPE_TEXT),
	KEPT("eng", TYPE_TEXT),
	{"firstseen", "ts", READ_TIME},
	{"srcaddr", "src_ip"},
	{"dstaddr", "dst_ip"},
	{"srcport", "src_port", READ_PORT},
	{"dstport", "dst_port", READ_PORT_OR_ICMP},
	{"proto", "proto", READ_PROTOCOL},
	{"packets", "packets", READ_COUNT},
	{"bytes", "bytes", READ_COUNT},
	{"flags", "tcp_flags", READ_FLAGS},
	KEPT_TIME("lastseen"),
	KEPT("duration", TYPE_FLOAT8),
	{0},
};

static const struct field_rule argus_rules[] = {
	{"starttime", "ts", READ_TIME},
	{"srcaddr", "src_ip", READ_UNLESS_STATION},
	{"dstaddr", "dst_ip", READ_UNLESS_STATION},
	{"sport", "src_port", READ_PORT},
	{"dport", "dst_port", READ_PORT},
	{"proto", "proto", READ_ANY_PROTOCOL},
	{"totpkts", "packets", READ_COUNT},
	{"totbytes", "bytes", READ_COUNT},
	{"proto", "proto_name", READ_PLAIN, TYPE_TEXT},
	{"srcaddr", "src_station", READ_STATION, TYPE_TEXT},
	{"dstaddr", "dst_station", READ_STATION, TYPE_TEXT},
	KEPT_TIME("lasttime"),
	KEPT("dur", TYPE_FLOAT8),
	KEPT("dir", TYPE_TEXT),
	KEPT("state", TYPE_TEXT),
	KEPT("stos", TYPE_INT4),
	KEPT("dtos", TYPE_INT4),
	KEPT("srcbytes", TYPE_INT8),
	KEPT("srcpkts", TYPE_INT8),
	KEPT("label", TYPE_TEXT),
	{0},
};

/* rwcut cuts each title to its column's width. */
static const struct field_rule silk_rules[] = {
	{"stime*", "ts", READ_TIME},
	{"sip", "src_ip"},
	{"dip", "dst_ip"},
	{"sport", "src_port", READ_PORT},
	{"dport", "dst_port", READ_PORT},
	{"pro*", "proto", READ_PROTOCOL},
	{"packets", "packets", READ_COUNT},
	{"bytes", "bytes", READ_COUNT},
	{"fla*", "tcp_flags", READ_FLAGS},
	{"dur*", "duration", READ_PLAIN, TYPE_FLOAT8},
	{"etime*", "etime", READ_TIME, TYPE_TIMESTAMPTZ},
	{"sen*", "sensor", READ_PLAIN, TYPE_TEXT},
	{"initialf*", "initialflags", READ_FLAGS, TYPE_INT2},
	{"sessionf*", "sessionflags", READ_FLAGS, TYPE_INT2},
	{"attribut*", "attributes", READ_PLAIN, TYPE_TEXT},
	{"appli*", "application", READ_PLAIN, TYPE_INT4},
	{0},
};

static const struct field_rule vpc_rules[] = {
	{"start", "ts", READ_TIME},
	{"srcaddr", "src_ip"},
	{"dstaddr", "dst_ip"},
	{"srcport", "src_port", READ_PORT},
	{"dstport", "dst_port", READ_PORT},
	{"protocol", "proto", READ_PROTOCOL},
	{"packets", "packets", READ_COUNT},
	{"bytes", "bytes", READ_COUNT},
	{"tcp_flags", "tcp_flags", READ_FLAGS},
	KEPT("version", TYPE_INT2),
	KEPT("account_id", TYPE_TEXT),
	KEPT("interface_id", TYPE_TEXT),
	KEPT_TIME("end"),
	KEPT("action", TYPE_TEXT),
	KEPT("log_status", TYPE_TEXT),
	KEPT("pkt_srcaddr", TYPE_INET),
	KEPT("pkt_dstaddr", TYPE_INET),
	KEPT("traffic_path", TYPE_INT2),
	{0},
};

#define ZEEK .null = "-", .empty = "(empty)", .header_mark = "#fields", .has_directives = true
#define VPC                                                                                        \
	.title = "an AWS VPC flow log", .rules = vpc_rules, .null = "-", .header_mark = "srcaddr", \
	.filter = {"log_status", {"NODATA", "SKIPDATA"}}
#define VPC_LINE "2( +\\S+){12} +(OK|NODATA|SKIPDATA)"
#define VPC_NAMES                                                                                  \
	"version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes "  \
	"start end action log-status"

const struct text_format text_formats[] = {
	{"a Zeek conn log",
	 {"id_orig_h|id_resp_h|#fields", "conn_state|orig_pkts|orig_bytes|history|#path conn"},
	 zeek_conn_rules,
	 ZEEK},
	{"a Zeek log",
	 {"id_orig_h|id_resp_h|#fields"},
	 zeek_other_rules,
	 ZEEK,
	 .is_side_log = true},
	{"Suricata EVE",
	 {"event_type", "timestamp", "flow_id|flow_start|netflow_start|stats_uptime"},
	 suricata_rules,
	 .filter = {"event_type", {"flow", "netflow"}, true}},
	{"nfdump CSV",
	 {"ts|firstseen", "sa|da|firstseen", "td|te|pr|srcaddr|dstaddr"},
	 nfdump_rules,
	 .trailer = "^\"?(Summary|No matching flows|Time window|Total "
		    "flows|Sys:|flows\\W+bytes|\\d+(\"?[,;|\\t]\"? *\\d+){5}\\W*$)"},
	{"Argus binetflow",
	 {"starttime|start_time", "srcaddr|dstaddr|src_addr", "dur|totpkts|tot_pkts|sport"},
	 argus_rules,
	 .header_mark = "SrcAddr"},
	{"SiLK rwcut output", {"sip|s_ip", "dip|d_ip"}, silk_rules, .header_mark = "sIP"},
	{VPC,
	 .signature = {"srcaddr|dstaddr",
		       "log_status|interface_id|account_id|start|srcport|dstport|action"},
	 .bare_line = VPC_LINE, .bare_names = VPC_NAMES},
	/* As CloudWatch exports it. */
	{VPC, .bare_line = "\\d{4}-\\S+Z " VPC_LINE, .bare_names = "timestamp " VPC_NAMES},
	{0},
};
