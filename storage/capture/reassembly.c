/* Joins the fragments of UDP datagrams, in any order. A few datagrams may be unfinished at once. */
#include <glib.h>
#include <netinet/in.h>

#include "weir/storage/capture/packet.h"

#define UNFINISHED_MAX 64
#define UDP_HEADER_SIZE 8
#define DATAGRAM_SIZE_MAX 65536
#define UNIT_SIZE 8

struct unfinished {
	struct ip_address source;
	struct ip_address destination;
	uint32_t id;
	size_t size; /* 0 until the last fragment has come */
	bool has_unit[DATAGRAM_SIZE_MAX / UNIT_SIZE];
	uint8_t bytes[DATAGRAM_SIZE_MAX];
};

struct reassembly {
	GQueue unfinished; /* oldest first */
	struct unfinished *given;
};

struct reassembly *reassembly_create(void)
{
	return g_new0(struct reassembly, 1);
}

static bool read_udp(const struct ip_address *source, struct span bytes, struct datagram *datagram)
{
	const uint8_t *header = span_take(&bytes, UDP_HEADER_SIZE);
	size_t size = header ? network_number(header + 4, 2) : 0;

	if (size < UDP_HEADER_SIZE)
		return false;
	size -= UDP_HEADER_SIZE;
	*datagram = (struct datagram){{*source, {header[0], header[1]}},
				      {bytes.data, MIN(size, bytes.size)},
				      bytes.size < size,
				      (uint16_t)network_number(header + 2, 2)};
	return true;
}

/* The bytes that have come, up to the first gap. */
static size_t leading_size(const struct unfinished *parts)
{
	const bool *gap = memchr(parts->has_unit, false, sizeof(parts->has_unit));
	size_t size = gap ? (size_t)(gap - parts->has_unit) * UNIT_SIZE : DATAGRAM_SIZE_MAX;

	return parts->size ? MIN(size, parts->size) : size;
}

static bool give(struct reassembly *reassembly, struct unfinished *parts, struct datagram *datagram)
{
	g_queue_remove(&reassembly->unfinished, parts);
	g_free(reassembly->given);
	reassembly->given = parts;
	return read_udp(&parts->source, (struct span){parts->bytes, leading_size(parts)}, datagram);
}

static struct unfinished *find(struct reassembly *reassembly, const struct ip_packet *ip)
{
	struct unfinished *parts;

	for (GList *link = reassembly->unfinished.tail; link; link = link->prev) {
		parts = link->data;
		if (parts->id == ip->fragment_id &&
		    memcmp(&parts->source, &ip->source, sizeof(ip->source)) == 0 &&
		    memcmp(&parts->destination, &ip->destination, sizeof(ip->source)) == 0)
			return parts;
	}
	parts = g_malloc(sizeof(*parts));
	memset(parts, 0, offsetof(struct unfinished, bytes));
	parts->source = ip->source;
	parts->destination = ip->destination;
	parts->id = ip->fragment_id;
	g_queue_push_tail(&reassembly->unfinished, parts);
	return parts;
}

bool reassembly_add(struct reassembly *reassembly, const struct ip_packet *ip,
		    struct datagram *datagram)
{
	size_t end = ip->fragment_offset + ip->payload.size;

	if (ip->protocol != IPPROTO_UDP || end > DATAGRAM_SIZE_MAX)
		return false;
	if (ip->fragment_offset == 0 && !ip->has_more_fragments)
		return read_udp(&ip->source, ip->payload, datagram);

	struct unfinished *parts = find(reassembly, ip);

	memcpy(parts->bytes + ip->fragment_offset, ip->payload.data, ip->payload.size);
	if (!ip->has_more_fragments) {
		parts->size = end;
		end = align_up(end, UNIT_SIZE);
	}
	for (size_t unit = ip->fragment_offset / UNIT_SIZE; unit < end / UNIT_SIZE; unit++)
		parts->has_unit[unit] = true;
	return parts->size && leading_size(parts) == parts->size &&
	       give(reassembly, parts, datagram);
}

bool reassembly_take_remains(struct reassembly *reassembly, bool at_end, struct datagram *datagram)
{
	while (reassembly->unfinished.length > (at_end ? 0 : UNFINISHED_MAX))
		if (give(reassembly, g_queue_peek_head(&reassembly->unfinished), datagram))
			return true;
	return false;
}

void reassembly_destroy(struct reassembly *reassembly)
{
	g_queue_clear_full(&reassembly->unfinished, g_free);
	g_free(reassembly->given);
	g_free(reassembly);
}
