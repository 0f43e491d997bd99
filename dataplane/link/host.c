#include "dataplane/link/host.h"

#include <glib.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

uint64_t host_read_number(const struct host_check *check, const char *path, const char *label,
			  int base)
{
	g_autofree char *full = g_strconcat(check->root, path, NULL);
	g_autofree char *text = NULL;
	const char *found =
		g_file_get_contents(full, &text, NULL, NULL) ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

bool host_can_access(const struct host_check *check, const char *path, int mode)
{
	g_autofree char *full = g_strconcat(check->root, path, NULL);

	return access(full, mode) == 0;
}

bool host_has_capability(const struct host_check *check, int capability)
{
	return host_read_number(check, "/proc/self/status", "CapEff:", 16) >> capability & 1;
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
