/* Bit packing. A number of up to 56 bits lies within the eight bytes that start at its first byte,
 * so one unaligned load or store moves it. Wider numbers take a slower path. */
#include "weir/storage/segment/bitpack.h"

#include <immintrin.h>

#define NARROW_WIDTH_MAX 56
/* Four numbers of this width lie within 16 bytes, so one load serves both halves of a vector. */
#define SHORT_WIDTH_MAX 32

struct bit_writer {
	uint8_t *next;
	uint64_t pending;
	unsigned pending_bits; /* under 8 */
};

static uint64_t width_mask(unsigned width)
{
	return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
}

WEIR_INLINE void put_narrow(struct bit_writer *writer, uint64_t bits, unsigned width)
{
	unsigned filled = writer->pending_bits + width;

	writer->pending |= bits << writer->pending_bits;
	memcpy(writer->next, &writer->pending, sizeof(writer->pending));
	writer->next += filled / 8;
	writer->pending >>= filled & ~7U;
	writer->pending_bits = filled % 8;
}

/* Each store waits for the one before it, so several numbers are joined first. */
WEIR_INLINE size_t put_groups(struct bit_writer *writer, const uint64_t *values, size_t count,
			      uint64_t base, unsigned width, unsigned group)
{
	size_t done = 0;

	for (; done + group <= count; done += group) {
		uint64_t bits = 0;

#pragma GCC unroll 4
		for (unsigned i = group; i-- > 0;)
			bits = bits << width | (values[done + i] - base);
		put_narrow(writer, bits, group * width);
	}
	return done;
}

WEIR_VECTORISED
static void pack_narrow(const uint64_t *values, size_t count, uint64_t base, unsigned width,
			void *packed)
{
	struct bit_writer writer = {.next = packed};
	size_t done = 0;

	if (4 * width <= NARROW_WIDTH_MAX)
		done = put_groups(&writer, values, count, base, width, 4);
	else if (2 * width <= NARROW_WIDTH_MAX)
		done = put_groups(&writer, values, count, base, width, 2);
	put_groups(&writer, values + done, count - done, base, width, 1);
}

void bitpack_pack(const uint64_t *values, size_t count, uint64_t base, unsigned width, void *packed)
{
	struct bit_writer writer = {.next = packed};

	if (width == 0)
		return;
	if (width <= NARROW_WIDTH_MAX) {
		pack_narrow(values, count, base, width, packed);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		put_narrow(&writer, (uint32_t)(values[i] - base), 32);
		put_narrow(&writer, (values[i] - base) >> 32, width - 32);
	}
}

void bitpack_unpack_scalar(const void *packed, size_t count, uint64_t base, unsigned width,
			   uint64_t *values)
{
	uint64_t mask = width_mask(width);

	for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
		const uint8_t *start = (const uint8_t *)packed + bit / 8;
		uint64_t word;

		memcpy(&word, start, sizeof(word));
		word >>= bit % 8;
		if (width > NARROW_WIDTH_MAX)
			word |= (uint64_t)start[8] << 1 << (63 - bit % 8);
		values[i] = base + (word & mask);
	}
}

/* How to find four numbers: each half of a vector is loaded from its own offset and holds two. */
struct quad {
	size_t offsets[2];
	__m256i shuffle;
	__m256i shifts;
};

WEIR_AVX2 WEIR_INLINE struct quad plan_quad(int64_t first, int64_t width)
{
	int64_t bit = first * width;
	int64_t low = bit / 8;
	int64_t high = width <= SHORT_WIDTH_MAX ? low : (bit + 2 * width) / 8;
	__m256i bits = _mm256_setr_epi64x(bit, bit + width, bit + 2 * width, bit + 3 * width);
	__m256i starts = _mm256_sub_epi64(_mm256_srli_epi64(bits, 3),
					  _mm256_setr_epi64x(low, low, high, high));
	__m256i lowest_bytes = _mm256_setr_epi64x(0, 0x0808080808080808, 0, 0x0808080808080808);

	return (struct quad){
		.offsets = {low, high},
		.shuffle = _mm256_add_epi8(_mm256_shuffle_epi8(starts, lowest_bytes),
					   _mm256_set1_epi64x(0x0706050403020100)),
		.shifts = _mm256_and_si256(bits, _mm256_set1_epi64x(7)),
	};
}

WEIR_AVX2 WEIR_INLINE __m256i read_quad(const struct quad *quad, const uint8_t *bytes,
					bool is_short)
{
	const __m128i *low = (const void *)(bytes + quad->offsets[0]);
	const __m128i *high = (const void *)(bytes + quad->offsets[1]);
	__m256i words = is_short ? _mm256_broadcastsi128_si256(_mm_loadu_si128(low))
				 : _mm256_loadu2_m128i(high, low);

	return _mm256_srlv_epi64(_mm256_shuffle_epi8(words, quad->shuffle), quad->shifts);
}

/* Eight numbers take `width` bytes, so two plans serve the whole stream. */
WEIR_AVX2 WEIR_INLINE void unpack_quads(const uint8_t *bytes, size_t octets, uint64_t base,
					unsigned width, bool is_short, uint64_t *values)
{
	const struct quad quads[] = {plan_quad(0, width), plan_quad(4, width)};
	__m256i masks = _mm256_set1_epi64x((int64_t)width_mask(width));
	__m256i bases = _mm256_set1_epi64x((int64_t)base);

	for (; octets > 0; octets--, bytes += width) {
#pragma GCC unroll 2
		for (size_t i = 0; i < COUNT_OF(quads); i++, values += 4) {
			__m256i numbers =
				_mm256_and_si256(read_quad(&quads[i], bytes, is_short), masks);

			_mm256_storeu_si256((void *)values, _mm256_add_epi64(numbers, bases));
		}
	}
}

WEIR_AVX2 static void unpack_octets(const uint8_t *bytes, size_t octets, uint64_t base,
				    unsigned width, uint64_t *values)
{
	if (width <= SHORT_WIDTH_MAX)
		unpack_quads(bytes, octets, base, width, true, values);
	else
		unpack_quads(bytes, octets, base, width, false, values);
}

void bitpack_unpack(const void *packed, size_t count, uint64_t base, unsigned width,
		    uint64_t *values)
{
	size_t octets = 0;

	if ((width <= NARROW_WIDTH_MAX || width == 64) && cpu_has_avx2()) {
		octets = count / 8;
		unpack_octets(packed, octets, base, width, values);
	}
	bitpack_unpack_scalar((const uint8_t *)packed + octets * width, count - octets * 8, base,
			      width, values + octets * 8);
}

/* Each half of a vector takes four numbers, from a load of its own. */
WEIR_AVX2 static void sum_octets(const uint8_t *bytes, size_t octets, unsigned width,
				 uint32_t *sums)
{
	int second = (int)width / 2;
	__m256i bits = _mm256_sub_epi32(
		_mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
				   _mm256_set1_epi32((int)width)),
		_mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi32(8 * second)));
	__m256i shuffle = _mm256_add_epi32(
		_mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
		_mm256_set1_epi32(0x03020100));
	__m256i shifts = bits & _mm256_set1_epi32(7);
	__m256i mask = _mm256_set1_epi32((int)width_mask(width));
	__m256i carried = _mm256_setzero_si256();

	for (; octets > 0; octets--, bytes += width, sums += 8) {
		__m256i words =
			_mm256_loadu2_m128i((const void *)(bytes + second), (const void *)bytes);
		__m256i sum = _mm256_srlv_epi32(_mm256_shuffle_epi8(words, shuffle), shifts) & mask;

		sum = _mm256_add_epi32(sum, _mm256_slli_si256(sum, 4));
		sum = _mm256_add_epi32(sum, _mm256_slli_si256(sum, 8));

		__m256i halves = _mm256_shuffle_epi32(sum, 0xff);
		__m256i swapped = _mm256_permute2x128_si256(halves, halves, 1);

		sum = _mm256_add_epi32(sum,
				       _mm256_blend_epi32(_mm256_setzero_si256(), swapped, 0xf0));
		_mm256_storeu_si256((void *)sums, _mm256_add_epi32(sum, carried));
		carried = _mm256_add_epi32(carried, _mm256_add_epi32(halves, swapped));
	}
}

void bitpack_unpack_sums(const void *packed, size_t count, unsigned width, uint32_t *sums)
{
	size_t done = cpu_has_avx2() ? count / 8 * 8 : 0;

	if (done)
		sum_octets(packed, done / 8, width, sums);
	for (; done < count; done += 8) {
		uint64_t numbers[8] = {0};

		bitpack_unpack_scalar((const uint8_t *)packed + done / 8 * width,
				      MIN(count - done, 8), 0, width, numbers);
		for (size_t i = done; i < MIN(count, done + 8); i++)
			sums[i] = (i ? sums[i - 1] : 0) + (uint32_t)numbers[i - done];
	}
}

/* Neighbours are joined into pairs, and pairs into the four numbers that fill a half of the vector.
 * With an odd width, the second half starts in the middle of a byte, and so repeats the first's
 * last four bits. */
WEIR_AVX2 static void pack_differing_octets(const uint32_t *sums, size_t octets, int64_t width,
					    uint8_t *bytes)
{
	int64_t odd = width % 2 * 4;
	__m256i up = _mm256_setr_epi64x(0, 2 * width, odd, 2 * width + odd);
	__m256i down = _mm256_sub_epi64(_mm256_set1_epi64x(64), up);
	__m256i repeated = _mm256_setr_epi64x(64, 64, 2 * width - odd, 64);
	__m256i widths = _mm256_set1_epi64x(width);
	__m256i before = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)sums),
						     _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6));

	for (;; sums += 8, bytes += width, before = _mm256_loadu_si256((const void *)(sums - 1))) {
		__m256i numbers = _mm256_sub_epi32(_mm256_loadu_si256((const void *)sums), before);
		__m256i pairs = _mm256_blend_epi32(numbers, _mm256_setzero_si256(), 0xaa) |
				_mm256_sllv_epi64(_mm256_srli_epi64(numbers, 32), widths);
		__m256i raised = _mm256_sllv_epi64(pairs, up);
		__m256i halves = _mm256_blend_epi32(raised | _mm256_shuffle_epi32(raised, 0x4e),
						    _mm256_srlv_epi64(pairs, down), 0xcc) |
				 _mm256_srlv_epi64(_mm256_permute4x64_epi64(pairs, 0x55), repeated);

		_mm_storeu_si128((void *)bytes, _mm256_castsi256_si128(halves));
		_mm_storeu_si128((void *)(bytes + width / 2), _mm256_extracti128_si256(halves, 1));
		if (--octets == 0)
			return;
	}
}

void bitpack_pack_differences(const uint32_t *sums, size_t count, unsigned width, void *packed)
{
	bool suits_vectors = width >= 2 && width <= 30 && cpu_has_avx2();
	size_t done = suits_vectors ? count / 8 * 8 : 0;
	struct bit_writer writer = {.next = (uint8_t *)packed + done / 8 * width};

	if (done)
		pack_differing_octets(sums, done / 8, width, packed);
	for (size_t i = done; i < count; i++)
		put_narrow(&writer, i ? sums[i] - sums[i - 1] : 0, width);
}
