/* The appliance's end of the link: it opens the device, starts the pollers, and tells them which
 * stages are running. */
#include "weir/dataplane/link/intake.h"

#include "dataplane/link/poller.h"

#define STAGE_REORDER_BYTES (8 * MIB)
#define STREAM_REORDER_MIN (64 * KIB)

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

		int rc = driver_start(&poller->driver, device, (int)cpu, poller_run, poller, err);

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
