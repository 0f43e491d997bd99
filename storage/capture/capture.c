/* Reads files of captured packets through libpcap, and takes off their link layers. */
#include <net/ethernet.h>
#include <pcap/pcap.h>
#include <stdio.h>

#include "weir/storage/capture/packet.h"

#define ETHERTYPE_QINQ 0x88a8
#define ETHERTYPE_OLD_QINQ 0x9100
#define ETHERTYPE_MPLS 0x8847
#define ETHERTYPE_PPPOE 0x8864
#define PPP_IPV4 0x21
#define PPP_IPV6 0x57
#define NO_TYPE SIZE_MAX

static const struct link_layer {
	int type;
	size_t header_size;
	size_t ether_type_at; /* NO_TYPE if IP follows, and its version tells which */
} link_layers[] = {
	{DLT_EN10MB, ETH_HLEN, 12}, {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0},
	{DLT_C_HDLC, 4, 2},	    {DLT_RAW, 0, NO_TYPE},   {DLT_IPV4, 0, NO_TYPE},
	{DLT_IPV6, 0, NO_TYPE},	    {DLT_NULL, 4, NO_TYPE},  {DLT_LOOP, 4, NO_TYPE},
};

struct reader {
	struct byte_source *source;
	const char *name;
	int source_rc;
	struct error *err;
};

bool capture_is_recognised(struct span start)
{
	static const uint32_t magics[] = {0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34, 0x0a0d0d0a};
	uint32_t first = start.size >= CAPTURE_MAGIC_SIZE
				 ? (uint32_t)network_number(start.data, CAPTURE_MAGIC_SIZE)
				 : 0;

	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (first == magics[i] || first == __builtin_bswap32(magics[i]))
			return true;
	return false;
}

static uint16_t type_by_version(struct span payload)
{
	unsigned version = payload.size ? *(const uint8_t *)payload.data >> 4 : 0;

	if (version == 4)
		return ETHERTYPE_IP;
	return version == 6 ? ETHERTYPE_IPV6 : 0;
}

/* Returns false if the payload starts with no header that lies between a link and IP. */
static bool take_shim(struct packet *packet)
{
	uint16_t type = packet->ether_type;
	bool is_vlan =
		type == ETHERTYPE_VLAN || type == ETHERTYPE_QINQ || type == ETHERTYPE_OLD_QINQ;
	const uint8_t *shim;

	if (is_vlan && (shim = span_take(&packet->payload, 4))) {
		if (packet->vlan < 0)
			packet->vlan = (int)network_number(shim, 2) & 0xfff;
		packet->ether_type = (uint16_t)network_number(shim + 2, 2);
	} else if (type == ETHERTYPE_MPLS && (shim = span_take(&packet->payload, 4))) {
		if (shim[2] & 1)
			packet->ether_type = type_by_version(packet->payload);
	} else if (type == ETHERTYPE_PPPOE && (shim = span_take(&packet->payload, 8))) {
		uint64_t protocol = network_number(shim + 6, 2);

		packet->ether_type = protocol == PPP_IPV4 || protocol == PPP_IPV6
					     ? type_by_version(packet->payload)
					     : 0;
	} else {
		return false;
	}
	return true;
}

static void take_link_headers(const struct link_layer *layer, struct packet *packet)
{
	const uint8_t *header = span_take(&packet->payload, layer->header_size);

	if (!header)
		return;
	packet->ether_type = layer->ether_type_at == NO_TYPE
				     ? type_by_version(packet->payload)
				     : (uint16_t)network_number(header + layer->ether_type_at, 2);
	while (take_shim(packet))
		;
}

static int read_packets(const struct reader *reader, pcap_t *pcap, packet_visitor *visit,
			void *context)
{
	const struct link_layer *layer = NULL;
	int type = pcap_datalink(pcap);
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	int rc;

	for (size_t i = 0; i < COUNT_OF(link_layers); i++)
		if (link_layers[i].type == type)
			layer = &link_layers[i];
	if (!layer)
		return error_set(reader->err, -ENOTSUP,
				 "%s holds packets of %s, not of Ethernet or IP", reader->name,
				 pcap_datalink_val_to_description_or_dlt(type));
	for (uint64_t number = 1; (rc = pcap_next_ex(pcap, &header, &bytes)) == 1; number++) {
		struct packet packet = {
			number,
			(int64_t)(uint32_t)header->ts.tv_sec * 1000000 + header->ts.tv_usec,
			.vlan = -1,
			.payload = {bytes, header->caplen},
			.frame = {bytes, header->caplen},
			.missing_size = header->len - MIN(header->len, header->caplen),
		};

		take_link_headers(layer, &packet);
		TRY(visit(context, &packet, reader->err));
	}
	TRY(reader->source_rc);
	if (rc == PCAP_ERROR)
		return error_set(reader->err, -EBADMSG, "%s: the capture is incomplete: %s",
				 reader->name, pcap_geterr(pcap));
	return 0;
}

static ssize_t read_source(void *cookie, char *bytes, size_t capacity)
{
	struct reader *reader = cookie;
	int got = reader->source_rc
			  ?: reader->source->read(reader->source, bytes, capacity, reader->err);

	reader->source_rc = MIN(got, 0);
	return MAX(got, -1);
}

int capture_read(struct byte_source *source, const char *name, packet_visitor *visit, void *context,
		 struct error *err)
{
	struct reader reader = {source, name, .err = err};
	char failure[PCAP_ERRBUF_SIZE];
	FILE *file = fopencookie(&reader, "r", (cookie_io_functions_t){read_source});
	pcap_t *pcap = pcap_fopen_offline(file, failure);

	if (!pcap) {
		fclose(file);
		TRY(reader.source_rc);
		return error_set(err, -EBADMSG, "%s is no capture, or an incomplete one: %s", name,
				 failure);
	}

	int rc = read_packets(&reader, pcap, visit, context);

	pcap_close(pcap);
	return rc;
}
