/* A node's end of the link. A thread that writes to a stream also sends what it can, while the
 * bytes are in its cache. The poller does the rest: heartbeats, and going on when a grant comes.
 * It wakes often only while some stream is held up. One lock covers the device and the senders. */
#include "weir/dataplane/link/uplink.h"

#include <sys/queue.h>

#include "dataplane/link/driver.h"
#include "dataplane/link/host.h"
#include "dataplane/stream/sender.h"

/* Streams take turns of this many frames. */
#define TURN_FRAMES 16
/* A writer copies this much before it sends. */
#define WRITE_STEP (256 * KIB)
/* How soon a blocked writer sees that its job has failed. */
#define JOB_CHECK_NS (20 * NS_PER_MS)

/* A local ring is deep and loses nothing, while a network's window is a round trip or two. */
#define LOCAL_PROBE_NS (20 * NS_PER_MS)
#define LOCAL_NAP_NS (500 * NS_PER_US)
#define NETWORK_PROBE_NS (2 * NS_PER_MS)
#define NETWORK_NAP_NS (50 * NS_PER_US)

struct outflow {
	struct stream_writer writer;
	TAILQ_ENTRY(outflow) siblings;
	struct uplink *uplink;
	struct job *job;
	struct stage_id id;
	unsigned stream;
	struct station appliance;
	struct sender *sender;
	uint8_t *slabs[2];
	pthread_cond_t granted;
};

struct uplink {
	struct device *device;
	struct span secret;
	pthread_mutex_t lock;
	TAILQ_HEAD(, outflow) outflows;
	uint64_t now_ns;	/* of the pass that is under way */
	uint64_t wake_ns;	/* when the poller will next look by itself */
	bool congested;		/* the device took less than it was given */
	uint64_t frames_resent; /* by the outflows that have been closed */
	struct driver driver;
};

static enum verdict on_frame(struct uplink *uplink, struct frame *frame)
{
	struct outflow *outflow;

	TAILQ_FOREACH (outflow, &uplink->outflows, siblings) {
		if (outflow->stream != frame->header.stream ||
		    !stage_id_equal(&outflow->id, &frame->header.id))
			continue;
		pthread_cond_signal(&outflow->granted);
		return sender_on_frame(outflow->sender, frame, uplink->driver.scratch,
				       uplink->now_ns);
	}
	return VERDICT_STRAY;
}

static void on_datagram(void *context, struct span datagram, const struct station *from)
{
	struct uplink *uplink = context;
	struct frame frame;

	(void)from;
	while (driver_next_frame(&uplink->driver, &datagram, &frame))
		uplink->driver.verdicts[on_frame(uplink, &frame)]++;
}

/* Returns the number of frames that were sent. */
static size_t take_turn(struct uplink *uplink, struct outflow *outflow)
{
	struct device *device = uplink->device;
	size_t count = 0;

	while (count < TURN_FRAMES && sender_deadline_ns(outflow->sender) <= uplink->now_ns) {
		uint8_t *out = device->operations->reserve(device, 0, &outflow->appliance);

		if (!out) {
			uplink->congested = true;
			break;
		}

		size_t size = sender_poll_frame(outflow->sender, out, uplink->now_ns);

		device->operations->commit(device, 0, size);
		if (size == 0)
			break;
		outflow->job->counters.wire_bytes += PACKET_HEADERS_SIZE + size;
		count++;
	}
	uplink->driver.frames_sent += count;
	return count;
}

/* Takes what has arrived and sends what is due. Returns whether it sent anything. */
static bool pump(struct uplink *uplink)
{
	struct device *device = uplink->device;
	struct outflow *outflow;
	size_t total = 0;
	size_t count;

	uplink->now_ns = clock_now_ns();
	uplink->congested = false;
	/* Bounded, so that a flood cannot keep the lock. */
	for (int i = 0; i < 64 && device->operations->receive(device, 0, on_datagram, uplink); i++)
		;
	do {
		count = 0;
		TAILQ_FOREACH (outflow, &uplink->outflows, siblings)
			count += take_turn(uplink, outflow);
		total += count;
	} while (count && !uplink->congested);
	uplink->congested |= !device->operations->flush(device, 0);

	/* The first stream may have filled the device, so it goes last next time. */
	outflow = TAILQ_FIRST(&uplink->outflows);
	if (outflow && total) {
		TAILQ_REMOVE(&uplink->outflows, outflow, siblings);
		TAILQ_INSERT_TAIL(&uplink->outflows, outflow, siblings);
	}
	return total > 0;
}

/* When the next pump is due, after one that did or did not send. */
static uint64_t next_pump_ns(struct uplink *uplink, bool sent)
{
	struct device *device = uplink->device;
	uint64_t nap_ns = driver_next_nap_ns(&uplink->driver, sent,
					     device->local ? LOCAL_NAP_NS : NETWORK_NAP_NS);
	uint64_t due_ns = uplink->now_ns + DRIVER_IDLE_NS;
	struct outflow *outflow;

	if (uplink->congested && !TAILQ_EMPTY(&uplink->outflows))
		return uplink->now_ns + nap_ns;
	TAILQ_FOREACH (outflow, &uplink->outflows, siblings) {
		due_ns = MIN(due_ns, sender_deadline_ns(outflow->sender));
		if (sender_awaits_grant(outflow->sender) && !device->operations->descriptor)
			due_ns = MIN(due_ns, uplink->now_ns + nap_ns);
	}
	return due_ns;
}

static void *run_poller(void *argument)
{
	struct uplink *uplink = argument;

	driver_introduce("weir-uplink");
	while (!uplink->driver.stopping) {
		pthread_mutex_lock(&uplink->lock);

		uint64_t wake_ns = uplink->wake_ns = next_pump_ns(uplink, pump(uplink));

		pthread_mutex_unlock(&uplink->lock);

		uint64_t now_ns = clock_now_ns();

		driver_sleep(&uplink->driver, 1, wake_ns - MIN(now_ns, wake_ns));
	}
	return NULL;
}

/* Pumps in the caller's thread, and leaves the rest to the poller. The lock is held. */
static void pump_and_hand_over(struct uplink *uplink)
{
	pump(uplink);

	uint64_t due_ns = next_pump_ns(uplink, true);

	if (due_ns < uplink->wake_ns) {
		uplink->wake_ns = due_ns;
		driver_wake(&uplink->driver);
	}
}

int uplink_open(const struct link_settings *settings, struct uplink **uplink, struct error *err)
{
	struct device *device;

	TRY(device_open(settings, 0, &device, err));

	struct uplink *opened = memory_zalloc(NULL, sizeof(*opened));

	opened->device = device;
	opened->secret = secret_copy(device, settings->secret);
	pthread_mutex_init(&opened->lock, NULL);
	TAILQ_INIT(&opened->outflows);

	int cpu = device->numa_node < 0 ? -1 : (int)host_pick_cpu(0, device->numa_node);
	int rc = driver_start(&opened->driver, device, cpu, run_poller, opened, err);

	if (rc < 0) {
		uplink_close(opened);
		return rc;
	}
	*uplink = opened;
	return 0;
}

void uplink_redirect(struct uplink *uplink)
{
	uplink->device->has_stale_peer = true;
}

void uplink_close(struct uplink *uplink)
{
	driver_stop(&uplink->driver);
	uplink->device->operations->close(uplink->device);
	secret_free(uplink->secret);
	pthread_mutex_destroy(&uplink->lock);
	memory_free(NULL, uplink);
}

struct link_counters uplink_counters(struct uplink *uplink)
{
	struct link_counters counters = {0};
	struct outflow *outflow;

	driver_add_counters(&uplink->driver, &counters);
	pthread_mutex_lock(&uplink->lock);
	counters.frames_resent = uplink->frames_resent;
	TAILQ_FOREACH (outflow, &uplink->outflows, siblings)
		counters.frames_resent += sender_frames_resent(outflow->sender);
	pthread_mutex_unlock(&uplink->lock);
	return counters;
}

/* Waits until the send buffer has room, or with `for_end` until the receiver has everything. The
 * lock is held. */
static int await(struct outflow *outflow, bool for_end, struct error *err)
{
	struct uplink *uplink = outflow->uplink;

	for (;;) {
		TRY(job_check(outflow->job, err));

		/* By the last pump's time, since an answer may have been waiting ever since. */
		int complete = sender_check(outflow->sender, uplink->now_ns, err);

		TRY(complete);
		if (for_end ? complete : sender_room(outflow->sender) > 0)
			return 0;

		uint64_t until_ns = clock_now_ns() + JOB_CHECK_NS;
		struct timespec until = {(time_t)(until_ns / NS_PER_S),
					 (long)(until_ns % NS_PER_S)};

		pthread_cond_clockwait(&outflow->granted, &uplink->lock, CLOCK_MONOTONIC, &until);
	}
}

static int write_stream(struct stream_writer *writer, const void *bytes, size_t size,
			struct error *err)
{
	struct outflow *outflow = CONTAINER_OF(writer, struct outflow, writer);
	struct uplink *uplink = outflow->uplink;
	int rc = 0;

	pthread_mutex_lock(&uplink->lock);
	for (size_t done = 0; done < size && (rc = await(outflow, false, err)) == 0;) {
		size_t step = MIN(MIN(size - done, WRITE_STEP), sender_room(outflow->sender));

		pthread_mutex_unlock(&uplink->lock);
		sender_copy(outflow->sender, (const uint8_t *)bytes + done, step);
		pthread_mutex_lock(&uplink->lock);
		sender_commit(outflow->sender, step, clock_now_ns());
		if (sender_deadline_ns(outflow->sender) < uplink->wake_ns ||
		    sender_awaits_grant(outflow->sender))
			pump_and_hand_over(uplink);
		done += step;
	}
	pthread_mutex_unlock(&uplink->lock);
	return rc;
}

struct outflow *outflow_open(struct uplink *uplink, struct job *job, const struct stage_id *id,
			     unsigned stream, const struct sockaddr_in *appliance)
{
	struct outflow *outflow = memory_alloc(NULL, sizeof(*outflow));
	struct sender_settings settings = {
		.id = *id,
		.stream = stream,
		.secret = uplink->secret,
		.frame_size = uplink->device->frame_size,
		.probe_ns = uplink->device->local ? LOCAL_PROBE_NS : NETWORK_PROBE_NS,
		.halves = {slab_alloc(&job->budget), slab_alloc(&job->budget)},
		.half_size = SLAB_SIZE,
	};

	*outflow = (struct outflow){
		.writer = {write_stream},
		.uplink = uplink,
		.job = job,
		.id = *id,
		.stream = stream,
		.sender = sender_create(&settings, clock_now_ns()),
		.slabs = {settings.halves[0], settings.halves[1]},
		.granted = PTHREAD_COND_INITIALIZER,
	};
	if (!uplink->device->local)
		outflow->appliance = (struct station){.port = appliance->sin_port,
						      .address = appliance->sin_addr};
	pthread_mutex_lock(&uplink->lock);
	TAILQ_INSERT_TAIL(&uplink->outflows, outflow, siblings);
	pump_and_hand_over(uplink);
	pthread_mutex_unlock(&uplink->lock);
	return outflow;
}

struct stream_writer *outflow_writer(struct outflow *outflow)
{
	return &outflow->writer;
}

int outflow_finish(struct outflow *outflow, struct error *err)
{
	struct uplink *uplink = outflow->uplink;

	/* A stream that a failed job cut short must never look whole. */
	TRY(job_check(outflow->job, err));
	pthread_mutex_lock(&uplink->lock);
	sender_end(outflow->sender);
	pump_and_hand_over(uplink);

	int rc = await(outflow, true, err);

	pthread_mutex_unlock(&uplink->lock);
	return rc;
}

void outflow_close(struct outflow *outflow)
{
	struct uplink *uplink = outflow->uplink;

	pthread_mutex_lock(&uplink->lock);
	TAILQ_REMOVE(&uplink->outflows, outflow, siblings);
	uplink->frames_resent += sender_frames_resent(outflow->sender);
	pthread_mutex_unlock(&uplink->lock);
	sender_destroy(outflow->sender);
	for (size_t i = 0; i < COUNT_OF(outflow->slabs); i++)
		slab_free(&outflow->job->budget, outflow->slabs[i]);
	pthread_cond_destroy(&outflow->granted);
	memory_free(NULL, outflow);
}
