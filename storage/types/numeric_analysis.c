/* Roots, logarithms and powers of numerics. PostgreSQL picks a result's scale from an estimate of
 * its size; MPFR then works the result out with digits to spare, and it is rounded to that scale.
 */
#include <math.h>
#include <mpfr.h>

#include "storage/types/decimal.h"
#include "weir/storage/types/value.h"

#define SPARE_DIGITS 24
/* PostgreSQL gives up on e^x past this x. */
#define EXPONENT_MAX 6000

enum operation {
	SQUARE_ROOT,
	EXPONENTIAL,
	NATURAL_LOGARITHM,
	LOGARITHM, /* of the second argument, to the base of the first */
	POWER,
};

static void load_real(mpfr_t real, datum value)
{
	BIG(big, value);
	BIG(divisor, 0);

	mpz_ui_pow_ui(divisor.units, 10, (unsigned long)big.scale);
	mpfr_set_z(real, big.units, MPFR_RNDN);
	mpfr_div_z(real, real, divisor.units, MPFR_RNDN);
}

/* An argument near 1 can lose all of its fraction's digits in a logarithm, and every digit of an
 * exponent counts. */
static int digits_to_keep(datum value, bool is_exponent)
{
	return 19 + (is_exponent && value < 0 ? (int)datum_blob(value)->size * 5 / 2
					      : numeric_scale(value));
}

/* Sets `result`, with at least `digits` significant digits. */
static void calculate(enum operation operation, datum first, datum second, int digits,
		      mpfr_t result)
{
	mpfr_prec_t bits = 4 * (mpfr_prec_t)(digits + digits_to_keep(first, false) +
					     digits_to_keep(second, operation == POWER));
	mpfr_t other;

	mpfr_inits2(bits, result, other, NULL);
	load_real(result, first);
	load_real(other, second);
	if (operation == SQUARE_ROOT)
		mpfr_sqrt(result, result, MPFR_RNDN);
	else if (operation == EXPONENTIAL)
		mpfr_exp(result, result, MPFR_RNDN);
	else if (operation == POWER)
		mpfr_pow(result, result, other, MPFR_RNDN);
	else
		mpfr_log(result, result, MPFR_RNDN);
	if (operation == LOGARITHM) {
		mpfr_log(other, other, MPFR_RNDN);
		mpfr_div(result, other, result, MPFR_RNDN);
	}
	mpfr_clear(other);
	mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
}

/* The decimal logarithm of the result's size. */
static double estimate_digits(enum operation operation, datum first, datum second)
{
	mpfr_t result;
	long twos = 0;

	calculate(operation, first, second, 0, result);

	double mantissa = fabs(mpfr_get_d_2exp(&twos, result, MPFR_RNDN));

	mpfr_clear(result);
	return log10(mantissa) + (double)twos * log10(2);
}

/* Sets `big` to the result at a scale. It has about `whole_digits` before the point. */
static void calculate_at_scale(enum operation operation, datum first, datum second,
			       int whole_digits, int scale, struct big *big)
{
	mpfr_t result;

	big->scale = scale + SPARE_DIGITS;
	calculate(operation, first, second, whole_digits + big->scale, result);
	mpz_ui_pow_ui(big->units, 10, (unsigned long)big->scale);
	mpfr_mul_z(result, result, big->units, MPFR_RNDN);
	mpfr_get_z(big->units, result, MPFR_RNDN);
	mpfr_clear(result);
	big_rescale(big, scale, ROUND_NEAREST);
}

/* `scale` is what would give 16 significant digits. */
static int give_rounded(enum operation operation, datum first, datum second, int scale,
			struct arena *arena, datum *value, struct error *err)
{
	double whole_digits = estimate_digits(operation, first, second);
	BIG(big, 0);

	if (whole_digits > NUMERIC_WHOLE_DIGITS_MAX + 1)
		return numeric_overflow(err);
	calculate_at_scale(operation, first, second, (int)MAX(whole_digits, 0),
			   MIN(MAX(scale, numeric_scale(first)), INEXACT_SCALE_MAX), &big);
	return big_store(&big, arena, value, err);
}

int numeric_square_root(datum value, struct arena *arena, datum *result, struct error *err)
{
	if (numeric_classify(value) < NUMERIC_ZERO)
		return negative_root_error(err);
	*result = value;
	if (!numeric_is_finite(value))
		return 0;
	return give_rounded(SQUARE_ROOT, value, 0,
			    INEXACT_DIGITS - 2 * leading_group(value).weight - 1, arena, result,
			    err);
}

int numeric_exponential(datum value, struct arena *arena, datum *result, struct error *err)
{
	if (!numeric_is_finite(value))
		return numeric_give_special(exp(numeric_stand_in(value)), arena, result);
	if (numeric_compare(value, EXPONENT_MAX) >= 0)
		return numeric_overflow(err);

	datum least = numeric_from_int128(-EXPONENT_MAX, arena);

	if (numeric_compare(value, least) < 0)
		value = least;
	return give_rounded(EXPONENTIAL, value, 0,
			    INEXACT_DIGITS - (int)estimate_digits(EXPONENTIAL, value, 0), arena,
			    result, err);
}

/* About where the first digit of ln(value) lies. Near 1, that is where value - 1's does. */
static int logarithm_weight(datum value, struct arena *arena)
{
	if (numeric_compare(value, numeric_from_units(9, 1, arena)) < 0 ||
	    numeric_compare(value, numeric_from_units(11, 1, arena)) > 0)
		return (int)estimate_digits(NATURAL_LOGARITHM, value, 0);

	BIG(excess, value);
	BIG(one, 1);

	big_rescale(&one, excess.scale, ROUND_TO_ZERO);
	mpz_sub(excess.units, excess.units, one.units);
	return mpz_sgn(excess.units) ? big_magnitude(&excess) - 1 : 0;
}

static int check_logarithm(datum value, struct error *err)
{
	enum numeric_class class = numeric_classify(value);

	return class > NUMERIC_ZERO ? 0 : logarithm_error(err, class == NUMERIC_ZERO);
}

int numeric_natural_logarithm(datum value, struct arena *arena, datum *result, struct error *err)
{
	TRY(check_logarithm(value, err));
	*result = value;
	if (!numeric_is_finite(value))
		return 0;
	return give_rounded(NATURAL_LOGARITHM, value, 0,
			    INEXACT_DIGITS - logarithm_weight(value, arena), arena, result, err);
}

int numeric_logarithm(datum left, datum right, struct arena *arena, datum *result,
		      struct error *err)
{
	if (numeric_classify(left) != NUMERIC_NAN && numeric_classify(right) != NUMERIC_NAN) {
		TRY(check_logarithm(left, err));
		TRY(check_logarithm(right, err));
	}
	if (!numeric_is_finite(left) || !numeric_is_finite(right))
		return numeric_give_special(numeric_stand_in(right) / numeric_stand_in(left), arena,
					    result);
	if (numeric_compare(left, 1) == 0)
		return division_by_zero(err);

	int weight = logarithm_weight(right, arena) - logarithm_weight(left, arena);

	return give_rounded(LOGARITHM, left, right,
			    MAX(INEXACT_DIGITS - weight, numeric_scale(right)), arena, result, err);
}

/* A double of the value's sign, on the same side of 1 or -1, and just as whole, odd or even. */
static double power_stand_in(datum value, bool is_exponent, struct arena *arena)
{
	if (!numeric_is_finite(value))
		return numeric_stand_in(value);

	BIG(big, numeric_trim(value, arena));
	int sign = mpz_sgn(big.units);

	if (is_exponent || !sign)
		return sign * (big.scale ? 0.5 : mpz_odd_p(big.units) ? 1 : 2);
	return ldexp(
		sign,
		THREE_WAY(numeric_compare(sign < 0 ? numeric_negate(value, arena) : value, 1), 0));
}

/* PostgreSQL sizes a power from a logarithm of eight digits. Its error decides the scale when the
 * result is a power of ten, so the same is done here. */
static double estimate_power_digits(datum base, datum exponent, struct arena *arena)
{
	if (numeric_classify(base) == NUMERIC_NEGATIVE)
		base = numeric_negate(base, arena);

	int scale = MAX(8 - logarithm_weight(base, arena), 0);
	BIG(product, 0);
	BIG(factor, exponent);

	calculate_at_scale(NATURAL_LOGARITHM, base, 0, 0, scale, &product);
	mpz_mul(product.units, product.units, factor.units);
	product.scale += factor.scale;
	big_rescale(&product, scale, ROUND_NEAREST);
	big_rescale(&product, 12, ROUND_NEAREST);
	if (mpz_sizeinbase(product.units, 2) > 64)
		return mpz_sgn(product.units) * INFINITY;
	return mpz_get_d(product.units) / 1e12 * M_LOG10E;
}

int numeric_power(datum left, datum right, struct arena *arena, datum *result, struct error *err)
{
	double base = power_stand_in(left, false, arena);
	double exponent = power_stand_in(right, true, arena);
	int64_t whole;

	if ((base == 0 && exponent < 0) || (base < 0 && floor(exponent) < exponent))
		return power_error(err, base == 0);
	if (!numeric_is_finite(left) || !numeric_is_finite(right)) {
		*result = 1;
		return pow(base, exponent) == 1
			       ? 0
			       : numeric_give_special(pow(base, exponent), arena, result);
	}
	if (floor(exponent) == exponent && numeric_to_int64(right, &whole) &&
	    whole == (int32_t)whole)
		return give_rounded(POWER, left, right, INEXACT_DIGITS, arena, result, err);
	if (base == 0)
		return numeric_round(0, INEXACT_DIGITS, ROUND_NEAREST, arena, result, err);

	double digits = estimate_power_digits(left, right, arena);

	if (digits >= EXPONENT_MAX * M_LOG10E)
		return numeric_overflow(err);
	return give_rounded(
		POWER, left, right,
		MAX(INEXACT_DIGITS - (int)MAX(digits, -INEXACT_SCALE_MAX), numeric_scale(right)),
		arena, result, err);
}
