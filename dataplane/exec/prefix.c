#include "dataplane/exec/prefix.h"

#include "weir/storage/types/inet.h"

enum {
	CLASS,
	HIGH,
	LOW
};

#define FIRST_IPV6_CLASS (IPV4_BITS + 1)
#define NO_CLASS (-1)

static void set_bits(struct addresses *addresses, size_t row, unsigned __int128 bits)
{
	addresses->parts[HIGH].values[row] = (datum)(bits >> 64);
	addresses->parts[LOW].values[row] = (datum)bits;
}

void addresses_unpack(struct addresses *addresses, const struct vector *column, size_t rows)
{
	addresses->rows = rows;
	for (size_t row = 0; row < rows; row++) {
		struct inet inet = datum_to_inet(column->values[row]);
		datum own = inet.mask_length + (inet.width == IPV6_BITS ? FIRST_IPV6_CLASS : 0);

		addresses->parts[CLASS].values[row] = vector_is_null(column, row) ? NO_CLASS : own;
		set_bits(addresses, row, inet.address);
	}
}

static datum first_of_family(datum kind)
{
	return kind >= FIRST_IPV6_CLASS ? FIRST_IPV6_CLASS : 0;
}

static unsigned __int128 network_mask(datum kind)
{
	struct inet inet = {.width = first_of_family(kind) ? IPV6_BITS : IPV4_BITS,
			    .mask_length = (unsigned)(kind - first_of_family(kind))};

	return ~inet_host_mask(inet);
}

WEIR_INLINE void cut_row(const struct addresses *addresses, size_t row, bool fits, datum kind,
			 unsigned __int128 mask, struct addresses *cut)
{
	cut->parts[CLASS].nulls[row] = !fits;
	cut->parts[CLASS].values[row] = fits ? kind : 0;
	cut->parts[HIGH].values[row] = addresses->parts[HIGH].values[row] & (datum)(mask >> 64);
	cut->parts[LOW].values[row] = addresses->parts[LOW].values[row] & (datum)mask;
}

static void view_keys(const struct addresses *cut, struct vector *keys)
{
	for (size_t i = 0; i < PREFIX_KEY_COUNT; i++)
		keys[i] = (struct vector){TYPE_INT8, cut->parts[i].values, NULL};
	keys[CLASS].nulls = cut->parts[CLASS].nulls;
}

void addresses_cut_to_own(const struct addresses *addresses, struct addresses *cut,
			  struct vector *keys)
{
	for (size_t row = 0; row < addresses->rows; row++) {
		datum own = addresses->parts[CLASS].values[row];

		cut_row(addresses, row, own != NO_CLASS, own, network_mask(MAX(own, 0)), cut);
	}
	view_keys(cut, keys);
}

bool addresses_cut_to_class(const struct addresses *addresses, datum kind, struct addresses *cut,
			    struct vector *keys)
{
	unsigned __int128 mask = network_mask(kind);
	datum end = first_of_family(kind) ? PREFIX_CLASS_COUNT : FIRST_IPV6_CLASS;
	size_t rows = addresses->rows;

	for (size_t row = 0; row < rows; row++) {
		datum own = addresses->parts[CLASS].values[row];

		cut_row(addresses, row, own >= kind && own < end, kind, mask, cut);
	}
	view_keys(cut, keys);
	return memchr(cut->parts[CLASS].nulls, 0, rows) != NULL;
}
