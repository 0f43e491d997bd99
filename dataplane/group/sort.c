/* A radix sort over the bits in which the keys differ, least significant digit first. It takes at
 * most three digits, from the top. Wider keys are then nearly in order: each run that those digits
 * leave tied is sorted in turn. */
#include "dataplane/group/sort.h"

#define DIGITS 3
#define DIGIT_BITS_MAX 11
#define INSERTION_SORT_MAX 32

struct digits {
	uint64_t least; /* digits are taken from key - least */
	unsigned shift; /* of the lowest digit */
	unsigned bits;
	unsigned count;
	unsigned width; /* of all together */
	bool whole;	/* they cover every bit that differs */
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
	unsigned digits = (taken + widest - 1) / widest;

	return (struct digits){least,  top - taken, (taken + digits - 1) / digits,
			       digits, taken,	    taken == width};
}

typedef uint32_t digit_starts[1 << DIGIT_BITS_MAX];
/* Halves of the spare array. */
typedef uint32_t __attribute__((may_alias)) narrow_key;

/* Finds where the keys with each value of each digit start. */
WEIR_INLINE void count_digits(const void *keys, size_t key_size, size_t count, struct digits digits,
			      digit_starts *starts)
{
	uint32_t mask = (1U << digits.bits) - 1;

	for (unsigned digit = 0; digit < DIGITS; digit++)
		memset(starts[digit], 0, (mask + 1) * sizeof(uint32_t));
#pragma GCC unroll 2
	for (size_t i = 0; i < count; i++) {
		uint64_t rest =
			key_size == sizeof(narrow_key)
				? ((const narrow_key *)keys)[i]
				: (((const uint64_t *)keys)[i] - digits.least) >> digits.shift;

		starts[0][rest & mask]++;
		if (digits.count > 1)
			starts[1][rest >> digits.bits & mask]++;
		if (digits.count > 2)
			starts[2][rest >> 2 * digits.bits & mask]++;
	}
	for (unsigned digit = 0; digit < digits.count; digit++) {
		uint32_t total = 0;

		for (size_t value = 0; value <= mask; value++) {
			total += starts[digit][value];
			starts[digit][value] = total - starts[digit][value];
		}
	}
}

/* Defines a function that moves keys into the order of one digit. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type takes none
#define DEFINE_MOVE(name, type)                                                                    \
	WEIR_INLINE void name(const type *from, type *to, size_t count, type least,                \
			      unsigned shift, type mask, uint32_t *start)                          \
	{                                                                                          \
		size_t i = 0;                                                                      \
                                                                                                   \
		for (; i + 4 <= count; i += 4) {                                                   \
			type keys[] = {from[i], from[i + 1], from[i + 2], from[i + 3]};            \
			uint32_t places[4];                                                        \
                                                                                                   \
			_Pragma("GCC unroll 4") for (size_t k = 0; k < 4; k++) places[k] =         \
				start[(keys[k] - least) >> shift & mask]++;                        \
			_Pragma("GCC unroll 4") for (size_t k = 0; k < 4; k++) to[places[k]] =     \
				keys[k];                                                           \
		}                                                                                  \
		for (; i < count; i++)                                                             \
			to[start[(from[i] - least) >> shift & mask]++] = from[i];                  \
	}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_MOVE(move_narrow, narrow_key)
DEFINE_MOVE(move_wide, uint64_t)

/* Where the digits are the whole key and fit 32 bits, they are sorted alone, in half the cache. */
WEIR_VECTORISED
static void sort_narrow(uint64_t *restrict keys, narrow_key *restrict spare, size_t count,
			struct digits digits)
{
	digit_starts starts[DIGITS];
	narrow_key *halves[] = {spare, spare + count};

	for (size_t i = 0; i < count; i++)
		spare[i] = (uint32_t)((keys[i] - digits.least) >> digits.shift);
	count_digits(spare, sizeof(*spare), count, digits, starts);
	for (unsigned digit = 0; digit < digits.count; digit++)
		move_narrow(halves[digit % 2], halves[(digit + 1) % 2], count, 0,
			    digit * digits.bits, (1U << digits.bits) - 1, starts[digit]);
	for (size_t i = 0; i < count; i++)
		keys[i] = ((uint64_t)halves[digits.count % 2][i] << digits.shift) + digits.least;
}

WEIR_VECTORISED
static void sort_wide(uint64_t *keys, uint64_t *spare, size_t count, struct digits digits)
{
	digit_starts starts[DIGITS];
	uint64_t *arrays[] = {keys, spare};

	count_digits(keys, sizeof(*keys), count, digits, starts);
	for (unsigned digit = 0; digit < digits.count; digit++)
		move_wide(arrays[digit % 2], arrays[(digit + 1) % 2], count, digits.least,
			  digits.shift + digit * digits.bits, (1U << digits.bits) - 1,
			  starts[digit]);
	if (digits.count % 2)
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
	if (digits.whole && digits.width <= 32)
		sort_narrow(keys, (narrow_key *)spare, count, digits);
	else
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

size_t drop_repeats(uint64_t *keys, size_t count)
{
	size_t kept = count > 0;
	uint64_t previous = count ? keys[0] : 0;

	for (size_t i = 1; i < count; i++) {
		uint64_t key = keys[i];

		keys[kept] = key;
		kept += key != previous;
		previous = key;
	}
	return kept;
}
