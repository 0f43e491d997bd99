/* What --check says about hosts, each of which is a small tree of the kernel's files. */
#include <glib.h>

#include "dataplane/link/nic_host.h"
#include "tests/support/process.h"

#define PORT "0000:3b:00.0"
#define PORT_FOLDER "sys/bus/pci/devices/" PORT
#define XDP_PORT "net_af_xdp0,iface=eth1,queue_count=1"

/* A shell script that makes a host that lacks nothing. */
static const char good_host[] =
	"cd \"$1\" && mkdir -p proc/self dev/vfio sys/class/net/eth1 " PORT_FOLDER " &&"
	"printf 'HugePages_Total: 512\\nHugePages_Free: 500\\nHugepagesize: 2048 kB\\n' "
	">proc/meminfo && echo 'CapEff:\t000001ffffffffff' >proc/self/status &&"
	"ln -s ../drivers/vfio-pci " PORT_FOLDER "/driver &&"
	"ln -s ../iommu_groups/7 " PORT_FOLDER "/iommu_group &&"
	"touch dev/vfio/7 && echo 1500 >sys/class/net/eth1/mtu && eval \"$2\"";

static const struct host_case {
	const char *name;
	const char *device;
	const char *change; /* to the good host */
	const char *mend;   /* NULL if it lacks nothing */
	unsigned mtu;
} hosts[] = {
	{"a port under vfio-pci lacks nothing", PORT, ":"},
	{"an address may leave out its domain and add arguments", "3B:00.0,rxq_pkt_pad_en=1", ":"},
	{"mlx5 keeps its kernel driver", PORT, "ln -sfn ../mlx5_core " PORT_FOLDER "/driver"},
	{"huge pages in use do not count", PORT, "sed -i s/500/2/ proc/meminfo",
	 "sysctl vm.nr_hugepages=535"},
	{"a missing port", "0000:3c:00.0", ":", "no PCI device 0000:3c:00.0"},
	{"a port under the kernel's driver", PORT, "ln -sfn ../ixgbe " PORT_FOLDER "/driver",
	 "bound to ixgbe: run modprobe vfio-pci && dpdk-devbind.py --bind vfio-pci " PORT},
	{"a port under no driver", PORT, "rm " PORT_FOLDER "/driver", "bound to no driver"},
	{"no IOMMU", PORT, "rm " PORT_FOLDER "/iommu_group", "intel_iommu=on"},
	{"a group that cannot be opened", PORT, "rm dev/vfio/7", "cannot open /dev/vfio/7"},
	{"an interface that lacks nothing", XDP_PORT, ":"},
	{"a missing interface", XDP_PORT, "rm -r sys/class/net/eth1", "no network interface eth1"},
	{"an interface with a small MTU", XDP_PORT, ":", "ip link set eth1 mtu 9000", 9000},
	{"no right to raw sockets", "net_af_packet0,iface=eth1", "echo CapEff: 0 >proc/self/status",
	 "CAP_NET_RAW"},
};

static void test_host(void **state)
{
	const struct host_case *row = *state;
	struct link_settings settings = {LINK_DPDK, .device = row->device, .mtu = row->mtu};
	char *root = test_make_folder();
	struct outcome made =
		process_run(ARGUMENTS("sh", "-c", good_host, "sh", root, row->change), NULL);
	struct buffer report = {0};
	struct host_check check = {root, &settings, &report};

	assert_status(&made, 0);
	nic_check_host(&check);
	assert_int_equal(check.lacks, row->mend != NULL);
	if (row->mend && !strstr((char *)report.data, row->mend))
		fail_msg("the report is: %s", report.data);
	buffer_free(&report);
	outcome_free(&made);
	test_remove_folder(root);
}

int main(void)
{
	return run_cases(hosts, test_host);
}
