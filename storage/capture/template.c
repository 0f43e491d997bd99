/* A table says which column each of IANA's information elements goes to. NetFlow v9 has the same
 * numbers, and v5 is read as one fixed template of them. */
#include "storage/capture/template.h"

#include <glib.h>

#include "weir/storage/types/calendar.h"
#include "weir/storage/types/flow.h"

#define VARIABLE_SIZE 65535
#define ENTERPRISE_BIT 0x8000
/* RFC 5103 gives the elements of a flow's other direction this enterprise number. */
#define REVERSE_ENTERPRISE 29305
#define REVERSE(id) (0x10000 | (id))
#define NTP_TO_UNIX_S INT64_C(2208988800)
/* The end of the year 9999. */
#define UNIX_MS_MAX UINT64_C(253402300799999)

enum {
	END_TS = FLOW_COLUMN_COUNT,
	EXPORTER,
	DOMAIN_ID,
	VERSION,
	IN_IF,
	OUT_IF,
	NEXT_HOP,
	BGP_NEXT_HOP,
	SRC_AS,
	DST_AS,
	SRC_MASK,
	DST_MASK,
	TOS,
	VLAN,
	ICMP_TYPE,
	ICMP_CODE,
	DIRECTION,
	END_REASON,
	FORWARDING_STATUS,
	SAMPLING_INTERVAL,
	SRC_MAC,
	DST_MAC,
	REVERSE_PACKETS,
	REVERSE_BYTES,
	NAT_SRC_IP,
	NAT_DST_IP,
	NAT_SRC_PORT,
	NAT_DST_PORT,
	COLUMN_COUNT,
	/* What other columns are worked out from. */
	START_UPTIME = COLUMN_COUNT,
	END_UPTIME,
	BOOT_TIME,
	SLOT_COUNT,
};

const struct column netflow_columns[] = {
	FLOW_COLUMNS,
	[END_TS] = {"end_ts", TYPE_TIMESTAMPTZ},
	[EXPORTER] = {"exporter", TYPE_INET},
	[DOMAIN_ID] = {"domain_id", TYPE_INT8},
	[VERSION] = {"version", TYPE_INT2},
	[IN_IF] = {"in_if", TYPE_INT8},
	[OUT_IF] = {"out_if", TYPE_INT8},
	[NEXT_HOP] = {"next_hop", TYPE_INET},
	[BGP_NEXT_HOP] = {"bgp_next_hop", TYPE_INET},
	[SRC_AS] = {"src_as", TYPE_INT8},
	[DST_AS] = {"dst_as", TYPE_INT8},
	[SRC_MASK] = {"src_mask", TYPE_INT2},
	[DST_MASK] = {"dst_mask", TYPE_INT2},
	[TOS] = {"tos", TYPE_INT2},
	[VLAN] = {"vlan", TYPE_INT4},
	[ICMP_TYPE] = {"icmp_type", TYPE_INT2},
	[ICMP_CODE] = {"icmp_code", TYPE_INT2},
	[DIRECTION] = {"direction", TYPE_INT2},
	[END_REASON] = {"end_reason", TYPE_INT2},
	[FORWARDING_STATUS] = {"forwarding_status", TYPE_INT8},
	[SAMPLING_INTERVAL] = {"sampling_interval", TYPE_INT8},
	[SRC_MAC] = {"src_mac", TYPE_TEXT},
	[DST_MAC] = {"dst_mac", TYPE_TEXT},
	[REVERSE_PACKETS] = {"reverse_packets", TYPE_INT8},
	[REVERSE_BYTES] = {"reverse_bytes", TYPE_INT8},
	[NAT_SRC_IP] = {"nat_src_ip", TYPE_INET},
	[NAT_DST_IP] = {"nat_dst_ip", TYPE_INET},
	[NAT_SRC_PORT] = {"nat_src_port", TYPE_INT4},
	[NAT_DST_PORT] = {"nat_dst_port", TYPE_INT4},
};
const size_t netflow_column_count = COLUMN_COUNT;

enum encoding {
	NUMBER,
	LAST_BYTE,
	TYPE_AND_CODE,
	ADDRESS,
	MAC,
	SECONDS,
	MILLISECONDS,
	NTP,
	US_BEFORE_EXPORT,
};

/* Of the elements that a record has for one slot, the first here that is not zero counts. */
static const struct element {
	uint32_t id;
	uint8_t slot;
	enum encoding encoding;
} elements[] = {
	{156, FLOW_TS, NTP},
	{154, FLOW_TS, NTP},
	{152, FLOW_TS, MILLISECONDS},
	{150, FLOW_TS, SECONDS},
	{158, FLOW_TS, US_BEFORE_EXPORT},
	{323, FLOW_TS, MILLISECONDS},
	{322, FLOW_TS, SECONDS},
	{157, END_TS, NTP},
	{155, END_TS, NTP},
	{153, END_TS, MILLISECONDS},
	{151, END_TS, SECONDS},
	{159, END_TS, US_BEFORE_EXPORT},
	{22, START_UPTIME},
	{21, END_UPTIME},
	{160, BOOT_TIME},
	{8, FLOW_SRC_IP, ADDRESS},
	{27, FLOW_SRC_IP, ADDRESS},
	{12, FLOW_DST_IP, ADDRESS},
	{28, FLOW_DST_IP, ADDRESS},
	{7, FLOW_SRC_PORT},
	{180, FLOW_SRC_PORT},
	{182, FLOW_SRC_PORT},
	{11, FLOW_DST_PORT},
	{181, FLOW_DST_PORT},
	{183, FLOW_DST_PORT},
	{4, FLOW_PROTO},
	{2, FLOW_PACKETS},
	{86, FLOW_PACKETS},
	{298, FLOW_PACKETS},
	{24, FLOW_PACKETS},
	{1, FLOW_BYTES},
	{85, FLOW_BYTES},
	{231, FLOW_BYTES},
	{23, FLOW_BYTES},
	{352, FLOW_BYTES},
	{6, FLOW_TCP_FLAGS, LAST_BYTE},
	{10, IN_IF},
	{14, OUT_IF},
	{15, NEXT_HOP, ADDRESS},
	{62, NEXT_HOP, ADDRESS},
	{18, BGP_NEXT_HOP, ADDRESS},
	{63, BGP_NEXT_HOP, ADDRESS},
	{16, SRC_AS},
	{17, DST_AS},
	{9, SRC_MASK},
	{29, SRC_MASK},
	{13, DST_MASK},
	{30, DST_MASK},
	{5, TOS},
	{58, VLAN},
	{243, VLAN},
	{32, ICMP_TYPE, TYPE_AND_CODE},
	{139, ICMP_TYPE, TYPE_AND_CODE},
	{176, ICMP_TYPE},
	{178, ICMP_TYPE},
	{177, ICMP_CODE},
	{179, ICMP_CODE},
	{61, DIRECTION},
	{136, END_REASON},
	{89, FORWARDING_STATUS},
	{34, SAMPLING_INTERVAL},
	{56, SRC_MAC, MAC},
	{81, SRC_MAC, MAC},
	{80, DST_MAC, MAC},
	{57, DST_MAC, MAC},
	{REVERSE(2), REVERSE_PACKETS},
	{REVERSE(86), REVERSE_PACKETS},
	{299, REVERSE_PACKETS},
	{REVERSE(1), REVERSE_BYTES},
	{REVERSE(85), REVERSE_BYTES},
	{232, REVERSE_BYTES},
	{225, NAT_SRC_IP, ADDRESS},
	{281, NAT_SRC_IP, ADDRESS},
	{226, NAT_DST_IP, ADDRESS},
	{282, NAT_DST_IP, ADDRESS},
	{227, NAT_SRC_PORT},
	{228, NAT_DST_PORT},
};

/* A record's values so far. */
struct slots {
	uint64_t present; /* a bit for each */
	datum values[SLOT_COUNT];
	const struct element *sources[SLOT_COUNT]; /* NULL while a value is zero */
};

static const struct element *find_element(uint32_t id)
{
	for (size_t i = 0; i < COUNT_OF(elements); i++)
		if (elements[i].id == id)
			return &elements[i];
	return NULL;
}

static bool take_specifier(struct span *bytes, enum netflow_version version,
			   struct template_field *field)
{
	const uint8_t *specifier = span_take(bytes, 4);

	if (!specifier)
		return false;

	uint32_t id = (uint32_t)network_number(specifier, 2);

	if (version == NETFLOW_IPFIX && id & ENTERPRISE_BIT) {
		const uint8_t *enterprise = span_take(bytes, 4);

		if (!enterprise)
			return false;
		id = network_number(enterprise, 4) == REVERSE_ENTERPRISE
			     ? REVERSE(id ^ ENTERPRISE_BIT)
			     : 0;
	}
	*field = (struct template_field){(uint16_t)network_number(specifier + 2, 2),
					 find_element(id)};
	return true;
}

struct record_template *template_take(struct span *bytes, enum netflow_version version,
				      size_t count, size_t scope_count)
{
	if (count > bytes->size / 4)
		return NULL;

	g_autofree struct record_template *layout =
		g_malloc0(sizeof(*layout) + count * sizeof(*layout->fields));

	layout->is_options = scope_count > 0;
	for (size_t i = 0; i < count; i++) {
		struct template_field *field = &layout->fields[layout->field_count];

		if (!take_specifier(bytes, version, field))
			return NULL;
		if (i < scope_count)
			field->element = NULL;
		layout->least_size += field->size == VARIABLE_SIZE ? 1 : field->size;
		/* Fields of no size would let a record take time out of all proportion to its
		 * bytes. */
		layout->field_count += field->size > 0;
	}
	return layout->least_size > 0 ? g_steal_pointer(&layout) : NULL;
}

struct record_template *template_of_v5(void)
{
	static const uint8_t specifiers[][4] = {
		{0, 8, 0, 4},  {0, 12, 0, 4}, {0, 15, 0, 4}, {0, 10, 0, 2}, {0, 14, 0, 2},
		{0, 2, 0, 4},  {0, 1, 0, 4},  {0, 22, 0, 4}, {0, 21, 0, 4}, {0, 7, 0, 2},
		{0, 11, 0, 2}, {0, 0, 0, 1},  {0, 6, 0, 1},  {0, 4, 0, 1},  {0, 5, 0, 1},
		{0, 16, 0, 2}, {0, 17, 0, 2}, {0, 9, 0, 1},  {0, 13, 0, 1}, {0, 0, 0, 2},
	};

	return template_take(&(struct span){specifiers, sizeof(specifiers)}, NETFLOW_V5,
			     COUNT_OF(specifiers), 0);
}

static bool has(const struct slots *slots, size_t slot)
{
	return slots->present >> slot & 1;
}

static void put(struct slots *slots, size_t slot, datum value)
{
	slots->present |= UINT64_C(1) << slot;
	slots->values[slot] = value;
}

static datum mac_text(const uint8_t *bytes, struct arena *arena)
{
	char text[18];

	for (size_t i = 0; i < 6; i++) {
		text[3 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[3 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
		text[3 * i + 2] = ':';
	}
	return datum_from_text(arena, text, sizeof(text) - 1);
}

/* NTP's seconds wrap in 2036. */
static int64_t ntp_to_unix_us(uint64_t time)
{
	return (int64_t)(uint32_t)((int64_t)(time >> 32) - NTP_TO_UNIX_S) * US_PER_SECOND +
	       (int64_t)(((time & UINT32_MAX) * US_PER_SECOND + (UINT64_C(1) << 31)) >> 32);
}

static bool read_time(enum encoding encoding, uint64_t number, const struct export_header *header,
		      datum *value)
{
	if (encoding == NTP)
		*value = ntp_to_unix_us(number);
	else if (number > (encoding == MILLISECONDS ? UNIX_MS_MAX : UINT32_MAX))
		return false;
	else if (encoding == US_BEFORE_EXPORT)
		*value = header->time_us - (int64_t)number;
	else
		*value = (int64_t)number * (encoding == SECONDS ? US_PER_SECOND : 1000);
	*value -= TIMESTAMP_UNIX_OFFSET_US;
	return true;
}

static uint64_t greatest_number(size_t slot)
{
	if (slot >= COLUMN_COUNT)
		return UNIX_MS_MAX;
	if (netflow_columns[slot].type == TYPE_INT2)
		return INT16_MAX;
	return netflow_columns[slot].type == TYPE_INT4 ? INT32_MAX : INT64_MAX;
}

/* Of the first eight bytes. The usual sizes need no loop. */
static uint64_t leading_number(struct span bytes)
{
	uint32_t word;

	if (bytes.size != sizeof(word))
		return bytes.size == 2 ? network_number(bytes.data, 2)
				       : network_number(bytes.data, MIN(bytes.size, 8));
	memcpy(&word, bytes.data, sizeof(word));
	return be32toh(word);
}

/* Returns false if the element cannot have this size or value. */
static bool read_element(const struct element *element, struct span bytes,
			 const struct export_header *header, struct arena *arena,
			 struct slots *slots)
{
	const uint8_t *data = bytes.data;
	uint64_t number = leading_number(bytes);
	const struct element **source = &slots->sources[element->slot];
	datum value = (datum)number;

	if (bytes.size == 16)
		number |= network_number(data + 8, 8);
	if (has(slots, element->slot) && (number == 0 || (*source && *source <= element)))
		return true;
	if (element->encoding == ADDRESS) {
		if (bytes.size != 4 && bytes.size != 16)
			return false;
		value = bytes.size == 4 ? value : inet_from_bytes(data, bytes.size, arena);
	} else if (element->encoding == MAC) {
		if (bytes.size != 6)
			return false;
		value = mac_text(data, arena);
	} else if (bytes.size > 8 ||
		   (element->encoding == NUMBER && number > greatest_number(element->slot))) {
		return false;
	} else if (element->encoding == LAST_BYTE) {
		value &= 0xff;
	} else if (element->encoding == TYPE_AND_CODE) {
		put(slots, ICMP_CODE, value & 0xff);
		value = value >> 8 & 0xff;
	} else if (element->encoding != NUMBER) {
		/* A time of zero is one that the exporter does not know. */
		if (number == 0 && element->encoding != US_BEFORE_EXPORT)
			return true;
		if (!read_time(element->encoding, number, header, &value))
			return false;
	}
	put(slots, element->slot, value);
	*source = number ? element : NULL;
	return true;
}

static bool take_value(struct span *record, size_t size, struct span *value)
{
	if (size == VARIABLE_SIZE) {
		const uint8_t *prefix = span_take(record, 1);
		bool is_long = prefix && *prefix == 255;

		if (is_long)
			prefix = span_take(record, 2);
		if (!prefix)
			return false;
		size = network_number(prefix, is_long ? 2 : 1);
	}
	*value = (struct span){span_take(record, size), size};
	return value->data != NULL;
}

/* An uptime wraps every 49 days, so it stands for the nearest such time to the export. */
static void place_uptime(struct slots *slots, size_t uptime, size_t time,
			 const struct export_header *header, uint64_t boot_ms)
{
	bool is_ipfix = header->version == NETFLOW_IPFIX;
	uint32_t now_ms = is_ipfix ? (uint32_t)((uint64_t)header->time_us / 1000 - boot_ms)
				   : header->uptime_ms;

	if (!has(slots, uptime) || has(slots, time) || (is_ipfix && !boot_ms))
		return;

	int64_t age_ms = (int32_t)(now_ms - (uint32_t)slots->values[uptime]);

	put(slots, time, (header->time_us / 1000 - age_ms) * 1000 - TIMESTAMP_UNIX_OFFSET_US);
}

static void complete(struct slots *slots, const struct export_header *header, uint64_t boot_ms,
		     struct arena *arena)
{
	const struct ip_address *exporter = &header->sender.address;

	place_uptime(slots, START_UPTIME, FLOW_TS, header, boot_ms);
	place_uptime(slots, END_UPTIME, END_TS, header, boot_ms);
	if (!has(slots, FLOW_TS))
		put(slots, FLOW_TS,
		    has(slots, END_TS) ? slots->values[END_TS]
				       : header->time_us - TIMESTAMP_UNIX_OFFSET_US);
	if (header->sampling_interval)
		put(slots, SAMPLING_INTERVAL, header->sampling_interval);
	put(slots, EXPORTER, inet_from_bytes(exporter->bytes, exporter->size, arena));
	put(slots, DOMAIN_ID, header->domain);
	put(slots, VERSION, header->version);
}

enum record_kind template_take_record(const struct record_template *layout, struct span *bytes,
				      const struct export_header *header, uint64_t *boot_ms,
				      struct batch_builder *builder)
{
	struct slots slots = {0};
	bool is_valid = true;

	for (size_t i = 0; i < layout->field_count; i++) {
		const struct template_field *field = &layout->fields[i];
		struct span value;

		if (!take_value(bytes, field->size, &value))
			return RECORD_CUT;
		if (field->element && value.size > 0)
			is_valid &= read_element(field->element, value, header, &builder->arena,
						 &slots);
	}
	if (has(&slots, BOOT_TIME))
		*boot_ms = (uint64_t)slots.values[BOOT_TIME];
	if (layout->is_options)
		return RECORD_OTHER;
	if (!is_valid)
		return RECORD_OUT_OF_RANGE;
	if (!has(&slots, FLOW_SRC_IP) && !has(&slots, FLOW_DST_IP) && !has(&slots, FLOW_BYTES))
		return RECORD_OTHER;
	complete(&slots, header, *boot_ms, &builder->arena);
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		builder->stores[i].values[builder->rows] = slots.values[i];
		builder->stores[i].nulls[builder->rows] = !has(&slots, i);
	}
	return RECORD_FLOW;
}
