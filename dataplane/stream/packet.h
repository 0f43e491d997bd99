/* The Ethernet, IPv4 and UDP headers around frames, for links and captures that lack a kernel. */
#pragma once

#include <net/ethernet.h>
#include <netinet/in.h>

#include "weir/storage/base/common.h"

#define PACKET_IP_SIZE 20
#define PACKET_UDP_SIZE 8
#define PACKET_HEADERS_SIZE (ETHER_HDR_LEN + PACKET_IP_SIZE + PACKET_UDP_SIZE)

/* One end of a link. The address and port are in network order. */
struct station {
	struct ether_addr mac;
	in_port_t port;
	struct in_addr address;
};

/* Writes the headers before a payload of `size` bytes. The UDP checksum is left out, as IPv4
 * allows, since a frame's trailer covers it. */
void packet_write_headers(uint8_t *packet, const struct station *from, const struct station *to,
			  size_t size);

/* Returns false unless the untrusted packet holds a whole UDP/IPv4 datagram. */
bool packet_read(struct span packet, struct station *from, struct station *to,
		 struct span *payload);
