/* The link over a DPDK port on a network: a PCI device, or a virtual one such as af_xdp. With no
 * kernel in between, it answers ARP, and on a node asks for the next hop. The appliance answers
 * each node at the address that its frames came from. */
#include <rte_arp.h>
#include <rte_errno.h>
#include <rte_ip.h>
#include <rte_udp.h>
#include <unistd.h>

#include "dataplane/link/device.h"
#include "dataplane/link/nic_host.h"
#include "dataplane/link/port.h"

#define TRANSMIT_DESCRIPTORS 512
#define ARP_RETRY_NS (20 * NS_PER_MS)
#define ARP_REFRESH_NS NS_PER_S
#define CHECKSUM_OFFLOADS (RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM)

struct __attribute__((packed, aligned(2))) arp_packet {
	struct rte_ether_hdr ethernet;
	struct rte_arp_hdr arp;
};

struct nic_queue {
	_Alignas(64) struct port_queue port_queue;
	struct station to; /* of the reserved packet */
};

struct nic {
	struct device device;
	uint16_t port;
	bool offloads_checksums;
	struct in_addr gateway;
	/* Only a node, which has one queue, asks for a next hop. */
	struct station next_hop;
	uint64_t asked_ns;
	struct nic_queue queues[LINK_QUEUES_MAX];
};

/* The sizes of one queue. */
struct geometry {
	uint16_t receive_descriptors;
	unsigned buffers;
	size_t buffer_size;
};

/* Drivers round a buffer's size down to whole KiB. af_xdp takes 4096 buffers whatever it is asked,
 * and cannot reach them all unless they lie end to end, which in small pages means one to a page.
 */
static struct geometry geometry_for(const struct link_settings *settings)
{
	bool is_pci = settings->device && device_is_pci(settings->device);

	if (settings->mtu > DEFAULT_MTU)
		return (struct geometry){1024, 2048, 9 * KIB};
	return (struct geometry){2048, 6144, is_pci ? 2 * KIB : PAGE_PACKET_SIZE};
}

static size_t nic_resident_bytes(const struct link_settings *settings, unsigned ports)
{
	struct geometry geometry = geometry_for(settings);

	(void)ports;
	/* The buffers' headers, and the rings of a kernel interface that serves as the port, take
	 * up to as much again. */
	return EAL_RESIDENT_BYTES + 2 * settings->queues * geometry.buffers * geometry.buffer_size;
}

static struct nic *nic_of(struct device *device)
{
	return CONTAINER_OF(device, struct nic, device);
}

static bool mac_is_known(const struct station *station)
{
	return memcmp(&station->mac, &(struct ether_addr){0}, sizeof(station->mac)) != 0;
}

static void send_arp(struct nic *nic, unsigned queue, uint16_t opcode, const struct station *to)
{
	struct port_queue *port_queue = &nic->queues[queue].port_queue;
	struct rte_mbuf *mbuf = port_queue_reserve(port_queue);
	struct arp_packet packet = {
		.ethernet.ether_type = htons(RTE_ETHER_TYPE_ARP),
		.arp = {.arp_hardware = htons(RTE_ARP_HRD_ETHER),
			.arp_protocol = htons(RTE_ETHER_TYPE_IPV4),
			.arp_hlen = RTE_ETHER_ADDR_LEN,
			.arp_plen = sizeof(struct in_addr),
			.arp_opcode = htons(opcode),
			.arp_data = {.arp_sip = nic->device.self.address.s_addr,
				     .arp_tip = to->address.s_addr}},
	};

	if (!mbuf)
		return;
	memcpy(&packet.ethernet.src_addr, &nic->device.self.mac, RTE_ETHER_ADDR_LEN);
	packet.arp.arp_data.arp_sha = packet.ethernet.src_addr;
	if (opcode == RTE_ARP_OP_REPLY) {
		memcpy(&packet.ethernet.dst_addr, &to->mac, RTE_ETHER_ADDR_LEN);
		packet.arp.arp_data.arp_tha = packet.ethernet.dst_addr;
	} else {
		memset(&packet.ethernet.dst_addr, 0xff, RTE_ETHER_ADDR_LEN);
	}
	memcpy(rte_pktmbuf_mtod(mbuf, void *), &packet, sizeof(packet));
	port_queue_commit(port_queue, sizeof(packet));
	port_queue_flush(port_queue);
}

static void on_arp(struct nic *nic, unsigned queue, struct span bytes)
{
	struct arp_packet packet;

	if (bytes.size < sizeof(packet))
		return;
	memcpy(&packet, bytes.data, sizeof(packet));
	if (packet.ethernet.ether_type != htons(RTE_ETHER_TYPE_ARP) ||
	    packet.arp.arp_protocol != htons(RTE_ETHER_TYPE_IPV4) ||
	    packet.arp.arp_data.arp_tip != nic->device.self.address.s_addr)
		return;

	struct station sender = {.address = {packet.arp.arp_data.arp_sip}};

	memcpy(&sender.mac, &packet.arp.arp_data.arp_sha, RTE_ETHER_ADDR_LEN);
	if (nic->asked_ns && sender.address.s_addr == nic->next_hop.address.s_addr)
		nic->next_hop = sender;
	if (packet.arp.arp_opcode == htons(RTE_ARP_OP_REQUEST))
		send_arp(nic, queue, RTE_ARP_OP_REPLY, &sender);
}

/* Fills in `to`'s MAC address, and keeps asking for it in case the next hop is replaced. */
static bool resolve(struct nic *nic, unsigned queue, struct station *to)
{
	struct in_addr hop = nic->gateway.s_addr ? nic->gateway : to->address;
	uint64_t now_ns = clock_now_ns();

	if (hop.s_addr != nic->next_hop.address.s_addr)
		nic->next_hop = (struct station){.address = hop};

	bool known = mac_is_known(&nic->next_hop);

	if (now_ns > nic->asked_ns + (known ? ARP_REFRESH_NS : ARP_RETRY_NS)) {
		nic->asked_ns = now_ns;
		send_arp(nic, queue, RTE_ARP_OP_REQUEST, &nic->next_hop);
	}
	to->mac = nic->next_hop.mac;
	return known;
}

static size_t nic_receive(struct device *device, unsigned queue, datagram_handler *handler,
			  void *context)
{
	struct nic *nic = nic_of(device);
	struct rte_mbuf *mbufs[PORT_BURST_MAX];
	uint16_t count = rte_eth_rx_burst(nic->port, (uint16_t)queue, mbufs, PORT_BURST_MAX);

	for (uint16_t i = 0; i < count; i++) {
		struct station from;
		struct station to;
		struct span datagram;

		if (!packet_read(mbuf_span(mbufs[i]), &from, &to, &datagram))
			on_arp(nic, queue, mbuf_span(mbufs[i]));
		else if (to.port == device->self.port &&
			 to.address.s_addr == device->self.address.s_addr)
			handler(context, datagram, &from);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

static uint8_t *nic_reserve(struct device *device, unsigned queue, const struct station *to)
{
	struct nic_queue *nic_queue = &nic_of(device)->queues[queue];

	nic_queue->to = *to;
	if (!mac_is_known(to) && !resolve(nic_of(device), queue, &nic_queue->to))
		return NULL;

	struct rte_mbuf *mbuf = port_queue_reserve(&nic_queue->port_queue);

	return mbuf ? rte_pktmbuf_mtod_offset(mbuf, uint8_t *, PACKET_HEADERS_SIZE) : NULL;
}

static void offload_checksums(struct rte_mbuf *mbuf)
{
	struct rte_ipv4_hdr *ip = rte_pktmbuf_mtod_offset(mbuf, void *, ETHER_HDR_LEN);
	struct rte_udp_hdr *udp = (struct rte_udp_hdr *)(ip + 1);

	mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	mbuf->l2_len = ETHER_HDR_LEN;
	mbuf->l3_len = PACKET_IP_SIZE;
	ip->hdr_checksum = 0;
	udp->dgram_cksum = rte_ipv4_phdr_cksum(ip, mbuf->ol_flags);
}

static void nic_commit(struct device *device, unsigned queue, size_t size)
{
	struct nic_queue *nic_queue = &nic_of(device)->queues[queue];
	struct rte_mbuf *mbuf = nic_queue->port_queue.reserved;

	if (size == 0)
		return;
	packet_write_headers(rte_pktmbuf_mtod(mbuf, uint8_t *), &device->self, &nic_queue->to,
			     size);
	if (nic_of(device)->offloads_checksums)
		offload_checksums(mbuf);
	port_queue_commit(&nic_queue->port_queue, PACKET_HEADERS_SIZE + size);
}

static bool nic_flush(struct device *device, unsigned queue)
{
	return port_queue_flush(&nic_of(device)->queues[queue].port_queue);
}

static void nic_close(struct device *device)
{
	struct nic *nic = nic_of(device);

	rte_eth_dev_stop(nic->port);
	rte_eth_dev_close(nic->port);
	memory_free(NULL, nic);
}

static const struct device_operations operations = {
	.receive = nic_receive,
	.reserve = nic_reserve,
	.commit = nic_commit,
	.flush = nic_flush,
	.close = nic_close,
};

static int refused(int rc, const char *what, struct error *err)
{
	if (rc >= 0)
		return 0;
	return error_set(err, -EIO, "its driver refused %s: %s", what, rte_strerror(-rc));
}

static int configure(struct nic *nic, const struct link_settings *settings, struct error *err)
{
	uint16_t queues = (uint16_t)settings->queues;
	struct rte_eth_conf conf = {0};
	struct rte_eth_dev_info info;

	TRY(refused(rte_eth_dev_info_get(nic->port, &info), "to describe it", err));
	if (queues > MIN(info.max_rx_queues, info.max_tx_queues))
		return error_set(err, -EINVAL, "it has %u queues, and the settings ask for %u",
				 MIN(info.max_rx_queues, info.max_tx_queues), queues);
	/* A virtual device has the MTU of the kernel's interface. */
	if (device_is_pci(settings->device))
		conf.rxmode.mtu = settings->mtu;
	if (queues > 1 && (info.flow_type_rss_offloads & RTE_ETH_RSS_IP)) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf =
			info.flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP);
	}
	nic->offloads_checksums = (info.tx_offload_capa & CHECKSUM_OFFLOADS) == CHECKSUM_OFFLOADS;
	if (nic->offloads_checksums)
		conf.txmode.offloads = CHECKSUM_OFFLOADS;
	return refused(rte_eth_dev_configure(nic->port, queues, queues, &conf),
		       "the MTU or the queues", err);
}

static int add_queue(struct nic *nic, uint16_t number, const struct link_settings *settings,
		     struct error *err)
{
	struct geometry geometry = geometry_for(settings);
	struct port_queue *queue = &nic->queues[number].port_queue;
	uint16_t receive = geometry.receive_descriptors;
	uint16_t transmit = TRANSMIT_DESCRIPTORS;
	int node = nic->device.numa_node;

	*queue = (struct port_queue){.port = nic->port, .number = number, .burst = PORT_BURST_MAX};
	TRY(pool_create(geometry.buffers, geometry.buffer_size, node, &queue->pool, err));
	TRY(refused(rte_eth_dev_adjust_nb_rx_tx_desc(nic->port, &receive, &transmit),
		    "the rings' sizes", err));
	TRY(refused(rte_eth_rx_queue_setup(nic->port, number, receive, node, NULL, queue->pool),
		    "a receive queue", err));
	TRY(refused(rte_eth_tx_queue_setup(nic->port, number, transmit, node, NULL),
		    "a transmit queue", err));
	/* Half is left for frames that are not full. */
	nic->device.receive_capacity = receive * nic->device.frame_size / 2;
	nic->device.queues |= UINT32_C(1) << number;
	return 0;
}

static int start(struct nic *nic, const struct link_settings *settings, struct error *err)
{
	struct rte_ether_addr mac;

	TRY(configure(nic, settings, err));
	for (unsigned i = 0; i < settings->queues; i++)
		TRY(add_queue(nic, (uint16_t)i, settings, err));
	TRY(refused(rte_eth_macaddr_get(nic->port, &mac), "to give its address", err));
	memcpy(&nic->device.self.mac, &mac, sizeof(mac));
	TRY(refused(rte_eth_dev_start(nic->port), "to start", err));

	uint64_t deadline_ns = clock_now_ns() + LINK_UP_WAIT_S * NS_PER_S;

	while (!port_is_up(nic->port)) {
		if (clock_now_ns() > deadline_ns)
			return error_set(err, -ETIMEDOUT,
					 "its link is still down after %d seconds: check the cable "
					 "and the switch",
					 LINK_UP_WAIT_S);
		usleep(50000);
	}
	return 0;
}

static int find_port(const struct link_settings *settings, uint16_t *port, struct error *err)
{
	if (!device_is_pci(settings->device)) {
		TRY(eal_start(NULL, nic_resident_bytes(settings, 0), err));
		return port_create(settings->device, port, err);
	}
	TRY(eal_start(settings->device, 0, err));
	*port = rte_eth_find_next(0);
	if (*port == RTE_MAX_ETHPORTS)
		return error_set(err, -ENODEV,
				 "DPDK cannot use the PCI device %s (--check says what the host "
				 "lacks)",
				 settings->device);
	return 0;
}

static int nic_open(const struct link_settings *settings, unsigned pollers, struct device **device,
		    struct error *err)
{
	const struct sockaddr_in *address = &settings->address;
	uint16_t port;

	(void)pollers;
	if (!settings->device || address->sin_addr.s_addr == INADDR_ANY || address->sin_port == 0)
		return error_set(err, -EINVAL,
				 "a DPDK link needs a device, and an address and port of its own");
	TRY(find_port(settings, &port, err));

	struct nic *nic = memory_zalloc(NULL, sizeof(*nic));

	nic->device = (struct device){
		.operations = &operations,
		.self = {.port = address->sin_port, .address = address->sin_addr},
		.frame_size = frame_size_for_mtu(settings->mtu),
		.numa_node = device_is_pci(settings->device) ? rte_eth_dev_socket_id(port) : -1,
	};
	nic->port = port;
	nic->gateway = settings->gateway;

	int rc = start(nic, settings, err);

	if (rc < 0) {
		error_prefix(err, "DPDK port %s", settings->device);
		nic_close(&nic->device);
		return rc;
	}
	*device = &nic->device;
	return 0;
}

const struct device_kind nic_kind = {"dpdk", nic_open, nic_resident_bytes, nic_check_host};
