/* Every SQL value is a 64-bit datum, so that scans, filters and keys need no code for each type.
 *
 *   bool                     0 or 1
 *   smallint, int, bigint    the number
 *   date                     days since 2000-01-01
 *   timestamp, timestamptz   microseconds since 2000-01-01 00:00 (UTC)
 *   real, double precision   the bits of a double
 *
 * The other types are boxable. Their common values are inline, as datums of 0 or more; the rest
 * are boxed, as a pointer to a blob with the top bit set. A value that can be inline always is.
 *
 *   text, varchar            inline up to 7 bytes: the bytes in memory order, then the length
 *   inet, cidr               inline for IPv4 with a 32-bit mask: the address as a number
 *   numeric                  inline for whole numbers from 0 to 2^63 - 1 with a scale of 0
 *   interval                 inline for 0 or more microseconds with no days or months
 *
 * Whoever hands over a boxed datum says how long its blob lives. */
#pragma once

#include "weir/storage/base/arena.h"

/* These numbers are stored and sent: add new types at the end. */
enum type {
	TYPE_BOOL,
	TYPE_INT2,
	TYPE_INT4,
	TYPE_INT8,
	TYPE_FLOAT4,
	TYPE_FLOAT8,
	TYPE_DATE,
	TYPE_TIMESTAMP,
	TYPE_TIMESTAMPTZ,
	TYPE_TEXT,
	TYPE_VARCHAR,
	TYPE_INET,
	TYPE_CIDR,
	TYPE_NUMERIC,
	TYPE_INTERVAL,
	TYPE_COUNT,
	/* A flag on the type of a statement's parameter, and nowhere else: the parameter is an
	 * array of that type, and its datum is the array's text. */
	TYPE_ARRAY = 0x80,
};

typedef int64_t datum;

/* The longest value, in bytes. */
#define BLOB_SIZE_MAX (1 * MIB)
#define TEXT_INLINE_MAX 7

/* Holds no pointer and no padding, so equal values have equal bytes. Aligned to 4 bytes. */
struct blob {
	uint32_t size;
	uint8_t bytes[];
};

static inline bool type_is_boxable(enum type type)
{
	return type >= TYPE_TEXT;
}

static inline enum type type_array_of(enum type element)
{
	return (enum type)(element | TYPE_ARRAY);
}

static inline bool type_is_array(enum type type)
{
	return type & TYPE_ARRAY;
}

static inline enum type type_element(enum type array)
{
	return (enum type)(array & ~TYPE_ARRAY);
}

static inline bool type_is_float(enum type type)
{
	return type == TYPE_FLOAT4 || type == TYPE_FLOAT8;
}

static inline bool datum_is_boxed(enum type type, datum value)
{
	return type_is_boxable(type) && value < 0;
}

static inline const struct blob *datum_blob(datum value)
{
	return (const struct blob *)(value & INT64_MAX); // NOLINT(performance-no-int-to-ptr)
}

static inline datum datum_from_blob(const struct blob *blob)
{
	return (datum)(uintptr_t)blob | INT64_MIN;
}

/* The bytes that a blob takes, with its header. */
static inline size_t blob_footprint(const struct blob *blob)
{
	return sizeof(*blob) + blob->size;
}

static inline datum datum_box(struct arena *arena, const void *bytes, size_t size)
{
	struct blob *blob = arena_alloc(arena, sizeof(*blob) + size);

	blob->size = (uint32_t)size;
	memcpy(blob->bytes, bytes, size);
	return datum_from_blob(blob);
}

/* The same value, living as long as `arena`. */
static inline datum datum_keep(struct arena *arena, enum type type, datum value)
{
	if (!datum_is_boxed(type, value))
		return value;
	return datum_box(arena, datum_blob(value)->bytes, datum_blob(value)->size);
}

static inline double datum_to_double(datum value)
{
	double number;

	memcpy(&number, &value, sizeof(number));
	return number;
}

static inline datum datum_from_double(double number)
{
	datum value;

	memcpy(&value, &number, sizeof(value));
	return value;
}

/* Short text lies in the datum itself, so the span lives no longer than `*value`. */
static inline struct span datum_to_text(const datum *value)
{
	if (*value < 0)
		return (struct span){datum_blob(*value)->bytes, datum_blob(*value)->size};
	return (struct span){value, (size_t)(*value >> 56)};
}

static inline datum datum_from_text(struct arena *arena, const void *bytes, size_t size)
{
	datum value = 0;

	if (size > TEXT_INLINE_MAX)
		return datum_box(arena, bytes, size);
	if (size)
		memcpy(&value, bytes, size);
	return value | (datum)size << 56;
}
