/* The working forms of a finite numeric, which is a whole number of units over 10^scale.
 *
 * A numeric's blob is its class, its scale in two bytes, then the magnitude of its units with no
 * leading zero byte, all little-endian. Work is tried in 128 bits first, and then in GMP. */
#pragma once

#include <gmp.h>

#include "weir/storage/types/numeric.h"

#define NUMERIC_HEADER_SIZE 3
/* PostgreSQL aims at this many significant digits where a result is inexact, within this scale. */
#define INEXACT_DIGITS 16
#define INEXACT_SCALE_MAX 1000

struct small {
	__int128 units;
	int scale;
};

struct big {
	mpz_t units;
	int scale;
};

/* Returns false if the value is not finite, or is too large. */
bool small_load(datum value, struct small *small);
/* Raises the scale. Returns false if the units would overflow. */
bool small_rescale(struct small *small, int scale);

static inline void big_clear(struct big *big)
{
	mpz_clear(big->units);
}

/* Declares a big number, which is freed at the end of its block. */
#define BIG(name, value) __attribute__((cleanup(big_clear))) struct big name = big_load(value)

struct big big_load(datum finite);
/* To any scale, even a negative one. */
void big_rescale(struct big *big, int scale, enum rounding rounding);
/* Replaces `top` with top / bottom, at `scale`. */
void big_divide(struct big *top, const struct big *bottom, int scale, enum rounding rounding);
/* The number of digits before the point: 0 for 0.5, and -1 for 0.05. Not for zero. */
int big_magnitude(const struct big *big);
/* Fails if the number is past numeric's limits. */
WEIR_MUST_CHECK int big_store(struct big *big, struct arena *arena, datum *value,
			      struct error *err);

/* PostgreSQL holds numerics in base 10000, and its choice of scales shows it. */
struct leading_group {
	int weight; /* the power of 10000 */
	int digits; /* 1 to 9999; 0 for zero */
};

struct leading_group leading_group(datum finite);

/* Where an argument is not finite, the result follows from doubles of the same classes. */
double numeric_stand_in(datum value);
/* Gives zero, an infinity or NaN. Returns 0. */
int numeric_give_special(double number, struct arena *arena, datum *result);

int numeric_compare(datum left, datum right);
/* Without zeros at the end of the fraction. */
datum numeric_trim(datum value, struct arena *arena);

#define numeric_overflow(err) error_sql(err, "22003", "value overflows numeric format")
