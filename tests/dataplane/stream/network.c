#include "tests/dataplane/stream/network.h"

#include "dataplane/stream/packet.h"
#include "weir/storage/base/random.h"

void network_init(struct network *network, const struct faults *faults, uint64_t seed)
{
	*network = (struct network){
		.faults = *faults, .random = seed, .packets = g_sequence_new(NULL)};
}

void network_free(struct network *network)
{
	while (!g_sequence_is_empty(network->packets))
		g_free(network_take(network));
	g_sequence_free(network->packets);
}

static int compare_arrivals(const void *left, const void *right, void *unused)
{
	const struct packet *a = left;
	const struct packet *b = right;

	(void)unused;
	if (a->arrival_ns != b->arrival_ns)
		return a->arrival_ns < b->arrival_ns ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

void network_hold(struct network *network, struct packet *packet, uint64_t until_ns)
{
	packet->arrival_ns = until_ns;
	g_sequence_insert_sorted(network->packets, packet, compare_arrivals, NULL);
}

static bool chance(struct network *network, unsigned per_thousand)
{
	return random_below(&network->random, 1000) < per_thousand;
}

static uint8_t kind_of(struct span frame)
{
	return ((const struct frame_header *)frame.data)->kind;
}

static void launch(struct network *network, int to, struct span frame, uint64_t arrival_ns)
{
	struct packet *packet = g_malloc(sizeof(*packet) + frame.size);

	*packet = (struct packet){.number = network->packet_count++, .to = to, .size = frame.size};
	memcpy(packet->bytes, frame.data, frame.size);
	if (chance(network, network->faults.damaged)) {
		size_t at = random_below(&network->random, frame.size);

		if (chance(network, 200))
			packet->size = at;
		else
			packet->bytes[at] ^= 1 << random_below(&network->random, 8);
	}
	if (chance(network, network->faults.late) ||
	    network->faults.late_kinds & 1U << kind_of(frame))
		arrival_ns += random_below(&network->random, network->faults.lateness_ns);
	network_hold(network, packet, arrival_ns);
}

/* Moves `*now_ns` to when the frame leaves the port. Returns false if the port has no room. */
static bool cross_port(struct network *network, size_t size, uint64_t *now_ns)
{
	const struct faults *faults = &network->faults;
	uint64_t start_ns = MAX(*now_ns, network->port_free_ns);

	size += PACKET_HEADERS_SIZE;
	if ((start_ns - *now_ns) * faults->megabits / 8000 + size > faults->switch_buffer) {
		network->overflows++;
		return false;
	}
	*now_ns = network->port_free_ns = start_ns + size * 8000 / faults->megabits;
	return true;
}

void network_send(struct network *network, int to, struct span frame, bool completes,
		  uint64_t now_ns)
{
	struct faults *faults = &network->faults;
	uint8_t kind = kind_of(frame);

	if (faults->first_lost[kind] && (kind != FRAME_GRANT || completes)) {
		faults->first_lost[kind]--;
		return;
	}
	if (chance(network, faults->lost) ||
	    (faults->largest_frame && frame.size > faults->largest_frame))
		return;
	if (to == NETWORK_APPLIANCE && faults->megabits &&
	    !cross_port(network, frame.size, &now_ns))
		return;
	if (faults->repeated_kinds & 1U << kind)
		launch(network, to, frame, now_ns + faults->delay_ns);
	do
		launch(network, to, frame, now_ns + faults->delay_ns);
	while (chance(network, faults->repeated));
}

uint64_t network_next_ns(const struct network *network)
{
	if (g_sequence_is_empty(network->packets))
		return UINT64_MAX;

	const struct packet *first = g_sequence_get(g_sequence_get_begin_iter(network->packets));

	return first->arrival_ns;
}

struct packet *network_take(struct network *network)
{
	GSequenceIter *first = g_sequence_get_begin_iter(network->packets);
	struct packet *packet = g_sequence_get(first);

	g_sequence_remove(first);
	return packet;
}
