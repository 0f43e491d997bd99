/* The parts of an inet or cidr value. Its blob is the mask length, then the address in network
 * order: 5 bytes or 17. */
#pragma once

#include <endian.h>

#include "weir/storage/types/datum.h"

#define IPV4_BITS 32
#define IPV6_BITS 128

struct inet {
	unsigned __int128 address;
	unsigned width; /* IPV4_BITS or IPV6_BITS */
	unsigned mask_length;
};

/* `size` is 4 or 16. */
WEIR_INLINE struct inet inet_load(const uint8_t *bytes, size_t size, unsigned mask_length)
{
	uint32_t narrow;
	uint64_t wide[2];

	if (size == sizeof(narrow)) {
		memcpy(&narrow, bytes, sizeof(narrow));
		return (struct inet){be32toh(narrow), IPV4_BITS, mask_length};
	}
	memcpy(wide, bytes, sizeof(wide));
	return (struct inet){(unsigned __int128)be64toh(wide[0]) << 64 | be64toh(wide[1]),
			     IPV6_BITS, mask_length};
}

WEIR_INLINE void inet_store(struct inet inet, uint8_t *bytes)
{
	uint32_t narrow = htobe32((uint32_t)inet.address);
	uint64_t wide[] = {htobe64((uint64_t)(inet.address >> 64)),
			   htobe64((uint64_t)inet.address)};

	if (inet.width == IPV4_BITS)
		memcpy(bytes, &narrow, sizeof(narrow));
	else
		memcpy(bytes, wide, sizeof(wide));
}

WEIR_INLINE struct inet datum_to_inet(datum value)
{
	if (value >= 0)
		return (struct inet){(uint64_t)value, IPV4_BITS, IPV4_BITS};

	const struct blob *blob = datum_blob(value);

	return inet_load(blob->bytes + 1, blob->size - 1, blob->bytes[0]);
}

WEIR_INLINE datum datum_from_inet(struct arena *arena, struct inet inet)
{
	if (inet.width == IPV4_BITS && inet.mask_length == IPV4_BITS)
		return (datum)inet.address;

	struct blob *blob = arena_alloc(arena, sizeof(*blob) + 1 + inet.width / 8);

	blob->size = 1 + inet.width / 8;
	blob->bytes[0] = (uint8_t)inet.mask_length;
	inet_store(inet, blob->bytes + 1);
	return datum_from_blob(blob);
}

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
