/* What a DPDK port on a network needs of its host. */
#pragma once

#include "dataplane/link/host.h"

/* Whether a device setting is a PCI address, and not the name of a virtual device. */
bool device_is_pci(const char *device);

void nic_check_host(struct host_check *check);
