/* Linear probing over slots that are at most a third full. The place before the first head is a
 * sentinel, which an empty slot names, so that one comparison ends a probe on a hit or a miss. */
#include "dataplane/group/tuple_table.h"

#define SLOTS_PER_TUPLE 3
#define DIRECT_SLOTS_PER_TUPLE 8

void tuple_table_init(struct tuple_table *table, const struct layout *layout, size_t state_words,
		      struct budget *budget)
{
	*table = (struct tuple_table){.layout = layout,
				      .states = {.stride = state_words, .arena = &table->arena},
				      .arena = {.budget = budget}};
}

static void free_tuples(struct tuple_table *table)
{
	struct budget *budget = table->arena.budget;

	memory_free(budget, table->heads ? table->heads - 1 : NULL);
	memory_free(budget, table->tails ? table->tails - 1 : NULL);
	memory_free(budget, table->states.words);
}

void tuple_table_free(struct tuple_table *table)
{
	free_tuples(table);
	memory_free(table->arena.budget, table->slots);
	arena_free(&table->arena);
	tuple_table_init(table, table->layout, table->states.stride, table->arena.budget);
}

static struct tail *empty_tails(struct budget *budget, size_t capacity)
{
	return (struct tail *)memory_zalloc(budget, (capacity + 1) * sizeof(struct tail)) + 1;
}

static void grow_tuples(struct tuple_table *table, size_t capacity)
{
	struct budget *budget = table->arena.budget;
	size_t state_size = table->states.stride * sizeof(datum);
	struct tuple_table old = *table;

	table->capacity = capacity;
	table->heads = (uint64_t *)memory_alloc(budget, (capacity + 1) * sizeof(uint64_t)) + 1;
	table->states.words = memory_alloc(budget, capacity * state_size);
	if (old.count) {
		memcpy(table->heads, old.heads, old.count * sizeof(uint64_t));
		memcpy(table->states.words, old.states.words, old.count * state_size);
	}
	if (old.tails)
		table->tails = memcpy(empty_tails(budget, capacity), old.tails,
				      old.count * sizeof(struct tail));
	free_tuples(&old);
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
	if (table->tails)
		memset(table->tails, 0, table->count * sizeof(struct tail));
	table->count = 0;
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

WEIR_INLINE uint64_t stir(uint64_t hash)
{
	return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

WEIR_INLINE size_t hashed_slot(const struct tuple_table *table, uint64_t head,
			       const struct tail *tail)
{
	/* The address is a seed, which keeps traffic from being chosen to collide. */
	uint64_t hash = stir(head ^ (uintptr_t)table->layout);

	for (size_t offset = 0; tail && offset < tail->size; offset += sizeof(hash))
		hash = stir(hash + tail_word(tail, offset));
	return stir(hash) >> (64 - table->slot_bits);
}

static void rehash(struct tuple_table *table, size_t expected)
{
	clear_slots(table, expected * SLOTS_PER_TUPLE);

	size_t mask = ((size_t)1 << table->slot_bits) - 1;

	for (size_t number = 0; number < table->count; number++) {
		size_t slot = hashed_slot(table, table->heads[number],
					  table->tails ? &table->tails[number] : NULL);

		while (table->slots[slot])
			slot = (slot + 1) & mask;
		table->slots[slot] = (uint32_t)number + 1;
	}
}

/* These three take a copy of the table, whose fields then stay in registers, and return its count.
 * Groups with slots of their own have no tails, and are seldom new. */
WEIR_VECTORISED
static size_t find_direct(struct tuple_table table, const uint64_t *wanted, size_t count,
			  uint32_t *restrict numbers)
{
	size_t mask = ((size_t)1 << table.slot_bits) - 1;
	unsigned shift = 64 - MAX(table.layout->group_bits, 1);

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

WEIR_VECTORISED
static size_t find_bare(struct tuple_table table, const uint64_t *wanted, size_t count,
			uint32_t *restrict numbers)
{
	uint64_t *heads = table.heads - 1;
	size_t mask = ((size_t)1 << table.slot_bits) - 1;

	for (size_t i = 0; i < count; i++)
		numbers[i] = (uint32_t)hashed_slot(&table, wanted[i], NULL);
	for (size_t i = 0; i < count; i++) {
		uint64_t head = wanted[i];
		size_t slot = numbers[i];
		size_t entry = table.slots[slot];

		heads[0] = head;
		while (__builtin_expect(heads[entry] != head ||
						(table.tails && (table.tails - 1)[entry].size),
					0)) {
			slot = (slot + 1) & mask;
			entry = table.slots[slot];
		}

		size_t is_new = entry == 0;

		table.heads[table.count] = head;
		table.count += is_new;
		entry |= table.count & -is_new;
		table.slots[slot] = (uint32_t)entry;
		numbers[i] = (uint32_t)entry - 1;
	}
	return table.count;
}

WEIR_VECTORISED
static size_t find_records(struct tuple_table table, const struct tuples *tuples,
			   uint32_t *restrict numbers)
{
	const uint64_t *wanted = tuples->heads;
	const struct tail *tails = tuples->tails;
	uint64_t *heads = table.heads - 1;
	size_t mask = ((size_t)1 << table.slot_bits) - 1;

	for (size_t i = 0; i < tuples->count; i++) {
		numbers[i] = (uint32_t)hashed_slot(&table, wanted[i], &tails[i]);
		__builtin_prefetch(&table.slots[numbers[i]]);
	}
	for (size_t i = 0; i < tuples->count; i++) {
		struct tail tail = tails[i];
		size_t slot = numbers[i];
		size_t entry;

		while ((entry = table.slots[slot]) &&
		       (heads[entry] != wanted[i] || !tail_equals(&table.tails[entry - 1], &tail)))
			slot = (slot + 1) & mask;
		if (!entry) {
			uint8_t *kept = arena_alloc(table.states.arena, tail.size);

			tail_copy(&tail, kept);
			table.heads[table.count] = wanted[i];
			table.tails[table.count] = (struct tail){kept, tail.size, tail.group_size};
			entry = table.slots[slot] = (uint32_t)++table.count;
		}
		numbers[i] = (uint32_t)entry - 1;
	}
	return table.count;
}

void tuple_table_find(struct tuple_table *table, const struct tuples *tuples, uint32_t *numbers)
{
	size_t before = table->count;
	size_t most = before + tuples->count;

	if (most >= table->capacity)
		grow_tuples(table, most + most / 2 + 1);
	if (!table->direct && most * 2 > (size_t)1 << table->slot_bits)
		rehash(table, most);
	if (tuples->tails && !table->tails)
		table->tails = empty_tails(table->arena.budget, table->capacity);
	if (table->direct)
		table->count = find_direct(*table, tuples->heads, tuples->count, numbers);
	else if (tuples->tails)
		table->count = find_records(*table, tuples, numbers);
	else
		table->count = find_bare(*table, tuples->heads, tuples->count, numbers);
	memset(table->states.words + before * table->states.stride, 0,
	       (table->count - before) * table->states.stride * sizeof(datum));
}

int tuple_table_absorb(struct tuple_table *table, const struct tuples *tuples, struct error *err)
{
	const struct layout *layout = table->layout;
	bool one_group = layout_groups_within(layout, INTERVAL_ALL, 2) == 1;
	uint32_t numbers[BATCH_ROWS];
	const uint32_t *groups = one_group ? NULL : numbers;

	if (!tuples->rows && !tuples->states) {
		tuple_table_find(table, tuples, numbers);
		return 0;
	}
	tuple_table_find(table, one_group ? &(struct tuples){1, tuples->heads} : tuples, numbers);
	for (size_t i = 0; i < layout->grouping->aggregate_count; i++) {
		const struct fold *fold = &layout->folds[i];
		bool reads = layout->grouping->aggregates[i].kind != AGGREGATE_COUNT_ROWS;

		if (layout->fold_lanes[i] != layout->lane_count)
			continue;
		if (tuples->rows)
			TRY(fold_update(fold, &table->states, groups,
					reads ? &tuples->rows->columns[fold->column] : NULL,
					tuples->count, err));
		else
			TRY(fold_combine(fold, &table->states, groups, tuples->states,
					 layout->partial_words, tuples->count, err));
	}
	return 0;
}

struct tuples tuple_table_slice(const struct tuple_table *table, size_t first)
{
	size_t stride = table->states.stride;

	return (struct tuples){.count = MIN(table->count - first, BATCH_ROWS),
			       .heads = table->heads + first,
			       .tails = table->tails ? table->tails + first : NULL,
			       .states = stride ? table->states.words + first * stride : NULL};
}

size_t tuple_table_size(const struct tuple_table *table)
{
	size_t each = sizeof(uint64_t) + SLOTS_PER_TUPLE * sizeof(uint32_t) +
		      (table->tails ? sizeof(struct tail) : 0) +
		      table->states.stride * sizeof(datum);

	return table->count * each + table->arena.held - table->arena.left;
}
