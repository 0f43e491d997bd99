#include "dataplane/exec/gather.h"

#define INLET_ROOM_MIN (64 * KIB)
#define INLET_ROOM_MAX (1 * MIB)
#define CHUNKS_PER_STEP 16

static const uint8_t stream_header[8] = {'W', 'R', 'O', 'W', 1, BATCH_CODEC_VERSION};

/* One stream. Any thread may feed it, and one shard decodes it. */
struct inlet {
	pthread_mutex_t lock;
	struct buffer arrived; /* under the lock */
	bool ended;	       /* under the lock */

	struct buffer taken;
	size_t decoded; /* bytes of `taken` */
	bool has_header;
	bool is_done;
};

struct gather {
	struct stream_consumer consumer;
	struct job *job;
	struct shape shape;
	struct row_sink *sink;
	size_t inlet_room;
	struct batch_decoder **decoders; /* one for each shard */
	atomic_uint open_count;
	unsigned inlet_count;
	struct inlet inlets[];
};

static int send_batch(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *err)
{
	struct row_sender *sender = CONTAINER_OF(sink, struct row_sender, sink);
	struct buffer *chunk = &sender->chunks[worker];

	for (size_t first = 0; first < batch->rows;) {
		chunk->size = 0;
		first += chunk_write(batch, first, chunk);
		pthread_mutex_lock(&sender->lock);
		int rc = sender->writer->write(sender->writer, chunk->data, chunk->size, err);
		pthread_mutex_unlock(&sender->lock);
		TRY(rc);
	}
	return 0;
}

int row_sender_init(struct row_sender *sender, struct job *job, struct stream_writer *writer,
		    struct error *err)
{
	*sender = (struct row_sender){{send_batch}, job, writer};
	pthread_mutex_init(&sender->lock, NULL);
	sender->chunks = memory_alloc(&job->budget, job->workers * sizeof(*sender->chunks));
	for (unsigned i = 0; i < job->workers; i++)
		sender->chunks[i] = (struct buffer){.budget = &job->budget};
	return writer->write(writer, stream_header, sizeof(stream_header), err);
}

void row_sender_free(struct row_sender *sender)
{
	for (unsigned i = 0; i < sender->job->workers; i++)
		buffer_free(&sender->chunks[i]);
	memory_free(&sender->job->budget, sender->chunks);
	pthread_mutex_destroy(&sender->lock);
}

static struct inlet *lock_inlet(struct stream_consumer *consumer, unsigned stream)
{
	struct inlet *inlet = &CONTAINER_OF(consumer, struct gather, consumer)->inlets[stream];

	pthread_mutex_lock(&inlet->lock);
	return inlet;
}

static int feed(struct stream_consumer *consumer, unsigned stream, const void *bytes, size_t size,
		struct error *err)
{
	struct inlet *inlet = lock_inlet(consumer, stream);

	buffer_append(&inlet->arrived, bytes, size);
	pthread_mutex_unlock(&inlet->lock);
	return budget_check(inlet->arrived.budget, err);
}

static int end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	struct inlet *inlet = lock_inlet(consumer, stream);

	(void)err;
	inlet->ended = true;
	pthread_mutex_unlock(&inlet->lock);
	return 0;
}

static size_t room(struct stream_consumer *consumer, unsigned stream)
{
	size_t most = CONTAINER_OF(consumer, struct gather, consumer)->inlet_room;
	struct inlet *inlet = lock_inlet(consumer, stream);
	size_t waiting = inlet->arrived.size;

	pthread_mutex_unlock(&inlet->lock);
	return most - MIN(waiting, most);
}

static struct span undecoded(const struct inlet *inlet)
{
	return (struct span){inlet->decoded ? inlet->taken.data + inlet->decoded
					    : inlet->taken.data,
			     inlet->taken.size - inlet->decoded};
}

/* Moves what has arrived behind what is left of a chunk. Returns true if no more will come. */
static bool take_arrivals(struct inlet *inlet)
{
	struct span left = undecoded(inlet);

	if (inlet->decoded)
		memmove(inlet->taken.data, left.data, left.size);
	inlet->taken.size = left.size;
	inlet->decoded = 0;
	pthread_mutex_lock(&inlet->lock);
	buffer_append(&inlet->taken, inlet->arrived.data, inlet->arrived.size);
	inlet->arrived.size = 0;
	bool ended = inlet->ended;
	pthread_mutex_unlock(&inlet->lock);
	return ended;
}

static int read_header(struct inlet *inlet, struct error *err)
{
	if (memcmp(inlet->taken.data, stream_header, sizeof(stream_header)) != 0)
		return error_set(err, -EBADMSG, "it does not hold rows of a known version");
	inlet->has_header = true;
	inlet->decoded = sizeof(stream_header);
	return 0;
}

static bool has_chunk(const struct inlet *inlet)
{
	return inlet->has_header && chunk_is_whole(undecoded(inlet));
}

/* Returns 1 with the stream's next batch, 0 if none has come yet, or a negative errno. */
static int next_batch(struct gather *gather, struct inlet *inlet, struct batch_decoder *decoder,
		      struct batch *batch, struct error *err)
{
	bool ended = !has_chunk(inlet) && take_arrivals(inlet);

	if (!inlet->has_header && inlet->taken.size >= sizeof(stream_header))
		TRY(read_header(inlet, err));

	struct span bytes = undecoded(inlet);

	if (has_chunk(inlet)) {
		TRY(chunk_read(decoder, &bytes, batch, err));
		TRY(batch_validate(batch, err));
		inlet->decoded = inlet->taken.size - bytes.size;
		return 1;
	}
	if (ended && (bytes.size > 0 || !inlet->has_header))
		return error_set(err, -EBADMSG, "it is cut short");
	inlet->is_done = ended;
	gather->open_count -= ended;
	return 0;
}

/* Returns how many batches it passed on. */
static int step_inlet(struct gather *gather, unsigned stream, unsigned shard, struct error *err)
{
	struct batch_decoder **decoder = &gather->decoders[shard];
	struct inlet *inlet = &gather->inlets[stream];
	int count = 0;

	if (!*decoder)
		*decoder = batch_decoder_create(&gather->job->budget, gather->shape.types,
						gather->shape.width);
	for (; count < CHUNKS_PER_STEP && !inlet->is_done; count++) {
		struct batch batch;
		int rc = next_batch(gather, inlet, *decoder, &batch, err);

		if (rc < 0)
			error_prefix(err, "stream %u", stream);
		if (rc <= 0)
			return rc < 0 ? rc : count;
		gather->job->counters.tuples_merged += batch.rows;
		TRY(gather->sink->push(gather->sink, shard, &batch, err));
	}
	return count;
}

static int step(struct stream_consumer *consumer, unsigned shard, struct error *err)
{
	struct gather *gather = CONTAINER_OF(consumer, struct gather, consumer);
	bool busy = false;

	TRY(job_check(gather->job, err));
	for (unsigned stream = shard; stream < gather->inlet_count;
	     stream += gather->job->workers) {
		int count = step_inlet(gather, stream, shard, err);

		TRY(count);
		busy |= count > 0;
	}
	if (gather->open_count == 0)
		return CONSUMER_DONE;
	return busy ? CONSUMER_BUSY : CONSUMER_WAITING;
}

static void destroy(struct stream_consumer *consumer)
{
	struct gather *gather = CONTAINER_OF(consumer, struct gather, consumer);

	for (unsigned i = 0; i < gather->inlet_count; i++) {
		buffer_free(&gather->inlets[i].arrived);
		buffer_free(&gather->inlets[i].taken);
		pthread_mutex_destroy(&gather->inlets[i].lock);
	}
	for (unsigned i = 0; i < gather->job->workers; i++)
		batch_decoder_destroy(gather->decoders[i]);
	memory_free(&gather->job->budget, gather->decoders);
	memory_free(&gather->job->budget, gather);
}

struct stream_consumer *gather_create(struct job *job, struct shape shape, unsigned stream_count,
				      struct row_sink *sink)
{
	struct budget *budget = &job->budget;
	struct gather *gather =
		memory_alloc(budget, sizeof(*gather) + stream_count * sizeof(struct inlet));
	size_t share = budget_room(budget) / 16 / MAX(stream_count, 1);

	*gather = (struct gather){
		.consumer =
			{.feed = feed, .end = end, .room = room, .step = step, .destroy = destroy},
		.job = job,
		.shape = shape,
		.sink = sink,
		.inlet_room = MAX(MIN(share, INLET_ROOM_MAX), INLET_ROOM_MIN),
		.decoders = memory_zalloc(budget, job->workers * sizeof(*gather->decoders)),
		.open_count = stream_count,
		.inlet_count = stream_count,
	};
	for (unsigned i = 0; i < stream_count; i++) {
		gather->inlets[i] =
			(struct inlet){.arrived.budget = budget, .taken.budget = budget};
		pthread_mutex_init(&gather->inlets[i].lock, NULL);
	}
	return &gather->consumer;
}
