/* Each poller owns some of the device's queues and at most one shard of each running stage. In a
 * round it empties its queues into the receivers, sends the grants of the streams that it heard
 * last, and steps each stage's consumer once. */
#include "dataplane/link/poller.h"

/* Bursts that a round takes from each queue before it turns to the consumers. */
#define ROUND_BURSTS 16
#define SHORTEST_NAP_NS (50 * NS_PER_US)

static bool has_failed(const struct inflow *inflow)
{
	return inflow->settings.job->rc < 0;
}

static void tap(struct poller *poller, struct inflow *inflow, const struct frame *frame,
		const struct station *from)
{
	size_t size =
		frame_write(poller->tapped + PACKET_HEADERS_SIZE, frame->header, frame->body, NULL);

	packet_write_headers(poller->tapped, from, &poller->intake->device->self, size);
	pthread_mutex_lock(&inflow->tap_lock);
	inflow->settings.tap(inflow->settings.tap_context,
			     (struct span){poller->tapped, PACKET_HEADERS_SIZE + size});
	pthread_mutex_unlock(&inflow->tap_lock);
}

static enum verdict deliver(struct poller *poller, struct inflow *inflow, struct frame *frame,
			    const struct station *from)
{
	struct lane *lane = &inflow->lanes[frame->header.stream];
	struct job *job = inflow->settings.job;
	struct error err;

	pthread_mutex_lock(&lane->lock);

	uint64_t delivered = receiver_delivered(lane->receiver);
	int verdict = has_failed(inflow)
			      ? VERDICT_STRAY
			      : receiver_on_frame(lane->receiver, frame, poller->driver.scratch,
						  poller->now_ns, &err);

	if (verdict < 0) {
		job_fail(job, verdict, &err);
		verdict = VERDICT_ACCEPTED;
	}
	if (verdict == VERDICT_ACCEPTED) {
		lane->node = *from;
		atomic_store_explicit(&lane->queue, poller->queue, memory_order_relaxed);
		job->counters.wire_bytes += PACKET_HEADERS_SIZE + frame->bytes.size;
		if (receiver_delivered(lane->receiver) > delivered)
			atomic_store_explicit(&inflow->last_data_ns, poller->now_ns,
					      memory_order_relaxed);
		if (inflow->settings.tap)
			tap(poller, inflow, frame, from);
	}
	pthread_mutex_unlock(&lane->lock);
	return verdict;
}

static enum verdict on_frame(struct poller *poller, struct frame *frame, const struct station *from)
{
	for (unsigned i = 0; i < poller->inflows->len; i++) {
		struct inflow *inflow = poller->inflows->pdata[i];

		if (stage_id_equal(&inflow->settings.id, &frame->header.id) &&
		    frame->header.stream < inflow->settings.stream_count)
			return deliver(poller, inflow, frame, from);
	}
	return VERDICT_STRAY;
}

static void on_datagram(void *context, struct span datagram, const struct station *from)
{
	struct poller *poller = context;
	struct frame frame;

	while (driver_next_frame(&poller->driver, &datagram, &frame))
		poller->driver.verdicts[on_frame(poller, &frame, from)]++;
}

/* Sends a stream's grant if one is due, and with `drained` fails a stream that is silent. */
static void serve_lane(struct poller *poller, struct inflow *inflow, struct lane *lane,
		       bool drained)
{
	struct device *device = poller->intake->device;
	struct error err;
	uint8_t *out;

	pthread_mutex_lock(&lane->lock);

	unsigned queue = lane->queue;
	int rc = drained ? receiver_check(lane->receiver, poller->now_ns, &err) : 0;

	if (rc < 0)
		job_fail(inflow->settings.job, rc, &err);
	if ((poller->queue_mask >> queue & 1) && receiver_poll(lane->receiver, poller->now_ns) &&
	    (out = device->operations->reserve(device, queue, &lane->node))) {
		device->operations->commit(device, queue,
					   receiver_write_grant(lane->receiver, out));
		poller->driver.frames_sent++;
	}
	pthread_mutex_unlock(&lane->lock);
}

static void serve_lanes(struct poller *poller, struct inflow *inflow, bool drained)
{
	for (unsigned i = 0; i < inflow->settings.stream_count && !has_failed(inflow); i++)
		if (poller->queue_mask >> inflow->lanes[i].queue & 1)
			serve_lane(poller, inflow, &inflow->lanes[i], drained);
}

static void refresh_inflows(struct poller *poller)
{
	struct intake *intake = poller->intake;

	if (poller->version == intake->version)
		return;
	pthread_mutex_lock(&intake->lock);
	g_ptr_array_set_size(poller->inflows, 0);
	g_ptr_array_extend(poller->inflows, intake->inflows, NULL, NULL);
	poller->version = intake->version;
	pthread_cond_broadcast(&intake->changed);
	pthread_mutex_unlock(&intake->lock);
}

/* Returns whether anything arrived. */
static bool exchange_frames(struct poller *poller)
{
	struct device *device = poller->intake->device;
	uint32_t queues = device->queues & poller->queue_mask;
	bool arrived = false;
	size_t count = 1;

	for (int burst = 0; burst < ROUND_BURSTS && count; burst++) {
		refresh_inflows(poller);
		poller->now_ns = clock_now_ns();
		count = 0;
		for (uint32_t left = queues; left; left &= left - 1) {
			poller->queue = (unsigned)__builtin_ctz(left);
			count += device->operations->receive(device, poller->queue, on_datagram,
							     poller);
		}
		/* Silence is judged once the frames that were waiting have been read. */
		for (unsigned i = 0; i < poller->inflows->len; i++)
			serve_lanes(poller, poller->inflows->pdata[i],
				    count == 0 || burst == ROUND_BURSTS - 1);
		for (uint32_t left = queues; left; left &= left - 1)
			device->operations->flush(device, (unsigned)__builtin_ctz(left));
		arrived |= count > 0;
	}
	return arrived;
}

/* Returns whether the consumer did some work. */
static bool step(struct poller *poller, struct inflow *inflow)
{
	struct stream_consumer *consumer = inflow->settings.consumer;
	struct intake *intake = poller->intake;
	unsigned shard = (poller->number + inflow->rotation) % intake->poller_count;
	struct error err;

	if (inflow->settled || shard >= inflow->settings.job->workers)
		return false;

	int state = job_check(inflow->settings.job, &err);

	if (state == 0)
		state = consumer->step(consumer, shard, &err);
	if (state == CONSUMER_WAITING || state == CONSUMER_BUSY)
		return state == CONSUMER_BUSY;
	if (state < 0)
		job_fail(inflow->settings.job, state, &err);
	pthread_mutex_lock(&intake->lock);
	inflow->settled = true;
	pthread_cond_broadcast(&intake->changed);
	pthread_mutex_unlock(&intake->lock);
	return false;
}

static void rest(struct poller *poller, bool was_working)
{
	struct driver *driver = &poller->driver;
	uint32_t queues = driver->device->queues & poller->queue_mask;
	bool idle = poller->inflows->len == 0;
	uint64_t nap_ns = driver_next_nap_ns(driver, was_working || idle, SHORTEST_NAP_NS);

	/* In the middle of a flow, waking for each frame would cost more than the frame does. */
	driver_sleep(driver, was_working ? 0 : queues, idle ? DRIVER_IDLE_NS : nap_ns);
}

void *poller_run(void *argument)
{
	struct poller *poller = argument;
	bool was_working = false;

	driver_introduce("weir-poller");
	while (!poller->driver.stopping) {
		bool worked = exchange_frames(poller);

		for (unsigned i = 0; i < poller->inflows->len; i++)
			worked |= step(poller, poller->inflows->pdata[i]);
		if (!worked)
			rest(poller, was_working && poller->inflows->len);
		was_working = worked;
	}
	return NULL;
}
