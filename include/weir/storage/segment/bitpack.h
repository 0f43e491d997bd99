/* Packs 64-bit numbers at a fixed width of 0 to 64 bits. Number i starts at bit i * width of a
 * little-endian bit stream, so every eighth number starts on a byte. Arithmetic wraps.
 * Any thread may call these. */
#pragma once

#include "weir/storage/base/common.h"

/* Packing may overwrite, and unpacking may read, this many bytes past the packed size. */
#define BITPACK_SLACK 16

static inline size_t bitpack_size(size_t count, unsigned width)
{
	return (count * width + 7) / 8;
}

/* Stores values[i] - base, each of which must fit in `width` bits. */
void bitpack_pack(const uint64_t *values, size_t count, uint64_t base, unsigned width,
		  void *packed);
/* Sets exactly `count` values to base + the stored number. Any bytes are safe to unpack. */
void bitpack_unpack(const void *packed, size_t count, uint64_t base, unsigned width,
		    uint64_t *values);
/* The same without vector instructions. */
void bitpack_unpack_scalar(const void *packed, size_t count, uint64_t base, unsigned width,
			   uint64_t *values);

/* Sets sums[i] to the sum of the stored numbers up to number i, modulo 2^32. */
#define BITPACK_SUMMED_WIDTH_MAX 24
void bitpack_unpack_sums(const void *packed, size_t count, unsigned width, uint32_t *sums);
/* The reverse, for rising numbers: stores 0, and then each number less the one before it. `width`
 * is at most 32. */
void bitpack_pack_differences(const uint32_t *sums, size_t count, unsigned width, void *packed);
