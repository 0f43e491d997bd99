/* Reads a packet's IP and transport headers. */
#include <net/ethernet.h>
#include <netinet/in.h>

#include "weir/storage/capture/packet.h"

#define IPV4_HEADER_SIZE 20
#define IPV6_HEADER_SIZE 40
#define TCP_FLAGS_AT 13

static void read_addresses(const uint8_t *bytes, uint8_t size, struct ip_packet *ip)
{
	ip->source.size = ip->destination.size = size;
	memcpy(ip->source.bytes, bytes, size);
	memcpy(ip->destination.bytes, bytes + size, size);
}

/* A length of 0 is left by a card that does the segmenting. What lies past a length is padding. */
static void set_size(const struct packet *packet, size_t stated, struct ip_packet *ip)
{
	ip->size = stated ?: packet->payload.size + packet->missing_size;
	ip->payload = (struct span){packet->payload.data, MIN(packet->payload.size, ip->size)};
}

static bool read_ipv4(const struct packet *packet, struct ip_packet *ip)
{
	const uint8_t *header = packet->payload.data;

	if (packet->payload.size < IPV4_HEADER_SIZE || header[0] >> 4 != 4)
		return false;

	size_t header_size = (size_t)(header[0] & 15) * 4;

	set_size(packet, network_number(header + 2, 2), ip);
	span_take(&ip->payload, MIN(header_size, ip->payload.size));
	read_addresses(header + 12, 4, ip);
	ip->tos = header[1];
	ip->fragment_id = (uint32_t)network_number(header + 4, 2);
	ip->has_more_fragments = header[6] & 0x20;
	ip->fragment_offset = (network_number(header + 6, 2) & 0x1fff) * 8;
	ip->ttl = header[8];
	ip->protocol = header[9];
	return header_size >= IPV4_HEADER_SIZE && ip->size >= header_size;
}

static bool is_extension(int protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
	       protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_DSTOPTS;
}

static void take_extensions(struct ip_packet *ip)
{
	while (is_extension(ip->protocol) && ip->fragment_offset == 0) {
		const uint8_t *header = span_take(&ip->payload, 8);

		if (!header) {
			ip->protocol = -1;
			return;
		}
		if (ip->protocol == IPPROTO_FRAGMENT) {
			ip->fragment_offset = network_number(header + 2, 2) & 0xfff8;
			ip->has_more_fragments = header[3] & 1;
			ip->fragment_id = (uint32_t)network_number(header + 4, 4);
		} else {
			span_take(&ip->payload, MIN((size_t)header[1] * 8, ip->payload.size));
		}
		ip->protocol = header[0];
	}
}

static bool read_ipv6(const struct packet *packet, struct ip_packet *ip)
{
	const uint8_t *header = packet->payload.data;

	if (packet->payload.size < IPV6_HEADER_SIZE || header[0] >> 4 != 6)
		return false;

	size_t stated = network_number(header + 4, 2);

	set_size(packet, stated || header[6] == IPPROTO_NONE ? stated + IPV6_HEADER_SIZE : 0, ip);
	span_take(&ip->payload, IPV6_HEADER_SIZE);
	read_addresses(header + 8, 16, ip);
	ip->tos = (int)(network_number(header, 2) >> 4 & 0xff);
	ip->protocol = header[6];
	ip->ttl = header[7];
	take_extensions(ip);
	return true;
}

static void read_transport(struct ip_packet *ip)
{
	const uint8_t *header = ip->payload.data;
	int protocol = ip->protocol;
	bool has_ports = protocol == IPPROTO_TCP || protocol == IPPROTO_UDP ||
			 protocol == IPPROTO_SCTP || protocol == IPPROTO_DCCP ||
			 protocol == IPPROTO_UDPLITE;

	if (has_ports && ip->payload.size >= 4) {
		ip->source_port = (int)network_number(header, 2);
		ip->destination_port = (int)network_number(header + 2, 2);
	}
	if (protocol == IPPROTO_TCP && ip->payload.size > TCP_FLAGS_AT)
		ip->tcp_flags = header[TCP_FLAGS_AT];
	if ((protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6) && ip->payload.size >= 2) {
		ip->icmp_type = header[0];
		ip->icmp_code = header[1];
	}
}

int packet_dissect(const struct packet *packet, struct ip_packet *ip, struct error *err)
{
	*ip = (struct ip_packet){.source_port = -1, -1, -1, -1, -1};
	if (packet->ether_type != ETHERTYPE_IP && packet->ether_type != ETHERTYPE_IPV6)
		return 0;
	if (!(packet->ether_type == ETHERTYPE_IP ? read_ipv4(packet, ip) : read_ipv6(packet, ip)))
		return error_sql(err, "22P04", "the IP header is cut short or is not valid");
	if (ip->fragment_offset == 0)
		read_transport(ip);
	return 1;
}
