/* Writes numbers in decimal, eight digits at a time and with no branch on their length. Each call
 * returns the end of its text, and may overwrite the DIGITS_ROOM bytes from `out` on. */
#pragma once

#include "weir/storage/base/common.h"

#define DIGITS_ROOM 32
#define EIGHT_DIGITS 100000000

/* At least `width` digits, which is 1 to 8, of a number under EIGHT_DIGITS. */
WEIR_INLINE char *write_short_number(char *out, uint32_t number, unsigned width)
{
	/* Halves, pairs and then digits are split apart, each within its part of one word. */
	uint64_t word = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t high = word * 10486 >> 20 & UINT64_C(0x0000007f0000007f);

	word = high | (word - high * 100) << 16;
	high = word * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	word = high | (word - high * 10) << 8;

	unsigned zeros = (unsigned)__builtin_ctzll(word | UINT64_C(1) << 8 * (8 - width)) / 8;

	word = (word | UINT64_C(0x3030303030303030)) >> 8 * zeros;
	memcpy(out, &word, sizeof(word));
	return out + 8 - zeros;
}

/* Any number. `width` is 1 to 8. */
WEIR_INLINE char *write_number(char *out, uint64_t number, unsigned width)
{
	uint64_t high = number / EIGHT_DIGITS;

	if (number < EIGHT_DIGITS)
		return write_short_number(out, (uint32_t)number, width);
	if (high >= EIGHT_DIGITS)
		out = write_short_number(out, (uint32_t)(high / EIGHT_DIGITS), 1);
	out = write_short_number(out, high % EIGHT_DIGITS, high >= EIGHT_DIGITS ? 8 : 1);
	return write_short_number(out, number % EIGHT_DIGITS, 8);
}

/* A separator, and two digits for a number under 100. */
WEIR_INLINE char *write_pair(char *out, char separator, unsigned number)
{
	out[0] = separator;
	out[1] = (char)('0' + number / 10);
	out[2] = (char)('0' + number % 10);
	return out + 3;
}
