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

	return (struct digits){least, top - taken, (taken + digits - 1) / digits, digits,
			       taken == width};
}

WEIR_VECTORISED
static void radix_sort(uint64_t *keys, uint64_t *spare, size_t count, struct digits digits)
{
	uint32_t starts[DIGITS][1 << DIGIT_BITS_MAX];
	uint64_t mask = ((uint64_t)1 << digits.bits) - 1;
	/* The counting pass also copies, so that an odd number of moves ends in `keys`. */
	uint64_t *from = digits.count % 2 ? spare : keys;
	uint64_t *to = digits.count % 2 ? keys : spare;

	for (unsigned digit = 0; digit < DIGITS; digit++)
		memset(starts[digit], 0, (mask + 1) * sizeof(uint32_t));
	for (size_t i = 0; i < count; i++) {
		uint64_t rest = (keys[i] - digits.least) >> digits.shift;

		from[i] = keys[i];
		starts[0][rest & mask]++;
		if (digits.count > 1)
			starts[1][rest >> digits.bits & mask]++;
		if (digits.count > 2)
			starts[2][rest >> 2 * digits.bits & mask]++;
	}
	for (unsigned digit = 0; digit < digits.count; digit++) {
		uint32_t *start = starts[digit];
		unsigned shift = digits.shift + digit * digits.bits;
		uint64_t *moved = to;
		uint32_t total = 0;

		for (size_t value = 0; value <= mask; value++) {
			total += start[value];
			start[value] = total - start[value];
		}
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			to[start[(from[i] - digits.least) >> shift & mask]++] = from[i];
		to = from;
		from = moved;
	}
}

void sort_keys(uint64_t *keys, uint64_t *spare, size_t count)
{
	if (count <= INSERTION_SORT_MAX) {
		insertion_sort(keys, count);
		return;
	}

	struct digits digits = choose_digits(keys, count);

	if (digits.count)
		radix_sort(keys, spare, count, digits);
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
