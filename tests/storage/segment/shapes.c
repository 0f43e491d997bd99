#include "tests/storage/segment/shapes.h"

#include <math.h>

#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

#define VALUE(name, expression)                                                                    \
	static datum name(uint64_t row, uint64_t noise, struct arena *arena)                       \
	{                                                                                          \
		(void)row, (void)noise, (void)arena;                                               \
		return (datum)(expression);                                                        \
	}

static datum text_of(struct arena *arena, const char *text)
{
	return datum_from_text(arena, text, strlen(text));
}

static datum ipv6_of(uint64_t noise, struct arena *arena)
{
	const uint64_t halves[] = {0xb80d0120, noise};

	return inet_from_bytes((const uint8_t *)halves, sizeof(halves), arena);
}

static const char *const protocols[] = {"tcp", "udp", "", "icmp"};
static const double odd_doubles[] = {-0.0, NAN};
static const datum extremes[] = {INT64_MIN, INT64_MAX, 0, -1};

VALUE(constant, -7)
VALUE(small, noise % 16 - 8)
VALUE(any, noise)
VALUE(extreme, extremes[noise % 4])
VALUE(whole_seconds, (noise % 4096 + 800000000) * 1000000)
VALUE(sorted_seconds, row / 500 * 1000000)
VALUE(rising, row * 1000 + noise % 8)
VALUE(wrapping, row *(UINT64_C(1) << 52 | 1))
VALUE(decimal, datum_from_double(((double)(noise % 65536) - 9) / 1000))
VALUE(odd_double,
      datum_from_double(row % 5000 ? (double)(noise % 4) : odd_doubles[row / 20000 % 2]))
VALUE(ipv4, (uint32_t)noise)
VALUE(mostly_ipv4, noise % 100 ? (datum)(noise >> 32) : ipv6_of(noise, arena))
VALUE(ipv6, ipv6_of(noise, arena))
VALUE(protocol, text_of(arena, protocols[noise % 4]))
VALUE(few_names, text_of(arena, arena_printf(arena, "host-%u.example.org", (unsigned)(noise % 8))))
VALUE(many_names, text_of(arena, arena_printf(arena, "https://example.org/page/%" PRIu64, row)))
VALUE(rare_giant, text_of(arena, arena_printf(arena, "%*d", row % 9000 < 3 ? (int)BLOB_SIZE_MAX : 1,
					      (int)(row % 3))))

const struct shape shapes[SHAPE_COUNT] = {
	{"a constant takes no bits", TYPE_INT4, constant, 0, 0.1},
	{"small numbers around zero", TYPE_INT2, small, 0, 4.1},
	{"any 64 bits", TYPE_INT8, any, 0, 64.1},
	{"extremes share a dictionary", TYPE_INT8, extreme, 0, 2.1},
	{"a common step is divided out", TYPE_TIMESTAMP, whole_seconds, 0, 12.1},
	{"sorted times are runs", TYPE_TIMESTAMP, sorted_seconds, 0, 0.2},
	{"rising numbers are deltas", TYPE_INT8, rising, 0, 4.1},
	{"deltas may wrap", TYPE_INT8, wrapping, 0, 0.1},
	{"NULLs do not widen far values", TYPE_TIMESTAMP, whole_seconds, 30, 13.1},
	{"nothing but NULLs", TYPE_TEXT, protocol, 100, 1.1},
	{"short decimals are whole numbers", TYPE_FLOAT8, decimal, 10, 17.1},
	{"minus zero and NaN keep their bits", TYPE_FLOAT8, odd_double, 0, 13.1},
	{"IPv4 takes 32 bits", TYPE_INET, ipv4, 0, 32.1},
	{"a few IPv6 rows do not widen the rest", TYPE_INET, mostly_ipv4, 5, 36},
	{"nothing but IPv6", TYPE_INET, ipv6, 0, 110},
	{"short text shares a dictionary", TYPE_TEXT, protocol, 0, 2.1},
	{"repeated long text is stored once", TYPE_TEXT, few_names, 10, 5.2},
	{"distinct long text is compressed", TYPE_TEXT, many_names, 0, 60},
	{"the longest values cut a block short", TYPE_TEXT, rare_giant, 0, 30},
};

static bool is_null(const struct shape *shape, uint64_t row)
{
	return random_mix(~row) % 100 < shape->null_percent;
}

void shape_set(const struct shape *shape, uint64_t row, struct batch_builder *builder,
	       size_t column)
{
	if (is_null(shape, row))
		batch_builder_set_null(builder, column);
	else
		batch_builder_set(builder, column,
				  shape->value(row, random_mix(row), &builder->arena));
}

bool shape_matches(const struct shape *shape, uint64_t row, const struct vector *vector, size_t at)
{
	if (is_null(shape, row) || vector_is_null(vector, at))
		return is_null(shape, row) && vector_is_null(vector, at) && vector->values[at] == 0;

	struct arena arena = {0};
	bool same = value_identical(shape->type, shape->value(row, random_mix(row), &arena),
				    vector->values[at]);

	arena_free(&arena);
	return same;
}
