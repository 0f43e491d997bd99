#include "weir/storage/types/rank.h"

#include "weir/storage/types/family.h"
#include "weir/storage/types/float.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/value.h"

WEIR_INLINE value_rank rank_of_integer(int64_t number)
{
	return (uint64_t)number ^ UINT64_C(1) << 63;
}

WEIR_INLINE value_rank rank_of_bytes(struct span bytes)
{
	uint64_t words[2] = {0};

	if (bytes.size >= sizeof(words))
		memcpy(words, bytes.data, sizeof(words));
	else if (bytes.size)
		memcpy(words, bytes.data, bytes.size);
	return (value_rank)be64toh(words[0]) << 64 | be64toh(words[1]);
}

WEIR_INLINE value_rank rank_of_text(datum text)
{
	if (text >= 0)
		return (value_rank)(be64toh((uint64_t)text) & ~UINT64_C(0xff)) << 64;
	return rank_of_bytes(datum_to_text(&text));
}

/* IPv6 comes after IPv4, so its lowest addresses, which are reserved, share a rank. */
WEIR_INLINE value_rank rank_of_address(struct inet inet)
{
	return inet.width == IPV4_BITS ? inet.address : MAX(inet.address, UINT64_C(1) << IPV4_BITS);
}

static value_rank rank_by_sort_key(enum type type, datum value)
{
	struct buffer key = {0};

	value_sort_key(type, value, &key);

	value_rank rank = rank_of_bytes((struct span){key.data, key.size});

	buffer_free(&key);
	return rank;
}

WEIR_INLINE value_rank find_rank(enum type type, datum value)
{
	switch (type) {
	case TYPE_FLOAT4:
	case TYPE_FLOAT8:
		return rank_of_integer(float_rank(value));
	case TYPE_TEXT:
	case TYPE_VARCHAR:
		return rank_of_text(value);
	case TYPE_INET:
	case TYPE_CIDR:
		return rank_of_address(inet_network_of(datum_to_inet(value)));
	case TYPE_NUMERIC:
	case TYPE_INTERVAL:
		return rank_by_sort_key(type, value);
	default:
		return rank_of_integer(value);
	}
}

value_rank rank_of(enum type type, datum value)
{
	return find_rank(type, value);
}

/* Text holds no zero byte, so padding tells a short one from all others. */
bool rank_is_exact(enum type type, datum value)
{
	if (type_is_text(type))
		return datum_to_text(&value).size < sizeof(value_rank);
	return !type_is_boxable(type);
}

struct rank_range ranks_within(datum network)
{
	struct inet first = inet_network_of(datum_to_inet(network));
	struct inet last = first;

	last.address |= inet_host_mask(last);
	return (struct rank_range){rank_of_address(first), rank_of_address(last)};
}

struct rank_range ranks_of_prefix(struct span prefix)
{
	value_rank low = rank_of_bytes(prefix);

	return (struct rank_range){
		low, prefix.size < sizeof(low) ? low | RANK_MAX >> 8 * prefix.size : low};
}

WEIR_INLINE bool is_counted(const struct vector *vector, size_t row, bool only_boxed)
{
	return !vector_is_null(vector, row) && (!only_boxed || vector->values[row] < 0);
}

WEIR_INLINE void add_each(struct rank_range *range, enum type type, const struct vector *vector,
			  size_t rows, bool only_boxed)
{
	struct rank_range found = *range;

	for (size_t row = 0; row < rows; row++) {
		if (!is_counted(vector, row, only_boxed))
			continue;

		value_rank rank = find_rank(type, vector->values[row]);

		found.low = MIN(found.low, rank);
		found.high = MAX(found.high, rank);
	}
	*range = found;
}

/* For the types whose values cost less to compare than to rank. */
static void add_extremes(struct rank_range *range, const struct vector *vector, size_t rows,
			 bool only_boxed)
{
	datum ends[2];
	size_t count = 0;

	for (size_t row = 0; row < rows; row++) {
		datum value = vector->values[row];

		if (!is_counted(vector, row, only_boxed))
			continue;
		if (!count)
			ends[0] = ends[1] = value;
		else if (value_compare(vector->type, value, ends[0]) < 0)
			ends[0] = value;
		else if (value_compare(vector->type, value, ends[1]) > 0)
			ends[1] = value;
		count = COUNT_OF(ends);
	}
	add_each(range, vector->type, &(struct vector){vector->type, ends}, count, false);
}

void rank_range_add(struct rank_range *range, const struct vector *vector, size_t rows,
		    bool only_boxed)
{
	enum type type = vector->type;

	if (type == TYPE_NUMERIC || type == TYPE_INTERVAL)
		add_extremes(range, vector, rows, only_boxed);
	else if (type == TYPE_TEXT)
		add_each(range, TYPE_TEXT, vector, rows, only_boxed);
	else
		add_each(range, type, vector, rows, only_boxed);
}
