#include "dataplane/group/field.h"

#include "weir/storage/types/value.h"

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
	static const uint8_t no_nulls[BATCH_ROWS];
	const uint8_t *nulls = vector->nulls ? vector->nulls : no_nulls;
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

unsigned field_pack(const struct field *field, const struct vector *vector, size_t rows,
		    unsigned shift, uint64_t *heads, uint8_t *escaped)
{
	/* A field of no bits may sit at a shift of 64. */
	return pack(field, vector, rows, shift & 63, heads, escaped);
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
		uint64_t null = code > field.top;

		outside |= code > largest;
		values[row] = (datum)(((uint64_t)field.min + code * field.step) & (null - 1));
		nulls[row] = (uint8_t)null;
	}
	return !outside;
}

bool field_unpack(const struct field *field, const uint64_t *heads, size_t rows, unsigned shift,
		  datum *values, uint8_t *nulls)
{
	return unpack(*field, heads, rows, shift & 63, values, nulls);
}

static bool take(struct span *bytes, void *into, size_t size)
{
	const void *start = span_take(bytes, size);

	return start && memcpy(into, start, size);
}

bool field_read_blob(enum type type, struct span *bytes, struct arena *arena, datum *value)
{
	uint32_t size;

	if (!take(bytes, &size, sizeof(size)) || size > bytes->size)
		return false;

	struct blob *blob = arena_alloc(arena, sizeof(*blob) + size);

	blob->size = size;
	*value = datum_from_blob(blob);
	return take(bytes, blob->bytes, size) && value_is_valid(type, *value);
}

bool field_read(const struct field *field, struct span *bytes, struct arena *arena, datum *value,
		uint8_t *null)
{
	uint8_t tag = FIELD_TAG_CODE;
	uint64_t code = 0;

	if (field_escapes(field) && !take(bytes, &tag, sizeof(tag)))
		return false;
	*value = 0;
	*null = tag == FIELD_TAG_NULL;
	if (tag == FIELD_TAG_NULL)
		return true;
	if (tag == FIELD_TAG_BLOB)
		return field->allows_boxed && field_read_blob(field->type, bytes, arena, value);
	return take(bytes, &code, field_code_size(field)) &&
	       unpack(*field, &code, 1, 0, value, null);
}
