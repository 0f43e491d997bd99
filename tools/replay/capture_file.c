/* Reads files of captured packets. */
#include "tools/replay/capture_file.h"

#include <glib.h>
#include <net/ethernet.h>
#include <pcap/pcap.h>

/* `tcpdump -i any` writes the last two. */
static const struct link_layer {
	int type;
	size_t header_size;
	size_t protocol_at;
} link_layers[] = {{DLT_EN10MB, ETH_HLEN, 12}, {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0}};

struct reader {
	const char *path;
	pcap_t *pcap;
	const struct link_layer *layer;
	struct buffer packet;
	frame_visitor *visit;
	void *context;
};

static struct span as_ethernet(struct reader *reader, const uint8_t *bytes, size_t size)
{
	const struct link_layer *layer = reader->layer;
	struct ether_header header = {0};

	if (layer->type == DLT_EN10MB || size < layer->header_size)
		return (struct span){bytes, size};
	memcpy(&header.ether_type, bytes + layer->protocol_at, sizeof(header.ether_type));
	reader->packet.size = 0;
	buffer_append(&reader->packet, &header, sizeof(header));
	buffer_append(&reader->packet, bytes + layer->header_size, size - layer->header_size);
	return (struct span){reader->packet.data, reader->packet.size};
}

static int visit_packet(struct reader *reader, struct span packet, int64_t time_us,
			struct error *err)
{
	struct captured_frame frame;
	struct span datagram;

	if (playback_datagram(packet, &datagram))
		while (playback_next_frame(&datagram, &frame))
			TRY(reader->visit(reader->context, &frame, time_us, err));
	return 0;
}

static int read_packets(struct reader *reader, struct error *err)
{
	int type = pcap_datalink(reader->pcap);
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	uint64_t first_us = 0;
	int rc;

	for (size_t i = 0; i < COUNT_OF(link_layers); i++)
		if (link_layers[i].type == type)
			reader->layer = &link_layers[i];
	if (!reader->layer)
		return error_set(err, -ENOTSUP, "%s holds packets of %s, not of Ethernet",
				 reader->path, pcap_datalink_val_to_description_or_dlt(type));
	while ((rc = pcap_next_ex(reader->pcap, &header, &bytes)) == 1) {
		uint64_t time_us =
			(uint64_t)header->ts.tv_sec * G_USEC_PER_SEC + (uint64_t)header->ts.tv_usec;

		first_us = first_us ?: time_us;
		TRY(visit_packet(reader, as_ethernet(reader, bytes, header->caplen),
				 (int64_t)(time_us - first_us), err));
	}
	if (rc == PCAP_ERROR)
		return error_set(err, -EBADMSG, "%s: the capture is incomplete: %s", reader->path,
				 pcap_geterr(reader->pcap));
	return 0;
}

int capture_file_read(const char *path, frame_visitor *visit, void *context, struct error *err)
{
	char failure[PCAP_ERRBUF_SIZE];
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	if (!file)
		return error_set(err, -errno, "cannot read %s: %m", path);

	struct reader reader = {path, pcap_fopen_offline(file, failure), .visit = visit,
				.context = context};

	if (!reader.pcap) {
		fclose(file);
		return error_set(err, -EBADMSG, "%s is no capture, or an incomplete one: %s", path,
				 failure);
	}

	int rc = read_packets(&reader, err);

	pcap_close(reader.pcap);
	buffer_free(&reader.packet);
	return rc;
}
