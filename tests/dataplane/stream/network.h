/* A simulated network in simulated time: nodes behind one switch port that leads to the
 * appliance. Every choice that it makes comes from its seed. */
#pragma once

#include <glib.h>

#include "dataplane/stream/frame.h"

#define NETWORK_APPLIANCE (-1)

struct faults {
	/* Of a thousand frames, in each direction. */
	unsigned lost;
	unsigned repeated;
	unsigned damaged;
	unsigned late; /* by up to `lateness_ns`, and so overtaken */
	uint64_t lateness_ns;
	uint64_t delay_ns;
	/* So many frames of each kind are lost first; for grants, only ones that complete a stream.
	 */
	unsigned first_lost[FRAME_KIND_COUNT];
	/* Sets of kinds, as 1 << kind: each such frame comes twice, or is late. */
	unsigned repeated_kinds;
	unsigned late_kinds;
	size_t largest_frame; /* that the path carries; 0 for any */
	/* The port before the appliance: 0 for no limit. */
	unsigned megabits;
	size_t switch_buffer;
};

struct packet {
	uint64_t arrival_ns;
	uint64_t number;
	int to; /* a node's number, or NETWORK_APPLIANCE */
	size_t size;
	uint8_t bytes[];
};

struct network {
	struct faults faults;
	uint64_t random;
	GSequence *packets;
	uint64_t packet_count;
	uint64_t port_free_ns;
	uint64_t overflows; /* frames that the switch had no room for */
};

void network_init(struct network *network, const struct faults *faults, uint64_t seed);
void network_free(struct network *network);

/* `completes` says that the frame is a grant for a whole stream. */
void network_send(struct network *network, int to, struct span frame, bool completes,
		  uint64_t now_ns);
/* When the next packet arrives; UINT64_MAX if there is none. */
uint64_t network_next_ns(const struct network *network);
/* Removes that packet, for g_free() or network_hold(). */
struct packet *network_take(struct network *network);
/* Leaves a packet in the queue of a process that is stopped. */
void network_hold(struct network *network, struct packet *packet, uint64_t until_ns);
