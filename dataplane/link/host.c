/* Asks the kernel what the host offers a link, and words the mend for what it lacks. */
#include "dataplane/link/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <glib.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dataplane/link/device.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

struct check {
	const char *root;
	const struct link_settings *settings;
	struct buffer *report;
	unsigned lacks;
};

#define LACK(check, format, ...)                                                                   \
	((check)->lacks++, buffer_printf((check)->report, format "\n", ##__VA_ARGS__))

bool device_is_pci(const char *device)
{
	return isxdigit((unsigned char)device[0]) && memchr(device, ':', strcspn(device, ","));
}

/* The number after `label` in a file of the kernel's, or 0. */
static uint64_t read_number(const struct check *check, const char *path, const char *label,
			    int base)
{
	g_autofree char *full = g_strconcat(check->root, path, NULL);
	g_autofree char *text = NULL;
	const char *found =
		g_file_get_contents(full, &text, NULL, NULL) ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

static bool can_access(const struct check *check, const char *path, int mode)
{
	g_autofree char *full = g_strconcat(check->root, path, NULL);

	return access(full, mode) == 0;
}

static bool has_capability(const struct check *check, int capability)
{
	return read_number(check, "/proc/self/status", "CapEff:", 16) >> capability & 1;
}

/* The last part of where one of a PCI device's links leads, or NULL. */
static char *read_pci_link(const struct check *check, const char *address, const char *name)
{
	g_autofree char *path =
		g_strdup_printf("%s" PCI_DEVICES "/%s/%s", check->root, address, name);
	g_autofree char *target = g_file_read_link(path, NULL);

	return target ? g_path_get_basename(target) : NULL;
}

static void check_huge_pages(struct check *check)
{
	size_t needed = link_resident_bytes(check->settings, 0);
	uint64_t page_size = read_number(check, "/proc/meminfo", "Hugepagesize:", 10) * KIB;
	uint64_t free_pages = read_number(check, "/proc/meminfo", "HugePages_Free:", 10);
	uint64_t pages = read_number(check, "/proc/meminfo", "HugePages_Total:", 10);

	if (free_pages * page_size < needed)
		LACK(check,
		     "%" PRIu64 " MiB of huge pages are free, and the port needs %zu MiB: run "
		     "sysctl vm.nr_hugepages=%" PRIu64,
		     free_pages * page_size / MIB, needed / MIB,
		     pages - free_pages + howmany(needed, MAX(page_size, 2 * MIB)));
}

static void check_vfio(struct check *check, const char *address)
{
	g_autofree char *group = read_pci_link(check, address, "iommu_group");
	g_autofree char *path = g_strconcat("/dev/vfio/", group, NULL);
	g_autofree char *unsafe_path = g_strconcat("/dev/vfio/noiommu-", group, NULL);
	size_t needed = link_resident_bytes(check->settings, 0);
	struct rlimit locked;

	if (!group)
		LACK(check, "%s is in no IOMMU group: boot with intel_iommu=on or amd_iommu=on",
		     address);
	else if (!can_access(check, path, R_OK | W_OK) &&
		 !can_access(check, unsafe_path, R_OK | W_OK))
		LACK(check, "this user cannot open %s: run chown %s %s", path, g_get_user_name(),
		     path);
	if (!has_capability(check, CAP_IPC_LOCK) && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
	    locked.rlim_cur < needed)
		LACK(check,
		     "the port locks %zu MiB of memory, which is past the limit: raise "
		     "ulimit -l, or set LimitMEMLOCK=infinity",
		     needed / MIB);
}

static void check_pci(struct check *check)
{
	const char *device = check->settings->device;
	g_autofree char *given = g_ascii_strdown(device, (gssize)strcspn(device, ","));
	bool has_domain = strchr(given, ':') != strrchr(given, ':');
	g_autofree char *address = g_strconcat(has_domain ? "" : "0000:", given, NULL);
	g_autofree char *folder = g_strconcat(PCI_DEVICES "/", address, NULL);
	g_autofree char *driver = read_pci_link(check, address, "driver");

	check_huge_pages(check);
	if (!can_access(check, folder, F_OK)) {
		LACK(check, "there is no PCI device %s: dpdk-devbind.py --status lists the ports",
		     address);
	} else if (g_strcmp0(driver, "vfio-pci") == 0) {
		check_vfio(check, address);
	} else if (g_strcmp0(driver, "mlx5_core") == 0) {
		/* DPDK shares these ports with the kernel's driver. */
		if (!has_capability(check, CAP_NET_RAW))
			LACK(check, "%s needs CAP_NET_RAW: grant it, or run as root", address);
	} else if (g_strcmp0(driver, "uio_pci_generic") == 0 || g_strcmp0(driver, "igb_uio") == 0) {
		if (!has_capability(check, CAP_SYS_ADMIN))
			LACK(check, "%s needs root under %s: bind it to vfio-pci", address, driver);
	} else {
		LACK(check,
		     "%s is bound to %s: run modprobe vfio-pci && dpdk-devbind.py --bind vfio-pci "
		     "%s",
		     address, driver ?: "no driver", address);
	}
}

/* af_packet and af_xdp sit on one of the kernel's interfaces. */
static void check_virtual_device(struct check *check)
{
	const char *device = check->settings->device;
	const char *argument = strstr(device, ",iface=");
	unsigned mtu = check->settings->mtu ?: DEFAULT_MTU;

	if (!argument)
		return;
	argument += strlen(",iface=");

	g_autofree char *name = g_strndup(argument, strcspn(argument, ","));
	g_autofree char *path = g_strdup_printf("/sys/class/net/%s/mtu", name);
	uint64_t found = read_number(check, path, "", 10);

	if (found == 0)
		LACK(check, "there is no network interface %s: ip link lists them", name);
	else if (found < mtu)
		LACK(check, "%s has an MTU of %" PRIu64 ": run ip link set %s mtu %u", name, found,
		     name, mtu);
	if (!has_capability(check, CAP_NET_RAW))
		LACK(check, "a port on %s needs CAP_NET_RAW: grant it, or run as root", name);
	if (g_str_has_prefix(device, "net_af_xdp") && !has_capability(check, CAP_NET_ADMIN))
		LACK(check, "af_xdp needs CAP_NET_ADMIN and CAP_BPF: grant them, or run as root");
}

static void check_udp(struct check *check)
{
	struct sockaddr_in address = {AF_INET, 0, check->settings->address.sin_addr};
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		LACK(check, "the link cannot use the address %s (%s): ip address lists this host's",
		     inet_ntoa(address.sin_addr), strerror(errno));
	if (fd >= 0)
		close(fd);
}

unsigned host_check(const char *root, const struct link_settings *settings, struct buffer *report)
{
	struct check check = {.root = root, .settings = settings, .report = report};

	if (settings->kind == LINK_UDP) {
		check_udp(&check);
	} else if (settings->kind == LINK_MEMIF) {
		if (!settings->folder || !can_access(&check, settings->folder, W_OK | X_OK))
			LACK(&check,
			     "memif needs a folder that this user can write to, and %s is not",
			     settings->folder ?: "none");
	} else if (!settings->device) {
		LACK(&check, "a DPDK link needs a device: a PCI address, or a virtual device");
	} else if (device_is_pci(settings->device)) {
		check_pci(&check);
	} else {
		check_virtual_device(&check);
	}
	return check.lacks;
}

unsigned link_check_host(const struct link_settings *settings, struct buffer *report)
{
	return host_check("", settings, report);
}

static bool cpu_is_on_node(unsigned cpu, int numa_node)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/node%d", cpu, numa_node);
	return access(path, F_OK) == 0;
}

unsigned host_pick_cpu(unsigned index, int numa_node)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return index;
	index %= (unsigned)CPU_COUNT(&cpus);
	for (int near = 1; near >= 0; near--)
		for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &cpus) && cpu_is_on_node(cpu, numa_node) == near &&
			    index-- == 0)
				return cpu;
	return 0;
}
