/* The columns that every flow format starts with. */
#pragma once

#include "weir/storage/types/batch.h"

enum flow_column {
	FLOW_TS,
	FLOW_SRC_IP,
	FLOW_DST_IP,
	FLOW_SRC_PORT,
	FLOW_DST_PORT,
	FLOW_PROTO,
	FLOW_PACKETS,
	FLOW_BYTES,
	FLOW_TCP_FLAGS,
	FLOW_COLUMN_COUNT,
};

/* The start of an array of struct column, or of struct table_column. */
#define FLOW_COLUMNS                                                                               \
	{"ts", TYPE_TIMESTAMPTZ}, {"src_ip", TYPE_INET}, {"dst_ip", TYPE_INET},                    \
		{"src_port", TYPE_INT4}, {"dst_port", TYPE_INT4}, {"proto", TYPE_INT2},            \
		{"packets", TYPE_INT8}, {"bytes", TYPE_INT8},                                      \
	{                                                                                          \
		"tcp_flags", TYPE_INT2                                                             \
	}
