/* What the host offers a link. */
#pragma once

#include "weir/dataplane/link/link.h"

/* Whether a device setting is a PCI address, and not the name of a virtual device. */
bool device_is_pci(const char *device);

/* link_check_host(), with /proc, /sys and /dev looked for under `root`. */
unsigned host_check(const char *root, const struct link_settings *settings, struct buffer *report);

/* The `index`th of the CPUs that the caller may run on, round and round, with those of
 * `numa_node` first. */
unsigned host_pick_cpu(unsigned index, int numa_node);
