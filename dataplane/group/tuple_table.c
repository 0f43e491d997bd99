/* Linear probing over slots that hold a tuple's number plus one, under a tag from its hash. A batch
 * is first looked up by its tags alone, in a loop that has no branch on whether a tuple is new.
 * Then the new tuples are stored, the others are compared with those that they found, and the few
 * that differ are looked up again with care. */
#include "dataplane/group/tuple_table.h"

#include "weir/storage/types/builder.h"

#define SLOTS_PER_TUPLE 4
/* Tuples are compared with those that they found in runs of this many. */
#define COMPARED_TOGETHER 64
/* Heads tell tuples apart well enough while one look-up in this many finds another tuple. */
#define TUPLES_PER_MISTAKE 256
#define MISTAKES_ALLOWED 16
#define DIRECT_SLOTS_PER_TUPLE 8
/* Every tag has one of these, so none is zero, and tuples with tails never meet those without. */
#define TAG_NO_TAIL 0x40000000U
#define TAG_TAIL 0x80000000U

/* A batch of tuples, made ready for the slots. */
struct lookups {
	uint32_t homes[BATCH_ROWS + LOOK_AHEAD]; /* each one's first slot */
	uint32_t tags[BATCH_ROWS];
	uint8_t are_new[BATCH_ROWS];
};

void tuple_table_init(struct tuple_table *table, const struct layout *layout, size_t state_words,
		      struct budget *budget)
{
	*table = (struct tuple_table){.layout = layout,
				      .states = {.stride = state_words, .arena = &table->arena},
				      .arena = {.budget = budget}};
}

void tuple_table_free(struct tuple_table *table)
{
	struct budget *budget = table->arena.budget;

	memory_free(budget, table->heads);
	memory_free(budget, table->rests);
	memory_free(budget, table->tails);
	memory_free(budget, table->states.words);
	memory_free(budget, table->slots);
	arena_free(&table->arena);
	tuple_table_init(table, table->layout, table->states.stride, budget);
}

/* Moves one of the table's arrays, which may be absent, into one of the table's capacity. */
static void *regrow(const struct tuple_table *table, void *array, size_t each)
{
	void *larger = memory_alloc(table->arena.budget, table->capacity * each);

	if (array)
		memcpy(larger, array, table->count * each);
	memory_free(table->arena.budget, array);
	return larger;
}

/* Makes room for the tuples, in every array that they need. */
static void reserve(struct tuple_table *table, const struct tuples *tuples)
{
	size_t most = table->count + tuples->count;
	bool grows = most >= table->capacity;

	if (grows) {
		table->capacity = most + most / 2 + 1;
		table->heads = regrow(table, table->heads, sizeof(*table->heads));
		table->states.words =
			regrow(table, table->states.words, table->states.stride * sizeof(datum));
	}
	if (table->rests ? grows : tuples->rests != NULL)
		table->rests = regrow(table, table->rests, sizeof(*table->rests));
	if (table->tails ? grows : tuples->tails != NULL)
		table->tails = regrow(table, table->tails, sizeof(*table->tails));
	if (tuples->tails && !table->has_tails)
		memset(table->tails, 0, table->count * sizeof(*table->tails));
	table->has_rests |= tuples->rests != NULL;
	table->has_tails |= tuples->tails != NULL;
}

static void clear_slots(struct tuple_table *table, size_t at_least)
{
	table->slot_bits = bit_width(MAX(at_least, 16) - 1);

	size_t count = (size_t)1 << table->slot_bits;

	if (count > table->slot_capacity) {
		memory_free(table->arena.budget, table->slots);
		table->slots = memory_alloc(table->arena.budget, count * sizeof(*table->slots));
		table->slot_capacity = count;
	}
	memset(table->slots, 0, count * sizeof(*table->slots));
}

static void forget_tuples(struct tuple_table *table)
{
	table->has_rests = table->has_tails = false;
	table->count = table->mistakes = 0;
	arena_reset(&table->arena);
}

void tuple_table_reset(struct tuple_table *table, size_t expected)
{
	forget_tuples(table);
	table->direct = false;
	clear_slots(table, expected * SLOTS_PER_TUPLE);
}

void tuple_table_reset_groups(struct tuple_table *table, struct interval interval, size_t expected)
{
	size_t too_many = expected * DIRECT_SLOTS_PER_TUPLE + 2;
	size_t codes = layout_groups_within(table->layout, interval, too_many);

	if (codes == too_many) {
		tuple_table_reset(table, expected);
		return;
	}
	forget_tuples(table);
	table->direct = true;
	clear_slots(table, codes);
}

static uint32_t slot_mask(const struct tuple_table *table)
{
	return ((uint32_t)1 << table->slot_bits) - 1;
}

WEIR_VECTORISED
static void hash_tuples(const struct tuple_table *table, struct tuples tuples,
			struct lookups *restrict lookups)
{
	/* The address is a seed, which keeps traffic from being chosen to collide. */
	uint64_t seed = hash_stir((uintptr_t)table->layout);
	unsigned bits = table->slot_bits;
	uint32_t *hashes = lookups->homes;

	for (size_t i = 0; i < tuples.count; i++) {
		hashes[i] = hash_add_word((uint32_t)(seed >> 32), tuples.heads[i]);
		lookups->tags[i] = TAG_NO_TAIL;
	}
	for (size_t i = 0; tuples.rests && i < tuples.count; i++)
		hashes[i] = hash_add_word(hash_stir_narrow(hashes[i]), tuples.rests[i]);
	for (size_t i = 0; tuples.tails && i < tuples.count; i++)
		lookups->tags[i] = tuples.tails[i].size ? TAG_TAIL : TAG_NO_TAIL;
	for (size_t i = 0; tuples.tails && table->hashes_tails && i < tuples.count; i++)
		hashes[i] += (uint32_t)((tail_hash(&tuples.tails[i], seed) ^ seed) >> 32);
	for (size_t i = 0; i < tuples.count; i++) {
		uint32_t hash = hash_stir_narrow(hash_stir_narrow(hashes[i]));

		lookups->tags[i] |= hash >> 2 << bits & ~(TAG_TAIL | TAG_NO_TAIL);
		lookups->homes[i] = hash >> (32 - bits);
	}
}

static void rehash(struct tuple_table *table, size_t expected)
{
	struct lookups lookups;

	clear_slots(table, expected * SLOTS_PER_TUPLE);
	for (size_t first = 0; first < table->count; first += BATCH_ROWS) {
		struct tuples tuples = tuple_table_slice(table, first);

		hash_tuples(table, tuples, &lookups);
		for (size_t i = 0; i < tuples.count; i++) {
			uint32_t slot = lookups.homes[i];

			while (table->slots[slot])
				slot = (slot + 1) & slot_mask(table);
			table->slots[slot] = lookups.tags[i] | (uint32_t)(first + i + 1);
		}
	}
}

/* Groups with slots of their own have only heads, and are seldom new. The table is a copy, whose
 * fields then stay in registers. Returns its count. */
WEIR_VECTORISED
static size_t find_direct(struct tuple_table table, const uint64_t *wanted, size_t count,
			  uint32_t *restrict numbers)
{
	size_t mask = slot_mask(&table);
	unsigned shift = 64 - MAX(table.layout->group_bits, 1);

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot = &table.slots[wanted[i] >> shift & mask];

		if (__builtin_expect(*slot == 0, 0)) {
			table.heads[table.count] = wanted[i];
			*slot = (uint32_t)++table.count;
		}
		numbers[i] = *slot - 1;
	}
	return table.count;
}

/* The first slot from `slot` on that is empty or has the tag. */
WEIR_INLINE uint32_t *next_candidate(uint32_t *slots, uint32_t mask, size_t slot, uint32_t tag)
{
	while (__builtin_expect(MIN(slots[slot], slots[slot] ^ tag) > mask, 0))
		slot = (slot + 1) & mask;
	return &slots[slot];
}

struct search {
	uint32_t *slots;
	uint32_t mask;
	uint32_t count;
	uint32_t *numbers;
};

WEIR_INLINE void find_some_tags(struct search *search, struct lookups *lookups, size_t at,
				size_t some)
{
	size_t homes[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		homes[i] = lookups->homes[at + i];
		PIN(homes[i]);
		__builtin_prefetch(search->slots + lookups->homes[at + i + LOOK_AHEAD], 1);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++) {
		uint32_t tag = lookups->tags[at + i];
		uint32_t *slot = next_candidate(search->slots, search->mask, homes[i], tag);
		uint32_t is_new = *slot == 0;

		search->count += is_new;
		*slot |= (tag | search->count) & -is_new;
		search->numbers[at + i] = (*slot & search->mask) - 1;
		lookups->are_new[at + i] = (uint8_t)is_new;
	}
}

WEIR_VECTORISED
static void find_tags(struct search search, struct lookups *lookups, size_t count)
{
	memset(lookups->homes + count, 0, LOOK_AHEAD * sizeof(*lookups->homes));
	FOR_EACH_RUN(at, some, count, find_some_tags(&search, lookups, at, some));
}

WEIR_VECTORISED
static void append(struct tuple_table *table, const struct tuples *tuples, const uint16_t *chosen,
		   size_t count)
{
	struct tail *tails = table->has_tails ? table->tails + table->count : NULL;

	words_gather(tuples->heads, chosen, count, table->heads + table->count);
	if (tuples->rests)
		words_gather(tuples->rests, chosen, count, table->rests + table->count);
	table->count += count;
	if (tails && !tuples->tails)
		memset(tails, 0, count * sizeof(*tails));
	if (!tuples->tails)
		return;

	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		tails[i] = tuples->tails[chosen[i]];
		size += align_up(tails[i].size, sizeof(uint64_t));
	}

	uint8_t *kept = arena_alloc(&table->arena, size + TAIL_SLACK);

	for (size_t i = 0; i < count; i++) {
		struct tail tail = tails[i];

		tail_copy(&tail, kept);
		tails[i].bytes = kept;
		kept += align_up(tail.size, sizeof(uint64_t));
	}
}

/* The two have the same tag, so both have a tail or neither has. */
static bool is_same(const struct tuple_table *table, size_t number, const struct tuples *tuples,
		    size_t index)
{
	return table->heads[number] == tuples->heads[index] &&
	       (!tuples->rests || table->rests[number] == tuples->rests[index]) &&
	       (!tuples->tails || tail_equals(&table->tails[number], &tuples->tails[index]));
}

static uint32_t find_with_care(struct tuple_table *table, const struct tuples *tuples,
			       const struct lookups *lookups, uint16_t index)
{
	uint32_t mask = slot_mask(table);

	for (size_t from = lookups->homes[index];;) {
		uint32_t *slot = next_candidate(table->slots, mask, from, lookups->tags[index]);

		if (*slot == 0) {
			append(table, tuples, &index, 1);
			*slot = lookups->tags[index] | (uint32_t)table->count;
		}

		uint32_t number = (*slot & mask) - 1;

		from = (size_t)(slot - table->slots + 1) & mask;
		if (is_same(table, number, tuples, index))
			return number;
		table->mistakes++;
	}
}

WEIR_INLINE uint64_t any_word_differs(const uint64_t *held, const uint32_t *numbers,
				      const uint64_t *wanted, size_t count)
{
	uint64_t difference = 0;

	UNROLLED
	for (size_t i = 0; i < count; i++) {
		difference |= held[numbers[i]] ^ wanted[i];
		PIN(difference);
	}
	return difference;
}

/* Whether any of `count` tuples, from `first` on, is not the one that it found. */
WEIR_VECTORISED
static bool any_differs(const struct tuple_table *table, const struct tuples *tuples,
			const struct lookups *lookups, const uint32_t *numbers, size_t first,
			size_t count)
{
	uint16_t old[COMPARED_TOGETHER];
	size_t old_count =
		tuples->tails ? marks_select(lookups->are_new + first, 0, count, old) : 0;

	for (size_t i = 0; i < old_count; i++)
		__builtin_prefetch(&table->tails[numbers[first + old[i]]]);

	bool differs =
		any_word_differs(table->heads, numbers + first, tuples->heads + first, count) ||
		(tuples->rests &&
		 any_word_differs(table->rests, numbers + first, tuples->rests + first, count));
	struct tail_difference difference = {0};

	for (size_t i = 0; i < old_count; i++)
		__builtin_prefetch(table->tails[numbers[first + old[i]]].bytes);
	for (size_t i = 0; i < old_count; i++)
		tail_compare(&table->tails[numbers[first + old[i]]], &tuples->tails[first + old[i]],
			     &difference);
	return differs || tails_differed(&difference);
}

static void find_hashed(struct tuple_table *table, const struct tuples *tuples, uint32_t *numbers)
{
	struct lookups lookups;
	uint16_t chosen[BATCH_ROWS];
	bool heads_fail = table->has_tails && !table->hashes_tails &&
			  table->mistakes > MISTAKES_ALLOWED + table->count / TUPLES_PER_MISTAKE;

	table->hashes_tails |= heads_fail;
	/* A third of the slots or more stay free, however many of the batch are new. */
	if (heads_fail || table->count * 3 + tuples->count * 3 / 2 > slot_mask(table))
		rehash(table, table->count + tuples->count);
	hash_tuples(table, *tuples, &lookups);
	find_tags((struct search){table->slots, slot_mask(table), (uint32_t)table->count, numbers},
		  &lookups, tuples->count);
	append(table, tuples, chosen, marks_select(lookups.are_new, 1, tuples->count, chosen));
	for (size_t first = 0; first < tuples->count; first += COMPARED_TOGETHER) {
		size_t end = MIN(first + COMPARED_TOGETHER, tuples->count);

		if (!any_differs(table, tuples, &lookups, numbers, first, end - first))
			continue;
		for (size_t i = first; i < end; i++)
			if (!is_same(table, numbers[i], tuples, i))
				numbers[i] = find_with_care(table, tuples, &lookups, (uint16_t)i);
	}
}

void tuple_table_find(struct tuple_table *table, const struct tuples *tuples, uint32_t *numbers)
{
	size_t before = table->count;

	reserve(table, tuples);
	if (table->direct)
		table->count = find_direct(*table, tuples->heads, tuples->count, numbers);
	else
		find_hashed(table, tuples, numbers);
	memset(table->states.words + before * table->states.stride, 0,
	       (table->count - before) * table->states.stride * sizeof(datum));
}

int tuple_table_absorb(struct tuple_table *table, const struct tuples *tuples, struct error *err)
{
	bool folds = tuples->arguments || tuples->states;
	bool one_group = folds && layout_groups_within(table->layout, INTERVAL_ALL, 2) == 1;
	uint32_t numbers[BATCH_ROWS];

	tuple_table_find(table, one_group ? &(struct tuples){1, tuples->heads} : tuples, numbers);
	return folds ? layout_fold(table->layout, tuples, &table->states,
				   one_group ? NULL : numbers, err)
		     : 0;
}

struct tuples tuple_table_slice(const struct tuple_table *table, size_t first)
{
	size_t stride = table->states.stride;

	return (struct tuples){.count = MIN(table->count - first, BATCH_ROWS),
			       .heads = table->heads + first,
			       .rests = table->has_rests ? table->rests + first : NULL,
			       .tails = table->has_tails ? table->tails + first : NULL,
			       .states = stride ? table->states.words + first * stride : NULL};
}

size_t tuple_table_size(const struct tuple_table *table)
{
	size_t each = sizeof(uint64_t) + SLOTS_PER_TUPLE * sizeof(uint32_t) +
		      (table->has_rests ? sizeof(uint64_t) : 0) +
		      (table->has_tails ? sizeof(struct tail) : 0) +
		      table->states.stride * sizeof(datum);

	return table->count * each + table->arena.held - table->arena.left;
}
