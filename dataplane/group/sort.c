/* A radix sort over the bits in which the keys differ, least significant digit first. It takes at
 * most three digits, from the top. Wider keys are then nearly in order: each run that those digits
 * leave tied is sorted in turn. */
#include "dataplane/group/sort.h"

#include "dataplane/group/together.h"
#include "weir/storage/types/builder.h"

#define DIGITS 3
#define DIGIT_BITS_MAX 11
#define INSERTION_SORT_MAX 32

struct digits {
	uint64_t least; /* digits are taken from key - least */
	unsigned shift; /* of the lowest digit */
	unsigned bits;
	unsigned count;
	bool whole; /* they cover every bit that differs */
};

static void insertion_sort(uint64_t *keys, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		uint64_t key = keys[i];
		size_t place = i;

		for (; place > 0 && keys[place - 1] > key; place--)
			keys[place] = keys[place - 1];
		keys[place] = key;
	}
}

static struct digits split_digits(unsigned bits, unsigned widest)
{
	unsigned count = (bits + widest - 1) / widest;

	return (struct digits){.bits = (bits + count - 1) / count, .count = count, .whole = true};
}

WEIR_VECTORISED
static struct digits choose_digits(const uint64_t *keys, size_t count)
{
	uint64_t least = UINT64_MAX;
	uint64_t most = 0;
	uint64_t differing = 0;

	for (size_t i = 0; i < count; i++) {
		least = MIN(least, keys[i]);
		most = MAX(most, keys[i]);
		differing |= keys[i] ^ keys[0];
	}
	if (!differing)
		return (struct digits){.whole = true};

	unsigned top = bit_width(most - least);
	unsigned width = top - (unsigned)__builtin_ctzll(differing);
	unsigned widest = MIN(DIGIT_BITS_MAX, bit_width(count));
	unsigned taken = MIN(width, DIGITS * widest);
	struct digits digits = split_digits(taken, widest);

	digits.least = least;
	digits.shift = top - taken;
	digits.whole = taken == width;
	return digits;
}

typedef uint32_t digit_starts[1 << DIGIT_BITS_MAX];

WEIR_INLINE uint64_t digits_of(const void *keys, size_t key_size, size_t index,
			       struct digits digits)
{
	uint64_t key = key_at(keys, index, key_size);

	return key_size == sizeof(uint32_t) ? key : (key - digits.least) >> digits.shift;
}

WEIR_INLINE void count_some(const void *keys, size_t key_size, size_t at, size_t some,
			    struct digits digits, digit_starts *starts)
{
	uint64_t mask = (1U << digits.bits) - 1;
	uint64_t rests[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		rests[i] = digits_of(keys, key_size, at + i, digits);
		PIN(rests[i]);
	}
	for (unsigned digit = 0; digit < digits.count; digit++) {
		UNROLLED
		for (size_t i = 0; i < some; i++) {
			starts[digit][rests[i] & mask]++;
			rests[i] >>= digits.bits;
		}
	}
}

/* Finds where the keys with each value of each digit start. */
WEIR_INLINE void count_digits(const void *keys, size_t key_size, size_t count, struct digits digits,
			      digit_starts *starts)
{
	uint32_t mask = (1U << digits.bits) - 1;

	for (unsigned digit = 0; digit < digits.count; digit++)
		memset(starts[digit], 0, (mask + 1) * sizeof(uint32_t));
	FOR_EACH_RUN(at, some, count, count_some(keys, key_size, at, some, digits, starts));
	for (unsigned digit = 0; digit < digits.count; digit++) {
		uint32_t total = 0;

		for (size_t value = 0; value <= mask; value++) {
			total += starts[digit][value];
			starts[digit][value] = total - starts[digit][value];
		}
	}
}

WEIR_INLINE void move_some(const void *from, void *to, size_t key_size, size_t at, size_t some,
			   struct digits digits, unsigned digit, uint32_t *start)
{
	size_t places[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		places[i] = digits_of(from, key_size, at + i, digits) >> digit * digits.bits &
			    ((1U << digits.bits) - 1);
		PIN(places[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++) {
		places[i] = start[places[i]]++;
		PIN(places[i]);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++)
		memcpy((uint8_t *)to + places[i] * key_size,
		       (const uint8_t *)from + (at + i) * key_size, key_size);
}

/* Returns the array that has the result. */
WEIR_INLINE void *radix_sort(void *keys, void *spare, size_t key_size, size_t count,
			     struct digits digits)
{
	digit_starts starts[DIGITS];

	count_digits(keys, key_size, count, digits, starts);
	for (unsigned digit = 0; digit < digits.count; digit++) {
		void *from = keys;

		FOR_EACH_RUN(
			at, some, count,
			move_some(from, spare, key_size, at, some, digits, digit, starts[digit]));
		keys = spare;
		spare = from;
	}
	return keys;
}

void sort_narrow_scalar(uint32_t *keys, uint32_t *spare, size_t count)
{
	if (radix_sort(keys, spare, sizeof(*keys), count, split_digits(32, DIGIT_BITS_MAX)) != keys)
		memcpy(keys, spare, count * sizeof(*keys));
}

WEIR_VECTORISED
static void sort_wide(uint64_t *keys, uint64_t *spare, size_t count, struct digits digits)
{
	if (radix_sort(keys, spare, sizeof(*keys), count, digits) != keys)
		memcpy(keys, spare, count * sizeof(*keys));
}

void sort_keys(uint64_t *keys, uint64_t *spare, size_t count)
{
	if (count <= INSERTION_SORT_MAX) {
		insertion_sort(keys, count);
		return;
	}

	struct digits digits = choose_digits(keys, count);

	if (digits.count == 0)
		return;
	sort_wide(keys, spare, count, digits);
	if (digits.whole)
		return;
	/* Only a tie that is out of order needs finding. */
	for (size_t i = 1; i < count; i++) {
		if (keys[i - 1] <= keys[i])
			continue;

		uint64_t tied = (keys[i] - digits.least) >> digits.shift;
		size_t first = i - 1;

		while (first > 0 && (keys[first - 1] - digits.least) >> digits.shift == tied)
			first--;
		while (i + 1 < count && (keys[i + 1] - digits.least) >> digits.shift == tied)
			i++;
		sort_keys(keys + first, spare, i + 1 - first);
	}
}

WEIR_INLINE size_t keep_firsts(void *keys, size_t key_size, size_t count)
{
	size_t total = 0;

	for (size_t at = 0; at < count; at += BATCH_ROWS) {
		const void *batch = (const uint8_t *)keys + at * key_size;
		size_t size = MIN(count - at, BATCH_ROWS);
		uint8_t differs[BATCH_ROWS];
		uint16_t chosen[BATCH_ROWS];

		differs[0] =
			at == 0 || key_at(batch, 0, key_size) != key_at(keys, total - 1, key_size);
		for (size_t i = 1; i < size; i++)
			differs[i] = key_at(batch, i, key_size) != key_at(batch, i - 1, key_size);
		size = marks_select(differs, 1, size, chosen);
		UNROLLED
		for (size_t i = 0; i < size; i++)
			memmove((uint8_t *)keys + (total + i) * key_size,
				(const uint8_t *)batch + chosen[i] * key_size, key_size);
		total += size;
	}
	return total;
}

WEIR_VECTORISED
static size_t keep_firsts_of_size(void *keys, size_t key_size, size_t count)
{
	return key_size == sizeof(uint32_t) ? keep_firsts(keys, sizeof(uint32_t), count)
					    : keep_firsts(keys, sizeof(uint64_t), count);
}

size_t drop_repeats(uint64_t *keys, size_t count)
{
	return keep_firsts_of_size(keys, sizeof(*keys), count);
}

size_t drop_narrow_repeats(uint32_t *keys, size_t count)
{
	return keep_firsts_of_size(keys, sizeof(*keys), count);
}
