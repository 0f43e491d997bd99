/* Sends the NetFlow and IPFIX exports of a capture to a collector. */
#pragma once

#include <sys/socket.h>

#include "weir/storage/base/error.h"

struct resend_options {
	const char *path;
	const struct sockaddr *collector;
	socklen_t collector_size;
	bool keeps_pace; /* or else it sends at full speed */
	uint64_t loops;
};

struct resend_totals {
	uint64_t datagrams;
	uint64_t bytes;
	uint64_t exporters;
	uint64_t other_packets;
	uint64_t cut_datagrams; /* which the capture holds only part of, and are not sent */
};

/* Each exporter's datagrams leave from a port of their own, so that their templates stay apart. */
WEIR_MUST_CHECK int resend_exports(const struct resend_options *options,
				   struct resend_totals *totals, struct error *err);
