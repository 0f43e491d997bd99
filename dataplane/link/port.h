/* What the links that use DPDK have in common: its start-up, and a port's queues. */
#pragma once

#include <rte_ethdev.h>

/* DPDK has a 32-bit one. */
#undef NS_PER_S

#include "weir/storage/base/clock.h"
#include "weir/storage/base/error.h"

#define PORT_BURST_MAX 32
/* Debian's DPDK loads every driver that is installed. */
#define EAL_RESIDENT_BYTES (26 * MIB)

/* Starts DPDK, which a process can do once. With a PCI address it takes that device and huge
 * pages. With NULL it takes neither, and has `heap_size` bytes of ordinary memory. */
WEIR_MUST_CHECK int eal_start(const char *pci_address, size_t heap_size, struct error *err);

/* Makes the virtual device "NAME,ARGUMENTS", and finds its port. */
WEIR_MUST_CHECK int port_create(const char *device, uint16_t *port, struct error *err);
bool port_is_up(uint16_t port);

/* Without huge pages, a buffer for packets of this size fills one page exactly. */
#define PAGE_PACKET_SIZE                                                                           \
	(4 * KIB - RTE_CACHE_LINE_SIZE - sizeof(struct rte_mbuf) - RTE_PKTMBUF_HEADROOM)

/* A pool that hands out the buffer that was freed last, which is still in the cache. */
WEIR_MUST_CHECK int pool_create(unsigned count, size_t packet_size, int numa_node,
				struct rte_mempool **pool, struct error *err);

/* A receive queue and the transmit queue of the same number. */
struct port_queue {
	uint16_t port;
	uint16_t number;
	uint16_t burst; /* packets are sent when this many wait */
	uint16_t waiting_count;
	struct rte_mempool *pool;
	struct rte_mbuf *waiting[PORT_BURST_MAX];
	struct rte_mbuf *reserved;
};

/* The buffer for the next packet, or NULL if the queue is full. */
struct rte_mbuf *port_queue_reserve(struct port_queue *queue);
void port_queue_commit(struct port_queue *queue, size_t size);
/* Returns false if some packets still wait. */
bool port_queue_flush(struct port_queue *queue);

static inline struct span mbuf_span(const struct rte_mbuf *mbuf)
{
	return (struct span){rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len};
}
