#include "tests/support/samples.h"

#include <glib.h>
#include <math.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/interval.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define SMALL_INTEGERS                                                                             \
	"0", "1", "-1", "2", "3", "-2", "5", "8", "24", "31", "32", "64", "128", "300", "-7",      \
		"32767", "-32768"
#define FLOATS                                                                                     \
	"0", "-0", "1", "-1", "0.5", "-2.5", "1.5", "3", "0.1", "1e-5", "0.0001", "123456.7",      \
		"1e6", "NaN", "Infinity", "-Infinity", "3.4028235e38", "1e-45", "32767.5",         \
		"2147483648", "9223372036854775807", "16777216"
#define MOMENTS                                                                                    \
	"2000-01-01", "1999-12-31 23:59:59.999999", "1970-01-01", "2024-02-29 12:34:56.789",       \
		"2024-01-31 23:00:00", "2024-03-10 02:30", "2024-03-10 07:00", "2024-11-03 01:30", \
		"2024-11-03 05:30", "2024-11-03 06:30", "2021-01-03 08:00", "1850-06-01 00:00:01", \
		"0001-01-01", "0001-12-31 23:59:59 BC", "0101-06-15 BC", "4713-01-01 BC",          \
		"12345-07-01 12:00", "294276-12-01", "infinity", "-infinity"
#define NETWORKS                                                                                   \
	"0.0.0.0/0", "10.0.0.0/8", "10.1.2.0/23", "10.1.2.3", "192.168.1.0/24", "255.255.255.255", \
		"0.0.0.0", "128.0.0.0/1", "::/0", "::", "::1", "::ffff:1.2.3.4", "::1.2.3.0/120",  \
		"2001:db8::/32", "2001:db8::1", "1:0:0:2:0:3:0:0", "8000::/1",                     \
		"ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
#define TEXTS                                                                                      \
	"", " ", "a", "A", "ab", "abcdefg", "abcdefgh", "  pad  ", "a,b,,c", ",", "héllo wörld",   \
		"é", "日本語のテキスト", "%", "a%", "_b%", "%\\%%", "a\\", "it's", "12", "1.50",   \
		"t", "2024-04-19", "10.0.0.0/8", "1 day", "select", "Mixed case_1x"

static const char *const *const edges[TYPE_COUNT] = {
	[TYPE_BOOL] = LIST("t", "f"),
	[TYPE_INT2] = LIST(SMALL_INTEGERS),
	[TYPE_INT4] = LIST(SMALL_INTEGERS, "65536", "2147483647", "-2147483648"),
	[TYPE_INT8] = LIST(SMALL_INTEGERS, "4294967296", "-2147483649", "9223372036854775807",
			   "-9223372036854775808"),
	[TYPE_FLOAT4] = LIST(FLOATS),
	[TYPE_FLOAT8] = LIST(FLOATS, "1e15", "999999999999999", "1e23", "1.7976931348623157e308",
			     "5e-324", "5.684341886080802e-14", "1713484800.123456"),
	[TYPE_DATE] = LIST(MOMENTS, "5874897-12-31", "4714-11-24 BC"),
	[TYPE_TIMESTAMP] = LIST(MOMENTS),
	[TYPE_TIMESTAMPTZ] = LIST(MOMENTS),
	[TYPE_TEXT] = LIST(TEXTS),
	[TYPE_VARCHAR] = LIST(TEXTS),
	[TYPE_INET] = LIST(NETWORKS, "10.1.2.3/8", "10.1.2.3/31", "9.1.2.3/0", "2001:db8::1/64"),
	[TYPE_CIDR] = LIST(NETWORKS),
	[TYPE_NUMERIC] =
		LIST("0", "0.00", "1", "1.0", "-1", "2", "10", "300", "0.5", "-2.5", "1.05",
		     "0.0001", "9999.9999", "10000", "9223372036854775807", "9223372036854775808",
		     "-9223372036854775808.5", "1e38", "170141183460469231731687303715884105727",
		     "-1234567890123456789012345678901234567890.0123456789", "1e-50", "NaN",
		     "Infinity", "-Infinity"),
	[TYPE_INTERVAL] =
		LIST("0", "1 us", "-1 us", "1 s", "10 min", "1 hour", "-5:30", "24 hours", "1 day",
		     "30 days", "1 mon", "-1 mon", "1 year 2 mons 3 days 04:05:06.789",
		     "-1 day +02:00", "1 mon -1 us", "-14 mons 45 days -100:00", "1234 years",
		     "178000000 years", "2147483647 days", "2562047788:00:54"),
};

const char *const *sample_edges(enum type type)
{
	return edges[type];
}

/* Of any size up to `bits`, with small ones as likely as large. */
static int64_t any_size(uint64_t *seed, unsigned bits)
{
	int64_t number = (int64_t)random_next(seed);

	return number >> (63 - random_below(seed, bits));
}

static datum random_address(enum type type, uint64_t *seed, struct arena *arena)
{
	struct inet inet = {.width = random_below(seed, 2) ? IPV4_BITS : IPV6_BITS};

	for (unsigned i = 0; i < inet.width / 16; i++)
		inet.address = inet.address << 16 |
			       (random_below(seed, 2) ? 0 : (uint16_t)any_size(seed, 16));
	inet.mask_length =
		random_below(seed, 2) ? inet.width : (unsigned)random_below(seed, inet.width);
	return datum_from_inet(arena, type == TYPE_CIDR ? inet_network_of(inet) : inet);
}

static datum random_text(uint64_t *seed, struct arena *arena)
{
	static const char *const pieces[] = {"a", "a", "b", "B", "%", "_", " ", ",", "é", "\\"};
	char text[32] = "";
	char *end = text;

	for (uint64_t left = random_below(seed, 10); left; left--)
		end = stpcpy(end, pieces[random_below(seed, COUNT_OF(pieces))]);
	return datum_from_text(arena, text, (size_t)(end - text));
}

static datum random_value(enum type type, uint64_t *seed, struct arena *arena)
{
	int64_t number = any_size(seed, type == TYPE_INT2 ? 16 : type == TYPE_INT4 ? 32 : 64);
	int exponent = (int)any_size(seed, 7);

	switch (type) {
	case TYPE_BOOL:
		return number & 1;
	case TYPE_FLOAT4:
		return datum_from_double((float)ldexp((double)number, exponent));
	case TYPE_FLOAT8:
		return datum_from_double(ldexp((double)number / 10, exponent));
	case TYPE_DATE:
		return any_size(seed, 20);
	case TYPE_TIMESTAMP:
	case TYPE_TIMESTAMPTZ:
		return (int64_t)random_next(seed) >> (7 + random_below(seed, 8));
	case TYPE_TEXT:
	case TYPE_VARCHAR:
		return random_text(seed, arena);
	case TYPE_INET:
	case TYPE_CIDR:
		return random_address(type, seed, arena);
	case TYPE_NUMERIC:
		return sample_parse(
			type, arena_printf(arena, "%" PRId64 "e%d", number, -abs(exponent) / 2),
			arena);
	case TYPE_INTERVAL:
		return datum_from_interval(arena, (struct interval){any_size(seed, 42), exponent,
								    (int32_t)any_size(seed, 6)});
	default:
		return number;
	}
}

const char *sample_text(enum type type, uint64_t *seed, struct arena *arena)
{
	if (random_below(seed, 3))
		return edges[type][random_below(seed, g_strv_length((char **)edges[type]))];

	struct buffer text = {0};

	value_format(type, random_value(type, seed, arena), NULL, &text);
	buffer_append(&text, "", 1);

	const char *copy = arena_copy(arena, text.data, text.size);

	buffer_free(&text);
	return copy;
}

datum sample_parse(enum type type, const char *text, struct arena *arena)
{
	struct error err;
	datum value;

	assert_ok(value_parse(type, (struct span){text, strlen(text)}, NULL, arena, &value, &err),
		  &err);
	return value;
}

size_t sample_count(size_t usual)
{
	const char *effort = g_getenv("WEIR_TEST_EFFORT");

	return effort ? usual * g_ascii_strtoull(effort, NULL, 10) : usual;
}
