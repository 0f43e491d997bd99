/* Picks some rows of a vector, and makes a vector of them. */
#include "weir/storage/types/builder.h"
#include "weir/storage/types/lanes.h"

/* Eight booleans as a bit mask. */
static unsigned pack_eight(const datum *values)
{
	const __m128i *pairs = (const __m128i *)values;
	__m128i low = _mm_packs_epi32(_mm_loadu_si128(pairs), _mm_loadu_si128(pairs + 1));
	__m128i high = _mm_packs_epi32(_mm_loadu_si128(pairs + 2), _mm_loadu_si128(pairs + 3));
	__m128i words = _mm_slli_epi16(_mm_packs_epi32(low, high), 15);

	return (unsigned)_mm_movemask_epi8(_mm_packs_epi16(words, _mm_setzero_si128()));
}

/* Appends the members of a set of the eight rows from `row`, and returns the new count. */
WEIR_INLINE size_t select_eight(unsigned set, size_t row, uint16_t *selection, size_t count)
{
	__m128i listed = _mm_unpacklo_epi8(_mm_loadl_epi64((const __m128i *)&lane_lists[set]),
					   _mm_setzero_si128());

	_mm_storeu_si128((__m128i *)(selection + count),
			 _mm_add_epi16(listed, _mm_set1_epi16((short)row)));
	return count + (size_t)__builtin_popcount(set);
}

size_t marks_select(const uint8_t *marks, uint8_t wanted, size_t rows, uint16_t *selection)
{
	size_t count = 0;
	size_t row = 0;

	for (; row + 16 <= rows; row += 16) {
		unsigned set = (unsigned)_mm_movemask_epi8(
			_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(marks + row)),
				       _mm_set1_epi8((char)wanted)));

		count = select_eight(set & 0xff, row, selection, count);
		count = select_eight(set >> 8, row + 8, selection, count);
	}
	for (; row < rows; row++) {
		selection[count] = (uint16_t)row;
		count += marks[row] == wanted;
	}
	return count;
}

size_t vector_select(const struct vector *condition, size_t rows, uint16_t *selection)
{
	const datum *values = condition->values; /* a NULL row holds 0, like a false one */
	size_t count = 0;
	size_t row = 0;

	for (; row + 8 <= rows; row += 8)
		count = select_eight(pack_eight(values + row), row, selection, count);
	for (; row < rows; row++) {
		selection[count] = (uint16_t)row;
		count += (size_t)values[row];
	}
	return count;
}

WEIR_VECTORISED
static bool mark_negative(const datum *values, size_t rows, uint8_t *restrict marks)
{
	datum signs = 0;

	for (size_t row = 0; row < rows; row++)
		signs |= values[row];
	for (size_t row = 0; signs < 0 && row < rows; row++)
		marks[row] = values[row] < 0;
	return signs < 0;
}

size_t boxed_select(const datum *values, size_t rows, uint16_t *selection)
{
	uint8_t marks[BATCH_ROWS];

	return mark_negative(values, rows, marks) ? marks_select(marks, 1, rows, selection) : 0;
}

WEIR_AVX2 static size_t clear_nulls_avx2(datum *values, const uint8_t *nulls, size_t rows)
{
	size_t row = 0;

	for (; row + 4 <= rows; row += 4) {
		__m256i *four = (__m256i *)(values + row);
		__m256i kept = _mm256_add_epi64(_mm256_cvtepu8_epi64(_mm_loadu_si32(nulls + row)),
						_mm256_set1_epi64x(-1));

		_mm256_storeu_si256(four, _mm256_loadu_si256(four) & kept);
	}
	return row;
}

void values_clear_nulls(datum *values, const uint8_t *nulls, size_t rows)
{
	for (size_t row = cpu_has_avx2() ? clear_nulls_avx2(values, nulls, rows) : 0; row < rows;
	     row++)
		values[row] &= (datum)nulls[row] - 1;
}

void words_gather(const uint64_t *from, const uint16_t *selection, size_t count, uint64_t *to)
{
#pragma GCC unroll 8
	for (size_t row = 0; row < count; row++)
		to[row] = from[selection[row]];
}

struct vector vector_gather(const struct vector *from, const uint16_t *selection, size_t count,
			    struct vector_store *store)
{
	const uint8_t *nulls = from->nulls;
	uint8_t any_null = 0;

	words_gather((const uint64_t *)from->values, selection, count, (uint64_t *)store->values);
	for (size_t row = 0; nulls && row < count; row++) {
		store->nulls[row] = nulls[selection[row]];
		any_null |= store->nulls[row];
	}
	return (struct vector){from->type, store->values, any_null ? store->nulls : NULL};
}

struct vector vector_repeat(enum type type, datum value, bool is_null, size_t rows,
			    struct vector_store *store)
{
	for (size_t row = 0; row < rows; row++)
		store->values[row] = is_null ? 0 : value;
	return (struct vector){type, store->values, is_null ? memset(store->nulls, 1, rows) : NULL};
}
