#include "dataplane/stream/packet.h"

#include <netinet/ip.h>
#include <netinet/udp.h>

static uint16_t ip_checksum(const struct ip *ip)
{
	uint16_t words[PACKET_IP_SIZE / 2];
	uint32_t sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < COUNT_OF(words); i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t) ~(sum + (sum >> 16));
}

void packet_write_headers(uint8_t *packet, const struct station *from, const struct station *to,
			  size_t size)
{
	struct ether_header ethernet = {.ether_type = htons(ETHERTYPE_IP)};
	struct ip ip = {
		.ip_v = IPVERSION,
		.ip_hl = PACKET_IP_SIZE / 4,
		.ip_len = htons((uint16_t)(PACKET_IP_SIZE + PACKET_UDP_SIZE + size)),
		.ip_off = htons(IP_DF),
		.ip_ttl = IPDEFTTL,
		.ip_p = IPPROTO_UDP,
		.ip_src = from->address,
		.ip_dst = to->address,
	};
	struct udphdr udp = {
		.uh_sport = from->port,
		.uh_dport = to->port,
		.uh_ulen = htons((uint16_t)(PACKET_UDP_SIZE + size)),
	};

	memcpy(ethernet.ether_dhost, &to->mac, ETHER_ADDR_LEN);
	memcpy(ethernet.ether_shost, &from->mac, ETHER_ADDR_LEN);
	ip.ip_sum = ip_checksum(&ip);
	memcpy(packet, &ethernet, ETHER_HDR_LEN);
	memcpy(packet + ETHER_HDR_LEN, &ip, PACKET_IP_SIZE);
	memcpy(packet + ETHER_HDR_LEN + PACKET_IP_SIZE, &udp, PACKET_UDP_SIZE);
}

bool packet_read(struct span packet, struct station *from, struct station *to, struct span *payload)
{
	const uint8_t *bytes = packet.data;
	struct ether_header ethernet;
	struct ip ip;
	struct udphdr udp;

	if (packet.size < PACKET_HEADERS_SIZE)
		return false;
	memcpy(&ethernet, bytes, ETHER_HDR_LEN);
	memcpy(&ip, bytes + ETHER_HDR_LEN, PACKET_IP_SIZE);

	size_t udp_at = ETHER_HDR_LEN + ip.ip_hl * 4;

	if (ethernet.ether_type != htons(ETHERTYPE_IP) || ip.ip_v != IPVERSION ||
	    ip.ip_hl * 4 < PACKET_IP_SIZE || ip.ip_p != IPPROTO_UDP ||
	    (ip.ip_off & htons(IP_MF | IP_OFFMASK)) || udp_at + PACKET_UDP_SIZE > packet.size)
		return false;
	memcpy(&udp, bytes + udp_at, PACKET_UDP_SIZE);

	/* Short packets are padded, so the size to trust is UDP's. */
	size_t size = ntohs(udp.uh_ulen);

	if (size < PACKET_UDP_SIZE || udp_at + size > packet.size)
		return false;
	*from = (struct station){.port = udp.uh_sport, .address = ip.ip_src};
	*to = (struct station){.port = udp.uh_dport, .address = ip.ip_dst};
	memcpy(&from->mac, ethernet.ether_shost, ETHER_ADDR_LEN);
	memcpy(&to->mac, ethernet.ether_dhost, ETHER_ADDR_LEN);
	*payload = (struct span){bytes + udp_at + PACKET_UDP_SIZE, size - PACKET_UDP_SIZE};
	return true;
}
