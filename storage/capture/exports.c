#include "weir/storage/capture/exports.h"

#include <netinet/in.h>

#define PORT_COUNT 65536

struct search {
	export_visitor *visit;
	void *context;
	struct passed_over *others;
	struct reassembly *reassembly;
	struct packet last;
	bool takes_exports[PORT_COUNT];
};

static void pass_over(struct search *search, bool is_ip)
{
	search->others->packets++;
	search->others->ip_packets += is_ip;
}

/* IANA's port for IPFIX, and those that NetFlow collectors listen on by custom. */
static bool is_usual_port(unsigned port)
{
	return port == 2055 || port == 4739 || port == 9995 || port == 9996;
}

static int consider(struct search *search, const struct datagram *datagram, struct error *err)
{
	bool *is_known = &search->takes_exports[datagram->destination_port];

	*is_known |= netflow_is_export(datagram) ||
		     (netflow_has_version(datagram) && is_usual_port(datagram->destination_port));
	if (*is_known)
		return search->visit(search->context, &search->last, datagram, err);
	pass_over(search, true);
	return 0;
}

static int consider_remains(struct search *search, bool at_end, struct error *err)
{
	struct datagram datagram;

	while (reassembly_take_remains(search->reassembly, at_end, &datagram))
		TRY(consider(search, &datagram, err));
	return 0;
}

static int take_packet(void *context, const struct packet *packet, struct error *err)
{
	struct search *search = context;
	struct datagram datagram;
	struct ip_packet ip;
	bool is_ip = packet_dissect(packet, &ip, err) > 0;

	search->last = (struct packet){packet->number, packet->time_us};
	if (is_ip && reassembly_add(search->reassembly, &ip, &datagram))
		return consider(search, &datagram, err);
	if (!is_ip || ip.protocol != IPPROTO_UDP || !(ip.has_more_fragments || ip.fragment_offset))
		pass_over(search, is_ip);
	return consider_remains(search, false, err);
}

int exports_read(struct byte_source *source, const char *name, export_visitor *visit, void *context,
		 struct passed_over *others, struct error *err)
{
	struct search search = {visit, context, others, reassembly_create()};

	*others = (struct passed_over){0};

	int rc = capture_read(source, name, take_packet, &search, err);

	if (rc == 0)
		rc = consider_remains(&search, true, err);
	reassembly_destroy(search.reassembly);
	return rc;
}
