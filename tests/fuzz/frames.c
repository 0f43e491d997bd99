/* A packet of frames, each of which goes to both ends of a stream. Their checksums are made right.
 */
#include "dataplane/stream/packet.h"
#include "dataplane/stream/sender.h"
#include "tests/fuzz/target.h"
#include "weir/dataplane/stream/playback.h"

#define HALF_SIZE 2048
#define FRAME_SIZE 700

struct ends {
	struct stream_consumer consumer;
	struct playback *playback;
	struct sender *sender;
	uint64_t now_ns;
	struct buffer received;
	uint8_t halves[2][HALF_SIZE];
	uint8_t frame[FRAME_SIZE_MAX];
	uint8_t scratch[FRAME_SIZE_MAX];
};

static const struct stage_id stage;

static int take_bytes(struct stream_consumer *consumer, unsigned stream, const void *bytes,
		      size_t size, struct error *err)
{
	(void)stream, (void)err;
	buffer_append(&CONTAINER_OF(consumer, struct ends, consumer)->received, bytes, size);
	return 0;
}

static int take_end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	(void)consumer, (void)stream, (void)err;
	return 0;
}

static struct ends *ends_create(void)
{
	struct ends *ends = g_new0(struct ends, 1);

	ends->consumer = (struct stream_consumer){take_bytes, take_end};
	ends->playback = playback_create(&stage, (struct span){0}, &ends->consumer);
	ends->sender = sender_create(&(struct sender_settings){.frame_size = FRAME_SIZE,
							       .probe_ns = NS_PER_MS,
							       {ends->halves[0], ends->halves[1]},
							       HALF_SIZE},
				     0);
	sender_copy(ends->sender, ends->scratch, HALF_SIZE);
	sender_commit(ends->sender, HALF_SIZE, 0);
	sender_end(ends->sender);
	return ends;
}

static void ends_destroy(struct ends *ends)
{
	playback_destroy(ends->playback);
	sender_destroy(ends->sender);
	buffer_free(&ends->received);
	g_free(ends);
}

/* Appends what the sender has to say by now. */
static void poll_sender(struct ends *ends, struct buffer *frames)
{
	ends->now_ns += NS_PER_MS;
	for (size_t size;
	     (size = sender_poll_frame(ends->sender, buffer_reserve(frames, FRAME_SIZE),
				       ends->now_ns));)
		frames->size += size;
}

static int deliver(struct ends *ends, const struct frame *raw, struct error *err)
{
	struct span body = {(const uint8_t *)raw->bytes.data + sizeof(raw->header),
			    raw->bytes.size - FRAME_OVERHEAD};
	struct span sealed = {ends->frame, frame_write(ends->frame, raw->header, body, NULL)};
	struct span again = sealed;
	struct captured_frame captured;
	struct buffer unread = {0};
	struct frame frame;

	if (!frame_next(&sealed, &frame) || !playback_next_frame(&again, &captured))
		g_error("a frame that was written cannot be read");
	playback_describe(&captured, (struct span){0}, &unread);
	poll_sender(ends, &unread);
	sender_on_frame(ends->sender, &frame, ends->scratch, ends->now_ns);
	poll_sender(ends, &unread);
	buffer_free(&unread);
	/* Each stream has a large window, so only a few are let in. */
	return captured.stream < 4 ? playback_feed(ends->playback, &captured, err) : 0;
}

int run_frames(struct span input, struct error *err)
{
	struct span datagram;
	struct ends *ends = ends_create();
	struct frame frame;
	int rc = 0;

	/* Any input that is no packet is taken for a datagram. */
	if (!playback_datagram(input, &datagram))
		datagram = input;
	while (rc == 0 && frame_next(&datagram, &frame))
		rc = deliver(ends, &frame, err);
	if (rc == 0)
		rc = playback_finish(ends->playback, 1, err);
	ends_destroy(ends);
	return rc;
}

static void grant(struct ends *ends, uint64_t offset, const struct grant *body,
		  struct buffer *frames)
{
	struct frame_header header = {
		.kind = FRAME_GRANT, .sequence = offset + 1, .offset = offset, .extent = HALF_SIZE};
	struct span bytes = {ends->frame, frame_write(ends->frame, header, grant_body(body), NULL)};
	struct frame frame;

	buffer_append(frames, bytes.data, bytes.size);
	if (frame_next(&bytes, &frame))
		sender_on_frame(ends->sender, &frame, ends->scratch, ends->now_ns);
	poll_sender(ends, frames);
}

void seed_frames(GPtrArray *seeds)
{
	struct ends *ends = ends_create();
	struct buffer packet = {0};

	buffer_extend(&packet, PACKET_HEADERS_SIZE);
	poll_sender(ends, &packet);
	grant(ends, 0, &(struct grant){1, FRAME_SIZE}, &packet);
	grant(ends, 640, &(struct grant){5, FRAME_SIZE, false, 1, {{640, 1280}}}, &packet);
	poll_sender(ends, &packet);
	packet_write_headers(packet.data, &(struct station){0}, &(struct station){0},
			     packet.size - PACKET_HEADERS_SIZE);
	seeds_add(seeds, packet.data + PACKET_HEADERS_SIZE, packet.size - PACKET_HEADERS_SIZE);
	seeds_take(seeds, &packet);
	ends_destroy(ends);
}
