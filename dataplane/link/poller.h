/* The appliance's polling threads, and what they share with the intake that starts them.
 *
 * A poller works from its own copy of the list of inflows, so that no round takes a shared lock.
 * It copies the list again when the version changes, and an inflow is freed only when every poller
 * has a version without it. */
#pragma once

#include <glib.h>

#include "dataplane/link/driver.h"
#include "dataplane/stream/receiver.h"
#include "weir/dataplane/link/intake.h"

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

/* The thread of a struct poller. It runs until its driver is stopped. */
void *poller_run(void *argument);
