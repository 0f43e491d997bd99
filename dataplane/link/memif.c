/* The link within one host: a DPDK memif port, which is a pair of rings in shared memory, between
 * the appliance and each node.
 *
 * When a peer dies, the driver unmaps its rings from DPDK's interrupt thread, with no regard for
 * a thread that is in the middle of a burst. So that thread is kept apart from the others: it holds
 * `gate` whenever it is outside park(), a callback that is always ready and mostly sleeps. */
#include <pthread.h>
#include <rte_interrupts.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "dataplane/link/device.h"
#include "dataplane/link/port.h"

/* A ring holds what a node makes in a time slice, and a burst fits the cache. */
#define SLOT_SIZE (32 * KIB)
#define RING_SLOTS_LOG2 6
#define RING_SIZE (SLOT_SIZE << RING_SLOTS_LOG2)
#define RECEIVE_BURST 4
/* Enough for a burst, and for each port's next packet. */
#define POOL_BUFFERS (RECEIVE_BURST + 1 + LINK_MEMIF_PORTS_MAX)
#define FOLDER_LENGTH_MAX 90
#define UDP_PORT 7447

/* The driver handles one message from each peer between two sleeps. */
#define PARK_CONNECTING_US 2000
#define PARK_CONNECTED_US 50000
#define RECONNECT_NS (500 * NS_PER_MS)

struct memif {
	struct device device;
	unsigned pollers; /* 0 on a node */
	char socket[sizeof(((struct sockaddr_un *)0)->sun_path)];
	uint64_t connect_ns;

	pthread_rwlock_t gate;
	atomic_bool gate_held; /* the interrupt thread has begun to take it */
	struct rte_intr_handle *always_ready;

	pthread_mutex_t ports_lock;
	struct rte_mempool *pools[LINK_MEMIF_PORTS_MAX];
	struct port_queue queues[LINK_MEMIF_PORTS_MAX];
};

static struct memif *memif_of(struct device *device)
{
	return CONTAINER_OF(device, struct memif, device);
}

static size_t memif_resident_bytes(const struct link_settings *settings, unsigned ports)
{
	(void)settings;
	/* Grants touch one page of each slot in the ring that runs towards a node. */
	return EAL_RESIDENT_BYTES + ports * (RING_SIZE + (4 * KIB << RING_SLOTS_LOG2));
}

/* Made-up addresses, which tell the ends apart in a capture. Host 0 is the appliance. */
static struct station station_of(unsigned host)
{
	return (struct station){.mac = {{2, 0, 0, 0, 0, (uint8_t)host}},
				.port = htons(UDP_PORT),
				.address = {htonl(INADDR_LOOPBACK + host)}};
}

static bool all_ports_are_up(struct memif *memif)
{
	uint32_t queues = memif->device.queues;

	for (unsigned i = 0; i < LINK_MEMIF_PORTS_MAX; i++)
		if ((queues >> i & 1) && !port_is_up(memif->queues[i].port))
			return false;
	return queues != 0;
}

static void park(void *context)
{
	struct memif *memif = context;

	if (memif->gate_held)
		pthread_rwlock_unlock(&memif->gate);
	usleep(all_ports_are_up(memif) ? PARK_CONNECTED_US : PARK_CONNECTING_US);
	pthread_rwlock_wrlock(&memif->gate);
	memif->gate_held = true;
}

static int install_gate(struct memif *memif, struct error *err)
{
	memif->always_ready = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (rte_intr_fd_set(memif->always_ready, eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    rte_intr_type_set(memif->always_ready, RTE_INTR_HANDLE_EXT) < 0 ||
	    rte_intr_callback_register(memif->always_ready, park, memif) < 0)
		return error_set(err, -EIO, "DPDK refused an interrupt callback");
	while (!memif->gate_held)
		usleep(PARK_CONNECTING_US);
	return 0;
}

static size_t memif_receive(struct device *device, unsigned queue, datagram_handler *handler,
			    void *context)
{
	struct memif *memif = memif_of(device);
	struct rte_mbuf *mbufs[RECEIVE_BURST];

	pthread_rwlock_rdlock(&memif->gate);

	uint16_t count = rte_eth_rx_burst(memif->queues[queue].port, 0, mbufs, RECEIVE_BURST);

	pthread_rwlock_unlock(&memif->gate);
	for (uint16_t i = 0; i < count; i++) {
		struct station from;
		struct station to;
		struct span datagram;

		if (packet_read(mbuf_span(mbufs[i]), &from, &to, &datagram))
			handler(context, datagram, &from);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

/* The gate is held, for this and the next. */
static void connect_anew(struct memif *memif)
{
	if (memif->connect_ns)
		rte_eth_dev_stop(memif->queues[0].port);
	memif->device.has_stale_peer = false;
	rte_eth_dev_start(memif->queues[0].port);
	memif->connect_ns = clock_now_ns();
}

/* A client does not look for its server again by itself. */
static void keep_connected(struct memif *memif)
{
	if (!port_is_up(memif->queues[0].port) &&
	    clock_now_ns() >= memif->connect_ns + RECONNECT_NS)
		connect_anew(memif);
}

static bool memif_flush(struct device *device, unsigned queue)
{
	struct memif *memif = memif_of(device);

	if (memif->queues[queue].waiting_count == 0)
		return true;
	pthread_rwlock_rdlock(&memif->gate);
	if (device->has_stale_peer)
		connect_anew(memif);

	bool sent = port_queue_flush(&memif->queues[queue]);

	if (!sent && memif->pollers == 0)
		keep_connected(memif);
	pthread_rwlock_unlock(&memif->gate);
	return sent;
}

static uint8_t *memif_reserve(struct device *device, unsigned queue, const struct station *to)
{
	(void)to;
	if (!memif_flush(device, queue))
		return NULL;

	struct rte_mbuf *mbuf = port_queue_reserve(&memif_of(device)->queues[queue]);

	return mbuf ? rte_pktmbuf_mtod_offset(mbuf, uint8_t *, PACKET_HEADERS_SIZE) : NULL;
}

static void memif_commit(struct device *device, unsigned queue, size_t size)
{
	struct memif *memif = memif_of(device);
	struct port_queue *port_queue = &memif->queues[queue];
	struct station peer = station_of(memif->pollers ? queue + 1 : 0);

	if (size == 0)
		return;
	packet_write_headers(rte_pktmbuf_mtod(port_queue->reserved, uint8_t *), &device->self,
			     &peer, size);
	port_queue_commit(port_queue, PACKET_HEADERS_SIZE + size);
}

/* The gate is held. */
static int create_port(struct memif *memif, unsigned queue, unsigned id, struct error *err)
{
	struct rte_mempool **pool = &memif->pools[queue % MAX(memif->pollers, 1)];
	char device[256];
	uint16_t port;

	if (id >= LINK_MEMIF_PORTS_MAX)
		return error_set(err, -E2BIG,
				 "a memif link joins at most %d nodes: use udp for more",
				 LINK_MEMIF_PORTS_MAX);
	if (memif->device.queues >> queue & 1)
		return 0;
	if (!*pool)
		TRY(pool_create(POOL_BUFFERS, SLOT_SIZE, SOCKET_ID_ANY, pool, err));
	snprintf(device, sizeof(device),
		 "net_memif%u,id=%u,role=%s,bsize=%zu,rsize=%d,socket-abstract=no,socket=%s", id,
		 id, memif->pollers ? "server" : "client", SLOT_SIZE, RING_SLOTS_LOG2,
		 memif->socket);
	TRY(port_create(device, &port, err));
	if (rte_eth_dev_configure(port, 1, 1, &(struct rte_eth_conf){0}) < 0 ||
	    rte_eth_rx_queue_setup(port, 0, 0, SOCKET_ID_ANY, NULL, *pool) < 0 ||
	    rte_eth_tx_queue_setup(port, 0, 0, SOCKET_ID_ANY, NULL) < 0 ||
	    (memif->pollers && rte_eth_dev_start(port) < 0))
		return error_set(err, -EIO, "DPDK could not set up memif port %u", id);
	memif->queues[queue] = (struct port_queue){.port = port, .burst = 1, .pool = *pool};
	memif->device.queues |= UINT32_C(1) << queue;
	return 0;
}

static int add_port_as(struct memif *memif, unsigned queue, unsigned id, struct error *err)
{
	pthread_mutex_lock(&memif->ports_lock);
	pthread_rwlock_rdlock(&memif->gate);

	int rc = create_port(memif, queue, id, err);

	pthread_rwlock_unlock(&memif->gate);
	pthread_mutex_unlock(&memif->ports_lock);
	return rc;
}

static int memif_add_port(struct device *device, unsigned port, struct error *err)
{
	return add_port_as(memif_of(device), port, port, err);
}

static void memif_close(struct device *device)
{
	struct memif *memif = memif_of(device);

	pthread_rwlock_rdlock(&memif->gate);
	for (unsigned i = 0; i < LINK_MEMIF_PORTS_MAX; i++)
		if (device->queues >> i & 1)
			rte_eth_dev_stop(memif->queues[i].port);
	pthread_rwlock_unlock(&memif->gate);
}

static const struct device_operations operations = {
	.receive = memif_receive,
	.reserve = memif_reserve,
	.commit = memif_commit,
	.flush = memif_flush,
	.close = memif_close,
	.add_port = memif_add_port,
};

static int join_appliance(struct memif *memif, unsigned port, struct error *err)
{
	uint64_t deadline_ns = clock_now_ns() + LINK_UP_WAIT_S * NS_PER_S;

	TRY(add_port_as(memif, 0, port, err));
	while (!port_is_up(memif->queues[0].port)) {
		if (clock_now_ns() > deadline_ns)
			return error_set(err, -ETIMEDOUT, "no appliance has memif port %u at %s",
					 port, memif->socket);
		pthread_rwlock_rdlock(&memif->gate);
		keep_connected(memif);
		pthread_rwlock_unlock(&memif->gate);
		usleep(PARK_CONNECTING_US);
	}
	return 0;
}

static int memif_open(const struct link_settings *settings, unsigned pollers,
		      struct device **device, struct error *err)
{
	/* DPDK starts once in a process, and its interrupt thread never ends. */
	static struct memif memif = {
		.gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.ports_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	const char *folder = settings->folder;

	/* The path goes into DPDK's list of arguments, which has no quoting. */
	if (!folder || strlen(folder) >= FOLDER_LENGTH_MAX || strpbrk(folder, ",=[]"))
		return error_set(err, -EINVAL,
				 "a memif link needs a folder whose path is under %d bytes and has "
				 "none of , = [ ]",
				 FOLDER_LENGTH_MAX);
	TRY(eal_start(NULL, 16 * MIB + pollers * 2 * MIB, err));
	memif.device = (struct device){
		.operations = &operations,
		.self = station_of(pollers ? 0 : settings->memif_port + 1),
		.frame_size = SLOT_SIZE - PACKET_HEADERS_SIZE,
		.receive_capacity = RING_SIZE,
		.local = true,
		.numa_node = -1,
	};
	memif.pollers = pollers;
	snprintf(memif.socket, sizeof(memif.socket), "%s/memif.sock", folder);
	TRY(install_gate(&memif, err));
	if (pollers)
		unlink(memif.socket); /* the last appliance's would block the bind */
	else
		TRY(join_appliance(&memif, settings->memif_port, err));
	*device = &memif.device;
	return 0;
}

static void memif_check_host(struct host_check *check)
{
	const char *folder = check->settings->folder;

	if (!folder || !host_can_access(check, folder, W_OK | X_OK))
		HOST_LACKS(check, "memif needs a folder that this user can write to, and %s is not",
			   folder ?: "none");
}

const struct device_kind memif_kind = {"memif", memif_open, memif_resident_bytes, memif_check_host};
