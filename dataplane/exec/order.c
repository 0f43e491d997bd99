/* The sort takes one key at a time. It gives each row a rank, a 64-bit integer in the key's order,
 * and radix sorts the 32 bits in which the ranks first differ. Each run of ties is then sorted in
 * the same way by what remains: lower bits, later bytes of a boxed value, or the next key. */
#include "dataplane/exec/order.h"

#include <stdlib.h>

#include "weir/storage/types/family.h"

#define INSERTION_ROWS_MAX 16
#define DIGIT_BITS_MAX 11
/* Each further word of a boxed value's key costs a pass over all of the value. */
#define KEY_BYTES_MAX 64

struct sorting {
	const struct order *order;
	const struct vector *columns;
	struct buffer key;
};

/* An entry is a prefix of the rank above a row number. `spare` is as long as `entries`. */
struct stretch {
	uint64_t *entries;
	uint64_t *spare;
	size_t count;
};

/* Zeros are equal, and so are NaNs, which come last. */
WEIR_INLINE datum rank_of_float(datum value)
{
	const datum infinity = INT64_C(0x7ff) << 52;
	datum size = value & INT64_MAX;

	return size > infinity ? INT64_MAX : value < 0 ? -size : size;
}

WEIR_INLINE datum rank_of_bytes(uint64_t in_memory_order)
{
	return (datum)__builtin_bswap64(in_memory_order) ^ INT64_MIN;
}

WEIR_INLINE datum rank_of_inline(enum type type, datum value)
{
	if (type_is_text(type))
		return rank_of_bytes((uint64_t)value);
	return type_is_float(type) ? rank_of_float(value) : value;
}

WEIR_INLINE int compare_values(enum type type, datum left, datum right)
{
	if (datum_is_boxed(type, left | right))
		return value_compare(type, left, right);
	left = rank_of_inline(type, left);
	right = rank_of_inline(type, right);
	return (left > right) - (left < right);
}

int order_compare(const struct order *order, const struct vector *left, size_t left_row,
		  const struct vector *right, size_t right_row)
{
	for (const struct order_key *key = order->keys; key < order->keys + order->count; key++) {
		const struct vector *first = &left[key->column];
		const struct vector *second = &right[key->column];
		int sign = vector_is_null(first, left_row) - vector_is_null(second, right_row);

		if (sign)
			return key->nulls_first ? -sign : sign;
		sign = compare_values(first->type, first->values[left_row],
				      second->values[right_row]);
		if (sign)
			return key->descending == (sign < 0) ? 1 : -1;
	}
	return 0;
}

/* The two ends stand for NULL. Gives 0 for a value that has no place between them. */
WEIR_INLINE uint64_t place_of(const struct order_key *key, const struct vector *column, size_t row)
{
	datum value = column->values[row];
	uint64_t place = (uint64_t)(rank_of_inline(column->type, value) ^
				    (key->descending ? INT64_MAX : INT64_MIN));

	if (vector_is_null(column, row))
		return key->nulls_first ? 1 : UINT64_MAX;
	return datum_is_boxed(column->type, value) || place == 1 || place == UINT64_MAX ? 0 : place;
}

void order_digest(const struct order *order, const struct batch *batch, unsigned __int128 *digests)
{
	struct order_key first_key = order->keys[0];
	struct order_key second_key = order->keys[order->count > 1];
	struct vector first = batch->columns[first_key.column];
	struct vector second = batch->columns[second_key.column];

	for (size_t row = 0; row < batch->rows; row++) {
		uint64_t high = place_of(&first_key, &first, row);
		uint64_t low = place_of(&second_key, &second, row);

		digests[row] = high && low ? (unsigned __int128)high << 64 | low : ORDER_NO_DIGEST;
	}
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;

	return order_compare(sorting->order, sorting->columns, (uint32_t) * (const uint64_t *)left,
			     sorting->columns, (uint32_t) * (const uint64_t *)right);
}

/* The rows are equal in the keys before `index`. */
static void sort_by_comparing(const struct sorting *whole, struct stretch stretch, size_t index)
{
	struct order rest = {whole->order->count - index, whole->order->keys + index};
	struct sorting sorting = {&rest, whole->columns};

	if (stretch.count > INSERTION_ROWS_MAX) {
		qsort_r(stretch.entries, stretch.count, sizeof(uint64_t), compare_entries,
			&sorting);
		return;
	}
	for (size_t i = 1; i < stretch.count; i++) {
		uint64_t entry = stretch.entries[i];
		size_t at = i;

		for (; at > 0 && compare_entries(&entry, &stretch.entries[at - 1], &sorting) < 0;
		     at--)
			stretch.entries[at] = stretch.entries[at - 1];
		stretch.entries[at] = entry;
	}
}

/* Kept out of line so that its counts do not swell each frame of the recursion. */
__attribute__((noinline)) static void sort_prefixes(struct stretch stretch, unsigned bits)
{
	unsigned widest = MAX(MIN(bit_width(stretch.count), DIGIT_BITS_MAX), 1);
	unsigned passes = howmany(bits, widest);
	uint64_t *from = stretch.entries;
	uint64_t *to = stretch.spare;
	uint32_t starts[1 << DIGIT_BITS_MAX];

	for (unsigned pass = 0; pass < passes; pass++) {
		unsigned width = howmany(bits, passes);
		unsigned shift = 32 + pass * width;
		uint32_t mask = (1U << width) - 1;
		uint64_t *sorted = to;

		memset(starts, 0, sizeof(*starts) << width);
		for (size_t i = 0; i < stretch.count; i++)
			starts[from[i] >> shift & mask]++;
		for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
			total += starts[digit];
			starts[digit] = total - starts[digit];
		}
		for (size_t i = 0; i < stretch.count; i++)
			to[starts[from[i] >> shift & mask]++] = from[i];
		to = from;
		from = sorted;
	}
	if (from != stretch.entries)
		memcpy(stretch.entries, from, stretch.count * sizeof(*from));
}

static struct stretch part_of(struct stretch stretch, size_t first, size_t count)
{
	return (struct stretch){stretch.entries + first, stretch.spare + first, count};
}

/* Puts the ranks in `spare`. Those of boxed values are their sort keys' eight bytes at `offset`.
 * Returns true if values of equal rank may still differ. */
static bool find_ranks(struct sorting *sorting, struct stretch stretch, const struct vector *column,
		       size_t offset)
{
	datum *ranks = (datum *)stretch.spare;
	datum signs = 0;
	size_t longest = 0;

	for (size_t i = 0; i < stretch.count; i++) {
		datum value = column->values[(uint32_t)stretch.entries[i]];

		signs |= value;
		ranks[i] = rank_of_inline(column->type, value);
	}
	for (size_t i = 0; datum_is_boxed(column->type, signs) && i < stretch.count; i++) {
		struct buffer *key = &sorting->key;
		uint64_t word = 0;

		key->size = 0;
		value_sort_key(column->type, column->values[(uint32_t)stretch.entries[i]], key);
		if (key->size > offset)
			memcpy(&word, key->data + offset, MIN(key->size - offset, sizeof(word)));
		ranks[i] = rank_of_bytes(word);
		longest = MAX(longest, key->size);
	}
	return longest > offset + sizeof(datum);
}

/* Returns true if the prefixes left out some low bits of the ranks. */
static bool sort_ranks(struct stretch stretch, bool descending)
{
	const datum *ranks = (const datum *)stretch.spare;
	datum min = INT64_MAX;
	datum max = INT64_MIN;

	for (size_t i = 0; i < stretch.count; i++) {
		min = MIN(min, ranks[i]);
		max = MAX(max, ranks[i]);
	}

	unsigned bits = bit_width((uint64_t)max - (uint64_t)min);
	unsigned dropped = bits > 32 ? bits - 32 : 0;

	for (size_t i = 0; i < stretch.count; i++) {
		uint64_t place = descending ? (uint64_t)max - stretch.spare[i]
					    : stretch.spare[i] - (uint64_t)min;

		stretch.entries[i] = place >> dropped << 32 | (uint32_t)stretch.entries[i];
	}
	sort_prefixes(stretch, bits - dropped);
	return dropped > 0;
}

static void sort_from_key(struct sorting *sorting, struct stretch stretch, size_t index);

/* No row of the stretch is NULL in this key. */
static void sort_values(struct sorting *sorting, struct stretch stretch, size_t index,
			size_t offset)
{
	if (stretch.count <= INSERTION_ROWS_MAX || offset >= KEY_BYTES_MAX) {
		sort_by_comparing(sorting, stretch, index);
		return;
	}

	const struct order_key *key = &sorting->order->keys[index];
	bool more_bytes = find_ranks(sorting, stretch, &sorting->columns[key->column], offset);
	bool more_bits = sort_ranks(stretch, key->descending);

	for (size_t first = 0, end = 1; first < stretch.count; first = end++) {
		while (end < stretch.count &&
		       stretch.entries[end] >> 32 == stretch.entries[first] >> 32)
			end++;

		struct stretch ties = part_of(stretch, first, end - first);

		if (ties.count > 1 && (more_bits || more_bytes))
			sort_values(sorting, ties, index,
				    more_bits ? offset : offset + sizeof(datum));
		else if (ties.count > 1)
			sort_from_key(sorting, ties, index + 1);
	}
}

/* Moves the rows whose NULL flag equals `wanted` to the front, and returns how many there are. */
static size_t split_by_null(struct stretch stretch, const struct vector *column, bool wanted)
{
	size_t front = 0;

	if (!column->nulls)
		return wanted ? 0 : stretch.count;
	for (size_t i = 0; i < stretch.count; i++) {
		uint64_t entry = stretch.entries[i];

		if (column->nulls[(uint32_t)entry] == wanted) {
			stretch.entries[i] = stretch.entries[front];
			stretch.entries[front++] = entry;
		}
	}
	return front;
}

static void sort_from_key(struct sorting *sorting, struct stretch stretch, size_t index)
{
	if (index == sorting->order->count || stretch.count < 2)
		return;

	const struct order_key *key = &sorting->order->keys[index];
	size_t split = split_by_null(stretch, &sorting->columns[key->column], key->nulls_first);
	struct stretch front = part_of(stretch, 0, split);
	struct stretch back = part_of(stretch, split, stretch.count - split);

	sort_values(sorting, key->nulls_first ? back : front, index, 0);
	sort_from_key(sorting, key->nulls_first ? front : back, index + 1);
}

uint32_t *order_sort(const struct order *order, const struct rowset *rowset, struct budget *budget)
{
	struct sorting sorting = {order, rowset->columns, {.budget = budget}};
	size_t size = rowset->rows * sizeof(uint64_t);
	struct stretch all = {memory_alloc(budget, size), memory_alloc(budget, size), rowset->rows};

	for (size_t i = 0; i < all.count; i++)
		all.entries[i] = i;
	sort_from_key(&sorting, all, 0);
	buffer_free(&sorting.key);
	memory_free(budget, all.spare);

	uint32_t *rows = memory_alloc(budget, all.count * sizeof(*rows));

	for (size_t i = 0; i < all.count; i++)
		rows[i] = (uint32_t)all.entries[i];
	memory_free(budget, all.entries);
	return rows;
}

WEIR_INLINE bool mark_ranks(enum type type, const datum *values, size_t rows, datum flip, datum bar,
			    datum boxed_mask, datum *marks)
{
	datum any = 0;

	for (size_t row = 0; row < rows; row++) {
		marks[row] = ((rank_of_inline(type, values[row]) ^ flip) <= bar) |
			     ((values[row] & boxed_mask) < 0);
		any |= marks[row];
	}
	return any;
}

/* Marks the rows that this one key does not put after the bar, which is inline or NULL. A mark too
 * many does no harm. Returns true if there is any. */
WEIR_VECTORISED
static bool mark_contenders(const struct order_key *key, const struct vector *column, size_t rows,
			    struct scalar bar, datum *marks)
{
	datum flip = key->descending ? -1 : 0;
	datum boxed_mask = type_is_boxable(column->type) ? -1 : 0;
	datum rank = rank_of_inline(column->type, bar.value) ^ flip;
	bool any;

	if (bar.is_null)
		rank = key->nulls_first ? INT64_MIN : INT64_MAX;
	if (type_is_text(column->type))
		any = mark_ranks(TYPE_TEXT, column->values, rows, flip, rank, boxed_mask, marks);
	else if (type_is_float(column->type))
		any = mark_ranks(TYPE_FLOAT8, column->values, rows, flip, rank, 0, marks);
	else
		any = mark_ranks(TYPE_INT8, column->values, rows, flip, rank, boxed_mask, marks);
	if (!column->nulls || !key->nulls_first)
		return any;
	for (size_t row = 0; row < rows; row++)
		marks[row] |= column->nulls[row];
	return true;
}

size_t order_select_before(const struct order *order, const struct batch *batch,
			   const struct rowset *rowset, size_t bar, uint16_t *selection)
{
	const struct vector *bars = &rowset->columns[order->keys->column];
	struct scalar first = {bars->values[bar], vector_is_null(bars, bar)};
	datum marks[BATCH_ROWS];
	size_t count = batch->rows;
	size_t kept = 0;

	if (datum_is_boxed(bars->type, first.value))
		for (size_t row = 0; row < count; row++)
			selection[row] = (uint16_t)row;
	else if (mark_contenders(order->keys, &batch->columns[order->keys->column], count, first,
				 marks))
		count = vector_select(&(struct vector){TYPE_BOOL, marks, NULL}, count, selection);
	else
		return 0;
	for (size_t i = 0; i < count; i++) {
		selection[kept] = selection[i];
		kept += order_compare(order, batch->columns, selection[i], rowset->columns, bar) <
			0;
	}
	return kept;
}
