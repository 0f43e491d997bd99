#include "dataplane/group/field.h"

#include "dataplane/group/hash.h"
#include "weir/storage/types/uniform.h"

/* Newton's method: each round doubles the number of right bits. */
static uint64_t inverse_of_odd(uint64_t odd)
{
	uint64_t inverse = odd;

	while (inverse * odd != 1)
		inverse *= 2 - inverse * odd;
	return inverse;
}

void field_init(struct field *field, uint32_t column, enum type type, const struct bounds *bounds,
		bool skips_null)
{
	*field = (struct field){.column = column,
				.type = type,
				.step = 1,
				.allows_null = bounds->has_null || skips_null,
				.allows_boxed = bounds->has_boxed && type_is_boxable(type)};
	if (bounds->min <= bounds->max) {
		field->min = bounds->min;
		field->step = MAX(bounds->step, 1);
		field->top = ((uint64_t)bounds->max - (uint64_t)bounds->min) / field->step;
	}
	field->step_inverse = inverse_of_odd(field->step >> __builtin_ctzll(field->step));
	if (bounds->has_null && !skips_null) {
		field->null_escapes = field->top == UINT32_MAX || field->top == UINT64_MAX;
		field->null_code = field->null_escapes ? 0 : field->top + 1;
	}
	field->bits = bit_width(field->top | field->null_code);
}

WEIR_INLINE bool pack_codes(struct field field, const datum *restrict values, size_t rows,
			    unsigned shift, uint64_t *restrict heads, bool stepped)
{
	uint64_t outside = 0;

	for (size_t row = 0; row < rows; row++) {
		uint64_t code = field_code(&field, values[row], stepped);

		outside |= -(uint64_t)(code > field.top);
		heads[row] |= code << shift;
	}
	return outside != 0;
}

WEIR_INLINE unsigned pack_mixed(struct field field, const datum *restrict values,
				const uint8_t *restrict nulls, size_t rows, unsigned shift,
				uint64_t *restrict heads, uint8_t *restrict escaped, bool stepped)
{
	datum floor = field.allows_boxed ? 0 : INT64_MIN;
	uint64_t null_escapes = field.null_escapes;
	uint64_t null_refused = !field.allows_null;
	uint64_t outside = 0;
	uint64_t any_escape = 0;

	for (size_t row = 0; row < rows; row++) {
		uint64_t null = nulls[row];
		uint64_t boxed = values[row] < floor;
		uint64_t code = field_code(&field, values[row], stepped) & ((null | boxed) - 1);
		uint64_t escape = boxed | (null & null_escapes);

		outside |= (code > field.top) | (null & null_refused);
		any_escape |= escape;
		escaped[row] |= (uint8_t)escape;
		heads[row] |= (code | (field.null_code & -null)) << shift;
	}
	return (outside ? FIELD_OUT_OF_BOUNDS : 0) | (any_escape ? FIELD_ESCAPED : 0);
}

WEIR_VECTORISED
static unsigned pack(const struct field *field, const struct vector *vector, size_t rows,
		     unsigned shift, uint64_t *heads, uint8_t *escaped)
{
	const uint8_t *nulls = vector->nulls ?: no_nulls;
	const datum *values = vector->values;
	bool stepped = field->step > 1;

	if (vector->nulls || field->allows_boxed)
		return stepped ? pack_mixed(*field, values, nulls, rows, shift, heads, escaped,
					    true)
			       : pack_mixed(*field, values, nulls, rows, shift, heads, escaped,
					    false);

	bool outside = stepped ? pack_codes(*field, values, rows, shift, heads, true)
			       : pack_codes(*field, values, rows, shift, heads, false);

	return outside ? FIELD_OUT_OF_BOUNDS : 0;
}

WEIR_VECTORISED
static void split(struct field field, const uint64_t *restrict codes, size_t rows,
		  uint64_t *restrict heads, uint64_t *restrict rests)
{
	uint64_t mask = ((uint64_t)1 << field.rest_bits) - 1;

	for (size_t row = 0; row < rows; row++) {
		heads[row] |= codes[row] >> field.rest_bits << field.head_shift;
		rests[row] |= (codes[row] & mask) << field.rest_shift;
	}
}

unsigned field_pack(const struct field *field, const struct vector *vector, size_t rows,
		    uint64_t *heads, uint64_t *rests, uint8_t *escaped)
{
	if (field->rest_bits == 0)
		return pack(field, vector, rows, field->head_shift, heads, escaped);
	if (field->rest_bits == field->bits)
		return pack(field, vector, rows, field->rest_shift, rests, escaped);

	uint64_t codes[BATCH_ROWS];
	unsigned flags =
		pack(field, vector, rows, 0, memset(codes, 0, rows * sizeof(*codes)), escaped);

	split(*field, codes, rows, heads, rests);
	return flags;
}

WEIR_VECTORISED
static bool unpack(struct field field, const uint64_t *restrict heads, size_t rows, unsigned shift,
		   datum *restrict values, uint8_t *restrict nulls)
{
	uint64_t mask = field.bits ? UINT64_MAX >> (64 - field.bits) : 0;
	uint64_t largest = MAX(field.top, field.null_code);
	uint64_t outside = 0;

	for (size_t row = 0; row < rows; row++) {
		uint64_t code = heads[row] >> shift & mask;

		outside |= code > largest;
		values[row] = field_value(&field, code);
		nulls[row] = code > field.top;
	}
	return !outside;
}

/* Bits above the code's are left in. */
WEIR_VECTORISED
static void join(struct field field, const uint64_t *restrict heads, const uint64_t *restrict rests,
		 size_t rows, uint64_t *restrict codes)
{
	uint64_t mask = ((uint64_t)1 << field.rest_bits) - 1;

	for (size_t row = 0; row < rows; row++)
		codes[row] = heads[row] >> field.head_shift << field.rest_bits |
			     (rests[row] >> field.rest_shift & mask);
}

bool field_unpack(const struct field *field, const uint64_t *heads, const uint64_t *rests,
		  size_t rows, datum *values, uint8_t *nulls)
{
	if (field->rest_bits == 0)
		return unpack(*field, heads, rows, field->head_shift, values, nulls);
	if (field->rest_bits == field->bits)
		return unpack(*field, rests, rows, field->rest_shift, values, nulls);

	uint64_t codes[BATCH_ROWS];

	join(*field, heads, rests, rows, codes);
	return unpack(*field, codes, rows, 0, values, nulls);
}

void fields_mix(const uint64_t *rests, uint64_t rest_mask, size_t count, uint64_t seed,
		uint64_t *heads, uint64_t head_mask)
{
	unsigned shift = (unsigned)__builtin_clzll(head_mask | 1);

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		heads[i] ^= hash_stir((rests[i] & rest_mask) * (seed | 1)) >> shift & head_mask;
}
