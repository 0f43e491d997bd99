/* Rounding and dividing whole vectors by one number. No vector unit divides 64-bit integers, but
 * doubles hold 52 bits exactly, and a batch's values seldom spread wider than that. */
#include "dataplane/expr/function.h"

#define WINDOW (INT64_C(1) << 52)
#define VALUE_MAX (INT64_C(1) << 57)
/* With a shorter stride, the error in a quotient could reach a half. */
#define STRIDE_MIN 4

/* Adding 2^52 to a double rounds it to a whole number, which its low bits then spell. */
#define ROUNDER 0x1p52
#define ROUNDER_BITS (INT64_C(0x433) << 52)

WEIR_VECTORISED
static bool floor_in_window(const datum *values, size_t rows, int64_t base, int64_t stride,
			    datum *out)
{
	double width = (double)stride;
	double inverse = 1 / width;
	uint64_t all_offsets = 0;

#pragma GCC ivdep
	for (size_t row = 0; row < rows; row++) {
		uint64_t offset = (uint64_t)values[row] - (uint64_t)base;
		double exact = datum_to_double((datum)(offset | ROUNDER_BITS)) - ROUNDER;
		double nearest = (exact * inverse + ROUNDER) - ROUNDER;
		/* Negative if the nearest multiple lies above the value. */
		double rest = exact - nearest * width;
		uint64_t whole_rest = (uint64_t)datum_from_double(rest + 1.5 * ROUNDER) -
				      (uint64_t)datum_from_double(1.5 * ROUNDER);

		all_offsets |= offset;
		out[row] = (datum)((uint64_t)values[row] - whole_rest -
				   (uint64_t)((datum)whole_rest < 0 ? stride : 0));
	}
	return all_offsets < WINDOW;
}

bool floor_to_stride(const datum *values, size_t rows, int64_t origin, int64_t stride, datum *out)
{
	if (!rows || stride < STRIDE_MIN || stride > WINDOW / 8 || values[0] < -VALUE_MAX ||
	    values[0] > VALUE_MAX)
		return false;

	int64_t base = (values[0] - WINDOW / 2) / stride * stride + origin % stride;

	return floor_in_window(values, rows, base, stride, out);
}

/* An exact division is a shift and a product with the odd part's inverse, modulo 2^64. */
void divide_multiples(datum *values, size_t rows, int64_t divisor)
{
	int twos = __builtin_ctzll((uint64_t)divisor);
	uint64_t odd = (uint64_t)divisor >> twos;
	uint64_t inverse = odd;

	for (int right_bits = 3; right_bits < 64; right_bits *= 2)
		inverse *= 2 - odd * inverse;
	for (size_t row = 0; row < rows; row++)
		values[row] = (datum)((uint64_t)(values[row] >> twos) * inverse);
}
