/* Checks a link's settings, and picks its kind of device. */
#include "weir/dataplane/link/link.h"

#include "dataplane/link/device.h"

const char *link_kind_name(enum link_kind kind)
{
	static const char *const names[] = {
		[LINK_MEMIF] = "memif", [LINK_UDP] = "udp", [LINK_DPDK] = "dpdk"};

	return names[kind];
}

static struct link_settings with_defaults(const struct link_settings *settings)
{
	struct link_settings full = *settings;

	full.mtu = full.mtu ?: DEFAULT_MTU;
	full.queues = full.queues ?: 1;
	return full;
}

size_t link_resident_bytes(const struct link_settings *settings, unsigned memif_ports)
{
	struct link_settings full = with_defaults(settings);

	if (full.kind == LINK_MEMIF)
		return memif_resident_bytes(memif_ports);
	return full.kind == LINK_UDP ? udp_resident_bytes(&full) : nic_resident_bytes(&full);
}

int device_open(const struct link_settings *settings, unsigned pollers, struct device **device,
		struct error *err)
{
	struct link_settings full = with_defaults(settings);

	if (full.kind == LINK_MEMIF)
		return memif_open(&full, pollers, device, err);
	if (pollers == 0)
		full.queues = 1;
	if (full.secret.size == 0)
		return error_set(err, -EINVAL, "a network link needs the cluster's secret");
	if (full.mtu < LINK_MTU_MIN || full.mtu > LINK_MTU_MAX)
		return error_set(err, -EINVAL, "the MTU must be from %d to %d, not %u",
				 LINK_MTU_MIN, LINK_MTU_MAX, full.mtu);
	if (full.queues > LINK_QUEUES_MAX)
		return error_set(err, -EINVAL, "a link has at most %d queues, not %u",
				 LINK_QUEUES_MAX, full.queues);
	return full.kind == LINK_UDP ? udp_open(&full, device, err) : nic_open(&full, device, err);
}
