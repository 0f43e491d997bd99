/* The sender keeps its data frames in flight in the order that they were sent. A grant says which
 * bytes have arrived and the highest sequence number among the frames that have, so a frame that
 * was sent before that one and is missing was lost. Nothing else causes a resend: a timer only
 * sends a small status frame, whose answer shows whether the last frames were lost or just late. */
#include "dataplane/stream/sender.h"

#include "dataplane/stream/digest.h"
#include "weir/storage/base/memory.h"

#define PIECES_MAX 1024
#define HEARTBEAT_NS (100 * NS_PER_MS)
/* Small writes wait for this much company, or this long. */
#define PUSH_BYTES (8 * KIB)
#define PUSH_DELAY_NS (5 * NS_PER_MS)
/* One frame lost this often in a row, and for this long, will never arrive. */
#define HOPELESS_LOSSES 32
#define HOPELESS_NS (3 * NS_PER_S)

/* A data frame. A resend has the same offset and size. */
struct piece {
	uint64_t offset;
	uint64_t sequence;
	size_t size;
};

struct piece_queue {
	size_t first;
	size_t count;
	struct piece pieces[PIECES_MAX];
};

struct sender {
	XXH3_state_t digest;
	struct sender_settings settings;
	struct frame_key *key;

	/* Offsets in the stream. */
	uint64_t acknowledged;
	uint64_t sent;
	uint64_t pushed; /* bytes before this should go without waiting for more */
	uint64_t written;
	uint64_t announced; /* how far the receiver has been told that the sender wants to go */
	uint64_t limit;

	uint64_t sequence;
	uint64_t grant_sequence;
	bool ended;
	bool end_sent; /* after the last of the data */
	bool complete;

	uint64_t push_at_ns;
	uint64_t last_sent_ns;
	uint64_t probe_wait_ns;
	uint64_t heard_ns;

	/* Of the frame at `acknowledged`. */
	unsigned head_losses;
	size_t head_size;
	uint64_t head_first_lost_ns;

	uint64_t frames_resent;
	struct piece_queue flight;
	/* Earliest bytes first: a full port drops the end of a burst, and the receiver can do
	 * nothing without those. */
	struct piece_queue lost;
};

static struct piece *queue_at(struct piece_queue *queue, size_t index)
{
	return &queue->pieces[(queue->first + index) % PIECES_MAX];
}

static void queue_push(struct piece_queue *queue, struct piece piece)
{
	*queue_at(queue, queue->count++) = piece;
}

/* Keeps a queue in the order of its offsets. */
static void queue_insert(struct piece_queue *queue, struct piece piece)
{
	size_t index = queue->count++;

	for (; index > 0 && queue_at(queue, index - 1)->offset > piece.offset; index--)
		*queue_at(queue, index) = *queue_at(queue, index - 1);
	*queue_at(queue, index) = piece;
}

static struct piece queue_pop(struct piece_queue *queue)
{
	struct piece piece = *queue_at(queue, 0);

	queue->first = (queue->first + 1) % PIECES_MAX;
	queue->count--;
	return piece;
}

struct sender *sender_create(const struct sender_settings *settings, uint64_t now_ns)
{
	struct sender *sender = memory_zalloc(NULL, sizeof(*sender));

	sender->settings = *settings;
	sender->key = frame_key_derive(settings->secret, &settings->id, settings->stream);
	sender->probe_wait_ns = settings->probe_ns;
	sender->heard_ns = now_ns;
	XXH3_64bits_reset(&sender->digest);
	return sender;
}

void sender_destroy(struct sender *sender)
{
	frame_key_free(sender->key);
	memory_free(NULL, sender);
}

/* Where the buffer keeps `offset`. Cuts `size` to what lies there in one piece. */
static uint8_t *locate(const struct sender *sender, uint64_t offset, size_t *size)
{
	size_t half_size = sender->settings.half_size;

	*size = MIN(*size, half_size - offset % half_size);
	return sender->settings.halves[offset / half_size % 2] + offset % half_size;
}

size_t sender_room(const struct sender *sender)
{
	return 2 * sender->settings.half_size - (sender->written - sender->acknowledged);
}

void sender_copy(struct sender *sender, const void *bytes, size_t size)
{
	XXH3_64bits_update(&sender->digest, bytes, size);
	for (size_t done = 0, part; done < size; done += part) {
		part = size - done;

		uint8_t *place = locate(sender, sender->written + done, &part);

		memcpy(place, (const uint8_t *)bytes + done, part);
	}
}

void sender_commit(struct sender *sender, size_t size, uint64_t now_ns)
{
	if (sender->pushed == sender->written)
		sender->push_at_ns = now_ns + PUSH_DELAY_NS;
	sender->written += size;
	if (sender->written - sender->pushed >= PUSH_BYTES)
		sender->pushed = sender->written;
}

void sender_end(struct sender *sender)
{
	sender->pushed = sender->written;
	sender->ended = true;
}

static bool has_arrived(const struct sender *sender, const struct grant *grant, uint64_t offset)
{
	if (offset < sender->acknowledged)
		return true;
	offset -= sender->acknowledged;
	for (size_t i = 0; i < grant->range_count && grant->ranges[i].start <= offset; i++)
		if (offset < grant->ranges[i].end)
			return true;
	return false;
}

static void find_losses(struct sender *sender, const struct grant *grant, uint64_t now_ns)
{
	while (sender->flight.count &&
	       queue_at(&sender->flight, 0)->sequence <= grant->seen_sequence) {
		struct piece piece = queue_pop(&sender->flight);

		if (has_arrived(sender, grant, piece.offset))
			continue;
		queue_insert(&sender->lost, piece);
		if (piece.offset == sender->acknowledged && sender->head_losses++ == 0) {
			sender->head_first_lost_ns = now_ns;
			sender->head_size = piece.size + FRAME_OVERHEAD;
		}
	}
}

enum verdict sender_on_frame(struct sender *sender, struct frame *frame, uint8_t *scratch,
			     uint64_t now_ns)
{
	const struct frame_header *header = &frame->header;
	struct grant grant;

	if (header->kind != FRAME_GRANT)
		return VERDICT_STRAY;
	if (!frame_open(frame, sender->key, scratch) || !grant_read(frame->body, &grant))
		return VERDICT_DAMAGED;
	/* A grant says all that earlier ones did, so one that was overtaken is of no use. */
	if (header->sequence <= sender->grant_sequence)
		return VERDICT_REPLAYED;
	if (header->offset > sender->sent || header->offset < sender->acknowledged)
		return VERDICT_DAMAGED;

	if (header->offset > sender->acknowledged)
		sender->head_losses = 0;
	sender->grant_sequence = header->sequence;
	sender->heard_ns = now_ns;
	sender->acknowledged = header->offset;
	sender->limit = MAX(sender->limit, header->offset + header->extent);
	sender->settings.frame_size = MIN(sender->settings.frame_size, grant.frame_size);
	sender->complete = grant.complete && sender->ended;
	find_losses(sender, &grant, now_ns);
	return VERDICT_ACCEPTED;
}

static size_t write_frame(struct sender *sender, uint8_t *out, enum frame_kind kind,
			  uint64_t offset, struct span body, uint64_t now_ns)
{
	struct frame_header header = {
		.kind = kind,
		.stream = (uint16_t)sender->settings.stream,
		.id = sender->settings.id,
		.sequence = ++sender->sequence,
		.offset = offset,
		.extent = (uint32_t)(sender->pushed - offset),
	};

	sender->announced = sender->pushed;
	sender->last_sent_ns = now_ns;
	return frame_write(out, header, body, sender->key);
}

static size_t write_data(struct sender *sender, uint8_t *out, struct piece piece, uint64_t now_ns)
{
	const uint8_t *bytes = locate(sender, piece.offset, &piece.size);
	size_t size = write_frame(sender, out, FRAME_DATA, piece.offset,
				  (struct span){bytes, piece.size}, now_ns);

	piece.sequence = sender->sequence;
	queue_push(&sender->flight, piece);
	sender->sent = MAX(sender->sent, piece.offset + piece.size);
	sender->probe_wait_ns = sender->settings.probe_ns;
	return size;
}

static size_t write_status(struct sender *sender, uint8_t *out, uint64_t now_ns)
{
	if (!sender->ended)
		return write_frame(sender, out, FRAME_STATUS, sender->sent, (struct span){0},
				   now_ns);

	uint64_t digest = XXH3_64bits_digest(&sender->digest);

	sender->end_sent = sender->sent == sender->written;
	return write_frame(sender, out, FRAME_END, sender->sent,
			   (struct span){&digest, sizeof(digest)}, now_ns);
}

static bool may_send_new_data(const struct sender *sender)
{
	return sender->sent < MIN(sender->pushed, sender->limit) &&
	       sender->flight.count + sender->lost.count < PIECES_MAX;
}

/* The receiver lacks something that it needs in order to go on. */
static bool has_news(const struct sender *sender)
{
	if (sender->sequence == 0)
		return true;
	if (sender->sent == sender->pushed)
		return sender->ended && !sender->end_sent;
	return sender->announced <= sender->limit && sender->pushed > sender->limit;
}

bool sender_awaits_grant(const struct sender *sender)
{
	return !sender->complete &&
	       (sender->ended || sender->sent < sender->pushed || sender_room(sender) == 0);
}

static uint64_t status_due_ns(const struct sender *sender)
{
	bool expects_answer = sender->flight.count || sender_awaits_grant(sender);

	return sender->last_sent_ns + (expects_answer ? sender->probe_wait_ns : HEARTBEAT_NS);
}

size_t sender_poll_frame(struct sender *sender, uint8_t *out, uint64_t now_ns)
{
	if (sender->complete)
		return 0;
	if (now_ns >= sender->push_at_ns)
		sender->pushed = sender->written;
	while (sender->lost.count) {
		struct piece piece = queue_pop(&sender->lost);

		/* It may have been only overtaken, and its place in the buffer used again. */
		if (piece.offset < sender->acknowledged)
			continue;
		sender->frames_resent++;
		return write_data(sender, out, piece, now_ns);
	}
	if (may_send_new_data(sender)) {
		size_t size = MIN(MIN(sender->pushed, sender->limit) - sender->sent,
				  sender->settings.frame_size - FRAME_OVERHEAD);

		return write_data(sender, out, (struct piece){.offset = sender->sent, .size = size},
				  now_ns);
	}
	if (has_news(sender))
		sender->probe_wait_ns = sender->settings.probe_ns;
	else if (now_ns >= status_due_ns(sender))
		sender->probe_wait_ns = MIN(2 * sender->probe_wait_ns, HEARTBEAT_NS);
	else
		return 0;
	return write_status(sender, out, now_ns);
}

uint64_t sender_deadline_ns(const struct sender *sender)
{
	if (sender->complete)
		return UINT64_MAX;
	if (sender->lost.count || may_send_new_data(sender) || has_news(sender))
		return 0;
	if (sender->pushed < sender->written)
		return MIN(status_due_ns(sender), sender->push_at_ns);
	return status_due_ns(sender);
}

uint64_t sender_frames_resent(const struct sender *sender)
{
	return sender->frames_resent;
}

int sender_check(const struct sender *sender, uint64_t now_ns, struct error *err)
{
	if (sender->complete)
		return 1;
	if (now_ns > sender->heard_ns + STREAM_SILENCE_NS)
		return error_set(err, -ETIMEDOUT,
				 "the appliance has not answered on the data link for %" PRIu64
				 " seconds",
				 STREAM_SILENCE_NS / NS_PER_S);
	if (sender->head_losses >= HOPELESS_LOSSES &&
	    now_ns > sender->head_first_lost_ns + HOPELESS_NS)
		return error_set(err, -EMSGSIZE,
				 "frames of %zu bytes never reach the appliance, though small ones "
				 "do: set the link's MTU to what the whole path carries",
				 sender->head_size);
	return 0;
}
