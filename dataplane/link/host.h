/* Asks the kernel what the host offers a link. */
#pragma once

#include "weir/dataplane/link/link.h"

/* One look at the host, for link_check_host(). */
struct host_check {
	const char *root; /* under which /proc, /sys and /dev are looked for */
	const struct link_settings *settings;
	struct buffer *report;
	unsigned lacks;
};

/* Reports one thing that the host lacks, with the mend. */
#define HOST_LACKS(check, format, ...)                                                             \
	((check)->lacks++, buffer_printf((check)->report, format "\n", ##__VA_ARGS__))

/* The number after `label` in a file of the kernel's, or 0. */
uint64_t host_read_number(const struct host_check *check, const char *path, const char *label,
			  int base);
bool host_can_access(const struct host_check *check, const char *path, int mode);
bool host_has_capability(const struct host_check *check, int capability);

/* The `index`th of the CPUs that the caller may run on, round and round, with those of
 * `numa_node` first. */
unsigned host_pick_cpu(unsigned index, int numa_node);
