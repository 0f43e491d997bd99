/* Comparing, adding, multiplying, dividing and rounding numerics. */
#include <math.h>

#include "storage/types/decimal.h"
#include "weir/storage/types/value.h"

double numeric_stand_in(datum value)
{
	static const double by_class[] = {-INFINITY, -1, 0, 1, INFINITY, NAN};

	return by_class[numeric_classify(value)];
}

int numeric_give_special(double number, struct arena *arena, datum *result)
{
	enum numeric_class infinity = number < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY;

	*result = number == 0 ? 0 : numeric_special(isnan(number) ? NUMERIC_NAN : infinity, arena);
	return 0;
}

static int give_small(struct small small, struct arena *arena, datum *result)
{
	*result = numeric_from_units(small.units, small.scale, arena);
	return 0;
}

static bool both_finite(datum left, datum right)
{
	return numeric_is_finite(left) && numeric_is_finite(right);
}

static bool load_aligned(datum left, datum right, struct small *one, struct small *other)
{
	return small_load(left, one) && small_load(right, other) &&
	       small_rescale(one->scale < other->scale ? one : other,
			     MAX(one->scale, other->scale));
}

static void align(struct big *one, struct big *other)
{
	big_rescale(one->scale < other->scale ? one : other, MAX(one->scale, other->scale),
		    ROUND_TO_ZERO);
}

int numeric_compare(datum left, datum right)
{
	struct small one;
	struct small other;

	if (load_aligned(left, right, &one, &other))
		return THREE_WAY(one.units, other.units);
	if (!both_finite(left, right))
		return THREE_WAY(numeric_classify(left), numeric_classify(right));

	BIG(first, left);
	BIG(second, right);

	align(&first, &second);
	return mpz_cmp(first.units, second.units);
}

datum numeric_negate(datum value, struct arena *arena)
{
	enum numeric_class class = numeric_classify(value);
	struct small small;

	if (small_load(value, &small))
		return numeric_from_units(-small.units, small.scale, arena);
	if (class == NUMERIC_NAN)
		return value;

	struct blob *blob = arena_copy(arena, datum_blob(value), blob_footprint(datum_blob(value)));

	blob->bytes[0] = (uint8_t)(NUMERIC_INFINITY - class);
	return datum_from_blob(blob);
}

int numeric_add(datum left, datum right, struct arena *arena, datum *result, struct error *err)
{
	struct small one;
	struct small other;

	if (load_aligned(left, right, &one, &other) &&
	    !__builtin_add_overflow(one.units, other.units, &one.units))
		return give_small(one, arena, result);
	if (!both_finite(left, right))
		return numeric_give_special(numeric_stand_in(left) + numeric_stand_in(right), arena,
					    result);

	BIG(sum, left);
	BIG(term, right);

	align(&sum, &term);
	mpz_add(sum.units, sum.units, term.units);
	return big_store(&sum, arena, result, err);
}

int numeric_subtract(datum left, datum right, struct arena *arena, datum *result, struct error *err)
{
	return numeric_add(left, numeric_negate(right, arena), arena, result, err);
}

int numeric_multiply(datum left, datum right, struct arena *arena, datum *result, struct error *err)
{
	struct small one;
	struct small other;

	if (small_load(left, &one) && small_load(right, &other) &&
	    one.scale + other.scale <= NUMERIC_SCALE_MAX &&
	    !__builtin_mul_overflow(one.units, other.units, &one.units))
		return give_small((struct small){one.units, one.scale + other.scale}, arena,
				  result);
	if (!both_finite(left, right))
		return numeric_give_special(numeric_stand_in(left) * numeric_stand_in(right), arena,
					    result);

	BIG(product, left);
	BIG(factor, right);

	mpz_mul(product.units, product.units, factor.units);
	product.scale += factor.scale;
	big_rescale(&product, MIN(product.scale, NUMERIC_SCALE_MAX), ROUND_NEAREST);
	return big_store(&product, arena, result, err);
}

static __int128 divide_units(__int128 top, __int128 bottom, enum rounding rounding)
{
	__int128 quotient = top / bottom;
	__int128 rest = top - quotient * bottom;
	int sign = THREE_WAY(rest, 0) * THREE_WAY(bottom, 0);

	rest = rest < 0 ? -rest : rest;
	if (rounding == ROUND_NEAREST)
		return quotient + (rest >= (bottom < 0 ? -bottom : bottom) - rest ? sign : 0);
	return quotient + (rounding == ROUND_UP && sign > 0) - (rounding == ROUND_DOWN && sign < 0);
}

static int divide_at_scale(datum left, datum right, int scale, enum rounding rounding,
			   struct arena *arena, datum *result, struct error *err)
{
	struct small top;
	struct small bottom;

	if (numeric_classify(right) == NUMERIC_ZERO && numeric_classify(left) != NUMERIC_NAN)
		return division_by_zero(err);
	if (!both_finite(left, right))
		return numeric_give_special(numeric_stand_in(left) / numeric_stand_in(right), arena,
					    result);
	if (scale >= 0 && small_load(left, &top) && small_load(right, &bottom) &&
	    (top.scale <= scale + bottom.scale ? small_rescale(&top, scale + bottom.scale)
					       : small_rescale(&bottom, top.scale - scale)))
		return give_small(
			(struct small){divide_units(top.units, bottom.units, rounding), scale},
			arena, result);

	BIG(quotient, left);
	BIG(divisor, right);

	big_divide(&quotient, &divisor, scale, rounding);
	return big_store(&quotient, arena, result, err);
}

static int quotient_scale(datum left, datum right)
{
	struct leading_group top = leading_group(left);
	struct leading_group bottom = leading_group(right);
	int weight = top.weight - bottom.weight - (top.digits <= bottom.digits);
	int scale = MAX(numeric_scale(left), numeric_scale(right));

	return MIN(MAX(INEXACT_DIGITS - 4 * weight, scale), INEXACT_SCALE_MAX);
}

int numeric_divide(datum left, datum right, struct arena *arena, datum *result, struct error *err)
{
	int scale = both_finite(left, right) ? quotient_scale(left, right) : 0;

	return divide_at_scale(left, right, scale, ROUND_NEAREST, arena, result, err);
}

int numeric_quotient(datum left, datum right, struct arena *arena, datum *result, struct error *err)
{
	return divide_at_scale(left, right, 0, ROUND_TO_ZERO, arena, result, err);
}

int numeric_remainder(datum left, datum right, struct arena *arena, datum *result,
		      struct error *err)
{
	if (numeric_classify(right) == NUMERIC_ZERO && numeric_classify(left) != NUMERIC_NAN)
		return division_by_zero(err);
	if (!numeric_is_finite(left) || numeric_classify(right) == NUMERIC_NAN)
		return numeric_give_special(NAN, arena, result);
	*result = left;
	if (!numeric_is_finite(right))
		return 0;

	struct small one;
	struct small other;

	if (load_aligned(left, right, &one, &other))
		return give_small((struct small){one.units % other.units, one.scale}, arena,
				  result);

	BIG(rest, left);
	BIG(divisor, right);

	align(&rest, &divisor);
	mpz_tdiv_r(rest.units, rest.units, divisor.units);
	return big_store(&rest, arena, result, err);
}

int numeric_round(datum value, int scale, enum rounding rounding, struct arena *arena,
		  datum *result, struct error *err)
{
	scale = MAX(MIN(scale, NUMERIC_SCALE_MAX), -NUMERIC_WHOLE_DIGITS_MAX - 1);
	*result = value;
	if (scale == numeric_scale(value))
		return 0;
	return divide_at_scale(value, 1, scale, rounding, arena, result, err);
}

int numeric_fit(datum value, int precision, int scale, struct arena *arena, datum *result,
		struct error *err)
{
	struct small small;
	struct small limit = {1, 0};

	TRY(numeric_round(value, scale, ROUND_NEAREST, arena, result, err));
	if (numeric_classify(*result) == NUMERIC_NAN || numeric_classify(*result) == NUMERIC_ZERO)
		return 0;
	if (scale >= 0 && small_load(*result, &small) && small_rescale(&limit, precision) &&
	    small.units < limit.units && -small.units < limit.units)
		return 0;
	if (numeric_is_finite(*result)) {
		BIG(big, *result);

		if (big_magnitude(&big) <= precision - scale)
			return 0;
	}
	return error_sql(err, "22003",
			 "numeric field overflow: numeric(%d,%d) holds values under 10^%d",
			 precision, scale, precision - scale);
}

bool numeric_to_int64(datum value, int64_t *number)
{
	struct small small;
	struct small one = {1, 0};

	if (small_load(value, &small) && small_rescale(&one, small.scale))
		return !__builtin_add_overflow(divide_units(small.units, one.units, ROUND_NEAREST),
					       0, number);
	if (!numeric_is_finite(value))
		return false;

	BIG(big, value);

	big_rescale(&big, 0, ROUND_NEAREST);
	*number = mpz_get_si(big.units);
	return mpz_fits_slong_p(big.units);
}

datum numeric_trim(datum value, struct arena *arena)
{
	struct small small;

	if (!numeric_scale(value))
		return value;
	if (small_load(value, &small)) {
		for (; small.scale && small.units % 10 == 0; small.scale--)
			small.units /= 10;
		return numeric_from_units(small.units, small.scale, arena);
	}

	BIG(big, value);
	BIG(ten, 10);
	struct error unused;

	big.scale -= (int)mpz_remove(big.units, big.units, ten.units);
	return big_store(&big, arena, &value, &unused) < 0 ? 0 : value; /* it only got shorter */
}
