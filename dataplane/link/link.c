/* Checks a link's settings, and picks its kind of device. */
#include "weir/dataplane/link/link.h"

#include "dataplane/link/device.h"

static const struct device_kind *const kinds[LINK_KIND_COUNT] = {
	[LINK_MEMIF] = &memif_kind,
	[LINK_UDP] = &udp_kind,
	[LINK_DPDK] = &nic_kind,
};

const char *link_kind_name(enum link_kind kind)
{
	return kinds[kind]->name;
}

int link_kind_parse(const char *name, enum link_kind *kind, struct error *err)
{
	struct buffer names = {0};

	for (enum link_kind other = 0; other < LINK_KIND_COUNT; other++) {
		if (strcmp(name, link_kind_name(other)) == 0) {
			*kind = other;
			return 0;
		}
	}
	for (enum link_kind other = LINK_KIND_COUNT - 1; other > 0; other--)
		buffer_printf(&names, "%s%s", link_kind_name(other), other > 1 ? ", " : " or ");

	int rc = error_set(err, -EINVAL, "\"%s\" will not do: write %s%s", name,
			   (const char *)names.data, link_kind_name(0));

	buffer_free(&names);
	return rc;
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

	return kinds[full.kind]->resident_bytes(&full, memif_ports);
}

unsigned link_check_host(const struct link_settings *settings, struct buffer *report)
{
	struct host_check check = {"", settings, report};

	kinds[settings->kind]->check_host(&check);
	return check.lacks;
}

static int check_network_settings(const struct link_settings *settings, struct error *err)
{
	if (settings->secret.size == 0)
		return error_set(err, -EINVAL, "a network link needs the cluster's secret");
	if (settings->mtu < LINK_MTU_MIN || settings->mtu > LINK_MTU_MAX)
		return error_set(err, -EINVAL, "the MTU must be from %d to %d, not %u",
				 LINK_MTU_MIN, LINK_MTU_MAX, settings->mtu);
	if (settings->queues > LINK_QUEUES_MAX)
		return error_set(err, -EINVAL, "a link has at most %d queues, not %u",
				 LINK_QUEUES_MAX, settings->queues);
	return 0;
}

int device_open(const struct link_settings *settings, unsigned pollers, struct device **device,
		struct error *err)
{
	struct link_settings full = with_defaults(settings);

	if (pollers == 0)
		full.queues = 1;
	if (full.kind != LINK_MEMIF)
		TRY(check_network_settings(&full, err));
	return kinds[full.kind]->open(&full, pollers, device, err);
}
