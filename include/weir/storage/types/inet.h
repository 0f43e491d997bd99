/* The parts of an inet or cidr value. Its blob is the mask length, then the address in network
 * order: 5 bytes or 17. */
#pragma once

#include "weir/storage/types/datum.h"

#define IPV4_BITS 32
#define IPV6_BITS 128

struct inet {
	unsigned __int128 address;
	unsigned width; /* IPV4_BITS or IPV6_BITS */
	unsigned mask_length;
};

struct inet inet_unbox(const struct blob *blob);

static inline struct inet datum_to_inet(datum value)
{
	if (value < 0)
		return inet_unbox(datum_blob(value));
	return (struct inet){(uint64_t)value, IPV4_BITS, IPV4_BITS};
}

datum datum_from_inet(struct arena *arena, struct inet inet);

/* The bits of the address that come after the first `length`. */
static inline unsigned __int128 inet_bits_after(struct inet inet, unsigned length)
{
	return length < inet.width ? ~(unsigned __int128)0 >> (IPV6_BITS - inet.width + length) : 0;
}

static inline unsigned __int128 inet_host_mask(struct inet inet)
{
	return inet_bits_after(inet, inet.mask_length);
}

static inline struct inet inet_network_of(struct inet inet)
{
	inet.address &= ~inet_host_mask(inet);
	return inet;
}

/* Whether two addresses are of one family and agree as far as the shorter mask. */
static inline bool inet_overlaps(struct inet left, struct inet right)
{
	return left.width == right.width &&
	       (left.address ^ right.address) <=
		       inet_bits_after(left, MIN(left.mask_length, right.mask_length));
}

/* Appends the address alone. */
void inet_format_host(struct inet inet, struct buffer *text);
