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

enum {
	FIELD_ESCAPED = 1,
	FIELD_OUT_OF_BOUNDS = 2
};

/* ORs each row's code, shifted left, into `heads`, and sets `escaped` for rows that have no code.
 * Returns the FIELD_ flags that hold for any row. */
unsigned field_pack(const struct field *field, const struct vector *vector, size_t rows,
		    unsigned shift, uint64_t *heads, uint8_t *escaped);
/* The reverse. Returns false if a code is one that field_pack() never gives. */
WEIR_MUST_CHECK bool field_unpack(const struct field *field, const uint64_t *heads, size_t rows,
				  unsigned shift, datum *values, uint8_t *nulls);

/* The bytes form holds any value within the bounds, and is the same for equal values.
 * field_write() returns the end of what it wrote, and may touch FIELD_WRITE_MAX bytes more than
 * the value's blob holds. */
#define FIELD_WRITE_MAX 9
uint8_t *field_write(const struct field *field, const struct vector *vector, size_t row,
		     uint8_t *bytes);
/* Takes one value off the front of untrusted bytes. */
WEIR_MUST_CHECK bool field_read(const struct field *field, struct span *bytes, struct arena *arena,
				datum *value, uint8_t *null);
/* Takes a blob, which need not be aligned, off the front of untrusted bytes. */
WEIR_MUST_CHECK bool field_read_blob(enum type type, struct span *bytes, struct arena *arena,
				     datum *value);
