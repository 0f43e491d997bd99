/* Shortcuts for the values that fill flow logs. Each reads whole words past a field's end, has no
 * branch that depends on the digits, and returns false for anything but the plainest spelling,
 * which leaves the verdict to value_parse(). */
#pragma once

#include <tmmintrin.h>

#include "storage/ingest/record.h"
#include "weir/storage/types/datum.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* One to eight digits. */
WEIR_INLINE bool quick_digits(const struct field *field, datum *value)
{
	uint64_t word;

	if (field->size - 1 >= 8)
		return false;
	memcpy(&word, field->text, sizeof(word));
	word = (word ^ EACH_BYTE('0')) << (64 - 8 * field->size);
	if ((word | (word + EACH_BYTE(0x76))) & EACH_BYTE(0x80))
		return false;
	/* Neighbours join into pairs, fours and then all eight. */
	word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
	*value = (datum)((word * (UINT64_C(10000) << 32 | 1)) >> 32);
	return true;
}

/* A dotted quad. Each octet's last three bytes are shuffled into a lane of their own, less those
 * that lie before its start, and weighed by 1, 10 and 100. */
WEIR_INLINE bool quick_ipv4(const struct field *field, datum *value)
{
	if (field->size - 7 > 8)
		return false;

	__m128i text = _mm_loadu_si128((const void *)field->text);
	__m128i digits = _mm_sub_epi8(text, _mm_set1_epi8('0'));
	__m128i is_digit = _mm_cmpeq_epi8(_mm_min_epu8(digits, _mm_set1_epi8(9)), digits);
	unsigned inside = (1U << field->size) - 1;
	unsigned numerals = (unsigned)_mm_movemask_epi8(is_digit) & inside;
	unsigned dots =
		(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(text, _mm_set1_epi8('.'))) & inside;
	unsigned stops = dots | (inside + 1);
	unsigned four_numerals = numerals & numerals >> 1 & numerals >> 2 & numerals >> 3;
	uint32_t ends = 0;

	if ((numerals | dots) != inside || __builtin_popcount(dots) != 3 || four_numerals ||
	    stops & ~(numerals << 1))
		return false;
#pragma GCC unroll 4
	for (int i = 0; i < 4; i++, stops &= stops - 1)
		ends = ends << 8 | (uint32_t)__builtin_ctz(stops);

	__m128i spread = _mm_setr_epi32(0, 0x01010101, 0x02020202, 0x03030303);
	__m128i places = _mm_sub_epi8(_mm_shuffle_epi8(_mm_cvtsi32_si128((int)ends), spread),
				      _mm_set1_epi32(0x04030201));
	__m128i dot_before =
		_mm_shuffle_epi8(_mm_cvtsi32_si128((int)(ends >> 8 | 0xff000000)), spread);
	__m128i lanes =
		_mm_and_si128(_mm_shuffle_epi8(digits, places), _mm_cmpgt_epi8(places, dot_before));
	__m128i octets = _mm_madd_epi16(_mm_maddubs_epi16(lanes, _mm_set1_epi32(0x00640a01)),
					_mm_set1_epi16(1));

	*value = (uint32_t)_mm_cvtsi128_si32(_mm_shuffle_epi8(octets, _mm_set1_epi32(0x0c080400)));
	return !_mm_movemask_epi8(_mm_cmpgt_epi32(octets, _mm_set1_epi32(255)));
}

/* The last text that a field had, and its inline value. */
struct repeat {
	char text[32];
	uint32_t size; /* 0 until there is one */
	datum value;
};

/* Only text that starts with a digit is kept, so that it cannot be a marker of NULL. */
static inline void repeat_remember(struct repeat *repeat, const struct field *field, datum value)
{
	if (field->size - 1 >= sizeof(repeat->text) || field->text[0] < '0' || field->text[0] > '9')
		return;
	memcpy(repeat->text, field->text, sizeof(repeat->text));
	repeat->size = field->size;
	repeat->value = value;
}

WEIR_INLINE bool repeat_recall(const struct repeat *repeat, const struct field *field, datum *value)
{
	uint64_t same = 0;

	if (field->size != repeat->size || field->size == 0)
		return false;
	for (size_t i = 0; i < sizeof(repeat->text); i += 16)
		same |= (uint64_t)_mm_movemask_epi8(
				_mm_cmpeq_epi8(_mm_loadu_si128((const void *)(field->text + i)),
					       _mm_loadu_si128((const void *)(repeat->text + i))))
			<< i;
	*value = repeat->value;
	return (uint32_t)__builtin_ctzll(~same) >= field->size;
}
