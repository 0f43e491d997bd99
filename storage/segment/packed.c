#include "storage/segment/packed.h"

#include "weir/storage/segment/bitpack.h"

/* Set in the width's byte if a step follows the base. */
#define HAS_STEP 0x80
#define SLICE 512

WEIR_VECTORISED
static struct packing find_range(const int64_t *numbers, size_t count)
{
	int64_t min = INT64_MAX;
	int64_t max = INT64_MIN;

	for (size_t i = 0; i < count; i++) {
		min = MIN(min, numbers[i]);
		max = MAX(max, numbers[i]);
	}
	return (struct packing){min, max, 1, bit_width((uint64_t)max - (uint64_t)min)};
}

struct packing packing_measure(const int64_t *numbers, size_t count)
{
	return find_range(numbers, count);
}

void packing_find_step(struct packing *packing, const int64_t *numbers, size_t count)
{
	uint64_t range = (uint64_t)packing->max - (uint64_t)packing->min;
	uint64_t step = range;

	for (size_t i = 0; i < count && step > 1; i++) {
		if (i > 0 && numbers[i] == numbers[i - 1])
			continue;
		for (uint64_t rest = ((uint64_t)numbers[i] - (uint64_t)packing->min) % step;
		     rest;) {
			uint64_t divisor = rest;

			rest = step % divisor;
			step = divisor;
		}
	}
	packing->step = MAX(step, 1);
	packing->width = bit_width(range / packing->step);
}

/* A division that leaves nothing over is a shift, and a multiplication by the inverse of the odd
 * part modulo 2^64. Each Newton step doubles the inverse's good bits. */
static void divide_exactly(const int64_t *numbers, size_t count, const struct packing *packing,
			   uint64_t *quotients)
{
	unsigned shift = (unsigned)__builtin_ctzll(packing->step);
	uint64_t odd = packing->step >> shift;
	uint64_t inverse = odd;

	for (int i = 0; i < 5; i++)
		inverse *= 2 - odd * inverse;
	for (size_t i = 0; i < count; i++)
		quotients[i] = (((uint64_t)numbers[i] - (uint64_t)packing->min) >> shift) * inverse;
}

void packed_write(const int64_t *numbers, size_t count, const struct packing *packing,
		  struct buffer *bytes)
{
	size_t size = bitpack_size(count, packing->width);

	field_put(bytes, packing->width | (packing->step > 1 ? HAS_STEP : 0), 1);
	field_put(bytes, (uint64_t)packing->min, 8);
	if (packing->step > 1)
		field_put(bytes, packing->step, 8);

	uint8_t *bits = buffer_reserve(bytes, size + BITPACK_SLACK);

	bytes->size += size;
	if (packing->step == 1) {
		bitpack_pack((const uint64_t *)numbers, count, (uint64_t)packing->min,
			     packing->width, bits);
		return;
	}
	for (size_t first = 0; first < count; first += SLICE) {
		uint64_t quotients[SLICE];
		size_t taken = MIN(SLICE, count - first);

		divide_exactly(numbers + first, taken, packing, quotients);
		bitpack_pack(quotients, taken, 0, packing->width,
			     bits + first / 8 * packing->width);
	}
}

struct packed packed_open(struct field_reader *reader, size_t count)
{
	unsigned tag = (unsigned)field_get(reader, 1);
	struct packed packed = {.width = tag & ~HAS_STEP};

	packed.base = field_get(reader, 8);
	packed.step = tag & HAS_STEP ? field_get(reader, 8) : 1;
	reader->failed |= packed.width > 64;
	packed.bits = field_skip(reader, bitpack_size(count, packed.width));
	return packed;
}

WEIR_VECTORISED
static void scale(uint64_t *numbers, size_t count, uint64_t base, uint64_t step)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = base + numbers[i] * step;
}

void packed_read(const struct packed *packed, size_t first, size_t count, int64_t *numbers)
{
	bitpack_unpack(packed->bits + first / 8 * packed->width, count,
		       packed->step == 1 ? packed->base : 0, packed->width, (uint64_t *)numbers);
	if (packed->step != 1)
		scale((uint64_t *)numbers, count, packed->base, packed->step);
}
