/* A pcap file is a header, then each packet behind its time and size. */
#include "control/cluster/capture.h"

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

void capture_packet(void *context, struct span packet)
{
	struct capture *capture = context;
	int64_t now_us = g_get_real_time();
	struct packet_header header = {now_us / G_USEC_PER_SEC, now_us % G_USEC_PER_SEC,
				       packet.size, packet.size};

	if (!capture->has_header)
		buffer_append(&capture->pending, &file_header, sizeof(file_header));
	capture->has_header = true;
	buffer_append(&capture->pending, &header, sizeof(header));
	buffer_append(&capture->pending, packet.data, packet.size);
	if (capture->pending.size >= FLUSH_SIZE)
		capture_flush(capture);
}

void capture_flush(struct capture *capture)
{
	struct buffer *pending = &capture->pending;
	struct error err;

	if (!pending->size)
		return;

	int rc = capture->writer->write(capture->writer, pending->data, pending->size, &err);

	if (rc < 0)
		job_fail(capture->job, rc, &err);
	buffer_free(pending);
	*pending = (struct buffer){0};
}
