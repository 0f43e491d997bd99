#include "dataplane/link/nic_host.h"

#include <ctype.h>
#include <glib.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dataplane/link/device.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

bool device_is_pci(const char *device)
{
	return isxdigit((unsigned char)device[0]) && memchr(device, ':', strcspn(device, ","));
}

/* The last part of where one of a PCI device's links leads, or NULL. */
static char *read_pci_link(const struct host_check *check, const char *address, const char *name)
{
	g_autofree char *path =
		g_strdup_printf("%s" PCI_DEVICES "/%s/%s", check->root, address, name);
	g_autofree char *target = g_file_read_link(path, NULL);

	return target ? g_path_get_basename(target) : NULL;
}

static void check_huge_pages(struct host_check *check)
{
	size_t needed = link_resident_bytes(check->settings, 0);
	uint64_t page_size = host_read_number(check, "/proc/meminfo", "Hugepagesize:", 10) * KIB;
	uint64_t free_pages = host_read_number(check, "/proc/meminfo", "HugePages_Free:", 10);
	uint64_t pages = host_read_number(check, "/proc/meminfo", "HugePages_Total:", 10);

	if (free_pages * page_size < needed)
		HOST_LACKS(check,
			   "%" PRIu64
			   " MiB of huge pages are free, and the port needs %zu MiB: run "
			   "sysctl vm.nr_hugepages=%" PRIu64,
			   free_pages * page_size / MIB, needed / MIB,
			   pages - free_pages + howmany(needed, MAX(page_size, 2 * MIB)));
}

static void check_vfio(struct host_check *check, const char *address)
{
	g_autofree char *group = read_pci_link(check, address, "iommu_group");
	g_autofree char *path = g_strconcat("/dev/vfio/", group, NULL);
	g_autofree char *unsafe_path = g_strconcat("/dev/vfio/noiommu-", group, NULL);
	size_t needed = link_resident_bytes(check->settings, 0);
	struct rlimit locked;

	if (!group)
		HOST_LACKS(check,
			   "%s is in no IOMMU group: boot with intel_iommu=on or amd_iommu=on",
			   address);
	else if (!host_can_access(check, path, R_OK | W_OK) &&
		 !host_can_access(check, unsafe_path, R_OK | W_OK))
		HOST_LACKS(check, "this user cannot open %s: run chown %s %s", path,
			   g_get_user_name(), path);
	if (!host_has_capability(check, CAP_IPC_LOCK) && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
	    locked.rlim_cur < needed)
		HOST_LACKS(check,
			   "the port locks %zu MiB of memory, which is past the limit: raise "
			   "ulimit -l, or set LimitMEMLOCK=infinity",
			   needed / MIB);
}

static void check_pci(struct host_check *check)
{
	const char *device = check->settings->device;
	g_autofree char *given = g_ascii_strdown(device, (gssize)strcspn(device, ","));
	bool has_domain = strchr(given, ':') != strrchr(given, ':');
	g_autofree char *address = g_strconcat(has_domain ? "" : "0000:", given, NULL);
	g_autofree char *folder = g_strconcat(PCI_DEVICES "/", address, NULL);
	g_autofree char *driver = read_pci_link(check, address, "driver");

	check_huge_pages(check);
	if (!host_can_access(check, folder, F_OK)) {
		HOST_LACKS(check,
			   "there is no PCI device %s: dpdk-devbind.py --status lists the ports",
			   address);
	} else if (g_strcmp0(driver, "vfio-pci") == 0) {
		check_vfio(check, address);
	} else if (g_strcmp0(driver, "mlx5_core") == 0) {
		/* DPDK shares these ports with the kernel's driver. */
		if (!host_has_capability(check, CAP_NET_RAW))
			HOST_LACKS(check, "%s needs CAP_NET_RAW: grant it, or run as root",
				   address);
	} else if (g_strcmp0(driver, "uio_pci_generic") == 0 || g_strcmp0(driver, "igb_uio") == 0) {
		if (!host_has_capability(check, CAP_SYS_ADMIN))
			HOST_LACKS(check, "%s needs root under %s: bind it to vfio-pci", address,
				   driver);
	} else {
		HOST_LACKS(check,
			   "%s is bound to %s: run modprobe vfio-pci && dpdk-devbind.py --bind "
			   "vfio-pci "
			   "%s",
			   address, driver ?: "no driver", address);
	}
}

/* af_packet and af_xdp sit on one of the kernel's interfaces. */
static void check_virtual_device(struct host_check *check)
{
	const char *device = check->settings->device;
	const char *argument = strstr(device, ",iface=");
	unsigned mtu = check->settings->mtu ?: DEFAULT_MTU;

	if (!argument)
		return;
	argument += strlen(",iface=");

	g_autofree char *name = g_strndup(argument, strcspn(argument, ","));
	g_autofree char *path = g_strdup_printf("/sys/class/net/%s/mtu", name);
	uint64_t found = host_read_number(check, path, "", 10);

	if (found == 0)
		HOST_LACKS(check, "there is no network interface %s: ip link lists them", name);
	else if (found < mtu)
		HOST_LACKS(check, "%s has an MTU of %" PRIu64 ": run ip link set %s mtu %u", name,
			   found, name, mtu);
	if (!host_has_capability(check, CAP_NET_RAW))
		HOST_LACKS(check, "a port on %s needs CAP_NET_RAW: grant it, or run as root", name);
	if (g_str_has_prefix(device, "net_af_xdp") && !host_has_capability(check, CAP_NET_ADMIN))
		HOST_LACKS(check,
			   "af_xdp needs CAP_NET_ADMIN and CAP_BPF: grant them, or run as root");
}

void nic_check_host(struct host_check *check)
{
	if (!check->settings->device)
		HOST_LACKS(check, "a DPDK link needs a device: a PCI address, or a virtual device");
	else if (device_is_pci(check->settings->device))
		check_pci(check);
	else
		check_virtual_device(check);
}
