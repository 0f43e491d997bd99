/* Turns captures into rows: one for each IP packet, or for each flow that their NetFlow exports
 * describe. Templates are kept from one file to the next. */
#include <glib.h>

#include "storage/ingest/listener.h"
#include "storage/ingest/reader.h"
#include "weir/storage/capture/exports.h"
#include "weir/storage/ingest/adapter.h"
#include "weir/storage/types/flow.h"
#include "weir/storage/types/value.h"

#define SAMPLE_SIZE MIB
/* A capture is one of exports if they are at least one in this many of its first IP packets. */
#define EXPORT_RARITY_MAX 10
/* A datagram's tag is its file's place in the load, and then its packet's number. */
#define PACKET_BITS 40

enum {
	PACKET_VLAN = FLOW_COLUMN_COUNT,
	PACKET_TOS,
	PACKET_TTL,
	PACKET_ICMP_TYPE,
	PACKET_ICMP_CODE,
	PACKET_FRAME_BYTES,
	PACKET_COLUMN_COUNT
};

static const struct column packet_columns[] = {
	FLOW_COLUMNS,
	[PACKET_VLAN] = {"vlan", TYPE_INT4},
	[PACKET_TOS] = {"tos", TYPE_INT2},
	[PACKET_TTL] = {"ttl", TYPE_INT2},
	[PACKET_ICMP_TYPE] = {"icmp_type", TYPE_INT2},
	[PACKET_ICMP_CODE] = {"icmp_code", TYPE_INT2},
	[PACKET_FRAME_BYTES] = {"frame_bytes", TYPE_INT8},
};

struct capture_reader {
	struct job *job;
	enum file_format asked;
	struct file_listener *listener;
	GPtrArray *names; /* of the files so far */
	struct netflow_output output;
	struct netflow_decoder *decoder;
	struct adapter flows;
	struct adapter packets;
	struct batch_builder builder; /* of packets */

	struct lookahead *file;
	const char *name;
	bool holds_exports;
	uint64_t skipped;
};

static uint64_t tag_of(const struct capture_reader *reader, uint64_t packet)
{
	return (uint64_t)(reader->names->len - 1) << PACKET_BITS | packet;
}

/* The bytes are kept as a line of hexadecimal, after their place. */
static int reject(struct netflow_output *output, uint64_t tag, struct span bytes, struct error *err)
{
	struct capture_reader *reader = CONTAINER_OF(output, struct capture_reader, output);
	g_autoptr(GString) line = g_string_new(reader->names->pdata[tag >> PACKET_BITS]);

	g_string_append_printf(line, ", packet %" PRIu64, tag & ((UINT64_C(1) << PACKET_BITS) - 1));
	error_prefix(err, "%s", line->str);
	g_string_append(line, ": ");
	for (size_t i = 0; i < bytes.size; i++)
		g_string_append_printf(line, "%02x", ((const uint8_t *)bytes.data)[i]);
	g_string_append_c(line, '\n');
	return reader->listener->reject(reader->listener, (struct span){"", 0},
					(struct span){line->str, line->len}, err);
}

static bool takes(struct span start, enum file_format asked)
{
	return asked == FILE_PACKETS || asked == FILE_NETFLOW || capture_is_recognised(start);
}

static void *create(struct job *job, const struct file_options *options,
		    struct file_listener *listener)
{
	struct capture_reader *reader = g_new(struct capture_reader, 1);
	enum type types[PACKET_COLUMN_COUNT];

	for (size_t i = 0; i < PACKET_COLUMN_COUNT; i++)
		types[i] = packet_columns[i].type;
	*reader = (struct capture_reader){job,
					  options->format,
					  listener,
					  g_ptr_array_new_with_free_func(g_free),
					  {&reader->flows.sink, reject}};
	reader->decoder = netflow_decoder_create(&reader->output);
	batch_builder_init(&reader->builder, NULL, types, PACKET_COLUMN_COUNT);
	return reader;
}

static void destroy(void *own)
{
	struct capture_reader *reader = own;

	netflow_decoder_destroy(reader->decoder);
	batch_builder_free(&reader->builder);
	adapter_free(&reader->flows);
	adapter_free(&reader->packets);
	g_ptr_array_unref(reader->names);
	g_free(reader);
}

struct census {
	struct byte_source source;
	struct span unread;
	uint64_t exports;
};

static int read_sample(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct span *unread = &CONTAINER_OF(source, struct census, source)->unread;
	size_t size = MIN(capacity, unread->size);

	(void)err;
	memcpy(bytes, span_take(unread, size), size);
	return (int)size;
}

static int count_export(void *context, const struct packet *packet, const struct datagram *datagram,
			struct error *err)
{
	(void)packet, (void)datagram, (void)err;
	((struct census *)context)->exports++;
	return 0;
}

static int open_file(void *own, struct lookahead *file, const char *name, bool was_found,
		     struct error *err)
{
	struct capture_reader *reader = own;

	(void)was_found;
	reader->file = file;
	reader->name = name;
	reader->skipped = 0;
	reader->holds_exports = reader->asked == FILE_NETFLOW;
	g_ptr_array_add(reader->names, g_strdup(name));
	if (reader->asked == FILE_NETFLOW || reader->asked == FILE_PACKETS)
		return 1;
	TRY(lookahead_fill(file, SAMPLE_SIZE, err));

	struct census census = {{read_sample}, {file->start.data, file->start.size}};
	struct passed_over others;

	/* The sample ends within a packet, and a real fault is met again when the file is read. */
	(void)!exports_read(&census.source, name, count_export, &census, &others, err);
	reader->holds_exports =
		census.exports > 0 && census.exports * (EXPORT_RARITY_MAX - 1) >= others.ip_packets;
	if (census.exports > 0 && !reader->holds_exports)
		listener_notify(reader->listener, name,
				"a few of its packets are NetFlow exports (--format netflow loads "
				"their flows)");
	return 1;
}

static const struct column *columns_of(const struct capture_reader *reader, size_t *count)
{
	*count = reader->holds_exports ? netflow_column_count : PACKET_COLUMN_COUNT;
	return reader->holds_exports ? netflow_columns : packet_columns;
}

static int infer(void *own, struct arena *arena, struct table_column **columns, size_t *count,
		 struct error *err)
{
	const struct column *fixed = columns_of(own, count);

	(void)err;
	*columns = table_columns_of(fixed, *count, arena);
	return 0;
}

static void set_packet(struct batch_builder *builder, const struct packet *packet,
		       const struct ip_packet *ip)
{
	const int64_t numbers[PACKET_COLUMN_COUNT] = {
		[FLOW_SRC_PORT] = ip->source_port,
		[FLOW_DST_PORT] = ip->destination_port,
		[FLOW_PROTO] = ip->protocol,
		[FLOW_PACKETS] = 1,
		[FLOW_BYTES] = (int64_t)ip->size,
		[FLOW_TCP_FLAGS] = ip->tcp_flags,
		[PACKET_VLAN] = packet->vlan,
		[PACKET_TOS] = ip->tos,
		[PACKET_TTL] = ip->ttl,
		[PACKET_ICMP_TYPE] = ip->icmp_type,
		[PACKET_ICMP_CODE] = ip->icmp_code,
		[PACKET_FRAME_BYTES] = (int64_t)(packet->frame.size + packet->missing_size),
	};

	batch_builder_set(builder, FLOW_TS, packet->time_us - TIMESTAMP_UNIX_OFFSET_US);
	batch_builder_set(builder, FLOW_SRC_IP,
			  inet_from_bytes(ip->source.bytes, ip->source.size, &builder->arena));
	batch_builder_set(
		builder, FLOW_DST_IP,
		inet_from_bytes(ip->destination.bytes, ip->destination.size, &builder->arena));
	for (size_t i = FLOW_SRC_PORT; i < PACKET_COLUMN_COUNT; i++)
		if (numbers[i] < 0)
			batch_builder_set_null(builder, i);
		else
			batch_builder_set(builder, i, numbers[i]);
}

static int take_packet(void *context, const struct packet *packet, struct error *err)
{
	struct capture_reader *reader = context;
	struct ip_packet ip;
	int is_ip = packet_dissect(packet, &ip, err);

	if (packet->number % BATCH_ROWS == 0)
		TRY(job_check(reader->job, err));
	if (is_ip < 0)
		return reject(&reader->output, tag_of(reader, packet->number), packet->frame, err);
	if (!is_ip) {
		reader->skipped++;
		return 0;
	}
	set_packet(&reader->builder, packet, &ip);
	if (batch_builder_end_row(&reader->builder))
		TRY(batch_builder_flush(&reader->builder, &reader->packets.sink, 0, err));
	return 0;
}

static int take_export(void *context, const struct packet *packet, const struct datagram *datagram,
		       struct error *err)
{
	struct capture_reader *reader = context;

	TRY(job_check(reader->job, err));
	return netflow_decode(reader->decoder, datagram, tag_of(reader, packet->number), err);
}

static int read_packets(struct capture_reader *reader, struct error *err)
{
	TRY(capture_read(&reader->file->source, reader->name, take_packet, reader, err));
	TRY(batch_builder_flush(&reader->builder, &reader->packets.sink, 0, err));
	listener_count(reader->listener, reader->name, reader->skipped, "non-IP packet", "");
	return 0;
}

static int read_exports(struct capture_reader *reader, struct error *err)
{
	const struct netflow_counts *counts = netflow_counts(reader->decoder);
	uint64_t others_before = counts->other_records;
	struct passed_over others;

	TRY(exports_read(&reader->file->source, reader->name, take_export, reader, &others, err));
	TRY(netflow_flush(reader->decoder, err));
	listener_count(
		reader->listener, reader->name, others.packets, "packet",
		" of other traffic than NetFlow (--format packets loads a row for each packet)");
	listener_count(reader->listener, reader->name, counts->other_records - others_before,
		       "non-flow record", "");
	return 0;
}

static int read_file(void *own, const struct ingest_target *target, struct error *err)
{
	struct capture_reader *reader = own;
	struct adapter *adapter = reader->holds_exports ? &reader->flows : &reader->packets;
	size_t count;
	const struct column *columns = columns_of(reader, &count);

	adapter_free(adapter);

	int rc = adapter_init(adapter, columns, count, target, err);

	if (rc < 0) {
		error_prefix(err, "%s", reader->name);
		return rc;
	}
	listener_left_out(reader->listener, reader->name, adapter->left_out);
	return reader->holds_exports ? read_exports(reader, err) : read_packets(reader, err);
}

static int finish(void *own, struct error *err)
{
	return netflow_give_up(((struct capture_reader *)own)->decoder, UINT64_MAX, err);
}

const struct reader_kind capture_reader_kind = {
	.indivisible = "a capture",
	.takes = takes,
	.create = create,
	.destroy = destroy,
	.open = open_file,
	.infer = infer,
	.read = read_file,
	.finish = finish,
};
