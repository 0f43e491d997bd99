/* What each type supplies. A file for each family defines its entries, and value.c lists them. */
#pragma once

#include "weir/storage/types/digits.h"
#include "weir/storage/types/value.h"

struct type_operations {
	const char *name;
	const char *short_name;
	uint32_t oid;
	int length;
	int (*parse)(struct span text, const struct zone *zone, struct arena *arena, datum *value,
		     struct error *err);
	void (*format)(datum value, const struct zone *zone, struct buffer *text);
	bool (*is_valid)(datum value);
	/* If these are absent, the binary form and the order are those of the datum as an integer.
	 * receive() is given `length` bytes, if that is fixed, and its result is checked. */
	void (*send)(datum value, struct buffer *bytes);
	int (*receive)(struct span bytes, struct arena *arena, datum *value, struct error *err);
	int (*compare)(datum left, datum right);
	void (*sort_key)(datum value, struct buffer *key);
	/* Absent if equal values are always identical. */
	datum (*canonical)(datum value, struct arena *arena);
};

extern const struct type_operations bool_operations, int2_operations, int4_operations,
	int8_operations, float4_operations, float8_operations, date_operations,
	timestamp_operations, timestamptz_operations, text_operations, varchar_operations,
	inet_operations, cidr_operations, numeric_operations, interval_operations;

/* Words `problem: "text"`, with the text cut short and made fit to print. Yields -EINVAL. */
void input_word(struct error *err, const char *sqlstate, const char *problem, struct span text);
#define input_error(err, sqlstate, problem, text)                                                  \
	(input_word(err, sqlstate, problem, text), -EINVAL)

/* `type` is a string literal. */
#define syntax_error(err, type, text)                                                              \
	input_error(err, "22P02", "invalid input syntax for type " type, text)

#define binary_error(err, type)                                                                    \
	error_sql(err, "22P03", "incorrect binary data format for type %s", type_name(type))

/* The low `size` bytes of a number, most significant first. */
static inline void put_big_endian(struct buffer *bytes, uint64_t number, size_t size)
{
	uint64_t swapped = __builtin_bswap64(number);

	buffer_append(bytes, (const uint8_t *)(&swapped + 1) - size, size);
}

/* A signed number of 1 to 8 bytes. */
static inline int64_t get_big_endian(const void *bytes, size_t size)
{
	uint64_t swapped = 0;

	memcpy(&swapped, bytes, size);
	return (int64_t)__builtin_bswap64(swapped) >> (64 - 8 * size);
}

static inline void put_char(struct buffer *text, char character)
{
	*(char *)buffer_extend(text, 1) = character;
}

static inline void put_string(struct buffer *text, const char *string)
{
	buffer_append(text, string, strlen(string));
}

static inline void put_zeros(struct buffer *text, size_t count)
{
	while (count--)
		put_char(text, '0');
}

/* Counts what has been written, up to `end`, in room that buffer_reserve() gave. */
static inline void end_text(struct buffer *text, const char *end)
{
	text->size = (size_t)(end - (const char *)text->data);
}

/* In decimal, with zeros in front to make at least `width` digits, which is 1 to 8. */
static inline void put_digits(struct buffer *text, uint64_t number, unsigned width)
{
	end_text(text, write_number(buffer_reserve(text, DIGITS_ROOM), number, width));
}

/* Puts a point before the last `scale` of the digits from `start` on, and zeros if they are few. */
void place_point(struct buffer *text, size_t start, size_t scale);

/* The largest offset from UTC that a timestamp's text may give. */
#define WRITTEN_OFFSET_HOURS_MAX 15

/* HH:MM:SS, and a fraction if there is one. */
void put_clock(struct buffer *text, uint64_t time_us);
