/* Finds the NetFlow and IPFIX exports in a capture, on any UDP port. */
#pragma once

#include "weir/storage/capture/netflow.h"

/* `packet` has only the number and time at which the datagram was complete, or was given up. */
typedef int export_visitor(void *context, const struct packet *packet,
			   const struct datagram *datagram, struct error *err);

/* The capture's other traffic. Fragments count as their datagram, if it is UDP. */
struct passed_over {
	uint64_t packets;
	uint64_t ip_packets; /* of those */
};

/* Visits each datagram that is an export, and each that should be one: it goes to a port where
 * exports have gone, or has an export's version and goes to a usual port for them. Fails as
 * capture_read() does, with `others` counted so far. */
WEIR_MUST_CHECK int exports_read(struct byte_source *source, const char *name,
				 export_visitor *visit, void *context, struct passed_over *others,
				 struct error *err);
