/* The appliance's end of the link. Each poller owns some of the device's queues and at most one
 * shard of each running stage. In a round it empties its queues into the receivers, sends the
 * grants of the streams that it heard last, and steps each stage's consumer once.
 *
 * A poller works from its own copy of the list of inflows, so that no round takes a shared lock.
 * It copies the list again when the version changes, and an inflow is freed only when every poller
 * has a version without it. */
#include "weir/dataplane/link/intake.h"

#include <glib.h>

#include "dataplane/link/driver.h"
#include "dataplane/link/host.h"
#include "dataplane/stream/receiver.h"

/* Bursts that a round takes from each queue before it turns to the consumers. */
#define ROUND_BURSTS 16
#define SHORTEST_NAP_NS (50 * NS_PER_US)
#define STAGE_REORDER_BYTES (8 * MIB)
#define STREAM_REORDER_MIN (64 * KIB)

struct lane {
	_Alignas(64) pthread_mutex_t lock; /* a stream can move from one queue to another */
	struct receiver *receiver;
	struct station node;
	atomic_uint queue; /* where it was heard last; written under the lock */
};

struct inflow {
	struct intake *intake;
	struct inflow_settings settings;
	struct credit_stage credit;
	unsigned rotation; /* stages with fewer shards than there are pollers take turns at them */
	_Atomic uint64_t last_data_ns;
	atomic_bool settled; /* done or failed; written under the intake's lock */
	pthread_mutex_t tap_lock;
	struct lane lanes[];
};

struct poller {
	struct intake *intake;
	unsigned number;
	uint32_t queue_mask; /* the queues that are its own, if they exist */
	uint64_t version;    /* written under the intake's lock */
	GPtrArray *inflows;
	unsigned queue; /* that is being read */
	uint64_t now_ns;
	struct driver driver;
	uint8_t tapped[PACKET_HEADERS_SIZE + FRAME_SIZE_MAX];
};

struct intake {
	struct device *device;
	struct span secret;
	struct credit_pool credit;
	pthread_mutex_t lock;
	pthread_cond_t changed; /* an inflow has settled, or a poller has a new version */
	GPtrArray *inflows;
	_Atomic uint64_t version;
	unsigned shards_dealt;
	unsigned poller_count;
	struct poller pollers[];
};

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

static void *run_poller(void *argument)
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

/* Headers take a part of the switch's buffer, and other traffic may too. */
static size_t credit_size(const struct device *device, const struct link_settings *settings)
{
	size_t size = (settings->switch_buffer ?: DEFAULT_SWITCH_BUFFER) / 4 * 3;

	if (device->local)
		return device->receive_capacity;
	return MAX(MIN(size, device->receive_capacity), device->frame_size);
}

int intake_open(const struct link_settings *settings, unsigned pollers, const unsigned *cores,
		struct intake **intake, struct error *err)
{
	struct device *device;

	if (pollers == 0)
		return error_set(err, -EINVAL, "the appliance needs at least one poller");
	TRY(device_open(settings, pollers, &device, err));

	struct intake *opened =
		memory_zalloc(NULL, sizeof(*opened) + pollers * sizeof(struct poller));

	opened->device = device;
	opened->secret = secret_copy(device, settings->secret);
	opened->credit.size = credit_size(device, settings);
	opened->credit.per_stream = device->local;
	opened->poller_count = pollers;
	pthread_mutex_init(&opened->lock, NULL);
	pthread_cond_init(&opened->changed, NULL);
	opened->inflows = g_ptr_array_new();
	for (unsigned i = 0; i < pollers; i++) {
		struct poller *poller = &opened->pollers[i];
		unsigned cpu = cores ? cores[i] : host_pick_cpu(i, device->numa_node);

		poller->intake = opened;
		poller->number = i;
		poller->inflows = g_ptr_array_new();
		for (unsigned queue = i; queue < LINK_QUEUES_MAX; queue += pollers)
			poller->queue_mask |= UINT32_C(1) << queue;

		int rc = driver_start(&poller->driver, device, (int)cpu, run_poller, poller, err);

		if (rc < 0) {
			intake_close(opened);
			return rc;
		}
	}
	*intake = opened;
	return 0;
}

void intake_close(struct intake *intake)
{
	for (unsigned i = 0; i < intake->poller_count; i++) {
		driver_stop(&intake->pollers[i].driver);
		g_clear_pointer(&intake->pollers[i].inflows, g_ptr_array_unref);
	}
	g_ptr_array_unref(intake->inflows);
	intake->device->operations->close(intake->device);
	secret_free(intake->secret);
	pthread_cond_destroy(&intake->changed);
	pthread_mutex_destroy(&intake->lock);
	memory_free(NULL, intake);
}

int intake_add_port(struct intake *intake, unsigned memif_port, struct error *err)
{
	struct device *device = intake->device;

	if (!device->operations->add_port)
		return 0;
	return device->operations->add_port(device, memif_port, err);
}

struct sockaddr_in intake_address(const struct intake *intake)
{
	const struct station *self = &intake->device->self;

	return (struct sockaddr_in){AF_INET, self->port, self->address};
}

struct link_counters intake_counters(struct intake *intake)
{
	struct link_counters counters = {0};

	for (unsigned i = 0; i < intake->poller_count; i++)
		driver_add_counters(&intake->pollers[i].driver, &counters);
	return counters;
}

/* The lock is held. Returns the new version. */
static uint64_t publish_inflows(struct intake *intake)
{
	uint64_t version = ++intake->version;

	for (unsigned i = 0; i < intake->poller_count; i++)
		driver_wake(&intake->pollers[i].driver);
	return version;
}

static size_t reorder_size(const struct device *device, unsigned stream_count)
{
	size_t part = device->local ? 0 : STAGE_REORDER_BYTES / stream_count;

	return MIN(MAX(part, STREAM_REORDER_MIN), RECEIVER_REORDER_MAX);
}

struct inflow *inflow_open(struct intake *intake, const struct inflow_settings *settings)
{
	struct inflow *inflow =
		memory_zalloc(NULL, sizeof(*inflow) + settings->stream_count * sizeof(struct lane));

	inflow->intake = intake;
	inflow->settings = *settings;
	inflow->credit.pool = &intake->credit;
	pthread_mutex_init(&inflow->tap_lock, NULL);
	for (unsigned i = 0; i < settings->stream_count; i++) {
		struct receiver_settings receiver = {
			.id = settings->id,
			.stream = i,
			.secret = intake->secret,
			.node_name = settings->node_names[i],
			.consumer = settings->consumer,
			.credit = &inflow->credit,
			.frame_size = intake->device->frame_size,
			.reorder_size = reorder_size(intake->device, settings->stream_count),
			.budget = &settings->job->budget,
		};

		pthread_mutex_init(&inflow->lanes[i].lock, NULL);
		inflow->lanes[i].receiver =
			receiver_create(&receiver, clock_now_ns() + settings->lead_ns);
	}
	pthread_mutex_lock(&intake->lock);
	inflow->rotation = intake->shards_dealt;
	intake->shards_dealt =
		(intake->shards_dealt + settings->job->workers) % intake->poller_count;
	g_ptr_array_add(intake->inflows, inflow);
	publish_inflows(intake);
	pthread_mutex_unlock(&intake->lock);
	return inflow;
}

int inflow_wait(struct inflow *inflow, struct error *err)
{
	struct intake *intake = inflow->intake;

	pthread_mutex_lock(&intake->lock);
	while (!inflow->settled)
		pthread_cond_wait(&intake->changed, &intake->lock);
	pthread_mutex_unlock(&intake->lock);
	return job_check(inflow->settings.job, err);
}

uint64_t inflow_last_data_ns(const struct inflow *inflow)
{
	return inflow->last_data_ns;
}

void inflow_close(struct inflow *inflow)
{
	struct intake *intake = inflow->intake;

	pthread_mutex_lock(&intake->lock);
	g_ptr_array_remove(intake->inflows, inflow);

	uint64_t version = publish_inflows(intake);

	for (unsigned i = 0; i < intake->poller_count; i++)
		while (intake->pollers[i].version < version)
			pthread_cond_wait(&intake->changed, &intake->lock);
	pthread_mutex_unlock(&intake->lock);
	for (unsigned i = 0; i < inflow->settings.stream_count; i++) {
		receiver_destroy(inflow->lanes[i].receiver);
		pthread_mutex_destroy(&inflow->lanes[i].lock);
	}
	pthread_mutex_destroy(&inflow->tap_lock);
	memory_free(NULL, inflow);
}
