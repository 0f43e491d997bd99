/* The link over kernel UDP sockets, one for each queue. Runs of frames cross into the kernel and
 * back as one large datagram, which the kernel or the NIC cuts up and joins again. */
#include <arpa/inet.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dataplane/link/device.h"

#define DATAGRAM_MAX (64 * KIB)
#define RUN_BYTES_MAX (60 * KIB)
#define RECEIVE_BURST 16
#define SOCKET_BUFFER_SIZE (4 * MIB)

struct udp_queue {
	int socket;
	bool segments_refused; /* by an interface that cannot compute checksums */
	/* The run that waits to be sent: frames of one size, of which the last may be shorter. */
	struct sockaddr_in to;
	size_t segment_size;
	size_t run_size;
	uint8_t run[DATAGRAM_MAX];
	uint8_t received[RECEIVE_BURST][DATAGRAM_MAX];
};

struct udp {
	struct device device;
	unsigned queue_count;
	struct udp_queue queues[];
};

static struct udp_queue *queue_of(struct device *device, unsigned queue)
{
	return &CONTAINER_OF(device, struct udp, device)->queues[queue];
}

static size_t udp_resident_bytes(const struct link_settings *settings, unsigned ports)
{
	(void)ports;
	return settings->queues * sizeof(struct udp_queue);
}

static size_t udp_receive(struct device *device, unsigned queue, datagram_handler *handler,
			  void *context)
{
	struct udp_queue *udp = queue_of(device, queue);
	struct mmsghdr messages[RECEIVE_BURST];
	struct iovec buffers[RECEIVE_BURST];
	struct sockaddr_in senders[RECEIVE_BURST];

	for (size_t i = 0; i < RECEIVE_BURST; i++) {
		buffers[i] = (struct iovec){udp->received[i], DATAGRAM_MAX};
		messages[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
						      .msg_namelen = sizeof(senders[i]),
						      .msg_iov = &buffers[i],
						      .msg_iovlen = 1};
	}

	int count = recvmmsg(udp->socket, messages, RECEIVE_BURST, 0, NULL);

	for (int i = 0; i < count; i++) {
		struct station from = {.port = senders[i].sin_port, .address = senders[i].sin_addr};

		handler(context, (struct span){udp->received[i], messages[i].msg_len}, &from);
	}
	return (size_t)MAX(count, 0);
}

/* What the kernel refuses is lost like any other frame, and the transport deals with it. */
static void send_run(struct udp_queue *udp)
{
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(uint16_t))] = {0};
	struct iovec run = {udp->run, udp->run_size};
	struct msghdr message = {.msg_name = &udp->to,
				 .msg_namelen = sizeof(udp->to),
				 .msg_iov = &run,
				 .msg_iovlen = 1};

	if (udp->run_size > udp->segment_size) {
		struct cmsghdr *header = (struct cmsghdr *)control;
		uint16_t segment_size = (uint16_t)udp->segment_size;

		*header = (struct cmsghdr){CMSG_LEN(sizeof(segment_size)), SOL_UDP, UDP_SEGMENT};
		memcpy(CMSG_DATA(header), &segment_size, sizeof(segment_size));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	if (udp->run_size && sendmsg(udp->socket, &message, 0) < 0 && errno == EIO)
		udp->segments_refused = true;
	udp->run_size = 0;
}

static uint8_t *udp_reserve(struct device *device, unsigned queue, const struct station *to)
{
	struct udp_queue *udp = queue_of(device, queue);

	if (udp->to.sin_port != to->port || udp->to.sin_addr.s_addr != to->address.s_addr ||
	    udp->run_size + device->frame_size > RUN_BYTES_MAX)
		send_run(udp);
	udp->to = (struct sockaddr_in){AF_INET, to->port, to->address};
	return udp->run + udp->run_size;
}

static void udp_commit(struct device *device, unsigned queue, size_t size)
{
	struct udp_queue *udp = queue_of(device, queue);
	const uint8_t *frame = udp->run + udp->run_size;

	if (size == 0)
		return;
	if (udp->run_size && size > udp->segment_size) {
		send_run(udp);
		memmove(udp->run, frame, size);
	}
	if (udp->run_size == 0)
		udp->segment_size = size;
	udp->run_size += size;
	/* Small frames go alone, which also keeps a run within the kernel's 64 segments. */
	if (size < udp->segment_size || size < KIB || udp->segments_refused)
		send_run(udp);
}

static bool udp_flush(struct device *device, unsigned queue)
{
	send_run(queue_of(device, queue));
	return true;
}

static int udp_descriptor(struct device *device, unsigned queue)
{
	return queue_of(device, queue)->socket;
}

static void udp_close(struct device *device)
{
	struct udp *udp = CONTAINER_OF(device, struct udp, device);

	for (unsigned i = 0; i < udp->queue_count; i++)
		close(udp->queues[i].socket);
	memory_free(NULL, udp);
}

static const struct device_operations operations = {
	.receive = udp_receive,
	.reserve = udp_reserve,
	.commit = udp_commit,
	.flush = udp_flush,
	.close = udp_close,
	.descriptor = udp_descriptor,
};

static int set_option(int socket, int level, int name, int value)
{
	return setsockopt(socket, level, name, &value, sizeof(value));
}

/* Binds the next queue's socket. If `address` has no port, it gets the one that was chosen. */
static int add_queue(struct udp *udp, struct sockaddr_in *address, bool shared)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct udp_queue *queue = &udp->queues[udp->queue_count];
	int buffer_size;

	if (fd < 0)
		return -errno;
	memset(queue, 0, offsetof(struct udp_queue, run));
	queue->socket = fd;
	udp->device.queues |= UINT32_C(1) << udp->queue_count++;
	if (set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_SIZE) < 0 ||
	    set_option(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_SIZE) < 0 ||
	    set_option(fd, SOL_SOCKET, SO_REUSEPORT, shared) < 0 ||
	    set_option(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO) < 0 ||
	    set_option(fd, SOL_UDP, UDP_GRO, 1) < 0 ||
	    bind(fd, (struct sockaddr *)address, sizeof(*address)) < 0 ||
	    getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof(*address)}) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer_size, &(socklen_t){sizeof(int)}) < 0)
		return -errno;
	/* The kernel counts its own overhead against the buffer, up to as much again. */
	udp->device.receive_capacity = (size_t)buffer_size * 2 / 5;
	return 0;
}

static int udp_open(const struct link_settings *settings, unsigned pollers, struct device **device,
		    struct error *err)
{
	struct udp *udp = memory_alloc(NULL, sizeof(*udp) + udp_resident_bytes(settings, 0));
	struct sockaddr_in address = {AF_INET, settings->address.sin_port,
				      settings->address.sin_addr};

	(void)pollers;
	*udp = (struct udp){.device = {.operations = &operations,
				       .frame_size = frame_size_for_mtu(settings->mtu),
				       .numa_node = -1}};
	while (udp->queue_count < settings->queues) {
		int rc = add_queue(udp, &address, settings->queues > 1);

		if (rc < 0) {
			udp_close(&udp->device);
			return error_set(err, rc, "could not open the data link at UDP %s:%u: %s",
					 inet_ntoa(address.sin_addr), ntohs(address.sin_port),
					 strerror(-rc));
		}
	}
	udp->device.self = (struct station){.port = address.sin_port, .address = address.sin_addr};
	*device = &udp->device;
	return 0;
}

static void udp_check_host(struct host_check *check)
{
	struct sockaddr_in address = {AF_INET, 0, check->settings->address.sin_addr};
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		HOST_LACKS(check,
			   "the link cannot use the address %s (%s): ip address lists this host's",
			   inet_ntoa(address.sin_addr), strerror(errno));
	if (fd >= 0)
		close(fd);
}

const struct device_kind udp_kind = {"udp", udp_open, udp_resident_bytes, udp_check_host};
