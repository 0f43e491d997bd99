/* What every kind of link offers: queues that carry datagrams. A queue has one user at a time. */
#pragma once

#include <stdatomic.h>

#include "dataplane/link/host.h"
#include "dataplane/stream/packet.h"

#define DEFAULT_MTU 1500
#define DEFAULT_SWITCH_BUFFER 512000
#define LINK_UP_WAIT_S 10

struct device;

/* The datagram is borrowed for the call. Its sender can be answered on the same queue. */
typedef void datagram_handler(void *context, struct span datagram, const struct station *from);

struct device_operations {
	/* Hands over one burst, and returns the number of packets in it. */
	size_t (*receive)(struct device *device, unsigned queue, datagram_handler *handler,
			  void *context);
	/* Room for a frame, or NULL if none can be sent now. A node leaves `to`'s MAC address zero.
	 */
	uint8_t *(*reserve)(struct device *device, unsigned queue, const struct station *to);
	/* Follows a reserve that gave room. A size of 0 sends nothing. */
	void (*commit)(struct device *device, unsigned queue, size_t size);
	/* Sends what was committed. Returns false if some has to wait for another call. */
	bool (*flush)(struct device *device, unsigned queue);
	void (*close)(struct device *device);
	/* Optional: a descriptor that is readable when the queue has something to receive. */
	int (*descriptor)(struct device *device, unsigned queue);
	/* Optional: see intake_add_port(). The port's number is its queue's. */
	int (*add_port)(struct device *device, unsigned port, struct error *err);
};

struct device {
	const struct device_operations *operations;
	_Atomic uint32_t queues; /* a bit for each; setting one publishes its queue */
	struct station self;
	size_t frame_size;
	size_t receive_capacity; /* the stream bytes that can wait in one queue */
	/* Queues are rings between two processes: nothing shares, loses or overhears them. */
	bool local;
	atomic_bool has_stale_peer; /* a node's local queue is to be connected anew */
	int numa_node;		    /* -1 if it does not matter */
};

/* `pollers` is 0 on a node, which has queue 0 alone. On the appliance, a queue's user is the poller
 * of its number modulo `pollers`. */
WEIR_MUST_CHECK int device_open(const struct link_settings *settings, unsigned pollers,
				struct device **device, struct error *err);

/* A kind of link. link.c lists them. */
struct device_kind {
	const char *name;
	/* As device_open(). The settings have been checked, and have the defaults filled in. */
	int (*open)(const struct link_settings *settings, unsigned pollers, struct device **device,
		    struct error *err);
	/* As link_resident_bytes(), also with the defaults filled in. */
	size_t (*resident_bytes)(const struct link_settings *settings, unsigned ports);
	void (*check_host)(struct host_check *check);
};

extern const struct device_kind memif_kind, udp_kind, nic_kind;

static inline size_t frame_size_for_mtu(unsigned mtu)
{
	return mtu - PACKET_IP_SIZE - PACKET_UDP_SIZE;
}
