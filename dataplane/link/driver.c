#include "dataplane/link/driver.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAP_MAX_NS NS_PER_MS
#define TIME_SLICE_NS (500 * NS_PER_US)

int driver_start(struct driver *driver, struct device *device, int cpu, void *(*run)(void *),
		 void *argument, struct error *err)
{
	pthread_attr_t attributes;
	cpu_set_t cpus;

	driver->device = device;
	driver->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (driver->event < 0)
		return error_set(err, -errno, "could not start a poller: %m");
	pthread_attr_init(&attributes);
	if (cpu >= 0) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	}

	int rc = -pthread_create(&driver->thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	driver->started = rc == 0;
	if (driver->started)
		return 0;
	close(driver->event);
	if (rc == -EINVAL)
		return error_set(err, rc, "this process may not run a poller on CPU %d", cpu);
	return error_set(err, rc, "could not start a poller: %s", strerror(-rc));
}

void driver_stop(struct driver *driver)
{
	if (!driver->started)
		return;
	driver->stopping = true;
	driver_wake(driver);
	pthread_join(driver->thread, NULL);
	close(driver->event);
}

/* From Linux 6.12, a thread that asks for short time slices wakes ahead of busy ones, with no
 * privilege and no larger share. Older kernels ignore the request, and favour sleepers anyway. */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0)
		return;
	attributes.runtime_ns = TIME_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void driver_introduce(const char *name)
{
	pthread_setname_np(pthread_self(), name);
	ask_for_short_slices();
}

uint64_t driver_next_nap_ns(struct driver *driver, bool worked, uint64_t shortest_ns)
{
	driver->nap_ns = MAX(worked ? 0 : MIN(2 * driver->nap_ns, NAP_MAX_NS), shortest_ns);
	return driver->nap_ns;
}

void driver_sleep(struct driver *driver, uint32_t queues, uint64_t duration_ns)
{
	struct device *device = driver->device;
	struct pollfd watched[1 + LINK_QUEUES_MAX] = {{driver->event, POLLIN, 0}};
	struct timespec duration = {(time_t)(duration_ns / NS_PER_S),
				    (long)(duration_ns % NS_PER_S)};
	nfds_t count = 1;
	eventfd_t wakes;

	for (; queues && device->operations->descriptor; queues &= queues - 1)
		watched[count++] = (struct pollfd){
			device->operations->descriptor(device, (unsigned)__builtin_ctz(queues)),
			POLLIN, 0};
	if (ppoll(watched, count, &duration, NULL) > 0 && watched[0].revents)
		eventfd_read(driver->event, &wakes);
}

void driver_wake(struct driver *driver)
{
	eventfd_write(driver->event, 1);
}

bool driver_next_frame(struct driver *driver, struct span *datagram, struct frame *frame)
{
	if (frame_next(datagram, frame))
		return true;
	if (datagram->size)
		driver->verdicts[VERDICT_DAMAGED]++;
	return false;
}

void driver_add_counters(const struct driver *driver, struct link_counters *counters)
{
	counters->frames_received += driver->verdicts[VERDICT_ACCEPTED];
	counters->frames_sent += driver->frames_sent;
	counters->frames_damaged += driver->verdicts[VERDICT_DAMAGED];
	counters->frames_replayed += driver->verdicts[VERDICT_REPLAYED];
	counters->frames_stray += driver->verdicts[VERDICT_STRAY];
}

struct span secret_copy(const struct device *device, struct span secret)
{
	if (device->local)
		return (struct span){0};
	return (struct span){memcpy(memory_alloc(NULL, secret.size), secret.data, secret.size),
			     secret.size};
}

void secret_free(struct span secret)
{
	if (secret.size)
		explicit_bzero((void *)secret.data, secret.size);
	memory_free(NULL, (void *)secret.data);
}
