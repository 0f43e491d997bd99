/* A packed array stores each number as k in base + k * step, in as few bits as the largest k needs.
 * Every column encoding is made of these. */
#pragma once

#include "weir/storage/base/fields.h"

struct packing {
	int64_t min;
	int64_t max;
	uint64_t step;
	unsigned width;
};

/* A step of 1, and the range of `count` numbers, at least one. */
struct packing packing_measure(const int64_t *numbers, size_t count);
/* Finds the largest step that the same numbers share. */
void packing_find_step(struct packing *packing, const int64_t *numbers, size_t count);

void packed_write(const int64_t *numbers, size_t count, const struct packing *packing,
		  struct buffer *bytes);

struct packed {
	const uint8_t *bits;
	uint64_t base;
	uint64_t step;
	unsigned width;
};

/* BITPACK_SLACK bytes past the reader's end must be readable. */
struct packed packed_open(struct field_reader *reader, size_t count);
/* `first` is a multiple of 8. */
void packed_read(const struct packed *packed, size_t first, size_t count, int64_t *numbers);
