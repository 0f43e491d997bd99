/* real and double precision. Their text is the shortest that reads back as the same number. */
#include "weir/storage/types/float.h"

#include <float.h>
#include <glib.h>
#include <gmp.h>
#include <math.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"

struct float_format {
	int mantissa_bits;
	int min_exponent; /* of the last bit of the smallest number */
	int plain_digits; /* with more than these before the point, an exponent is written */
};

static const struct float_format single = {FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG, FLT_DIG};
static const struct float_format twice = {DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG, DBL_DIG};

/* digits * 10^exponent */
struct decimal {
	uint64_t digits;
	int exponent;
};

/* The whole part of number * 2^twos * 10^tens. */
static uint64_t scale_exactly(uint64_t number, int twos, int tens, bool *exact)
{
	mpz_t top;
	mpz_t bottom;

	mpz_inits(top, bottom, NULL);
	mpz_ui_pow_ui(top, 10, (unsigned long)MAX(tens, 0));
	mpz_ui_pow_ui(bottom, 10, (unsigned long)MAX(-tens, 0));
	mpz_mul_ui(top, top, number);
	mpz_mul_2exp(top, top, (unsigned long)MAX(twos, 0));
	mpz_mul_2exp(bottom, bottom, (unsigned long)MAX(-twos, 0));
	mpz_tdiv_qr(top, bottom, top, bottom);
	*exact = mpz_sgn(bottom) == 0;
	number = mpz_get_ui(top);
	mpz_clears(top, bottom, NULL);
	return number;
}

/* The decimal with the fewest digits that lies strictly between the midpoints to the number's two
 * neighbours, and of those the nearest. */
static struct decimal shortest_decimal(double number, const struct float_format *format)
{
	int twos = MAX(ilogb(number) + 1 - format->mantissa_bits, format->min_exponent);
	uint64_t mantissa = (uint64_t)ldexp(number, -twos);
	bool close_below = mantissa == UINT64_C(1) << (format->mantissa_bits - 1) &&
			   twos > format->min_exponent;
	/* This leaves the neighbours 10 to 100 units apart, so 64 bits are enough. */
	int tens = 1 - (int)floor(twos * log10(2));
	bool exact;
	uint64_t below = scale_exactly(4 * mantissa - 2 + close_below, twos - 2, tens, &exact);
	uint64_t highest = scale_exactly(4 * mantissa + 2, twos - 2, tens, &exact);

	highest -= exact;

	/* Doubled, so that a half shows. */
	uint64_t doubled = scale_exactly(mantissa, twos + 1, tens, &exact);

	for (; highest / 10 > below / 10; tens--) {
		highest /= 10;
		below /= 10;
		exact &= doubled % 10 == 0;
		doubled /= 10;
	}

	uint64_t digits = doubled / 2;

	digits += digits == below || (doubled % 2 && (!exact || digits % 2));
	return (struct decimal){digits, -tens};
}

/* Most doubles came from short decimals. At most one decimal of 15 digits gives any double, and
 * here one exact division shows whether it does. */
static bool find_short_decimal(double number, struct decimal *decimal)
{
	double power = 1;

	if (number < 1e-6 || number >= 1e15)
		return false;
	for (decimal->exponent = 0; number * power < 1e14; decimal->exponent--)
		power *= 10;
	decimal->digits = (uint64_t)rint(number * power);
	if ((double)decimal->digits / power != number)
		return false;
	for (; decimal->digits % 10 == 0; decimal->exponent++)
		decimal->digits /= 10;
	return true;
}

static void put_decimal(struct buffer *text, struct decimal decimal, int plain_digits)
{
	size_t start = text->size;

	put_digits(text, decimal.digits, 1);

	int count = (int)(text->size - start);
	int whole = count + decimal.exponent;

	if (whole > plain_digits || whole < -3) {
		place_point(text, start, (size_t)count - 1);
		put_string(text, whole > 0 ? "e+" : "e-");
		put_digits(text, (uint64_t)abs(whole - 1), 2);
	} else if (decimal.exponent < 0) {
		place_point(text, start, (size_t)-decimal.exponent);
	} else {
		put_zeros(text, (size_t)decimal.exponent);
	}
}

static void format_float(double number, const struct float_format *format, struct buffer *text)
{
	struct decimal decimal;

	if (isnan(number)) {
		put_string(text, "NaN");
		return;
	}
	if (signbit(number))
		put_char(text, '-');
	number = fabs(number);
	if (isinf(number))
		put_string(text, "Infinity");
	else if (number < (format == &single ? 1e6 : 1e15) && number == floor(number))
		put_digits(text, (uint64_t)number, 1);
	else if (format == &twice && find_short_decimal(number, &decimal))
		put_decimal(text, decimal, format->plain_digits);
	else
		put_decimal(text, shortest_decimal(number, format), format->plain_digits);
}

static void format_float4(datum value, const struct zone *zone, struct buffer *text)
{
	(void)zone;
	format_float(datum_to_double(value), &single, text);
}

static void format_float8(datum value, const struct zone *zone, struct buffer *text)
{
	(void)zone;
	format_float(datum_to_double(value), &twice, text);
}

static int parse_any_float(bool is_single, struct span text, datum *value, struct error *err)
{
	struct cursor cursor = cursor_trimmed(text);
	size_t size = cursor_left(&cursor);
	g_autofree char *copy = g_strndup(cursor.at, size);
	char *end;

	errno = 0;

	double number = is_single ? strtof(copy, &end) : strtod(copy, &end);

	if (errno == ERANGE && (number == 0 || isinf(number)))
		return error_sql(err, "22003", "\"%.*s\" is out of range for type %s",
				 (int)MIN(end - copy, 200), copy,
				 type_name(is_single ? TYPE_FLOAT4 : TYPE_FLOAT8));
	if (!size || end != copy + size)
		return is_single ? syntax_error(err, "real", text)
				 : syntax_error(err, "double precision", text);
	*value = datum_from_double(number);
	return 0;
}

static int parse_float4(struct span text, const struct zone *zone, struct arena *arena,
			datum *value, struct error *err)
{
	(void)zone, (void)arena;
	return parse_any_float(true, text, value, err);
}

/* Up to 15 digits and a power of ten are both exact doubles, so one division rounds correctly. */
static int parse_float8(struct span text, const struct zone *zone, struct arena *arena,
			datum *value, struct error *err)
{
	struct cursor cursor = cursor_over(text);
	bool negative = cursor_sign(&cursor);
	uint64_t digits;
	uint64_t divisor = 1;

	(void)zone, (void)arena;
	if (cursor_left(&cursor) > DBL_DIG + 1 || cursor_number(&cursor, &digits) - 1 >= DBL_DIG)
		return parse_any_float(false, text, value, err);
	if (cursor_accept(&cursor, '.'))
		for (; is_digit(cursor_peek(&cursor)); divisor *= 10)
			digits = digits * 10 + (uint64_t)(*cursor.at++ - '0');
	if (cursor_left(&cursor))
		return parse_any_float(false, text, value, err);

	double number = (double)digits / (double)divisor;

	*value = datum_from_double(negative ? -number : number);
	return 0;
}

static bool float4_is_valid(datum value)
{
	double number = datum_to_double(value);

	return isnan(number) || (double)(float)number == number;
}

static bool float8_is_valid(datum value)
{
	(void)value;
	return true;
}

union single_bits {
	float number;
	uint32_t bits;
};

static void send_float4(datum value, struct buffer *bytes)
{
	put_big_endian(bytes, (union single_bits){.number = (float)datum_to_double(value)}.bits, 4);
}

static int receive_float4(struct span bytes, struct arena *arena, datum *value, struct error *err)
{
	union single_bits sent = {.bits = (uint32_t)get_big_endian(bytes.data, 4)};

	(void)arena, (void)err;
	*value = datum_from_double(sent.number);
	return 0;
}

static int compare_floats(datum left, datum right)
{
	return THREE_WAY(float_rank(left), float_rank(right));
}

static void float_sort_key(datum value, struct buffer *key)
{
	value_sort_key(TYPE_INT8, float_rank(value), key);
}

static datum canonical_float(datum value, struct arena *arena)
{
	double number = datum_to_double(value);

	(void)arena;
	return datum_from_double(isnan(number) ? NAN : number + 0.0);
}

const struct type_operations float4_operations = {
	.name = "real",
	.short_name = "float4",
	.oid = 700,
	.length = 4,
	.parse = parse_float4,
	.format = format_float4,
	.is_valid = float4_is_valid,
	.send = send_float4,
	.receive = receive_float4,
	.compare = compare_floats,
	.sort_key = float_sort_key,
	.canonical = canonical_float,
};

const struct type_operations float8_operations = {
	.name = "double precision",
	.short_name = "float8",
	.oid = 701,
	.length = 8,
	.parse = parse_float8,
	.format = format_float8,
	.is_valid = float8_is_valid,
	.compare = compare_floats,
	.sort_key = float_sort_key,
	.canonical = canonical_float,
};
