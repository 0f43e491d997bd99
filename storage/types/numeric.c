/* numeric's text, binary form and sort key. */
#include <glib.h>

#include "storage/types/cursor.h"
#include "storage/types/decimal.h"
#include "storage/types/operations.h"

#define SMALL_DIGITS 36
#define WIRE_HEADER_SIZE 8
#define WIRE_INFINITE_SCALE 32 /* means nothing, but PostgreSQL sends it */

static const struct {
	const char *text;
	uint16_t wire_sign;
} classes[] = {
	[NUMERIC_MINUS_INFINITY] = {"-Infinity", 0xf000},
	[NUMERIC_NEGATIVE] = {"-", 0x4000},
	[NUMERIC_ZERO] = {"", 0},
	[NUMERIC_POSITIVE] = {"", 0},
	[NUMERIC_INFINITY] = {"Infinity", 0xd000},
	[NUMERIC_NAN] = {"NaN", 0xc000},
};

/* Appends the digits of a finite value's units. */
static void put_units(struct buffer *text, datum value)
{
	struct small small;

	if (small_load(value, &small) && small.units == (int64_t)small.units) {
		put_digits(text, (uint64_t)(small.units < 0 ? -small.units : small.units), 1);
		return;
	}

	BIG(big, value);
	char *digits = buffer_reserve(text, mpz_sizeinbase(big.units, 10) + 2);

	mpz_abs(big.units, big.units);
	text->size += strlen(mpz_get_str(digits, 10, big.units));
}

/* Opens a gap before the last `after` bytes, and fills it. */
static void insert(struct buffer *text, size_t after, char filler, size_t count)
{
	char *gap = (char *)buffer_extend(text, count) - after;

	memmove(gap + count, gap, after);
	memset(gap, filler, count);
}

void place_point(struct buffer *text, size_t start, size_t scale)
{
	size_t count = text->size - start;

	if (count <= scale)
		insert(text, count, '0', scale + 1 - count);
	if (scale)
		insert(text, scale, '.', 1);
}

static void format_numeric(datum value, const struct zone *zone, struct buffer *text)
{
	(void)zone;
	put_string(text, classes[numeric_classify(value)].text);
	if (!numeric_is_finite(value))
		return;

	size_t start = text->size;

	put_units(text, value);
	place_point(text, start, (size_t)numeric_scale(value));
}

static __int128 add_digits(__int128 units, struct span digits)
{
	for (size_t i = 0; i < digits.size; i++)
		units = units * 10 + (((const char *)digits.data)[i] - '0');
	return units;
}

static int from_digits(bool negative, struct span whole, struct span fraction, int64_t scale,
		       struct arena *arena, datum *value, struct error *err)
{
	if (scale > NUMERIC_SCALE_MAX || whole.size + fraction.size > BLOB_SIZE_MAX)
		return numeric_overflow(err);
	if (scale >= 0 && whole.size + fraction.size <= SMALL_DIGITS) {
		__int128 units = add_digits(add_digits(0, whole), fraction);

		*value = numeric_from_units(negative ? -units : units, (int)scale, arena);
		return 0;
	}

	g_autofree char *digits = g_strdup_printf("%s%.*s%.*s", negative ? "-" : "",
						  (int)whole.size, (const char *)whole.data,
						  (int)fraction.size, (const char *)fraction.data);
	BIG(big, 0);

	mpz_set_str(big.units, digits, 10);
	big.scale = (int)scale;
	return big_store(&big, arena, value, err);
}

static int parse_numeric(struct span text, const struct zone *zone, struct arena *arena,
			 datum *value, struct error *err)
{
	struct cursor cursor = cursor_trimmed(text);
	bool is_nan = span_is_word(cursor_rest(&cursor), "nan");
	bool negative = cursor_sign(&cursor);

	(void)zone;
	if (is_nan || span_is_word(cursor_rest(&cursor), "inf") ||
	    span_is_word(cursor_rest(&cursor), "infinity")) {
		enum numeric_class infinity = negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY;

		*value = numeric_special(is_nan ? NUMERIC_NAN : infinity, arena);
		return 0;
	}

	struct span whole = cursor_take(&cursor, is_digit);
	struct span fraction = {"", 0};
	uint64_t exponent = 0;
	bool shrinks = false;

	if (cursor_accept(&cursor, '.'))
		fraction = cursor_take(&cursor, is_digit);
	if (cursor_accept(&cursor, 'e') || cursor_accept(&cursor, 'E')) {
		shrinks = cursor_sign(&cursor);
		if (!cursor_number(&cursor, &exponent))
			return syntax_error(err, "numeric", text);
	}
	if (cursor_left(&cursor) || whole.size + fraction.size == 0)
		return syntax_error(err, "numeric", text);
	if (exponent >= INT32_MAX / 2)
		return numeric_overflow(err);
	return from_digits(negative, whole, fraction,
			   (int64_t)(shrinks ? fraction.size + exponent : fraction.size - exponent),
			   arena, value, err);
}

static bool numeric_is_valid(datum value)
{
	if (value >= 0)
		return true;

	const struct blob *blob = datum_blob(value);

	if (blob->size < NUMERIC_HEADER_SIZE || blob->bytes[0] > NUMERIC_NAN ||
	    numeric_scale(value) > NUMERIC_SCALE_MAX)
		return false;
	if (!numeric_is_finite(value) || blob->bytes[0] == NUMERIC_ZERO)
		return blob->size == NUMERIC_HEADER_SIZE &&
		       (numeric_scale(value) > 0) == (blob->bytes[0] == NUMERIC_ZERO);
	if (blob->size == NUMERIC_HEADER_SIZE || !blob->bytes[blob->size - 1])
		return false;

	struct small small;

	if (small_load(value, &small))
		return small.scale || small.units < 0 || small.units > INT64_MAX;

	BIG(big, value);

	return big_magnitude(&big) <= NUMERIC_WHOLE_DIGITS_MAX;
}

/* Turns the decimal digits from `start` on into groups of `width`, with no zero groups at the end.
 * Each group is stored, with `bias` added, in width / 2 bytes. Returns their number. */
static size_t pack_digits(struct buffer *bytes, size_t start, size_t width, unsigned bias)
{
	while (bytes->size > start && bytes->data[bytes->size - 1] == '0')
		bytes->size--;

	size_t count = (bytes->size - start + width - 1) / width;

	put_zeros(bytes, start + count * width - bytes->size);
	bytes->size = start;
	for (size_t i = 0; i < count; i++) {
		struct span group = {bytes->data + start + i * width, width};

		put_big_endian(bytes, (uint64_t)add_digits(0, group) + bias, width / 2);
	}
	return count;
}

/* The count of groups, the first one's weight, the sign and the scale, then groups of 4 digits. */
static void send_numeric(datum value, struct buffer *bytes)
{
	bool is_infinite = !numeric_is_finite(value) && numeric_classify(value) != NUMERIC_NAN;
	struct leading_group first = {0};
	size_t start = bytes->size;

	if (numeric_is_finite(value))
		first = leading_group(value);
	put_big_endian(bytes, (uint16_t)first.weight, 4);
	put_big_endian(bytes, classes[numeric_classify(value)].wire_sign, 2);
	put_big_endian(bytes, (uint64_t)(is_infinite ? WIRE_INFINITE_SCALE : numeric_scale(value)),
		       2);
	if (!first.digits)
		return;
	put_zeros(bytes, (first.digits < 1000) + (first.digits < 100) + (first.digits < 10));
	put_units(bytes, value);

	size_t count = pack_digits(bytes, start + WIRE_HEADER_SIZE, 4, 0);

	bytes->data[start] = (uint8_t)(count >> 8);
	bytes->data[start + 1] = (uint8_t)count;
}

static int receive_numeric(struct span bytes, struct arena *arena, datum *value, struct error *err)
{
	const uint8_t *sent = bytes.data;

	if (bytes.size < WIRE_HEADER_SIZE)
		return binary_error(err, TYPE_NUMERIC);

	size_t count = (uint16_t)get_big_endian(sent, 2);
	int scale = (uint16_t)get_big_endian(sent + 6, 2);
	enum numeric_class class = 0;

	while (class <= NUMERIC_NAN &&
	       classes[class].wire_sign != (uint16_t)get_big_endian(sent + 4, 2))
		class ++;
	if (bytes.size != WIRE_HEADER_SIZE + 2 * count || class > NUMERIC_NAN ||
	    scale > NUMERIC_SCALE_MAX)
		return binary_error(err, TYPE_NUMERIC);
	*value = numeric_special(class, arena);
	if (!numeric_is_finite(*value))
		return 0;

	BIG(big, 0);

	for (size_t i = 0; i < count; i++) {
		uint16_t group = (uint16_t)get_big_endian(sent + WIRE_HEADER_SIZE + 2 * i, 2);

		if (group > 9999)
			return binary_error(err, TYPE_NUMERIC);
		mpz_mul_ui(big.units, big.units, 10000);
		mpz_add_ui(big.units, big.units, group);
	}
	if (class == NUMERIC_NEGATIVE)
		mpz_neg(big.units, big.units);
	big.scale = 4 * ((int)count - 1 - (int)get_big_endian(sent + 2, 2));
	big_rescale(&big, scale, ROUND_TO_ZERO);
	return big_store(&big, arena, value, err);
}

/* The class, the number of digits before the point, pairs of digits and a terminator. All but the
 * class are inverted for a negative number. */
static void numeric_sort_key(datum value, struct buffer *key)
{
	enum numeric_class class = numeric_classify(value);

	put_char(key, (char)class);
	if (class != NUMERIC_NEGATIVE && class != NUMERIC_POSITIVE)
		return;

	size_t start = key->size;

	put_zeros(key, 3);
	put_units(key, value);

	size_t magnitude = key->size - start + (size_t)(NUMERIC_SCALE_MAX - numeric_scale(value));

	for (size_t i = 0; i < 3; i++)
		key->data[start + i] = (uint8_t)(magnitude >> (16 - 8 * i));
	pack_digits(key, start + 3, 2, 1);
	put_char(key, 0);
	for (size_t at = start; class == NUMERIC_NEGATIVE && at < key->size; at++)
		key->data[at] ^= 0xff;
}

const struct type_operations numeric_operations = {
	.name = "numeric",
	.short_name = "numeric",
	.oid = 1700,
	.length = -1,
	.parse = parse_numeric,
	.format = format_numeric,
	.is_valid = numeric_is_valid,
	.send = send_numeric,
	.receive = receive_numeric,
	.compare = numeric_compare,
	.sort_key = numeric_sort_key,
	.canonical = numeric_trim,
};
