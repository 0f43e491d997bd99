/* Moving numerics between datums and their working forms. */
#include "storage/types/decimal.h"

#include "weir/storage/types/value.h"

#define POWER_MAX 38 /* of ten, in 127 bits */

static __int128 power_of_ten(int exponent)
{
	static const uint64_t powers[] = {
		1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	};

	if (exponent < 20)
		return powers[exponent];
	return (__int128)powers[19] * powers[exponent - 19];
}

enum numeric_class numeric_classify(datum value)
{
	if (value >= 0)
		return value ? NUMERIC_POSITIVE : NUMERIC_ZERO;
	return datum_blob(value)->bytes[0];
}

bool numeric_is_finite(datum value)
{
	enum numeric_class class = numeric_classify(value);

	return class > NUMERIC_MINUS_INFINITY && class < NUMERIC_INFINITY;
}

int numeric_scale(datum value)
{
	return value >= 0 ? 0 : datum_blob(value)->bytes[1] | datum_blob(value)->bytes[2] << 8;
}

/* Has room for `room` bytes of magnitude, of which `size` count. */
static struct blob *new_blob(enum numeric_class class, int scale, size_t size, size_t room,
			     struct arena *arena)
{
	struct blob *blob = arena_alloc(arena, sizeof(*blob) + NUMERIC_HEADER_SIZE + room);

	blob->size = (uint32_t)(NUMERIC_HEADER_SIZE + size);
	blob->bytes[0] = (uint8_t) class;
	blob->bytes[1] = (uint8_t)scale;
	blob->bytes[2] = (uint8_t)(scale >> 8);
	return blob;
}

datum numeric_special(enum numeric_class class, struct arena *arena)
{
	return datum_from_blob(new_blob(class, 0, 0, 0, arena));
}

datum numeric_from_units(__int128 units, int scale, struct arena *arena)
{
	if (!scale && units >= 0 && units <= INT64_MAX)
		return (datum)units;

	unsigned __int128 magnitude =
		units < 0 ? -(unsigned __int128)units : (unsigned __int128)units;
	uint64_t high = (uint64_t)(magnitude >> 64);
	unsigned bits = high ? 64 + bit_width(high) : bit_width((uint64_t)magnitude);
	struct blob *blob = new_blob(NUMERIC_ZERO + THREE_WAY(units, 0), scale, (bits + 7) / 8,
				     sizeof(magnitude), arena);

	memcpy(blob->bytes + NUMERIC_HEADER_SIZE, &magnitude, sizeof(magnitude));
	return datum_from_blob(blob);
}

datum numeric_from_int128(__int128 number, struct arena *arena)
{
	return numeric_from_units(number, 0, arena);
}

bool small_load(datum value, struct small *small)
{
	*small = (struct small){value, 0};
	if (value >= 0)
		return true;

	const struct blob *blob = datum_blob(value);

	if (!numeric_is_finite(value) || blob->size >= NUMERIC_HEADER_SIZE + sizeof(small->units))
		return false;
	*small = (struct small){0, numeric_scale(value)};
	for (size_t at = blob->size; at > NUMERIC_HEADER_SIZE; at--)
		small->units = small->units << 8 | blob->bytes[at - 1];
	if (blob->bytes[0] == NUMERIC_NEGATIVE)
		small->units = -small->units;
	return true;
}

bool small_rescale(struct small *small, int scale)
{
	int more = scale - small->scale;

	small->scale = scale;
	return !more || (more <= POWER_MAX &&
			 !__builtin_mul_overflow(small->units, power_of_ten(more), &small->units));
}

struct big big_load(datum finite)
{
	struct big big = {.scale = numeric_scale(finite)};

	if (finite >= 0) {
		mpz_init_set_si(big.units, finite);
		return big;
	}

	const struct blob *blob = datum_blob(finite);

	mpz_init(big.units);
	mpz_import(big.units, blob->size - NUMERIC_HEADER_SIZE, -1, 1, 0, 0,
		   blob->bytes + NUMERIC_HEADER_SIZE);
	if (blob->bytes[0] == NUMERIC_NEGATIVE)
		mpz_neg(big.units, big.units);
	return big;
}

static void multiply_by_power(mpz_t number, int exponent)
{
	BIG(power, 0);

	mpz_ui_pow_ui(power.units, 10, (unsigned long)exponent);
	mpz_mul(number, number, power.units);
}

void big_divide(struct big *top, const struct big *bottom, int scale, enum rounding rounding)
{
	int shift = scale + bottom->scale - top->scale;
	BIG(divisor, 0);
	BIG(half, 0);

	mpz_abs(divisor.units, bottom->units);
	if (mpz_sgn(bottom->units) < 0)
		mpz_neg(top->units, top->units);
	multiply_by_power(shift < 0 ? divisor.units : top->units, shift < 0 ? -shift : shift);
	top->scale = scale;
	if (rounding == ROUND_NEAREST) {
		mpz_tdiv_q_2exp(half.units, divisor.units, 1);
		mpz_mul_si(half.units, half.units, mpz_sgn(top->units));
		mpz_add(top->units, top->units, half.units);
	}
	if (rounding == ROUND_DOWN)
		mpz_fdiv_q(top->units, top->units, divisor.units);
	else if (rounding == ROUND_UP)
		mpz_cdiv_q(top->units, top->units, divisor.units);
	else
		mpz_tdiv_q(top->units, top->units, divisor.units);
}

void big_rescale(struct big *big, int scale, enum rounding rounding)
{
	if (scale == big->scale)
		return;

	BIG(one, 1);

	big_divide(big, &one, scale, rounding);
}

int big_magnitude(const struct big *big)
{
	int digits = (int)mpz_sizeinbase(big->units, 10); /* perhaps one too many */
	BIG(least, 1);

	multiply_by_power(least.units, digits - 1);
	return digits - (mpz_cmpabs(big->units, least.units) < 0) - big->scale;
}

int big_store(struct big *big, struct arena *arena, datum *value, struct error *err)
{
	int sign = mpz_sgn(big->units);

	if (big->scale > NUMERIC_SCALE_MAX ||
	    (sign && (int)mpz_sizeinbase(big->units, 10) - big->scale > NUMERIC_WHOLE_DIGITS_MAX &&
	     big_magnitude(big) > NUMERIC_WHOLE_DIGITS_MAX))
		return numeric_overflow(err);
	if (!sign)
		big->scale = MAX(big->scale, 0);
	big_rescale(big, MAX(big->scale, 0), ROUND_TO_ZERO);
	if (mpz_fits_slong_p(big->units)) {
		*value = numeric_from_units(mpz_get_si(big->units), big->scale, arena);
		return 0;
	}

	size_t size = mpz_sizeinbase(big->units, 256);
	struct blob *blob = new_blob(NUMERIC_ZERO + sign, big->scale, size, size, arena);

	mpz_export(blob->bytes + NUMERIC_HEADER_SIZE, NULL, -1, 1, 0, 0, big->units);
	*value = datum_from_blob(blob);
	return 0;
}

struct leading_group leading_group(datum finite)
{
	struct small small;

	if (numeric_classify(finite) == NUMERIC_ZERO)
		return (struct leading_group){0};
	if (small_load(finite, &small) && small.units == (int64_t)small.units) {
		uint64_t units = (uint64_t)(small.units < 0 ? -small.units : small.units);
		int digits = (int)bit_width(units) * 1233 >> 12; /* times log10(2) */

		digits += units >= power_of_ten(digits);

		int weight = (digits - small.scale - 1) >> 2;
		int shift = small.scale + 4 * weight;

		units = shift < 0 ? units * (uint64_t)power_of_ten(-shift)
				  : units / (uint64_t)power_of_ten(shift);
		return (struct leading_group){weight, (int)units};
	}

	BIG(big, finite);
	int weight = (big_magnitude(&big) - 1) >> 2;

	big_rescale(&big, -4 * weight, ROUND_TO_ZERO);
	return (struct leading_group){weight, (int)mpz_get_ui(big.units)};
}
