/* A field is one column of a key. Its values become small codes, by the column's bounds. A value
 * that has no code (a boxed one, or a NULL that would cost a wide field one more bit) escapes. */
#pragma once

#include "weir/storage/types/batch.h"

struct field {
	uint32_t column;
	enum type type;
	datum min;
	uint64_t step;
	uint64_t step_inverse; /* of the step's odd part, modulo 2^64 */
	uint64_t top;	       /* the largest value's code */
	uint64_t null_code;    /* top + 1, or 0 if NULL has no code */
	unsigned bits;
	/* The code's lowest `rest_bits` lie in a tuple's rest, and the others in its head. */
	unsigned rest_bits;
	unsigned head_shift;
	unsigned rest_shift;
	bool allows_null;
	bool allows_boxed;
	bool null_escapes;
};

/* With `skips_null`, rows that hold NULL are the caller's to drop. */
void field_init(struct field *field, uint32_t column, enum type type, const struct bounds *bounds,
		bool skips_null);

static inline bool field_escapes(const struct field *field)
{
	return field->allows_boxed || field->null_escapes;
}

/* Divides by multiplying. A value between steps gives a code above every valid one. */
WEIR_INLINE uint64_t field_code(const struct field *field, datum value, bool stepped)
{
	uint64_t code = (uint64_t)value - (uint64_t)field->min;
	unsigned zeros = (unsigned)__builtin_ctzll(field->step);

	if (!stepped)
		return code;
	code *= field->step_inverse;
	return code >> zeros | code << (-zeros & 63);
}

enum {
	FIELD_ESCAPED = 1,
	FIELD_OUT_OF_BOUNDS = 2
};

/* ORs each row's code into `heads` and `rests`, and sets `escaped` for rows that have no code.
 * Returns the FIELD_ flags that hold for any row. */
unsigned field_pack(const struct field *field, const struct vector *vector, size_t rows,
		    uint64_t *heads, uint64_t *rests, uint8_t *escaped);
/* The reverse. Returns false if a code is one that field_pack() never gives. */
WEIR_MUST_CHECK bool field_unpack(const struct field *field, const uint64_t *heads,
				  const uint64_t *rests, size_t rows, datum *values,
				  uint8_t *nulls);

/* XORs a hash of the rests' bits in `rest_mask` into the heads' in `head_mask`. Doing so again
 * undoes it. Zeros hash to zero. */
void fields_mix(const uint64_t *rests, uint64_t rest_mask, size_t count, uint64_t seed,
		uint64_t *heads, uint64_t head_mask);

/* 0 for NULL's code. */
WEIR_INLINE datum field_value(const struct field *field, uint64_t code)
{
	return (datum)(((uint64_t)field->min + code * field->step) &
		       ((uint64_t)(code > field->top) - 1));
}
