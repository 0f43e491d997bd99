/* A v9 or IPFIX datagram is a header and sets, each of templates or of one template's records. Its
 * lengths are checked before any of it is used. A set whose template is unknown is held in a queue
 * of bounded size, and decoded when the template comes. */
#include <arpa/inet.h>

#include "storage/capture/exporters.h"
#include "weir/storage/types/calendar.h"

#define V5_RECORD_SIZE 48
#define SET_HEADER_SIZE 4
#define FIRST_DATA_ID 256
#define HELD_SIZE_MAX (32 * MIB)
#define BLOB_BYTES_MAX MIB

struct held_set {
	GList link; /* among all held sets */
	struct wait *wait;
	struct export_header header;
	uint64_t tag;
	size_t size;
	uint8_t bytes[];
};

/* The sets that are held for one template. */
struct wait {
	struct wait_key {
		struct exporter_key exporter;
		uint32_t id;
	} key;
	GQueue sets;
};

struct netflow_decoder {
	struct netflow_output *output;
	struct netflow_counts counts;
	struct batch_builder builder;
	struct record_template *v5;
	struct exporters exporters;
	GTree *waits;
	GQueue held; /* oldest first */
	size_t held_size;
};

/* The datagram that is being decoded. */
struct arrival {
	struct export_header header;
	uint64_t tag;
	struct exporter *exporter;
	int64_t records;
	bool has_unread_set;
};

static unsigned version_of(struct span bytes)
{
	return bytes.size >= 2 ? (unsigned)network_number(bytes.data, 2) : 0;
}

/* 0 for a version that is unknown. */
static size_t header_size(unsigned version)
{
	if (version == NETFLOW_V5)
		return 24;
	if (version == NETFLOW_V9)
		return 20;
	return version == NETFLOW_IPFIX ? 16 : 0;
}

static bool take_set(struct span *sets, unsigned *id, struct span *body)
{
	const uint8_t *start = sets->data;
	size_t size = sets->size >= SET_HEADER_SIZE ? network_number(start + 2, 2) : 0;

	if (size < SET_HEADER_SIZE || !span_take(sets, size))
		return false;
	*id = (unsigned)network_number(start, 2);
	*body = (struct span){start + SET_HEADER_SIZE, size - SET_HEADER_SIZE};
	return true;
}

static bool is_padding(struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (((const uint8_t *)bytes.data)[i])
			return false;
	return true;
}

/* Why the datagram is no export, or NULL. */
static const char *find_fault(const struct datagram *datagram)
{
	struct span rest = datagram->payload;
	unsigned version = version_of(rest);
	const uint8_t *header = span_take(&rest, header_size(version));
	struct span body;
	unsigned id;

	if (!header_size(version))
		return "the datagram is not NetFlow v5, v9 or IPFIX";
	if (!header || datagram->is_cut)
		return "the datagram is cut short";

	size_t stated = network_number(header + 2, 2);

	if (version == NETFLOW_V5)
		return stated > 0 && span_take(&rest, stated * V5_RECORD_SIZE) && is_padding(rest)
			       ? NULL
			       : "the datagram's size does not fit its count of records";
	if (version == NETFLOW_IPFIX && stated != datagram->payload.size)
		return "the datagram's size is not the one in its header";
	while (take_set(&rest, &id, &body))
		;
	return is_padding(rest) ? NULL : "a set's length does not fit the datagram";
}

bool netflow_has_version(const struct datagram *datagram)
{
	return header_size(version_of(datagram->payload)) > 0;
}

/* A header alone is too little to tell by. */
bool netflow_is_export(const struct datagram *datagram)
{
	size_t size = header_size(version_of(datagram->payload));

	return !find_fault(datagram) &&
	       !is_padding((struct span){(const uint8_t *)datagram->payload.data + size,
					 datagram->payload.size - size});
}

static void take_header(struct span *bytes, struct export_header *header)
{
	header->version = (uint8_t)version_of(*bytes);

	const uint8_t *at = span_take(bytes, header_size(header->version));

	/* IPFIX has no uptime, and is otherwise laid out as v9. */
	if (header->version != NETFLOW_IPFIX) {
		header->uptime_ms = (uint32_t)network_number(at + 4, 4);
		at += 4;
	}
	header->time_us = (int64_t)network_number(at + 4, 4) * US_PER_SECOND;
	if (header->version == NETFLOW_V5) {
		header->time_us += (int64_t)network_number(at + 8, 4) / 1000;
		header->sequence = (uint32_t)network_number(at + 12, 4);
		header->domain = (uint32_t)network_number(at + 16, 2);
		header->sampling_interval = network_number(at + 18, 2) & 0x3fff;
	} else {
		header->sequence = (uint32_t)network_number(at + 8, 4);
		header->domain = (uint32_t)network_number(at + 12, 4);
	}
}

/* The cause is in `err`. */
static int reject(struct netflow_decoder *decoder, const struct udp_sender *sender, uint64_t tag,
		  struct span bytes, struct error *err)
{
	char address[INET6_ADDRSTRLEN];

	inet_ntop(sender->address.size == 4 ? AF_INET : AF_INET6, sender->address.bytes, address,
		  sizeof(address));
	error_prefix(err, "exporter %s", address);
	decoder->counts.undecodable++;
	return decoder->output->reject(decoder->output, tag, bytes, err);
}

int netflow_flush(struct netflow_decoder *decoder, struct error *err)
{
	TRY(batch_builder_flush(&decoder->builder, decoder->output->sink, 0, err));
	return 0;
}

static int read_records(struct netflow_decoder *decoder, struct arrival *arrival,
			const struct record_template *layout, struct span body, struct error *err)
{
	struct batch_builder *builder = &decoder->builder;

	while (body.size >= layout->least_size && !is_padding(body)) {
		struct span record = body;
		enum record_kind kind = template_take_record(layout, &body, &arrival->header,
							     &arrival->exporter->boot_ms, builder);

		arrival->records++;
		decoder->counts.flows += kind == RECORD_FLOW;
		decoder->counts.other_records += kind == RECORD_OTHER;
		if ((kind == RECORD_FLOW && batch_builder_end_row(builder)) ||
		    builder->arena.held > BLOB_BYTES_MAX)
			TRY(netflow_flush(decoder, err));
		if (kind == RECORD_FLOW || kind == RECORD_OTHER)
			continue;
		error_word_sql(err, "22P04",
			       kind == RECORD_CUT
				       ? "a record runs past the end of its set"
				       : "a record has a field of an impossible size or value");
		record.size -= kind == RECORD_CUT ? 0 : body.size;
		TRY(reject(decoder, &arrival->header.sender, arrival->tag, record, err));
		if (kind == RECORD_CUT)
			return 0;
	}
	/* A set may be padded to a multiple of 4 or 8 bytes, and not every exporter clears that. */
	if (body.size < 8 || is_padding(body))
		return 0;
	error_word_sql(err, "22P04",
		       "a set ends within a record, so its template may be out of date");
	return reject(decoder, &arrival->header.sender, arrival->tag, body, err);
}

static int compare_waits(const void *left, const void *right, void *unused)
{
	(void)unused;
	return memcmp(left, right, sizeof(struct wait_key));
}

/* Takes the oldest set of a wait, for g_free(). A wait ends with its last set. */
static struct held_set *release(struct netflow_decoder *decoder, struct wait *wait)
{
	struct held_set *set = g_queue_pop_head(&wait->sets);

	g_queue_unlink(&decoder->held, &set->link);
	decoder->held_size -= sizeof(*set) + sizeof(*wait) + set->size;
	if (wait->sets.length == 0)
		g_tree_remove(decoder->waits, &wait->key);
	return set;
}

static int give_up_oldest(struct netflow_decoder *decoder, struct error *err)
{
	struct wait *wait = ((struct held_set *)g_queue_peek_head(&decoder->held))->wait;

	error_word_sql(err, "22P04", "data came for template %u of domain %u, but not the template",
		       wait->key.id, wait->key.exporter.domain);

	g_autofree struct held_set *set = release(decoder, wait);

	return reject(decoder, &set->header.sender, set->tag, (struct span){set->bytes, set->size},
		      err);
}

int netflow_give_up(struct netflow_decoder *decoder, uint64_t tag, struct error *err)
{
	while (decoder->held.head && ((struct held_set *)decoder->held.head->data)->tag < tag)
		TRY(give_up_oldest(decoder, err));
	return 0;
}

static int hold(struct netflow_decoder *decoder, struct arrival *arrival, unsigned id,
		struct span body, struct error *err)
{
	struct wait_key key = {arrival->exporter->key, id};
	struct wait *wait = g_tree_lookup(decoder->waits, &key);
	struct held_set *set = g_malloc(sizeof(*set) + body.size);

	if (!wait) {
		wait = g_new0(struct wait, 1);
		wait->key = key;
		g_tree_insert(decoder->waits, &wait->key, wait);
	}
	*set = (struct held_set){{set}, wait, arrival->header, arrival->tag, body.size};
	memcpy(set->bytes, body.data, body.size);
	g_queue_push_tail(&wait->sets, set);
	g_queue_push_tail_link(&decoder->held, &set->link);
	decoder->held_size += sizeof(*set) + sizeof(*wait) + set->size;
	arrival->has_unread_set = true;
	while (decoder->held_size > HELD_SIZE_MAX)
		TRY(give_up_oldest(decoder, err));
	return 0;
}

static int read_held(struct netflow_decoder *decoder, struct exporter *exporter, unsigned id,
		     struct error *err)
{
	struct wait_key key = {exporter->key, id};

	for (struct wait *wait; (wait = g_tree_lookup(decoder->waits, &key));) {
		g_autofree struct held_set *set = release(decoder, wait);

		TRY(read_records(decoder, &(struct arrival){set->header, set->tag, exporter},
				 exporter_template(exporter, id),
				 (struct span){set->bytes, set->size}, err));
	}
	return 0;
}

/* v9 gives an options template's sizes in bytes, and IPFIX in fields. */
static struct record_template *take_template(struct span *body, enum netflow_version version,
					     bool is_options, size_t first)
{
	if (!is_options)
		return template_take(body, version, first, 0);

	const uint8_t *at = span_take(body, 2);
	size_t second = at ? network_number(at, 2) : 0;
	struct record_template *layout = NULL;

	if (at && version == NETFLOW_V9)
		layout = template_take(body, version, (first + second) / 4, first / 4);
	else if (at)
		layout = template_take(body, version, first, second);
	if (layout)
		layout->is_options = true;
	return layout;
}

static int read_templates(struct netflow_decoder *decoder, const struct arrival *arrival,
			  bool is_options, struct span body, struct error *err)
{
	enum netflow_version version = arrival->header.version;

	while (body.size >= 4 && !is_padding(body)) {
		struct span rest = body;
		const uint8_t *start = span_take(&body, 4);
		unsigned id = (unsigned)network_number(start, 2);
		size_t first = network_number(start + 2, 2);

		/* This withdraws the template, which RFC 7011 has a collector ignore over UDP. */
		if (version == NETFLOW_IPFIX && first == 0)
			continue;

		struct record_template *layout =
			id >= FIRST_DATA_ID ? take_template(&body, version, is_options, first)
					    : NULL;

		exporters_define(&decoder->exporters, arrival->exporter, id, layout);
		if (!layout) {
			error_word_sql(err, "22P04", "template %u is cut short or is not valid",
				       id);
			return reject(decoder, &arrival->header.sender, arrival->tag, rest, err);
		}
		TRY(read_held(decoder, arrival->exporter, id, err));
	}
	return 0;
}

static int read_sets(struct netflow_decoder *decoder, struct arrival *arrival, struct span sets,
		     struct error *err)
{
	unsigned templates_id = arrival->header.version == NETFLOW_V9 ? 0 : 2;
	struct span body;
	unsigned id;

	while (take_set(&sets, &id, &body)) {
		const struct record_template *layout = exporter_template(arrival->exporter, id);

		if (layout) {
			TRY(read_records(decoder, arrival, layout, body, err));
		} else if (id >= FIRST_DATA_ID) {
			TRY(hold(decoder, arrival, id, body, err));
		} else if (id == templates_id || id == templates_id + 1) {
			TRY(read_templates(decoder, arrival, id != templates_id, body, err));
		} else {
			error_word_sql(err, "22P04", "a set has the reserved id %u", id);
			TRY(reject(decoder, &arrival->header.sender, arrival->tag, body, err));
		}
	}
	return 0;
}

static void count_missed(struct netflow_counts *counts, const struct arrival *arrival)
{
	uint32_t sequence = arrival->header.sequence;

	if (arrival->header.version == NETFLOW_V9)
		counts->missed_datagrams +=
			(uint64_t)exporter_follow(arrival->exporter, sequence, 1);
	else
		counts->missed_records +=
			(uint64_t)exporter_follow(arrival->exporter, sequence,
						  arrival->has_unread_set ? -1 : arrival->records);
}

int netflow_decode(struct netflow_decoder *decoder, const struct datagram *datagram, uint64_t tag,
		   struct error *err)
{
	struct arrival arrival = {{datagram->sender}, tag};
	struct span bytes = datagram->payload;
	const char *fault = find_fault(datagram);

	decoder->counts.datagrams++;
	if (fault) {
		error_word_sql(err, "22P04", "%s", fault);
		return reject(decoder, &datagram->sender, tag, bytes, err);
	}
	take_header(&bytes, &arrival.header);
	arrival.exporter = exporters_hear(&decoder->exporters, &arrival.header);
	if (arrival.header.version == NETFLOW_V5)
		TRY(read_records(decoder, &arrival, decoder->v5, bytes, err));
	else
		TRY(read_sets(decoder, &arrival, bytes, err));
	count_missed(&decoder->counts, &arrival);
	return 0;
}

struct netflow_decoder *netflow_decoder_create(struct netflow_output *output)
{
	struct netflow_decoder *decoder = g_new0(struct netflow_decoder, 1);
	enum type *types = g_new(enum type, netflow_column_count);

	for (size_t i = 0; i < netflow_column_count; i++)
		types[i] = netflow_columns[i].type;
	decoder->output = output;
	decoder->v5 = template_of_v5();
	decoder->waits = g_tree_new_full(compare_waits, NULL, NULL, g_free);
	batch_builder_init(&decoder->builder, NULL, types, netflow_column_count);
	g_free(types);
	exporters_init(&decoder->exporters);
	return decoder;
}

void netflow_decoder_destroy(struct netflow_decoder *decoder)
{
	while (decoder->held.head)
		g_free(release(decoder, ((struct held_set *)decoder->held.head->data)->wait));
	g_tree_unref(decoder->waits);
	exporters_free(&decoder->exporters);
	batch_builder_free(&decoder->builder);
	g_free(decoder->v5);
	g_free(decoder);
}

const struct netflow_counts *netflow_counts(const struct netflow_decoder *decoder)
{
	return &decoder->counts;
}
