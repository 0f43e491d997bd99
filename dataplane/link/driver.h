/* What the threads that drive a device have in common, at either end: how they sleep and wake,
 * and what they count. */
#pragma once

#include <pthread.h>

#include "dataplane/link/device.h"
#include "dataplane/stream/frame.h"

/* An idle link still answers ARP and empties its queues, this often. */
#define DRIVER_IDLE_NS (100 * NS_PER_MS)

struct driver {
	struct device *device;
	pthread_t thread;
	bool started;
	int event;
	atomic_bool stopping;
	uint64_t nap_ns; /* the next nap's length */

	_Atomic uint64_t verdicts[VERDICT_COUNT];
	_Atomic uint64_t frames_sent;
	uint8_t scratch[FRAME_SIZE_MAX]; /* for frame_open() */
};

/* Starts the thread on a cleared driver, pinned unless `cpu` is negative. */
WEIR_MUST_CHECK int driver_start(struct driver *driver, struct device *device, int cpu,
				 void *(*run)(void *), void *argument, struct error *err);
/* Sets `stopping` and waits for the thread, if it was started. */
void driver_stop(struct driver *driver);
/* The thread calls this first. */
void driver_introduce(const char *name);

/* Most devices cannot say when a frame arrives, so they are looked at between naps that grow
 * while nothing happens. Returns the next nap's length. */
uint64_t driver_next_nap_ns(struct driver *driver, bool worked, uint64_t shortest_ns);
/* Sleeps until it is woken, or the time is up, or one of `queues` (a bit for each) has a frame
 * and its device can say so. */
void driver_sleep(struct driver *driver, uint32_t queues, uint64_t duration_ns);
/* Any thread may call this. A wake that comes before the sleep ends it too. */
void driver_wake(struct driver *driver);

/* Takes the next frame off a datagram, and counts what is no frame as damaged. */
bool driver_next_frame(struct driver *driver, struct span *datagram, struct frame *frame);
void driver_add_counters(const struct driver *driver, struct link_counters *counters);

/* A copy of the secret for a device that needs one, to be freed with secret_free(). */
struct span secret_copy(const struct device *device, struct span secret);
void secret_free(struct span secret);
