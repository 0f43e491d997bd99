/* inet and cidr. */
#include "weir/storage/types/inet.h"

#include <arpa/inet.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"

/* PostgreSQL's numbers for the families, in the binary form. */
#define WIRE_IPV4 2
#define WIRE_IPV6 3
#define IPV6_GROUPS 8

static void put_address(struct buffer *bytes, struct inet inet)
{
	inet_store(inet, buffer_extend(bytes, inet.width / 8));
}

datum inet_from_bytes(const uint8_t *address, size_t size, struct arena *arena)
{
	return datum_from_inet(arena, inet_load(address, size, (unsigned)size * 8));
}

/* Four octets of up to three digits, and nothing else. */
static bool parse_dotted_quad(struct span text, datum *value)
{
	const uint8_t *at = text.data;
	const uint8_t *end = at + text.size;
	uint32_t address = 0;

#pragma GCC unroll 4
	for (int i = 0; i < 4; i++) {
		if ((i && (at == end || *at++ != '.')) || at == end || !is_digit((char)*at))
			return false;

		unsigned octet = *at++ - (unsigned)'0';

		for (int more = 0; more < 2 && at < end && is_digit((char)*at); more++)
			octet = octet * 10 + *at++ - '0';
		if (octet > 255)
			return false;
		address = address << 8 | octet;
	}
	*value = address;
	return at == end;
}

/* The mask that an address had before CIDR, lengthened to cover the octets that were written. */
static unsigned classful_length(unsigned first, unsigned octets)
{
	unsigned length = first >= 240			? 32
			  : first >= 224 || first < 128 ? 8
			  : first >= 192		? 24
							: 16;

	return first == 224 && octets == 1 ? 4 : MAX(length, 8 * octets);
}

static bool parse_ipv4(struct cursor *cursor, bool is_cidr, struct inet *inet)
{
	unsigned octets = 0;
	uint64_t number;

	*inet = (struct inet){.width = IPV4_BITS};
	do {
		if (!cursor_number(cursor, &number)) {
			if (is_cidr || !octets)
				return false;
			break;
		}
		if (number > 255 || octets == 4)
			return false;
		inet->address |= number << (24 - 8 * octets++);
	} while (cursor_accept(cursor, '.'));

	if (!cursor_accept(cursor, '/'))
		number = is_cidr ? classful_length((unsigned)(inet->address >> 24), octets) : 32;
	else if (!cursor_number(cursor, &number))
		return false;
	inet->mask_length = (unsigned)number;
	return number <= IPV4_BITS && (is_cidr || number / 8 <= octets);
}

static bool is_address_character(char character)
{
	return character && character != '/';
}

static bool parse_ipv6(struct cursor *cursor, struct inet *inet)
{
	struct span host = cursor_take(cursor, is_address_character);
	char terminated[INET6_ADDRSTRLEN] = "";
	uint8_t bytes[IPV6_BITS / 8];
	uint64_t length = IPV6_BITS;

	if (host.size >= sizeof(terminated) ||
	    inet_pton(AF_INET6, memcpy(terminated, host.data, host.size), bytes) != 1)
		return false;
	if (cursor_accept(cursor, '/')) {
		bool zero_first = cursor_peek(cursor) == '0';
		size_t digits = cursor_number(cursor, &length);

		if (!digits || (zero_first && digits > 1) || length > IPV6_BITS)
			return false;
	}
	*inet = inet_load(bytes, sizeof(bytes), (unsigned)length);
	return true;
}

static int parse_any_address(bool is_cidr, struct span text, struct arena *arena, datum *value,
			     struct error *err)
{
	struct cursor cursor = cursor_over(text);
	struct inet inet;
	bool parsed = memchr(cursor.at, ':', text.size) ? parse_ipv6(&cursor, &inet)
							: parse_ipv4(&cursor, is_cidr, &inet);

	if (!parsed || cursor_left(&cursor))
		return is_cidr ? syntax_error(err, "cidr", text) : syntax_error(err, "inet", text);
	if (is_cidr && inet.address & inet_host_mask(inet))
		return input_error(err, "22P02", "invalid cidr value, with bits set past its mask",
				   text);
	*value = datum_from_inet(arena, inet);
	return 0;
}

static int parse_inet(struct span text, const struct zone *zone, struct arena *arena, datum *value,
		      struct error *err)
{
	(void)zone;
	if (text.size && parse_dotted_quad(text, value))
		return 0;
	return parse_any_address(false, text, arena, value, err);
}

static int parse_cidr(struct span text, const struct zone *zone, struct arena *arena, datum *value,
		      struct error *err)
{
	(void)zone;
	return parse_any_address(true, text, arena, value, err);
}

static void put_ipv4(struct buffer *text, uint32_t address)
{
	char *out = buffer_reserve(text, INET_ADDRSTRLEN);

#pragma GCC unroll 4
	for (int shift = 24; shift >= 0; shift -= 8) {
		uint32_t octet = address >> shift & 0xff;
		uint32_t tens = octet * 205 >> 11;
		uint32_t hundreds = octet * 41 >> 12;
		unsigned zeros = (octet < 10) + (octet < 100);
		uint32_t word = (hundreds | (tens - 10 * hundreds) << 8 |
				 (octet - 10 * tens) << 16 | '.' << 24 | 0x303030) >>
				8 * zeros;

		memcpy(out, &word, sizeof(word));
		out += sizeof(word) - zeros;
	}
	end_text(text, out - 1);
}

static char *write_group(char *out, unsigned group)
{
	for (int shift = (int)(bit_width(group | 1) - 1) / 4 * 4; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[group >> shift & 0xf];
	return out;
}

/* The first group is not zero. The first of the longest runs of two or more zeros is left out. */
static void put_ipv6(struct buffer *text, unsigned __int128 address)
{
	char *out = buffer_reserve(text, INET6_ADDRSTRLEN);
	uint16_t groups[IPV6_GROUPS];
	unsigned gap = IPV6_GROUPS;
	unsigned gap_length = 1;

	for (unsigned i = 0, run = 0; i < IPV6_GROUPS; i++) {
		groups[i] = (uint16_t)(address >> (IPV6_BITS - 16 * (i + 1)));
		run = groups[i] ? 0 : run + 1;
		if (run > gap_length) {
			gap = i + 1 - run;
			gap_length = run;
		}
	}
	for (unsigned i = 0; i < IPV6_GROUPS; i += i == gap ? gap_length : 1) {
		if (i > 0)
			*out++ = ':';
		if (i != gap)
			out = write_group(out, groups[i]);
		else if (i + gap_length == IPV6_GROUPS)
			*out++ = ':';
	}
	end_text(text, out);
}

/* inet_ntop() is much slower, but knows which addresses that start with zeros end as IPv4. */
void inet_format_host(struct inet inet, struct buffer *text)
{
	uint8_t bytes[IPV6_BITS / 8];
	char host[INET6_ADDRSTRLEN];

	if (inet.width == IPV4_BITS) {
		put_ipv4(text, (uint32_t)inet.address);
	} else if (inet.address >> (IPV6_BITS - 16)) {
		put_ipv6(text, inet.address);
	} else {
		inet_store(inet, bytes);
		put_string(text, inet_ntop(AF_INET6, bytes, host, sizeof(host)));
	}
}

static void format_cidr(datum value, const struct zone *zone, struct buffer *text)
{
	struct inet inet = datum_to_inet(value);

	(void)zone;
	inet_format_host(inet, text);
	put_char(text, '/');
	put_digits(text, inet.mask_length, 1);
}

static void format_inet(datum value, const struct zone *zone, struct buffer *text)
{
	struct inet inet = datum_to_inet(value);

	if (value >= 0)
		put_ipv4(text, (uint32_t)value);
	else if (inet.mask_length == inet.width)
		inet_format_host(inet, text);
	else
		format_cidr(value, zone, text);
}

static bool inet_is_valid(datum value)
{
	if (value >= 0)
		return value <= UINT32_MAX;

	const struct blob *blob = datum_blob(value);

	return (blob->size == 1 + IPV4_BITS / 8 && blob->bytes[0] < IPV4_BITS) ||
	       (blob->size == 1 + IPV6_BITS / 8 && blob->bytes[0] <= IPV6_BITS);
}

static bool cidr_is_valid(datum value)
{
	return inet_is_valid(value) &&
	       !(datum_to_inet(value).address & inet_host_mask(datum_to_inet(value)));
}

static void send_address(struct inet inet, bool is_cidr, struct buffer *bytes)
{
	uint8_t header[] = {inet.width == IPV4_BITS ? WIRE_IPV4 : WIRE_IPV6,
			    (uint8_t)inet.mask_length, is_cidr, (uint8_t)(inet.width / 8)};

	buffer_append(bytes, header, sizeof(header));
	put_address(bytes, inet);
}

static void send_inet(datum value, struct buffer *bytes)
{
	send_address(datum_to_inet(value), false, bytes);
}

static void send_cidr(datum value, struct buffer *bytes)
{
	send_address(datum_to_inet(value), true, bytes);
}

static int receive_address(struct span bytes, struct arena *arena, datum *value, struct error *err)
{
	const uint8_t *sent = bytes.data;
	size_t size = bytes.size - 4;

	if ((size != 4 && size != 16) || sent[0] != (size == 4 ? WIRE_IPV4 : WIRE_IPV6) ||
	    sent[3] != size)
		return binary_error(err, TYPE_INET);
	*value = datum_from_inet(arena, inet_load(sent + 4, size, sent[1]));
	return 0;
}

static int compare_addresses(datum left, datum right)
{
	if ((left | right) >= 0)
		return THREE_WAY(left, right);

	struct inet one = datum_to_inet(left);
	struct inet other = datum_to_inet(right);

	if (one.width != other.width)
		return THREE_WAY(one.width, other.width);
	if (one.mask_length != other.mask_length && inet_overlaps(one, other))
		return THREE_WAY(one.mask_length, other.mask_length);
	return THREE_WAY(one.address, other.address);
}

static void address_sort_key(datum value, struct buffer *key)
{
	struct inet inet = datum_to_inet(value);

	put_char(key, (char)inet.width);
	put_address(key, inet_network_of(inet));
	put_char(key, (char)inet.mask_length);
	if (inet.mask_length < inet.width)
		put_address(key, inet);
}

const struct type_operations inet_operations = {
	.name = "inet",
	.short_name = "inet",
	.oid = 869,
	.length = -1,
	.parse = parse_inet,
	.format = format_inet,
	.is_valid = inet_is_valid,
	.send = send_inet,
	.receive = receive_address,
	.compare = compare_addresses,
	.sort_key = address_sort_key,
};

const struct type_operations cidr_operations = {
	.name = "cidr",
	.short_name = "cidr",
	.oid = 650,
	.length = -1,
	.parse = parse_cidr,
	.format = format_cidr,
	.is_valid = cidr_is_valid,
	.send = send_cidr,
	.receive = receive_address,
	.compare = compare_addresses,
	.sort_key = address_sort_key,
};
