#include "weir/dataplane/stream/playback.h"

#include <stdio.h>

#include "dataplane/stream/packet.h"
#include "dataplane/stream/receiver.h"

struct played_stream {
	struct receiver *receiver;
	char name[32];
};

struct playback {
	struct stage_id id;
	struct span secret;
	struct stream_consumer *consumer;
	struct credit_pool pool; /* never drawn on, since nothing is granted */
	struct credit_stage credit;
	uint64_t verdicts[VERDICT_COUNT];
	unsigned stream_count; /* one past the highest that had a sound frame */
	struct played_stream streams[STREAMS_MAX];
	uint8_t scratch[FRAME_SIZE_MAX];
};

bool playback_datagram(struct span packet, struct span *datagram)
{
	struct station from;
	struct station to;

	return packet_read(packet, &from, &to, datagram);
}

bool playback_next_frame(struct span *datagram, struct captured_frame *frame)
{
	struct frame next;

	if (!frame_next(datagram, &next))
		return false;
	*frame = (struct captured_frame){next.bytes, next.header.id, next.header.stream,
					 next.header.encrypted};
	return true;
}

static struct frame frame_of(const struct captured_frame *captured)
{
	struct span bytes = captured->bytes;
	struct frame frame = {0};

	frame_next(&bytes, &frame);
	return frame;
}

static void describe_body(const struct frame *frame, struct buffer *text)
{
	uint64_t offset = frame->header.offset;
	struct grant grant;
	uint64_t digest;

	if (frame->header.kind == FRAME_END && frame->body.size == sizeof(digest)) {
		memcpy(&digest, frame->body.data, sizeof(digest));
		buffer_printf(text, " digest=%016" PRIx64, digest);
	}
	if (frame->header.kind == FRAME_GRANT && grant_read(frame->body, &grant)) {
		buffer_printf(text, " seen=%" PRIu64 "%s", grant.seen_sequence,
			      grant.complete ? " complete" : "");
		for (size_t i = 0; i < grant.range_count; i++)
			buffer_printf(text, " has=%" PRIu64 "-%" PRIu64,
				      offset + grant.ranges[i].start, offset + grant.ranges[i].end);
	}
}

void playback_describe(const struct captured_frame *frame, struct span secret, struct buffer *text)
{
	static const char *const kinds[] = {"data", "status", "end", "grant"};
	static const char *const extents[] = {"wants", "wants", "size", "limit"};
	struct frame parsed = frame_of(frame);
	const struct frame_header *header = &parsed.header;

	buffer_printf(text, "stage=");
	for (size_t i = 0; i < sizeof(frame->id.bytes); i++)
		buffer_printf(text, "%02x", frame->id.bytes[i]);
	buffer_printf(text, " stream=%u %s sequence=%" PRIu64 " offset=%" PRIu64 " %s=%" PRIu64,
		      frame->stream, kinds[header->kind], header->sequence, header->offset,
		      extents[header->kind], header->offset + header->extent);
	if (header->kind == FRAME_DATA)
		buffer_printf(text, " bytes=%zu", frame->bytes.size - FRAME_OVERHEAD);
	if (frame->encrypted && secret.size == 0) {
		buffer_printf(text, " encrypted");
		return;
	}

	struct frame_key *key =
		frame->encrypted ? frame_key_derive(secret, &frame->id, frame->stream) : NULL;
	uint8_t *scratch = memory_alloc(NULL, frame->bytes.size);

	if (frame_open(&parsed, key, scratch))
		describe_body(&parsed, text);
	else
		buffer_printf(text, " damaged");
	memory_free(NULL, scratch);
	frame_key_free(key);
}

struct playback *playback_create(const struct stage_id *id, struct span secret,
				 struct stream_consumer *consumer)
{
	struct playback *playback = memory_zalloc(NULL, sizeof(*playback));

	playback->id = *id;
	playback->secret = secret;
	playback->consumer = consumer;
	playback->credit.pool = &playback->pool;
	return playback;
}

void playback_destroy(struct playback *playback)
{
	for (unsigned i = 0; i < playback->stream_count; i++)
		if (playback->streams[i].receiver)
			receiver_destroy(playback->streams[i].receiver);
	memory_free(NULL, playback);
}

static struct receiver *create_receiver(struct playback *playback,
					const struct captured_frame *frame)
{
	struct played_stream *stream = &playback->streams[frame->stream];
	struct receiver_settings settings = {
		.id = playback->id,
		.stream = frame->stream,
		.secret = frame->encrypted ? playback->secret : (struct span){0},
		.node_name = stream->name,
		.consumer = playback->consumer,
		.credit = &playback->credit,
		.frame_size = FRAME_SIZE_MAX,
		.reorder_size = RECEIVER_REORDER_MAX,
	};

	snprintf(stream->name, sizeof(stream->name), "number %u", frame->stream);
	return receiver_create(&settings, 0);
}

int playback_feed(struct playback *playback, const struct captured_frame *frame, struct error *err)
{
	struct frame parsed = frame_of(frame);

	if (!stage_id_equal(&frame->id, &playback->id) || parsed.header.kind == FRAME_GRANT)
		return 0;
	if (frame->encrypted && playback->secret.size == 0)
		return error_set(err, -EINVAL,
				 "the capture is encrypted, and needs the cluster's secret");

	struct played_stream *stream = &playback->streams[frame->stream];
	struct receiver *receiver = stream->receiver ?: create_receiver(playback, frame);
	int verdict = receiver_on_frame(receiver, &parsed, playback->scratch, 0, err);

	/* A damaged frame may name a stream that never was. */
	if (verdict == VERDICT_DAMAGED && !stream->receiver) {
		receiver_destroy(receiver);
	} else {
		stream->receiver = receiver;
		playback->stream_count = MAX(playback->stream_count, frame->stream + 1);
	}
	TRY(verdict);
	playback->verdicts[verdict]++;
	return 0;
}

int playback_finish(struct playback *playback, unsigned stream_count, struct error *err)
{
	if (playback->verdicts[VERDICT_DAMAGED] && !playback->verdicts[VERDICT_ACCEPTED])
		return error_set(err, -EBADMSG,
				 "no frame in the capture is sound: the secret is wrong, or the "
				 "capture is damaged");
	stream_count = MAX(MAX(stream_count, playback->stream_count), 1);
	for (unsigned i = 0; i < stream_count; i++) {
		const struct receiver *receiver =
			i < playback->stream_count ? playback->streams[i].receiver : NULL;

		if (!receiver || !receiver_is_complete(receiver))
			return error_set(
				err, -EBADMSG,
				"the capture is incomplete: stream %u breaks off after %" PRIu64
				" bytes",
				i, receiver ? receiver_delivered(receiver) : 0);
	}
	return 0;
}
