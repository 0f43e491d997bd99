/* The receiver feeds bytes that arrive in order straight from their frame, and holds the others
 * until their gap is filled. It speaks only in grants, each of which carries its whole state, so
 * any of them may be lost. One is due when the sender asks, when a frame has gone missing, and
 * when the sender may go further by a useful step. */
#include "dataplane/stream/receiver.h"

#include "dataplane/stream/digest.h"
#include "dataplane/stream/reorder.h"

/* A stream that misses heartbeats for this long leaves its credit to the others. */
#define LAPSE_NS (250 * NS_PER_MS)
#define STEPS_PER_WINDOW 3

struct receiver {
	XXH3_state_t digest;
	struct receiver_settings settings;
	struct frame_key *key;
	struct credit credit;

	/* Offsets in the stream. */
	uint64_t delivered;
	uint64_t limit;
	uint64_t demand; /* how far the sender wants to go: the size, once it has ended */

	uint64_t sequence;
	uint64_t seen_sequence;
	uint64_t seen_bits; /* bit n stands for seen_sequence - n */
	uint64_t heard_ns;
	uint64_t end_digest;
	bool ended;
	bool complete;
	bool grant_due;

	struct reorder reorder;
};

struct receiver *receiver_create(const struct receiver_settings *settings, uint64_t now_ns)
{
	struct receiver *receiver = memory_zalloc(settings->budget, sizeof(*receiver));

	receiver->settings = *settings;
	receiver->key = frame_key_derive(settings->secret, &settings->id, settings->stream);
	receiver->credit.stage = settings->credit;
	receiver->heard_ns = now_ns;
	receiver->reorder.ring = memory_alloc(settings->budget, settings->reorder_size);
	receiver->reorder.capacity = settings->reorder_size;
	XXH3_64bits_reset(&receiver->digest);
	return receiver;
}

static void give_up_credit(struct receiver *receiver)
{
	credit_keep(&receiver->credit, 0);
	credit_want(&receiver->credit, false);
}

void receiver_destroy(struct receiver *receiver)
{
	struct budget *budget = receiver->settings.budget;

	give_up_credit(receiver);
	frame_key_free(receiver->key);
	memory_free(budget, receiver->reorder.ring);
	memory_free(budget, receiver);
}

/* Returns false if the number has been seen, or is too old to tell. */
static bool note_sequence(struct receiver *receiver, uint64_t sequence)
{
	if (sequence > receiver->seen_sequence) {
		uint64_t step = sequence - receiver->seen_sequence;

		receiver->grant_due |= step > 1;
		receiver->seen_bits = (step < 64 ? receiver->seen_bits << step : 0) | 1;
		receiver->seen_sequence = sequence;
		return true;
	}

	uint64_t age = receiver->seen_sequence - sequence;

	if (age >= 64 || (receiver->seen_bits >> age & 1))
		return false;
	receiver->seen_bits |= UINT64_C(1) << age;
	return true;
}

static int on_data(struct receiver *receiver, uint64_t offset, struct span bytes, struct error *err)
{
	struct stream_consumer *consumer = receiver->settings.consumer;

	if (offset != receiver->delivered) {
		/* What cannot be kept is missing from the next grant, and so is sent again. */
		if (offset > receiver->delivered && bytes.size)
			reorder_put(&receiver->reorder, receiver->delivered, offset, bytes);
		return 0;
	}
	for (; bytes.size; bytes = reorder_take(&receiver->reorder, receiver->delivered)) {
		XXH3_64bits_update(&receiver->digest, bytes.data, bytes.size);
		receiver->delivered += bytes.size;
		TRY(consumer->feed(consumer, receiver->settings.stream, bytes.data, bytes.size,
				   err));
	}
	return 0;
}

static int finish(struct receiver *receiver, struct error *err)
{
	struct stream_consumer *consumer = receiver->settings.consumer;

	if (receiver->delivered != receiver->demand ||
	    XXH3_64bits_digest(&receiver->digest) != receiver->end_digest)
		return error_set(err, -EBADMSG,
				 "the stream from node %s does not match its count and digest",
				 receiver->settings.node_name);
	TRY(consumer->end(consumer, receiver->settings.stream, err));
	receiver->complete = true;
	receiver->grant_due = true;
	return 0;
}

int receiver_on_frame(struct receiver *receiver, struct frame *frame, uint8_t *scratch,
		      uint64_t now_ns, struct error *err)
{
	const struct frame_header *header = &frame->header;

	if (header->kind == FRAME_GRANT)
		return VERDICT_STRAY;
	if (!frame_open(frame, receiver->key, scratch) ||
	    (header->kind == FRAME_END && frame->body.size != sizeof(receiver->end_digest)))
		return VERDICT_DAMAGED;
	if (!note_sequence(receiver, header->sequence))
		return VERDICT_REPLAYED;
	receiver->heard_ns = now_ns;
	receiver->grant_due |= header->kind != FRAME_DATA;
	if (receiver->complete)
		return VERDICT_ACCEPTED;

	receiver->demand = MAX(receiver->demand, header->offset + header->extent);
	if (header->kind == FRAME_DATA) {
		TRY(on_data(receiver, header->offset, frame->body, err));
	} else if (header->kind == FRAME_END) {
		memcpy(&receiver->end_digest, frame->body.data, sizeof(receiver->end_digest));
		receiver->ended = true;
	}
	if (receiver->ended && receiver->delivered >= receiver->demand)
		TRY(finish(receiver, err));
	return VERDICT_ACCEPTED;
}

/* How far the stream could go, given credit. Shared credit goes only to bytes that are waiting,
 * and only as far as could be kept after a loss. */
static uint64_t reach(struct receiver *receiver)
{
	struct stream_consumer *consumer = receiver->settings.consumer;
	uint64_t most = receiver->delivered + UINT32_MAX;

	if (!receiver->credit.stage->pool->per_stream)
		most = MIN(receiver->delivered + receiver->reorder.capacity, receiver->demand);
	if (most <= receiver->limit)
		return most;

	size_t room = consumer->room(consumer, receiver->settings.stream);

	return receiver->delivered + MIN(room, most - receiver->delivered);
}

static void extend_limit(struct receiver *receiver)
{
	size_t unit = receiver->settings.frame_size - FRAME_OVERHEAD;
	uint64_t arrived = receiver->delivered + receiver->reorder.held;
	size_t open = receiver->limit - MIN(arrived, receiver->limit);
	size_t share = credit_want(&receiver->credit, open > 0 || reach(receiver) > arrived);
	size_t window = MAX(share, unit);
	/* While more is sure to arrive, a small step can wait until it has grown. */
	size_t least = open > 0 ? MAX(window / STEPS_PER_WINDOW, unit) : 1;

	credit_keep(&receiver->credit, open);
	if (open + least > window)
		return;

	uint64_t target = reach(receiver);

	target = MIN(target, arrived + window);

	size_t step = target - MIN(target, receiver->limit);

	/* Short of the sender's last byte, grant whole frames. */
	if (target != receiver->demand) {
		if (step < least)
			return;
		if (step > unit)
			step -= step % unit;
	}
	step = credit_take(&receiver->credit, step, unit);
	receiver->limit += step;
	receiver->grant_due |= step > 0;
}

bool receiver_poll(struct receiver *receiver, uint64_t now_ns)
{
	if (receiver->seen_sequence == 0)
		return false;
	if (receiver->complete || now_ns > receiver->heard_ns + LAPSE_NS)
		give_up_credit(receiver);
	else
		extend_limit(receiver);
	return receiver->grant_due;
}

size_t receiver_write_grant(struct receiver *receiver, uint8_t *out)
{
	const struct reorder *reorder = &receiver->reorder;
	uint64_t base = receiver->delivered;
	struct frame_header header = {
		.kind = FRAME_GRANT,
		.stream = (uint16_t)receiver->settings.stream,
		.id = receiver->settings.id,
		.sequence = ++receiver->sequence,
		.offset = base,
		.extent = (uint32_t)(receiver->limit - MIN(base, receiver->limit)),
	};
	struct grant grant = {
		.seen_sequence = receiver->seen_sequence,
		.frame_size = (uint32_t)receiver->settings.frame_size,
		.complete = receiver->complete,
		.range_count = (uint16_t)reorder->range_count,
	};

	for (size_t i = 0; i < reorder->range_count; i++) {
		grant.ranges[i].start = (uint32_t)(reorder->ranges[i].start - base);
		grant.ranges[i].end = (uint32_t)(reorder->ranges[i].end - base);
	}
	receiver->grant_due = false;
	return frame_write(out, header, grant_body(&grant), receiver->key);
}

int receiver_check(const struct receiver *receiver, uint64_t now_ns, struct error *err)
{
	if (receiver->complete || now_ns <= receiver->heard_ns + STREAM_SILENCE_NS)
		return 0;
	return error_set(err, -ETIMEDOUT,
			 "node %s has been silent on the data link for %" PRIu64 " seconds%s",
			 receiver->settings.node_name, STREAM_SILENCE_NS / NS_PER_S,
			 receiver->seen_sequence ? "" : ": check both ends' link settings");
}

uint64_t receiver_delivered(const struct receiver *receiver)
{
	return receiver->delivered;
}

bool receiver_is_complete(const struct receiver *receiver)
{
	return receiver->complete;
}
