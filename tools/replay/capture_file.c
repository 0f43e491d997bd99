/* Finds the frames of tuple traffic in a file of captured packets. */
#include "tools/replay/capture_file.h"

#include <endian.h>
#include <net/ethernet.h>

#include "weir/storage/capture/packet.h"
#include "weir/storage/io/input.h"

struct reader {
	struct buffer packet;
	int64_t first_us;
	frame_visitor *visit;
	void *context;
};

/* `tcpdump -i any` writes another link layer. */
static struct span as_ethernet(struct reader *reader, const struct packet *packet)
{
	struct ether_header header = {.ether_type = htobe16(packet->ether_type)};

	reader->packet.size = 0;
	buffer_append(&reader->packet, &header, sizeof(header));
	buffer_append(&reader->packet, packet->payload.data, packet->payload.size);
	return (struct span){reader->packet.data, reader->packet.size};
}

static int visit_packet(void *context, const struct packet *packet, struct error *err)
{
	struct reader *reader = context;
	struct captured_frame frame;
	struct span datagram;

	reader->first_us = reader->first_us ?: packet->time_us;
	if (playback_datagram(as_ethernet(reader, packet), &datagram))
		while (playback_next_frame(&datagram, &frame))
			TRY(reader->visit(reader->context, &frame,
					  packet->time_us - reader->first_us, err));
	return 0;
}

int capture_file_read(const char *path, frame_visitor *visit, void *context, struct error *err)
{
	struct reader reader = {.visit = visit, .context = context};
	struct input_file *file;
	int rc = input_file_open(path, NULL, NULL, &file, err);

	if (rc == 0)
		rc = capture_read(&file->source, file->name, visit_packet, &reader, err);
	input_file_close(file);
	buffer_free(&reader.packet);
	return rc;
}
