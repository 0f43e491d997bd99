/* Exact decimal arithmetic, with PostgreSQL's result scales, limits, NaN and infinities.
 * A boxed result lives in `arena`, or is one of the arguments. */
#pragma once

#include "weir/storage/types/datum.h"

/* The most digits before the point, and after it. */
#define NUMERIC_WHOLE_DIGITS_MAX 131072
#define NUMERIC_SCALE_MAX 16383

/* In SQL order. These numbers are stored. */
enum numeric_class {
	NUMERIC_MINUS_INFINITY,
	NUMERIC_NEGATIVE,
	NUMERIC_ZERO,
	NUMERIC_POSITIVE,
	NUMERIC_INFINITY,
	NUMERIC_NAN,
};

enum rounding {
	ROUND_NEAREST, /* halves go away from zero */
	ROUND_TO_ZERO,
	ROUND_DOWN,
	ROUND_UP,
};

enum numeric_class numeric_classify(datum value);
bool numeric_is_finite(datum value);
/* The number of digits shown after the point. */
int numeric_scale(datum value);

/* NaN or an infinity. */
datum numeric_special(enum numeric_class class, struct arena *arena);
/* units / 10^scale, for a scale from 0 to NUMERIC_SCALE_MAX. */
datum numeric_from_units(__int128 units, int scale, struct arena *arena);
/* Rounds to a whole number. Returns false if that is not finite or does not fit. */
bool numeric_to_int64(datum value, int64_t *number);

datum numeric_negate(datum value, struct arena *arena);

typedef int numeric_operator(datum left, datum right, struct arena *arena, datum *result,
			     struct error *err);
WEIR_MUST_CHECK numeric_operator numeric_add, numeric_subtract, numeric_multiply, numeric_divide;
/* The quotient cut to a whole number, and what that leaves. */
WEIR_MUST_CHECK numeric_operator numeric_quotient, numeric_remainder;

/* A logarithm's base comes first. */
WEIR_MUST_CHECK numeric_operator numeric_power, numeric_logarithm;

typedef int numeric_function(datum value, struct arena *arena, datum *result, struct error *err);
WEIR_MUST_CHECK numeric_function numeric_square_root, numeric_exponential,
	numeric_natural_logarithm;

/* Floats have these errors too. */
#define negative_root_error(err)                                                                   \
	error_sql(err, "2201F", "cannot take square root of a negative number")
#define logarithm_error(err, is_zero)                                                              \
	error_sql(err, "2201E", "cannot take logarithm of %s",                                     \
		  (is_zero) ? "zero" : "a negative number")
#define power_error(err, is_zero)                                                                  \
	error_sql(err, "2201F",                                                                    \
		  (is_zero) ? "zero raised to a negative power is undefined"                       \
			    : "a negative number raised to a non-integer power yields a complex "  \
			      "result")

/* Keeps `scale` digits after the point; a negative scale clears digits before it. */
WEIR_MUST_CHECK int numeric_round(datum value, int scale, enum rounding rounding,
				  struct arena *arena, datum *result, struct error *err);
/* Rounds as numeric(precision, scale) does, and fails if the result does not fit. */
WEIR_MUST_CHECK int numeric_fit(datum value, int precision, int scale, struct arena *arena,
				datum *result, struct error *err);
