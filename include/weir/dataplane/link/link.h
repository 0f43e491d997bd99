/* A link carries frames between the nodes and the appliance. A node drives its end with an
 * uplink (uplink.h), and the appliance with an intake (intake.h). */
#pragma once

#include <netinet/in.h>

#include "weir/storage/base/error.h"
#include "weir/storage/base/memory.h"

#define LINK_MEMIF_PORTS_MAX 31
#define LINK_QUEUES_MAX 31
#define LINK_MTU_MIN 1280
#define LINK_MTU_MAX 9000

enum link_kind {
	LINK_MEMIF, /* DPDK over shared memory, within one host; frames are only checksummed */
	LINK_UDP,   /* a kernel socket */
	LINK_DPDK,  /* a PCI port or a virtual device; it talks to LINK_UDP too */
	LINK_KIND_COUNT,
};

/* Zero means the default. Pointers are borrowed for the call. A process opens at most one link
 * that uses DPDK in its life. */
struct link_settings {
	enum link_kind kind;

	/* LINK_MEMIF */
	const char *folder;  /* for the socket: private, and with a path of under 90 bytes */
	unsigned memif_port; /* a node's own, from 0 */

	/* LINK_UDP and LINK_DPDK */
	struct span secret;	    /* the cluster's */
	struct sockaddr_in address; /* this end's; LINK_UDP takes any address and port 0 */
	unsigned mtu;		    /* 1500 */
	unsigned queues;	    /* the appliance's receive queues: 1 */
	size_t switch_buffer;	    /* of the port before the appliance: 512 KB */

	/* LINK_DPDK */
	const char *device;	/* "0000:3b:00.0" or "net_af_packet0,iface=eth1" */
	struct in_addr gateway; /* a node's next hop, if the appliance is on another subnet */
};

/* Since the link was opened. */
struct link_counters {
	uint64_t frames_received;
	uint64_t frames_sent;
	uint64_t frames_resent;
	/* The rest were dropped. */
	uint64_t frames_damaged;  /* malformed, or with a wrong checksum or authentication tag */
	uint64_t frames_replayed; /* seen before */
	uint64_t frames_stray;	  /* for no running stream: a stranger's, or late */
};

/* "memif", "udp" or "dpdk". */
const char *link_kind_name(enum link_kind kind);
WEIR_MUST_CHECK int link_kind_parse(const char *name, enum link_kind *kind, struct error *err);

/* The resident memory that the link adds to its process, which no budget is charged for.
 * `memif_ports` is 1 on a node. */
size_t link_resident_bytes(const struct link_settings *settings, unsigned memif_ports);

/* Looks at the host without opening the link. Appends a line to `report` for each thing that it
 * lacks, with the mend, and returns their number. */
unsigned link_check_host(const struct link_settings *settings, struct buffer *report);
