/* Captured packets, and what their headers say. */
#pragma once

#include "weir/storage/io/source.h"

struct packet {
	uint64_t number;     /* from 1 */
	int64_t time_us;     /* since 1970 */
	uint16_t ether_type; /* of the payload, past any VLAN, MPLS or PPPoE header; 0 if unknown */
	int vlan;	     /* the outermost; -1 if there is none */
	struct span payload; /* as much as was captured */
	struct span frame;   /* the same, with the link's headers */
	size_t missing_size; /* what the capture cut off */
};

/* The packet is borrowed for the call. */
typedef int packet_visitor(void *context, const struct packet *packet, struct error *err);

#define CAPTURE_MAGIC_SIZE 4

/* Whether a file that starts with these bytes is a pcap or pcapng file. */
bool capture_is_recognised(struct span start);
/* Visits each packet. Fails, saying that the capture is incomplete, at a packet that the file's
 * end cuts short. Errors begin with `name`. */
WEIR_MUST_CHECK int capture_read(struct byte_source *source, const char *name,
				 packet_visitor *visit, void *context, struct error *err);

struct ip_address {
	uint8_t size;	   /* 4 or 16 */
	uint8_t bytes[16]; /* in network order, then zeros */
};

/* A number is -1 if the packet has no such field, or it was not captured. */
struct ip_packet {
	struct ip_address source;
	struct ip_address destination;
	int protocol; /* past IPv6's extension headers */
	size_t size;  /* with the IP header, captured or not */
	int tos;
	int ttl;
	int source_port;
	int destination_port;
	int tcp_flags;
	int icmp_type;
	int icmp_code;
	uint32_t fragment_id;
	size_t fragment_offset;
	bool has_more_fragments;
	struct span payload; /* as much of the protocol's bytes as was captured */
};

/* Returns 1, or 0 if the packet is not IP. Fails if its IP header is cut short or not valid. */
WEIR_MUST_CHECK int packet_dissect(const struct packet *packet, struct ip_packet *ip,
				   struct error *err);

/* A number of up to 8 bytes, in network order. */
static inline uint64_t network_number(const void *bytes, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | ((const uint8_t *)bytes)[i];
	return number;
}

/* One end of UDP traffic. It has no padding, so it can be compared as bytes. */
struct udp_sender {
	struct ip_address address;
	uint8_t port[2];
};

struct datagram {
	struct udp_sender sender;
	struct span payload;
	bool is_cut; /* its end is missing */
	uint16_t destination_port;
};

/* Finds UDP datagrams in packets, and joins their fragments. One thread uses it. */
struct reassembly;

struct reassembly *reassembly_create(void);
/* Returns true if the packet is a datagram, or completes one, which lives until the next call. */
bool reassembly_add(struct reassembly *reassembly, const struct ip_packet *ip,
		    struct datagram *datagram);
/* Gives the start of a datagram that was never completed, and false when there are no more. Those
 * that had to make room for others come out `at_end` or not. */
bool reassembly_take_remains(struct reassembly *reassembly, bool at_end, struct datagram *datagram);
void reassembly_destroy(struct reassembly *reassembly);
