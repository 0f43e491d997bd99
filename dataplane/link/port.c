#include "dataplane/link/port.h"

#include <glib.h>
#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

static int call_eal(int count, const char **arguments)
{
	/* DPDK makes runtime folders even when told to keep no files, so lend it a place. */
	g_autofree char *folder = g_dir_make_tmp("weir-dpdk-XXXXXX", NULL);
	cpu_set_t cpus;

	if (folder)
		setenv("RUNTIME_DIRECTORY", folder, 1);
	rte_openlog_stream(stderr);
	/* It also pins its caller, and later threads would inherit that. */
	sched_getaffinity(0, sizeof(cpus), &cpus);

	int rc = rte_eal_init(count, (char **)arguments);

	sched_setaffinity(0, sizeof(cpus), &cpus);
	if (folder) {
		g_autofree char *parent = g_path_get_dirname(rte_eal_get_runtime_dir());

		rmdir(rte_eal_get_runtime_dir());
		rmdir(parent);
		rmdir(folder);
	}
	return rc;
}

int eal_start(const char *pci_address, size_t heap_size, struct error *err)
{
	char cores[32];
	char megabytes[32];
	const char *arguments[16] = {"weir", cores, "--no-telemetry", "--log-level=*:error"};
	int count = 4;

	snprintf(cores, sizeof(cores), "--lcores=0@%d", sched_getcpu());
	snprintf(megabytes, sizeof(megabytes), "-m%zu", heap_size / MIB);
	if (pci_address) {
		arguments[count++] = "--in-memory";
		arguments[count++] = "--allow";
		arguments[count++] = pci_address;
	} else {
		arguments[count++] = "--no-pci";
		arguments[count++] = "--no-huge";
		arguments[count++] = "--no-shconf";
		arguments[count++] = megabytes;
	}
	if (call_eal(count, arguments) < 0)
		return error_set(err, -EIO, "DPDK did not start: %s%s", rte_strerror(rte_errno),
				 pci_address ? " (--check says what the host lacks)" : "");
	return 0;
}

int port_create(const char *device, uint16_t *port, struct error *err)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	if (rte_dev_probe(device) < 0 || rte_eth_dev_get_port_by_name(name, port) < 0)
		return error_set(err, -ENODEV, "DPDK could not make the device \"%s\"", device);
	return 0;
}

bool port_is_up(uint16_t port)
{
	struct rte_eth_link link;

	return rte_eth_link_get_nowait(port, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

int pool_create(unsigned count, size_t packet_size, int numa_node, struct rte_mempool **pool,
		struct error *err)
{
	static atomic_uint pools;
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "weir%u", pools++);
	*pool = rte_mempool_create_empty(
		name, count, sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + packet_size, 0,
		sizeof(struct rte_pktmbuf_pool_private), numa_node,
		rte_eal_has_hugepages() ? 0 : RTE_MEMPOOL_F_NO_SPREAD);
	if (*pool && rte_mempool_set_ops_byname(*pool, "stack", NULL) == 0) {
		rte_pktmbuf_pool_init(*pool, NULL);
		if (rte_mempool_populate_default(*pool) >= 0) {
			rte_mempool_obj_iter(*pool, rte_pktmbuf_init, NULL);
			return 0;
		}
	}
	return error_set(err, -ENOMEM, "DPDK could not make %zu MiB of packet buffers",
			 count * packet_size / MIB);
}

struct rte_mbuf *port_queue_reserve(struct port_queue *queue)
{
	if (queue->waiting_count == queue->burst)
		port_queue_flush(queue);
	if (queue->waiting_count == queue->burst)
		return NULL;
	if (!queue->reserved)
		queue->reserved = rte_pktmbuf_alloc(queue->pool);
	return queue->reserved;
}

void port_queue_commit(struct port_queue *queue, size_t size)
{
	queue->reserved->data_len = (uint16_t)size;
	queue->reserved->pkt_len = (uint32_t)size;
	queue->waiting[queue->waiting_count++] = queue->reserved;
	queue->reserved = NULL;
}

bool port_queue_flush(struct port_queue *queue)
{
	if (queue->waiting_count == 0)
		return true;

	uint16_t sent =
		rte_eth_tx_burst(queue->port, queue->number, queue->waiting, queue->waiting_count);

	queue->waiting_count -= sent;
	memmove(queue->waiting, queue->waiting + sent,
		queue->waiting_count * sizeof(queue->waiting[0]));
	return queue->waiting_count == 0;
}
