/* A pcap file is a header, then each packet behind its time and size. */
#include "control/cluster/tap.h"

#include <glib.h>

#define FLUSH_SIZE (48 * KIB)

static const struct {
	uint32_t magic;
	uint16_t version[2];
	uint32_t unused[2];
	uint32_t packet_size_max;
	uint32_t link_type;
} file_header = {0xa1b2c3d4, {2, 4}, .packet_size_max = 65535, .link_type = 1 /* Ethernet */};

struct packet_header {
	uint32_t seconds;
	uint32_t microseconds;
	uint32_t kept_size;
	uint32_t size;
};

void tap_packet(void *context, struct span packet)
{
	struct tap *tap = context;
	int64_t now_us = g_get_real_time();
	struct packet_header header = {now_us / G_USEC_PER_SEC, now_us % G_USEC_PER_SEC,
				       packet.size, packet.size};

	if (!tap->has_header)
		buffer_append(&tap->pending, &file_header, sizeof(file_header));
	tap->has_header = true;
	buffer_append(&tap->pending, &header, sizeof(header));
	buffer_append(&tap->pending, packet.data, packet.size);
	if (tap->pending.size >= FLUSH_SIZE)
		tap_flush(tap);
}

void tap_flush(struct tap *tap)
{
	struct buffer *pending = &tap->pending;
	struct error err;

	if (!pending->size)
		return;

	int rc = tap->writer->write(tap->writer, pending->data, pending->size, &err);

	if (rc < 0)
		job_fail(tap->job, rc, &err);
	buffer_free(pending);
	*pending = (struct buffer){0};
}
